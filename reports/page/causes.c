#include "reports/page/causes.h"

#include "base/text.h"
#include "reports/explain/answer.h"
#include "reports/explain/explain.h"
#include "reports/html.h"
#include "reports/page/backtraces.h"
#include "reports/page/strips.h"
#include "results/cell_tests.h"
#include "results/past.h"

#include <string.h>

enum {
    MOST_EXPLAINED = 20,
    CAUSES_IN_VIEW = 5,
    MOST_CAUSES = 200,
    CELLS_NAMED = 3,
    TESTS_NAMED = 3,
    MOST_ASIDES = 10,
    LONGEST_MESSAGE = 320,
    LONGEST_CONDITION = 4000,
};

static void group_free(void *group)
{
    g_ptr_array_unref(((CauseGroup *)group)->entries);
    g_free(group);
}

static bool is_flaky(Verdict verdict)
{
    return verdict == VERDICT_FLAKY;
}

static void gather(Causes *causes, GHashTable *by_signature, const GPtrArray *entries,
                   bool (*wanted)(Verdict))
{
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];
        if (!wanted(entry->verdict))
            continue;
        CauseGroup *group = g_hash_table_lookup(by_signature, entry->signature);
        if (!group) {
            group = g_new(CauseGroup, 1);
            *group = (CauseGroup){ g_ptr_array_new() };
            g_ptr_array_add(causes->groups, group);
            g_hash_table_insert(by_signature, (char *)entry->signature, group);
        }
        g_ptr_array_add(group->entries, entry);
    }
}

/* The cell that stands for the cause is a new one, if it has any. */
static void lead_with_new(CauseGroup *group, const Results *results)
{
    void **entries = group->entries->pdata;
    for (guint i = 0; i < group->entries->len && !group->is_new; i++) {
        Entry *entry = entries[i];
        bool may_hide_new = entry->past_kind == PAST_FAILING && i < CELLS_NAMED;
        g_autoptr(CellResult) result = may_hide_new ? results_cell(results, entry) : NULL;
        if (result ? !strips_tell_of_new(result->past) : entry->past_kind != PAST_NEW)
            continue;
        group->is_new = true;
        memmove(entries + 1, entries, i * sizeof *entries);
        entries[0] = entry;
    }
}

static int new_first(const void *one, const void *other)
{
    return ((*(CauseGroup *const *)other)->is_new) - ((*(CauseGroup *const *)one)->is_new);
}

Causes causes_find(const Results *results)
{
    Json *answer = answer_load(results);
    Causes causes = { g_ptr_array_new_with_free_func(group_free),
                      answer ? answer : explain_recorded(results, MOST_EXPLAINED),
                      results_count_causes(results) };
    g_autoptr(GHashTable) by_signature = g_hash_table_new(g_str_hash, g_str_equal);
    gather(&causes, by_signature, results->entries, verdict_is_red);
    for (guint i = 0; i < causes.groups->len; i++)
        lead_with_new(causes.groups->pdata[i], results);
    g_ptr_array_sort(causes.groups, new_first);
    gather(&causes, by_signature, results->entries, is_flaky);
    size_t index;
    Json *explained;
    json_array_foreach (json_object_get(causes.explanation, "groups"), index, explained) {
        CauseGroup *group =
            g_hash_table_lookup(by_signature, json_get_text(explained, "signature"));
        if (group)
            group->explained = explained;
    }
    if (!causes.heading && causes.groups->len > 0)
        causes.heading = g_strdup("Flaky cells");
    return causes;
}

void causes_clear(Causes *causes)
{
    g_ptr_array_unref(causes->groups);
    json_decref(causes->explanation);
    g_free(causes->heading);
}

bool causes_are_explained(const Causes *causes)
{
    return json_object_get(causes->explanation, "further");
}

char *causes_credit(const Causes *causes)
{
    const Json *further = json_object_get(causes->explanation, "further");
    double cells = json_get_number(further, "run") + json_get_number(further, "reused");
    if (!further)
        return NULL;
    return g_strdup_printf(
        "The conditions are from rankgrid explain, which ran %.0f further cell%s.", cells,
        cells == 1 ? "" : "s");
}

bool causes_is_guess(const CauseGroup *group)
{
    return group->explained && (!json_is_true(json_object_get(group->explained, "exact")) ||
                                json_object_get(group->explained, "host"));
}

const char *causes_certainty(const CauseGroup *group)
{
    return causes_is_guess(group) ? "perhaps when" : "when";
}

Texts causes_new_tests(const CellResult *result)
{
    Texts lines = { 0 };
    if (!result->past || result->past->kind != PAST_FAILING)
        return lines;
    g_auto(CellTests) tests = cell_tests_of(result);
    FOR_EACH (test, tests.all)
        if (lines.len < TESTS_NAMED && strips_tell_of_new(past_of_test(result, test->name)))
            texts_add_printf(&lines, "%s%s%s", test->name, *test->deciding->message ? ": " : "",
                             test->deciding->message);
    return lines;
}

static void add_past(GString *html, const CauseGroup *group, const CellResult *first)
{
    Texts sentences = past_describe_cells(group->entries, MOST_PAST_SENTENCES);
    FOR_EACH (sentence, sentences)
        strips_add_sentence(html, sentence == sentences.items && group->is_new, *sentence);
    texts_clear(&sentences);
    Texts tests = causes_new_tests(first);
    FOR_EACH (test, tests) {
        html_add(html, "<p class=\"new-test\"><b>↳ ");
        html_add_clipped(html, *test, LONGEST_MESSAGE);
        html_add(html, "</b></p>");
    }
    texts_clear(&tests);
}

static void add_asides(GString *html, const char *opening, const Json *texts)
{
    for (size_t i = 0; i < MIN(json_array_size(texts), MOST_ASIDES); i++) {
        html_add(html, "<p class=\"aside\">%s: ", opening);
        html_add_value(html, json_array_get(texts, i), LONGEST_CONDITION);
        html_add(html, "</p>");
    }
}

static void add_condition(GString *html, const Causes *causes, const CauseGroup *group)
{
    const Json *explained = group->explained;
    html_add(html, "<p><b>%u cell%s</b>", group->entries->len, text_plural(group->entries->len));
    if (*json_get_text(explained, "when")) {
        html_add(html, ", %s <code class=\"condition\">", causes_certainty(group));
        html_add_value(html, json_object_get(explained, "when"), LONGEST_CONDITION);
        html_add(html, "</code>");
    }
    html_add(html, "</p>");
    if (causes_is_guess(group) && !causes_are_explained(causes))
        html_add(html,
                 "<p class=\"guess\">That is a guess from the cells of this run. To find out, "
                 "run <code>rankgrid explain</code> on its output folder.</p>");
    if (*json_get_text(explained, "host"))
        html_add(html, "<p>It follows the host <b>%s</b>.</p>", json_get_text(explained, "host"));
    if (json_is_true(json_object_get(explained, "intermittent")))
        html_add(html, "<p>Intermittent: its cells failed in %.0f of %.0f runs.</p>",
                 json_get_number(explained, "failures"), json_get_number(explained, "runs"));
    add_asides(html, "Not established", json_object_get(explained, "doubts"));
}

static void add_cells(GString *html, const Results *results, const GPtrArray *entries)
{
    html_add(html, "<ul>");
    for (guint i = 0; i < MIN(entries->len, CELLS_NAMED); i++) {
        html_add(html, "<li>");
        const Entry *entry = entries->pdata[i];
        html_add_cell_link(html, results, entry);
        g_autoptr(CellResult) result = entry->past ? results_cell(results, entry) : NULL;
        if (result)
            strips_add_squares(html, result);
    }
    if (entries->len > CELLS_NAMED) {
        html_add(html, "<li hidden><a href=\"#is.cell.signature=");
        g_string_append_uri_escaped(html, ((const Entry *)entries->pdata[0])->signature, NULL,
                                    FALSE);
        html_add(html, "\">all %u</a>", entries->len);
    }
    html_add(html, "</ul>");
}

static void add_cause(GString *html, const Results *results, const Causes *causes,
                      const CauseGroup *group)
{
    const Entry *first = group->entries->pdata[0];
    g_autoptr(CellResult) result = results_cell(results, first);
    html_add(html, "<div class=\"cause\"><h3>");
    html_add_verdict(html, first->verdict);
    html_add(html, " ");
    html_add_clipped(html, result->message, LONGEST_MESSAGE);
    html_add(html, "</h3>");
    const Frame *lead = backtraces_lead(result);
    if (lead) {
        html_add(html, "<pre wrap class=\"source\"><small>%s:%d</small>  ", lead->file, lead->line);
        html_add_clipped(html, lead->source, LONGEST_MESSAGE);
        html_add(html, "</pre>");
    }
    add_past(html, group, result);
    add_condition(html, causes, group);
    add_cells(html, results, group->entries);
    const char *suggestion = json_get_text(group->explained, "suggestion");
    if (*suggestion && (!causes_is_guess(group) || causes_are_explained(causes)))
        html_add(html,
                 "<details><summary>An entry for the suite</summary><pre wrap>%s</pre></details>",
                 suggestion);
    html_add(html, "</div>\n");
}

/* What `rankgrid explain` found beside the conditions of this run's failures. */
static void add_answer(GString *html, const Causes *causes)
{
    g_autofree char *credit = causes_credit(causes);
    if (!credit)
        return;
    html_add(html, "<div class=\"cause\" id=\"answer\"><p class=\"aside\">%s</p>", credit);
    size_t index, shown = 0;
    Json *group;
    json_array_foreach (json_object_get(causes->explanation, "groups"), index, group) {
        if (!json_is_true(json_object_get(group, "hidden")) || shown++ >= MOST_ASIDES)
            continue;
        html_add(html, "<p><b>Only in further cells:</b> ");
        html_add_value(html, json_object_get(group, "message"), LONGEST_MESSAGE);
        html_add(html, ", %s <code class=\"condition\">",
                 causes_certainty(&(CauseGroup){ .explained = group }));
        html_add_value(html, json_object_get(group, "when"), LONGEST_CONDITION);
        html_add(html, "</code></p>");
    }
    add_asides(html, "Not established", json_object_get(causes->explanation, "doubts"));
    add_asides(html, "Note", json_object_get(causes->explanation, "notes"));
    html_add(html, "</div>");
}

void causes_add(GString *html, const Results *results)
{
    g_auto(Causes) causes = causes_find(results);
    guint count = causes.groups->len;
    if (count == 0)
        return;
    html_add(html, "<section class=\"card\" id=\"causes\"><h2>%s</h2>", causes.heading);
    for (guint i = 0; i < MIN(count, MOST_CAUSES); i++) {
        if (i == CAUSES_IN_VIEW)
            html_add(html, "<details><summary>%u more cause%s</summary>", count - i,
                     text_plural(count - i));
        add_cause(html, results, &causes, causes.groups->pdata[i]);
    }
    if (count > MOST_CAUSES)
        html_add(html, "<p>The last %u are only among the cells.</p>", count - MOST_CAUSES);
    g_string_append(html, count > CAUSES_IN_VIEW ? "</details>" : "");
    add_answer(html, &causes);
    html_add(html, "</section>");
}
