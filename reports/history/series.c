#include "reports/history/series.h"

#include "reports/history/record.h"
#include "reports/history/store.h"
#include "results/past.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void cell_free(void *data)
{
    CellSeries *cell = data;
    g_free(cell->past_results.items);
    g_free(cell->timed.items);
    g_free(cell);
}

Series *series_new(const char *name)
{
    Series *series = g_new(Series, 1);
    *series = (Series){ g_strdup(name),
                        .runs = g_ptr_array_new_with_free_func(g_free),
                        .cells = g_ptr_array_new_with_free_func(cell_free),
                        .by_id = g_hash_table_new(g_str_hash, g_str_equal),
                        .texts = g_string_chunk_new(1 << 16),
                        .heads = json_array() };
    return series;
}

void series_free(Series *series)
{
    json_decref(series->heads);
    g_string_chunk_free(series->texts);
    g_hash_table_unref(series->by_id);
    g_ptr_array_unref(series->cells);
    g_ptr_array_unref(series->runs);
    g_free(series->name);
    g_free(series);
}

static guint place_of(Series *series, const char *id)
{
    void *place = NULL;
    if (g_hash_table_lookup_extended(series->by_id, id, NULL, &place))
        return GPOINTER_TO_UINT(place);
    CellSeries *cell = g_new(CellSeries, 1);
    *cell = (CellSeries){ g_string_chunk_insert(series->texts, id), INFINITY, .counted_at = -1 };
    g_hash_table_insert(series->by_id, (char *)cell->id, GUINT_TO_POINTER(series->cells->len));
    g_ptr_array_add(series->cells, cell);
    return series->cells->len - 1;
}

CellSeries *series_cell(Series *series, const char *id)
{
    g_autofree char *stored = record_id(id);
    guint place = place_of(series, stored);
    return series->cells->pdata[place];
}

void series_cell_prepend(CellSeries *cell, PastResult past_result)
{
    (void)LIST_ADD(cell->past_results);
    for (size_t i = cell->past_results.len - 1; i > 0; i--) {
        cell->past_results.items[i] = cell->past_results.items[i - 1];
        cell->past_results.items[i].age += past_result_is_executed(&past_result);
    }
    cell->past_results.items[0] = past_result;
}

/* Reading. There may be ten million lines, so they are not JSON. */

typedef struct {
    Series *series;
    const RunRecord *run;
    const Json *versions;
    guint next; /* a run's cells are mostly in the order of the run before */
} Reader;

static bool is_steady(const PastResult *seen)
{
    return seen->letter == past_letter(VERDICT_PASS) || seen->letter == past_letter(VERDICT_XFAIL);
}

static bool is_alike(const PastResult *one, const PastResult *other)
{
    return one->letter == other->letter && one->details == other->details;
}

static void end_stretch(CellSeries *cell)
{
    if (cell->stretch.run)
        *LIST_ADD(cell->past_results) = cell->stretch;
    cell->stretch.run = NULL;
}

/* Most lines only lengthen a stretch, and so need not touch the list, which is not in the cache. */
static void keep(CellSeries *cell, const PastResult *seen, bool executed)
{
    if (!executed && cell->past_results.len >= STRIP_RUNS)
        return;
    if (cell->stretch.run && is_alike(seen, &cell->stretch)) {
        cell->stretch = *seen;
        return;
    }
    end_stretch(cell);
    if (seen->age > RECENT_RUNS && is_steady(seen) &&
        is_alike(seen, &cell->past_results.items[cell->past_results.len - 1]))
        cell->stretch = *seen;
    else
        *LIST_ADD(cell->past_results) = *seen;
}

static const char *keep_text(const Reader *reader, const char *text)
{
    return *text ? g_string_chunk_insert_const(reader->series->texts, text) : NULL;
}

static void read_cell(Reader *reader, char *const *columns)
{
    GPtrArray *cells = reader->series->cells;
    if (reader->next >= cells->len ||
        !g_str_equal(((CellSeries *)cells->pdata[reader->next])->id, columns[COLUMN_ID]))
        reader->next = place_of(reader->series, columns[COLUMN_ID]);
    CellSeries *cell = cells->pdata[reader->next++];
    if (reader->run->at >= cell->before || !past_is_letter(*columns[COLUMN_LETTER]))
        return;
    const char *signature = keep_text(reader, columns[COLUMN_SIGNATURE]);
    PastResult seen = {
        .run = reader->run,
        .letter = *columns[COLUMN_LETTER],
        .intermittent = columns[COLUMN_LETTER][1] == '~',
        .signature = signature ? signature : "",
        .versions = json_array_get(reader->versions, strtoul(columns[COLUMN_VERSIONS], NULL, 10)),
        .details = keep_text(reader, columns[COLUMN_DETAILS]),
    };
    bool executed = past_result_is_executed(&seen);
    if (executed && cell->counted_at != reader->run->first_at) {
        cell->counted_at = reader->run->first_at;
        cell->runs++;
    }
    seen.age = MAX(cell->runs, 1) - 1;
    keep(cell, &seen, executed);
    if (*columns[COLUMN_SECONDS] && cell->timed.len < RECENT_RUNS)
        *LIST_ADD(cell->timed) =
            (Timed){ seen.run, seen.versions, g_ascii_strtod(columns[COLUMN_SECONDS], NULL),
                     keep_text(reader, columns[COLUMN_METRICS]) };
}

/* A later release may add columns. */
static void read_line(Reader *reader, char *line)
{
    char *columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        columns[i] = line;
        line = strchrnul(line, '\t');
        if (*line)
            *line++ = '\0';
    }
    read_cell(reader, columns);
}

static bool read_run(Series *series, GString *text)
{
    char *end = strchr(text->str, '\n');
    Json *head = end ? json_loadb(text->str, (size_t)(end - text->str), 0, NULL) : NULL;
    json_array_append_new(series->heads, head);
    if (!end || json_get_number(head, "format") != HISTORY_FORMAT)
        return false;
    RunRecord *run = g_new(RunRecord, 1);
    *run = record_read_head(head);
    g_ptr_array_add(series->runs, run);
    series->suite = json_get_text(head, "suite");
    series->agent = json_get_text(head, "agent");
    Reader reader = { series, run, json_object_get(head, "versions") };
    for (char *line = end + 1; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        read_line(&reader, line);
    }
    return true;
}

static void add_in_turn(PastResults *all, PastResult seen)
{
    if (all->len > 0)
        seen.age = MAX(seen.age, all->items[all->len - 1].age + 1);
    *LIST_ADD(*all) = seen;
}

/* Gives the cell of a failed discovery the runs in which that succeeded. */
static void add_discoveries(CellSeries *cell, const CellSeries *discoveries)
{
    PastResults all = { 0 };
    size_t next = 0;
    FOR_EACH (found, discoveries->past_results) {
        while (next < cell->past_results.len &&
               cell->past_results.items[next].run->at >= found->run->at)
            add_in_turn(&all, cell->past_results.items[next++]);
        if (found->run->at < cell->before)
            add_in_turn(&all, *found);
    }
    while (next < cell->past_results.len)
        add_in_turn(&all, cell->past_results.items[next++]);
    g_free(cell->past_results.items);
    cell->past_results = all;
    cell->runs += discoveries->runs;
}

static void apply_discoveries(Series *series)
{
    for (guint i = 0; i < series->cells->len; i++) {
        CellSeries *cell = series->cells->pdata[i];
        g_autofree char *name = record_discovery_id(cell->id, NULL);
        if (g_hash_table_contains(series->by_id, name))
            add_discoveries(cell, series_cell(series, name));
    }
    for (guint i = 0; i < series->cells->len; i++) {
        CellSeries *cell = series->cells->pdata[i];
        if (cell->id[0] == DISCOVERY_MARK)
            cell->past_results.len = cell->runs = 0;
    }
}

bool series_read(Series *series, const char *dir, guint most, GError **error)
{
    g_autoptr(GPtrArray) names = store_list(dir, series->name, STORE_RUN, error);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; names && i < MIN(names->len, most); i++) {
        g_autoptr(GError) failure = NULL;
        if (!store_read(dir, names->pdata[i], text, &failure)) {
            if (failure->code != G_FILE_ERROR_NOENT)
                g_message("warning: a run of the history is left out: %s", failure->message);
        } else if (!read_run(series, text)) {
            g_message("warning: a run of the history is left out: %s/" STORE_FOLDER
                      "/%s is not of format %d",
                      dir, (const char *)names->pdata[i], HISTORY_FORMAT);
        }
    }
    for (guint i = 0; i < series->cells->len; i++)
        end_stretch(series->cells->pdata[i]);
    apply_discoveries(series);
    return names != NULL;
}
