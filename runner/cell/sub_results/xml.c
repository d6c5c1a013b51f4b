/* JUnit's XML and Check's. GMarkup reads no DTD and no other file, whatever a report asks for. */
#include "base/strv.h"
#include "runner/cell/sub_results/syntaxes.h"

enum { DEEPEST = 256 };

typedef enum { GROUP, NAME, ITERATION, PLACE, MESSAGE, SECONDS, DETAIL, FIELD_COUNT } Part;

typedef struct Document Document;
struct Document {
    Reading *reading;
    void (*open)(Document *document, const char *element, const char **names, const char **values);
    const char *test_element;
    unsigned depth, test_depth; /* the latter is 0 outside a test */
    Verdict verdict;
    GString *fields[FIELD_COUNT];
    GString *filling; /* the field that the current text belongs to, or NULL */
    bool in_detail;   /* the current text is about a failure, or is the test's output */
    bool counts_failures;
    /* Catch2 and others give a test that may fail both a `failure` and a `skipped`. */
    bool is_skipped, has_error, excused_failure;
};

static const char *attribute(const char **names, const char **values, const char *name)
{
    for (; *names; names++, values++)
        if (g_str_equal(*names, name))
            return *values;
    return "";
}

/* GoogleTest and CTest say in attributes what others say in an element. */
static Verdict junit_stated_verdict(const char **names, const char **values)
{
    const char *status = attribute(names, values, "status");
    if (g_strv_contains(WORDS("fail", "failed", "failure", "error"), status))
        return VERDICT_FAIL;
    return g_strv_contains(WORDS("notrun", "disabled", "skipped"), status) ||
                   g_strv_contains(WORDS("skipped", "suppressed"),
                                   attribute(names, values, "result"))
               ? VERDICT_SKIP
               : VERDICT_PASS;
}

/* CTest writes these as skips, but counts them as failures. */
static bool could_not_run(const char *message)
{
    return g_strv_contains(WORDS("Unable to find executable", "Required Files Missing",
                                 "Fixture dependency failed", "Missing Configuration",
                                 "Insufficient resources", "Failed to start"),
                           message);
}

static void read_junit_outcome(Document *document, const char *element, const char *text)
{
    GString *message = document->fields[MESSAGE];
    Verdict before = document->verdict;
    bool skips = g_str_equal(element, "skipped") && !could_not_run(text);
    document->is_skipped |= skips;
    document->has_error |= g_str_equal(element, "error");
    document->verdict = document->is_skipped && !document->has_error ? VERDICT_SKIP : VERDICT_FAIL;
    document->excused_failure |=
        document->verdict == VERDICT_SKIP && (before == VERDICT_FAIL || !skips);
    if (skips != (document->verdict == VERDICT_SKIP) ||
        (before == document->verdict && message->len > 0))
        return;
    g_string_assign(message, text);
    document->filling = message->len > 0 ? NULL : message;
}

static void open_junit(Document *document, const char *element, const char **names,
                       const char **values)
{
    bool fails = g_strv_contains(WORDS("failure", "error"), element);
    document->in_detail = document->test_depth > 0 &&
                          (fails || g_strv_contains(WORDS("system-out", "system-err"), element));
    if (g_strv_contains(WORDS("testsuites", "testsuite"), element)) {
        document->reading->recognised = true;
        document->counts_failures |=
            g_ascii_strtoull(attribute(names, values, "failures"), NULL, 10) > 0 ||
            g_ascii_strtoull(attribute(names, values, "errors"), NULL, 10) > 0;
    } else if (document->depth == document->test_depth) {
        document->verdict = junit_stated_verdict(names, values);
        document->is_skipped = document->has_error = false;
        g_string_assign(document->fields[GROUP], attribute(names, values, "classname"));
        g_string_assign(document->fields[NAME], attribute(names, values, "name"));
        g_string_assign(document->fields[SECONDS], attribute(names, values, "time"));
    } else if (fails && document->test_depth == 0) {
        reading_object(document->reading, "reports a failure outside its tests: %s",
                       attribute(names, values, "message"));
    } else if (document->test_depth > 0 && (fails || g_str_equal(element, "skipped"))) {
        read_junit_outcome(document, element, attribute(names, values, "message"));
    }
}

static void open_check(Document *document, const char *element, const char **names,
                       const char **values)
{
    static const char *const elements[FIELD_COUNT] = { "description", "id",      "iteration",
                                                       "fn",          "message", "duration" };
    document->reading->recognised |= g_str_equal(element, "testsuites");
    if (document->depth == document->test_depth)
        document->verdict = g_str_equal(attribute(names, values, "result"), "success")
                                ? VERDICT_PASS
                                : VERDICT_FAIL;
    for (Part field = 0; field < FIELD_COUNT && document->test_depth > 0; field++)
        if (!g_strcmp0(element, elements[field]))
            document->filling = document->fields[field];
}

static void on_open(GMarkupParseContext *parser G_GNUC_UNUSED, const char *element,
                    const char **names, const char **values, void *data, GError **error)
{
    Document *document = data;
    document->filling = NULL;
    if (++document->depth > DEEPEST)
        g_set_error(error, G_MARKUP_ERROR, G_MARKUP_ERROR_INVALID_CONTENT, "nested too deeply");
    if (document->test_depth == 0 && g_str_equal(element, document->test_element))
        document->test_depth = document->depth;
    document->open(document, element, names, values);
}

static void add_test(Document *document)
{
    GString *name = document->fields[NAME], *message = document->fields[MESSAGE];
    const GString *group = document->fields[GROUP], *iteration = document->fields[ITERATION];
    if (group->len > 0 && !g_string_equal(group, name))
        g_string_prepend(g_string_prepend(name, name->len > 0 ? "." : ""), group->str);
    if (iteration->len > 0 && !g_str_equal(iteration->str, "0"))
        g_string_append_printf(name, "/%s", iteration->str);
    if (document->fields[PLACE]->len > 0)
        g_string_prepend(g_string_prepend(message, ": "), document->fields[PLACE]->str);
    if (name->len == 0 && document->verdict == VERDICT_PASS) {
        reading_object(document->reading, "has a test without a name, as after pytest.exit()");
    } else {
        reading_add(document->reading, document->verdict, name->str,
                    document->verdict == VERDICT_PASS ? NULL : g_strchug(message->str));
        reading_detail(document->reading, document->fields[DETAIL]->str);
        reading_time(document->reading, document->fields[SECONDS]->str, 1);
    }
    for (Part field = 0; field < FIELD_COUNT; field++)
        g_string_truncate(document->fields[field], 0);
}

static void on_close(GMarkupParseContext *parser G_GNUC_UNUSED, const char *element G_GNUC_UNUSED,
                     void *data, GError **error G_GNUC_UNUSED)
{
    Document *document = data;
    document->filling = NULL;
    if (document->in_detail)
        g_string_append_c(document->fields[DETAIL], '\n');
    document->in_detail = false;
    if (document->depth-- != document->test_depth)
        return;
    document->test_depth = 0;
    add_test(document);
}

static void on_text(GMarkupParseContext *parser G_GNUC_UNUSED, const char *text, gsize length,
                    void *data, GError **error G_GNUC_UNUSED)
{
    Document *document = data;
    if (document->filling)
        g_string_append_len(document->filling, text, (gssize)length);
    if (document->in_detail)
        g_string_append_len(document->fields[DETAIL], text, (gssize)length);
}

static void read_document(Document *document, const char *text)
{
    static const GMarkupParser handlers = { on_open, on_close, on_text };
    for (Part field = 0; field < FIELD_COUNT; field++)
        document->fields[field] = g_string_new(NULL);
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&handlers, G_MARKUP_TREAT_CDATA_AS_TEXT, document, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_markup_parse_context_parse(parser, text, -1, &error) ||
        !g_markup_parse_context_end_parse(parser, &error)) {
        document->reading->recognised = true;
        reading_object(document->reading, "is not well-formed XML: %s", error->message);
    }
    if (document->counts_failures && !document->excused_failure &&
        document->reading->counts[VERDICT_FAIL] == 0)
        reading_object(document->reading, "counts failures, but names none");
    for (Part field = 0; field < FIELD_COUNT; field++)
        g_string_free(document->fields[field], TRUE);
}

void junit_read_xml(Reading *reading, const char *text)
{
    read_document(&(Document){ reading, open_junit, "testcase" }, text);
    reading_number_namesakes(reading);
}

void check_read_xml(Reading *reading, const char *text)
{
    read_document(&(Document){ reading, open_check, "test" }, text);
}
