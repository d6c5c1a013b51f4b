/* One system, computed and checked for some steps. */
#pragma once

#include "common/job.h"
#include "nonbonded/backend.h"
#include "nonbonded/verdict.h"

typedef struct {
    Problem problem; /* the same on every rank */
    int domain_counts[3];
    Tally tally; /* of the last step */
    /* These are the largest on any rank. */
    double error_share, setup_seconds;
    double force_seconds, step_seconds; /* in the quickest step */
    double mean_force_seconds;
} Trial;

/* Collective. Bad input comes back as a problem with STATUS_USAGE. */
Trial trial_run(const Job *job, const Settings *settings, Backend *backend, const char *name,
                const System *system, double cutoff);
