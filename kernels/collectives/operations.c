#include "collectives/operations.h"

enum { TAG_PINGPONG = 1 };

Arguments arguments_for(const Plan *plan, unsigned char *send, unsigned char *receive)
{
    return (Arguments){ send + GUARD_BYTES,    receive + GUARD_BYTES,
                        plan->send.counts,     plan->send.displacements,
                        plan->receive.counts,  plan->receive.displacements,
                        .comm = MPI_COMM_WORLD };
}

static void bcast(const Arguments *a)
{
    CALL_EITHER(a, MPI_Bcast, MPI_Ibcast, a->receive, *a->receive_counts, MPI_BYTE, a->root);
}

static void reduce(const Arguments *a)
{
    CALL_EITHER(a, MPI_Reduce, MPI_Ireduce, a->send, a->receive, *a->send_counts, MPI_UINT32_T,
                MPI_SUM, a->root);
}

static void allreduce(const Arguments *a)
{
    CALL_EITHER(a, MPI_Allreduce, MPI_Iallreduce, a->send, a->receive, *a->send_counts,
                MPI_UINT32_T, MPI_SUM);
}

static void gather(const Arguments *a)
{
    CALL_EITHER(a, MPI_Gather, MPI_Igather, a->send, *a->send_counts, MPI_BYTE, a->receive,
                *a->receive_counts, MPI_BYTE, a->root);
}

static void gatherv(const Arguments *a)
{
    CALL_EITHER(a, MPI_Gatherv, MPI_Igatherv, a->send, *a->send_counts, MPI_BYTE, a->receive,
                a->receive_counts, a->receive_displacements, MPI_BYTE, a->root);
}

static void scatter(const Arguments *a)
{
    CALL_EITHER(a, MPI_Scatter, MPI_Iscatter, a->send, *a->send_counts, MPI_BYTE, a->receive,
                *a->receive_counts, MPI_BYTE, a->root);
}

static void scatterv(const Arguments *a)
{
    CALL_EITHER(a, MPI_Scatterv, MPI_Iscatterv, a->send, a->send_counts, a->send_displacements,
                MPI_BYTE, a->receive, *a->receive_counts, MPI_BYTE, a->root);
}

static void allgather(const Arguments *a)
{
    CALL_EITHER(a, MPI_Allgather, MPI_Iallgather, a->send, *a->send_counts, MPI_BYTE, a->receive,
                *a->receive_counts, MPI_BYTE);
}

static void allgatherv(const Arguments *a)
{
    CALL_EITHER(a, MPI_Allgatherv, MPI_Iallgatherv, a->send, *a->send_counts, MPI_BYTE, a->receive,
                a->receive_counts, a->receive_displacements, MPI_BYTE);
}

static void alltoall(const Arguments *a)
{
    CALL_EITHER(a, MPI_Alltoall, MPI_Ialltoall, a->send, *a->send_counts, MPI_BYTE, a->receive,
                *a->receive_counts, MPI_BYTE);
}

static void alltoallv(const Arguments *a)
{
    CALL_EITHER(a, MPI_Alltoallv, MPI_Ialltoallv, a->send, a->send_counts, a->send_displacements,
                MPI_BYTE, a->receive, a->receive_counts, a->receive_displacements, MPI_BYTE);
}

static void reduce_scatter(const Arguments *a)
{
    CALL_EITHER(a, MPI_Reduce_scatter, MPI_Ireduce_scatter, a->send, a->receive, a->send_counts,
                MPI_UINT32_T, MPI_SUM);
}

static void scan(const Arguments *a)
{
    CALL_EITHER(a, MPI_Scan, MPI_Iscan, a->send, a->receive, *a->send_counts, MPI_UINT32_T,
                MPI_SUM);
}

static void barrier(const Arguments *a)
{
    if (a->request) {
        MPI_CHECK(MPI_Ibarrier, a->comm, a->request);
        job_wait(a->request);
    } else {
        MPI_CHECK(MPI_Barrier, a->comm);
    }
}

static void send_to(const Arguments *a, const void *data, int peer)
{
    CALL_EITHER(a, MPI_Send, MPI_Isend, data, *a->send_counts, MPI_BYTE, peer, TAG_PINGPONG);
}

static void receive_from(const Arguments *a, int peer)
{
    if (a->request) {
        MPI_CHECK(MPI_Irecv, a->receive, *a->receive_counts, MPI_BYTE, peer, TAG_PINGPONG, a->comm,
                  a->request);
        job_wait(a->request);
    } else {
        MPI_CHECK(MPI_Recv, a->receive, *a->receive_counts, MPI_BYTE, peer, TAG_PINGPONG, a->comm,
                  MPI_STATUS_IGNORE);
    }
}

static void pingpong(const Arguments *a)
{
    int partner = (a->root + 1) % a->size;
    if (a->rank == a->root) {
        send_to(a, a->send, partner);
        receive_from(a, partner);
    } else if (a->rank == partner) {
        receive_from(a, a->root);
        send_to(a, a->receive, a->root);
    }
}

const Operation operations[OPERATION_COUNT] = {
    { "bcast", bcast, FLOW_BCAST },
    { "reduce", reduce, FLOW_REDUCE },
    { "allreduce", allreduce, FLOW_ALLREDUCE },
    { "gather", gather, FLOW_GATHER },
    { "gatherv", gatherv, FLOW_GATHER, .varying = true },
    { "scatter", scatter, FLOW_SCATTER },
    { "scatterv", scatterv, FLOW_SCATTER, .varying = true },
    { "allgather", allgather, FLOW_ALLGATHER },
    { "allgatherv", allgatherv, FLOW_ALLGATHER, .varying = true },
    { "alltoall", alltoall, FLOW_ALLTOALL },
    { "alltoallv", alltoallv, FLOW_ALLTOALL, .varying = true },
    { "reduce_scatter", reduce_scatter, FLOW_REDUCE_SCATTER, .varying = true },
    { "scan", scan, FLOW_SCAN },
    { "barrier", barrier, FLOW_NONE },
    { "pingpong", pingpong, FLOW_PINGPONG },
};
