#include "reports/record.h"

#include "reports/secrets.h"
#include "reports/text.h"

#include <math.h>

enum { MOST_MESSAGE_BYTES = 4000 };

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

static Json *no_text(void)
{
    return json_string_nocheck("");
}

static Json *no_time(void)
{
    return json_real(0);
}

static Json *no_count(void)
{
    return json_integer(0);
}

void record_fill(Json *record)
{
    static const struct {
        const char *key;
        Json *(*blank)(void);
    } fields[] = {
        { "id", no_text },          { "case", no_text },        { "axes", json_object },
        { "facts", json_object },   { "verdict", json_null },   { "cause", json_null },
        { "message", json_null },   { "seconds", no_time },     { "attempts", no_count },
        { "signature", json_null }, { "metrics", json_object }, { "proofs", json_object },
        { "culprits", json_array }, { "ranks", json_array },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (!json_object_get(record, fields[i].key))
            json_object_set_new_nocheck(record, fields[i].key, fields[i].blank());
}

Json *record_new(const Json *planned)
{
    Json *record = json_object();
    json_object_set_new_nocheck(record, "id", json_string_nocheck(record_text(planned, "id")));
    json_object_set_new_nocheck(record, "case", json_string_nocheck(record_text(planned, "case")));
    json_object_set_nocheck(record, "axes", json_object_get(planned, "axes"));
    record_fill(record);
    json_object_set_nocheck(record, "tags", json_object_get(planned, "tags"));
    json_object_set_nocheck(record, "part_of", json_object_get(planned, "part_of"));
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
