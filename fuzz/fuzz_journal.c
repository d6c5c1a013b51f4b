#include "base/files.h"
#include "base/remove_tree.h"
#include "fuzz/target.h"
#include "reports/console/summary.h"
#include "reports/formats/formats.h"
#include "reports/history/history.h"
#include "reports/history/overview.h"
#include "results/merge.h"
#include "results/output_folder.h"

#include <libxml/parser.h>
#include <string.h>

static void check_reports(const char *dir)
{
    g_autofree char *junit = g_build_filename(dir, JUNIT_FILE, NULL);
    g_autofree char *results = g_build_filename(dir, RESULTS_FILE, NULL);
    xmlDocPtr document = xmlReadFile(junit, NULL, XML_PARSE_NONET);
    g_autoptr(Json) json = json_load_file(results, 0, NULL);
    g_assert(document && json);
    xmlFreeDoc(document);
}

static void merge_elsewhere(Results *results)
{
    g_autofree char *dir = g_build_filename(results->dir, "merged", NULL);
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_ptr_array_add(sources, results);
    g_mkdir_with_parents(dir, 0700);
    g_autoptr(Journal) journal = journal_open(dir, NULL);
    if (merge_check(sources, NULL))
        merge_into(sources, journal, dir, NULL);
}

static void keep_in_history(const Results *results)
{
    g_autoptr(Journal) journal = journal_open(results->dir, NULL);
    json_decref(history_judge(&(HistoryRequest){ results->dir }, results, journal, NULL));
    json_decref(overview_make(&(OverviewRequest){ results->dir }, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_autofree char *dir = g_dir_make_tmp("rankgrid-fuzz-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(dir, JOURNAL_FILE, NULL);
    g_assert(g_file_set_contents(path, length ? (const char *)bytes : "", (gssize)length, NULL));
    g_autoptr(Results) results = results_load(dir, NULL);
    if (results) {
        g_assert(formats_write_all(&(Report){ results, dir }, NULL));
        check_reports(dir);
        g_free(summary_text(results, &(Style){ .terminal = true, .columns = 80 }, NULL));
        merge_elsewhere(results);
        keep_in_history(results);
    }
    remove_tree(dir);
    return 0;
}
