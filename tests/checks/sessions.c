/* Programs for two ranks that get their communicator from a session, or with -DWORLD_MODEL from
 * MPI_Init. The tests find lines by the names in their comments. */
#include "../programs/modes.h"

#include <mpi.h>
#include <unistd.h>

enum { MESSAGE_INTS = 1 << 16, PAUSE_US = 1200000 };

static int rank, buffer[MESSAGE_INTS];
static MPI_Comm all;
static MPI_Session session;

static MPI_Comm make_comm(MPI_Session from)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(from, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "a", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm); /* @make */
    MPI_Group_free(&group);
    return comm;
}

static void begin(void)
{
#ifdef WORLD_MODEL
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
#else
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    all = make_comm(session);
#endif
    MPI_Comm_rank(all, &rank);
}

static void end(void)
{
    MPI_Comm_free(&all);
#ifdef WORLD_MODEL
    MPI_Finalize();
#else
    MPI_Session_finalize(&session); /* @finalize */
#endif
}

static int receive(void)
{
    return MPI_Recv(buffer, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, all, /* @receive */
                    MPI_STATUS_IGNORE);
}

/* With each constant that differs between the binary interfaces. */
static int correct(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int got[2];
    MPI_Isend(buffer, 1, MPI_INT, 1 - rank, 3, all, &requests[0]);
    MPI_Isend(buffer, 1, MPI_INT, 1 - rank, 4, all, &requests[1]);
    MPI_Irecv(&got[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, all, &requests[2]);
    MPI_Irecv(&got[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, all, &requests[3]);
    MPI_Waitall(4, requests, rank == 0 ? statuses : MPI_STATUSES_IGNORE);
    MPI_Send(buffer, 1, MPI_INT, MPI_PROC_NULL, 0, all);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, buffer, 1, MPI_INT, all);
    return MPI_Bcast(buffer, MESSAGE_INTS, MPI_INT, 0, all);
}

static int cycle(void)
{
    MPI_Comm half;
    MPI_Comm_split(all, 0, -rank, &half);
    return rank == 0 ? receive() : MPI_Barrier(half); /* @barrier */
}

static int operators(void)
{
    int result;
    return MPI_Allreduce(&rank, &result, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, all); /* @reduce */
}

static int gives_up(void)
{
    return rank == 0 ? receive() : 0;
}

static int joins_alone(void)
{
    if (rank == 0)
        make_comm(session);
    return rank == 0 ? 0 : receive();
}

static int leaves(void)
{
    if (rank == 1)
        _exit(0);
    return 0;
}

/* As a library does beside its application. */
static int second_session(void)
{
    MPI_Session second;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    MPI_Comm comm = make_comm(second);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&second);
    if (rank == 1)
        usleep(PAUSE_US);
    return correct();
}

static int reopens(void)
{
    end();
    if (rank == 1)
        usleep(PAUSE_US);
    begin();
    return correct();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = { { "correct", correct },
                                  { "cycle", cycle },
                                  { "operators", operators },
                                  { "gives_up", gives_up },
                                  { "joins_alone", joins_alone },
                                  { "leaves", leaves },
                                  { "second_session", second_session },
                                  { "reopens", reopens },
                                  { NULL, NULL } };
    begin();
    int status = run_mode(modes, argc, argv);
    end();
    return status;
}
