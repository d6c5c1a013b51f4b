/* Between a command line and its words, by the shell's quoting rules. */
#pragma once

#include "matrix/node.h"

/* A list of scalars that know their own columns, which g_shell_parse_argv cannot give. Operators
 * such as | and > are refused, since no shell will run them. */
Node *words_split(Arena *arena, const Node *scalar, GError **error);

/* Appends a word, quoted only if a shell needs it. */
void words_append_quoted(GString *line, const char *word);

/* One line that a shell splits into these NULL-terminated words. The caller frees it. */
char *words_join(const char *const *words);
