#include "reports/compare/comparison.h"

#include "base/text.h"
#include "reports/compare/changes.h"
#include "reports/compare/runs.h"
#include "reports/compare/timing_table.h"

typedef struct {
    Json *comparison;
    Json *versions;
    TimingTable *table;
    bool several_runs;
    GPtrArray *row_entries;
    guint common;
} Comparer;

static CellResult *result_of(const Comparer *comparer, Side side)
{
    CellResult *result = side.entry ? results_cell(side.results, side.entry) : NULL;
    if (result && comparer->several_runs && !result->labels)
        result->labels = json_incref(run_labels(side.entry->run));
    return result;
}

static void compare_pair(Comparer *comparer, const Pair *pair)
{
    g_autoptr(CellResult) old = result_of(comparer, pair->old);
    g_autoptr(CellResult) new = result_of(comparer, pair->new);
    change_list(old, new, comparer->comparison);
    if (!old || !new)
        return;
    comparer->common++;
    change_count_versions(old, new, comparer->versions);
    timing_table_add(comparer->table, old, new);
    GPtrArray *entries = comparer->row_entries;
    while (entries && entries->len < timing_table_length(comparer->table))
        g_ptr_array_add(entries, (Entry *)pair->new.entry);
}

G_GNUC_PRINTF(2, 3) static void add_note(Json *comparison, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    json_append_to(comparison, "notes", json_new_text(note));
}

/* Returns whether any of the runs fell short of its end. */
static bool note_problems(Json *comparison, const GPtrArray *sources, const char *which)
{
    bool incomplete = false;
    for (guint i = 0; i < sources->len; i++) {
        const Results *results = sources->pdata[i];
        g_autoptr(GPtrArray) complaints = results_complaints(results);
        for (guint j = 0; j < complaints->len; j++)
            add_note(comparison, "in the %s run: %s", which, (const char *)complaints->pdata[j]);
        incomplete |= results->tally.unfinished || results->tally.signal ||
                      results->tally.cells[VERDICT_NOT_RUN] > 0;
    }
    return incomplete;
}

static void note_difference(Json *comparison, const char *field, const char *consequence)
{
    const char *old = json_get_text(json_array_get(json_object_get(comparison, "old"), 0), field);
    const char *new = json_get_text(json_array_get(json_object_get(comparison, "new"), 0), field);
    if (!g_str_equal(old, new))
        add_note(comparison, "the %s was %s and is now %s%s", field, old, new, consequence);
}

static int status_of(const Comparer *comparer, bool incomplete)
{
    const Json *comparison = comparer->comparison;
    if (json_array_size(json_object_get(comparison, change_key(CHANGE_NEW_FAILURE))) > 0 ||
        json_array_size(json_object_get(comparison, "slowdowns")) > 0)
        return STATUS_RED;
    return incomplete || comparer->common == 0 ? STATUS_INCOMPLETE : STATUS_OK;
}

static void conclude(const Comparer *comparer, const GPtrArray *old, const GPtrArray *new)
{
    Json *comparison = comparer->comparison, *version;
    const char *key;
    json_object_foreach (comparer->versions, key, version)
        json_append_to(comparison, "versions", json_incref(version));
    note_problems(comparison, old, "old");
    bool incomplete = note_problems(comparison, new, "new");
    note_difference(comparison, "suite", "");
    if (!comparer->several_runs)
        note_difference(comparison, "host", ", so timings may differ for that reason alone");
    if (comparer->common == 0)
        add_note(comparison, "the runs have no cell in common");
    json_object_set_new(comparison, "cells_in_common", json_integer(comparer->common));
    json_object_set_new(comparison, "status", json_integer(status_of(comparer, incomplete)));
}

Json *comparison_of_sets(const GPtrArray *old, const GPtrArray *new, const Sensitivity *sensitivity,
                         GPtrArray *row_entries)
{
    Json *comparison =
        json_pack("{si sn so so sf sf s[] s[]}", "format", 1, "status", "old", runs_describe(old),
                  "new", runs_describe(new), "min_effect", sensitivity->min_effect, "floor_seconds",
                  sensitivity->floor_seconds, "notes", "versions");
    for (Change change = 0; change < CHANGE_NONE; change++)
        json_object_set_new(comparison, change_key(change), json_array());
    g_autoptr(Json) versions = json_object();
    g_autoptr(TimingTable) table = timing_table_new();
    Comparer comparer = { comparison, versions, table,
                          json_array_size(json_object_get(comparison, "old")) > 1 ||
                              json_array_size(json_object_get(comparison, "new")) > 1,
                          row_entries };
    g_autoptr(GArray) pairs = runs_pair_cells(old, new);
    for (guint i = 0; i < pairs->len; i++)
        compare_pair(&comparer, &g_array_index(pairs, Pair, i));
    timing_table_judge(table, sensitivity, comparison);
    conclude(&comparer, old, new);
    return comparison;
}

Json *comparison_make(const Results *old, const Results *new, const Sensitivity *sensitivity)
{
    g_autoptr(GPtrArray) olds = g_ptr_array_new();
    g_autoptr(GPtrArray) news = g_ptr_array_new();
    g_ptr_array_add(olds, (Results *)old);
    g_ptr_array_add(news, (Results *)new);
    return comparison_of_sets(olds, news, sensitivity, NULL);
}

/* As text */

enum { MOST_LINES = 40, MOST_MINOR_LINES = 8, MOST_TESTS = 5 };

typedef struct {
    const Json *comparison;
    const Style *style;
    GString *text;
} Printer;

typedef struct {
    const char *heading;
    Verdict colour;
    size_t most;
    char *(*describe)(const Json *item);
} Listing;

static void add_line(const Printer *printer, const char *indent, char *taken)
{
    g_autofree char *line = taken;
    g_autofree char *printable = text_one_line(line);
    g_string_append_printf(printer->text, "%s%s\n", indent, printable);
}

static void add_list(const Printer *printer, const Json *items, Listing listing)
{
    size_t count = json_array_size(items);
    if (count == 0)
        return;
    g_string_append_c(printer->text, '\n');
    style_append(printer->style, printer->text, listing.colour, listing.heading, 0);
    g_string_append_printf(printer->text, " (%zu)\n", count);
    for (size_t i = 0; i < MIN(count, listing.most); i++)
        add_line(printer, "  ", listing.describe(json_array_get(items, i)));
    if (count > listing.most)
        g_string_append_printf(printer->text, "  and %zu more, which `compare --json` lists\n",
                               count - listing.most);
}

/* As in "Pme.Spread of unit:ranks=2", or "unit:ranks=2 [Pme.Gather, Pme.Spread]". */
static char *name_with_tests(const Json *item)
{
    g_autofree char *cell = runs_name_cell(item);
    if (json_object_get(item, "test"))
        return g_strconcat(json_get_text(item, "test"), " of ", cell, NULL);
    GString *name = g_string_new(cell);
    const Json *tests = json_object_get(item, "tests");
    size_t count = json_array_size(tests);
    for (size_t i = 0; i < MIN(count, MOST_TESTS); i++)
        g_string_append_printf(name, "%s%s", i ? ", " : " [",
                               json_string_value(json_array_get(tests, i)));
    if (count > MOST_TESTS)
        g_string_append_printf(name, " and %zu more", count - MOST_TESTS);
    return g_string_free(g_string_append(name, count > 0 ? "]" : ""), FALSE);
}

static char *describe_cell(const Json *item)
{
    const Json *old = json_object_get(item, "old"), *new = json_object_get(item, "new");
    g_autofree char *name = name_with_tests(item);
    const char *before = json_get_text(old, "verdict"), *now = json_get_text(new, "verdict");
    if (*json_get_text(item, "proof"))
        return g_strdup_printf("%s: %s", name, json_get_text(item, "proof"));
    const char *message = json_get_text(new, "message");
    bool differently = g_str_equal(before, now) && !g_str_equal(json_get_text(old, "signature"),
                                                                json_get_text(new, "signature"));
    return g_strdup_printf("%s: %s -> %s%s%s%s%s", name, *before ? before : "absent",
                           *now ? now : "absent", *message ? ": " : "", message,
                           differently ? "; before: " : "",
                           differently ? json_get_text(old, "message") : "");
}

static char *describe_version(const Json *item)
{
    const char *owner = json_get_text(item, "of");
    unsigned cells = (unsigned)json_get_number(item, "cells");
    return g_strdup_printf("%s%s%s: %s -> %s (%u cell%s)", json_get_text(item, "fact"),
                           *owner ? " of " : "", owner, json_get_text(item, "old"),
                           json_get_text(item, "new"), cells, text_plural(cells));
}

static char *describe_timing(const Json *row)
{
    g_autofree char *name = runs_name_cell(row);
    g_autofree char *description = timing_describe(row);
    return g_strdup_printf("%s: %s", name, description);
}

static char *describe_note(const Json *note)
{
    return g_strdup(json_string_value(note));
}

static Json *rows_with(const Json *comparison, const char *key)
{
    Json *rows = json_array(), *row;
    size_t index;
    json_array_foreach (json_object_get(comparison, "timings"), index, row)
        if (json_object_get(row, key))
            json_array_append(rows, row);
    return rows;
}

static void add_timings(const Printer *printer)
{
    g_autoptr(Json) suspects = rows_with(printer->comparison, "looks_slower");
    g_autoptr(Json) not_compared = rows_with(printer->comparison, "reason");
    add_list(printer, json_object_get(printer->comparison, "slowdowns"),
             (Listing){ "Slowdowns", VERDICT_FAIL, MOST_LINES, describe_timing });
    add_list(printer, json_object_get(printer->comparison, "speedups"),
             (Listing){ "Speed-ups", VERDICT_PASS, MOST_MINOR_LINES, describe_timing });
    add_list(printer, suspects,
             (Listing){ "Worse, but with too few samples to tell", VERDICT_SKIP, MOST_MINOR_LINES,
                        describe_timing });
    add_list(printer, not_compared,
             (Listing){ "Timings not compared", VERDICT_SKIP, MOST_MINOR_LINES, describe_timing });
}

static void add_count(const Printer *printer, const char *key, const char *noun)
{
    size_t count = json_array_size(json_object_get(printer->comparison, key));
    g_autofree char *counted = g_strdup_printf("%zu %s%s", count, noun, text_plural(count));
    style_append(printer->style, printer->text, count > 0 ? VERDICT_FAIL : VERDICT_PASS, counted,
                 0);
}

static void add_timing_totals(const Printer *printer)
{
    unsigned compared = (unsigned)json_get_number(printer->comparison, "compared");
    unsigned too_few = (unsigned)json_get_number(printer->comparison, "too_few_samples");
    add_count(printer, "slowdowns", "slowdown");
    g_string_append_printf(printer->text, " among %u timing%s.\n", compared, text_plural(compared));
    if (json_object_get(printer->comparison, "awaits_runs"))
        g_string_append(
            printer->text,
            "Without --repeat, a timing fails once it has stayed worse for several runs.\n");
    if (too_few > 0)
        g_string_append_printf(printer->text,
                               "There are too few samples to find a slowdown in %u of them: give "
                               "both runs --repeat %.0f or more.\n",
                               too_few, json_get_number(printer->comparison, "samples_needed"));
}

static void add_runs(const Printer *printer, const char *side)
{
    size_t index;
    Json *run;
    json_array_foreach (json_object_get(printer->comparison, side), index, run) {
        const char *commit = json_get_text(run, "commit");
        g_autofree char *labels = runs_spell_pairs(json_object_get(run, "labels"));
        add_line(printer, "",
                 g_strdup_printf("%s: %s, %s on %s%s%.*s%s%s", side, json_get_text(run, "folder"),
                                 json_get_text(run, "started"), json_get_text(run, "host"),
                                 *commit ? ", commit " : "", COMMIT_DIGITS, commit,
                                 *labels ? ", " : "", labels));
    }
}

static void add_context(const Printer *printer)
{
    add_list(printer, json_object_get(printer->comparison, "versions"),
             (Listing){ "Changed versions", VERDICT_SKIP, MOST_LINES, describe_version });
    add_list(printer, json_object_get(printer->comparison, "notes"),
             (Listing){ "Notes", VERDICT_SKIP, MOST_LINES, describe_note });
    g_string_append_c(printer->text, '\n');
}

char *comparison_text(const Json *comparison, const Style *style)
{
    Printer printer = { comparison, style, g_string_new(NULL) };
    add_runs(&printer, "old");
    add_runs(&printer, "new");
    for (Change change = 0; change < CHANGE_NONE; change++) {
        Verdict colour = change == CHANGE_NEW_FAILURE                         ? VERDICT_FAIL
                         : change == CHANGE_FIX || change == CHANGE_NEWLY_RUN ? VERDICT_PASS
                                                                              : VERDICT_SKIP;
        add_list(&printer, json_object_get(comparison, change_key(change)),
                 (Listing){ change_heading(change), colour,
                            change < CHANGE_STILL_FAILING ? MOST_LINES : MOST_MINOR_LINES,
                            describe_cell });
    }
    add_timings(&printer);
    add_context(&printer);
    add_count(&printer, change_key(CHANGE_NEW_FAILURE), "new failure");
    g_string_append(printer.text, ", ");
    add_timing_totals(&printer);
    return g_string_free(printer.text, FALSE);
}

char *comparison_timings_text(const Json *comparison, const Style *style)
{
    Printer printer = { comparison, style, g_string_new(NULL) };
    add_list(
        &printer, json_object_get(comparison, change_key(CHANGE_NEW_FAILURE)),
        (Listing){ "New failures since the baseline", VERDICT_FAIL, MOST_LINES, describe_cell });
    add_timings(&printer);
    add_context(&printer);
    g_string_append(printer.text, json_object_get(comparison, "from_history")
                                      ? "Against the reference: "
                                      : "Against the baseline: ");
    add_timing_totals(&printer);
    return g_string_free(printer.text, FALSE);
}
