/* A record is one cell's result as JSON, as it stands in the journal and in results.json
 * (docs/results.md). A journal may come from anywhere, so reading never trusts a field's type. */
#pragma once

#include "reports/verdict.h"

#include <glib.h>
#include <jansson.h>

typedef json_t Json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, json_decref)

/* A string from any bytes, or null for NULL. */
Json *record_string(const char *text);
/* A number of seconds, to the microsecond. */
Json *record_seconds(double seconds);

/* "" and 0 where the field is missing. */
const char *record_text(const Json *object, const char *key);
double record_number(const Json *object, const char *key);
Verdict record_verdict(const Json *record);
bool record_has_cause(const Json *record, Cause cause);

/* Whether an array holds that text. */
bool record_lists(const Json *array, const char *text);

/* A record with every field of the format, from a planned cell's id, case and axes. */
Json *record_new(const Json *planned);
/* Adds those that it lacks. */
void record_fill(Json *record);
void record_set_verdict(Json *record, Verdict verdict, Cause cause, const char *message);

/* Appends `item`, which it takes, to the array under `key`, making that if need be. */
void record_append(Json *object, const char *key, Json *item);
void record_add_note(Json *record, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* JSON on one line, with 0.41 written as such wherever that loses nothing. The caller frees it. */
char *record_dump(const Json *value);
void record_dump_to(GString *text, const Json *value);

/* As json_loadb without flags, but quicker. Given a list of keys, it may leave out an object's
 * other members. The caller owns the result. */
Json *record_parse(const char *text, size_t length, const char *const *only);
