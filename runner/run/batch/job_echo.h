/* For -v: the ranks' output, which the rankgrid in an allocation prints into that job's log. */
#pragma once

#include "reports/console/progress.h"
#include "runner/run/batch/allocation.h"

/* Shows the lines that have come since the last call. */
void job_echo_follow(Allocation *allocation, Progress *console);
