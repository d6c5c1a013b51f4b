/* The options that choose among a suite's cells. */
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "matrix/expand/cell_ids.h"
#include "matrix/expand/expand.h"
#include "matrix/expand/id_patterns.h"
#include "matrix/expand/links.h"
#include "matrix/yaml/limits.h"
#include "results/journal.h"
#include "results/results.h"
#include "runner/commands/covering.h"
#include "runner/commands/selection.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Tests that could not be listed may have any name. */
static bool hides_tests(const Selection *selection, const Cell *cell)
{
    const TestDiscovery *discovery = &selection->discovery;
    for (guint i = 0; discovery->failures && i < discovery->failures->len; i++)
        if (discover_stands_for(discovery, i, cell))
            return id_values_match(cell, selection->patterns);
    return false;
}

static bool keep_if_matching(const Cell *cell, void *data, GError **error)
{
    const Selection *selection = data;
    g_autofree char *id = selection->patterns ? cell_id(cell) : NULL;
    bool wanted = id_matches_all(id, selection->patterns) || hides_tests(selection, cell);
    return !wanted || expand_keep(cell, selection->cells, error);
}

static bool is_ruled_out(const Cell *cell)
{
    g_autoptr(GPtrArray) found = cells_new();
    return expand_matching(cell, NULL, expand_keep, found, NULL) && found->len == 0;
}

/* A cell of a `discover` case itself stood for the tests that were not known, whatever their ranks.
 * Sets `*known` if the suite now has some for its values. */
static bool add_parts(Selection *selection, const Cell *whole, bool *known, GError **error)
{
    const Suite *suite = whole->suite;
    for (guint i = 0; i < suite->cases->len; i++) {
        const Case *test = suite->cases->pdata[i];
        if (g_strcmp0(test->part_of, whole->test->name) != 0)
            continue;
        g_autoptr(Cell) part = cell_new(suite, test);
        for (guint axis = 0; axis < suite->axes->len; axis++)
            if (test->over[axis] && suite->axes->pdata[axis] != suite_axis(suite, "ranks"))
                part->values[axis] = whole->values[axis];
        *known = *known || !is_ruled_out(part);
        if (!expand_matching(part, selection->only_conditions, keep_if_matching, selection, error))
            return false;
    }
    return true;
}

/* Adds the cell if --only and -k select it. One that the suite does not have sets `missing`, which
 * may be `error`; a mistake in a condition sets `error`. */
static bool add_named(Selection *selection, const Cell *cell, Position position, GError **missing,
                      GError **error)
{
    guint before = selection->cells->len;
    if (!expand_matching(cell, selection->only_conditions, keep_if_matching, selection, error))
        return false;
    if (selection->cells->len > before || !is_ruled_out(cell))
        return true;
    bool known = false;
    if (!add_parts(selection, cell, &known, error))
        return false;
    g_autofree char *id = cell_id(cell);
    return known ||
           fail_at(missing, position,
                   "there is no cell %s: 'where', 'exclude' or its config rules it out", id);
}

bool selection_take_cell(Selection *selection, const Cell *cell, GError **error)
{
    selection->cells = cells_new();
    return add_named(selection, cell, (Position){ "command line" }, error, error);
}

static bool add_id(Selection *selection, const char *id, Position position, GError **missing,
                   GError **error)
{
    g_autoptr(Cell) cell = cell_from_id(selection->suite, id, position, missing);
    return cell && add_named(selection, cell, position, missing, error);
}

static bool read_cells_file(Selection *selection, GError **error)
{
    const char *path = selection->cells_file;
    g_autofree char *bytes = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &bytes, &length, error))
        return false;
    const char *line = skip_byte_order_mark(bytes), *invalid = NULL;
    if (!g_utf8_validate(bytes, (gssize)length, &invalid))
        return fail_not_utf8(error, position_in_text(path, line, invalid), *invalid);
    for (int number = 1; *line; number++) {
        /* What follows an id is passed over, so that the output of `list` can be used. */
        line += strspn(line, " \t\f\v");
        g_autofree char *id = g_strndup(line, strcspn(line, " \t\f\v\r\n"));
        if (*id && *id != '#' &&
            !add_id(selection, id, (Position){ path, number, 1 }, error, error))
            return false;
        line += strcspn(line, "\r\n");
        line += *line == '\r';
        line += *line == '\n';
    }
    return true;
}

/* The suite may have changed since, which is no reason to leave the other failures unrun. */
static bool read_failures(Selection *selection, GError **error)
{
    g_autoptr(Results) earlier = results_load(selection->failed_in, error);
    if (!earlier)
        return false;
    guint found = 0;
    for (guint i = 0; i < earlier->entries->len; i++) {
        const Entry *entry = earlier->entries->pdata[i];
        g_autoptr(GError) gone = NULL;
        if (!verdict_is_red(entry->verdict))
            continue;
        if (add_id(selection, entry->id, (Position){ entry->id }, &gone, error)) {
            found++;
            continue;
        }
        if (!gone)
            return false;
        g_autofree char *line = text_one_line(gone->message);
        fprintf(stderr, "rankgrid: a cell that failed before is gone: %s\n", line);
    }
    unsigned unrun = earlier->tally.cells[VERDICT_NOT_RUN];
    if (unrun > 0)
        fprintf(stderr, "rankgrid: %u cell%s never ran in %s and %s left out; --resume runs %s\n",
                unrun, text_plural(unrun), selection->failed_in, unrun == 1 ? "is" : "are",
                unrun == 1 ? "it" : "them");
    if (found == 0)
        fprintf(stderr, "rankgrid: no cell of this suite failed in %s\n", selection->failed_in);
    return true;
}

bool selection_names_nothing(const Selection *selection)
{
    g_autofree char *ids = NULL;
    if (selection->cells_file && g_file_get_contents(selection->cells_file, &ids, NULL, NULL))
        return !g_regex_match_simple("^\\s*[^#\\s]", ids, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    g_autoptr(Results) earlier =
        selection->failed_in ? results_load(selection->failed_in, NULL) : NULL;
    for (guint i = 0; earlier && i < earlier->entries->len; i++)
        if (verdict_is_red(((const Entry *)earlier->entries->pdata[i])->verdict))
            return false;
    return earlier != NULL;
}

static bool list_named(Selection *selection, GError **error)
{
    selection->cells = cells_new();
    if (!(selection->cells_file ? read_cells_file : read_failures)(selection, error))
        return false;
    g_autoptr(GPtrArray) with_repeats = g_steal_pointer(&selection->cells);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    selection->cells = cells_new();
    for (guint i = 0; i < with_repeats->len; i++)
        if (g_hash_table_add(seen, cell_id(with_repeats->pdata[i])))
            g_ptr_array_add(selection->cells, cell_copy(with_repeats->pdata[i]));
    return true;
}

static bool list_all(Selection *selection, guint64 limit, GError **error)
{
    guint64 count = 0;
    selection->cells = cells_new();
    return expand_count(selection->suite, selection->only_conditions,
                        selection->patterns ? LIMIT_CELLS_LISTED : limit, &count, error) &&
           expand_cells(selection->suite, selection->only_conditions, keep_if_matching, selection,
                        error);
}

static bool check_cover(Selection *selection, GError **error)
{
    if (selection->seed && !selection->cover)
        return fail_at(error, (Position){ "--seed" }, "it varies a cover, so it needs --cover");
    if (selection->seed && !*selection->seed)
        return fail_at(error, (Position){ "--seed" }, "it is empty");
    return command_read_count(selection->cover, "--cover", "a strength", 1, COVER_MOST_STRENGTH,
                              &selection->strength, error);
}

/* Reading a journal takes time, so that is tried now only for its word on what is missing. */
static bool check_run(const char *dir, GError **error)
{
    if (!dir || journal_is_in(dir))
        return true;
    g_autoptr(Results) results = results_load(dir, error);
    return results != NULL;
}

bool selection_check_options(Selection *selection, GError **error)
{
    if (!!selection->cells_file + !!selection->failed_in + !!selection->cover > 1)
        return fail_at(error, (Position){ "command line" },
                       "only one of --cells, --failed-in and --cover can be given");
    if (selection->patterns && selection->cover)
        return fail_at(error, (Position){ "-k" },
                       "it cannot be given with --cover; narrow a cover with --only");
    if (selection->times && !selection->shard)
        return fail_at(error, (Position){ "--times" }, "it balances shards, so it needs --shard");
    if (selection->cells_file && access(selection->cells_file, R_OK) != 0)
        return files_fail(error, "read", selection->cells_file);
    return check_cover(selection, error) &&
           (!selection->shard || sharding_parse(&selection->sharding, selection->shard, error)) &&
           check_run(selection->failed_in, error) && check_run(selection->times, error);
}

static bool choose_cover(Selection *selection, const PlanRequest *request, GError **error)
{
    const CiAgent *agent = selection->agent.agent;
    g_autoptr(GPtrArray) required = g_ptr_array_new();
    for (guint i = 0; i < selection->required->len; i++)
        g_ptr_array_add(required, selection->required->pdata[i]);
    /* Otherwise the cover would leave out what the agent has lost. */
    if (agent)
        g_ptr_array_add(required, (Expr *)agent->takes);
    CoverOptions options = { selection->strength, selection->seed, selection->narrowing, required };
    selection->cells =
        covering_choose(selection->context, request, &options, &selection->covering, error);
    return selection->cells != NULL;
}

static bool keep_agents_cells(Selection *selection, GError **error)
{
    bool narrowed =
        selection->only || selection->patterns || selection->cells_file || selection->failed_in;
    if (!selection->agent.agent)
        return true;
    return selection->cover
               ? agent_option_find_untaken(&selection->agent, selection->suite,
                                           selection->only_conditions, selection->cells, error)
               : agent_option_split(&selection->agent, selection->suite, &selection->cells,
                                    narrowed, error);
}

static bool gather(Selection *selection, const PlanRequest *request, GError **error)
{
    if (selection->cells)
        return true;
    if (selection->cells_file || selection->failed_in)
        return list_named(selection, error);
    if (selection->cover)
        return choose_cover(selection, request, error);
    bool may_lack_linked = selection->only && links_exist(selection->suite);
    return !(selection->shard || selection->patterns || selection->agent.agent ||
             may_lack_linked) ||
           list_all(selection, request->limit, error);
}

bool selection_choose(Selection *selection, PlanRequest *request, GError **error)
{
    if (!gather(selection, request, error) || !keep_agents_cells(selection, error) ||
        (selection->cells && !links_add_required(selection->cells, error)) ||
        (selection->shard && !sharding_split(&selection->sharding, selection->suite,
                                             selection->cells, selection->times, error)))
        return false;
    request->only = selection->only_conditions;
    request->agent = selection->agent.name;
    request->cells = selection->cells;
    request->shards = selection->sharding.of_cell;
    return true;
}

Json *selection_record(const Selection *selection)
{
    const Sharding *sharding = &selection->sharding;
    Json *record = json_pack("{so}", "only", json_from_strv(selection->only));
    if (selection->cells_file || selection->failed_in || selection->patterns)
        json_object_set_new(record, "named", json_true());
    if (selection->agent.agent)
        agent_option_record(&selection->agent, selection->suite, record);
    if (selection->covering)
        json_object_update(record, selection->covering);
    if (sharding->count > 0)
        json_object_set_new(record, "shard",
                            json_pack("{si si ss}", "index", sharding->index, "count",
                                      sharding->count, "digest", sharding->digest));
    return record;
}
