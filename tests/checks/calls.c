/* MPI programs for three ranks that deadlock, that only look as if they did, or that pass by luck.
 * The tests find lines by the names in their comments. */
#include "../programs/modes.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { LARGE = 1 << 18, PAUSE_US = 1200000 };

static int rank, buffer[LARGE];
static char *program;

static int send_to(int peer, int tag)
{
    return MPI_Send(buffer, 1, MPI_INT, peer, tag, WORLD); /* @send_to */
}

static int receive_from(int peer, int tag)
{
    return MPI_Recv(buffer, 1, MPI_INT, peer, tag, WORLD, IGNORE); /* @receive_from */
}

static int barrier(void)
{
    return MPI_Barrier(WORLD); /* @barrier */
}

/* Deadlocks */

static int cycle(void)
{
    return rank == 0 ? receive_from(1, 7) : barrier();
}

static int wrong_tag(void)
{
    if (rank == 1) {
        send_to(0, 5);
        send_to(0, 4);
    }
    return cycle();
}

/* The stray message is named only once its receiver is stuck too, so that one gets stuck first. */
static int wrong_peer(void)
{
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank / 2, rank, &pair);
    if (rank == 2)
        return MPI_Sendrecv(&buffer[0], 1, MPI_INT, 0, 1, &buffer[1], 1, MPI_INT, 0, 1, WORLD,
                            IGNORE);
    if (rank == 1) {
        send_to(2, 7);
        return MPI_Barrier(pair);
    }
    receive_from(2, 1);
    return receive_from(1, 7);
}

static int one_for_two(void)
{
    MPI_Request requests[2];
    if (rank == 1)
        send_to(0, 7);
    if (rank != 0)
        return barrier();
    MPI_Irecv(&buffer[0], 1, MPI_INT, 1, 7, WORLD, &requests[0]);
    MPI_Irecv(&buffer[1], 1, MPI_INT, 1, 7, WORLD, &requests[1]); /* @second */
    return MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);         /* @waitall */
}

static int exchange(int count)
{
    if (rank == 2)
        return 0;
    MPI_Send(buffer, count, MPI_INT, 1 - rank, 0, WORLD); /* @exchange */
    return MPI_Recv(buffer, count, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

static int large_sends(void)
{
    return exchange(LARGE);
}

static int beside_a_busy_rank(void)
{
    while (rank == 2)
        usleep(1000);
    return receive_from(1 - rank, 0);
}

static int gives_up(void)
{
    if (rank != 1)
        return barrier();
    puts("cannot open mesh.dat");
    return 0;
}

static int leaves(void)
{
    if (rank == 1)
        exit(0);
    return receive_from(1, 0);
}

static int fence(void)
{
    MPI_Win window;
    MPI_Win_create(buffer, sizeof buffer, 1, MPI_INFO_NULL, WORLD, &window);
    return rank == 0 ? receive_from(1, 7) : MPI_Win_fence(0, window); /* @fence */
}

static int creates_from_a_group(void)
{
    MPI_Group all;
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &all);
    return rank == 0 ? receive_from(1, 7)
                     : MPI_Comm_create_group(WORLD, all, 0, &comm); /* @group */
}

/* Open MPI makes calls of its own in there. */
static int replaces(void)
{
    return rank == 0
               ? MPI_Sendrecv_replace(buffer, 1, MPI_INT, 2, 0, 1, 7, WORLD, IGNORE) /* @swap */
               : barrier();
}

static int two_communicators(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    return MPI_Barrier(rank == 0 ? copy : WORLD); /* @either */
}

static int after_many_tags_and_communicators(void)
{
    for (int step = 0; step < 300; step++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        for (int tag = 0; tag < 20; tag++)
            MPI_Sendrecv(buffer, 1, MPI_INT, 0, tag, buffer + 1, 1, MPI_INT, 0, tag, copy, IGNORE);
        MPI_Comm_free(&copy);
    }
    return wrong_tag();
}

/* No deadlocks */

static int slow_rank(void)
{
    if (rank == 2) {
        usleep(PAUSE_US);
        send_to(0, 7);
    } else if (rank == 0) {
        receive_from(MPI_ANY_SOURCE, 7);
    }
    return barrier();
}

static int gives_up_polling(void)
{
    int found = 0;
    for (double start = MPI_Wtime(); rank == 0 && MPI_Wtime() < start + PAUSE_US / 1e6;)
        MPI_Iprobe(1, 7, WORLD, &found, IGNORE);
    return barrier() + found;
}

static void *send_late(void *unused)
{
    usleep(PAUSE_US);
    send_to(0, 7);
    return unused;
}

static int second_thread(void)
{
    pthread_t thread;
    if (rank != 1)
        return (rank == 0 ? receive_from(1, 7) : 0) + barrier();
    pthread_create(&thread, NULL, send_late, NULL);
    barrier();
    return pthread_join(thread, NULL);
}

static int send_late_in_c11(void *unused)
{
    return send_late(unused) != NULL;
}

static int second_thread_of_c11(void)
{
    thrd_t thread;
    if (rank != 1)
        return (rank == 0 ? receive_from(1, 7) : 0) + barrier();
    if (thrd_create(&thread, send_late_in_c11, NULL) != thrd_success)
        return 1;
    barrier();
    return thrd_join(thread, NULL) != thrd_success;
}

static jmp_buf after_error;

static void jump(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    longjmp(after_error, 1);
}

static int jumps_out_of_a_call(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (rank == 0)
        receive_from(1, 7);
    if (rank == 1 && setjmp(after_error) == 0)
        MPI_Recv(buffer, -1, MPI_INT, 0, 0, WORLD, IGNORE);
    if (rank == 1)
        send_late(NULL);
    return barrier();
}

/* As Python's ctypes would. */
static int calls_past_the_observer(void)
{
    Dl_info library;
    if (rank != 0 || !dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library))
        return barrier();
    int (*own)(MPI_Comm) = dlsym(dlopen(library.dli_fname, RTLD_LAZY), "MPI_Barrier");
    return own(WORLD);
}

static int names_a_datatype(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_set_name(pair, "MPI_INTEGER_PAIR");
    MPI_Type_commit(&pair);
    MPI_Bcast(buffer, rank == 0 ? 1 : 2, rank == 0 ? pair : MPI_INT, 0, WORLD);
    return MPI_Type_free(&pair);
}

static int send_at_the_end(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value;
    send_late(state);
    return 0;
}

static int sends_in_finalize(void)
{
    int key;
    if (rank != 1)
        return rank == 0 ? receive_from(1, 7) : 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_at_the_end, &key, NULL);
    return MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* Rank 0 is kept by rank 2 alone: its send has long been buffered. */
static int buffered_beside_a_slow_rank(void)
{
    MPI_Request requests[2];
    if (rank == 2) {
        usleep(PAUSE_US);
        return send_to(0, 0);
    }
    if (rank == 1)
        return receive_from(0, 2) + MPI_Recv(buffer, 200, MPI_INT, 0, 1, WORLD, IGNORE);
    MPI_Isend(buffer + 1, 200, MPI_INT, 1, 1, WORLD, &requests[0]);
    MPI_Irecv(buffer, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return send_to(1, 2);
}

static int spawns(void)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        usleep(PAUSE_US);
        MPI_Send(buffer, 1, MPI_INT, 0, 0, other);
        return MPI_Comm_disconnect(&other);
    }
    MPI_Comm_spawn(program, (char *[]){ "spawns", NULL }, 1, MPI_INFO_NULL, 0, WORLD, &other,
                   MPI_ERRCODES_IGNORE);
    if (rank == 0)
        MPI_Recv(buffer, 1, MPI_INT, 0, 0, other, IGNORE);
    barrier();
    return MPI_Comm_disconnect(&other);
}

static int writes_a_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_ordered(file, buffer, 1 + rank, MPI_INT, IGNORE);
    MPI_File_write_at_all(file, (MPI_Offset)64 * (rank + 1), buffer, 2, MPI_INT, IGNORE);
    MPI_File_sync(file);
    return MPI_File_close(&file);
}

static int survives_an_error(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0 && MPI_Bcast(buffer, 1, MPI_DATATYPE_NULL, 0, WORLD) == MPI_SUCCESS)
        return 1;
    return barrier();
}

/* Passing by luck */

static int small_sends(void)
{
    return exchange(1);
}

static int reduce(MPI_Op operation)
{
    return MPI_Allreduce(buffer, buffer + 1, 1, MPI_INT, operation, WORLD); /* @reduce */
}

static int late_operator(void)
{
    for (int step = 0; step < 60; step++) {
        if (step % 2)
            MPI_Bcast(buffer, 1, MPI_INT, 0, WORLD);
        else
            reduce(step == 30 && rank == 1 ? MPI_MAX : MPI_SUM);
    }
    return 0;
}

/* Both callers have long been seen on every rank. */
static int known_callers(void)
{
    for (int step = 0; step < 60; step++) {
        if (step % 2 || (step == 30 && rank == 1))
            MPI_Allreduce(buffer, buffer + 1, 1, MPI_INT, MPI_MIN, WORLD); /* @minimum */
        else
            reduce(MPI_SUM);
    }
    return 0;
}

static int truncates(void)
{
    return MPI_Bcast(buffer, rank == 0 ? 2 : 1, MPI_INT, 0, WORLD) + barrier(); /* @truncates */
}

static int contributes_less(void)
{
    return MPI_Allgather(buffer, 1, MPI_INT, buffer + 1, 2, MPI_INT, WORLD); /* @less */
}

static int gathers_less(void)
{
    const int counts[] = { 1, 2, 1 }, places[] = { 0, 1, 3 };
    return MPI_Gatherv(buffer, 1, MPI_INT, buffer + 1, counts, places, MPI_INT, 0, WORLD); /* @v */
}

static int small_leak(void)
{
    static MPI_Request request;
    if (rank == 1)
        MPI_Isend(buffer, 1, MPI_INT, 2, 5, WORLD, &request); /* @leak */
    return (rank == 2 ? receive_from(1, 5) : 0) + barrier();
}

static int untidy(void)
{
    float real;
    if (rank == 0) {
        send_to(1, 3);
        MPI_Send(buffer, 1, MPI_INT, 2, 4, WORLD); /* @lost */
    } else if (rank == 1) {
        MPI_Recv(&real, 1, MPI_FLOAT, 0, 3, WORLD, IGNORE); /* @real */
    }
    return small_leak();
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    /* clang-format off */
    static const Mode modes[] = {
        MODE(cycle), MODE(wrong_tag), MODE(wrong_peer), MODE(one_for_two), MODE(large_sends),
        MODE(beside_a_busy_rank), MODE(gives_up), MODE(leaves), MODE(fence),
        MODE(creates_from_a_group), MODE(truncates),
        MODE(after_many_tags_and_communicators), MODE(slow_rank), MODE(gives_up_polling),
        MODE(second_thread), MODE(sends_in_finalize), MODE(buffered_beside_a_slow_rank),
        MODE(second_thread_of_c11), MODE(jumps_out_of_a_call), MODE(names_a_datatype),
        MODE(replaces), MODE(two_communicators), MODE(contributes_less),
        MODE(calls_past_the_observer),
        MODE(spawns), MODE(writes_a_file), MODE(survives_an_error), MODE(small_sends),
        MODE(late_operator), MODE(known_callers), MODE(gathers_less), MODE(small_leak),
        MODE(untidy), { NULL, NULL }
    };
    /* clang-format on */
    int provided;
    program = argv[0];
    bool has_threads = argc > 1 && strstr(argv[1], "second_thread");
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    int status = run_mode(modes, argc, argv);
    MPI_Finalize(); /* @finalize */
    return status;
}
