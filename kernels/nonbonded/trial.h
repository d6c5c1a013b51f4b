/* One system, computed and checked for some steps. */
#pragma once

#include "common/job.h"
#include "nonbonded/backend.h"
#include "nonbonded/verdict.h"

typedef struct {
    Problem problem; /* the same on every rank */
    int domain_counts[3];
    Tally tally; /* of the last step */
    /* The largest on any rank; of the times, in its quickest step. */
    double error_share, setup_seconds, force_seconds, step_seconds;
} Trial;

/* Collective. Bad input comes back as a problem with STATUS_USAGE. */
Trial trial_run(const Job *job, const Settings *settings, Backend *backend, const char *name,
                const System *system, double cutoff);
