/* jansson gives all numbers the same digits, and spends more on them than on the rest. */
#include "reports/record.h"

#include "reports/text.h"

#include <math.h>
#include <string.h>

enum { MOST_QUICK_DECIMALS = 6 };

static void append_string(GString *text, const char *string, size_t length)
{
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    g_string_append_c(text, '"');
    for (const char *end = string + length; string < end;) {
        const char *start = string;
        while ((guchar)*string >= ' ' && *string != '"' && *string != '\\')
            string++;
        g_string_append_len(text, start, string - start);
        if (string == end)
            break;
        const char *special = *string ? strchr(specials, *string) : NULL;
        g_string_append_c(text, '\\');
        if (special)
            g_string_append_c(text, letters[special - specials]);
        else
            g_string_append_printf(text, "u%04X", (unsigned)*string);
        string++;
    }
    g_string_append_c(text, '"');
}

/* Most are times, which have few decimals. */
static bool append_short_real(GString *text, double real)
{
    double scale = 10;
    for (int decimals = 1; decimals <= MOST_QUICK_DECIMALS; decimals++, scale *= 10) {
        double scaled = round(fabs(real) * scale);
        if (scaled < 1e15 && scaled / scale == fabs(real)) {
            text_append_fixed(text, real, decimals);
            return true;
        }
    }
    return false;
}

static void append_real(GString *text, double real)
{
    if (append_short_real(text, real))
        return;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", real), NULL) != real)
        g_ascii_formatd(digits, sizeof digits, "%.17g", real);
    g_string_append(text, digits);
    g_string_append(text, strpbrk(digits, ".e") ? "" : ".0");
}

static void append_integer(GString *text, json_int_t integer)
{
    if (integer < 0)
        g_string_append_c(text, '-');
    text_append_count(text, integer < 0 ? -(guint64)integer : (guint64)integer);
}

static void append_separator(GString *text, char sign)
{
    g_string_append_c(text, sign);
    g_string_append_c(text, ' ');
}

static void append_array(GString *text, const Json *array)
{
    g_string_append_c(text, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            append_separator(text, ',');
        record_dump_to(text, json_array_get(array, i));
    }
    g_string_append_c(text, ']');
}

static void append_object(GString *text, Json *object)
{
    g_string_append_c(text, '{');
    for (void *at = json_object_iter(object); at;) {
        const char *key = json_object_iter_key(at);
        append_string(text, key, strlen(key));
        append_separator(text, ':');
        record_dump_to(text, json_object_iter_value(at));
        at = json_object_iter_next(object, at);
        if (at)
            append_separator(text, ',');
    }
    g_string_append_c(text, '}');
}

void record_dump_to(GString *text, const Json *value)
{
    if (json_is_string(value))
        append_string(text, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        append_integer(text, json_integer_value(value));
    else if (json_is_real(value))
        append_real(text, json_real_value(value));
    else if (json_is_array(value))
        append_array(text, value);
    else if (json_is_object(value))
        append_object(text, (Json *)value); /* jansson cannot walk a const one */
    else
        g_string_append(text, json_is_true(value)    ? "true"
                              : json_is_false(value) ? "false"
                                                     : "null");
}

char *record_dump(const Json *value)
{
    GString *text = g_string_new(NULL);
    record_dump_to(text, value);
    return g_string_free(text, FALSE);
}
