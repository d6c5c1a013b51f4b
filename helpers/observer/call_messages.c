/* Point-to-point calls. A message counts as sent when its send begins, and as received when its
 * receive has ended, so the difference is never less than what is under way. */
#include "helpers/observer/call_repeats.h"

#include <stdlib.h>

enum { CHANNEL_SLOTS = 2 * MAX_CHANNELS };

/* Places in the record's tables, from 1. */
static uint16_t channel_slots[CHANNEL_SLOTS];
static uint32_t *peer_slots;

bool messages_start(void)
{
    peer_slots = calloc(mpi.size, sizeof *peer_slots);
    return peer_slots != NULL;
}

static inline PeerRecord *peer_record(int peer)
{
    if (!peer_slots[peer]) {
        peer_slots[peer] = ++recorder.header->lengths[TABLE_PEERS];
        recorder.peers[peer_slots[peer] - 1].peer = peer;
    }
    return &recorder.peers[peer_slots[peer] - 1];
}

/* NULL if there is no room for it. */
static inline ChannelRecord *channel_of(uint64_t comm, int peer, int tag, bool receives)
{
    unsigned class = (unsigned)tag % TAG_CLASSES;
    size_t slot = digest_mix(comm, (uint64_t)peer << 8 | class << 1 | receives) % CHANNEL_SLOTS;
    for (; channel_slots[slot]; slot = (slot + 1) % CHANNEL_SLOTS) {
        ChannelRecord *channel = &recorder.channels[channel_slots[slot] - 1];
        if (channel->comm == comm && channel->peer == peer && channel->receives == receives &&
            (channel->last_tag == tag || (unsigned)channel->last_tag % TAG_CLASSES == class))
            return channel;
    }
    uint32_t *length = &recorder.header->lengths[TABLE_CHANNELS];
    if (*length >= (comm == WORLD_ID ? MAX_CHANNELS : MAX_CHANNELS / 4 * 3)) {
        uint32_t lost = comm == WORLD_ID ? LOST_CHANNELS | LOST_WORLD_CHANNELS : LOST_CHANNELS;
        if (lost & ~recorder.header->lost)
            recorder_lose(lost);
        return NULL;
    }
    recorder.channels[*length] =
        (ChannelRecord){ comm, .peer = peer, .last_tag = tag, .receives = receives };
    channel_slots[slot] = ++*length;
    return &recorder.channels[*length - 1];
}

/* Returns the message's number in its channel, or 0. */
static inline uint32_t count(const Operation *message, int peer, int tag, bool receives)
{
    PeerRecord *totals = peer_record(peer);
    uint32_t number = ++*(receives ? &totals->received : &totals->sent);
    ChannelRecord *channel = channel_of(message->comm, peer, tag, receives);
    if (!channel)
        return 0;
    if (!(channel->datatypes >> message->datatype & 1)) {
        channel->datatypes |= 1U << message->datatype;
        channel->datatype = message->datatype;
        channel->datatype_place = message->place;
    }
    channel->has_several_tags |= channel->last_tag != tag;
    return channel_add(channel, message, tag, number);
}

/* For a message that has been counted. */
static void keep(Call *call, const Operation *message)
{
    if (!call->repeat || message->kind == OPERATION_NONE || is_wildcard(message))
        return;
    ChannelRecord *channel =
        channel_of(message->comm, message->peer, message->tag, message->kind == OPERATION_RECEIVE);
    *call->repeat =
        (Repeat){ .operation = *message, .channel = channel, .totals = peer_record(message->peer) };
    call->is_kept = channel != NULL;
}

void messages_count_send(Operation *send)
{
    if (send->kind == OPERATION_SEND)
        send->number = count(send, send->peer, send->tag, false);
}

void messages_number_receive(Operation *receive)
{
    receive->number = recorder.header->threads > 0 ? 0 : ++recorder.receives;
}

void messages_count_receive(const Operation *receive, const Comm *comm, const int *status)
{
    if (receive->kind != OPERATION_RECEIVE)
        return;
    int peer = receive->peer, tag = receive->tag;
    if (peer == PEER_ANY) {
        peer = status[recorder.abi.status_source];
        peer = peer < 0 || peer >= comm->peer_count ? -1 : comm->peers ? comm->peers[peer] : peer;
    }
    if (tag == TAG_ANY)
        tag = status[recorder.abi.status_source + 1];
    if (peer < 0 || tag < 0)
        recorder_lose(LOST_MESSAGES);
    else
        count(receive, peer, tag, true);
}

/* Describing a call */

/* From the peer and the tag, which follow each other. False if MPI will refuse them. */
static inline bool set_envelope(Operation *operation, const Call *call, const Comm *comm,
                                OperationKind kind, int peer_index)
{
    int peer = (int)call->args[peer_index], tag = (int)call->args[peer_index + 1];
    bool is_any_tag = tag == recorder.abi.any_tag;
    *operation = (Operation){ comm->id, .place = call->place, .tag = is_any_tag ? TAG_ANY : tag,
                              .call = call->id, .kind = kind };
    if (peer >= 0 && peer < comm->peer_count)
        operation->peer = comm->peers ? comm->peers[peer] : peer;
    else if (peer == recorder.abi.any_source && kind != OPERATION_SEND)
        operation->peer = PEER_ANY;
    else if (peer == recorder.abi.proc_null)
        operation->kind = OPERATION_NONE;
    else
        return false;
    return operation->kind == OPERATION_NONE || tag >= 0 || (is_any_tag && kind != OPERATION_SEND);
}

static inline bool describe_send(Operation *send, const Call *call, const Comm *comm, int mode)
{
    if (!comm || !set_envelope(send, call, comm, OPERATION_SEND, 3))
        return false;
    operation_set_data(send, call_count(call, 1), call->args[2]);
    if (mode == SENDS_SYNCHRONOUS || (mode == SENDS_STANDARD && recorder.strict))
        send->flags = OPERATION_SYNCHRONISES;
    else if (mode == SENDS_BUFFERED)
        send->flags = OPERATION_IS_LOCAL;
    return true;
}

static inline bool describe_receive(Operation *receive, const Call *call, const Comm *comm,
                                    int count_index, int peer_index)
{
    if (!comm || !set_envelope(receive, call, comm, OPERATION_RECEIVE, peer_index))
        return false;
    operation_set_data(receive, call_count(call, count_index), call->args[count_index + 1]);
    messages_number_receive(receive);
    return true;
}

/* For a call that is not described. If MPI accepts it on a known communicator, a message is missed.
 */
static int pass_on_unrecorded(const Call *call, const Comm *comm)
{
    recorder_end();
    if (comm)
        recorder_lose(LOST_MESSAGES);
    return call_pass_on(call);
}

/* Strict checks */

/* A message too long for an int is never buffered. */
static bool must_synchronise(const Call *call, const Operation *send, int mode)
{
    return recorder.strict && mode == SENDS_STANDARD && send->kind == OPERATION_SEND &&
           call_count(call, 1) <= INT_MAX;
}

static int send_synchronously(const Call *call)
{
    const Word *a = call->args;
    if (call->id == CALL_Send)
        return PMPI(Ssend, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (call->id == CALL_Isend)
        return PMPI(Issend, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    return PMPI(Ssend_init, a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

static int exchange_synchronously(const Call *call)
{
    const Word *a = call->args;
    Word request = 0;
    int status = PMPI(Issend, a[0], a[1], a[2], a[3], a[4], a[10], (Word)&request);
    if (status != 0)
        return status;
    status = PMPI(Recv, a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
    int sent = status == 0 ? PMPI(Wait, (Word)&request, recorder.abi.ignored_status)
                           : PMPI(Request_free, (Word)&request);
    return status != 0 ? status : sent;
}

/* The handlers */

int call_send(Call *call)
{
    Operation *send = recorder_begin()->operations;
    const Comm *comm = comm_find(call->args[5]);
    if (!describe_send(send, call, comm, call->form))
        return pass_on_unrecorded(call, comm);
    messages_count_send(send);
    keep(call, send);
    bool synchronises = must_synchronise(call, send, call->form);
    recorder_end_waiting(call, 1);
    int status = synchronises ? send_synchronously(call) : call_pass_on(call);
    recorder_begin();
    recorder_end();
    return status;
}

int call_start_send(Call *call)
{
    Operation send;
    recorder_begin();
    const Comm *comm = comm_find(call->args[5]);
    if (!describe_send(&send, call, comm, call->form))
        return pass_on_unrecorded(call, comm);
    recorder_end();
    int status =
        must_synchronise(call, &send, call->form) ? send_synchronously(call) : call_pass_on(call);
    if (status != 0)
        return status;
    recorder_begin();
    send.flags |= call->index ? OPERATION_IS_PERSISTENT : OPERATION_IS_ACTIVE;
    if (!call->index)
        messages_count_send(&send);
    requests_add(call->args[6], &send, NULL);
    recorder_end();
    return 0;
}

/* Passes on a call that receives, with a status of our own where a wildcard needs one, and counts
 * the message if `found` is NULL or comes to be set. The caller holds a reference to `comm`. */
static inline int finish_receive(Call *call, int (*pass_on)(const Call *), const Operation *receive,
                                 Comm *comm, int status_index, const int *found)
{
    _Alignas(Word) int own_status[LARGEST_STATUS_INTS];
    Word given = call->args[status_index];
    if (is_wildcard(receive) && given == recorder.abi.ignored_status)
        call->args[status_index] = (Word)own_status;
    int status = pass_on(call);
    recorder_begin();
    if (status == 0 && (!found || *found)) {
        messages_count_receive(receive, comm, (const int *)call->args[status_index]);
        keep(call, receive);
    }
    comm_release(comm);
    recorder_end();
    call->args[status_index] = given;
    return status;
}

int call_receive(Call *call)
{
    Operation receive;
    RecordHeader *header = recorder_begin();
    Comm *comm = comm_find(call->args[5]);
    if (!describe_receive(&receive, call, comm, 1, 3))
        return pass_on_unrecorded(call, comm);
    header->operations[0] = receive;
    comm->references++;
    recorder_end_waiting(call, 1);
    return finish_receive(call, call_pass_on, &receive, comm, 6, NULL);
}

int call_start_receive(Call *call)
{
    int status = call_pass_on(call);
    Operation receive;
    recorder_begin();
    Comm *comm = status == 0 ? comm_find(call->args[5]) : NULL;
    if (describe_receive(&receive, call, comm, 1, 3)) {
        receive.flags = call->index ? OPERATION_IS_PERSISTENT : OPERATION_IS_ACTIVE;
        requests_add(call->args[6], &receive, comm);
    } else if (comm) {
        recorder_lose(LOST_MESSAGES);
    }
    recorder_end();
    return status;
}

int call_exchange(Call *call)
{
    Operation receive;
    RecordHeader *header = recorder_begin();
    Comm *comm = comm_find(call->args[call->index]);
    /* With one buffer for both, the send cannot simply be made synchronous. */
    int mode = call->id == CALL_Sendrecv && call_count(call, call->form) <= INT_MAX ? SENDS_STANDARD
                                                                                    : SENDS_READY;
    if (!describe_send(&header->operations[1], call, comm, mode) ||
        !describe_receive(&receive, call, comm, call->form, call->index - 2))
        return pass_on_unrecorded(call, comm);
    messages_count_send(&header->operations[1]);
    header->operations[0] = receive;
    bool synchronises = must_synchronise(call, &header->operations[1], mode);
    comm->references++;
    recorder_end_waiting(call, 2);
    return finish_receive(call, synchronises ? exchange_synchronously : call_pass_on, &receive,
                          comm, call->index + 1, NULL);
}

/* Its request stands for the receive alone. Its status is not defined, so a wildcard is lost. */
int call_start_exchange(Call *call)
{
    int status = call_pass_on(call);
    Operation send, receive;
    recorder_begin();
    Comm *comm = status == 0 ? comm_find(call->args[call->index]) : NULL;
    if (describe_send(&send, call, comm, SENDS_READY) &&
        describe_receive(&receive, call, comm, call->form, call->index - 2) &&
        !is_wildcard(&receive)) {
        messages_count_send(&send);
        receive.flags = OPERATION_IS_ACTIVE;
        requests_add(call->args[call->index + 1], &receive, comm);
    } else if (comm) {
        recorder_lose(LOST_MESSAGES);
    }
    recorder_end();
    return status;
}

/* A matched probe takes the message from every other receive, so it counts as received. */
int call_probe(Call *call)
{
    Operation probe;
    RecordHeader *header = recorder_begin();
    Comm *comm = comm_find(call->args[2]);
    OperationKind kind = call->id == CALL_Probe ? OPERATION_PROBE : OPERATION_RECEIVE;
    if (!comm || !set_envelope(&probe, call, comm, kind, 0))
        return pass_on_unrecorded(call, comm);
    messages_number_receive(&probe);
    header->operations[0] = probe;
    comm->references++;
    bool polls = call->id == CALL_Improbe;
    if (polls)
        recorder_end();
    else
        recorder_end_waiting(call, 1);
    return finish_receive(call, call_pass_on, &probe, comm, call->index,
                          polls ? (const int *)call->args[3] : NULL);
}
