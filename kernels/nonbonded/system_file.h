/* Systems in the format of NIST's sample configurations. */
#pragma once

#include "nonbonded/system.h"

#include <stdio.h>

/* The caller frees the system. On failure the problem names the file and the line. */
bool system_read(FILE *file, const char *name, ModelKind kind, System *system, Problem *problem);
bool system_load(const char *path, ModelKind kind, System *system, Problem *problem);
