#include "reports/console/summary.h"

#include "base/text.h"
#include "reports/console/failures.h"
#include "reports/console/grid.h"
#include "reports/console/rates.h"
#include "reports/explain/audit.h"
#include "reports/explain/coverage.h"
#include "results/output_folder.h"
#include "results/unchecked.h"

static void append_audit_and_coverage(const Results *results, GString *text)
{
    g_autoptr(Json) audit = audit_describe(results), coverage = coverage_achieved(results);
    if (audit)
        audit_append_text(audit, text);
    g_autofree char *line = coverage ? coverage_describe(coverage) : NULL;
    if (line)
        g_string_append_printf(text, "%s\n", line);
}

char *summary_text(const Results *results, const Style *style, const char *again)
{
    GString *text = g_string_new("\n");
    if (style->terminal) {
        grid_append(results, style, text);
        failures_append_held_back(results, style, text);
    }
    failures_append(results, style, again, text);
    rates_append(results, text);
    append_audit_and_coverage(results, text);
    failures_append_history(results, text);
    g_autoptr(GPtrArray) unchecked = unchecked_summarise(results, 0, results->entries->len);
    for (guint i = 0; i < unchecked->len; i++)
        g_string_append_printf(text, "note: %s\n", (const char *)unchecked->pdata[i]);

    g_autoptr(GPtrArray) complaints = results_complaints(results);
    for (guint i = 0; i < complaints->len; i++) {
        g_autofree char *complaint = text_one_line(complaints->pdata[i]);
        style_append(style, text, VERDICT_ERROR, verdict_style(VERDICT_ERROR).word, 6);
        g_string_append_printf(text, "%s\n", complaint);
    }
    g_autofree char *duration = text_duration(results_seconds(results));
    style_append_tally(style, text, &results->tally);
    guint outdated = 0;
    for (guint i = 0; i < results->entries->len; i++)
        outdated += ((const Entry *)results->entries->pdata[i])->outdated != NULL;
    if (outdated > 0)
        g_string_append_printf(text, " (%u outdated)", outdated);
    g_string_append_printf(text,
                           " in %s. Reports: %s/" PAGE_FILE ", " JUNIT_FILE ", " RESULTS_FILE "\n",
                           duration, results->dir);
    return g_string_free(text, FALSE);
}
