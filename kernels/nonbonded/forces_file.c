#include "nonbonded/forces_file.h"

#include "common/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool write_lines(const char *path, Vec3 *forces, int atom_count)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    for (int atom = 0; atom < atom_count; atom++)
        fprintf(file, "%d %.17g %.17g %.17g\n", atom + 1, forces[atom][0], forces[atom][1],
                forces[atom][2]);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}

void forces_file_write(const Job *job, const Share *share, int atom_count, const char *path,
                       Problem *problem)
{
    Vec3 *mine = NEW(Vec3, atom_count);
    Vec3 *all = NEW(Vec3, job->rank == 0 ? atom_count : 0);
    for (int i = 0; i < share->home_count; i++)
        memcpy(mine[share->home_atoms[i]], share->work.forces[share->home_slots[i]], sizeof(Vec3));
    MPI_CHECK(MPI_Reduce, mine, all, 3 * atom_count, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (job->rank == 0 && !write_lines(path, all, atom_count))
        problem_set(problem, STATUS_USAGE, "cannot write %s: %s", path, strerror(errno));
    free(mine);
    free(all);
}
