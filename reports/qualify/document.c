#include "reports/qualify/document.h"

#include "base/text.h"
#include "reports/compare/runs.h"

#include <string.h>

enum { MOST_VALUES = 12, MOST_COMBINATIONS = 24 };

/* What a remark's kind is called. */
static const struct {
    const char *kind;
    const char *words;
} kinds[] = {
    { "failed", "failed" },
    { "known-failure", "known failure" },
    { "flaky", "flaky" },
    { "gated", "missing evidence, gated" },
    { "skipped", "missing evidence, skipped" },
    { "not-run", "missing evidence, not run" },
    { "no-cell", "missing evidence" },
    { "slower", "slowdown" },
};

bool document_is_qualified(const Json *qualification)
{
    return json_is_true(json_object_get(qualification, "qualified"));
}

char *document_title(const Json *qualification)
{
    g_autofree char *name = text_one_line(json_get_text(qualification, "name"));
    return g_strdup_printf("%s is %s", name,
                           document_is_qualified(qualification) ? "qualified" : "not qualified");
}

static unsigned sum(const Json *rows, const char *key)
{
    double total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        total += json_get_number(json_array_get(rows, i), key);
    return (unsigned)total;
}

char *document_summary(const Json *qualification)
{
    const Json *rows = json_object_get(qualification, "support");
    const char *commit = json_get_text(qualification, "commit");
    size_t runs = json_array_size(json_object_get(qualification, "runs"));
    return g_strdup_printf("Decided on %s from %zu run%s%s%s. Cells: %u passed, %u failed, %u not "
                           "tested.",
                           json_get_text(qualification, "date"), runs, text_plural(runs),
                           *commit ? " of commit " : "", commit, sum(rows, "passed"),
                           sum(rows, "failed"), sum(rows, "untested"));
}

char *document_check_line(const Json *check)
{
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%s: %s", json_get_text(check, "name"), json_get_text(check, "rule"));
    if (json_object_get(check, "cells"))
        g_string_append_printf(line, " (%.0f of %.0f passed)", json_get_number(check, "passed"),
                               json_get_number(check, "cells"));
    g_autofree char *whole = g_string_free(line, FALSE);
    return text_one_line(whole);
}

/* A reason, with what kind it is. */
static char *document_reason(const Json *reason)
{
    const char *message = json_get_text(reason, "message");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].kind, json_get_text(reason, "kind")))
            return g_strdup_printf("%s: %s", kinds[i].words, message);
    return g_strdup(message);
}

static void append_reason(GString *text, const Json *reason, size_t most_cells)
{
    g_autofree char *words = document_reason(reason);
    g_autofree char *line = text_one_line(words);
    g_string_append_printf(text, "%s\n", line);
    const Json *cells = json_object_get(reason, "cells");
    for (size_t i = 0; i < MIN(json_array_size(cells), most_cells); i++) {
        g_autofree char *name = runs_name_cell(json_array_get(cells, i));
        g_string_append_printf(text, "  %s\n", name);
    }
    if (json_array_size(cells) > most_cells)
        g_string_append_printf(text, "  and %zu more\n", json_array_size(cells) - most_cells);
}

char *document_reasons(const Json *qualification, const Json *check, size_t most_reasons,
                       size_t most_cells)
{
    GString *text = g_string_new(NULL);
    const Json *places = json_object_get(check, "reasons");
    for (size_t i = 0; i < MIN(json_array_size(places), most_reasons); i++)
        append_reason(text,
                      json_array_get(json_object_get(qualification, "reasons"),
                                     (size_t)json_integer_value(json_array_get(places, i))),
                      most_cells);
    if (json_array_size(places) > most_reasons)
        g_string_append_printf(text, "and %zu more reasons, which the support matrix gives\n",
                               json_array_size(places) - most_reasons);
    return g_string_free(text, FALSE);
}

char *document_stack_line(const Json *row)
{
    g_autoptr(Json) pairs = json_object();
    static const char *const parts[] = { "labels", "stack", "versions", "machine" };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_object_update(pairs, json_object_get(row, parts[i]));
    return json_object_size(pairs) > 0 ? runs_spell_pairs(pairs) : g_strdup("all cells");
}

static char *join_texts(const Json *texts, size_t most)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(json_array_size(texts), most); i++)
        if (json_is_string(json_array_get(texts, i)))
            g_string_append_printf(text, "%s%s", i ? ", " : "",
                                   json_string_value(json_array_get(texts, i)));
    if (json_array_size(texts) > most)
        g_string_append_printf(text, " and %zu more", json_array_size(texts) - most);
    return g_string_free(text, FALSE);
}

static void append_combination(GString *text, Json *combination)
{
    const char *axis, *separator = text->len ? "\n" : "";
    Json *values;
    json_object_foreach (combination, axis, values) {
        g_autofree char *joined = join_texts(values, MOST_VALUES);
        g_string_append_printf(text, "%s%s: %s", separator, axis, joined);
        separator = "; ";
    }
}

char *document_passed_with(const Json *row)
{
    GString *text = g_string_new(NULL);
    const Json *combinations = json_object_get(row, "combinations");
    size_t count = json_array_size(combinations);
    for (size_t i = 0; i < MIN(count, MOST_COMBINATIONS); i++)
        append_combination(text, json_array_get(combinations, i));
    if (count > MOST_COMBINATIONS)
        g_string_append_printf(text, "\nand %zu more lines in the JSON", count - MOST_COMBINATIONS);
    return g_string_free(text, FALSE);
}

/* Tables */

enum { MOST_CELLS_NAMED = 3, MOST_REFS = 12 };

/* A row is an object from a column's heading to its text. Takes the text. */
static void put(Json *row, const char *column, char *taken)
{
    g_autofree char *text = taken;
    json_object_set_new(row, column, json_new_text(g_strchomp(text)));
}

static void copy(Json *row, const char *column, const Json *item, const char *key)
{
    put(row, column, g_strdup(json_get_text(item, key)));
}

/* What the cells have in common says more than a few of their names, unless those are all. */
static char *describe_cells(const Json *remark)
{
    const Json *cells = json_object_get(remark, "cells");
    GString *text = g_string_new(NULL);
    size_t count = json_array_size(cells);
    g_autofree char *where = runs_spell_pairs(json_object_get(remark, "where"));
    if (count > MOST_CELLS_NAMED)
        g_string_printf(text, "%zu cells%s%s", count, *where ? " with " : "", where);
    for (size_t i = 0; count <= MOST_CELLS_NAMED && i < count; i++) {
        g_autofree char *name = runs_name_cell(json_array_get(cells, i));
        g_string_append_printf(text, "%s\n", name);
    }
    return g_string_free(text, FALSE);
}

static void fill_reason(Json *row, const Json *reason, const Json *all G_GNUC_UNUSED)
{
    copy(row, "Check", reason, "check");
    put(row, "Reason", document_reason(reason));
    put(row, "Cells", describe_cells(reason));
}

static char *describe_machine(const Json *stack)
{
    GString *text = g_string_new(NULL);
    g_autofree char *labels = runs_spell_pairs(json_object_get(stack, "labels"));
    const Json *machine = json_object_get(stack, "machine");
    const char *gpu = json_get_text(machine, "gpu.name");
    const char *driver = json_get_text(machine, "gpu.driver_version");
    g_string_printf(text, "%s%s%s%s%s%s%s", labels, *labels ? "\n" : "",
                    json_get_text(machine, "host.arch"), *gpu ? "\n" : "", gpu,
                    *driver ? ", driver " : "", driver);
    return g_string_free(text, FALSE);
}

/* "mpich 4.0.2", and below it the axis's other versions. */
static char *describe_value(const Json *stack, const char *axis)
{
    Json *versions = json_object_get(stack, "versions"), *unused;
    g_autofree char *prefix = g_strconcat(axis, ".", NULL);
    /* An OpenCL platform's `version` is the standard's, and would be taken for its own. */
    bool is_opencl = g_str_equal(axis, "opencl");
    g_autofree char *own = g_strconcat(prefix, is_opencl ? "driver_version" : "version", NULL);
    const char *value = json_get_text(json_object_get(stack, "stack"), axis), *name;
    GString *text = g_string_new(value);
    if (*json_get_text(versions, own) && !g_str_equal(json_get_text(versions, own), value))
        g_string_append_printf(text, " %s", json_get_text(versions, own));
    json_object_foreach (versions, name, unused) {
        if (!g_str_has_prefix(name, prefix) || g_str_equal(name, own))
            continue;
        g_autofree char *kind = g_strdup(name + strlen(prefix));
        if (g_str_has_suffix(kind, "_version"))
            *strrchr(kind, '_') = '\0';
        g_string_append_printf(text, "\n%s %s", g_str_equal(kind, "version") ? "standard" : kind,
                               json_get_text(versions, name));
    }
    return g_string_free(text, FALSE);
}

static char *describe_counts(const Json *stack)
{
    static const char *const counts[][2] = { { "passed", "passed" },
                                             { "failed", "failed" },
                                             { "untested", "not tested" } };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (json_get_number(stack, counts[i][0]) > 0)
            g_string_append_printf(text, "%.0f %s\n", json_get_number(stack, counts[i][0]),
                                   counts[i][1]);
    return g_string_free(text, FALSE);
}

static void fill_stack(Json *row, const Json *stack, const Json *all)
{
    put(row, "Machine", describe_machine(stack));
    const Json *axes = json_object_get(all, "stack_axes");
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const char *axis = json_string_value(json_array_get(axes, i));
        /* The blank keeps an axis called Status apart from that column. */
        g_autofree char *column = g_strconcat(axis, " ", NULL);
        put(row, column, describe_value(stack, axis));
    }
    copy(row, COLUMN_STATUS, stack, "status");
    put(row, "Cells", describe_counts(stack));
    put(row, "Passed with", document_passed_with(stack));
    put(row, "See", join_texts(json_object_get(stack, "see"), MOST_REFS));
}

static void fill_remark(Json *row, const Json *remark, const Json *all G_GNUC_UNUSED)
{
    const char *until = json_get_text(remark, "until");
    g_autofree char *kind = g_strdelimit(g_strdup(json_get_text(remark, "kind")), "-", ' ');
    copy(row, "Ref", remark, "ref");
    put(row, "Kind", g_strconcat(kind, *until ? "\nuntil " : "", until, NULL));
    copy(row, "Why", remark, "message");
    put(row, "Cells", describe_cells(remark));
    copy(row, COLUMN_TICKET, remark, "ticket");
}

static void fill_check(Json *row, const Json *check, const Json *all G_GNUC_UNUSED)
{
    copy(row, "Check", check, "name");
    copy(row, "Rule", check, "rule");
    copy(row, COLUMN_STATUS, check, "status");
    put(row, "Passed",
        json_object_get(check, "cells")
            ? g_strdup_printf("%.0f of %.0f", json_get_number(check, "passed"),
                              json_get_number(check, "cells"))
            : g_strdup(""));
}

static char *describe_selection(const Json *selection)
{
    GString *text = g_string_new(NULL);
    const Json *shard = json_object_get(selection, "shard");
    g_autofree char *only = join_texts(json_object_get(selection, "only"), G_MAXSIZE);
    if (*only)
        g_string_append_printf(text, "only %s\n", only);
    if (json_object_get(selection, "named"))
        g_string_append(text, "named cells\n");
    if (json_object_get(selection, "cover"))
        g_string_append_printf(text, "cover %.0f\n", json_get_number(selection, "cover"));
    if (shard)
        g_string_append_printf(text, "shard %.0f/%.0f", json_get_number(shard, "index"),
                               json_get_number(shard, "count"));
    return g_string_free(text, FALSE);
}

static void fill_run(Json *row, const Json *run, const Json *all G_GNUC_UNUSED)
{
    copy(row, "Folder", run, "folder");
    copy(row, "Suite", run, "suite");
    put(row, "Labels", runs_spell_pairs(json_object_get(run, "labels")));
    copy(row, "Host", run, "host");
    copy(row, "Started", run, "started");
    const char *commit = json_get_text(run, "commit");
    const Json *dirty = json_object_get(run, "dirty");
    const char *state = json_is_true(dirty)              ? ", changed"
                        : *commit && json_is_null(dirty) ? ", perhaps changed"
                                                         : "";
    put(row, "Commit", g_strdup_printf("%.*s%s", COMMIT_DIGITS, commit, state));
    put(row, "Selection", describe_selection(json_object_get(run, "selection")));
}

static void fill_note(Json *row, const Json *note, const Json *all G_GNUC_UNUSED)
{
    put(row, "Note", g_strdup(json_string_value(note)));
}

static const struct {
    const char *title;
    const char *key;
    void (*fill)(Json *row, const Json *item, const Json *all);
} sections[] = {
    { "Why it is not qualified", "reasons", fill_reason },
    { "Support matrix", "support", fill_stack },
    { "Known limits", "limits", fill_remark },
    { "Not tested", "untested", fill_remark },
    { "Policy", "checks", fill_check },
    { "Notes", "notes", fill_note },
    { "Runs", "runs", fill_run },
    { "Baseline", "baseline", fill_run },
};

static bool is_used(const Json *rows, const char *column)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (*json_get_text(json_array_get(rows, i), column))
            return true;
    return false;
}

static Json *make_table(const char *title, const Json *rows)
{
    Json *lines = json_array(), *columns = json_array(), *unused;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(lines, json_array());
    const char *column;
    json_object_foreach (json_array_get(rows, 0), column, unused) {
        if (!is_used(rows, column))
            continue;
        json_array_append_new(columns, json_string(column));
        for (size_t i = 0; i < json_array_size(rows); i++)
            json_array_append(json_array_get(lines, i),
                              json_object_get(json_array_get(rows, i), column));
    }
    return json_pack("{ss so so}", "title", title, "columns", columns, "rows", lines);
}

Json *document_tables(const Json *qualification)
{
    Json *tables = json_array(), *item;
    for (size_t i = 0, index; i < G_N_ELEMENTS(sections); i++) {
        g_autoptr(Json) rows = json_array();
        json_array_foreach (json_object_get(qualification, sections[i].key), index, item) {
            json_array_append_new(rows, json_object());
            sections[i].fill(json_array_get(rows, index), item, qualification);
        }
        if (json_array_size(rows) > 0)
            json_array_append_new(tables, make_table(sections[i].title, rows));
    }
    return tables;
}
