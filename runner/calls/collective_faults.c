/* Collectives that disagree. The digests of the tallies prove that they do. The steps that the
 * records keep whole usually show where, and otherwise the tallies' counts do. */
#include "runner/calls/call_faults.h"

#include "results/unchecked.h"

enum { MAX_LINES_NAMED = 4 };

/* The first difference */

typedef LIST_OF(CollectiveStep) Steps;

/* For a rank that has finalised, each communicator's last step is MPI_Finalize. */
static Steps list_steps(const CallRecord *record)
{
    Steps steps = { 0 };
    FOR_EACH (tally, record->tallies)
        if (tally->count > 0)
            *LIST_ADD(steps) = tally->first;
    FOR_EACH (comm, record->comms) {
        for (int i = 0; i < RECENT_STEPS; i++)
            if (comm->recent[i].operation.call != CALL_NONE)
                *LIST_ADD(steps) = comm->recent[i];
        Operation end = { comm->id, .place = record->header->place, .call = CALL_Finalize };
        if (record->header->phase >= PHASE_FINALISING)
            *LIST_ADD(steps) = (CollectiveStep){ end, comm->history };
    }
    return steps;
}

typedef struct {
    CollectiveStep step;
    int rank;
} OwnedStep;

/* Two steps with one history stand in the same place, after the same calls. */
bool divergence_find(const World *world, const int *ranks, int count, Divergence *found)
{
    g_autoptr(GHashTable) by_history =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    bool differs = false;
    for (int i = 0; i < count && !differs; i++) {
        int rank = ranks[i];
        Steps steps = list_steps(world->ranks[rank].record);
        FOR_EACH (step, steps) {
            OwnedStep *first = g_hash_table_lookup(by_history, &step->history);
            if (!first) {
                *(first = g_new(OwnedStep, 1)) = (OwnedStep){ *step, rank };
                g_hash_table_insert(by_history, &first->step.history, first);
            } else if (!differs && first->rank != rank &&
                       step_digest(&first->step) != step_digest(step)) {
                *found = (Divergence){ { first->rank, rank },
                                       { first->step.operation, step->operation } };
                differs = true;
            }
        }
        g_free(steps.items);
    }
    return differs;
}

static const char *name_difference(const Operation *one, const Operation *other)
{
    if (one->call != other->call)
        return "order or kind";
    if (one->peer != other->peer)
        return "root";
    return one->tag != other->tag       ? "operator"
           : one->bytes != other->bytes ? "size"
                                        : "order or size";
}

char *divergence_word(const World *world, SourceLines *lines, const Divergence *divergence)
{
    const int *ranks = divergence->ranks;
    const Operation *calls = divergence->calls;
    int first = ranks[1] < ranks[0], second = !first;
    g_autofree char *one = word_call(lines, world->ranks[ranks[first]].record, &calls[first]);
    g_autofree char *other = word_call(lines, world->ranks[ranks[second]].record, &calls[second]);
    return g_strdup_printf("collectives disagree in %s: rank %d calls %s where rank %d calls %s",
                           name_difference(&calls[0], &calls[1]), ranks[first], one, ranks[second],
                           other);
}

CallFault divergence_fault(const World *world, SourceLines *lines, const Divergence *divergence,
                           int culprit)
{
    int shown = divergence->ranks[1] == culprit;
    shown = divergence->calls[shown].call == CALL_Finalize ? !shown : shown;
    const CallRecord *record = world->ranks[divergence->ranks[shown]].record;
    return (CallFault){ divergence_word(world, lines, divergence), culprit,
                        source_lines_frames(lines, record, divergence->calls[shown].place) };
}

/* A difference in the middle of a loop */

typedef struct {
    uint64_t count, digest;
} Sum;

static bool is_alike(const CollectiveTally *one, const CollectiveTally *other, bool by_call)
{
    const Operation *a = &one->first.operation, *b = &other->first.operation;
    return one->group == other->group &&
           (by_call ? a->call == b->call : collective_signature(a) == collective_signature(b));
}

/* With `same_caller`, only of the calls from the same address. */
static Sum sum_alike(const CallRecord *record, const CollectiveTally *like, bool by_call,
                     bool same_caller)
{
    const CallPlace address = ((CallPlace)1 << PLACE_MODULE_SHIFT) - 1;
    Sum sum = { 0 };
    FOR_EACH (tally, record->tallies) {
        if (!is_alike(tally, like, by_call) ||
            (same_caller &&
             ((tally->first.operation.place ^ like->first.operation.place) & address)))
            continue;
        sum.count += tally->count;
        sum.digest += tally->digest;
    }
    return sum;
}

static bool has_mixed(const CallRecord *record)
{
    FOR_EACH (tally, record->tallies)
        if (tally->is_mixed)
            return true;
    return false;
}

/* The call that best shows how a rank differs from another: one that it makes more often, or else
 * in other places of the sequence. It is unlike `unlike`, if any is. NULL if there is none. */
static const CollectiveTally *find_odd_tally(const CallRecord *own, const CallRecord *other,
                                             uint64_t group, const CollectiveTally *unlike)
{
    bool by_call = has_mixed(own) || has_mixed(other);
    const CollectiveTally *best = NULL;
    int best_score = 0;
    FOR_EACH (tally, own->tallies) {
        if (tally->group != group || tally->count == 0)
            continue;
        Sum mine = sum_alike(own, tally, by_call, false),
            its = sum_alike(other, tally, by_call, false);
        Sum here = sum_alike(own, tally, by_call, true),
            there = sum_alike(other, tally, by_call, true);
        int score = 1 + 16 * (mine.count > its.count) + 8 * (here.count > there.count) +
                    4 * (mine.count < its.count) * !!unlike * (here.count < there.count) +
                    2 * (here.digest != there.digest) +
                    (unlike && !is_alike(tally, unlike, by_call));
        if (mine.digest != its.digest && score > best_score) {
            best = tally;
            best_score = score;
        }
    }
    return best;
}

/* Of those that have all of `flags`. */
static uint64_t count_calls(const CallRecord *record, uint64_t group, unsigned flags)
{
    uint64_t count = 0;
    FOR_EACH (tally, record->tallies)
        count += tally->group == group && (tally->first.operation.flags & flags) == flags
                     ? tally->count
                     : 0;
    return count;
}

static CallFault describe_by_tallies(const World *world, SourceLines *lines, uint64_t group,
                                     int odd, int usual)
{
    bool has_more = count_calls(world->ranks[odd].record, group, 0) >=
                    count_calls(world->ranks[usual].record, group, 0);
    int ranks[] = { has_more ? odd : usual, has_more ? usual : odd };
    const CallRecord *more = world->ranks[ranks[0]].record, *fewer = world->ranks[ranks[1]].record;
    uint64_t surplus = count_calls(more, group, 0) - count_calls(fewer, group, 0);
    const CollectiveTally *one = find_odd_tally(more, fewer, group, NULL);
    const CollectiveTally *other = find_odd_tally(fewer, more, group, one);
    Operation end = { .place = fewer->header->place, .call = CALL_Finalize };
    Divergence divergence = { { ranks[0], ranks[1] },
                              { one ? one->first.operation : end,
                                other ? other->first.operation : end } };
    CallFault fault = { NULL, odd, source_lines_frames(lines, more, divergence.calls[0].place) };
    if (surplus == 0) {
        fault.summary = divergence_word(world, lines, &divergence);
        return fault;
    }
    g_autofree char *call = word_call(lines, more, &divergence.calls[0]);
    fault.summary = g_strdup_printf("collectives disagree in order or kind: rank %d calls %s more "
                                    "often than rank %d, which makes %" G_GUINT64_FORMAT " fewer",
                                    ranks[0], call, ranks[1], surplus);
    return fault;
}

/* The groups */

typedef struct {
    int rank;
    uint64_t digest;
} GroupMember;

typedef struct {
    uint64_t id;
    int64_t size;
    LIST_OF(GroupMember) members;
    uint64_t surpluses[CALL_COUNT]; /* they wrap, since a damaged record may hold any number */
} Group;

static void group_free(void *group)
{
    g_free(((Group *)group)->members.items);
    g_free(group);
}

/* In the order in which they are first met. */
static GPtrArray *gather_groups(const World *world)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (int rank = 0; rank < world->size; rank++) {
        const CallRecord *record = world->ranks[rank].record;
        if (world->ranks[rank].state != CALLS_GONE || (record->header->lost & LOST_TALLIES))
            continue;
        FOR_EACH (tally, record->tallies) {
            Group *group = g_hash_table_lookup(by_id, &tally->group);
            if (!group) {
                g_ptr_array_add(groups, group = g_new0(Group, 1));
                group->id = tally->group;
                g_hash_table_insert(by_id, &group->id, group);
            }
            if (group->members.len == 0 ||
                group->members.items[group->members.len - 1].rank != rank)
                LIST_ADD(group->members)->rank = rank;
            if (tally->count == 0)
                group->size = tally->first.operation.bytes;
            group->members.items[group->members.len - 1].digest += tally->digest;
            group->surpluses[tally->first.operation.call % CALL_COUNT] += (uint64_t)tally->surplus;
        }
    }
    return groups;
}

/* The first of the majority, if there is one (Boyer and Moore's vote). */
static const GroupMember *find_usual(const Group *group)
{
    const GroupMember *usual = group->members.items;
    size_t lead = 0;
    FOR_EACH (member, group->members) {
        usual = lead == 0 ? member : usual;
        lead += member->digest == usual->digest ? 1 : -1;
    }
    const GroupMember *first = group->members.items;
    while (first->digest != usual->digest)
        first++;
    return first;
}

/* A barrier cannot end without all ranks. So one that has made fewer of them, and nothing in their
 * place, has made calls past the observer, as through a handle of dlopen. */
static bool has_unseen_calls(const CallRecord *one, const CallRecord *other, uint64_t group)
{
    uint64_t missing = count_calls(one, group, 0) - count_calls(other, group, 0);
    return missing != 0 && missing == count_calls(one, group, OPERATION_SYNCHRONISES) -
                                          count_calls(other, group, OPERATION_SYNCHRONISES);
}

/* Returns whether they agree. */
static bool compare_members(const World *world, SourceLines *lines, const Group *group,
                            CallFaults *faults)
{
    const GroupMember *usual = find_usual(group);
    FOR_EACH (odd, group->members) {
        if (odd->digest == usual->digest)
            continue;
        if (has_unseen_calls(world->ranks[odd->rank].record, world->ranks[usual->rank].record,
                             group->id))
            return false;
        Divergence divergence;
        bool is_found = divergence_find(world, (int[]){ odd->rank, usual->rank }, 2, &divergence);
        call_faults_add(faults, is_found ? divergence_fault(world, lines, &divergence, odd->rank)
                                         : describe_by_tallies(world, lines, group->id, odd->rank,
                                                               usual->rank));
        return false;
    }
    return true;
}

/* Counts that differ from rank to rank */

static bool is_of(const CollectiveTally *tally, const Group *group, unsigned call)
{
    return tally->group == group->id && tally->first.operation.call == call;
}

/* The history of the first of those calls whose tallies do not add up; 0 if none stands out. */
static uint64_t find_unbalanced(const World *world, const Group *group, unsigned call)
{
    FOR_EACH (candidate, world->ranks[group->members.items[0].rank].record->tallies) {
        if (!is_of(candidate, group, call))
            continue;
        uint64_t surplus = 0;
        FOR_EACH (member, group->members)
            FOR_EACH (tally, world->ranks[member->rank].record->tallies)
                if (tally->first.history == candidate->first.history)
                    surplus += (uint64_t)tally->surplus;
        if (surplus != 0)
            return candidate->first.history;
    }
    return 0;
}

static CallFault describe_surplus(const World *world, SourceLines *lines, const Group *group,
                                  unsigned call)
{
    int64_t surplus = MAX((int64_t)group->surpluses[call], -G_MAXINT64);
    g_autofree char *bytes = word_bytes(ABS(surplus));
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "collectives disagree in size: in %s the ranks send %s %s than they expect",
                    call_name(call), bytes, surplus > 0 ? "more" : "less");
    uint64_t history = find_unbalanced(world, group, call);
    CallFault fault = { .frames = source_lines_frames(lines, NULL, 0) };
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    int count = 0;
    FOR_EACH (member, group->members) {
        const CallRecord *record = world->ranks[member->rank].record;
        FOR_EACH (tally, record->tallies) {
            if (!is_of(tally, group, call) || (history && tally->first.history != history))
                continue;
            const Backtrace *frames =
                source_lines_frames(lines, record, tally->first.operation.place);
            if ((!g_hash_table_add(named, (void *)frames) && count >= 2) ||
                count == MAX_LINES_NAMED)
                continue;
            if (count == 0)
                fault = (CallFault){ NULL, member->rank, frames };
            g_autofree char *place = word_frames(frames);
            g_string_append_printf(text, "%s rank %d%s", count++ ? "," : "; see", member->rank,
                                   place);
        }
    }
    fault.summary = g_string_free(text, FALSE);
    return fault;
}

/* Datatypes */

static void compare_datatypes(const World *world, SourceLines *lines, CallFaults *faults)
{
    g_autoptr(GHashTable) first_seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    for (int rank = 0; rank < world->size; rank++) {
        const CallRecord *record = world->ranks[rank].record;
        if (world->ranks[rank].state != CALLS_GONE)
            continue;
        FOR_EACH (tally, record->tallies) {
            const CollectiveStep *own = &tally->first, *other;
            if (own->operation.datatype == 0)
                continue;
            if (!(other = g_hash_table_lookup(first_seen, &own->history))) {
                g_hash_table_insert(first_seen, (void *)&own->history, (void *)own);
                g_hash_table_insert(owners, (void *)own, GINT_TO_POINTER(rank));
            }
            if (!other || other->operation.datatype == own->operation.datatype ||
                step_digest(other) != step_digest(own))
                continue;
            int owner = GPOINTER_TO_INT(g_hash_table_lookup(owners, other));
            const Backtrace *frames = source_lines_frames(lines, record, own->operation.place);
            g_autofree char *its = word_datatype(other->operation.datatype);
            g_autofree char *there =
                word_place(lines, world->ranks[owner].record, other->operation.place);
            g_autofree char *mine = word_datatype(own->operation.datatype),
                            *here = word_frames(frames);
            char *summary = g_strdup_printf(
                NOTE_OF_DATATYPES "in %s rank %d has %s%s, and rank %d %s%s",
                call_name(own->operation.call), owner, its, there, rank, mine, here);
            call_faults_add(faults, (CallFault){ summary, rank, frames, true });
        }
    }
}

void call_faults_of_collectives(const World *world, SourceLines *lines, CallFaults *faults)
{
    g_autoptr(GPtrArray) groups = gather_groups(world);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        if (!compare_members(world, lines, group, faults) ||
            (int64_t)group->members.len != group->size)
            continue;
        for (unsigned call = 0; call < CALL_COUNT; call++)
            if (group->surpluses[call] != 0)
                call_faults_add(faults, describe_surplus(world, lines, group, call));
    }
    compare_datatypes(world, lines, faults);
}
