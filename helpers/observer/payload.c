/* A lower bound on the bytes that this rank exchanged with others, from the commonest calls on
 * MPI_COMM_WORLD. Without it, silence on the sockets might only mean a quiet program. */
#include "helpers/observer/call.h"

/* Counting stops here, and from then on costs one comparison a call. */
enum { ENOUGH_BYTES = 4 << 20 };

/* With sessions, any communicator of the whole job in which this rank has its number. */
static bool is_world(Word communicator)
{
    int rank = -1, size = 0;
    if (mpi.sessions_opened == 0)
        return mpi.world == (mpi.interface == ABI_MPICH ? (uint32_t)communicator : communicator);
    return PMPI(Comm_size, communicator, (Word)&size) == 0 && size == mpi.size &&
           PMPI(Comm_rank, communicator, (Word)&rank) == 0 && rank == mpi.rank;
}

static int64_t bytes_of(const Call *call, int count_index, int comm_index)
{
    static void *cache;
    int64_t count = call_count(call, count_index);
    if (mpi.size < 2 || count <= 0 || !is_world(call->args[comm_index]))
        return 0;
    int (*get_size)(Word, int *) = next_definition(&cache, "PMPI_Type_size");
    int size = 0;
    bool has_size = get_size && get_size(call->args[count_index + 1], &size) == 0 && size > 0;
    return has_size ? count * size : 0;
}

/* Threads may lose each other's counts, which leaves a lower bound. */
int64_t payload_count(const Call *call)
{
    if (recorder.payload_bytes >= ENOUGH_BYTES)
        return 0;
    int64_t bytes = 0;
    int peer = (int)call->args[3];
    if ((call->id == CALL_Send || call->id == CALL_Isend) && peer >= 0 && peer != mpi.rank)
        bytes = bytes_of(call, 1, 5);
    else if (call->id == CALL_Bcast)
        bytes = bytes_of(call, 1, 4);
    else if (call->id == CALL_Allreduce)
        bytes = bytes_of(call, 2, 5);
    else if (call->id == CALL_Alltoall)
        bytes = bytes_of(call, 4, 6);
    recorder.payload_bytes += bytes;
    return bytes;
}

void payload_describe(Text *note)
{
    note_number(note, "payload_bytes", recorder.payload_bytes);
}
