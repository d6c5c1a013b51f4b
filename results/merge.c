#include "results/merge.h"

#include "base/files.h"
#include "base/text.h"
#include "results/agent_merge.h"
#include "results/output_folder.h"
#include "results/shard_merge.h"

static bool check_pair(const Results *a_source, const Run *a, const Results *b_source, const Run *b,
                       GError **error)
{
    static const char *const shared_fields[] = { "suite", "commit" };
    for (size_t i = 0; i < G_N_ELEMENTS(shared_fields); i++) {
        const char *first = json_get_text(a->header, shared_fields[i]);
        const char *second = json_get_text(b->header, shared_fields[i]);
        if (!g_str_equal(first, second)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "%s and %s cannot be merged: the %s is '%s' in one and '%s' in the other",
                        a_source->dir, b_source->dir, shared_fields[i], first, second);
            return false;
        }
    }
    if ((shard_index(a) && shard_index(b)) || run_is_placeholder(a) || run_is_placeholder(b))
        return true;
    if (!json_equal(run_labels(a), run_labels(b)))
        return true;
    GHashTableIter cells;
    void *id;
    for (g_hash_table_iter_init(&cells, a->by_id); g_hash_table_iter_next(&cells, &id, NULL);) {
        if (g_hash_table_contains(b->by_id, id)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "%s and %s both hold %s; give runs of the same cells different --label "
                        "values",
                        a_source->dir, b_source->dir, (const char *)id);
            return false;
        }
    }
    return true;
}

static bool check_sources(const Results *a, const Results *b, GError **error)
{
    for (guint i = 0; i < a->runs->len; i++)
        for (guint j = 0; j < b->runs->len; j++)
            if (!check_pair(a, a->runs->pdata[i], b, b->runs->pdata[j], error))
                return false;
    return true;
}

bool merge_check(const GPtrArray *sources, GError **error)
{
    for (guint i = 0; i < sources->len; i++)
        for (guint j = 0; j < i; j++)
            if (!check_sources(sources->pdata[j], sources->pdata[i], error))
                return false;
    g_autoptr(GPtrArray) wholes = shard_merge_group(sources, error);
    return wholes != NULL;
}

typedef struct {
    Journal *journal;
    const char *dir;
    bool several; /* each source then gets a numbered folder under cells/ */
} Target;

/* Sets `moved` only if the file is there, and is a cell's or a build's. */
static bool copy_named(const Target *target, const Part *part, const char *relative, char **moved,
                       GError **error)
{
    g_autofree char *from = files_resolve(part->source->dir, relative);
    if (!from || !(g_str_has_prefix(relative, CELLS_FOLDER "/") ||
                   g_str_has_prefix(relative, BUILDS_FOLDER "/")))
        return true;
    *moved = target->several ? g_strdup_printf(CELLS_FOLDER "/%u/%s", part->source_number, relative)
                             : g_strdup(relative);
    g_autofree char *to = g_build_filename(target->dir, *moved, NULL);
    return files_copy(from, to, error);
}

static bool copy_logs(const Target *target, const Part *part, CellResult *result, GError **error)
{
    FOR_EACH (log, result->logs) {
        g_autofree char *moved = NULL;
        if (!copy_named(target, part, log->path, &moved, error))
            return false;
        if (moved)
            text_set(&log->path, moved);
    }
    /* Only what `accept` needs, since these may be large. */
    FOR_EACH (file, result->files) {
        g_autofree char *kept = g_steal_pointer(&file->path);
        if (kept && file->acceptable && !copy_named(target, part, kept, &file->path, error))
            return false;
    }
    FOR_EACH (attempt, result->history)
        if (!copy_logs(target, part, attempt, error))
            return false;
    return !result->audit || copy_logs(target, part, result->audit, error);
}

static void add_problem(const Target *target, const char *message)
{
    g_autoptr(Json) problem = json_pack("{ss}", "message", message);
    journal_add(target->journal, "problem", problem);
}

static bool add_result(const Target *target, const Part *part, const Entry *entry, GError **error)
{
    g_autoptr(CellResult) result = results_cell(part->source, entry);
    if (shard_index(part->run)) {
        result->shard = (int)shard_index(part->run);
        json_decref(result->labels);
        result->labels = json_incref(run_labels(part->run));
    }
    bool copied = copy_logs(target, part, result, error);
    journal_add_result(target->journal, result);
    return copied;
}

/* "shard 1/2", or "shard 1/2 of agent volta". */
static char *name_shard(const Run *run, guint index)
{
    return g_strdup_printf("shard %u/%u%s%s", index, shard_count(run),
                           *run_agent(run) ? " of agent " : "", run_agent(run));
}

static bool add_other_shards_cell(const Target *target, const GArray *parts,
                                  const Elsewhere *elsewhere, GError **error)
{
    const Part *first = &g_array_index(parts, Part, 0);
    g_autoptr(Json) planned = results_event(first->source, elsewhere->offset);
    guint index = (guint)CLAMP(json_get_number(planned, "shard"), 0, G_MAXINT);
    const Part *part = shard_find(parts, index);
    const Entry *entry =
        part ? g_hash_table_lookup(part->run->by_id, json_get_text(planned, "id")) : NULL;
    if (entry)
        return add_result(target, part, entry, error);
    g_autoptr(CellResult) result = cell_result_new(planned);
    g_autofree char *shard = name_shard(first->run, index);
    g_autofree char *message = g_strconcat(shard, ", which holds this cell, is missing", NULL);
    cell_result_set_verdict(result, VERDICT_NOT_RUN, CAUSE_NONE, message);
    result->shard = (int)index;
    journal_add_result(target->journal, result);
    return true;
}

/* The first part's plan has the order of all the cells. */
static bool add_results(const Target *target, const GArray *parts, GError **error)
{
    const Part *first = &g_array_index(parts, Part, 0);
    const GArray *elsewhere = first->run->elsewhere;
    guint own = 0, next = 0;
    for (guint i = 0; i <= first->source->entries->len; i++) {
        const Entry *entry =
            i < first->source->entries->len ? first->source->entries->pdata[i] : NULL;
        if (entry && entry->run != first->run)
            continue;
        for (; next < elsewhere->len &&
               (!entry || g_array_index(elsewhere, Elsewhere, next).before <= own);
             next++)
            if (!add_other_shards_cell(target, parts, &g_array_index(elsewhere, Elsewhere, next),
                                       error))
                return false;
        if (entry && !add_result(target, first, entry, error))
            return false;
        own++;
    }
    return true;
}

static void add_problems(const Target *target, const GArray *parts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < parts->len; i++) {
        const GPtrArray *problems = g_array_index(parts, Part, i).run->problems;
        for (guint j = 0; j < problems->len; j++)
            if (g_hash_table_add(seen, problems->pdata[j]))
                add_problem(target, problems->pdata[j]);
    }
    const Run *first = g_array_index(parts, Part, 0).run;
    for (guint index = 1; index <= shard_count(first); index++) {
        g_autofree char *shard = name_shard(first, index);
        g_autofree char *message = g_strconcat(shard, " is missing", NULL);
        if (!shard_find(parts, index))
            add_problem(target, message);
    }
}

/* For a later merge, which may have more of the agents. */
static void add_other_agents_cells(const Target *target, const Part *part)
{
    const GArray *offsets = part->run->other_agents;
    for (guint i = 0; i < offsets->len; i++) {
        g_autoptr(Json) event = results_event(part->source, g_array_index(offsets, off_t, i));
        journal_add(target->journal, "other_agent", event);
    }
}

static bool add_whole(const Target *target, const GArray *parts, GError **error)
{
    const Run *first = g_array_index(parts, Part, 0).run;
    bool sharded = shard_index(first) > 0;
    g_autoptr(Json) header = sharded ? shard_merge_header(parts) : json_incref(first->header);
    g_autoptr(Json) end = sharded ? shard_merge_end(parts) : json_incref(first->end);
    journal_add(target->journal, "run", header);
    journal_add(target->journal, "copied", NULL);
    add_problems(target, parts);
    add_other_agents_cells(target, &g_array_index(parts, Part, 0));
    if (!add_results(target, parts, error))
        return false;
    if (end)
        journal_add(target->journal, "end", end);
    return journal_flush(target->journal, error);
}

/* Agents may have found other stacks, or discovered other tests, so each run keeps its suite. */
static bool copy_suite(const Target *target, const Json *first_header, const Part *part,
                       GError **error)
{
    g_autofree char *old_name = results_suite_name(results_header(part->source), part->run);
    g_autofree char *new_name = results_suite_name(first_header, part->run);
    g_autofree char *from = files_resolve(part->source->dir, old_name);
    g_autofree char *to = g_build_filename(target->dir, new_name, NULL);
    return !from || g_file_test(to, G_FILE_TEST_EXISTS) || files_copy(from, to, error);
}

bool merge_into(const GPtrArray *sources, Journal *journal, const char *dir, GError **error)
{
    g_autoptr(GPtrArray) wholes = shard_merge_group(sources, error);
    if (!wholes)
        return false;
    if (wholes->len == 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "there is no run to merge");
        return false;
    }
    Target target = { journal, dir, sources->len > 1 };
    const Json *first_header = g_array_index((const GArray *)wholes->pdata[0], Part, 0).run->header;
    for (guint i = 0; i < wholes->len; i++) {
        const GArray *parts = wholes->pdata[i];
        if (!add_whole(&target, parts, error) ||
            !copy_suite(&target, first_header, &g_array_index(parts, Part, 0), error))
            return false;
    }
    agent_merge_add_missing(sources, journal);
    return journal_flush(journal, error);
}
