#include "reports/history/record.h"

#include "base/text.h"
#include "reports/compare/changes.h"
#include "reports/compare/timings.h"
#include "reports/history/references.h"
#include "reports/history/store.h"
#include "results/cell_tests.h"
#include "results/past.h"
#include "results/shard_merge.h"

#include <string.h>

enum { MOST_TESTS = 1000 };

static void record_free(void *data)
{
    Record *record = data;
    g_string_chunk_free(record->texts);
    g_string_free(record->lines, TRUE);
    g_hash_table_unref(record->discoveries);
    g_hash_table_unref(record->versions);
    json_decref(record->head);
    g_free(record->series);
    g_free(record->name);
    g_free(record);
}

Records records_new(void)
{
    return (Records){ g_ptr_array_new_with_free_func(record_free),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
}

void records_clear(Records *records)
{
    g_hash_table_unref(records->by_origin);
    g_ptr_array_unref(records->all);
}

RunRecord record_read_head(const Json *head)
{
    return (RunRecord){ json_get_number(head, "at"),
                        json_get_number(head, "first_at"),
                        json_get_text(head, "started"),
                        json_get_text(head, "commit"),
                        json_is_true(json_object_get(head, "dirty")),
                        json_is_true(json_object_get(head, "whole")),
                        json_get_number(head, json_object_get(head, "began") ? "began" : "at") };
}

/* Which run a cell belongs to */

/* The header, or after a merge the part of it that is of the cell's shard. */
static const Json *origin_of(const Run *run, const CellResult *result)
{
    size_t index;
    Json *shard;
    json_array_foreach (json_object_get(run->header, "shards"), index, shard)
        if (json_get_number(shard, "shard") == result->shard)
            return shard;
    return run->header;
}

/* A failure that was never launched, such as that of a build, has no time. `--failed` tried it. */
static size_t start_of(const Json *starts, const CellResult *result)
{
    size_t index = MAX(json_array_size(starts), 1) - 1;
    if (!result->started_at.set)
        return verdict_is_red(result->verdict) ? index : 0;
    while (index > 0 &&
           json_get_number(json_array_get(starts, index), "at") > result->started_at.value)
        index--;
    return index;
}

/* An earlier release wrote no `starts`. */
static double time_of(const Json *origin, size_t index)
{
    const Json *start = json_array_get(json_object_get(origin, "starts"), index);
    if (start)
        return CLAMP(json_get_number(start, "at"), 0, 1e10);
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(json_get_text(origin, "started"), NULL);
    return time ? (double)MAX(g_date_time_to_unix(time), 0) : 0;
}

static bool is_whole(const Run *run)
{
    const Json *selection = run_selection(run);
    return !json_object_get(selection, "shard") && !json_object_get(selection, "named") &&
           !json_object_get(selection, "cover") &&
           json_array_size(json_object_get(selection, "only")) ==
               (json_object_get(selection, "takes") ? 1 : 0);
}

static Json *make_head(const Run *run, const Json *origin, size_t index)
{
    const Json *starts = json_object_get(origin, "starts");
    /* The header's own `dirty` also knows of edits during the run. */
    const Json *code = json_array_size(starts) > 1 ? json_array_get(starts, index) : run->header;
    double at = time_of(origin, index);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)at);
    g_autofree char *started = g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
    return json_pack("{si ss ss ss sf sf ss ss sb sb s[]}", "format", HISTORY_FORMAT, "suite",
                     json_get_text(run->header, "suite"), "agent",
                     json_get_text(json_object_get(origin, "labels"), "agent"), "host",
                     json_get_text(origin, "host"), "at", at, "first_at", time_of(origin, 0),
                     "started", started, "commit", json_get_text(code, "commit"), "dirty",
                     json_is_true(json_object_get(code, "dirty")), "whole",
                     index == 0 && is_whole(run), "versions");
}

static void note_first_shard(Json *head, const Run *run)
{
    double began = json_get_number(head, "at");
    size_t index;
    Json *shard;
    json_array_foreach (json_object_get(run->header, "shards"), index, shard) {
        began = MIN(began, time_of(shard, 0));
        json_object_set_new(head, "began", json_real(began));
    }
}

static Record *record_new(const Run *run, const Json *origin, size_t index)
{
    Record *record = g_new0(Record, 1);
    Json *head = record->head = make_head(run, origin, index);
    if (index == 0)
        note_first_shard(head, run);
    record->source = run;
    record->run = record_read_head(head);
    record->series = store_series(json_get_text(head, "suite"), json_get_text(head, "agent"));
    guint shard =
        origin == run->header ? shard_index(run) : (guint)json_get_number(origin, "shard");
    g_autofree char *labels = json_to_line(json_object_get(origin, "labels"));
    g_autofree char *identity = g_strdup_printf("%s\n%s\n%s\n%u", json_get_text(head, "host"),
                                                record->run.commit, labels, shard);
    record->name = store_name(record->series, record->run.at, identity, STORE_RUN);
    record->superseded = index + 1 < json_array_size(json_object_get(origin, "starts"));
    record->versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    record->discoveries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    record->lines = g_string_new(NULL);
    record->texts = g_string_chunk_new(1 << 12);
    return record;
}

Record *records_find(Records *records, const Run *run, const CellResult *result)
{
    const Json *origin = origin_of(run, result);
    size_t index = start_of(json_object_get(origin, "starts"), result);
    g_autofree char *key = g_strdup_printf("%p %zu", (const void *)origin, index);
    Record *record = g_hash_table_lookup(records->by_origin, key);
    if (!record) {
        record = record_new(run, origin, index);
        g_ptr_array_add(records->all, record);
        g_hash_table_insert(records->by_origin, g_steal_pointer(&key), record);
    }
    return record;
}

void records_mark_partial(Records *records, const Run *run)
{
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records->all->pdata[i];
        if (record->source == run)
            json_object_set_new(record->head, "whole", json_false());
    }
}

/* A cell's line */

static guint place_of_versions(Record *record, const CellResult *result)
{
    g_autoptr(Json) versions = json_object();
    Json *facts = result->facts, *value;
    const char *fact;
    json_object_foreach (facts, fact, value)
        if (change_follows_fact(fact) && json_is_string(value))
            json_object_set(versions, fact, value);
    g_autofree char *text = json_to_line(versions);
    void *place = NULL;
    if (!g_hash_table_lookup_extended(record->versions, text, NULL, &place)) {
        place = GUINT_TO_POINTER(g_hash_table_size(record->versions));
        g_hash_table_insert(record->versions, g_steal_pointer(&text), place);
        json_append_to(record->head, "versions", json_incref(versions));
    }
    return GPOINTER_TO_UINT(place);
}

/* Only the tests that did not pass are named, since the others are far more. */
static void add_tests(Json *details, const CellResult *result)
{
    g_auto(CellTests) tests = cell_tests_of(result);
    g_autoptr(Json) named = json_object();
    bool complete = result->cause == CAUSE_EXIT || result->cause == CAUSE_OUTPUT ||
                    result->cause == CAUSE_METRIC;
    FOR_EACH (test, tests.all) {
        if (test->verdict == VERDICT_PASS || test->verdict == VERDICT_SKIP)
            continue;
        bool fits = json_object_size(named) < MOST_TESTS;
        complete &= fits && test->verdict != VERDICT_ERROR;
        if (fits)
            json_object_set_new(named, test->name,
                                json_string((char[]){ past_letter(test->verdict), '\0' }));
    }
    if (json_object_size(named) > 0)
        json_object_set(details, "tests", named);
    if (complete && tests.all.len > 0)
        json_object_set_new(details, "all_tests", json_true());
}

static char letter_of(const CellResult *result)
{
    if (cell_result_is_slowdown(result))
        return PAST_LETTER_SLOWER;
    return past_letter(result->cause == CAUSE_INTERRUPTED ? VERDICT_NOT_RUN : result->verdict);
}

static void append_timings(GString *line, const CellResult *result)
{
    if (!timings_are_valid(result) || result->attempts == 0) {
        g_string_append_c(line, '\t');
        return;
    }
    g_string_append_printf(line, "%.3g\t", result->seconds);
    g_autoptr(Json) metrics = reference_metrics(result);
    if (json_object_size(metrics) > 0)
        json_append_line(line, metrics);
}

char *record_discovery_id(const char *id, const char *case_name)
{
    size_t length = strcspn(id, ":");
    g_autoptr(GString) name = g_string_append_c(g_string_new(NULL), DISCOVERY_MARK);
    g_string_append_len(name, case_name ? case_name : id, case_name ? -1 : (gssize)length);
    g_auto(GStrv) values = g_strsplit(id + length + (id[length] == ':'), ",", -1);
    for (char **value = values; *value; value++)
        if (!g_str_has_prefix(*value, "ranks="))
            g_string_append_printf(name, ",%s", *value);
    return record_id(name->str);
}

static void add_discovery(Record *record, const CellResult *result, guint versions)
{
    char *name = record_discovery_id(result->id, result->part_of);
    if (g_hash_table_add(record->discoveries, name))
        g_string_append_printf(record->lines, "%s\t%c\t%u\n", name, past_letter(VERDICT_PASS),
                               versions);
}

PastResult record_add(Record *record, const CellResult *result, Json *details)
{
    add_tests(details, result);
    g_autofree char *detailed = json_object_size(details) > 0 ? json_to_line(details) : NULL;
    g_autofree char *id = record_id(result->id);
    g_autofree char *signature = record_id(text_or_empty(result->signature));
    guint versions = place_of_versions(record, result);
    PastResult seen = {
        .run = &record->run,
        .letter = letter_of(result),
        .intermittent = result->verdict == VERDICT_FAIL && !timings_are_valid(result) &&
                        cell_result_is_intermittent(result),
        .signature = g_string_chunk_insert_const(record->texts, signature),
        .versions = json_array_get(json_object_get(record->head, "versions"), versions),
        .details = detailed ? g_string_chunk_insert_const(record->texts, detailed) : NULL,
    };
    g_string_append_printf(record->lines, "%s\t%c%s\t%u\t%s\t%s\t", id, seen.letter,
                           seen.intermittent ? "~" : "", versions, signature,
                           text_or_empty(detailed));
    append_timings(record->lines, result);
    g_string_append_c(record->lines, '\n');
    if (result->part_of)
        add_discovery(record, result, versions);
    return seen;
}

char *record_id(const char *id)
{
    return g_strdelimit(g_strdup(id), "\t\n", ' ');
}

GString *record_text(const Record *record)
{
    GString *text = g_string_new(NULL);
    json_append_line(text, record->head);
    g_string_append_c(text, '\n');
    return g_string_append_len(text, record->lines->str, (gssize)record->lines->len);
}
