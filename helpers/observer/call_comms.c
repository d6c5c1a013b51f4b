/* Communicators and windows. Their handles differ from rank to rank, so each gets an identity from
 * what its ranks all know: its parent, how many that has had, and its members. */
#include "helpers/observer/call.h"

#include <stdlib.h>

enum { BUCKETS = 256, ORIGIN_SLOTS = 256 };

static Comm *buckets[BUCKETS];
static bool slot_is_taken[MAX_COMMS];

static Comm **link_to(Word handle)
{
    Comm **link = &buckets[digest_mix(0, handle) % BUCKETS];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static Comm *world;

Comm *comm_find(Word handle)
{
    handle = handle_of(handle);
    return handle == mpi.world ? world : *link_to(handle);
}

void comm_release(Comm *comm)
{
    if (--comm->references > 0)
        return;
    if (comm->record != &comm->spare_record)
        slot_is_taken[comm->record - recorder.comms] = false;
    free(comm->peers);
    free(comm);
}

static void forget(Word handle)
{
    Comm **link = link_to(handle), *comm = *link;
    if (comm && comm != world) {
        *link = comm->next;
        recorder_forget_repeats();
        comm_release(comm);
    }
}

/* In turn, so that those which were freed last stay longest. NULL if all are in use. */
static CommRecord *take_slot(void)
{
    static unsigned turn;
    for (int tries = 0; tries < MAX_COMMS; tries++) {
        unsigned slot = turn++ % MAX_COMMS;
        if (slot_is_taken[slot])
            continue;
        slot_is_taken[slot] = true;
        if (slot >= recorder.header->lengths[TABLE_COMMS])
            recorder.header->lengths[TABLE_COMMS] = slot + 1;
        return &recorder.comms[slot];
    }
    return NULL;
}

/* Takes the draft's peers. */
static Comm *add(const Comm *draft)
{
    Comm *comm = malloc(sizeof *comm);
    if (!comm) {
        free(draft->peers);
        recorder_lose(LOST_ALL);
        return NULL;
    }
    forget(draft->handle);
    *comm = *draft;
    comm->references = 1;
    comm->children = 0;
    comm->next = NULL;
    *link_to(comm->handle) = comm;
    comm->record = take_slot();
    if (!comm->record)
        comm->record = &comm->spare_record;
    int members = comm->size + (comm->is_inter ? comm->peer_count : 0);
    *comm->record = (CommRecord){ comm->id, comm->id, (uint32_t)members };
    collectives_add_group(comm);
    return comm;
}

/* Members */

/* Their order does not count, so that both sides of an intercommunicator agree. */
static uint64_t digest_members(const int *ranks, int count)
{
    uint64_t digest = 0;
    for (int i = 0; i < count; i++)
        digest += digest_mix(digest_mix(0, 1 + (uint64_t)(ranks ? ranks[i] : i)), 0);
    return digest;
}

/* The caller frees the result, which is NULL if a member is of another world. */
static int *world_ranks(Word group, int count)
{
    int *own = calloc(count, sizeof *own), *ranks = calloc(count, sizeof *ranks);
    Word all = 0;
    for (int i = 0; own && i < count; i++)
        own[i] = i;
    bool known = own && ranks && mpi_world_group(&all) &&
                 PMPI(Group_translate_ranks, group, (Word)count, (Word)own, all, (Word)ranks) == 0;
    if (!known)
        recorder_lose(LOST_ALL);
    for (int i = 0; known && i < count; i++)
        known = ranks[i] >= 0 && ranks[i] < mpi.size;
    if (all)
        PMPI(Group_free, (Word)&all);
    free(own);
    if (!known)
        free(ranks);
    return known ? ranks : NULL;
}

/* Fills in all but the identity, with local calls alone. */
static bool ask_about(Comm *comm)
{
    int is_inter = 0;
    Word group = 0;
    PMPI(Comm_test_inter, comm->handle, (Word)&is_inter);
    PMPI(Comm_rank, comm->handle, (Word)&comm->rank);
    PMPI(Comm_size, comm->handle, (Word)&comm->size);
    if (comm->size < 1 || PMPI(Comm_group, comm->handle, (Word)&group) != 0)
        return false;
    comm->is_inter = is_inter;
    comm->peer_count = comm->size;
    comm->peers = world_ranks(group, comm->size);
    PMPI(Group_free, (Word)&group);
    if (!comm->peers)
        return false;
    comm->group = digest_members(comm->peers, comm->size);
    if (!is_inter)
        return true;
    free(comm->peers);
    group = 0;
    PMPI(Comm_remote_size, comm->handle, (Word)&comm->peer_count);
    PMPI(Comm_remote_group, comm->handle, (Word)&group);
    comm->peers = world_ranks(group, comm->peer_count);
    PMPI(Group_free, (Word)&group);
    if (comm->peers)
        comm->group += digest_members(comm->peers, comm->peer_count);
    return comm->peers != NULL;
}

static bool copy_members(Comm *comm, const Comm *parent)
{
    Word handle = comm->handle;
    *comm = *parent;
    comm->handle = handle;
    if (!parent->peers)
        return true;
    comm->peers = calloc(parent->peer_count, sizeof *comm->peers);
    if (comm->peers)
        memcpy(comm->peers, parent->peers, parent->peer_count * sizeof *comm->peers);
    else
        recorder_lose(LOST_ALL);
    return comm->peers != NULL;
}

bool comms_start(void)
{
    uint64_t everyone = digest_members(NULL, mpi.size);
    world = add(&(Comm){ mpi.world, WORLD_ID, everyone, mpi.rank, mpi.size, mpi.size });
    Comm self = { recorder.abi.comm_self, .size = 1, .peer_count = 1 };
    self.peers = malloc(sizeof *self.peers);
    if (!self.peers)
        return false;
    *self.peers = mpi.rank;
    self.group = digest_members(self.peers, 1);
    self.id = digest_mix(2, self.group);
    return add(&self) && world;
}

/* The handlers */

/* These calls are not made by all of one parent, so they are counted for each set of members.
 * Threads might make them in any order. */
static uint64_t identify_by_members(const Call *call, uint64_t group)
{
    static struct {
        uint64_t origin;
        uint32_t count;
    } origins[ORIGIN_SLOTS];
    uint64_t origin = digest_mix(call->id, group);
    size_t slot = 0;
    while (slot + 1 < ORIGIN_SLOTS && origins[slot].count > 0 && origins[slot].origin != origin)
        slot++;
    if (slot + 1 == ORIGIN_SLOTS || recorder.header->threads > 0)
        recorder_lose(LOST_ALL);
    origins[slot].origin = origin;
    return digest_mix(origin, ++origins[slot].count);
}

static Comm *find_parent(const Call *call, uint32_t *number)
{
    recorder_begin();
    Comm *parent = comm_find(call->args[call->index]);
    *number = parent ? parent->children++ : 0;
    recorder_end();
    return parent;
}

static void add_child(const Call *call, const Comm *parent, uint32_t number, bool is_copy)
{
    Comm child = { handle_at(call->args[call->form], 0) };
    bool has_own_members = call->id == CALL_Intercomm_create;
    if (!child.handle || child.handle == recorder.abi.comm_null || (!parent && !has_own_members) ||
        !(is_copy && parent ? copy_members(&child, parent) : ask_about(&child)))
        return;
    recorder_begin();
    child.id = has_own_members ? identify_by_members(call, child.group)
                               : digest_mix(digest_mix(parent->id, number), child.group);
    add(&child);
    recorder_end();
}

int call_create_comm(Call *call)
{
    uint32_t number;
    Comm *parent = find_parent(call, &number);
    int status =
        call->id == CALL_Comm_idup ? call_start_collective(call) : collectives_run(call, parent);
    if (status == 0)
        add_child(call, parent, number,
                  call->id == CALL_Comm_dup || call->id == CALL_Comm_dup_with_info ||
                      call->id == CALL_Comm_idup);
    return status;
}

/* The other members have no communicator in common yet, so the record lists them. */
int call_create_from_group(Call *call)
{
    Word group = handle_of(call->args[call->index]);
    Comm child = { .rank = -1 };
    if (group && group != recorder.abi.group_null &&
        PMPI(Group_size, group, (Word)&child.size) == 0)
        PMPI(Group_rank, group, (Word)&child.rank);
    if (child.rank < 0 || !(child.peers = world_ranks(group, child.size)))
        return call_pass_on(call);
    child.peer_count = child.size;
    child.group = digest_members(child.peers, child.size);
    RecordHeader *header = recorder_begin();
    child.id = identify_by_members(call, child.group);
    header->operations[0] = (Operation){
        child.id, BYTES_UNCHECKED,      call->place,           0, ROOT_NONE, REDUCTION_NONE,
        call->id, OPERATION_COLLECTIVE, OPERATION_SYNCHRONISES
    };
    header->lengths[TABLE_AWAITED] = child.size < MAX_REQUESTS ? child.size : MAX_REQUESTS;
    for (uint32_t i = 0; i < header->lengths[TABLE_AWAITED]; i++)
        recorder.awaited[i] = child.peers[i];
    /* A member that seems to have left MPI may be between two sessions. */
    if (mpi.sessions_opened > 1 && call->id == CALL_Comm_create_from_group)
        recorder_end();
    else
        recorder_end_waiting(call, 1);
    int status = call_pass_on(call);
    recorder_begin();
    child.handle = status == 0 ? handle_at(call->args[call->form], 0) : recorder.abi.comm_null;
    if (child.handle != recorder.abi.comm_null)
        add(&child);
    else
        free(child.peers);
    recorder_end();
    return status;
}

int call_create_window(Call *call)
{
    uint32_t number;
    Comm *parent = find_parent(call, &number);
    int status = collectives_run(call, parent);
    if (status == 0)
        add_child(call, parent, number, true);
    return status;
}

/* Its attributes' callbacks may still use it. Another thread may get its handle as soon as it is
 * free, so only the same communicator is forgotten. */
int call_free_comm(Call *call)
{
    Word handle = call->args[0] ? handle_at(call->args[0], 0) : 0;
    recorder_begin();
    const Comm *comm = comm_find(handle);
    uint64_t id = comm ? comm->id : 0;
    recorder_end();
    bool was_inside = call_set_aside(false);
    int status = call_pass_on(call);
    call_set_aside(was_inside);
    recorder_begin();
    comm = comm_find(handle);
    if (status == 0 && comm && comm->id == id)
        forget(handle);
    recorder_end();
    return status;
}

int call_fence(Call *call)
{
    recorder_begin();
    Comm *window = comm_find(call->args[call->index]);
    recorder_end();
    return collectives_run(call, window);
}

int call_free_window(Call *call)
{
    recorder_begin();
    Comm **link = link_to(call->args[0] ? handle_at(call->args[0], 0) : 0), *window = *link;
    if (window)
        *link = window->next;
    recorder_end();
    int status = collectives_run(call, window);
    recorder_begin();
    if (window)
        comm_release(window);
    recorder_end();
    return status;
}
