#include "common/job.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NAMED(code)                                                                                \
    {                                                                                              \
        code, #code                                                                                \
    }

static const struct {
    int code;
    const char *name;
} error_classes[] = {
    NAMED(MPI_ERR_BUFFER),  NAMED(MPI_ERR_COUNT),     NAMED(MPI_ERR_TYPE),
    NAMED(MPI_ERR_TAG),     NAMED(MPI_ERR_COMM),      NAMED(MPI_ERR_RANK),
    NAMED(MPI_ERR_REQUEST), NAMED(MPI_ERR_ROOT),      NAMED(MPI_ERR_GROUP),
    NAMED(MPI_ERR_OP),      NAMED(MPI_ERR_TOPOLOGY),  NAMED(MPI_ERR_DIMS),
    NAMED(MPI_ERR_ARG),     NAMED(MPI_ERR_UNKNOWN),   NAMED(MPI_ERR_TRUNCATE),
    NAMED(MPI_ERR_OTHER),   NAMED(MPI_ERR_INTERN),    NAMED(MPI_ERR_PENDING),
    NAMED(MPI_ERR_NO_MEM),  NAMED(MPI_ERR_IN_STATUS), NAMED(MPI_ERR_UNSUPPORTED_OPERATION),
};

void job_check_call(int code, const char *function)
{
    if (code == MPI_SUCCESS)
        return;
    int error_class = code;
    int length = 0;
    char text[MPI_MAX_ERROR_STRING] = "";
    if (MPI_Error_class(code, &error_class) != MPI_SUCCESS ||
        MPI_Error_string(code, text, &length) != MPI_SUCCESS)
        report_fatal("%s failed: error %d", function, code);
    for (int i = 0; i < COUNT_OF(error_classes); i++)
        if (error_classes[i].code == error_class)
            report_fatal("%s failed: %s (%s)", function, error_classes[i].name, text);
    report_fatal("%s failed: error class %d (%s)", function, error_class, text);
}

void job_wait_all(int count, MPI_Request *requests)
{
    MPI_Status *statuses = NEW(MPI_Status, count);
    int code = MPI_Waitall(count, requests, statuses);
    for (int i = 0; i < count && code == MPI_ERR_IN_STATUS; i++)
        if (statuses[i].MPI_ERROR != MPI_ERR_PENDING)
            job_check_call(statuses[i].MPI_ERROR, "MPI_Waitall");
    job_check_call(code, "MPI_Waitall");
    free(statuses);
}

static void report_library(void)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_CHECK(MPI_Get_library_version, library, &length);
    report_saw("library", "%.*s", (int)strcspn(library, ",\n"), library);
}

/* The kernel's own list, such as 0-3,8, which is right for any number of processors. */
static void report_binding(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return;
    char line[512];
    char list[sizeof line];
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "Cpus_allowed_list: %511s", list) == 1)
            report_saw("binding", "%s", list);
    fclose(status);
}

Job job_start(const char *injected)
{
    /* First of all, so that the label is there however the run ends. */
    if (injected)
        report_injected(injected);
    Job job = { 0 };
    int provided = 0;
    MPI_CHECK(MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_CHECK(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_CHECK(MPI_Comm_set_errhandler, MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_CHECK(MPI_Comm_rank, MPI_COMM_WORLD, &job.rank);
    MPI_CHECK(MPI_Comm_size, MPI_COMM_WORLD, &job.size);

    char host[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_CHECK(MPI_Get_processor_name, host, &length);
    report_saw("world", "%d", job.size);
    report_library();
    report_saw("host", "%s", host);
    report_binding();
    return job;
}

bool job_agree(const Job *job, Problem *problem)
{
    int mine = problem->status == STATUS_PASS ? job->size : job->rank;
    int lowest = 0;
    MPI_CHECK(MPI_Allreduce, &mine, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    /* The library is what is on trial, so it does not get to explain a failure away. */
    if (lowest > mine || lowest < 0)
        report_fatal("MPI_Allreduce gave %d as the least of numbers that include %d%s%s", lowest,
                     mine, problem->status ? ", after: " : "", problem->text);
    if (lowest == job->size)
        return true;
    Problem agreed = *problem;
    MPI_CHECK(MPI_Bcast, &agreed, (int)sizeof agreed, MPI_BYTE, lowest, MPI_COMM_WORLD);
    agreed.text[sizeof agreed.text - 1] = '\0';
    if (agreed.status != STATUS_FAIL && agreed.status != STATUS_USAGE &&
        agreed.status != STATUS_SKIP)
        report_fatal("MPI_Bcast did not deliver what went wrong on rank %d", lowest);
    *problem = agreed;
    return false;
}

void job_record(Job *job, const char *name, const Problem *problem)
{
    if (job->rank == 0)
        report_result(name, problem);
    if (problem->status == STATUS_PASS) {
        job->passes++;
    } else if (problem->status == STATUS_SKIP) {
        problem_set(&job->first_skip, STATUS_SKIP, "%s", problem->text);
    } else {
        job->failures++;
        problem_set(&job->first_failure, STATUS_FAIL, "%s: %s", name, problem->text);
    }
}

/* MPICH 4.0 over UCX's TCP can hang in MPI_Finalize: a rank that has closed its connections stops
 * answering, while another still waits for it to acknowledge a close (MPICH pull request 6596).
 * That cannot happen once each rank has a connection to close with every other, and none answers a
 * close before it has sent its own. So all talk to all, and then keep out of MPI until the last has
 * left. */
static void avoid_hang_in_finalize(const Job *job)
{
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
    enum { TAG_FAREWELL = 99, PAUSE_NANOSECONDS = 250000000 };
    const char *transports = getenv("UCX_TLS");
    if (job->size == 1 || !transports || !strstr(transports, "tcp"))
        return;
    for (int step = 1; step < job->size; step++)
        MPI_CHECK(MPI_Sendrecv, NULL, 0, MPI_BYTE, (job->rank + step) % job->size, TAG_FAREWELL,
                  NULL, 0, MPI_BYTE, (job->rank + job->size - step) % job->size, TAG_FAREWELL,
                  MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_CHECK(MPI_Barrier, MPI_COMM_WORLD);
    nanosleep(&(struct timespec){ .tv_nsec = PAUSE_NANOSECONDS }, NULL);
#else
    (void)job;
#endif
}

int job_finish(const Job *job, const Problem *stop)
{
    Problem ending = job->failures ? job->first_failure : *stop;
    if (ending.status == STATUS_PASS && job->passes == 0)
        ending = job->first_skip;
    if (job->rank == 0)
        report_progress("MPI_Finalize");
    if (job->rank == 0 && job->passes + job->failures > 0)
        printf("%d passed, %d failed\n", job->passes, job->failures);
    fflush(stdout);
    avoid_hang_in_finalize(job);
    int code = MPI_Finalize();
    if (code != MPI_SUCCESS)
        problem_set(&ending, STATUS_FAIL, "MPI_Finalize failed: error %d", code);
    return problem_print(&ending);
}

void job_wait(MPI_Request *request)
{
    MPI_CHECK(MPI_Wait, request, MPI_STATUS_IGNORE);
}
