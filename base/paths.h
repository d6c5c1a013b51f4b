/* Finding and comparing paths. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The real path, or a copy if there is none. The caller frees it. */
char *path_real_or_given(const char *path);

/* Links are followed. Both are false unless both paths exist. A folder is within itself. */
bool path_is_same(const char *a, const char *b);
bool path_is_within(const char *inner, const char *outer);

/* Whatever has the name already is not written through: that is G_FILE_ERROR_EXIST. A file that
 * cannot be written whole is removed. */
bool path_write_new(const char *path, const char *text, GError **error);

/* `path`, or where it is relative, its place below `base`. The caller frees it. */
char *path_below(const char *base, const char *path);

/* For a command line, on which it must not look like an option. The caller frees it. */
char *path_as_operand(const char *path);

/* The path itself if it exists, or else its matches as a glob, in order. Its leading folders are
 * taken as they are spelt as far as they exist. The caller frees the list. */
char **path_matches(const char *path);

/* By their spelling alone. A folder lies in itself. */
bool path_lies_in(const char *path, const char *folder);

/* The absolute path of a program, by the PATH of that environment, or NULL. The caller frees it. */
char *path_find_program(char **environment, const char *name);
