#include "runner/calls/deadlock_report.h"

#include "base/text.h"
#include "results/rank_set.h"
#include "runner/calls/call_faults.h"
#include "runner/evidence/backtrace.h"

enum { MAX_WAITS_KEPT = 64, MAX_GONE_SHOWN = 3, MAX_CYCLE_SHOWN = 4, MAX_BEHIND_SHOWN = 3 };

/* Ranks of which the same is said. */
typedef struct {
    RankWait wait;
    const StuckRank *first;
    char *brief; /* the pending call and its line */
} WaitGroup;

typedef struct {
    const World *world;
    SourceLines *lines;
    const DeadlockContext *context;
    GPtrArray *groups; /* WaitGroup */
} Wording;

static void wait_group_free(void *item)
{
    WaitGroup *group = item;
    Hang owner = { 0 };
    *LIST_ADD(owner.waits) = group->wait;
    fields_clear(&hang_type, &owner);
    g_free(group->brief);
    g_free(group);
}

static bool has_users_line(const Backtrace *backtrace)
{
    const Frame *frame = backtrace_blame(backtrace);
    return frame_is_users(frame) && frame->file;
}

/* Where a library made the call for the program, the backtrace finds the program's own line. */
static const Backtrace *pending_frames(const Wording *wording, int rank)
{
    const CallRecord *record = wording->world->ranks[rank].record;
    const Backtrace *own = source_lines_frames(wording->lines, record, record->header->place);
    const RankResult *seen = ranks_find(wording->context->ranks, rank);
    return !has_users_line(own) && seen && has_users_line(&seen->backtrace) ? &seen->backtrace
                                                                            : own;
}

static char *word_wait(const Wording *wording, const StuckRank *stuck, const char *place)
{
    const CallRecord *record = wording->world->ranks[stuck->rank].record;
    if (!stuck->awaited)
        return call_ends_mpi(record->header->call)
                   ? g_strconcat("reached ", call_name(record->header->call), place, NULL)
                   : g_strdup("ended without MPI_Finalize");
    const Operation *operation = stuck->awaited->operation;
    g_autofree char *call = stuck->awaited->attendance ? g_strdup(call_name(operation->call))
                                                       : word_operation(operation);
    if (record->header->operation_count > 0)
        return g_strconcat(call, place, NULL);
    g_autofree char *made_at = word_place(wording->lines, record, operation->place);
    return g_strconcat(call_name(record->header->call), place, " on ", call, made_at, NULL);
}

/* In the words of a HangGroup, so that a deadlock keeps its signature however it was found. */
static char *word_group_place(const CallRecord *record, const Backtrace *frames)
{
    if (record->header->call == CALL_NONE)
        return g_strdup("had ended");
    const Frame *frame = backtrace_blame(frames);
    g_autofree char *caller = frame ? frame_name(frame) : NULL;
    return g_strconcat("in ", call_name(record->header->call), caller ? " from " : NULL, caller,
                       NULL);
}

static const char *last_words_of(const Wording *wording, const StuckRank *stuck)
{
    const char *const *all = wording->context->last_words;
    return all && !stuck->awaited ? all[stuck->rank] : NULL;
}

static void add_rank(Wording *wording, GHashTable *by_key, const StuckRank *stuck)
{
    const CallRecord *record = wording->world->ranks[stuck->rank].record;
    const Backtrace *frames = pending_frames(wording, stuck->rank);
    g_autofree char *place = word_frames(frames), *text = word_wait(wording, stuck, place);
    char *key = g_strdup_printf("%d %p %p %s %s", stuck->role,
                                stuck->awaited ? (const void *)stuck->awaited->attendance : NULL,
                                (const void *)stuck->near_miss, text,
                                text_or_empty(last_words_of(wording, stuck)));
    WaitGroup *group = g_hash_table_lookup(by_key, key);
    if (!group) {
        const char *call = call_name(record->header->call);
        group = g_new(WaitGroup, 1);
        *group = (WaitGroup){ { .role = stuck->role,
                                .call = *call ? g_strdup(call) : NULL,
                                .text = g_strdup(text),
                                .place = word_group_place(record, frames) },
                              stuck,
                              g_strconcat(call, place, NULL) };
        g_ptr_array_add(wording->groups, group);
    }
    g_hash_table_insert(by_key, key, group);
    *LIST_ADD(group->wait.ranks) = stuck->rank;
}

/* A collective only waits for whoever has gone wrong, so it comes after the calls between two
 * ranks.
 */
static int importance(const Wording *wording, const StuckRank *stuck)
{
    if (stuck->role != WAIT_IN_CYCLE)
        return stuck->role == WAIT_BEHIND ? 0 : 4 + (last_words_of(wording, stuck) != NULL);
    return stuck->near_miss ? 3 : stuck->awaited->attendance ? 1 : 2;
}

static int more_important_first(const void *one, const void *other, void *wording)
{
    return importance(wording, (*(WaitGroup *const *)other)->first) -
           importance(wording, (*(WaitGroup *const *)one)->first);
}

/* The message */

static void append_ranks(GString *text, const Integers *ranks)
{
    g_autofree char *names = rank_set_name(ranks);
    g_string_append_printf(text, "%s%s", text->len > 0 ? "; " : "", names);
}

static void append_near_miss(GString *text, const Wording *wording, const StuckRank *stuck)
{
    const Unreceived *miss =
        stuck->near_miss ? stuck->near_miss : deadlock_stray_message(wording->world, stuck);
    if (!miss)
        return;
    g_string_append_printf(text, ", but rank %d sent tag %d", miss->sender, miss->tag);
    if (miss->channel->peer != stuck->rank)
        g_string_append_printf(text, " to rank %d", miss->channel->peer);
    if (miss->channel->comm != stuck->awaited->operation->comm)
        g_string_append(text, " on another communicator");
    g_autofree char *place = word_place(wording->lines, wording->world->ranks[miss->sender].record,
                                        unreceived_place(miss));
    g_string_append(text, place);
}

static void append_group(GString *text, const Wording *wording, const WaitGroup *group)
{
    const RankWait *wait = &group->wait;
    const char *said = last_words_of(wording, group->first);
    append_ranks(text, &wait->ranks);
    if (said && !wording->context->failure)
        g_string_append_printf(text, " said \"%s\" and", said);
    if (wait->role == WAIT_GONE) {
        g_string_append_printf(text, " %s", wait->text);
        return;
    }
    g_string_append_printf(text, " wait%s in %s", wait->ranks.len == 1 ? "s" : "", wait->text);
    if (group->first->awaited->attendance) {
        g_autofree char *others = rank_set_name(&group->first->awaited->attendance->awaited);
        g_string_append_printf(text, " for %s", others);
        const RecordHeader *blocker = wording->world->ranks[group->first->blocker].record->header;
        if (blocker->operation_count > 0 &&
            blocker->call == group->first->awaited->operation->call &&
            blocker->operations->comm != group->first->awaited->operation->comm)
            g_string_append(text, ", whose call is on another communicator");
    }
    append_near_miss(text, wording, group->first);
}

static void append_role(GString *text, const Wording *wording, WaitRole role, int most)
{
    size_t left_out = 0;
    for (guint i = 0; i < wording->groups->len; i++) {
        const WaitGroup *group = wording->groups->pdata[i];
        if (group->wait.role == role && most-- > 0)
            append_group(text, wording, group);
        else if (group->wait.role == role)
            left_out += group->wait.ranks.len;
    }
    if (left_out > 0)
        g_string_append_printf(text, "; so %s %zu more rank%s",
                               role == WAIT_GONE ? "did"
                               : left_out == 1   ? "does"
                                                 : "do",
                               left_out, text_plural(left_out));
}

static int compare_ranks(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static Integers merge_ranks(const Wording *wording, bool (*wanted)(const WaitGroup *, const void *),
                            const void *data)
{
    Integers ranks = { 0 };
    for (guint i = 0; i < wording->groups->len; i++)
        if (wanted(wording->groups->pdata[i], data))
            FOR_EACH (rank, ((const WaitGroup *)wording->groups->pdata[i])->wait.ranks)
                *LIST_ADD(ranks) = *rank;
    if (ranks.items)
        qsort(ranks.items, ranks.len, sizeof *ranks.items, compare_ranks);
    return ranks;
}

static bool is_behind_in(const WaitGroup *group, const void *brief)
{
    return group->wait.role == WAIT_BEHIND && g_str_equal(group->brief, brief);
}

static void append_behind(GString *text, const Wording *wording)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    size_t left_out = 0;
    for (guint i = 0; i < wording->groups->len; i++) {
        const WaitGroup *group = wording->groups->pdata[i];
        if (group->wait.role != WAIT_BEHIND || g_hash_table_contains(shown, group->brief))
            continue;
        if (g_hash_table_size(shown) == MAX_BEHIND_SHOWN) {
            left_out += group->wait.ranks.len;
            continue;
        }
        g_hash_table_add(shown, group->brief);
        Integers ranks = merge_ranks(wording, is_behind_in, group->brief);
        append_ranks(text, &ranks);
        g_string_append_printf(text, " only wait%s behind them, in %s", ranks.len == 1 ? "s" : "",
                               group->brief);
        g_free(ranks.items);
    }
    if (left_out > 0)
        g_string_append_printf(text, "; and %zu more behind them", left_out);
}

/* Whether the waits already show that call. */
static bool is_pending(const World *world, int rank, const Operation *call)
{
    const RecordHeader *header = world->ranks[rank].record->header;
    const Operation *pending = header->operations;
    return call_ends_mpi(call->call) ||
           (header->operation_count > 0 && pending->kind == OPERATION_COLLECTIVE &&
            pending->comm == call->comm && pending->number == call->number);
}

/* A deadlock may come long after the collective that caused it. */
static void append_divergence(GString *text, const Wording *wording)
{
    for (guint i = 0; i < MIN(wording->groups->len, MAX_WAITS_KEPT); i++) {
        const StuckRank *stuck = ((const WaitGroup *)wording->groups->pdata[i])->first;
        Divergence found;
        if (!stuck->awaited ||
            !divergence_find(wording->world, (int[]){ stuck->rank, stuck->blocker }, 2, &found))
            continue;
        if (found.calls[0].call != found.calls[1].call &&
            is_pending(wording->world, found.ranks[0], &found.calls[0]) &&
            is_pending(wording->world, found.ranks[1], &found.calls[1]))
            continue;
        g_autofree char *divergence = divergence_word(wording->world, wording->lines, &found);
        g_string_append_printf(text, "; the %s", divergence);
        return;
    }
}

static bool is_as_important(const WaitGroup *group, const void *data)
{
    const StuckRank *first = data, *stuck = group->first;
    return stuck->role == first->role &&
           (!first->awaited || first->awaited->attendance || !stuck->awaited->attendance);
}

DeadlockReport deadlock_report(const World *world, const StuckRanks *stuck, SourceLines *lines,
                               const DeadlockContext *context)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(wait_group_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Wording wording = { world, lines, context, groups };
    FOR_EACH (rank, *stuck)
        add_rank(&wording, by_key, rank);
    g_ptr_array_sort_with_data(groups, more_important_first, &wording);

    GString *text = g_string_new(context->failure);
    append_role(text, &wording, WAIT_GONE, MAX_GONE_SHOWN);
    append_role(text, &wording, WAIT_IN_CYCLE, MAX_CYCLE_SHOWN);
    append_behind(text, &wording);
    append_divergence(text, &wording);
    DeadlockReport report = { g_string_free(text, FALSE) };
    report.culprits =
        merge_ranks(&wording, is_as_important, ((WaitGroup *)groups->pdata[0])->first);
    for (guint i = 0; i < MIN(groups->len, MAX_WAITS_KEPT); i++) {
        WaitGroup *group = groups->pdata[i];
        group->wait.waits_for = deadlock_awaited_ranks(world, group->first);
        *LIST_ADD(report.waits) = group->wait;
        group->wait = (RankWait){ 0 };
    }
    return report;
}

void deadlock_report_clear(DeadlockReport *report)
{
    fields_clear(&hang_type, &(Hang){ .summary = report->message, .waits = report->waits });
    g_free(report->culprits.items);
}

/* Calls that match */

static bool waits_in(const RankWaiting *waiting, const Operation *collective)
{
    FOR_EACH (awaited, waiting->operations)
        if (awaited->attendance && awaited->operation->comm == collective->comm &&
            awaited->operation->number == collective->number)
            return true;
    return false;
}

static char *word_matching_collective(const Waits *waits, const Operation *collective)
{
    const Members *members = world_members(waits->world, collective->comm);
    Integers inside = { 0 };
    FOR_EACH (member, members->known)
        if (waits_in(&waits->ranks[member->rank], collective))
            *LIST_ADD(inside) = member->rank;
    g_autofree char *call = word_operation(collective), *names = rank_set_name(&inside);
    g_free(inside.items);
    g_autofree char *all = members->size == 2 ? g_strdup("both ranks")
                                              : g_strdup_printf("all %u ranks", members->size);
    if (inside.len == members->size)
        return g_strdup_printf("%s %s in the same %s", inside.len == 1 ? names : all,
                               inside.len == 1 ? "is" : "are", call);
    return g_strdup_printf("%s %s still in an %s that %s have called", names,
                           inside.len == 1 ? "is" : "are", call, all);
}

char *word_matching_calls(const Waits *waits)
{
    const Operation *operation;
    int rank = waits_find_matched(waits, &operation);
    if (rank < 0)
        return NULL;
    g_autofree char *call = word_operation(operation);
    g_autofree char *fact =
        operation->kind == OPERATION_COLLECTIVE
            ? word_matching_collective(waits, operation)
            : g_strdup_printf("rank %d is in an %s whose %s has been called", rank, call,
                              operation->kind == OPERATION_SEND ? "receive" : "send");
    return g_strconcat(fact, ", so the calls agree; suspect the library or the network", NULL);
}
