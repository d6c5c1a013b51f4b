#include "runner/commands/repro/recorded.h"

#include "base/files.h"
#include "base/text.h"
#include "matrix/expand/id_patterns.h"
#include "matrix/yaml/diagnostic.h"
#include "results/output_folder.h"

#include <stdlib.h>

enum { MOST_LISTED = 10 };

static const Entry *find_entry(const Results *results, const char *id)
{
    const Entry *found = NULL;
    for (guint i = 0; i < results->runs->len; i++) {
        const Entry *entry = g_hash_table_lookup(((const Run *)results->runs->pdata[i])->by_id, id);
        if (entry && (!found || (!*found->signature && *entry->signature)))
            found = entry;
    }
    return found;
}

/* An id that was typed may have its axes in the suite's order, which is far from the real one. */
static char *with_sorted_axes(const char *id)
{
    g_auto(GStrv) parts = g_strsplit_set(id, ":,", -1);
    if (g_strv_length(parts) < 2)
        return g_strdup(id);
    qsort(parts + 1, g_strv_length(parts + 1), sizeof *parts, text_compare_items);
    g_autofree char *axes = g_strjoinv(",", parts + 1);
    return g_strconcat(parts[0], ":", axes, NULL);
}

static bool fail_id(const Results *results, const char *id, GError **error)
{
    g_autofree const char **ids = g_new0(const char *, results->entries->len + 1);
    for (guint i = 0; i < results->entries->len; i++)
        ids[i] = ((const Entry *)results->entries->pdata[i])->id;
    g_autofree char *sorted = with_sorted_axes(id);
    const char *nearest = nearest_name(sorted, ids);
    return fail_at(error, (Position){ results->dir }, "it has no cell '%s'%s%s%s", id,
                   nearest ? "; did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
}

/* Whether each of the words, such as a case or "ranks=2", is a whole part of the id. */
static bool has_words(const char *id, const char *typed)
{
    g_auto(GStrv) parts = g_strsplit_set(id, ":,", -1), words = g_strsplit_set(typed, ":,", -1);
    for (char **word = words; *word; word++)
        if (**word && !g_strv_contains((const char *const *)parts, *word))
            return false;
    return true;
}

/* The red ones come first. Merged runs may have an id several times. */
static GPtrArray *entries_that(const Results *results, bool (*matches)(const char *, const char *),
                               const char *typed)
{
    GPtrArray *entries = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int red = 1; red >= 0; red--) {
        for (guint i = 0; i < results->entries->len; i++) {
            const Entry *entry = results->entries->pdata[i];
            if (verdict_is_red(entry->verdict) == red && matches(entry->id, typed) &&
                g_hash_table_add(seen, (char *)entry->id))
                g_ptr_array_add(entries, (Entry *)entry);
        }
    }
    return entries;
}

char *recorded_find_id(const char *dir, const char *typed, GError **error)
{
    g_autoptr(Results) results = results_load(dir, error);
    if (!results || find_entry(results, typed))
        return results ? g_strdup(typed) : NULL;
    /* Whole words first, so that ranks=1 is not also ranks=16. */
    g_autoptr(GPtrArray) whole = entries_that(results, has_words, typed);
    g_autoptr(GPtrArray) partly = entries_that(results, id_matches, typed);
    const GPtrArray *found = whole->len > 0 ? whole : partly;
    if (found->len == 1)
        return g_strdup(((const Entry *)found->pdata[0])->id);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, MOST_LISTED); i++) {
        const Entry *entry = found->pdata[i];
        g_autofree char *id = text_one_line(entry->id);
        g_string_append_printf(list, "\n  %s  %s", id, verdict_name(entry->verdict));
    }
    if (found->len == 0)
        fail_id(results, typed, error);
    else
        fail_at(error, (Position){ dir }, "'%s' matches %u cells; name one:%s%s", typed, found->len,
                list->str, found->len > MOST_LISTED ? "\n  ..." : "");
    return NULL;
}

/* Takes the result. */
static CellResult *failing_attempt(CellResult *result)
{
    if (result->verdict != VERDICT_FLAKY || result->history.len == 0)
        return result;
    CellResult *attempt = cell_result_copy(result->history.items);
    /* Only the cell's whole result has these. */
    if (!attempt->binaries)
        attempt->binaries = json_incref(result->binaries);
    attempt->shard = result->shard;
    cell_result_free(result);
    return attempt;
}

bool recorded_load(Recorded *recorded, const char *dir, const char *id, GError **error)
{
    g_autoptr(Results) results = results_load(dir, error);
    const Entry *entry = results ? find_entry(results, id) : NULL;
    if (!entry)
        return results && fail_id(results, id, error);

    CellResult *result = results_cell(results, entry);
    bool is_flaky = result->verdict == VERDICT_FLAKY || cell_result_is_intermittent(result);
    *recorded = (Recorded){ json_deep_copy(entry->run->header), failing_attempt(result), is_flaky };
    size_t index;
    Json *shard;
    json_array_foreach (json_object_get(entry->run->header, "shards"), index, shard)
        if (json_get_number(shard, "shard") == recorded->result->shard)
            json_object_update(recorded->header, shard);
    return true;
}

void recorded_clear(Recorded *recorded)
{
    json_decref(recorded->header);
    cell_result_free(recorded->result);
}

char *recorded_core(const Recorded *recorded, const char *dir, int *rank, GError **error)
{
    const CellResult *result = recorded->result;
    g_autofree char *name = output_folder_name(result->id);
    g_autofree char *folder =
        result->folder ? g_strdup(result->folder) : g_build_filename(CELLS_FOLDER, name, NULL);
    /* Any other core is only that of a rank that gave up after the GPU's error. */
    bool wants_gpu = false;
    FOR_EACH (each, result->ranks)
        wants_gpu |= each->gpu_core && *rank < 0;
    FOR_EACH (each, result->ranks) {
        const char *core = each->gpu_core || wants_gpu ? each->gpu_core : each->core;
        if (!core || (*rank >= 0 && each->rank != *rank))
            continue;
        g_autofree char *relative = g_build_filename(folder, core, NULL);
        g_autofree char *found = files_resolve(dir, relative);
        char *path = found ? realpath(found, NULL) : NULL;
        *rank = MAX(each->rank, 0);
        if (!path)
            fail_at(error, (Position){ "--core" },
                    "%s is not in %s; a merged report holds no cores, so use the shard's folder",
                    relative, dir);
        return path;
    }
    fail_at(error, (Position){ "--core" }, "the run collected no core of %s",
            *rank >= 0 ? "that rank" : "this cell");
    return NULL;
}

char *recorded_compare(const CellResult *then, const CellResult *now)
{
    const char *before = text_or_empty(then->signature), *after = text_or_empty(now->signature);
    g_autofree char *was = text_one_line(text_or_empty(then->message));
    g_autofree char *shown = text_one_line(before);
    if (*before && g_str_equal(before, after))
        return g_strdup_printf("reproduced: the same signature, %s", after);
    if (*before && *after)
        return g_strdup_printf("a different failure: its signature is %s, and was %s (%s)", after,
                               shown, was);
    if (*before)
        return g_strdup_printf("not reproduced: the verdict is %s; the signature was %s (%s)",
                               verdict_name(now->verdict), shown, was);
    return g_strdup_printf("the verdict is %s, and was %s", verdict_name(now->verdict),
                           verdict_name(then->verdict));
}
