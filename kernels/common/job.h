/* The MPI job: its start and end, checked calls, and agreement between ranks. */
#pragma once

#include "common/report.h"

#include <mpi.h>
#include <stdbool.h>

typedef struct {
    int rank, size;
    int passes, failures; /* of the sub-results so far */
    Problem first_failure, first_skip;
} Job;

/* Starts MPI and reports what this rank sees. `injected` names a fault, or is NULL. */
Job job_start(const char *injected);

/* Collective. Gives every rank the problem of the lowest rank that has one; true if none has. */
bool job_agree(const Job *job, Problem *problem);

/* Counts and reports a sub-result on which the ranks agree. */
void job_record(Job *job, const char *name, const Problem *problem);

/* Ends MPI and returns the exit status. `stop` is what ended the job early, if anything did. */
int job_finish(const Job *job, const Problem *stop);

/* Ends the program, naming the call and the error, unless the call succeeds. */
#define MPI_CHECK(function, ...) job_check_call(function(__VA_ARGS__), #function)
void job_check_call(int code, const char *function);

void job_wait(MPI_Request *request);
void job_wait_all(int count, MPI_Request *requests);

/* Adds the time of a call to `seconds`. */
#define TIMED(seconds, call) ((seconds) -= MPI_Wtime(), (call), (seconds) += MPI_Wtime())
