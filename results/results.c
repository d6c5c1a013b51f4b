#include "results/results.h"

#include "base/files.h"
#include "base/strv.h"
#include "base/text.h"
#include "results/journal.h"
#include "results/library_faults.h"
#include "results/output_folder.h"
#include "results/past.h"
#include "results/unchecked.h"

#include <signal.h>
#include <stdlib.h>

typedef struct {
    Results *results;
    Run *run;
    off_t offset;
    bool resumed;
} Fold;

static void run_free(void *data)
{
    Run *run = data;
    json_decref(run->header);
    json_decref(run->end);
    g_ptr_array_unref(run->problems);
    g_hash_table_unref(run->by_id);
    g_array_unref(run->elsewhere);
    g_array_unref(run->other_agents);
    g_free(run);
}

void results_free(Results *results)
{
    if (results->journal)
        fclose(results->journal);
    g_ptr_array_unref(results->entries);
    g_ptr_array_unref(results->runs);
    g_string_chunk_free(results->texts);
    g_hash_table_unref(results->replaced);
    g_free(results->dir);
    g_free(results);
}

static const char *keep_text(Fold *fold, const Json *event, const char *key)
{
    return g_string_chunk_insert_const(fold->results->texts, json_get_text(event, key));
}

static Entry *entry_for(Fold *fold, const Json *event)
{
    Entry *entry = g_hash_table_lookup(fold->run->by_id, json_get_text(event, "id"));
    if (entry)
        return entry;
    entry = g_new0(Entry, 1);
    *entry = (Entry){ .id = g_string_chunk_insert(fold->results->texts, json_get_text(event, "id")),
                      .case_name = keep_text(fold, event, "case"),
                      .signature = "",
                      .run = fold->run,
                      .verdict = VERDICT_NOT_RUN,
                      .offset = fold->offset };
    g_ptr_array_add(fold->results->entries, entry);
    g_hash_table_insert(fold->run->by_id, (char *)entry->id, entry);
    return entry;
}

static void fold_run(Fold *fold, Json *event)
{
    fold->run = g_new0(Run, 1);
    *fold->run = (Run){ json_incref(event), g_ptr_array_new_with_free_func(g_free),
                        g_hash_table_new(g_str_hash, g_str_equal),
                        g_array_new(FALSE, FALSE, sizeof(Elsewhere)),
                        g_array_new(FALSE, FALSE, sizeof(off_t)) };
    g_ptr_array_add(fold->results->runs, fold->run);
    /* The first releases left no `copied` event, but only a merge gives these. */
    fold->results->is_copy |= fold->results->runs->len > 1 || json_object_get(event, "shards");
}

static void fold_amend(Fold *fold, Json *event)
{
    json_object_update(fold->run->header, json_object_get(event, "fields"));
}

static void fold_plan(Fold *fold, Json *event)
{
    entry_for(fold, event);
}

static void fold_elsewhere(Fold *fold, Json *event G_GNUC_UNUSED)
{
    Elsewhere cell = { g_hash_table_size(fold->run->by_id), fold->offset };
    if (!fold->resumed)
        g_array_append_val(fold->run->elsewhere, cell);
}

static void note_past(Fold *fold, Entry *entry, const Json *stored, off_t offset)
{
    Past past = { 0 };
    bool is_read = stored && fields_read(&past_type, stored, &past);
    g_autofree char *sentence = is_read ? past_describe(&past) : NULL;
    entry->past = sentence ? g_string_chunk_insert_const(fold->results->texts, sentence) : NULL;
    entry->past_kind = past.kind;
    /* A test that breaks in a binary that was red already is a new failure. */
    FOR_EACH (test, past.tests)
        if (test->past && test->past->kind == PAST_NEW)
            entry->past_kind = PAST_NEW;
    entry->past_offset = offset;
    fields_clear(&past_type, &past);
}

/* For what is added to merged runs afterwards. */
static void fold_about(Fold *fold, Json *event)
{
    const GPtrArray *runs = fold->results->runs;
    double number = json_get_number(event, "run");
    if (number >= 0 && number < runs->len)
        fold->run = runs->pdata[(guint)number];
}

static void fold_past(Fold *fold, Json *event)
{
    Entry *entry = g_hash_table_lookup(fold->run->by_id, json_get_text(event, "id"));
    if (entry)
        note_past(fold, entry, json_object_get(event, "past"), fold->offset);
}

static void fold_other_agent(Fold *fold, Json *event G_GNUC_UNUSED)
{
    if (!fold->resumed)
        g_array_append_val(fold->run->other_agents, fold->offset);
}

static void fold_start(Fold *fold, Json *event)
{
    Entry *entry = entry_for(fold, event);
    entry->started = entry->interrupted = true;
    entry->finished = false;
    entry->unchecked = entry->noted_fault = entry->outdated = NULL;
    fold->results->is_copy = false;
    entry->verdict = VERDICT_ERROR;
    note_past(fold, entry, NULL, 0);
}

static void fold_result(Fold *fold, Json *event)
{
    Entry *entry = entry_for(fold, event);
    entry->finished = true;
    entry->offset = fold->offset;
    entry->verdict = verdict_from_name(json_get_text(event, "verdict"));
    entry->seconds = json_get_number(event, "seconds");
    entry->signature = keep_text(fold, event, "signature");
    entry->interrupted = g_str_equal(json_get_text(event, "cause"), cause_name(CAUSE_INTERRUPTED));
    bool passed = entry->verdict == VERDICT_PASS || entry->verdict == VERDICT_FLAKY;
    g_autofree char *unchecked = passed ? unchecked_describe(event) : NULL;
    entry->unchecked =
        unchecked ? g_string_chunk_insert_const(fold->results->texts, unchecked) : NULL;
    const char *fault = passed ? unchecked_noted_fault(event) : NULL;
    entry->noted_fault = fault ? g_string_chunk_insert_const(fold->results->texts, fault) : NULL;
    const char *change = unchecked_outdated(event);
    entry->outdated = change ? g_string_chunk_insert_const(fold->results->texts, change) : NULL;
    note_past(fold, entry, json_object_get(event, "past"), 0);
}

static void fold_copied(Fold *fold, Json *event G_GNUC_UNUSED)
{
    fold->results->is_copy = true;
}

static void fold_problem(Fold *fold, Json *event)
{
    g_ptr_array_add(fold->run->problems, g_strdup(json_get_text(event, "message")));
}

static void fold_resume(Fold *fold, Json *event G_GNUC_UNUSED)
{
    fold->resumed = true;
    json_decref(g_steal_pointer(&fold->run->end));
    g_ptr_array_set_size(fold->run->problems, 0);
}

static void fold_end(Fold *fold, Json *event)
{
    json_decref(fold->run->end);
    fold->run->end = json_incref(event);
}

/* Events of other kinds are passed over, so that a later release can add some. */
static const struct {
    const char *event;
    void (*fold)(Fold *fold, Json *event);
} folders[] = {
    { "plan", fold_plan },     { "start", fold_start },         { "result", fold_result },
    { "run", fold_run },       { "problem", fold_problem },     { "resume", fold_resume },
    { "end", fold_end },       { "elsewhere", fold_elsewhere }, { "amend", fold_amend },
    { "copied", fold_copied }, { "first_run", fold_result },    { "other_agent", fold_other_agent },
    { "past", fold_past },     { "about", fold_about },
};

static bool fold_line(Fold *fold, const char *line, size_t length, unsigned long number,
                      GError **error)
{
    g_autoptr(Json) event = json_loadb(line, length, 0, NULL);
    const char *kind = json_get_text(event, "event");
    bool begins = g_str_equal(kind, "run");
    if (begins ? json_get_number(event, "format") != JOURNAL_FORMAT : !fold->run) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s/" JOURNAL_FILE ":%lu: not the start of a rankgrid journal of format %d",
                    fold->results->dir, number, JOURNAL_FORMAT);
        return false;
    }
    /* A last line without its end was cut off by a kill or a full disk, which is reported. */
    if (!begins && !*kind && line[length - 1] == '\n')
        g_ptr_array_add(fold->run->problems,
                        g_strdup_printf("line %lu of the journal is damaged", number));
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_equal(kind, folders[i].event))
            folders[i].fold(fold, event);
    return true;
}

static void count(Results *results)
{
    Tally *tally = &results->tally;
    for (guint i = 0; i < results->entries->len; i++)
        tally->cells[((const Entry *)results->entries->pdata[i])->verdict]++;
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        json_int_t signal = json_integer_value(json_object_get(run->end, "signal"));
        tally->problems += run->problems->len;
        tally->unfinished |= !run->end || *json_get_text(run->end, "error");
        if (signal > 0 && signal < NSIG)
            tally->signal = (int)signal;
    }
}

Results *results_load(const char *dir, GError **error)
{
    g_autoptr(Results) results = g_new0(Results, 1);
    results->dir = g_strdup(dir);
    results->runs = g_ptr_array_new_with_free_func(run_free);
    results->entries = g_ptr_array_new_with_free_func(g_free);
    results->texts = g_string_chunk_new(1 << 16);
    results->replaced = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    g_autofree char *path = files_resolve(dir, JOURNAL_FILE);
    results->journal = path ? fopen(path, "re") : NULL;

    Fold fold = { results };
    g_autofree char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    for (unsigned long number = 1;
         results->journal && (length = getline(&line, &capacity, results->journal)) > 0;
         number++, fold.offset += length)
        if (!fold_line(&fold, line, (size_t)length, number, error))
            return NULL;
    if (results->journal && !feof(results->journal)) {
        files_fail(error, "read", path);
        return NULL;
    }
    if (!fold.run) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "%s is not the output folder of a run: it has no readable " JOURNAL_FILE, dir);
        return NULL;
    }
    results->journal_bytes = fold.offset;
    count(results);
    return g_steal_pointer(&results);
}

Json *results_event(const Results *results, off_t offset)
{
    const char *replaced = g_hash_table_lookup(results->replaced, &(gint64){ offset });
    if (replaced)
        return json_loads(replaced, 0, NULL);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    fseeko(results->journal, offset, SEEK_SET);
    ssize_t length = getline(&line, &capacity, results->journal);
    return length > 0 ? json_loadb(line, (size_t)length, 0, NULL) : NULL;
}

void results_replace(Results *results, Entry *entry, const CellResult *result)
{
    g_autoptr(Json) record = cell_result_to_json(result);
    gint64 *offset = g_new(gint64, 1);
    *offset = entry->offset;
    g_hash_table_insert(results->replaced, offset, json_to_line(record));
    results->tally.cells[entry->verdict]--;
    fold_result(&(Fold){ results, (Run *)entry->run, entry->offset }, record);
    results->tally.cells[entry->verdict]++;
}

void results_add_problem(Results *results, const char *message)
{
    g_ptr_array_add(((Run *)results->runs->pdata[0])->problems, g_strdup(message));
    results->tally.problems++;
}

/* It names the folder as it was named to this command, since the folder may have moved. */
static char *repro_line(const Results *results, const Entry *entry, bool was_submitted)
{
    GString *line = g_string_new(was_submitted ? "rankgrid repro --slurm " : "rankgrid repro ");
    g_string_append(line, results->dir[0] == '-' || entry->id[0] == '-' ? "-- " : "");
    shell_append_word(line, results->dir);
    g_string_append_c(line, ' ');
    shell_append_word(line, entry->id);
    return g_string_free(line, FALSE);
}

CellResult *results_cell(const Results *results, const Entry *entry)
{
    g_autoptr(Json) event = results_event(results, entry->offset);
    json_object_del(event, "event");
    g_autoptr(Json) later = entry->past_offset ? results_event(results, entry->past_offset) : NULL;
    if (later)
        json_object_set(event, "past", json_object_get(later, "past"));
    CellResult *result = entry->finished ? cell_result_from_json(event) : cell_result_new(event);
    if (!entry->finished)
        cell_result_set_verdict(result, entry->verdict, CAUSE_INTERRUPTED,
                                entry->started ? "the run ended while this cell was running"
                                               : "the run ended before this cell started");
    if (verdict_is_red(entry->verdict) || entry->verdict == VERDICT_FLAKY)
        result->repro = repro_line(results, entry, result->batch != NULL);
    library_faults_point_out(result);
    if (results->runs->len > 1 && !result->labels)
        result->labels = json_incref(run_labels(entry->run));
    return result;
}

char *results_suite_name(const Json *first_header, const Run *run)
{
    const char *digest = json_get_text(run->header, "suite_digest");
    if (g_str_equal(digest, json_get_text(first_header, "suite_digest")))
        return g_strdup(SUITE_FILE);
    /* The journal may come from anywhere, so its text cannot be part of a path. */
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, digest, -1);
    return g_strdup_printf(CELLS_FOLDER "/suite.%.16s.yaml", hash);
}

bool results_is_ambiguous(const Results *results, const Entry *entry)
{
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        if (run != entry->run && g_hash_table_contains(run->by_id, entry->id))
            return true;
    }
    return false;
}

Json *run_labels(const Run *run)
{
    return json_object_get(run->header, "labels");
}

const Json *run_selection(const Run *run)
{
    return json_object_get(run->header, "selection");
}

const Json *results_header(const Results *results)
{
    return ((const Run *)results->runs->pdata[0])->header;
}

double results_seconds(const Results *results)
{
    double seconds = 0;
    for (guint i = 0; i < results->runs->len; i++)
        seconds += json_get_number(((const Run *)results->runs->pdata[i])->end, "seconds");
    return seconds;
}

GPtrArray *results_complaints(const Results *results)
{
    GPtrArray *complaints = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        for (guint j = 0; j < run->problems->len; j++)
            g_ptr_array_add(complaints, g_strdup(run->problems->pdata[j]));
        if (!run->end)
            g_ptr_array_add(complaints, g_strdup("the run did not reach its end"));
        else if (*json_get_text(run->end, "error"))
            g_ptr_array_add(complaints, g_strdup(json_get_text(run->end, "error")));
    }
    const Tally *tally = &results->tally;
    if (tally->signal && !tally->cells[VERDICT_ERROR])
        g_ptr_array_add(complaints,
                        g_strdup_printf("the run was ended by signal %d", tally->signal));
    if (complaints->len == 0 && tally_exit_status(tally) == STATUS_INCOMPLETE)
        g_ptr_array_add(complaints, g_strdup(results->entries->len == 0 ? "no cell was selected"
                                             : tally->cells[VERDICT_NOT_RUN]
                                                 ? "some cells were not run"
                                                 : "no cell was executed: all were skipped"));
    return complaints;
}

char *results_count_causes(const Results *results)
{
    g_autoptr(GHashTable) signatures = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned failures = 0;
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (verdict_is_red(entry->verdict)) {
            failures++;
            g_hash_table_add(signatures, (char *)entry->signature);
        }
    }
    unsigned causes = g_hash_table_size(signatures);
    return failures ? g_strdup_printf("%u failure%s, %u cause%s", failures, text_plural(failures),
                                      causes, text_plural(causes))
                    : NULL;
}
