/* What the Slurm job that rankgrid runs in has on each node. */
#pragma once

#include "runner/schedulers/scheduler.h"

/* The Scheduler's `list_job_nodes`. */
bool slurm_list_job_nodes(char **environment, Ask ask, const void *data, GArray *nodes,
                          GError **error);

/* From "gpu:a100:2(S:0-1),shard:8". `type` may be NULL for any. */
unsigned slurm_count_gpus(const char *resources, const char *type);
