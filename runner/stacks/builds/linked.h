/* The shared libraries of a program, found without running it. */
#pragma once

#include <glib.h>

/* The paths of those that it, or one of them, finds through a run path or through `library_path`,
 * which may be NULL. Empty for what is no 64-bit ELF file. The caller frees the list. */
GPtrArray *linked_libraries(const char *program, const char *library_path);

/* A text that is the same for programs for which the loader finds the same libraries. NULL for one
 * that needs none. The caller frees it. */
char *linked_needs(const char *program);
