/* jansson is the judge of our quicker parser and writer. */
#include "reports/record.h"
#include "testing/unit.h"

#include <math.h>
#include <string.h>

static void check_as_jansson(const char *text, size_t length)
{
    static const char *const only[] = { "id", NULL };
    g_autoptr(Json) wanted = json_loadb(text, length, 0, NULL);
    g_autoptr(Json) whole = record_parse(text, length, NULL);
    g_autoptr(Json) part = record_parse(text, length, only);
    if (!wanted != !whole || !wanted != !part || (wanted && !json_equal(wanted, whole)))
        ck_abort_msg("misread: %.*s", (int)length, text);
    const Json *id = json_object_get(wanted, "id"), *found = json_object_get(part, "id");
    if (id ? !json_equal(id, found) : found != NULL)
        ck_abort_msg("misread in part: %.*s", (int)length, text);
    g_autofree char *dumped = wanted ? record_dump(wanted) : NULL;
    g_autoptr(Json) again = dumped ? json_loads(dumped, 0, NULL) : NULL;
    if (wanted && !json_equal(wanted, again))
        ck_abort_msg("miswritten: %s", dumped);
}

static const char *const values[] = {
    "9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "999999999999999999",
    "0.1234567890123456789",
    "123456789012345678901234567890.5",
    "1e999",
    "1e-999",
    "1E+2",
    "\"\\u0000\"",
    "\"\\u001b\\u00e9\\ud83d\\ude00\"",
    "\"\\ud83d\"",
    "\"\xed\xa0\x80\"",
    "\"\xf4\x90\x80\x80\"",
    "\"\xef\xbf\xbe\"",
    "1, \"id\": 2",
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]",
};

START_TEST(test_rare_values)
{
    g_autofree char *kept = g_strdup_printf("{\"id\": %s}", values[_i]);
    g_autofree char *passed_over = g_strdup_printf("{\"other\": %s}", values[_i]);
    check_as_jansson(kept, strlen(kept));
    check_as_jansson(passed_over, strlen(passed_over));
}
END_TEST

START_TEST(test_every_cut_and_change)
{
    static const char line[] = "{\"id\": \"a\\n\\\"é\", \"k\\t\": [0, -12, 0.41, 8e-6, null, true, "
                               "false, {}, []], \"o\": {\"id\": 10.5}}\n";
    static const char signs[] = "\"\\{}[],:-+.01eEux \t\n\x7f\x80\xff";
    for (size_t at = 0; at < sizeof line - 1; at++) {
        check_as_jansson(line, at + 1);
        for (size_t i = 0; i < sizeof signs; i++) {
            g_autoptr(GString) changed = g_string_new(line);
            changed->str[at] = signs[i];
            check_as_jansson(changed->str, changed->len);
            g_string_insert_c(changed, (gssize)at + 1, line[at]);
            check_as_jansson(changed->str, changed->len);
        }
    }
}
END_TEST

START_TEST(test_numbers_keep_their_value)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int i = 0; i < 10000; i++) {
        double number = g_rand_double_range(dice, -1, 1) * pow(10, i % 19 - 3);
        g_autofree char *text = g_strdup_printf("{\"id\": %.*f}", i % 17, number);
        check_as_jansson(text, strlen(text));
    }
}
END_TEST

START_TEST(test_dump)
{
    g_autoptr(Json) value = json_pack("{ss s[fffff] s[inb] s{}}", "a\"", "\\/\n\x1b\x7fé", "reals",
                                      0.41, 2.0, 0.1 + 0.2, 1e-9, 1e15, "others", -7, 1, "none");
    g_autofree char *text = record_dump(value);
    ck_assert_str_eq(text, "{\"a\\\"\": \"\\\\/\\n\\u001B\x7fé\", "
                           "\"reals\": [0.41, 2.0, 0.30000000000000004, 1e-09, 1e+15], "
                           "\"others\": [-7, null, true], \"none\": {}}");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_rare_values, values);
    tcase_add_test(tests, test_every_cut_and_change);
    tcase_add_test(tests, test_numbers_keep_their_value);
    tcase_add_test(tests, test_dump);
}
