/* The paths and globs that a suite names. */
#pragma once

#include <glib.h>

/* `path`, or where it is relative, its place below `base`. The caller frees it. */
char *paths_below(const char *base, const char *path);

/* The path itself if it exists, or else its matches as a glob, in order. Its leading folders are
 * taken as they are spelt as far as they exist. The caller frees the list. */
char **paths_match(const char *path);
