/* jansson's parser takes some 170 instructions a byte, which was most of the cost of the reports.
 * This one reads the plain JSON that a journal is made of, and leaves all else to jansson. */
#include "reports/record.h"

#include "reports/text.h"

#include <math.h>
#include <string.h>

enum { MOST_DEPTH = 32, EXACT_DIGITS = 15, MOST_INTEGER_DIGITS = 18 };

/* On a copy of the text, in which strings are unescaped and ended where they stand. */
typedef struct {
    char *at;
    guint depth;
} Cursor;

/* Without `keep`, a value is only checked, and null stands for it. NULL is for giving up. */
static Json *read_value(Cursor *cursor, bool keep);

static char peek(Cursor *cursor)
{
    while (*cursor->at == ' ' || *cursor->at == '\n')
        cursor->at++;
    return *cursor->at;
}

static bool take(Cursor *cursor, char sign)
{
    bool found = peek(cursor) == sign;
    cursor->at += found;
    return found;
}

/* NUL for one that is left to jansson. */
static char unescaped(char letter)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *found = strchr(letters, letter);
    return meanings[found ? (size_t)(found - letters) : strlen(meanings)];
}

/* From after the opening quote. */
static const char *read_text(Cursor *cursor)
{
    char *start = cursor->at, *from = start;
    while ((guchar)(*from - ' ') < 0x60 && *from != '"' && *from != '\\')
        from++;
    char *rest = from, *to = from;
    for (; *from != '"'; from++, to++) {
        if ((guchar)*from < ' ')
            return NULL;
        *to = *from;
        if (*from == '\\')
            *to = unescaped(*++from);
        if (!*to)
            return NULL;
    }
    *to = '\0';
    cursor->at = from + 1;
    return to == rest || g_utf8_validate(rest, to - rest, NULL) ? start : NULL;
}

static int read_digits(Cursor *cursor, guint64 *number)
{
    const char *start = cursor->at;
    for (; g_ascii_isdigit(*cursor->at); cursor->at++)
        *number = *number * 10 + (guint64)(*cursor->at - '0');
    return (int)MIN(cursor->at - start, G_MAXINT / 2);
}

static Json *read_number(Cursor *cursor, bool keep)
{
    static const double tens[EXACT_DIGITS] = { 1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                               1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14 };
    const char *start = cursor->at;
    int sign = take(cursor, '-') ? -1 : 1;
    bool has_zero_first = *cursor->at == '0';
    guint64 number = 0;
    int whole = read_digits(cursor, &number), decimals = 0;
    if (whole == 0 || whole > (has_zero_first ? 1 : MOST_INTEGER_DIGITS))
        return NULL;
    if (*cursor->at == '.') {
        cursor->at++;
        decimals = read_digits(cursor, &number);
        if (decimals == 0)
            return NULL;
    }
    if (*cursor->at == 'e' || whole + decimals > (decimals ? EXACT_DIGITS : MOST_INTEGER_DIGITS)) {
        double real = g_ascii_strtod(start, &cursor->at);
        return !isfinite(real) ? NULL : keep ? json_real(real) : json_null();
    }
    if (!keep)
        return json_null();
    /* Both are exact, so their quotient is rounded as the decimal would be. */
    return decimals ? json_real(sign * (double)number / tens[decimals])
                    : json_integer(sign * (json_int_t)number);
}

static Json *read_word(Cursor *cursor, const char *word, Json *meaning)
{
    if (strncmp(cursor->at, word, strlen(word)) != 0)
        return NULL;
    cursor->at += strlen(word);
    return meaning;
}

static Json *read_array(Cursor *cursor, bool keep)
{
    g_autoptr(Json) array = keep ? json_array() : json_null();
    if (take(cursor, ']'))
        return g_steal_pointer(&array);
    do {
        Json *item = read_value(cursor, keep);
        if (!item)
            return NULL;
        if (keep)
            json_array_append_new(array, item);
    } while (take(cursor, ','));
    return take(cursor, ']') ? g_steal_pointer(&array) : NULL;
}

static Json *read_object(Cursor *cursor, bool keep, const char *const *only)
{
    g_autoptr(Json) object = keep ? json_object() : json_null();
    if (take(cursor, '}'))
        return g_steal_pointer(&object);
    do {
        const char *key = take(cursor, '"') ? read_text(cursor) : NULL;
        bool wanted = key && keep && (!only || text_is_among(key, only));
        Json *value = key && take(cursor, ':') ? read_value(cursor, wanted) : NULL;
        if (!value)
            return NULL;
        if (wanted)
            json_object_set_new_nocheck(object, key, value);
    } while (take(cursor, ','));
    return take(cursor, '}') ? g_steal_pointer(&object) : NULL;
}

static Json *read_value(Cursor *cursor, bool keep)
{
    char first = peek(cursor);
    if (first == '"') {
        cursor->at++;
        const char *text = read_text(cursor);
        return !text ? NULL : keep ? json_string_nocheck(text) : json_null();
    }
    if ((first == '{' || first == '[') && cursor->depth < MOST_DEPTH) {
        cursor->at++;
        cursor->depth++;
        Json *nested = first == '{' ? read_object(cursor, keep, NULL) : read_array(cursor, keep);
        cursor->depth--;
        return nested;
    }
    return first == 'n'   ? read_word(cursor, "null", json_null())
           : first == 't' ? read_word(cursor, "true", json_true())
           : first == 'f' ? read_word(cursor, "false", json_false())
                          : read_number(cursor, keep);
}

Json *record_parse(const char *text, size_t length, const char *const *only)
{
    g_autofree char *copy = memcpy(g_malloc(length + 1), text, length);
    copy[length] = '\0';
    Cursor cursor = { copy };
    g_autoptr(Json) object = take(&cursor, '{') ? read_object(&cursor, true, only) : NULL;
    if (object && !peek(&cursor) && cursor.at == copy + length)
        return g_steal_pointer(&object);
    return json_loadb(text, length, 0, NULL);
}
