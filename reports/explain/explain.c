#include "reports/explain/explain.h"

#include "base/text.h"
#include "reports/explain/coverage.h"
#include "reports/explain/parts.h"
#include "reports/explain/suggestion.h"

#include <math.h>

/* Failures that follow a host */

static const double most_chance = 0.1;

static guint count_ranks_on(const CellResult *result, const char *host)
{
    guint count = 0;
    FOR_EACH (rank, result->ranks)
        count += !g_strcmp0(rank->host, host);
    return count;
}

static guint count_cells_on(const GPtrArray *results, const char *host)
{
    guint count = 0;
    for (guint i = 0; i < results->len; i++)
        count += count_ranks_on(results->pdata[i], host) > 0;
    return count;
}

static bool has_first_culprit_on(const CellResult *result, const char *host)
{
    const RankResult *rank =
        result->culprits.len > 0 ? ranks_find(&result->ranks, result->culprits.items[0]) : NULL;
    return rank && !g_strcmp0(rank->host, host);
}

/* That the failures would all be among the cells on the host, if they fell on cells at random. */
static double chance_of_cells(guint failures, guint passes, guint passes_there)
{
    double chance = 1;
    for (guint i = 0; i < failures; i++)
        chance *= (double)(failures + passes_there - i) / (failures + passes - i);
    return chance;
}

/* That the culprits would all be on the host, if they fell on ranks at random. It says nothing
 * where the same rank is always to blame, since that is always placed alike. */
static double chance_of_culprits(const GPtrArray *failures, const char *host)
{
    const CellResult *first = failures->pdata[0];
    double chance = 1;
    bool varied = false;
    for (guint i = 0; i < failures->len; i++) {
        const CellResult *result = failures->pdata[i];
        if (!has_first_culprit_on(result, host))
            return 1;
        varied |= result->culprits.items[0] != first->culprits.items[0];
        chance *= count_ranks_on(result, host) / (double)result->ranks.len;
    }
    return varied ? chance : 1;
}

Json *explain_host_evidence(const GPtrArray *failures, const GPtrArray *passes)
{
    guint failed = failures->len, passed = passes->len;
    if (failed < 2)
        return NULL;
    const CellResult *first = failures->pdata[0];
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *best = NULL;
    double least = most_chance;
    FOR_EACH (rank, first->ranks) {
        const char *host = text_or_empty(rank->host);
        if (!*host || !g_hash_table_add(seen, (char *)host) ||
            count_cells_on(failures, host) < failed)
            continue;
        guint there = count_cells_on(passes, host);
        double chance =
            fmin(chance_of_cells(failed, passed, there), chance_of_culprits(failures, host));
        if (passed > 0 && there == 0)
            chance = fmin(chance, most_chance);
        if (chance < least || (chance == least && (!best || has_first_culprit_on(first, host)))) {
            best = host;
            least = chance;
        }
    }
    return best ? json_pack("{ss si si si}", "host", best, "failures", failed, "passes", passed,
                            "passes_there", count_cells_on(passes, best))
                : NULL;
}

/* As JSON */

enum { MOST_RESULTS_READ = 200, QUICK_BOXES = 8 };

static bool any_cell(const guint *point G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    return true;
}

CanRun explain_guess_cells(const Results *results)
{
    bool partial = results->tally.cells[VERDICT_NOT_RUN] > 0;
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        const Json *selection = run_selection(run);
        partial |= coverage_strength(run) > 0 || json_object_get(selection, "named") ||
                   run->elsewhere->len > 0;
    }
    return partial ? any_cell : NULL;
}

/* A flaky cell's own result is that of the attempt that passed. */
static CellResult *result_of(const Trial *trial)
{
    g_autoptr(CellResult) result = results_cell(trial->results, trial->entry);
    FOR_EACH (attempt, result->history)
        if (trial->entry->verdict == VERDICT_FLAKY &&
            g_str_equal(text_or_empty(attempt->signature), trial->signature))
            return cell_result_copy(attempt);
    return g_steal_pointer(&result);
}

/* Spread evenly over the trials. */
static GPtrArray *some_results(const GPtrArray *trials)
{
    GPtrArray *results = g_ptr_array_new_with_free_func((GDestroyNotify)cell_result_free);
    guint count = MIN(trials->len, MOST_RESULTS_READ);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(results, result_of(trials->pdata[(guint64)i * trials->len / count]));
    return results;
}

static GPtrArray *some_passes(const Trials *trials)
{
    g_autoptr(GPtrArray) passing = g_ptr_array_new();
    for (guint i = 0; i < trials->all->len; i++) {
        Trial *trial = trials->all->pdata[i];
        if (trial->passes > 0 && !trial->signature)
            g_ptr_array_add(passing, trial);
    }
    return some_results(passing);
}

static Json *texts_to_json(const GPtrArray *texts)
{
    Json *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_new_text(texts->pdata[i]));
    return array;
}

/* A signature that the original run does not show has only follow-up cells. */
static void add_cells(Json *described, const Group *group)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new(), follow_up = g_ptr_array_new();
    guint runs = 0, failures = 0;
    for (guint i = 0; i < group->members->len; i++) {
        const Trial *member = group->members->pdata[i];
        g_ptr_array_add(member->failed_in_follow_up ? follow_up : own, (char *)member->entry->id);
        runs += member->passes + member->failures;
        failures += member->failures;
    }
    json_object_set_new(described, "cells", texts_to_json(own->len > 0 ? own : follow_up));
    json_object_set_new(described, "further_cells", texts_to_json(follow_up));
    json_object_set_new(described, "hidden", json_boolean(own->len == 0));
    json_object_set_new(described, "runs", json_integer(runs));
    json_object_set_new(described, "failures", json_integer(failures));
}

static Json *describe_group(const Group *group, const GPtrArray *passes)
{
    g_autoptr(GPtrArray) failures = some_results(group->members);
    const CellResult *first = failures->pdata[0];
    g_autoptr(Json) evidence = explain_host_evidence(failures, passes);
    g_autofree char *when = condition_text(group->condition);
    /* A known failure is matched before the timings are, so it cannot cover a slowdown. */
    bool is_of_use = !cell_result_is_slowdown(first) && !evidence && !group->unreproducible &&
                     group->condition->false_positives == 0;
    g_autofree char *suggestion =
        is_of_use ? suggestion_for_failure(group->condition, first, group->intermittent) : NULL;
    Json *described = json_pack(
        "{ss ss ss so sb sb so so}", "signature", group->signature, "verdict",
        verdict_name(first->verdict), "message", text_or_empty(first->message), "when",
        json_new_text(when), "exact", group->doubts->len == 0, "intermittent", group->intermittent,
        "doubts", texts_to_json(group->doubts), "suggestion", json_new_text(suggestion));
    if (evidence) {
        json_object_set(described, "host", json_object_get(evidence, "host"));
        json_object_set(described, "host_evidence", evidence);
    }
    add_cells(described, group);
    return described;
}

static Json *explanation_new(guint untested)
{
    Json *explanation = json_pack("{s[] s[]}", "groups", "doubts");
    if (untested > 0)
        json_append_to(
            explanation, "doubts",
            json_sprintf("whether another fault hides in %u combination%s of values that "
                         "only failing cells have had",
                         untested, text_plural(untested)));
    return explanation;
}

Json *explain_describe(const Search *search)
{
    const Round *round = &search->round;
    Json *explanation = explanation_new(round->untested);
    g_autoptr(GPtrArray) passes = round->groups->len > 0 ? some_passes(round->trials) : NULL;
    for (guint i = 0; i < round->groups->len; i++)
        json_append_to(explanation, "groups", describe_group(round->groups->pdata[i], passes));
    return explanation;
}

typedef struct {
    const Executor *executor;
    const SearchLimits *limits;
    const GPtrArray *passes;
    GHashTable *groups; /* a signature to its description */
    guint untested;
} PartSearch;

static void explain_part(Trials *part, void *context)
{
    PartSearch *whole = context;
    g_autoptr(Search) search = search_run(part, whole->executor, whole->limits);
    whole->untested += search->round.untested;
    for (guint i = 0; i < search->round.groups->len; i++) {
        const Group *group = search->round.groups->pdata[i];
        g_hash_table_insert(whole->groups, (char *)group->signature,
                            describe_group(group, whole->passes));
    }
}

Json *explain_without_running(const Trials *trials, CanRun can_run, guint strength)
{
    g_autoptr(GPtrArray) passes = some_passes(trials);
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    PartSearch whole = { &(Executor){ can_run },
                         &(SearchLimits){ 0, strength, G_MAXUINT, SEARCH_MOST_BOXES }, passes,
                         groups };
    parts_visit(trials, explain_part, &whole);
    Json *explanation = explanation_new(whole.untested);
    for (guint i = 0; i < trials->all->len; i++) {
        const Trial *trial = trials->all->pdata[i];
        if (!trial->signature || trial->expected ||
            !g_hash_table_contains(groups, trial->signature))
            continue;
        json_append_to(explanation, "groups", g_hash_table_lookup(groups, trial->signature));
        g_hash_table_remove(groups, trial->signature);
    }
    return explanation;
}

Json *explain_recorded(const Results *results, guint most_groups)
{
    bool any_failed = false;
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        any_failed |=
            results->tally.cells[verdict] && (verdict_is_red(verdict) || verdict == VERDICT_FLAKY);
    g_autoptr(Trials) trials = trials_new(space_new(any_failed ? results : NULL));
    if (any_failed)
        trials_add_results(trials, results, false);
    g_autoptr(Search) search =
        search_run(trials, &(Executor){ explain_guess_cells(results) },
                   &(SearchLimits){ .most_groups = most_groups, .most_boxes = QUICK_BOXES });
    return explain_describe(search);
}

/* As text */

static bool is_set(const Json *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static void append_line(GString *text, const char *opening, const char *words)
{
    g_autofree char *line = text_one_line(text_or_empty(words));
    g_string_append_printf(text, "%s%s\n", opening, line);
}

void explain_append_condition(const Json *group, GString *text)
{
    const Json *evidence = json_object_get(group, "host_evidence");
    g_autofree char *host = text_one_line(json_get_text(evidence, "host"));
    if (evidence)
        g_string_append_printf(text,
                               "follows the host %s: all %.0f failures looked at had ranks there, "
                               "and %.0f of %.0f passes\n",
                               host, json_get_number(evidence, "failures"),
                               json_get_number(evidence, "passes_there"),
                               json_get_number(evidence, "passes"));
    append_line(text, is_set(group, "exact") && !evidence ? "when: " : "perhaps when: ",
                json_get_text(group, "when"));
    if (is_set(group, "intermittent"))
        g_string_append_printf(text, "intermittent: its cells failed in %.0f of %.0f runs\n",
                               json_get_number(group, "failures"), json_get_number(group, "runs"));
}

static void append_doubts(const Json *holder, GString *text)
{
    size_t index;
    Json *doubt;
    json_array_foreach (json_object_get(holder, "doubts"), index, doubt)
        append_line(text, "not established: ", json_string_value(doubt));
}

static void append_group(const Json *group, GString *text)
{
    const Json *cells = json_object_get(group, "cells");
    g_autofree char *heading =
        g_strdup_printf("%s  %zu %scell%s: %s", json_get_text(group, "signature"),
                        json_array_size(cells), is_set(group, "hidden") ? "further " : "",
                        text_plural(json_array_size(cells)), json_get_text(group, "message"));
    append_line(text, "", heading);
    g_autoptr(GString) body = g_string_new(NULL);
    explain_append_condition(group, body);
    append_line(body, "such as: ", json_string_value(json_array_get(cells, 0)));
    if (is_set(group, "hidden"))
        g_string_append(body, "the run did not show this failure\n");
    append_doubts(group, body);
    text_append_indented(text, body->str, "  ");
    /* At the margin, so that it can be pasted as it is. */
    g_autofree char *suggestion = text_printable(json_get_text(group, "suggestion"), -1);
    g_string_append_printf(text, "%s%s\n", *suggestion ? "\n" : "", suggestion);
}

char *explain_text(const Json *explanation)
{
    GString *text = g_string_new(NULL);
    size_t index;
    Json *item;
    json_array_foreach (json_object_get(explanation, "groups"), index, item)
        append_group(item, text);
    if (text->len == 0)
        g_string_append(text, "No cell failed, so there is nothing to explain.\n");
    append_doubts(explanation, text);
    json_array_foreach (json_object_get(explanation, "notes"), index, item)
        append_line(text, "note: ", json_string_value(item));
    return g_string_free(text, FALSE);
}
