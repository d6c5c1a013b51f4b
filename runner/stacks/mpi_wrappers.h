/* Compiler wrappers for a stack that is only a run time with MPICH's binary interface, as Intel's
 * packages are. They compile with MPICH's headers, and link the stack's own library. */
#pragma once

#include "runner/stacks/stacks.h"

#define NO_MPICC "there is no mpicc beside the launcher; give the stack's 'compiler'"

/* Writes mpicc, mpicxx and mpifort into the cache, and returns the path of mpicc, which the caller
 * frees. NULL, with the reason why the stack has no compiler, if that cannot be done. */
char *mpi_wrappers_make(const Session *session, const char *launcher, GError **error);
