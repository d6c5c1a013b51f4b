#include "runner/run/resume.h"

#include "base/strv.h"
#include "base/text.h"
#include "matrix/expand/cell_ids.h"
#include "matrix/expand/links.h"
#include "matrix/suite/image.h"
#include "results/unchecked.h"
#include "runner/run/masked_suite.h"
#include "runner/run/provenance.h"
#include "runner/stacks/environment/fingerprint.h"

static bool refuse(const Results *earlier, const char *difference, GError **error)
{
    g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_INVALID,
                "the run in %s cannot be resumed: %s; run without --resume to start afresh",
                earlier->dir, difference);
    return false;
}

/* A login node cannot split the cells that only the compute nodes know. */
static bool is_same_shard(const Json *shard, const Json *earlier)
{
    const Json *submitted = json_object_get(earlier, "submitted_digest");
    return (json_equal(json_object_get(shard, "index"), json_object_get(earlier, "index")) &&
            json_equal(json_object_get(shard, "count"), json_object_get(earlier, "count")) &&
            (json_equal(json_object_get(shard, "digest"), submitted) ||
             json_equal(json_object_get(shard, "digest"), json_object_get(earlier, "digest"))));
}

static bool check_header(const Results *earlier, const Json *header, GError **error)
{
    static const char *const fields[][2] = { { "suite_digest", "the suite has changed" },
                                             { "commit", "the commit has changed" },
                                             { "labels", "the labels differ" } };
    const Json *shard = json_object_get(json_object_get(header, "selection"), "shard");
    const Json *earlier_shard =
        json_object_get(json_object_get(results_header(earlier), "selection"), "shard");
    if ((shard || earlier_shard) && !is_same_shard(shard, earlier_shard))
        return refuse(earlier, "it is another shard", error);
    if (earlier->runs->len > 1 || json_object_get(results_header(earlier), "shards"))
        return refuse(earlier, "it is a merged report", error);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (!json_equal(json_object_get(results_header(earlier), fields[i][0]),
                        json_object_get(header, fields[i][0])))
            return refuse(earlier, fields[i][1], error);
    return true;
}

/* Another machine of the same kind may carry on, so only the stacks' versions must agree. */
static const char *changed_version(const CellResult *result, const Cell *cell)
{
    g_autoptr(Json) now = plan_facts(cell);
    const char *name;
    Json *fact;
    json_object_foreach (result->facts, name, fact)
        if (g_str_has_suffix(name, "version") && !g_str_has_prefix(name, "host.") &&
            !json_equal(fact, json_object_get(now, name)))
            return name;
    return NULL;
}

static bool check_versions(const Results *earlier, const Entry *entry, const CellRun *run,
                           GError **error)
{
    g_autoptr(CellResult) result = results_cell(earlier, entry);
    const char *name = entry->outdated ? NULL : changed_version(result, run->cell);
    g_autoptr(Json) now = name ? plan_facts(run->cell) : NULL;
    /* A probe may have failed only this once, which is no reason to give up the results. */
    if (name && !json_is_string(json_object_get(now, name))) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_INVALID,
                    "the run in %s cannot be resumed while %s is unknown for %s; `rankgrid list` "
                    "shows what is wrong with a stack",
                    earlier->dir, name, entry->id);
        return false;
    }
    g_autofree char *difference =
        name ? g_strdup_printf("%s has changed for %s", name, entry->id) : NULL;
    return !name || refuse(earlier, difference, error);
}

/* What has changed since */

typedef struct {
    char *for_all;    /* a variable that steers every cell */
    char *for_builds; /* one that steers compilers */
    SourceChanges *sources;
} Changes;

static void changes_clear(Changes *changes)
{
    g_free(changes->for_all);
    g_free(changes->for_builds);
    source_changes_free(changes->sources);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Changes, changes_clear)

static bool is_named_in(const char *text, const char *variable)
{
    g_autofree char *name = g_regex_escape_string(variable, -1);
    g_autofree char *pattern = g_strconcat("(\\$\\{?|\\benv\\.)", name, "\\b", NULL);
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static void compare_variables(Changes *changes, const Json *one, const Json *other,
                              const char *suite_text)
{
    for (int steers = 0; steers <= 1; steers++) {
        const char *name, *part = steers ? "values" : "digests";
        Json *value;
        json_object_foreach (json_object_get(one, part), name, value) {
            if (json_equal(value, json_object_get(json_object_get(other, part), name)))
                continue;
            g_autofree char *variable = g_strconcat("$", name, NULL);
            if (steers || is_named_in(suite_text, name))
                text_set(&changes->for_all, variable);
            else if (fingerprint_steers_compilers(name))
                text_set(&changes->for_builds, variable);
        }
    }
}

static Changes find_changes(const Resumption *resumption, bool submitted)
{
    Changes changes = { .sources = source_changes_find(resumption->context,
                                                       resumption->earlier->dir, submitted) };
    const Json *then = json_object_get(results_header(resumption->earlier), "environment");
    const Json *now = json_object_get(resumption->header, "environment");
    g_autofree char *suite_text = masked_suite_text(resumption->context->suite);
    compare_variables(&changes, then, now, suite_text);
    compare_variables(&changes, now, then, suite_text);
    return changes;
}

static const char *change_for(const Changes *changes, const Case *test)
{
    return changes->for_all                     ? changes->for_all
           : changes->for_builds && test->build ? changes->for_builds
                                                : source_changes_for(changes->sources, test);
}

static const Entry *entry_of(const Results *earlier, const char *id)
{
    return g_hash_table_lookup(((const Run *)earlier->runs->pdata[0])->by_id, id);
}

static bool has_other_level(const Results *earlier, const CellRun *run)
{
    g_autoptr(CellResult) result = results_cell(earlier, entry_of(earlier, run->id));
    return g_strcmp0(result->mpi_checks, cell_run_mpi_checks_text(run)) != 0;
}

static bool has_other_level_option(const Resumption *resumption)
{
    return !g_str_equal(json_get_text(results_header(resumption->earlier), "mpi_checks"),
                        json_get_text(resumption->header, "mpi_checks"));
}

/* Which cells run again */

static bool is_linked_to_any(const Cell *cell, GHashTable *ids)
{
    g_autoptr(GPtrArray) linked = cells_new();
    for (guint i = 0; i < cell->test->links->len; i++) {
        const CaseLink *link = cell->test->links->pdata[i];
        if (link->kind == LINK_NEEDS || link->kind == LINK_SAME_AS)
            link_add_cells(link, cell, linked, NULL);
    }
    for (guint i = 0; i < linked->len; i++) {
        g_autofree char *id = cell_id(linked->pdata[i]);
        if (g_hash_table_contains(ids, id))
            return true;
    }
    return false;
}

/* `outdated` maps ids to the reasons. What was made from an outdated result is outdated too. */
static void add_dependents(const GPtrArray *runs, GHashTable *outdated)
{
    for (guint before = 0; before < g_hash_table_size(outdated);) {
        before = g_hash_table_size(outdated);
        for (guint i = 0; i < runs->len; i++) {
            const CellRun *run = runs->pdata[i];
            if (!g_hash_table_contains(outdated, run->id) && is_linked_to_any(run->cell, outdated))
                g_hash_table_insert(outdated, g_strdup(run->id),
                                    g_strdup("a cell that it needs runs again"));
        }
    }
}

static bool has_result(const Results *earlier, const char *id)
{
    const Entry *entry = entry_of(earlier, id);
    return entry && entry->finished && !entry->interrupted && entry->verdict != VERDICT_NOT_RUN;
}

/* A needed cell's files in its build's folder are gone, and an outdated cell's clean-up is done. */
static void add_required(const Results *earlier, const GPtrArray *runs, GHashTable *outdated)
{
    g_autoptr(GPtrArray) cells = cells_new();
    for (guint i = 0; i < runs->len; i++) {
        const CellRun *run = runs->pdata[i];
        if (!has_result(earlier, run->id) || g_hash_table_contains(outdated, run->id))
            g_ptr_array_add(cells, cell_copy(run->cell));
    }
    guint due = cells->len;
    bool any_outdated = g_hash_table_size(outdated) > 0;
    links_add_required(cells, NULL);
    for (guint i = due; i < cells->len; i++)
        if (any_outdated || ((const Cell *)cells->pdata[i])->test->build)
            g_hash_table_insert(outdated, cell_id(cells->pdata[i]),
                                g_strdup("a cell that is still to run needs it"));
}

/* Taken back at once, since this run may be interrupted too. */
static void withdraw(const Resumption *resumption, const CellRun *run, const char *why,
                     GHashTable *announced)
{
    g_autoptr(CellResult) result = plan_result(run->cell, false);
    cell_result_set_verdict(result, VERDICT_NOT_RUN, CAUSE_NONE, why);
    journal_add_result(resumption->journal, result);
    if (g_hash_table_add(announced, g_strdup(why)))
        g_message("cells that had finished run again, such as %s: %s", run->id, result->message);
}

static void add_events(const Resumption *resumption)
{
    const Json *header = resumption->header;
    g_autoptr(Json) resume = json_pack("{sO}", "started", json_object_get(header, "started"));
    journal_add(resumption->journal, "resume", resume);
    g_autoptr(Json) amend =
        json_pack("{s{so sO}}", "fields", "dirty",
                  provenance_merge_dirty(results_header(resumption->earlier), header),
                  "environment", json_object_get(header, "environment"));
    if (has_other_level_option(resumption))
        json_object_set_new(json_object_get(amend, "fields"), "mpi_checks",
                            json_new_text(mpi_checks_name(resumption->context->mpi_checks)));
    journal_add(resumption->journal, "amend", amend);
}

static bool check_cells(const Results *earlier, const GPtrArray *runs, GError **error)
{
    guint known = 0;
    for (guint i = 0; i < runs->len; i++) {
        const CellRun *run = runs->pdata[i];
        const Entry *entry = entry_of(earlier, run->id);
        known += entry != NULL;
        if (entry && has_result(earlier, run->id) && !check_versions(earlier, entry, run, error))
            return false;
    }
    return known == earlier->entries->len ||
           refuse(earlier, "some of its cells are not selected now", error);
}

bool resume_here(const Resumption *resumption, GPtrArray *runs, GError **error)
{
    const Results *earlier = resumption->earlier;
    if (!check_header(earlier, resumption->header, error) || !check_cells(earlier, runs, error) ||
        !journal_mend(resumption->journal, error))
        return false;
    g_auto(Changes) changes = find_changes(resumption, false);
    g_autoptr(GHashTable) outdated = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < runs->len; i++) {
        const CellRun *run = runs->pdata[i];
        if (!has_result(earlier, run->id))
            continue;
        const char *change = has_other_level(earlier, run) ? "the level of MPI checks"
                                                           : change_for(&changes, run->cell->test);
        if (change)
            g_hash_table_insert(outdated, g_strdup(run->id),
                                g_strconcat(change, " has changed", NULL));
        else if (entry_of(earlier, run->id)->outdated)
            g_hash_table_insert(outdated, g_strdup(run->id),
                                g_strdup(entry_of(earlier, run->id)->outdated));
    }
    add_dependents(runs, outdated);
    add_required(earlier, runs, outdated);
    g_autoptr(GHashTable) announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint kept = 0;
    for (guint i = 0; i < runs->len; i++) {
        CellRun *run = runs->pdata[i];
        const char *why = g_hash_table_lookup(outdated, run->id);
        if (has_result(earlier, run->id) && !why)
            continue;
        if (has_result(earlier, run->id))
            withdraw(resumption, run, why, announced);
        runs->pdata[i] = runs->pdata[kept];
        runs->pdata[kept++] = run;
    }
    g_ptr_array_set_size(runs, (gint)kept);
    add_events(resumption);
    return true;
}

bool resume_submitted(const Resumption *resumption, GError **error)
{
    const Results *earlier = resumption->earlier;
    if (!check_header(earlier, resumption->header, error))
        return false;
    g_auto(Changes) changes = find_changes(resumption, true);
    const GPtrArray *cases = resumption->context->suite->cases;
    const char *change =
        has_other_level_option(resumption) ? "--mpi-checks" : source_changes_any(changes.sources);
    for (guint i = 0; i < cases->len && !change; i++)
        change = change_for(&changes, cases->pdata[i]);
    g_autofree char *difference = change ? g_strconcat(change, " has changed", NULL) : NULL;
    if (difference)
        return refuse(earlier, difference, error);
    if (!journal_mend(resumption->journal, error))
        return false;
    add_events(resumption);
    return true;
}

/* --failed */

static bool header_differs(const Resumption *resumption, const char *field)
{
    return !json_equal(json_object_get(results_header(resumption->earlier), field),
                       json_object_get(resumption->header, field));
}

static bool check_same_run(const Resumption *resumption, GError **error)
{
    const Results *earlier = resumption->earlier;
    bool merged = earlier->runs->len > 1 || json_object_get(results_header(earlier), "shards");
    const char *difference = merged                                 ? "it is a merged report"
                             : header_differs(resumption, "suite")  ? "it is of another suite"
                             : header_differs(resumption, "labels") ? "its labels differ"
                                                                    : NULL;
    return !difference || fail_at(error, (Position){ "--failed" },
                                  "nothing can be added to the run in %s: %s; --failed-in starts a "
                                  "new run with its red cells",
                                  earlier->dir, difference);
}

/* What has changed since the cell ran, or NULL. */
static const char *change_since(const Resumption *resumption, const Changes *changes,
                                const CellResult *result)
{
    g_autoptr(Cell) named =
        cell_from_id(resumption->context->suite, result->id, (Position){ result->id }, NULL);
    g_autoptr(Cell) cell = named ? cell_in_image(named, NULL) : NULL;
    const char *change = cell ? change_for(changes, cell->test) : "the suite";
    if (!change)
        change = changed_version(result, cell);
    if (!change && header_differs(resumption, "commit"))
        change = "the commit";
    if (!change && header_differs(resumption, "suite_digest"))
        change = "the suite";
    return change || !has_other_level_option(resumption) ? change : "--mpi-checks";
}

/* A `discover` case whose build had failed had one cell in place of its tests. */
static bool is_replaced_by_tests(const CellResult *result, const GPtrArray *runs)
{
    for (guint i = 0; i < runs->len; i++) {
        const Cell *cell = ((const CellRun *)runs->pdata[i])->cell;
        bool same = !g_strcmp0(cell->test->part_of, result->case_name);
        for (guint j = 0; same && j < cell->suite->axes->len; j++) {
            const Value *value = cell->values[j];
            const char *then = value ? json_get_text(result->axes, value->axis->name) : "";
            same = !*then || g_str_equal(value->axis->name, "ranks") ||
                   id_name_stands_for(then, value->name);
        }
        if (same)
            return true;
    }
    return false;
}

/* Returns the fields of the run that this changes. */
static Json *mark_outdated(const Resumption *resumption, const GPtrArray *runs, GHashTable *due)
{
    const Results *earlier = resumption->earlier;
    g_auto(Changes) changes = find_changes(resumption, false);
    Json *fields = json_object();
    for (guint i = 0; i < earlier->entries->len; i++) {
        const Entry *entry = earlier->entries->pdata[i];
        if (!has_result(earlier, entry->id))
            continue;
        g_autoptr(CellResult) result = results_cell(earlier, entry);
        bool is_due = g_hash_table_contains(due, entry->id);
        if (!is_due && verdict_is_red(entry->verdict) && is_replaced_by_tests(result, runs)) {
            g_autoptr(Json) planned = cell_result_to_json(result);
            g_autoptr(CellResult) blank = cell_result_new(planned);
            cell_result_set_verdict(blank, VERDICT_SKIP, CAUSE_NONE,
                                    "its tests are known now, and ran in its place");
            journal_add_result(resumption->journal, blank);
            /* -k or --only may have left some of them out. */
            Json *selection = json_deep_copy(run_selection(entry->run));
            json_object_set_new(selection, "named", json_true());
            json_object_set_new(fields, "selection", selection);
            continue;
        }
        const char *change = entry->outdated ? NULL : change_since(resumption, &changes, result);
        if (!change)
            continue;
        texts_add_printf(&result->notes, NOTE_OF_OUTDATED "%s has changed", change);
        journal_add_result(resumption->journal, result);
        /* No one state of the code has given all the results. */
        if (!is_due)
            json_object_set_new(fields, "dirty", json_true());
    }
    return fields;
}

bool resume_failed(const Resumption *resumption, GPtrArray *runs, GError **error)
{
    if (!check_same_run(resumption, error) || !journal_mend(resumption->journal, error))
        return false;
    g_autoptr(GHashTable) due = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runs->len; i++) {
        CellRun *run = runs->pdata[i];
        run->has_earlier_result = entry_of(resumption->earlier, run->id) != NULL;
        g_hash_table_add(due, run->id);
    }
    Json *fields = mark_outdated(resumption, runs, due);
    add_events(resumption);
    for (const char *const *field = WORDS("commit", "suite_digest", "suite_masked"); *field;
         field++)
        if (json_object_get(resumption->header, *field))
            json_object_set(fields, *field, json_object_get(resumption->header, *field));
    json_object_set_new(fields, "starts",
                        json_copy(json_object_get(results_header(resumption->earlier), "starts")));
    json_array_extend(json_object_get(fields, "starts"),
                      json_object_get(resumption->header, "starts"));
    g_autoptr(Json) amend = json_pack("{so}", "fields", fields);
    journal_add(resumption->journal, "amend", amend);
    /* Running the red cells mends nothing that was wrong with the run as a whole. */
    const GPtrArray *problems = ((const Run *)resumption->earlier->runs->pdata[0])->problems;
    for (guint i = 0; i < problems->len; i++) {
        g_autoptr(Json) problem = json_pack("{so}", "message", json_new_text(problems->pdata[i]));
        if (!g_str_has_prefix(problems->pdata[i], RESUME_PASSING_PROBLEM))
            journal_add(resumption->journal, "problem", problem);
    }
    return true;
}
