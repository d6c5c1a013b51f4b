/* The files of a history folder. Each is written whole under a name of its own and never added to,
 * so jobs need no lock, and two copies of a folder can be unpacked over each other.
 * docs/history-reference.md describes them. */
#pragma once

#include "base/json.h"
#include "base/list.h"

#define STORE_FOLDER "v1"
#define STORE_RUN ".run.gz"
#define STORE_REFERENCE ".reference.gz"

/* Whether rankgrid has kept a history there. */
bool store_is_in(const char *dir);

/* Makes the folder if need be, and fails unless it can be written to. */
bool store_prepare(const char *dir, GError **error);

/* What the names of one suite's files on one agent begin with. The caller frees it. */
char *store_series(const char *suite, const char *agent);

/* Names of one series sort by `at`, a Unix time. The caller frees it. */
char *store_name(const char *series, double at, const char *identity, const char *suffix);

/* The names with that suffix, of one series or with NULL of all, in descending order. A folder that
 * is missing has none. The caller unrefs the array. */
GPtrArray *store_list(const char *dir, const char *series, const char *suffix, GError **error);

/* The series that have runs. The caller unrefs the array. */
GPtrArray *store_list_series(const char *dir, GError **error);

/* Replaces the text. Fails with G_FILE_ERROR_NOENT if another job has just removed the file. */
bool store_read(const char *dir, const char *name, GString *text, GError **error);
bool store_write(const char *dir, const char *name, const GString *text, GError **error);
bool store_has(const char *dir, const char *name);
void store_remove(const char *dir, const char *name);

typedef struct {
    guint runs;    /* of each series */
    guint64 bytes; /* of all the runs' files */
} StoreBounds;

extern const StoreBounds store_bounds;

/* Removes the oldest runs beyond the bounds, and what killed jobs left. */
void store_prune(const char *dir, const StoreBounds *bounds);
