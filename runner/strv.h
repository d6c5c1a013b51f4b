/* String vectors. Every conversion returns a new object. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* NULL gives an empty array. */
json_t *strv_to_json(char *const *strings);

/* Takes the strings of an array; anything else gives an empty vector. */
GStrv strv_from_json(json_t *array);

/* Frees the array and returns the strings that it held. */
GStrv strv_from_array(GPtrArray *strings);

gboolean strv_has(char *const *strings, const char *wanted);
