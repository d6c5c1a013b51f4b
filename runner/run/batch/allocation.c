#include "runner/run/batch/allocation.h"

#include "base/files.h"
#include "base/json.h"
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "results/output_folder.h"

#include <string.h>
#include <sys/types.h>
#include <unistd.h>

static Json *parse(const Tail *tail, const char *line)
{
    if (!tail->omitted)
        return json_loads(line, 0, NULL);
    g_auto(GStrv) pieces = g_strsplit(line, tail->omitted, -1);
    g_autofree char *rest = g_strjoinv(NULL, pieces);
    return json_loads(rest, 0, NULL);
}

void tail_read(Tail *tail, const char *dir, EventVisitor visit, void *data)
{
    /* NFS looks for another machine's writes only when a file is opened. */
    g_autofree char *path = files_resolve(dir, JOURNAL_FILE);
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return;
    fseeko(file, tail->offset, SEEK_SET);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    /* It may also show zeros where bytes have yet to arrive. */
    for (ssize_t length; (length = getline(&line, &capacity, file)) > 0 &&
                         line[length - 1] == '\n' && strlen(line) == (size_t)length;) {
        tail->offset += length;
        g_autoptr(Json) event = parse(tail, line);
        g_autofree char *kind = g_strdup(json_get_text(event, "event"));
        if (json_object_del(event, "event") == 0)
            visit(kind, event, data);
    }
    fclose(file);
}

#define NAME_PREFIX "rankgrid-"
#define CELLS_FILE "cells.txt"
#define CLUSTER_FILE "cluster.txt"

enum { NAME_DIGITS = 12, LOG_EXCERPT_BYTES = 4096, MOST_QUOTED_BYTES = 400 };

static Allocation *allocation_named(const char *out_dir, const char *name, unsigned nodes)
{
    Allocation *allocation = g_new0(Allocation, 1);
    *allocation = (Allocation){
        .name = g_strdup(name),
        .out_dir = out_dir,
        .dir = g_build_filename(out_dir, BATCH_FOLDER, name, NULL),
        .inner_dir = g_build_filename(out_dir, BATCH_FOLDER, name, "out", NULL),
        .script = g_build_filename(out_dir, BATCH_FOLDER, name, "job.sh", NULL),
        .log = g_build_filename(out_dir, BATCH_FOLDER, name, "job.log", NULL),
        .nodes = nodes,
        .kept_apart = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    /* Its records are to name the files where they will be in the end. */
    allocation->tail.omitted = allocation->inner_dir + strlen(out_dir);
    return allocation;
}

void allocation_free(Allocation *allocation)
{
    g_hash_table_unref(allocation->kept_apart);
    json_decref(allocation->header);
    json_decref(allocation->end);
    g_strfreev(allocation->cells);
    char *texts[] = {
        allocation->name, allocation->dir, allocation->inner_dir, allocation->script,
        allocation->log,  allocation->id,  allocation->reason,    allocation->cluster
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(allocation);
}

static bool write_files(const Allocation *allocation, char *const *command, GError **error)
{
    g_autofree char *list = g_build_filename(allocation->dir, CELLS_FILE, NULL);
    g_autofree char *own = shell_join((const char *const[]){
        "--out", allocation->inner_dir, allocation->cells ? "--cells" : NULL, list, NULL });
    g_autofree char *start = shell_join((const char *const *)command);
    g_autofree char *text = g_strdup_printf("#!/bin/sh\nexec %s %s\n", start, own);
    g_autofree char *ids = allocation->cells ? g_strjoinv("\n", allocation->cells) : NULL;
    /* NFS would remember for a while that a journal was not there. */
    g_autofree char *journal = g_build_filename(allocation->inner_dir, JOURNAL_FILE, NULL);
    return (g_mkdir_with_parents(allocation->inner_dir, 0777) == 0 ||
            files_fail(error, "make", allocation->inner_dir)) &&
           g_file_set_contents(allocation->script, text, -1, error) &&
           g_file_set_contents(journal, "", 0, error) &&
           (!ids || g_file_set_contents(list, ids, -1, error));
}

Allocation *allocation_new(const char *out_dir, unsigned nodes, char **cells, char *const *command,
                           GError **error)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat(NAME_PREFIX, unique + strlen(unique) - NAME_DIGITS, NULL);
    Allocation *allocation = allocation_named(out_dir, name, nodes);
    allocation->cells = cells;
    allocation->submitted = (double)g_get_real_time() / G_USEC_PER_SEC;
    if (!write_files(allocation, command, error))
        g_clear_pointer(&allocation, allocation_free);
    return allocation;
}

void allocation_record(const Allocation *allocation, Journal *journal)
{
    g_autoptr(Json) event =
        json_pack("{ss si sI sb}", "name", allocation->name, "nodes", allocation->nodes,
                  "submitted", (json_int_t)allocation->submitted, "plans", !allocation->cells);
    journal_add(journal, "allocation", event);
}

void allocation_record_end(const Allocation *allocation, Journal *journal)
{
    g_autoptr(Json) event =
        json_pack("{ss so sb}", "name", allocation->name, "job", json_new_text(allocation->id),
                  "complete", allocation_is_complete(allocation));
    journal_add(journal, "allocation_end", event);
}

bool allocation_save_cluster(const Allocation *allocation, GError **error)
{
    g_autofree char *path = g_build_filename(allocation->dir, CLUSTER_FILE, NULL);
    if (!allocation->cluster)
        unlink(path);
    return !allocation->cluster || g_file_set_contents(path, allocation->cluster, -1, error);
}

typedef struct {
    const char *out_dir;
    GPtrArray *found;
} Search;

/* NULL if it has no such file. */
static char *read_file(const Allocation *allocation, const char *name)
{
    g_autofree char *path = files_resolve(allocation->dir, name);
    char *text = NULL;
    return path && g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static char **read_cells(const Allocation *allocation)
{
    g_autofree char *text = read_file(allocation, CELLS_FILE);
    return g_strsplit(text_or_empty(text), "\n", -1);
}

static void note_event(const char *kind, Json *event, void *data)
{
    const Search *search = data;
    const char *name = json_get_text(event, "name");
    /* The name goes into a path, and says which job to cancel. */
    if (g_str_equal(kind, "allocation") &&
        g_regex_match_simple("^" NAME_PREFIX "[0-9a-f]+\\z", name, 0, 0)) {
        Allocation *allocation =
            allocation_named(search->out_dir, name, (unsigned)json_get_number(event, "nodes"));
        allocation->offered = true;
        allocation->cluster = read_file(allocation, CLUSTER_FILE);
        allocation->submitted = json_get_number(event, "submitted");
        if (!json_is_true(json_object_get(event, "plans")))
            allocation->cells = read_cells(allocation);
        g_ptr_array_add(search->found, allocation);
    }
    for (guint i = 0; g_str_equal(kind, "allocation_end") && i < search->found->len; i++) {
        Allocation *allocation = search->found->pdata[i];
        if (!g_str_equal(allocation->name, name))
            continue;
        if (!allocation->cells && json_is_true(json_object_get(event, "complete")))
            allocation->state = JOB_EXITED;
        else
            g_ptr_array_remove_index(search->found, i);
        return;
    }
}

GPtrArray *allocations_find(const char *out_dir)
{
    Search search = { out_dir, g_ptr_array_new_with_free_func((GDestroyNotify)allocation_free) };
    g_autofree char *folder = g_build_filename(out_dir, BATCH_FOLDER, NULL);
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        tail_read(&(Tail){ 0 }, out_dir, note_event, &search);
    return search.found;
}

const char *allocation_label(const Allocation *allocation)
{
    return allocation->id ? allocation->id : allocation->name;
}

/* What its rankgrid, the shell or the scheduler said last. */
static char *last_log_line(const Allocation *allocation)
{
    if (!g_file_test(allocation->log, G_FILE_TEST_EXISTS))
        return g_strdup_printf("it left no log; can the nodes write to %s?", allocation->out_dir);
    g_autofree char *excerpt = files_excerpt(allocation->log, LOG_EXCERPT_BYTES);
    const char *line = strrchr(g_strchomp(excerpt), '\n');
    return text_clip(line ? line + 1 : excerpt, MOST_QUOTED_BYTES);
}

char *allocation_describe_end(const Allocation *allocation)
{
    g_autofree char *words = allocation->state == JOB_EXITED ? last_log_line(allocation) : NULL;
    return g_strconcat("job ", allocation_label(allocation), " ",
                       job_state_describe(allocation->state), words && *words ? ": " : NULL, words,
                       NULL);
}

bool allocation_is_queued(const Allocation *allocation)
{
    return allocation->offered && !job_state_is_final(allocation->state);
}

bool allocation_is_complete(const Allocation *allocation)
{
    return allocation->end && json_get_number(allocation->end, "signal") == 0 &&
           !*json_get_text(allocation->end, "error");
}

double allocation_queued_seconds(const Allocation *allocation)
{
    g_autoptr(GDateTime) began =
        g_date_time_new_from_iso8601(json_get_text(allocation->header, "started"), NULL);
    return began
               ? MAX(0, (double)g_date_time_to_unix(began) - (double)(gint64)allocation->submitted)
               : 0;
}

/* From an allocation's output folder into the run's. Nothing is moved while the job lasts, since a
 * later cell may use an earlier one's files. */

/* Without hard links, the log only comes later. */
static void link_log(const Allocation *allocation, const char *relative)
{
    g_autofree char *from = files_resolve(allocation->inner_dir, relative);
    g_autofree char *to = g_build_filename(allocation->out_dir, relative, NULL);
    g_autofree char *parent = g_path_get_dirname(to);
    if (!from || strstr(relative, "/../") ||
        !(g_str_has_prefix(relative, CELLS_FOLDER "/") ||
          g_str_has_prefix(relative, BUILDS_FOLDER "/")))
        return;
    unlink(to);
    if (g_mkdir_with_parents(parent, 0777) == 0 && link(from, to) != 0)
        rmdir(parent);
}

void allocation_link_logs(const Allocation *allocation, const CellResult *result)
{
    FOR_EACH (log, result->logs)
        link_log(allocation, log->path);
    FOR_EACH (attempt, result->history)
        allocation_link_logs(allocation, attempt);
    if (result->audit)
        allocation_link_logs(allocation, result->audit);
}

char *allocation_keep_apart(Allocation *allocation, const char *cell_id)
{
    char *name = output_folder_name(cell_id);
    char *place = g_build_filename(allocation->inner_dir + strlen(allocation->out_dir) + 1,
                                   CELLS_FOLDER, name, NULL);
    g_hash_table_add(allocation->kept_apart, name);
    return place;
}

static GPtrArray *list_folder(const char *path)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(names, g_strdup(name));
    return names;
}

/* Several jobs may have made one build. The log that a record names is in place already. */
static bool move_entries(const Allocation *allocation, const char *folder, GError **error)
{
    bool replaces = g_str_equal(folder, CELLS_FOLDER);
    g_autofree char *source = g_build_filename(allocation->inner_dir, folder, NULL);
    g_autofree char *target = g_build_filename(allocation->out_dir, folder, NULL);
    g_autoptr(GPtrArray) names = list_folder(source);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *from = g_build_filename(source, names->pdata[i], NULL);
        g_autofree char *to = g_build_filename(target, names->pdata[i], NULL);
        /* An earlier attempt's folder is NAME@N. */
        g_autofree char *cell = g_strndup(names->pdata[i], strcspn(names->pdata[i], "@"));
        if (replaces ? g_hash_table_contains(allocation->kept_apart, cell) : access(to, F_OK) == 0)
            continue;
        if (g_mkdir_with_parents(target, 0777) != 0 || !remove_tree(to) || rename(from, to) != 0)
            return files_fail(error, "move the results of a job to", to);
    }
    rmdir(source);
    return true;
}

/* A CI system that looks for every junit.xml would count the cells twice. */
static void remove_reports(const Allocation *allocation)
{
    g_autoptr(GPtrArray) names = list_folder(allocation->inner_dir);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(allocation->inner_dir, names->pdata[i], NULL);
        if (!g_str_equal(names->pdata[i], JOURNAL_FILE) &&
            !g_str_equal(names->pdata[i], SUITE_FILE))
            unlink(path);
    }
}

bool allocation_move_results(const Allocation *allocation, GError **error)
{
    remove_reports(allocation);
    return move_entries(allocation, CELLS_FOLDER, error) &&
           move_entries(allocation, BUILDS_FOLDER, error);
}
