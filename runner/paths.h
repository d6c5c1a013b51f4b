/* Paths as the file system sees them, with links followed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The real path, or a copy if there is none. The caller frees it. */
char *path_real_or_given(const char *path);

/* Both are false unless both paths exist. A folder is within itself. */
bool path_is_same(const char *a, const char *b);
bool path_is_within(const char *inner, const char *outer);

/* Whatever has the name already is not written through: that is G_FILE_ERROR_EXIST. A file that
 * cannot be written whole is removed. */
bool path_write_new(const char *path, const char *text, GError **error);
