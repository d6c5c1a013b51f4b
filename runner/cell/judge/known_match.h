/* Whether one known failure describes what went wrong in an attempt. Pure. */
#pragma once

#include "matrix/expand/gates.h"
#include "runner/cell/judge/judge.h"

/* A known failure, beside one attempt. It borrows all. */
typedef struct {
    const Known *known;
    const PatternMatch *match; /* of its `output`; NULL if the cell has no streams */
    const Observation *seen;
    const Judgement *judgement;
    bool output_names_sound_test; /* so that a match in the output may be only that name */
} Candidate;

Candidate candidate_make(const Known *known, const PatternMatch *match, const Observation *seen,
                         const Judgement *judgement);

/* The first sub-result that `test` names and that has this verdict, or NULL. An unfinished
 * test has VERDICT_ERROR. */
const SubResult *candidate_find_test(const Candidate *entry, Verdict verdict);
/* Whether the job crashed or hung in the entry's `test`, and its `cause` says that it does. */
bool candidate_ends_in_test(const Candidate *entry);

/* What the entry has and the failure that leads lacks, or NULL. The caller frees it. */
char *candidate_difference(const Candidate *entry);
bool candidate_covers(const Candidate *entry, const Fault *fault);
