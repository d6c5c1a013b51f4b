#include "reports/record.h"

#include "reports/secrets.h"
#include "reports/text.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_MESSAGE_BYTES = 4000, SHORT_DIGITS = 15, EXACT_DIGITS = 17 };

Json *record_string(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : text_printable(text, -1);
    return json_string(valid ? valid : text);
}

Json *record_seconds(double seconds)
{
    return json_real(round(seconds * 1e6) / 1e6);
}

const char *record_text(const Json *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double record_number(const Json *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

Verdict record_verdict(const Json *record)
{
    return verdict_from_name(record_text(record, "verdict"));
}

bool record_has_cause(const Json *record, Cause cause)
{
    return !g_strcmp0(json_string_value(json_object_get(record, "cause")), cause_name(cause));
}

Json *record_new(const Json *planned)
{
    Json *axes = json_object_get(planned, "axes");
    Json *record = json_pack("{ss ss so s{} sn sn sn sf si sn s{} s{} s[] s[]}", "id",
                             record_text(planned, "id"), "case", record_text(planned, "case"),
                             "axes", axes ? json_incref(axes) : json_object(), "facts", "verdict",
                             "cause", "message", "seconds", 0.0, "attempts", 0, "signature",
                             "metrics", "proofs", "culprits", "ranks");
    json_object_set(record, "tags", json_object_get(planned, "tags"));
    json_object_set(record, "part_of", json_object_get(planned, "part_of"));
    return record;
}

void record_set_verdict(Json *record, Verdict verdict, Cause cause, const char *message)
{
    g_autofree char *masked = secrets_masked(message ? message : "");
    g_autofree char *line = text_one_line(masked);
    g_autofree char *clipped = text_clip(line, MOST_MESSAGE_BYTES);
    json_object_set_new(record, "verdict", json_string(verdict_name(verdict)));
    json_object_set_new(record, "cause", record_string(cause_name(cause)));
    json_object_set_new(record, "message", json_string(clipped));
}

bool record_lists(const Json *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return true;
    return false;
}

void record_append(Json *object, const char *key, Json *item)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

void record_add_note(Json *record, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *note = g_strdup_vprintf(format, args);
    va_end(args);
    record_append(record, "notes", record_string(note));
}

static bool fits_short_digits(Json *value)
{
    if (json_is_real(value)) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(text, sizeof text, "%.15g", json_real_value(value));
        return g_ascii_strtod(text, NULL) == json_real_value(value);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!fits_short_digits(json_array_get(value, i)))
            return false;
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        if (!fits_short_digits(json_object_iter_value(at)))
            return false;
    return true;
}

char *record_dump(const Json *value)
{
    int digits = fits_short_digits((Json *)value) ? SHORT_DIGITS : EXACT_DIGITS;
    return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
}
