/* The output of a JUnit test case: attachments, and the heads and tails of its logs. */
#pragma once

#include "reports/format.h"
#include "reports/junit_writer.h"

typedef struct {
    const Logs *logs;   /* the most useful first */
    const char *detail; /* which comes before their excerpts */
    size_t most;        /* bytes of the detail, and of each stream's excerpts; 0 for none */
    bool is_red;        /* Jenkins keeps little of any other's output */
} JunitOutput;

void junit_output_write(JunitWriter *junit, const Report *report, const JunitOutput *output);
