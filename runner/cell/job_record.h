/* What a finished job puts into its cell's record, apart from the verdict. */
#pragma once

#include "runner/cell/job.h"

/* `seen` is the evidence's result, or NULL. */
void job_record(const Job *job, const Json *seen, Json *record);

/* Lists the logs, those of the culprits first, and quotes the end of the most telling one if the
 * cell is red. Call it once the verdict and the culprits are in the record. */
void job_record_logs(const Job *job, Json *record);

/* Quotes the end of the first log that the record lists. */
void job_record_excerpt(const char *out_dir, Json *record);

/* The evidence about one rank, or NULL. */
const Json *seen_of_rank(const Json *seen, int rank);
