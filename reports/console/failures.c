#include "reports/console/failures.h"

#include "base/paths.h"
#include "base/strv.h"
#include "base/text.h"
#include "reports/console/last_curve.h"
#include "reports/explain/explain.h"
#include "results/past.h"

enum {
    MOST_GROUPS = 20,
    MOST_RESULTS_READ = 2000,
    MOST_CAUSES = 10,
    MOST_IN_DETAIL = 4,
    /* These two are shared among the causes. */
    LINES_OF_EVIDENCE = 18,
    MOST_CELLS_NAMED = 10,
    MOST_SUB_RESULTS = 3,
    MOST_NOTES = 3,
    MOST_PASTS = 3,
};

/* Entries that share a key, the groups in the order of their first entries. */
typedef struct {
    GPtrArray *groups;
    GHashTable *by_key;
} Grouping;

static Grouping grouping_new(void)
{
    return (Grouping){ g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

static void grouping_clear(Grouping *grouping)
{
    g_hash_table_unref(grouping->by_key);
    g_ptr_array_unref(grouping->groups);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grouping, grouping_clear)

static void grouping_add(Grouping *grouping, const char *key, const Entry *entry)
{
    GPtrArray *group = g_hash_table_lookup(grouping->by_key, key);
    if (!group) {
        group = g_ptr_array_new();
        g_ptr_array_add(grouping->groups, group);
        g_hash_table_insert(grouping->by_key, g_strdup(key), group);
    }
    g_ptr_array_add(group, (Entry *)entry);
}

static void append_heading(const Results *results, const Style *style, const GPtrArray *group,
                           GString *text)
{
    const Entry *first = group->pdata[0];
    g_autoptr(CellResult) result = results_cell(results, first);
    g_autofree char *message = text_one_line(text_or_empty(result->message));
    style_append(style, text, first->verdict, verdict_style(first->verdict).word, 6);
    g_string_append_printf(text, "%u cell%s: %s\n", group->len, text_plural(group->len), message);
}

void failures_append_held_back(const Results *results, const Style *style, GString *text)
{
    g_auto(Grouping) held = grouping_new();
    guint read = 0;
    for (guint i = 0; i < results->entries->len && read < MOST_RESULTS_READ; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (entry->verdict != VERDICT_SKIP && entry->verdict != VERDICT_XFAIL)
            continue;
        g_autoptr(CellResult) result = results_cell(results, entry);
        grouping_add(&held, result->known ? result->known->name : text_or_empty(result->message),
                     entry);
        read++;
    }
    for (guint i = 0; i < MIN(held.groups->len, MOST_GROUPS); i++)
        append_heading(results, style, held.groups->pdata[i], text);
    if (held.groups->len > MOST_GROUPS || read == MOST_RESULTS_READ)
        g_string_append(text, "More cells that were held back are in the reports.\n");
    g_string_append(text, held.groups->len > 0 ? "\n" : "");
}

/* The causes */

/* Returns whether further cells might tell more. */
static bool append_condition(const Json *explanation, const Entry *entry, GString *text)
{
    size_t index;
    Json *group;
    json_array_foreach (json_object_get(explanation, "groups"), index, group) {
        if (g_str_equal(json_get_text(group, "signature"), entry->signature)) {
            explain_append_condition(group, text);
            return !json_is_true(json_object_get(group, "exact"));
        }
    }
    return false;
}

/* A journal of an earlier release has no `brief`, and its diagnosis stands in. */
static char *evidence_of(const CellResult *result)
{
    GString *text = g_string_new(NULL);
    size_t failed = 0;
    FOR_EACH (sub_result, result->results)
        if (sub_result->verdict == VERDICT_FAIL && failed++ < MOST_SUB_RESULTS)
            g_string_append_printf(text, "failed on rank %d: %s %s\n", sub_result->rank,
                                   sub_result->name, sub_result->message);
    if (failed > MOST_SUB_RESULTS)
        g_string_append_printf(text, "and %zu more failed\n", failed - MOST_SUB_RESULTS);
    bool is_misplaced = result->placement && result->placement->findings.len > 0;
    g_string_append(text, is_misplaced ? text_or_empty(result->placement->map) : "");
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    g_string_append(text, result->brief ? result->brief : text_or_empty(result->diagnosis));
    return g_string_free(text, FALSE);
}

/* Frames are cut from their end. A stretch of quoted output is cut from its start, since a program
 * says last why it fails. */
static void append_cut(GString *text, const char *whole, guint room)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(whole));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    guint count = g_strv_length(lines), quote = count;
    while (quote > 0 && g_str_has_prefix(lines[quote - 1], "  | "))
        quote--;
    guint head = quote < room ? quote : room - (quote == room && quote < count);
    guint tail = quote < room ? MIN(count - quote, room - quote) : 0;
    for (guint i = 0; i < count; i++)
        if (i < head || i + tail >= count)
            g_string_append_printf(text, "%s\n", lines[i]);
}

static void append_cause(const Results *results, const CellResult *result, guint room,
                         GString *body)
{
    g_autofree char *evidence = evidence_of(result);
    append_cut(body, evidence, room);
    if (result->cause == CAUSE_HANG || result->cause == CAUSE_TIMEOUT)
        last_curve_append(result, body);
    for (size_t i = 0; i < MIN(result->notes.len, MOST_NOTES); i++)
        g_string_append_printf(body, "note: %s\n", result->notes.items[i]);
    if (result->notes.len > MOST_NOTES)
        g_string_append_printf(body, "and %zu more notes\n", result->notes.len - MOST_NOTES);
    if (result->mpi_checks)
        g_string_append_printf(body, "mpi_checks: %s\n", result->mpi_checks);
    /* A launcher's log that is not quoted has only its complaint of our kill. */
    if (result->logs.len > 0 &&
        (result->excerpt || g_strcmp0(result->logs.items[0].source, "launcher") != 0))
        g_string_append_printf(body, "log: %s/%s\n", results->dir, result->logs.items[0].path);
}

static void append_pasts(const GPtrArray *group, guint most, GString *text)
{
    Texts lines = past_describe_cells(group, most);
    FOR_EACH (line, lines) {
        g_autofree char *printable = text_one_line(*line);
        g_string_append_printf(text, "      history: %s\n", printable);
    }
    texts_clear(&lines);
}

/* The new ones first. */
static void append_pasts_of_tests(const CellResult *result, GString *body)
{
    guint shown = 0;
    for (PastKind kind = PAST_NEW; result->past && kind <= PAST_FLAKY; kind++) {
        FOR_EACH (test, result->past->tests) {
            if (!test->past || test->past->kind != kind || shown++ >= MOST_SUB_RESULTS)
                continue;
            g_autofree char *sentence = past_describe(test->past);
            g_string_append_printf(body, "history of %s: %s\n", test->name, sentence);
        }
    }
}

/* What is new is what the reader came for. Without a history, the order stays. */
static int compare_causes(const void *one, const void *other)
{
    bool is_new[2] = { false, false };
    const GPtrArray *groups[] = { *(GPtrArray *const *)one, *(GPtrArray *const *)other };
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        for (guint j = 0; j < groups[i]->len && !is_new[i]; j++)
            is_new[i] = ((const Entry *)groups[i]->pdata[j])->past_kind == PAST_NEW;
    return is_new[1] - is_new[0];
}

/* Returns whether a condition is only a guess. */
static bool append_causes(const Results *results, const Style *style, const GPtrArray *groups,
                          GString *text)
{
    g_autoptr(Json) explanation = explain_recorded(results, MOST_GROUPS);
    guint shown = MIN(groups->len, MOST_IN_DETAIL);
    bool guessed = false;
    for (guint i = 0; i < shown; i++) {
        const GPtrArray *group = groups->pdata[i];
        append_heading(results, style, group, text);
        append_pasts(group, MOST_PASTS, text);
        g_autoptr(GString) body = g_string_new(NULL);
        g_autoptr(CellResult) result = results_cell(results, group->pdata[0]);
        append_pasts_of_tests(result, body);
        guessed |= append_condition(explanation, group->pdata[0], body);
        append_cause(results, result, LINES_OF_EVIDENCE / shown, body);
        text_append_indented(text, body->str, "      ");
        g_string_append_c(text, '\n');
    }
    for (guint i = shown; i < MIN(groups->len, MOST_CAUSES); i++) {
        append_heading(results, style, groups->pdata[i], text);
        append_pasts(groups->pdata[i], 1, text);
    }
    guint rest = groups->len - MIN(groups->len, MOST_CAUSES);
    if (rest > 0)
        g_string_append_printf(text, "%u more cause%s in the reports.\n", rest,
                               rest == 1 ? " is" : "s are");
    g_string_append(text, groups->len > shown ? "\n" : "");
    return guessed;
}

/* The cells, and what to do */

/* In the order of the causes. Each of those has its first cell named before any has its second. */
static void append_cells(const GPtrArray *groups, GString *text)
{
    guint named[MOST_CELLS_NAMED] = { 0 }, room = MOST_CELLS_NAMED, left_out = 0;
    for (guint round = 0; round < MOST_CELLS_NAMED; round++) {
        for (guint i = 0; i < MIN(groups->len, MOST_CELLS_NAMED) && room > 0; i++) {
            bool has_another = ((const GPtrArray *)groups->pdata[i])->len > round;
            named[i] += has_another;
            room -= has_another;
        }
    }
    g_string_append(text, "Failed cells:\n");
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *group = groups->pdata[i];
        guint count = i < MOST_CELLS_NAMED ? named[i] : 0;
        left_out += group->len - count;
        for (guint j = 0; j < count; j++) {
            const Entry *entry = group->pdata[j];
            g_autofree char *id = text_one_line(entry->id);
            const char *word = past_kind_word(entry->past_kind);
            g_string_append_printf(text, "  %s%s%s\n", id, word ? "  " : "", text_or_empty(word));
        }
    }
    if (left_out > 0)
        g_string_append_printf(text, "  and %u more\n", left_out);
}

static void append_bisect(const Results *results, const CellResult *result, GString *lines)
{
    const char *good = past_good_commit(result->past);
    if (!good)
        return;
    g_autofree char *dir = path_as_operand(results->dir);
    g_autofree char *commit = g_strndup(good, COMMIT_DIGITS);
    shell_append_word(g_string_append(lines, "to find its commit: rankgrid bisect "), dir);
    shell_append_word(g_string_append_c(lines, ' '), result->id);
    shell_append_word(g_string_append(lines, " --good "), commit);
    g_string_append(lines, result->batch ? " --slurm\n" : "\n");
}

static void append_next(const Results *results, const Entry *first, const char *again, bool guessed,
                        GString *text)
{
    g_autoptr(CellResult) result = results_cell(results, first);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_string_printf(lines, "to run the first alone: %s\n", result->repro);
    append_bisect(results, result, lines);
    if (again)
        g_string_append_printf(lines, "to run them after a fix: %s\n", again);
    if (guessed) {
        g_string_append(lines, "a condition above is a guess; to find out: rankgrid explain ");
        g_string_append(lines, result->batch ? "--slurm " : "");
        g_string_append(lines, results->dir[0] == '-' ? "-- " : "");
        shell_append_word(lines, results->dir);
        g_string_append_c(lines, '\n');
    }
    g_string_append(text, "Next:\n");
    text_append_indented(text, lines->str, "  ");
    g_string_append_c(text, '\n');
}

void failures_append(const Results *results, const Style *style, const char *again, GString *text)
{
    g_autofree char *count = results_count_causes(results);
    if (!count)
        return;
    g_auto(Grouping) causes = grouping_new();
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (verdict_is_red(entry->verdict))
            grouping_add(&causes, entry->signature, entry);
    }
    g_ptr_array_sort(causes.groups, compare_causes);
    g_string_append_printf(text, "%s\n\n", count);
    bool guessed = append_causes(results, style, causes.groups, text);
    append_cells(causes.groups, text);
    append_next(results, ((GPtrArray *)causes.groups->pdata[0])->pdata[0], again, guessed, text);
}

void failures_append_history(const Results *results, GString *text)
{
    g_autofree char *counts = past_count_kinds(results);
    if (!counts)
        return;
    g_string_append_printf(text, "Against the history: %s\n", counts);
    guint named = 0;
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (verdict_is_red(entry->verdict) || entry->past_kind == PAST_STEADY ||
            named++ >= MOST_CELLS_NAMED)
            continue;
        g_autofree char *line = g_strconcat(entry->id, ": ", entry->past, NULL);
        g_autofree char *printable = text_one_line(line);
        g_string_append_printf(text, "  %s\n", printable);
    }
    if (named > MOST_CELLS_NAMED)
        g_string_append_printf(text, "  and %u more\n", named - MOST_CELLS_NAMED);
}
