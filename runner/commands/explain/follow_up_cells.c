#include "runner/commands/explain/follow_up_cells.h"

#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "matrix/expand/cell_ids.h"
#include "matrix/expand/expand.h"
#include "matrix/expr/version.h"
#include "matrix/suite/image.h"
#include "results/output_folder.h"
#include "runner/commands/explain/follow_up_run.h"
#include "runner/commands/repro/differences.h"
#include "runner/run/binaries.h"
#include "runner/run/inherited_variables.h"
#include "runner/run/provenance.h"
#include "runner/stacks/provider.h"

#include <string.h>

/* The environment is what may make a cell end otherwise than it did: the checkout, the host, the
 * variables and the files that its command names. */

enum { MOST_CELLS_LOOKED_AT = 32 };

/* It tells one dirty checkout from another. */
static Json *digest_changes(const RunContext *context)
{
    char *const argv[] = { "sh", "-c",
                           "git --no-optional-locks diff-index --patch --full-index HEAD | cksum",
                           NULL };
    SubprocessSpec spec = { argv, context->session->environment, context->suite->dir,
                            probe_timeout() };
    g_autoptr(Subprocess) git = subprocess_start(context->session->supervisors, &spec, NULL, NULL);
    subprocess_wait(git);
    return json_new_text(git->out->str);
}

static Json *binaries_of(const RunContext *context, const char *id)
{
    g_autoptr(Cell) cell = cell_from_id(context->suite, id, (Position){ id }, NULL);
    g_autoptr(Cell) inside = cell ? cell_in_image(cell, NULL) : NULL;
    return inside ? binaries_describe(context, inside, NULL) : json_object();
}

/* By id. Only a failure's result has binaries to compare them with. */
static Json *describe_binaries(const RunContext *context, const Results *original)
{
    g_autoptr(GPtrArray) failed = g_ptr_array_new();
    for (guint i = 0; i < original->entries->len; i++) {
        const Entry *entry = original->entries->pdata[i];
        if (*entry->signature)
            g_ptr_array_add(failed, (char *)entry->id);
    }
    Json *binaries = json_object();
    guint count = MIN(failed->len, MOST_CELLS_LOOKED_AT);
    for (guint i = 0; i < count; i++) {
        const char *id = failed->pdata[(guint64)i * failed->len / count];
        json_object_set_new(binaries, id, binaries_of(context, id));
    }
    return binaries;
}

/* They are kept in the output folder. */
static void mask_values(Json *variables)
{
    const char *name;
    Json *value;
    json_object_foreach (variables, name, value) {
        g_autofree char *masked = secrets_masked(json_get_text(variables, name));
        json_string_set(value, masked);
    }
}

/* Here and now, with the files of some of the cells that failed in `original`. Two calls give equal
 * objects if nothing has changed between them. */
static Json *describe_environment(const RunContext *context, const Results *original)
{
    static const char *const fields[] = { "rankgrid", "suite_digest", "commit",
                                          "dirty",    "host",         "environment" };
    g_autoptr(Json) labels = json_object();
    g_autoptr(Json) header = provenance_describe(context, context->suite->dir, labels);
    Json *now = json_pack("{so}", "binaries", describe_binaries(context, original));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set(now, fields[i], json_object_get(header, fields[i]));
    if (json_is_true(json_object_get(header, "dirty")))
        json_object_set_new(now, "changes", digest_changes(context));
    mask_values(json_object_get(json_object_get(now, "environment"), "values"));
    return now;
}

/* What a build makes is not there until the follow-up cells run. */
static void compare_binaries(const CellResult *result, const Json *now, GString *text)
{
    g_autoptr(Json) then = json_object();
    const char *word;
    Json *file;
    json_object_foreach (result->binaries, word, file)
        if (!strstr(word, "${build"))
            json_object_set(then, word, file);
    if (json_object_size(then) > 0)
        differences_of_fields("", then, now, text);
}

/* How it differs from the run's: a list of texts of the form "what: then -> now". */
static Json *list_differences(const Results *original, const Json *environment)
{
    const Run *run = original->runs->pdata[0];
    g_autoptr(GString) text = g_string_new(NULL);
    differences_of_runs(run->header, environment, text);
    const char *id;
    Json *binaries;
    json_object_foreach (json_object_get(environment, "binaries"), id, binaries) {
        const Entry *entry = g_hash_table_lookup(run->by_id, id);
        g_autoptr(CellResult) result = entry ? results_cell(original, entry) : NULL;
        if (result)
            compare_binaries(result, binaries, text);
    }
    Json *differences = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "- ") && g_hash_table_add(seen, *line))
            json_array_append_new(differences, json_new_text(*line + strlen("- ")));
    return differences;
}

/* The follow-up runs */

void follow_up_cells_init(FollowUpCells *follow_up, const Results *original)
{
    *follow_up = (FollowUpCells){ original, trials_new(space_new(original)),
                                  g_ptr_array_new_with_free_func((GDestroyNotify)results_free),
                                  .notes = json_array() };
    trials_add_results(follow_up->trials, original, false);
}

void follow_up_cells_clear(FollowUpCells *follow_up)
{
    if (follow_up->context)
        interrupts_end(&follow_up->interrupts);
    trials_free(follow_up->trials);
    g_ptr_array_unref(follow_up->runs);
    json_decref(follow_up->notes);
    json_decref(follow_up->environment);
    g_strfreev(follow_up->options);
    g_clear_pointer(&follow_up->changed, g_hash_table_unref);
}

/* Paths mean nothing on another machine. */
void follow_up_cells_restore_variables(const Json *header)
{
    Json *recorded = json_object_get(json_object_get(header, "environment"), "values"), *value;
    bool same_host = g_str_equal(json_get_text(header, "host"), g_get_host_name());
    g_auto(GStrv) variables = g_get_environ();
    g_autoptr(Json) present = inherited_variables_describe(variables);
    const char *name;
    json_object_foreach (json_object_get(present, "values"), name, value)
        if (recorded && !json_object_get(recorded, name) &&
            (same_host || !strchr(json_string_value(value), '/')))
            g_unsetenv(name);
    json_object_foreach (recorded, name, value) {
        const char *text = json_string_value(value);
        if (text && *name && !strchr(name, '=') && !strstr(text, SECRET_MASK) &&
            (same_host || !strchr(text, '/')))
            g_setenv(name, text, TRUE);
    }
}

/* On the host, or in one of the images. */
static bool has_fact(const Value *value, const char *fact, const char *text)
{
    bool has = !g_strcmp0(facts_text(value->facts, fact), text);
    for (guint i = 0; value->variants && i < value->variants->len; i++)
        has |=
            !g_strcmp0(facts_text(((const Value *)value->variants->pdata[i])->facts, fact), text);
    return has;
}

/* Where a value is installed may differ; what it is may not. */
static bool tells_what_it_is(const char *fact)
{
    return version_is_named(fact) || g_str_has_suffix(fact, ".name");
}

static bool has_changed(FollowUpCells *follow_up, const Value *value, const Level *level)
{
    const char *fact;
    Json *then;
    json_object_foreach (level->facts, fact, then) {
        if (!tells_what_it_is(fact) || !json_is_string(then) ||
            has_fact(value, fact, json_string_value(then)))
            continue;
        const char *now = facts_text(value->facts, fact);
        json_array_append_new(follow_up->notes,
                              json_sprintf("no cell with %s=%s is run here: %s was %s, and is %s",
                                           value->axis->name, value->name, fact,
                                           json_string_value(then), now ? now : "not known"));
        return true;
    }
    return false;
}

static void add_values(FollowUpCells *follow_up, const Axis *axis)
{
    Space *space = follow_up->trials->space;
    guint dimension = GPOINTER_TO_UINT(g_hash_table_lookup(space->axes, axis->name));
    for (guint i = 0; dimension && i < axis->values->len; i++) {
        const Value *value = axis->values->pdata[i];
        g_autoptr(Json) facts = json_object();
        if (!value->variants && !follow_up->submits)
            plan_add_facts(facts, value->facts);
        g_autofree char *name = secrets_masked_name(value->name);
        guint level = space_level_named(space, dimension, name, facts);
        if (!follow_up->submits && has_changed(follow_up, value, space_level(space, level)))
            g_hash_table_add(follow_up->changed, space->levels->pdata[level]);
    }
}

void follow_up_cells_prepare(FollowUpCells *follow_up, const RunContext *context,
                             const PlanRequest *request, char **options)
{
    follow_up->context = context;
    follow_up->request = *request;
    follow_up->options = options;
    follow_up->changed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < context->suite->axes->len; i++)
        add_values(follow_up, context->suite->axes->pdata[i]);
    follow_up->environment = describe_environment(context, follow_up->original);
    interrupts_begin(&follow_up->interrupts);
}

static Results *load_run(const FollowUpCells *follow_up, guint number, GError **error)
{
    g_autofree char *name = g_strdup_printf(EXPLAIN_FOLDER "/%u", number);
    g_autofree char *journal = g_build_filename(name, JOURNAL_FILE, NULL);
    g_autofree char *inside = files_resolve(follow_up->original->dir, journal);
    g_autofree char *dir = g_build_filename(follow_up->original->dir, name, NULL);
    if (!inside)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s has no journal", dir);
    return inside ? results_load(dir, error) : NULL;
}

/* What the original run had for that fact of a value, if it never had `now`; or else NULL. */
static const char *other_fact(const Space *space, const Json *axes, const char *fact,
                              const char *now)
{
    const char *other = NULL;
    for (guint i = 0; i < space->levels->len; i++) {
        const Level *level = space_level(space, i);
        const char *axis = space_dimension(space, level->dimension)->name;
        const char *then = json_get_text(level->facts, fact);
        if (!*then || !axis || g_strcmp0(level->name, json_get_text(axes, axis)) != 0)
            continue;
        if (g_str_equal(then, now))
            return NULL;
        other = then;
    }
    return other;
}

/* The nodes' versions show only in the results. */
static bool check_nodes(const FollowUpCells *follow_up, const Results *run, GError **error)
{
    for (guint i = 0; i < run->entries->len; i++) {
        g_autoptr(CellResult) result = results_cell(run, run->entries->pdata[i]);
        const char *fact;
        Json *now;
        json_object_foreach (result->batch ? result->facts : NULL, fact, now) {
            const char *then = tells_what_it_is(fact) && json_is_string(now)
                                   ? other_fact(follow_up->trials->space, result->axes, fact,
                                                json_string_value(now))
                                   : NULL;
            if (then)
                return fail_at(error, (Position){ run->dir },
                               "its cells say nothing about the run: %s was %s, and is %s on the "
                               "nodes",
                               fact, then, json_string_value(now));
        }
    }
    return true;
}

static void add_run(FollowUpCells *follow_up, Results *run)
{
    g_ptr_array_add(follow_up->runs, run);
    trials_add_results(follow_up->trials, run, true);
}

static Json *latest_environment(const char *dir)
{
    guint count = 0;
    while (follow_up_run_exists(dir, count + 1))
        count++;
    return follow_up_run_environment(dir, count);
}

void follow_up_cells_reuse(FollowUpCells *follow_up)
{
    const char *dir = follow_up->original->dir;
    if (!follow_up->context)
        follow_up->environment = latest_environment(dir);
    for (guint number = 1; follow_up_run_exists(dir, number); number++) {
        g_autoptr(Results) run = load_run(follow_up, number, NULL);
        g_autoptr(Json) its = follow_up_run_environment(dir, number);
        if (!run)
            continue;
        guint cells = run->entries->len - run->tally.cells[VERDICT_NOT_RUN];
        bool is_alike =
            json_equal(its, follow_up->environment) && check_nodes(follow_up, run, NULL);
        *(is_alike ? &follow_up->reused : &follow_up->not_reused) += cells;
        if (is_alike)
            add_run(follow_up, g_steal_pointer(&run));
    }
}

void follow_up_cells_note_differences(FollowUpCells *follow_up)
{
    g_autoptr(Json) differences =
        follow_up->runs->len > 0 ? list_differences(follow_up->original, follow_up->environment)
                                 : NULL;
    size_t index;
    Json *difference;
    json_array_foreach (differences, index, difference)
        json_array_append_new(
            follow_up->notes,
            json_sprintf("further cells differ from the run: %s", json_string_value(difference)));
    if (json_array_size(differences) > 0)
        json_array_append_new(follow_up->notes,
                              json_string("if that matters to the cells, the findings are wrong, "
                                          "and a steady failure can look intermittent"));
    if (follow_up->not_reused > 0)
        json_array_append_new(
            follow_up->notes,
            json_sprintf("not reused: %u cell%s that earlier calls ran under other circumstances",
                         follow_up->not_reused, text_plural(follow_up->not_reused)));
}

/* NULL if the suite has no such case or value here. */
static Cell *cell_at(const FollowUpCells *follow_up, const guint *point)
{
    const Space *space = follow_up->trials->space;
    const Suite *suite = follow_up->context->suite;
    g_autoptr(Cell) cell = cell_new(suite, NULL);
    for (guint i = 0; i < suite->cases->len && !cell->test; i++)
        if (id_name_stands_for(space_level(space, point[DIMENSION_CASE])->name,
                               ((const Case *)suite->cases->pdata[i])->name))
            cell->test = suite->cases->pdata[i];
    for (guint dimension = DIMENSION_FIRST_AXIS; dimension < space_width(space); dimension++) {
        const Axis *axis = suite_axis(suite, space_dimension(space, dimension)->name);
        const char *name = space_level(space, point[dimension])->name;
        if (name && (!axis || g_hash_table_contains(follow_up->changed,
                                                    space_level(space, point[dimension]))))
            return NULL;
        if (name)
            cell->values[axis->index] = id_find_value(axis, name);
    }
    if (cell->test)
        cell->test = id_find_variant(cell);
    for (guint i = 0; cell->test && i < suite->axes->len; i++)
        if (cell->test->over[i] != (cell->values[i] != NULL))
            return NULL;
    return cell->test ? g_steal_pointer(&cell) : NULL;
}

bool follow_up_cells_can_run(const guint *point, void *data)
{
    const FollowUpCells *follow_up = data;
    g_autoptr(Cell) cell = cell_at(follow_up, point);
    g_autoptr(GPtrArray) selected = cells_new();
    return cell && expand_matching(cell, follow_up->request.only, expand_keep, selected, NULL) &&
           selected->len > 0 &&
           (follow_up->submits ||
            plan_can_run(follow_up->context, &follow_up->request, selected->pdata[0]));
}

bool follow_up_cells_run(const GPtrArray *points, Trials *trials G_GNUC_UNUSED, void *data,
                         GError **error)
{
    FollowUpCells *follow_up = data;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < points->len; i++) {
        g_autoptr(Cell) cell = cell_at(follow_up, points->pdata[i]);
        cell_append_id(cell, cell->test->encoded_name, ids);
        g_string_append_c(ids, '\n');
    }
    guint number =
        follow_up_run_claim(follow_up->original->dir, ids->str, follow_up->environment, error);
    if (number == 0)
        return false;
    fprintf(stderr, "rankgrid: running %u further cell%s in %s/" EXPLAIN_FOLDER "/%u\n",
            points->len, text_plural(points->len), follow_up->original->dir, number);
    bool ran = follow_up_run_execute(follow_up->original->dir, number, follow_up->options,
                                     &follow_up->interrupts, error);
    Results *run = load_run(follow_up, number, ran ? error : NULL);
    if (run && !check_nodes(follow_up, run, ran ? error : NULL))
        g_clear_pointer(&run, results_free);
    if (run)
        add_run(follow_up, run);
    return ran && run;
}
