/* Intel MPI maps a pool of more than a gigabyte for the ranks of a host, and touches little of it.
 * A core would hold it all: that takes many seconds, and fills /dev/shm on the way. */
#include "helpers/observer/mpi_state.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void intel_mpi_leave_pool_out_of_cores(void)
{
    int saved_errno = errno;
    FILE *maps = mpi.is_intel_mpi ? fopen("/proc/self/maps", "re") : NULL;
    char line[PATH_MAX];
    while (maps && fgets(line, sizeof line, maps)) {
        if (!strstr(line, "/Intel_MPI_"))
            continue;
        char *dash = NULL;
        uintptr_t start = strtoul(line, &dash, 16), end = strtoul(dash + 1, NULL, 16);
        madvise((void *)start, end - start, MADV_DONTDUMP);
    }
    if (maps)
        fclose(maps);
    errno = saved_errno;
}
