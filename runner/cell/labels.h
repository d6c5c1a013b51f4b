#pragma once

#include "runner/cell/job.h"
#include "runner/cell/outcome.h"

/* Makes the judgement an error if the cell did not run as labelled, whatever its program said, or
 * if it passed without a proof that its case demands. Completes the proofs in the record. */
void labels_judge(Judgement *judgement, const Job *job, Json *record);
