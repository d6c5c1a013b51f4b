#include "reports/explain/trials.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

Trials *trials_new(Space *space)
{
    Trials *trials = g_new0(Trials, 1);
    *trials = (Trials){ space, g_ptr_array_new_with_free_func(g_free),
                        g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                              (GDestroyNotify)g_bytes_unref, NULL) };
    return trials;
}

void trials_free(Trials *trials)
{
    g_hash_table_unref(trials->by_point);
    g_ptr_array_unref(trials->all);
    space_free(trials->space);
    g_free(trials);
}

Trial *trials_find(const Trials *trials, const guint *point)
{
    g_autoptr(GBytes) key = g_bytes_new_static(point, space_width(trials->space) * sizeof *point);
    return g_hash_table_lookup(trials->by_point, key);
}

Trial *trials_note(Trials *trials, const guint *point, const Outcomes *outcomes)
{
    Trial *trial = trials_find(trials, point);
    if (!trial) {
        GBytes *key = g_bytes_new(point, space_width(trials->space) * sizeof *point);
        trial = g_new0(Trial, 1);
        *trial = (Trial){ g_bytes_get_data(key, NULL), .follow_up = outcomes->follow_up };
        g_ptr_array_add(trials->all, trial);
        g_hash_table_insert(trials->by_point, key, trial);
    }
    if (!trial->signature) {
        trial->signature = outcomes->signature;
        trial->failed_in_follow_up = outcomes->follow_up;
    }
    trial->passes += outcomes->passes;
    trial->failures += g_strcmp0(trial->signature, outcomes->signature) ? 0 : outcomes->failures;
    trial->tries += MAX(1, outcomes->passes + outcomes->failures);
    return trial;
}

static guint as_count(double number)
{
    return (guint)CLAMP(number, 0, G_MAXUINT16);
}

/* Only a failure's result is read, and only where it may have been run several times. */
static Outcomes outcomes_of(const Results *results, const Entry *entry)
{
    const Json *header = entry->run->header;
    guint repeats = MAX(1, as_count(json_get_number(header, "repeat")));
    if (entry->verdict == VERDICT_PASS)
        return (Outcomes){ .passes = repeats };
    if (entry->verdict == VERDICT_SKIP)
        return (Outcomes){ 0 };
    Outcomes outcomes = { entry->signature, entry->verdict == VERDICT_FLAKY, 1 };
    if (repeats == 1 && as_count(json_get_number(header, "retries")) == 0)
        return outcomes;
    g_autoptr(CellResult) result = results_cell(results, entry);
    /* A slowdown is judged on all the repeats together, each of which passed. */
    if (cell_result_is_slowdown(result))
        return outcomes;
    const FailureRate *rate = result->failure_rate;
    guint runs = MAX(1, as_count(rate ? rate->runs : result->attempts));
    if (rate && entry->verdict != VERDICT_XPASS)
        outcomes.passes = runs - MIN(runs, as_count(rate->failed));
    outcomes.failures = MAX(1, runs - outcomes.passes);
    return outcomes;
}

/* A follow-up run is taken to have the facts of the original one; the caller has checked. */
static const guint *locate(Space *space, const Results *results, const Entry *entry, bool follow_up)
{
    return follow_up ? space_locate_by_name(space, entry) : space_locate(space, results, entry);
}

static bool was_only_slower(const Trial *trial)
{
    g_autoptr(CellResult) result = trial && trial->signature && trial->entry
                                       ? results_cell(trial->results, trial->entry)
                                       : NULL;
    return result && cell_result_is_slowdown(result);
}

void trials_add_results(Trials *trials, const Results *results, bool follow_up)
{
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (!entry->finished || entry->interrupted || entry->verdict == VERDICT_NOT_RUN)
            continue;
        Outcomes outcomes = outcomes_of(results, entry);
        outcomes.follow_up = follow_up;
        const guint *point = locate(trials->space, results, entry, follow_up);
        const Trial *before = trials_find(trials, point);
        /* A follow-up run compares no timings, so its pass says nothing of a slowdown. */
        if (follow_up && was_only_slower(before))
            outcomes.passes = 0;
        bool is_new = !before || (!before->signature && outcomes.signature);
        Trial *trial = trials_note(trials, point, &outcomes);
        if (is_new) {
            trial->expected = entry->verdict == VERDICT_XFAIL;
            trial->results = results;
            trial->entry = entry;
        }
    }
}

/* Groups */

enum { PASSES_TO_DISMISS = 3, LEAST_PASSES_NEEDED = 6, MOST_PASSES_NEEDED = 20 };
/* The chance of taking a cell that can fail for one that cannot. */
static const double risk = 0.001;

bool group_dismisses(const Group *group, const Trial *member)
{
    return group->deterministic && member->failures == 1 && member->passes >= PASSES_TO_DISMISS;
}

bool group_suspects(const Group *group, const Trial *member)
{
    return group->deterministic && member->failures == 1 && member->passes > 0 &&
           member->tries <= PASSES_TO_DISMISS;
}

void group_add_doubt(Arena *arena, Group *group, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *doubt = arena_own(arena, g_strdup_vprintf(format, args), g_free);
    va_end(args);
    if (!g_ptr_array_find_with_equal_func(group->doubts, doubt, g_str_equal, NULL))
        g_ptr_array_add(group->doubts, doubt);
}

static void count_repeats(Arena *arena, Group *group)
{
    guint steady = 0, mixed = 0;
    for (guint i = 0; i < group->members->len; i++) {
        const Trial *member = group->members->pdata[i];
        group->reproduced |= member->failures > 1 || (member->follow_up && i > 0);
        steady += member->failures > 1 && member->passes == 0;
        mixed += member->passes > 0;
    }
    group->deterministic = steady > 0 && steady >= mixed;
    guint dismissed = 0;
    for (guint i = 0; i < group->members->len; i++)
        dismissed += group_dismisses(group, group->members->pdata[i]);
    if (dismissed > 0)
        group_add_doubt(arena, group,
                        "why %u cell%s failed once and never again; the condition leaves that out",
                        dismissed, text_plural(dismissed));
    group->intermittent = mixed > dismissed;
}

/* By the rate of failure in the box around the failures, of which the first does not count. */
static guint count_passes_needed(const Trials *trials, const Group *group, const bool *among)
{
    double failures = -1, passes = 0;
    for (guint i = 0; i < trials->all->len; i++) {
        const Trial *trial = trials->all->pdata[i];
        if (!box_holds(trials->space, among, trial->point))
            continue;
        failures += g_strcmp0(trial->signature, group->signature) ? 0 : trial->failures;
        passes += trial->passes;
    }
    double rate = (failures + 1) / (failures + passes + 2);
    return (guint)CLAMP(ceil(log(risk) / log(1 - rate)), LEAST_PASSES_NEEDED, MOST_PASSES_NEEDED);
}

/* Among cells that fail only now and then, a pass is luck until it has been repeated. */
static void sort_trials(const Trials *trials, Group *group, Sample *sample)
{
    const Space *space = trials->space;
    g_autofree bool *among = box_around(space, sample->failing);
    group->passes_needed = group->intermittent ? count_passes_needed(trials, group, among) : 1;
    for (guint i = 0; i < trials->all->len; i++) {
        const Trial *trial = trials->all->pdata[i];
        if (!group->cases[trial->point[DIMENSION_CASE]]) {
            if (trial->passes + trial->failures > 0)
                g_ptr_array_add(sample->others, (guint *)trial->point);
        } else if (trial->passes > 0 && !trial->signature &&
                   (trial->passes >= group->passes_needed ||
                    !box_holds(space, among, trial->point))) {
            g_ptr_array_add(sample->passing, (guint *)trial->point);
        }
    }
}

static void learn_condition(Arena *arena, const Trials *trials, Group *group, guint most_boxes)
{
    count_repeats(arena, group);
    g_autoptr(GPtrArray) failing = g_ptr_array_new(), passing = g_ptr_array_new(),
                         others = g_ptr_array_new();
    for (guint i = 0; i < group->members->len; i++) {
        const Trial *member = group->members->pdata[i];
        if (group_dismisses(group, member))
            continue;
        g_ptr_array_add(failing, (guint *)member->point);
        group->cases[member->point[DIMENSION_CASE]] = true;
    }
    Sample sample = { failing, passing, others };
    sort_trials(trials, group, &sample);
    group->condition = condition_learn(arena, trials->space, &sample, most_boxes);
    guint false_positives = group->condition->false_positives;
    if (false_positives > 0)
        group_add_doubt(
            arena, group,
            "what sets the failures apart from %u passing cell%s for which the condition holds too",
            false_positives, text_plural(false_positives));
}

GPtrArray *groups_find(Arena *arena, const Trials *trials, guint most, guint most_boxes)
{
    GPtrArray *groups = arena_array(arena);
    g_autoptr(GHashTable) by_signature = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < trials->all->len; i++) {
        Trial *trial = trials->all->pdata[i];
        if (!trial->signature || trial->expected)
            continue;
        Group *group = g_hash_table_lookup(by_signature, trial->signature);
        if (!group && groups->len < most) {
            group = arena_new0(arena, Group);
            *group = (Group){ trial->signature, arena_array(arena),
                              arena_own(arena, box_new(trials->space), g_free),
                              .doubts = arena_array(arena) };
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_signature, (char *)trial->signature, group);
        }
        if (group)
            g_ptr_array_add(group->members, trial);
    }
    for (guint i = 0; i < groups->len; i++)
        learn_condition(arena, trials, groups->pdata[i], most_boxes);
    return groups;
}
