/* What /proc says about processes, and which of a rank's processes does the work. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The text of /proc/PID/FILE; "" if it cannot be read. The caller owns it. */
char *process_read(pid_t pid, const char *file);
bool process_is_traced(pid_t pid);
bool process_is_valgrind(pid_t pid);

/* The live processes of this machine: a GArray of pid_t for each parent's pid. */
GHashTable *process_tree_read(void);

/* The pids worth sampling at or below `top`: every process that has loaded MPI, or else the one
 * that the scripts above it are waiting for. Empty if `top` has ended. The caller owns it. */
GArray *process_tree_workers(GHashTable *tree, pid_t top);
