#include "runner/cell/sub_results.h"

#include "base/paths.h"
#include "base/text.h"
#include "runner/cell/file_watch.h"
#include "runner/cell/overwrites.h"
#include "runner/cell/sub_results/parse.h"

#include <sys/stat.h>

enum { LARGEST_FILE_MIB = 256, NO_RANK = -1 };

/* Each array is by rank, and a file that is not one rank's is the only entry. The last stream is
 * that of the spawned processes. */
typedef struct {
    const char *format;
    GPtrArray *streams; /* ResultStream, or NULL until the rank prints */
    GPtrArray *files;   /* FileWatch */
    bool file_for_each_rank;
    Overwrites *overwrites; /* NULL unless several ranks share the file */
} Source;

struct SubResultSources {
    GPtrArray *sources;
};

static void source_free(void *data)
{
    Source *source = data;
    for (guint i = 0; i < source->streams->len; i++)
        if (source->streams->pdata[i])
            reading_free(result_stream_finish(source->streams->pdata[i]));
    g_ptr_array_unref(source->streams);
    g_ptr_array_unref(source->files);
    g_clear_pointer(&source->overwrites, overwrites_free);
    g_free(source);
}

void sub_results_free(SubResultSources *results)
{
    g_ptr_array_unref(results->sources);
    g_free(results);
}

typedef struct {
    const Scope *first;
    const char *rank;
} RankScope;

static bool lookup_for_rank(const void *data, const char *name, Fact *fact, GError **error)
{
    const RankScope *scope = data;
    if (!g_str_equal(name, "rank"))
        return scope->first->lookup(scope->first->context, name, fact, error);
    *fact = (Fact){ scope->rank };
    return true;
}

static bool watch_files(Source *source, const Template *file, int ranks, const Scope *scope,
                        const char *cwd, GError **error)
{
    source->file_for_each_rank = template_uses(file, "rank");
    for (int rank = 0; rank < (source->file_for_each_rank ? ranks : 1); rank++) {
        g_autofree char *number = g_strdup_printf("%d", rank);
        g_autofree char *name = template_expand(
            file, &(Scope){ lookup_for_rank, &(RankScope){ scope, number } }, error);
        if (!name)
            return false;
        g_ptr_array_add(source->files, file_watch_new(cwd, name));
        g_autofree char *path = path_below(cwd, name);
        if (ranks > 1 && !source->file_for_each_rank)
            source->overwrites = overwrites_new(path, source->format, ranks);
    }
    return true;
}

static const char *format_for(const Case *test, const ResultSource *written)
{
    if (written->file || !g_str_equal(written->format, "tap"))
        return written->format;
    return test->harness == HARNESS_MESON      ? MESON_TAP
           : test->harness == HARNESS_AUTOMAKE ? AUTOMAKE_TAP
                                               : written->format;
}

SubResultSources *sub_results_new(const Cell *cell, const Scope *scope, const char *cwd,
                                  GError **error)
{
    SubResultSources *results = g_new0(SubResultSources, 1);
    results->sources = g_ptr_array_new_with_free_func(source_free);
    int ranks = cell_running_ranks(cell);
    for (guint i = 0; results && i < cell->test->results->len; i++) {
        const ResultSource *written = cell->test->results->pdata[i];
        Source *source = g_new0(Source, 1);
        *source = (Source){ format_for(cell->test, written), g_ptr_array_new(),
                            g_ptr_array_new_with_free_func((GDestroyNotify)file_watch_free) };
        g_ptr_array_add(results->sources, source);
        if (!written->file)
            g_ptr_array_set_size(source->streams, ranks + 1);
        else if (!watch_files(source, written->file, ranks, scope, cwd, error))
            g_clear_pointer(&results, sub_results_free);
    }
    return results;
}

void sub_results_feed(SubResultSources *results, int rank, const char *bytes, size_t length)
{
    for (guint i = 0; i < results->sources->len; i++) {
        const Source *source = results->sources->pdata[i];
        if ((guint)rank >= source->streams->len)
            continue;
        if (!source->streams->pdata[rank])
            source->streams->pdata[rank] = result_stream_new(source->format);
        result_stream_feed(source->streams->pdata[rank], bytes, length);
    }
}

/* `what` is the subject of a sentence about the reading. */
static void add_reading(TestReport *report, const Reading *reading, int rank, const char *what)
{
    test_report_add_results(report, rank, &reading->results, reading->counts);
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        report->is_full |= reading->counts[verdict] > READING_MOST_KEPT;
    if (reading->flaw)
        test_report_add_flaw(report, rank, g_strconcat(what, " ", reading->flaw, NULL));
    if (reading->unfinished)
        test_report_add_unfinished(report, rank, reading->unfinished);
}

static void read_streams(const Source *source, TestReport *report)
{
    const char *title = results_format_title(source->format);
    bool recognised = false, has_tests = false;
    for (guint rank = 0; rank < source->streams->len; rank++) {
        if (!source->streams->pdata[rank])
            continue;
        g_autoptr(Reading) reading = result_stream_finish(source->streams->pdata[rank]);
        source->streams->pdata[rank] = NULL;
        guint ranks = source->streams->len - 1;
        g_autofree char *what =
            rank == ranks ? g_strdup_printf("the %s output of the spawned processes", title)
            : ranks > 1   ? g_strdup_printf("the %s output of rank %u", title, rank)
                          : g_strdup_printf("the %s output", title);
        add_reading(report, reading, (int)rank, what);
        recognised |= reading->recognised;
        has_tests |= reading_total(reading) > 0;
    }
    if (!has_tests && g_str_equal(source->format, MESON_TAP)) {
        g_autoptr(Reading) nothing = reading_new();
        reading_add(nothing, VERDICT_SKIP, "all tests", "its output has no tests");
        add_reading(report, nothing, 0, title);
    } else if (!has_tests) {
        test_report_add_flaw(
            report, NO_RANK,
            recognised ? g_strdup_printf("the %s output has no tests", title)
                       : g_strdup_printf("there is no %s output on the standard output", title));
    }
}

static Reading *read_file(const char *format, const char *path)
{
    struct stat status;
    g_autofree char *bytes = NULL;
    gsize length = 0;
    g_autoptr(GError) error = NULL;
    bool huge = stat(path, &status) == 0 && status.st_size >> 20 >= LARGEST_FILE_MIB;
    bool loaded = !huge && g_file_get_contents(path, &bytes, &length, &error);
    Reading *reading = loaded ? results_parse(format, bytes, length) : reading_new();
    if (huge)
        reading_object(reading, "is larger than the limit of %d MiB", LARGEST_FILE_MIB);
    else if (error)
        reading_object(reading, "cannot be read: %s", error->message);
    else if (length == 0)
        reading_object(reading, "is empty");
    else if (!reading->recognised)
        reading_object(reading, "holds no %s results", results_format_title(format));
    return reading;
}

/* Returns how many tests they have. */
static guint64 read_files(const Source *source, const FileWatch *watch, int rank,
                          TestReport *report)
{
    g_autofree char *why = NULL;
    g_auto(GStrv) paths = file_watch_collect(watch, &why);
    if (!paths)
        test_report_add_flaw(report, rank, g_strconcat("the result file ", why, NULL));
    guint64 tests = 0;
    for (char **path = paths; path && *path; path++) {
        g_autoptr(Reading) reading = read_file(source->format, *path);
        g_autofree char *what =
            g_strconcat("the result file ", file_watch_name(watch, *path), NULL);
        add_reading(report, reading, rank, what);
        tests += reading_total(reading);
        if (source->overwrites && overwrites_seen(source->overwrites, *path))
            text_set(&report->overwritten, file_watch_name(watch, *path));
    }
    return tests;
}

void sub_results_read(SubResultSources *results, TestReport *report)
{
    for (guint i = 0; i < results->sources->len; i++) {
        const Source *source = results->sources->pdata[i];
        guint64 tests = 0;
        for (guint rank = 0; rank < source->files->len; rank++)
            tests += read_files(source, source->files->pdata[rank],
                                source->file_for_each_rank ? (int)rank : NO_RANK, report);
        if (source->files->len == 0)
            read_streams(source, report);
        else if (tests == 0)
            test_report_add_flaw(report, NO_RANK,
                                 g_strdup_printf("the %s results have no tests",
                                                 results_format_title(source->format)));
    }
}
