/* One test case for each check, and one for each row of the support matrix. Only a check can fail,
 * so the file is red exactly when the release is not qualified. */
#include "reports/junit_writer.h"
#include "reports/qualify/document.h"
#include "reports/qualify/support_formats.h"

#include <string.h>

enum { MOST_REASONS = 200, MOST_CELLS = 20 };

static void write_check(JunitWriter *junit, const Json *check, const char *reasons)
{
    junit_open_test(junit, json_get_text(check, "name"), (OptionalReal){ 0 });
    g_autofree char *first = g_strndup(reasons, strcspn(reasons, "\n"));
    if (*reasons)
        junit_write_outcome(junit, "failure", "policy", first, reasons);
    g_autofree char *line = document_check_line(check);
    g_autofree char *out = g_strdup_printf("%s: %s", json_get_text(check, "status"), line);
    junit_write_text(junit, "system-out", out);
    junit_close(junit);
}

static void write_checks(JunitWriter *junit, const Json *qualification)
{
    const Json *checks = json_object_get(qualification, "checks");
    JunitCounts counts = { (unsigned)json_array_size(checks) };
    g_auto(GStrv) reasons = g_new0(char *, counts.tests + 1);
    for (size_t i = 0; i < counts.tests; i++) {
        reasons[i] =
            document_reasons(qualification, json_array_get(checks, i), MOST_REASONS, MOST_CELLS);
        counts.failures += *reasons[i] != '\0';
    }
    junit_open_suite(junit, json_get_text(qualification, "name"), "checks", &counts);
    for (size_t i = 0; i < counts.tests; i++)
        write_check(junit, json_array_get(checks, i), reasons[i]);
    junit_close(junit);
}

/* A reference is the letter of its list, and its place in that from 1. */
static void append_findings(GString *text, const Json *qualification, const Json *refs)
{
    for (size_t i = 0; i < MIN(json_array_size(refs), MOST_REASONS); i++) {
        const char *ref = json_string_value(json_array_get(refs, i));
        const Json *list = json_object_get(qualification, *ref == 'L' ? "limits" : "untested");
        const Json *finding = json_array_get(list, g_ascii_strtoull(ref + 1, NULL, 10) - 1);
        g_string_append_printf(text, "\n%s: %s %s", json_get_text(finding, "kind"),
                               json_get_text(finding, "message"), json_get_text(finding, "ticket"));
    }
}

static bool is_skipped(const Json *row)
{
    return json_get_number(row, "passed") == 0;
}

static void write_stack(JunitWriter *junit, const Json *row, const Json *qualification)
{
    g_autofree char *name = document_stack_line(row);
    g_autofree char *passed_with = document_passed_with(row);
    junit_open_test(junit, name, (OptionalReal){ 0 });
    if (is_skipped(row))
        junit_write_outcome(junit, "skipped", NULL, json_get_text(row, "status"), NULL);
    g_autoptr(GString) out = g_string_new(json_get_text(row, "status"));
    g_string_append_printf(out, "\n%s", passed_with);
    append_findings(out, qualification, json_object_get(row, "see"));
    junit_write_text(junit, "system-out", out->str);
    junit_close(junit);
}

static void write_stacks(JunitWriter *junit, const Json *qualification)
{
    const Json *rows = json_object_get(qualification, "support");
    JunitCounts counts = { (unsigned)json_array_size(rows) };
    for (size_t i = 0; i < counts.tests; i++)
        counts.skipped += is_skipped(json_array_get(rows, i));
    junit_open_suite(junit, json_get_text(qualification, "name"), "support", &counts);
    for (size_t i = 0; i < counts.tests; i++)
        write_stack(junit, json_array_get(rows, i), qualification);
    junit_close(junit);
}

void support_write_junit(FILE *file, const Json *qualification)
{
    JunitWriter *junit = junit_begin(file, json_get_text(qualification, "name"), NULL);
    write_checks(junit, qualification);
    write_stacks(junit, qualification);
    junit_end(junit);
}
