/* The text of a pipeline, from a CI system's template in cases/ci/. */
#pragma once

#include "base/list.h"

#include <glib.h>

typedef struct CiSystem CiSystem;

const CiSystem *ci_system_find(const char *name, GError **error);

/* The parallel jobs of one kind of machine. */
typedef struct {
    const char *agent; /* NULL for a suite without agents */
    GStrv labels;      /* NULL for any machine */
    unsigned shards;
} PipelineJob;

typedef struct {
    const char *suite; /* as the jobs are to name it; one line, like each name and label */
    LIST_OF(PipelineJob) jobs;
    const char *report_label; /* NULL leaves the report to the jobs' machines */
} Pipeline;

/* The caller frees it. */
char *ci_pipeline_text(const CiSystem *system, const Pipeline *pipeline, const char *data_dir,
                       GError **error);
