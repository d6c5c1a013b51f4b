/* Makes the plain names `mpiexec`, `mpicc` and so on mean the cell's own stack, for the scripts and
 * build systems that look for them on PATH. */
#pragma once

#include "runner/stacks/provider.h"

/* For a value whose launcher is known. `compiler` may be NULL. The result belongs to the suite. */
MpiCommands *mpi_commands_find(Probing *probing, char *const *compiler);

/* The stack's program for one of those names, or NULL. */
const char *mpi_commands_program(const MpiCommands *commands, const char *name);

/* Where a name would lead to another program, puts a folder of scripts first on PATH. The folder
 * lies in the cache, and keeps its name while the programs stay the same. */
bool mpi_commands_enter(MpiCommands *commands, Environment *environment, GError **error);

/* From now on, cells always get the scripts, from a folder below `shared`. Other hosts need not see
 * the cache, and the names may lead elsewhere on them. */
void mpi_commands_share(MpiCommands *commands, const char *shared);

/* Another run may be using the script, so it appears whole and executable. */
bool mpi_commands_write_script(const char *folder, const char *name, const char *text,
                               GError **error);
