#include "runner/calls/waits.h"

/* Every library buffers a message of this size. */
enum { ALWAYS_BUFFERED_BYTES = 256 };
/* Slower than any network that MPI is used on, and than a copy under a sanitizer. */
static const double SLOWEST_BYTES_PER_SECOND = 10e6;
static const double VALGRIND_SLOWDOWN = 20;

static void attendance_free(void *item)
{
    Attendance *attendance = item;
    g_free(attendance->absent.items);
    g_free(attendance->differing.items);
    g_free(attendance->awaited.items);
    g_free(attendance);
}

static const CollectiveStep *own_step(const RankCalls *rank, const Operation *collective)
{
    FOR_EACH (comm, rank->record->comms)
        if (comm->id == collective->comm)
            return comm_step(comm, collective->number);
    return NULL;
}

static Attendance *take_attendance(const Members *members, uint32_t number,
                                   const CollectiveStep *own)
{
    Attendance *attendance = g_new0(Attendance, 1);
    size_t agreeing = 0;
    FOR_EACH (member, members->known) {
        const CollectiveStep *step = comm_step(member->comm, number);
        bool is_absent = !comm_has_reached(member->comm, number);
        bool differs = !is_absent && own && step && step_digest(step) != step_digest(own);
        attendance->clashes |= differs && (step->operation.call != own->operation.call ||
                                           step->operation.peer != own->operation.peer);
        agreeing += own && step && !differs;
        if (is_absent || differs) {
            *LIST_ADD(*(is_absent ? &attendance->absent : &attendance->differing)) = member->rank;
            *LIST_ADD(attendance->awaited) = member->rank;
        }
    }
    attendance->all_agree = agreeing == members->size;
    return attendance;
}

/* Of a call that makes a communicator from a group, which only those have that have left it. */
static Attendance *take_group_attendance(const World *world, const RankCalls *rank, uint64_t comm)
{
    g_autofree bool *is_absent = g_new0(bool, world->size);
    FOR_EACH (member, rank->record->awaited)
        if (*member < (uint64_t)world->size && world->ranks[*member].state != CALLS_RUNNING)
            is_absent[*member] = world->ranks[*member].record->header->operations->comm != comm;
    FOR_EACH (member, world_members(world, comm)->known)
        is_absent[member->rank] = false;
    Attendance *attendance = g_new0(Attendance, 1);
    for (int member = 0; member < world->size; member++)
        if (is_absent[member])
            *LIST_ADD(attendance->absent) = *LIST_ADD(attendance->awaited) = member;
    return attendance;
}

/* Ranks in the same collective share one. */
static const Attendance *attendance_of(Waits *waits, int rank, const Operation *collective)
{
    const CollectiveStep *own = own_step(&waits->world->ranks[rank], collective);
    uint64_t key = own ? step_digest(own) : digest_mix(collective->comm, collective->number);
    Attendance *attendance = g_hash_table_lookup(waits->attendances, GSIZE_TO_POINTER(key));
    if (!attendance) {
        attendance =
            collective->call == CALL_Comm_create_group ||
                    collective->call == CALL_Comm_create_from_group
                ? take_group_attendance(waits->world, &waits->world->ranks[rank], collective->comm)
                : take_attendance(world_members(waits->world, collective->comm), collective->number,
                                  own);
        g_hash_table_insert(waits->attendances, GSIZE_TO_POINTER(key), attendance);
    }
    return attendance;
}

static AwaitedOperation await_collective(Waits *waits, int rank, const Operation *collective)
{
    const Attendance *attendance = attendance_of(waits, rank, collective);
    AwaitedOperation awaited = { collective, MATCH_UNSURE, attendance };
    /* Where the counts differ from rank to rank, nothing shows that they fit. */
    bool has_sizes = collective->bytes != BYTES_UNCHECKED || collective->call == CALL_Barrier ||
                     collective->call == CALL_Ibarrier;
    if (attendance->awaited.len > 0 && !(collective->flags & OPERATION_IS_LOCAL))
        awaited.match = MATCH_MISSING;
    else if (attendance->all_agree && has_sizes)
        awaited.match = MATCH_FOUND;
    awaited.may_end_alone =
        attendance->absent.len == 0 || !(collective->flags & OPERATION_SYNCHRONISES);
    return awaited;
}

static AwaitedOperation await_message(const Waits *waits, int rank, const Operation *message)
{
    AwaitedOperation awaited = { message, world_match_message(waits->world, rank, message) };
    awaited.may_end_alone =
        message->kind == OPERATION_SEND && !(message->flags & OPERATION_SYNCHRONISES);
    if (awaited.may_end_alone && awaited.match == MATCH_MISSING &&
        message->bytes <= ALWAYS_BUFFERED_BYTES && message->peer != rank)
        awaited.match = MATCH_UNSURE;
    return awaited;
}

static void add_operation(Waits *waits, int rank, const Operation *operation)
{
    *LIST_ADD(waits->ranks[rank].operations) =
        operation->kind == OPERATION_NONE         ? (AwaitedOperation){ operation, MATCH_FOUND }
        : operation->kind == OPERATION_COLLECTIVE ? await_collective(waits, rank, operation)
                                                  : await_message(waits, rank, operation);
}

static void add_requests(Waits *waits, int rank)
{
    const CallRecord *record = waits->world->ranks[rank].record;
    g_autoptr(GHashTable) by_handle = g_hash_table_new(g_int64_hash, g_int64_equal);
    FOR_EACH (request, record->requests)
        if (request->copies > 0)
            g_hash_table_insert(by_handle, (void *)&request->handle, (void *)request);
    FOR_EACH (handle, record->awaited) {
        const RequestRecord *request = g_hash_table_lookup(by_handle, handle);
        waits->ranks[rank].has_unknown |= !request;
        if (request && request_is_open(request))
            add_operation(waits, rank, &request->operation);
    }
}

static bool is_settled(const World *world, const RankCalls *rank, const RankWaiting *waiting,
                       double patience)
{
    double bytes = 0;
    FOR_EACH (awaited, waiting->operations) {
        const Operation *operation = awaited->operation;
        if (awaited->attendance && !awaited->attendance->clashes)
            bytes += (double)MAX(operation->bytes, 0) * world_members(world, operation->comm)->size;
        else if (awaited->match != MATCH_MISSING)
            bytes += (double)MAX(operation->bytes, 0);
    }
    double seconds = MAX(patience, bytes / SLOWEST_BYTES_PER_SECOND);
    return rank->had_turn &&
           rank->waited >= seconds * (rank->record->header->under_valgrind ? VALGRIND_SLOWDOWN : 1);
}

Waits *waits_new(const World *world, double patience)
{
    Waits *waits = g_new(Waits, 1);
    *waits = (Waits){ world, g_new0(RankWaiting, world->size),
                      g_hash_table_new_full(NULL, NULL, NULL, attendance_free) };
    for (int number = 0; number < world->size; number++) {
        const RankCalls *rank = &world->ranks[number];
        if (rank->state == CALLS_RUNNING)
            continue;
        const RecordHeader *header = rank->record->header;
        for (int i = 0; i < header->operation_count; i++)
            add_operation(waits, number, &header->operations[i]);
        if (header->operation_count == 0)
            add_requests(waits, number);
        waits->ranks[number].is_settled = is_settled(world, rank, &waits->ranks[number], patience);
    }
    return waits;
}

void waits_free(Waits *waits)
{
    if (!waits)
        return;
    for (int rank = 0; rank < waits->world->size; rank++)
        g_free(waits->ranks[rank].operations.items);
    g_hash_table_unref(waits->attendances);
    g_free(waits->ranks);
    g_free(waits);
}

/* NULL unless all of its operations are matched. */
static const Operation *first_matched(const RankWaiting *waiting)
{
    const Operation *first = NULL;
    FOR_EACH (awaited, waiting->operations) {
        if (awaited->match != MATCH_FOUND)
            return NULL;
        if (!first && awaited->operation->kind != OPERATION_NONE)
            first = awaited->operation;
    }
    return waiting->has_unknown ? NULL : first;
}

int waits_find_matched(const Waits *waits, const Operation **operation)
{
    int found = -1;
    for (int rank = 0; rank < waits->world->size; rank++) {
        const RankCalls *calls = &waits->world->ranks[rank];
        if (calls->state == CALLS_RUNNING || !calls->had_turn)
            return -1;
        const Operation *matched =
            found < 0 && waits->ranks[rank].is_settled ? first_matched(&waits->ranks[rank]) : NULL;
        if (matched) {
            found = rank;
            *operation = matched;
        }
    }
    return found;
}
