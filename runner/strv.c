#include "runner/strv.h"

json_t *strv_to_json(char *const *strings)
{
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_string(*strings));
    return array;
}

GStrv strv_from_json(json_t *array)
{
    GPtrArray *strings = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *string = json_string_value(json_array_get(array, i));
        if (string)
            g_ptr_array_add(strings, g_strdup(string));
    }
    return strv_from_array(strings);
}

GStrv strv_from_array(GPtrArray *strings)
{
    g_ptr_array_add(strings, NULL);
    return (GStrv)g_ptr_array_free(strings, FALSE);
}

gboolean strv_has(char *const *strings, const char *wanted)
{
    return strings && g_strv_contains((const char *const *)strings, wanted);
}
