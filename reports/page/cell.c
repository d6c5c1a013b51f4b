#include "reports/page/cell.h"

#include "base/files.h"
#include "base/strv.h"
#include "base/text.h"
#include "reports/detail.h"
#include "reports/html.h"
#include "reports/page/backtraces.h"
#include "reports/page/files.h"
#include "reports/page/strips.h"
#include "reports/page/waits.h"
#include "reports/style.h"
#include "results/cell_tests.h"
#include "results/past.h"
#include "results/rank_set.h"

#include <string.h>

/* Ranks */

enum { MOST_RANKS = 64, MOST_CPUS = 8192, MOST_CPUS_DRAWN = 64, LONGEST_DEVICES = 100 };

GArray *cpu_list_parse(const char *text)
{
    GArray *cpus = g_array_new(FALSE, FALSE, sizeof(guint));
    while (text && g_ascii_isdigit(*text)) {
        char *end;
        guint64 first = g_ascii_strtoull(text, &end, 10);
        guint64 last = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : first;
        if (MAX(first, last) >= MOST_CPUS || cpus->len >= MOST_CPUS)
            break;
        for (guint cpu = (guint)first; cpu <= last; cpu++)
            g_array_append_val(cpus, cpu);
        text = end + (*end == ',');
    }
    return cpus;
}

static bool holds(const GArray *cpus, guint cpu)
{
    for (guint i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, guint, i) == cpu)
            return true;
    return false;
}

/* A square for each of the cell's CPUs, filled where the rank may run. */
static void add_binding(GString *html, const GArray *cell_cpus, const char *list)
{
    g_autoptr(GArray) own = cpu_list_parse(list);
    html_add(html, "<span class=\"binding\" aria-hidden=\"true\">");
    for (guint i = 0; own->len > 0 && cell_cpus->len <= MOST_CPUS_DRAWN && i < cell_cpus->len; i++)
        g_string_append(html, holds(own, g_array_index(cell_cpus, guint, i)) ? "■" : "□");
    html_add(html, "</span> %s", list);
}

static void add_seconds(GString *html, OptionalReal seconds)
{
    html_add(html, "<td>");
    if (seconds.set)
        html_add(html, "%.3f s", seconds.value);
}

static void add_rank(GString *html, const RankResult *rank, const GArray *cell_cpus, bool culprit)
{
    g_autofree char *end = detail_rank_end(rank);
    html_add(html, "<tr><th align=\"left\">%d%s<td>%s<td>%s<td>", rank->rank,
             culprit ? " (culprit)" : "", end, text_or_empty(rank->host));
    add_binding(html, cell_cpus, text_or_empty(rank->cpus));
    g_autoptr(GString) devices = g_string_new(NULL);
    FOR_EACH (device, rank->assigned)
        g_string_append_printf(devices, "%s%d", devices->len ? ", " : "", *device);
    html_add(html, "<td>");
    html_add_clipped(html, devices->str, LONGEST_DEVICES);
    add_seconds(html, rank->seconds);
    add_seconds(html, rank->cpu_seconds);
    html_add(html, "<td>");
    if (rank->peak_bytes.value > 0)
        html_add(html, "%.1f MiB", (double)rank->peak_bytes.value / 0x1p20);
}

/* How each rank ended and where it ran, the culprits first. */
static void add_ranks(GString *html, const CellResult *result)
{
    size_t count = result->ranks.len, shown = 0;
    if (count == 0)
        return;
    g_autoptr(GArray) cell_cpus = cpu_list_parse(result->cpus);
    html_add(html, "<h4>Ranks</h4>");
    html_open_table(html, "ranks");
    html_add(
        html,
        "<tr align=\"left\"><th>rank<th>end<th>host<th>CPUs<th>devices<th>wall<th>CPU<th>memory");
    for (size_t i = 0; i < 2 * count && shown < MOST_RANKS; i++) {
        const RankResult *rank = &result->ranks.items[i % count];
        if (cell_result_blames(result, rank->rank) == (i < count)) {
            add_rank(html, rank, cell_cpus, i < count);
            shown++;
        }
    }
    html_add(html, "</table>");
    if (count > shown)
        html_add(html, "<p class=\"aside\">%zu more ranks are in results.json.</p>", count - shown);
}

/* Logs */

enum { MOST_LINKED = 256, MOST_OPEN = 4, LEAST_QUOTED = 200 };

static void add_log(GString *html, const char *dir, const Log *log, size_t most, bool open)
{

    g_autofree char *path = files_resolve(dir, log->path);
    html_add(html, "<details class=\"log\"%s><summary>%s, %s</summary>", open ? " open" : "",
             log->source, log->stream);
    if (!path) {
        html_add(html, "<p class=\"aside\">The log is not in this folder.</p></details>");
        return;
    }
    if (most > 0) {
        g_autofree char *text = files_excerpt(path, most);
        /* A parser drops the first line end of a pre. */
        html_add(html, "<pre wrap>\n%s</pre>", text_or_empty(text));
    }
    html_add(html, "<a href=\"./");
    g_string_append_uri_escaped(html, log->path, "/,=", FALSE);
    html_add(html, "\">The whole log</a></details>");
}

/* Each rank's output, within about `most` bytes in all, with links to the whole logs. */
static void add_logs(GString *html, const char *dir, const Logs *logs, size_t most)
{
    size_t count = logs->len;
    if (count == 0)
        return;
    size_t share = MAX(most / count, LEAST_QUOTED);
    html_add(html, "<h4>Output</h4>");
    for (size_t i = 0; i < MIN(count, MOST_LINKED); i++)
        add_log(html, dir, &logs->items[i], i * share < most ? share : 0, i < MOST_OPEN);
    if (count > MOST_LINKED)
        html_add(html, "<p class=\"aside\">%zu more logs are in the cell's folder.</p>",
                 count - MOST_LINKED);
}

/* The whole cell */

enum { LONGEST_VALUE = 400, LONGEST_BLOCK = 32 << 10, MOST_ROWS = 400, MOST_ATTEMPTS = 5 };

static void add_block(GString *html, const char *heading, const char *text, const char *class_name)
{
    if (!text || !*text)
        return;
    html_add(html, "<h4>%s</h4><pre wrap class=\"%s\">", heading, class_name);
    html_add_clipped(html, text, LONGEST_BLOCK);
    html_add(html, "</pre>");
}

static void add_row(GString *html, const char *name, const Json *value)
{
    html_add(html, "<tr><th align=\"left\">%s<td>", name);
    if (g_str_equal(name, "ticket") && json_is_string(value))
        html_add_ticket(html, json_string_value(value));
    else
        html_add_value(html, value, LONGEST_VALUE);
}

static void add_pairs(GString *html, const char *heading, Json *pairs)
{
    if (json_object_size(pairs) == 0)
        return;
    html_add(html, "<h4>%s</h4>", heading);
    html_open_table(html, "pairs");
    const char *name;
    Json *value;
    json_object_foreach (pairs, name, value)
        if (!json_is_null(value))
            add_row(html, name, value);
    html_add(html, "</table>");
}

static void add_common_pairs(GString *html, const CellView *view, const char *heading, Json *pairs)
{
    size_t from = html->len;
    add_pairs(html, heading, pairs);
    if (view->common_block && html->len > from)
        view->common_block(html, from, view->context);
}

static void add_proofs(GString *html, const CellView *view, const Proofs *proofs)
{
    if (proofs->len == 0)
        return;
    size_t from = html->len;
    html_add(html, "<h4>Proofs</h4>");
    html_open_table(html, "pairs");
    FOR_EACH (proof, *proofs) {
        const char *word = proof_status_name(proof->status);
        html_add(html, "<tr><th align=\"left\">%s<td class=\"proof-%s\"><b>%s</b><td>%s",
                 proof->name, word, word, text_or_empty(proof->evidence));
    }
    html_add(html, "</table>");
    if (view->common_block)
        view->common_block(html, from, view->context);
}

static void close_list(GString *html, size_t count)
{
    html_add(html, "</table>");
    if (count > MOST_ROWS)
        html_add(html, "<p class=\"aside\">%zu more are in results.json.</p>", count - MOST_ROWS);
    html_add(html, "</details>");
}

static void add_metrics(GString *html, const CellResult *result)
{
    enum { MOST_IN_VIEW = 12 };
    Json *metrics = result->metrics, *value;
    size_t count = json_object_size(metrics), shown = 0;
    if (count == 0)
        return;
    html_add(html, "<details%s><summary>Metrics (%zu)</summary>",
             count <= MOST_IN_VIEW ? " open" : "", count);
    html_open_table(html, "pairs");
    const char *name;
    json_object_foreach (metrics, name, value) {
        if (shown++ == MOST_ROWS)
            break;
        add_row(html, name, value);
        html_add(html, " %s", json_get_text(result->units, name));
    }
    close_list(html, count);
}

static void add_test(GString *html, const CellResult *result, const CellTest *test)
{
    html_add(html, "<tr><td>");
    html_add_verdict(html, test->verdict);
    html_add(html, "<td>%s<td>", test->name);
    if (result->ranks.len > 1 && test->ranks.len > 0 && verdict_needs_attention(test->verdict)) {
        g_autofree char *ranks = rank_set_name(&test->ranks);
        html_add(html, "%s%s", ranks, *test->deciding->message ? ": " : "");
    }
    html_add_clipped(html, test->deciding->message, LONGEST_VALUE);
    const Past *past = past_of_test(result, test->name);
    g_autofree char *sentence = past_describe(past);
    strips_add_sentence(html, strips_tell_of_new(past), sentence);
    strips_add(html, result, past);
}

static void add_sub_results(GString *html, const CellResult *result)
{
    g_auto(CellTests) tests = cell_tests_of(result);
    size_t count = tests.all.len, shown = 0;
    if (count == 0)
        return;
    html_add(html, "<details class=\"tests\"%s><summary>Sub-results (%zu)</summary>",
             verdict_needs_attention(result->verdict) ? " open" : "", count);
    html_open_table(html, "pairs");
    /* Twice through them, so that the failures come first. */
    for (size_t i = 0; i < 2 * count && shown < MOST_ROWS; i++) {
        const CellTest *test = &tests.all.items[i % count];
        if (verdict_needs_attention(test->verdict) == (i < count)) {
            add_test(html, result, test);
            shown++;
        }
    }
    close_list(html, count);
}

static void add_history(GString *html, const CellView *view, const CellResult *result)
{
    if (!result->past)
        return;
    size_t from = html->len;
    g_autofree char *sentence = past_describe(result->past);
    html_add(html, "<h4>History</h4>");
    strips_add_sentence(html, strips_tell_of_new(result->past), sentence);
    strips_add(html, result, result->past);
    if (view->common_block)
        view->common_block(html, from, view->context);
}

/* It has the operands of the repro line. */
static void add_bisect_line(GString *html, const CellResult *result)
{
    static const char repro[] = "rankgrid repro";
    const char *good = past_good_commit(result->past);
    if (!good || !result->repro)
        return;
    g_autoptr(GString) line = g_string_new("rankgrid bisect --good ");
    shell_append_word(line, good);
    g_string_append(line, result->repro + strlen(repro));
    add_block(html, "Find the commit", line->str, "copy");
}

static void add_notes(GString *html, const CellResult *result)
{
    FOR_EACH (note, result->notes) {
        html_add(html, "<p class=\"note\">Note: ");
        html_add_clipped(html, *note, LONGEST_BLOCK);
        html_add(html, "</p>");
    }
}

#define MEMBER(name) offsetof(CellResult, name)

/* As the journal has it, with the fields that this release does not know. */
static Json *member_to_json(const CellResult *result, size_t member)
{
    const Field *field = cell_result_type.fields;
    while (field->offset != member)
        field++;
    return fields_write(field->type, (const char *)result + member);
}

/* Whatever has no place of its own, so that a later release's fields are seen too. */
static void add_the_rest(GString *html, const CellResult *result)
{
    static const size_t placed[] = {
        MEMBER(id),         MEMBER(case_name), MEMBER(axes),    MEMBER(facts),
        MEMBER(verdict),    MEMBER(message),   MEMBER(seconds), MEMBER(metrics),
        MEMBER(units),      MEMBER(better),    MEMBER(proofs),  MEMBER(ranks),
        MEMBER(culprits),   MEMBER(command),   MEMBER(env),     MEMBER(gate),
        MEMBER(known),      MEMBER(results),   MEMBER(hang),    MEMBER(diagnosis),
        MEMBER(logs),       MEMBER(excerpt),   MEMBER(notes),   MEMBER(history),
        MEMBER(audit),      MEMBER(placement), MEMBER(samples), MEMBER(baseline),
        MEMBER(started_at), MEMBER(labels),    MEMBER(files),   MEMBER(brief),
        MEMBER(past),
    };
    g_autoptr(Json) all = cell_result_to_json(result), rest = json_object();
    const Field *fields = cell_result_type.fields;
    for (const Field *field = fields; field < fields + cell_result_type.count; field++)
        for (size_t i = 0; i < G_N_ELEMENTS(placed); i++)
            if (field->offset == placed[i])
                json_object_del(all, field->name);

    const char *name;
    Json *value;
    json_object_foreach (all, name, value)
        if (!json_is_null(value) && !json_is_false(value))
            json_object_set_nocheck(rest, name, value);
    add_pairs(html, "Also recorded", rest);
}

static void add_evidence(GString *html, const CellView *view, const CellResult *result)
{
    if (result->hang)
        waits_add(html, &result->hang->waits);
    backtraces_add(html, result);
    files_add(html, view->dir, &result->files);
    add_notes(html, result);
    add_ranks(html, result);
    add_block(html, "Binding", result->placement ? result->placement->map : NULL, "");
    add_sub_results(html, result);
    add_logs(html, view->dir, &result->logs, view->output_bytes);
}

static void add_other_attempt(GString *html, const CellView *view, const char *heading,
                              const CellResult *attempt)
{
    if (!attempt)
        return;
    html_add(html, "<details class=\"attempt\"><summary>%s: ", heading);
    html_add_verdict(html, attempt->verdict);
    html_add(html, " %s</summary>", text_or_empty(attempt->message));
    add_evidence(html, view, attempt);
    html_add(html, "</details>");
}

void cell_add(GString *html, const CellView *view, const CellResult *result)
{
    add_history(html, view, result);
    add_block(html, "Reproduce", result->repro, "copy");
    add_bisect_line(html, result);
    g_autoptr(Json) gate = member_to_json(result, MEMBER(gate));
    g_autoptr(Json) known = member_to_json(result, MEMBER(known));
    add_common_pairs(html, view, "Gate", gate);
    add_other_attempt(html, view, "Run in spite of the gate", result->audit);
    add_common_pairs(html, view, "Known failure", known);
    add_evidence(html, view, result);

    for (size_t i = 0; i < MIN(result->history.len, MOST_ATTEMPTS); i++)
        add_other_attempt(html, view, "Another attempt", &result->history.items[i]);
    add_metrics(html, result);
    add_proofs(html, view, &result->proofs);
    add_block(html, "Command", result->command, "copy");
    add_common_pairs(html, view, "Versions", result->facts);
    add_common_pairs(html, view, "Environment", result->env);
    add_the_rest(html, result);
}
