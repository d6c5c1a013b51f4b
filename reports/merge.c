#include "reports/merge.h"

#include "reports/files.h"

#include <fcntl.h>
#include <unistd.h>

static bool check_pair(const Results *a_source, const Run *a, const Results *b_source, const Run *b,
                       GError **error)
{
    static const char *const shared_fields[] = { "suite", "commit" };
    for (size_t i = 0; i < G_N_ELEMENTS(shared_fields); i++) {
        const char *first = record_text(a->header, shared_fields[i]);
        const char *second = record_text(b->header, shared_fields[i]);
        if (!g_str_equal(first, second)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "%s and %s cannot be merged: the %s is '%s' in one and '%s' in the other",
                        a_source->dir, b_source->dir, shared_fields[i], first, second);
            return false;
        }
    }
    if (!json_equal(json_object_get(a->header, "labels"), json_object_get(b->header, "labels")))
        return true;
    GHashTableIter cells;
    void *id;
    for (g_hash_table_iter_init(&cells, a->by_id); g_hash_table_iter_next(&cells, &id, NULL);) {
        if (g_hash_table_contains(b->by_id, id)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "%s and %s both hold %s; give runs of the same cells different --label "
                        "values",
                        a_source->dir, b_source->dir, (const char *)id);
            return false;
        }
    }
    return true;
}

static bool check_sources(const Results *a, const Results *b, GError **error)
{
    for (guint i = 0; i < a->runs->len; i++)
        for (guint j = 0; j < b->runs->len; j++)
            if (!check_pair(a, a->runs->pdata[i], b, b->runs->pdata[j], error))
                return false;
    return true;
}

bool merge_check(const GPtrArray *sources, GError **error)
{
    for (guint i = 0; i < sources->len; i++)
        for (guint j = 0; j < i; j++)
            if (!check_sources(sources->pdata[j], sources->pdata[i], error))
                return false;
    return true;
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(to);
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return files_fail(error, "make", parent);
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return files_fail(error, "read", from);
    int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    char block[1 << 16];
    ssize_t count = -1;
    while (target >= 0 && (count = read(source, block, sizeof block)) > 0 &&
           files_write_all(target, block, (size_t)count))
        continue;
    bool copied = count == 0 || files_fail(error, "copy to", to);
    close(source);
    if (target >= 0)
        close(target);
    return copied;
}

/* With several sources, each gets a numbered folder under cells/. */
static bool copy_logs(const Results *source, Json *record, const char *dir, const char *prefix,
                      GError **error)
{
    size_t index;
    Json *log;
    json_array_foreach (json_object_get(record, "logs"), index, log) {
        const char *relative = record_text(log, "path");
        g_autofree char *from = files_resolve(source->dir, relative);
        if (!from || !(g_str_has_prefix(relative, CELLS_FOLDER "/") ||
                       g_str_has_prefix(relative, BUILDS_FOLDER "/")))
            continue;
        g_autofree char *moved = g_strconcat(prefix, relative, NULL);
        g_autofree char *to = g_build_filename(dir, moved, NULL);
        if (!copy_file(from, to, error))
            return false;
        json_object_set_new(log, "path", json_string(moved));
    }
    return true;
}

static bool merge_run(const Results *source, const Run *run, Journal *journal, const char *dir,
                      const char *prefix, GError **error)
{
    journal_add(journal, "run", run->header);
    for (guint i = 0; i < run->problems->len; i++) {
        g_autoptr(Json) problem = json_pack("{ss}", "message", run->problems->pdata[i]);
        journal_add(journal, "problem", problem);
    }
    for (guint i = 0; i < source->entries->len; i++) {
        const Entry *entry = source->entries->pdata[i];
        if (entry->run != run)
            continue;
        g_autoptr(Json) record = results_record(source, entry);
        if (!copy_logs(source, record, dir, prefix, error))
            return false;
        journal_add(journal, "result", record);
    }
    if (run->end)
        journal_add(journal, "end", run->end);
    return journal_flush(journal, error);
}

bool merge_into(const GPtrArray *sources, Journal *journal, const char *dir, GError **error)
{
    for (guint i = 0; i < sources->len; i++) {
        const Results *source = sources->pdata[i];
        g_autofree char *prefix =
            sources->len > 1 ? g_strdup_printf(CELLS_FOLDER "/%u/", i + 1) : g_strdup("");
        for (guint j = 0; j < source->runs->len; j++)
            if (!merge_run(source, source->runs->pdata[j], journal, dir, prefix, error))
                return false;
    }
    g_autofree char *suite = files_resolve(((const Results *)sources->pdata[0])->dir, SUITE_FILE);
    g_autofree char *copy = g_build_filename(dir, SUITE_FILE, NULL);
    return !suite || copy_file(suite, copy, error);
}
