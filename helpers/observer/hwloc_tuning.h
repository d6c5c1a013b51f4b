/* On a machine with OpenCL drivers, hwloc spends a third of a short launch on loading them, which
 * MPI has no use for. The launcher and MPI_Init are spared that. The program itself is not, since
 * it may ask hwloc for its devices. Needs libc alone. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HWLOC_COMPONENTS "HWLOC_COMPONENTS"
/* What HWLOC_COMPONENTS is for those two, unless the user has set it. */
#define HWLOC_TUNING_VARIABLE "RANKGRID_MPI_HWLOC_COMPONENTS"
#define HWLOC_TUNING "-opencl"

/* Returns whether there is a tuning to end. */
static inline bool hwloc_tuning_begin(void)
{
    const char *tuning = getenv(HWLOC_TUNING_VARIABLE);
    return tuning && !getenv(HWLOC_COMPONENTS) && setenv(HWLOC_COMPONENTS, tuning, 0) == 0;
}

/* Also for a process that has inherited it from the launcher. */
static inline void hwloc_tuning_end(void)
{
    const char *tuning = getenv(HWLOC_TUNING_VARIABLE), *now = getenv(HWLOC_COMPONENTS);
    if (tuning && now && strcmp(tuning, now) == 0)
        unsetenv(HWLOC_COMPONENTS);
}
