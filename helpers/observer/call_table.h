/* The MPI calls that the observer records. Each row has the name, the handler (call.h), and two
 * numbers that tell the handler where the arguments are. */
#pragma once

/* clang-format off */

/* MPI 4 has a second form of these, with 64-bit counts and `_c` after the name. The last column has
 * a bit for each argument that is such a count. */
#define CALLS_WITH_LARGE_COUNTS(X)                                                                 \
    X(Send,                   call_send,              0, SENDS_STANDARD,     0x02)                 \
    X(Ssend,                  call_send,              0, SENDS_SYNCHRONOUS,  0x02)                 \
    X(Rsend,                  call_send,              0, SENDS_READY,        0x02)                 \
    X(Bsend,                  call_send,              0, SENDS_BUFFERED,     0x02)                 \
    X(Isend,                  call_start_send,        0, SENDS_STANDARD,     0x02)                 \
    X(Issend,                 call_start_send,        0, SENDS_SYNCHRONOUS,  0x02)                 \
    X(Irsend,                 call_start_send,        0, SENDS_READY,        0x02)                 \
    X(Ibsend,                 call_start_send,        0, SENDS_BUFFERED,     0x02)                 \
    X(Send_init,              call_start_send,        1, SENDS_STANDARD,     0x02)                 \
    X(Ssend_init,             call_start_send,        1, SENDS_SYNCHRONOUS,  0x02)                 \
    X(Rsend_init,             call_start_send,        1, SENDS_READY,        0x02)                 \
    X(Bsend_init,             call_start_send,        1, SENDS_BUFFERED,     0x02)                 \
    X(Recv,                   call_receive,           0, 0,                  0x02)                 \
    X(Irecv,                  call_start_receive,     0, 0,                  0x02)                 \
    X(Recv_init,              call_start_receive,     1, 0,                  0x02)                 \
    X(Sendrecv,               call_exchange,         10, 6,                  0x42)                 \
    X(Sendrecv_replace,       call_exchange,          7, 1,                  0x02)                 \
    X(Isendrecv,              call_start_exchange,   10, 6,                  0x42)                 \
    X(Isendrecv_replace,      call_start_exchange,    7, 1,                  0x02)                 \
    X(Bcast,                  call_collective,        4, DATA_BROADCAST,     0x02)                 \
    X(Ibcast,                 call_start_collective,  4, DATA_BROADCAST,     0x02)                 \
    X(Gather,                 call_collective,        7, DATA_GATHER,        0x12)                 \
    X(Igather,                call_start_collective,  7, DATA_GATHER,        0x12)                 \
    X(Scatter,                call_collective,        7, DATA_SCATTER,       0x12)                 \
    X(Iscatter,               call_start_collective,  7, DATA_SCATTER,       0x12)                 \
    X(Allgather,              call_collective,        6, DATA_ALL_TO_ALL,    0x12)                 \
    X(Iallgather,             call_start_collective,  6, DATA_ALL_TO_ALL,    0x12)                 \
    X(Alltoall,               call_collective,        6, DATA_ALL_TO_ALL,    0x12)                 \
    X(Ialltoall,              call_start_collective,  6, DATA_ALL_TO_ALL,    0x12)                 \
    X(Reduce,                 call_collective,        6, DATA_REDUCE,        0x04)                 \
    X(Ireduce,                call_start_collective,  6, DATA_REDUCE,        0x04)                 \
    X(Allreduce,              call_collective,        5, DATA_ALL_REDUCE,    0x04)                 \
    X(Iallreduce,             call_start_collective,  5, DATA_ALL_REDUCE,    0x04)                 \
    X(Reduce_scatter_block,   call_collective,        5, DATA_ALL_REDUCE,    0x04)                 \
    X(Ireduce_scatter_block,  call_start_collective,  5, DATA_ALL_REDUCE,    0x04)                 \
    X(Scan,                   call_collective,        5, DATA_SCAN,          0x04)                 \
    X(Iscan,                  call_start_collective,  5, DATA_SCAN,          0x04)                 \
    X(Exscan,                 call_collective,        5, DATA_SCAN,          0x04)                 \
    X(Iexscan,                call_start_collective,  5, DATA_SCAN,          0x04)                 \
    X(Neighbor_allgather,     call_collective,        6, DATA_UNCHECKED,     0x12)                 \
    X(Ineighbor_allgather,    call_start_collective,  6, DATA_UNCHECKED,     0x12)                 \
    X(Neighbor_alltoall,      call_collective,        6, DATA_UNCHECKED,     0x12)                 \
    X(Ineighbor_alltoall,     call_start_collective,  6, DATA_UNCHECKED,     0x12)                 \
    X(Win_create,             call_create_window,     4, 5,                  0x04)                 \
    X(Win_allocate,           call_create_window,     3, 5,                  0x02)                 \
    X(Win_allocate_shared,    call_create_window,     3, 5,                  0x02)

/* The collectives that take arrays of counts have such a form too, which is not wrapped. Programs
 * test whether these names exist, and for an older library the arrays would have to be converted. */
#define OTHER_CALLS(X)                                                                             \
    X(Probe,                  call_probe,             3, 0,                  0)                    \
    X(Mprobe,                 call_probe,             4, 0,                  0)                    \
    X(Improbe,                call_probe,             5, 0,                  0)                    \
    X(Start,                  call_start,             0, 0,                  0)                    \
    X(Startall,               call_start,             1, 0,                  0)                    \
    X(Wait,                   call_wait,              1, COMPLETES_ONE,      0)                    \
    X(Waitall,                call_wait,              2, COMPLETES_ALL,      0)                    \
    X(Waitany,                call_wait,              3, COMPLETES_ANY,      0)                    \
    X(Waitsome,               call_wait,              4, COMPLETES_SOME,     0)                    \
    X(Test,                   call_test,              2, COMPLETES_ONE,      0)                    \
    X(Testall,                call_test,              3, COMPLETES_ALL,      0)                    \
    X(Testany,                call_test,              4, COMPLETES_ANY,      0)                    \
    X(Testsome,               call_test,              4, COMPLETES_SOME,     0)                    \
    X(Cancel,                 call_cancel,            0, 0,                  0)                    \
    X(Request_free,           call_free_request,      0, 0,                  0)                    \
    X(Barrier,                call_collective,        0, DATA_BARRIER,       0)                    \
    X(Ibarrier,               call_start_collective,  0, DATA_BARRIER,       0)                    \
    X(Gatherv,                call_collective,        8, DATA_GATHERV,       0)                    \
    X(Igatherv,               call_start_collective,  8, DATA_GATHERV,       0)                    \
    X(Scatterv,               call_collective,        8, DATA_SCATTERV,      0)                    \
    X(Iscatterv,              call_start_collective,  8, DATA_SCATTERV,      0)                    \
    X(Allgatherv,             call_collective,        7, DATA_ALLGATHERV,    0)                    \
    X(Iallgatherv,            call_start_collective,  7, DATA_ALLGATHERV,    0)                    \
    X(Alltoallv,              call_collective,        8, DATA_ALLTOALLV,     0)                    \
    X(Ialltoallv,             call_start_collective,  8, DATA_ALLTOALLV,     0)                    \
    X(Alltoallw,              call_collective,        8, DATA_UNCHECKED,     0)                    \
    X(Ialltoallw,             call_start_collective,  8, DATA_UNCHECKED,     0)                    \
    X(Reduce_scatter,         call_collective,        5, DATA_REDUCE_SCATTER, 0)                   \
    X(Ireduce_scatter,        call_start_collective,  5, DATA_REDUCE_SCATTER, 0)                   \
    X(Neighbor_allgatherv,    call_collective,        7, DATA_UNCHECKED,     0)                    \
    X(Ineighbor_allgatherv,   call_start_collective,  7, DATA_UNCHECKED,     0)                    \
    X(Neighbor_alltoallv,     call_collective,        8, DATA_UNCHECKED,     0)                    \
    X(Ineighbor_alltoallv,    call_start_collective,  8, DATA_UNCHECKED,     0)                    \
    X(Neighbor_alltoallw,     call_collective,        8, DATA_UNCHECKED,     0)                    \
    X(Ineighbor_alltoallw,    call_start_collective,  8, DATA_UNCHECKED,     0)                    \
    X(Comm_dup,               call_create_comm,       0, 1,                  0)                    \
    X(Comm_dup_with_info,     call_create_comm,       0, 2,                  0)                    \
    X(Comm_idup,              call_create_comm,       0, 1,                  0)                    \
    X(Comm_split,             call_create_comm,       0, 3,                  0)                    \
    X(Comm_split_type,        call_create_comm,       0, 4,                  0)                    \
    X(Comm_create,            call_create_comm,       0, 2,                  0)                    \
    X(Cart_create,            call_create_comm,       0, 5,                  0)                    \
    X(Cart_sub,               call_create_comm,       0, 2,                  0)                    \
    X(Graph_create,           call_create_comm,       0, 5,                  0)                    \
    X(Dist_graph_create,      call_create_comm,       0, 8,                  0)                    \
    X(Dist_graph_create_adjacent, call_create_comm,   0, 9,                  0)                    \
    X(Intercomm_merge,        call_create_comm,       0, 2,                  0)                    \
    X(Intercomm_create,       call_create_comm,       0, 5,                  0)                    \
    X(Comm_create_group,      call_create_from_group, 1, 3,                  0)                    \
    X(Comm_create_from_group, call_create_from_group, 0, 4,                  0)                    \
    X(Comm_free,              call_free_comm,         0, 0,                  0)                    \
    X(Comm_disconnect,        call_free_comm,         0, 0,                  0)                    \
    X(Win_create_dynamic,     call_create_window,     1, 2,                  0)                    \
    X(Win_fence,              call_fence,             1, 0,                  0)                    \
    X(Win_free,               call_free_window,       0, 0,                  0)

#define ALL_CALLS(X) CALLS_WITH_LARGE_COUNTS(X) OTHER_CALLS(X)

#define CALL_ID(name, ...) CALL_##name,
typedef enum { CALL_NONE, CALL_Finalize, CALL_Session_finalize, ALL_CALLS(CALL_ID) CALL_COUNT } CallId;

#define CALL_NAME(name, ...) "MPI_" #name,
static inline const char *call_name(unsigned call)
{
    /* Not pointers, which every process would have to relocate. */
    static const char names[][32] = { "", "MPI_Finalize", "MPI_Session_finalize",
                                      ALL_CALLS(CALL_NAME) };
    return names[call < CALL_COUNT ? call : CALL_NONE];
}

static inline int call_ends_mpi(unsigned call)
{
    return call == CALL_Finalize || call == CALL_Session_finalize;
}

/* The predefined operators, in the order of MPICH's handles: as in C, as in Open MPI's symbols, and
 * the handle of the standard interface. */
#define REDUCTIONS(X)                                                                              \
    X(MAX, max, 0x23) X(MIN, min, 0x22) X(SUM, sum, 0x21) X(PROD, prod, 0x24) X(LAND, land, 0x30)  \
    X(BAND, band, 0x28) X(LOR, lor, 0x31) X(BOR, bor, 0x29) X(LXOR, lxor, 0x32)                    \
    X(BXOR, bxor, 0x2a) X(MINLOC, minloc, 0x38) X(MAXLOC, maxloc, 0x39)

#define REDUCTION_ID(name, ...) REDUCTION_##name,
typedef enum { REDUCTION_NONE, REDUCTIONS(REDUCTION_ID) REDUCTION_OF_USER } Reduction;

/* clang-format on */
