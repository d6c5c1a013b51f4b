/* The verdict of one attempt. Pure. Known failures (known.h), retries and baselines come after it,
 * each as a step of its own. */
#pragma once

#include "runner/cell/judge/observation.h"

typedef enum {
    FAULT_OF_END,
    FAULT_OF_RESULT,
    FAULT_OF_FINDING,
    FAULT_OF_CHECK,  /* one pattern, expected file or metric */
    FAULT_OF_REPORT, /* the sub-results as a whole */
} FaultKind;

/* One thing that is wrong: how a rank ended, a sub-result, a finding, a pattern or a metric. */
typedef struct {
    FaultKind kind;
    Cause cause;
    int rank; /* or -1 */
    char *text;
    const SubResult *result; /* borrowed, and NULL for the other kinds */
    const Finding *finding;
    const char *line;  /* that `no_output` forbids */
    bool sets_status;  /* the job has a failing status, which may be for this reason */
    const char *known; /* the name of the first entry that covers it, once known_apply has run */
} Fault;
typedef LIST_OF(Fault) Faults;

typedef struct {
    Verdict verdict;
    Cause cause;
    char *message;     /* NULL for a plain pass */
    Integers culprits; /* the ranks that went wrong first; meaningful if it is red */
    Texts notes;
    const char *rule; /* the name of the one that decided */
    /* The device proof was refuted, but the program skipped, and so has claimed no device. */
    bool device_unclaimed;
    int lead_rank;                /* that the message is about, or -1 for the evidence's first */
    const FileResult *wrong_file; /* if only `expect.files` is against a pass: the one that leads */
    Faults faults;                /* only if the cell has known failures */
    const Fault *new_fault;       /* among those: it leads, since no known failure covers it */
    const char *known_end;        /* the name of the known failure that covers how the job ended */
} Judgement;

/* `expected` may be NULL if there is an obstacle. */
Judgement judge(const Observation *seen, const Expectations *expected);

void judgement_clear(Judgement *judgement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judgement, judgement_clear)
