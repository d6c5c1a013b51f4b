/* What programs print, made fit to show. The caller frees each text that is returned. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Valid UTF-8 that is legal in XML 1.0 and harmless on a terminal: anything else is spelt out, as
 * in "\x1b". Tabs and line ends stay. A negative length means NUL-terminated. */
char *text_printable(const char *bytes, gssize length);

/* The same on one line. */
char *text_one_line(const char *text);

/* Appends the lines, made printable. Empty ones get no indent. */
void text_append_indented(GString *text, const char *lines, const char *indent);

/* Valid text within about `most` bytes: the head and the tail, and a note of what is left out. */
char *text_clip(const char *text, size_t most);

/* As printf's %llu and %.*f in the C locale, at a tenth of their cost. At most 6 decimals. */
void text_append_count(GString *text, guint64 count);
void text_append_fixed(GString *text, double number, int decimals);

/* "0.41 s", "12 s", "3 min 20 s". */
char *text_duration(double seconds);

/* "s" unless the count is 1. */
const char *text_plural(unsigned long count);

/* As g_strv_contains, for where that would be called for every field of every cell. */
bool text_is_among(const char *text, const char *const *texts);

/* For sorting an array of texts with qsort or g_ptr_array_sort. */
int text_compare_items(const void *one, const void *other);
