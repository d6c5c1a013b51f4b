#pragma once

#include "nonbonded/step.h"

/* Collective. Rank 0 writes a line for each atom, and only it gets the problem if it cannot. */
void forces_file_write(const Job *job, const Share *share, int atom_count, const char *path,
                       Problem *problem);
