#include "runner/cell/curve.h"
#include "tests/support/unit.h"

#include <string.h>

#define BCAST "# Bcast\n# bytes us\n4 0.5\n8 0.6\n\n"

static const struct {
    const char *after;
    const char *streams[2];
    const char *points; /* or the failure */
} tables[] = {
    { NULL, { "4 0.5\ntext\n\n8 0.6\n4 0.7" }, "0: 4=0.7 8=0.6" },
    { "Bcast", { "# Ping\n2 9\n\n" BCAST "# Reduce\n16 9\n" }, "0: 4=0.5 8=0.6" },
    { "Bcast", { "# Bcast\n\n2 9\n\n" BCAST }, "0: 4=0.5 8=0.6" },
    { "Bcast", { "# Bcast\n4 1\nwarning\n8 2\r\n" }, "0: 4=1 8=2" },
    { "Bcast", { "4 0.5\n" }, "0:" },
    { "Bcast", { "nothing\n", BCAST }, "1: 4=0.5 8=0.6" },
    { "Bcast", { "# Bcast\n4 nan\n4 1\n\n" BCAST }, "0: 4=nan" },
    { NULL, { "4 1\n", "4 inf\n" }, "1: 4=inf" },
    { NULL, { "\x1b[32m4 1\x1b[0m\n\xff\n" }, "0: 4=1" },
    { NULL, { "4K 1\n" }, "the size in '4K 1' is not a whole number" },
};

START_TEST(test_table)
{
    const char *after = tables[_i].after;
    Curve *curve = curve_new(g_regex_new("^(\\d\\S*) (\\S+)", 0, 0, NULL),
                             after ? g_regex_new(after, 0, 0, NULL) : NULL);
    OutputPattern *listener = curve_listener(curve);
    for (int order = 0; order < 2 && tables[_i].streams[order]; order++)
        for (const char *rest = tables[_i].streams[order]; *rest; rest += strnlen(rest, 3))
            listener->listen(listener->data, order, rest, strnlen(rest, 3));
    int order = 0;
    CurvePoints points = curve_finish(curve, &order);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%d:", order);
    FOR_EACH (point, points)
        g_string_append_printf(text, " %s=%s", point->size, point->value);
    ck_assert_str_eq(listener->failure ? listener->failure : text->str, tables[_i].points);
    curve_free(curve);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_table, tables);
}
