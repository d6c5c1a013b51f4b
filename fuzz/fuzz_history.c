/* The input is the files of a history folder, the oldest first, with form feeds between them.
 * zlib reads them though they are not compressed. The stored run is then judged against them. */
#include "base/remove_tree.h"
#include "fuzz/target.h"
#include "reports/formats/formats.h"
#include "reports/history/history.h"
#include "reports/history/overview.h"
#include "reports/history/store.h"
#include "results/output_folder.h"

#include <string.h>

#define STORED_JOURNAL SOURCE_DIR "/fuzz/corpus/journal/timings"

static const Sensitivity sensitivity = { 0.05, 0.05 };

static void write_files(const char *dir, const char *series, const char *bytes, size_t length)
{
    g_assert(store_prepare(dir, NULL));
    for (size_t at = 0, size = 0, count = 0; at < length && count < 20; at += size + 1, count++) {
        const char *end = memchr(bytes + at, '\f', length - at);
        size = end ? (size_t)(end - bytes) - at : length - at;
        bool has_references = memmem(bytes + at, size, "references", strlen("references"));
        g_autofree char *name =
            store_name(series, (double)count, "", has_references ? STORE_REFERENCE : STORE_RUN);
        g_autofree char *path = g_build_filename(dir, STORE_FOLDER, name, NULL);
        g_assert(g_file_set_contents(path, bytes + at, (gssize)size, NULL));
    }
}

static void judge_run(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, JOURNAL_FILE, NULL), *text = NULL;
    g_assert(g_file_get_contents(STORED_JOURNAL, &text, NULL, NULL) &&
             g_file_set_contents(path, text, -1, NULL));
    g_autoptr(Results) results = results_load(dir, NULL);
    g_autoptr(Journal) journal = journal_open(dir, NULL);
    g_autoptr(Json) comparison =
        history_judge(&(HistoryRequest){ dir, sensitivity }, results, journal, NULL);
    g_assert(comparison && journal_flush(journal, NULL));
    /* No history may spoil the run's own journal. */
    g_autoptr(Results) judged = results_load(dir, NULL);
    g_assert(judged && judged->entries->len == results->entries->len);
    g_assert(formats_write_all(&(Report){ judged, dir }, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_autofree char *dir = g_dir_make_tmp("rankgrid-fuzz-XXXXXX", NULL);
    g_autofree char *series = store_series("timings", "");
    write_files(dir, series, (const char *)bytes, length);
    OverviewRequest request = { dir, .sensitivity = sensitivity };
    g_autoptr(Json) overview = overview_make(&request, NULL);
    g_assert(overview);
    g_free(json_to_line(overview));
    g_free(overview_text(overview, &(Style){ .terminal = true, .columns = 80 }));
    judge_run(dir);
    json_decref(overview_accept(&request, NULL));
    remove_tree(dir);
    return 0;
}
