#include "runner/cell/checks.h"

#include "matrix/expand/gates.h"
#include "matrix/suite/bounds.h"
#include "matrix/yaml/scalar.h"
#include "runner/cell/curve.h"
#include "runner/cell/file_watch.h"
#include "runner/cell/joined_output.h"
#include "runner/cell/sub_results.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

struct Checks {
    const Case *test;
    GPtrArray *known; /* Known: those that concern this cell */
    /* OutputPatterns, parallel to the case's patterns and metrics and to `known`; NULL where there
     * is no pattern. */
    GPtrArray *output, *no_output, *skip_output, *metrics, *known_output;
    GPtrArray *in_ranks;    /* all that are sought in the ranks' streams */
    GPtrArray *in_launcher; /* and in the launcher's */
    GPtrArray *files;       /* for each metric, the FileWatch of its file, or NULL */
    GPtrArray *curves;      /* and its Curve, or NULL */
    GPtrArray *bounded;     /* each Metric with this cell's reference and bounds */
    SubResultSources *results;
    OutputPattern listener; /* among `in_ranks`, if the case has `results` */
    /* For CTest: the case's patterns once more, in the order of `output`, `no_output` and
     * `skip_output`, to be sought in all streams together. */
    GPtrArray *in_joined;
    JoinedOutput *joined;
    OutputPattern rank_joiner, launcher_joiner;
    int ranks;
};

static void free_output_pattern(void *sought)
{
    if (sought)
        output_pattern_free(sought);
}

static void free_file(void *file)
{
    if (file)
        file_watch_free(file);
}

void checks_free(Checks *checks)
{
    g_clear_pointer(&checks->joined, joined_output_finish);
    GPtrArray *arrays[] = { checks->known,        checks->output,    checks->no_output,
                            checks->metrics,      checks->in_ranks,  checks->in_launcher,
                            checks->known_output, checks->files,     checks->bounded,
                            checks->skip_output,  checks->in_joined, checks->curves };
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_clear_pointer(&checks->results, sub_results_free);
    g_free(checks);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Checks, checks_free)

/* Adds NULL for no pattern. `wanted` may be NULL. */
static bool add_output_pattern(GPtrArray *owner, GPtrArray *wanted, const Pattern *pattern,
                               bool wants_last, const Scope *scope, GError **error)
{
    GRegex *regex = pattern ? pattern_compile(pattern, scope, error) : NULL;
    OutputPattern *sought = regex ? output_pattern_new(regex, wants_last) : NULL;
    g_ptr_array_add(owner, sought);
    if (sought && wanted)
        g_ptr_array_add(wanted, sought);
    return sought || !pattern;
}

static bool add_patterns(Checks *checks, GPtrArray *owner, const GPtrArray *patterns,
                         const Scope *scope, GError **error)
{
    for (guint i = 0; i < patterns->len; i++)
        if (!add_output_pattern(owner, checks->in_ranks, patterns->pdata[i], false, scope, error))
            return false;
    return true;
}

static bool add_curve(Checks *checks, const Metric *metric, const Scope *scope, GError **error)
{
    g_autoptr(GRegex) rows = pattern_compile(metric->rows, scope, error);
    GRegex *after = rows && metric->after ? pattern_compile(metric->after, scope, error) : NULL;
    if (!rows || (metric->after && !after))
        return false;
    Curve *curve = curve_new(g_steal_pointer(&rows), after);
    g_ptr_array_add(checks->curves, curve);
    if (!metric->file)
        g_ptr_array_add(checks->in_ranks, curve_listener(curve));
    return true;
}

static bool add_metric(Checks *checks, const Metric *metric, const Scope *scope, const char *cwd,
                       GError **error)
{
    Metric *bounded = g_new0(Metric, 1);
    g_ptr_array_add(checks->bounded, bounded);
    *bounded = *metric;
    if (!bounds_resolve(metric->bound_rules, scope, bounded, error))
        return false;
    g_autofree char *name = metric->file ? template_expand(metric->file, scope, error) : NULL;
    if (metric->file && !name)
        return false;
    FileWatch *file = name ? file_watch_new(cwd, name) : NULL;
    g_ptr_array_add(checks->files, file);
    if (!metric->rows)
        g_ptr_array_add(checks->curves, NULL);
    else if (!add_curve(checks, metric, scope, error))
        return false;
    return add_output_pattern(checks->metrics, file ? NULL : checks->in_ranks, metric->match, true,
                              scope, error);
}

static void listen_to_rank(void *results, int order, const char *bytes, size_t length)
{
    if (order % STREAMS == 0)
        sub_results_feed(results, order / STREAMS, bytes, length);
}

static bool add_results(Checks *checks, const Cell *cell, const Scope *scope, const char *cwd,
                        GError **error)
{
    checks->results = sub_results_new(cell, scope, cwd, error);
    checks->listener = (OutputPattern){ .listen = listen_to_rank, .data = checks->results };
    if (cell->test->results->len > 0)
        g_ptr_array_add(checks->in_ranks, &checks->listener);
    return checks->results != NULL;
}

static void join_launcher(void *data, int order, const char *bytes, size_t length)
{
    const Checks *checks = data;
    if (checks->joined)
        joined_output_feed(checks->joined, order, bytes, length);
}

/* What spawned processes print is part of the launcher's streams. */
static void join_rank(void *data, int order, const char *bytes, size_t length)
{
    if (order / STREAMS < ((const Checks *)data)->ranks)
        join_launcher(data, order, bytes, length);
}

/* Call it while `in_ranks` has only the case's patterns. */
static void join_streams(Checks *checks, const Cell *cell)
{
    for (guint i = 0; i < checks->in_ranks->len; i++) {
        OutputPattern *own = checks->in_ranks->pdata[i];
        OutputPattern *joined = output_pattern_new(g_regex_ref(own->regex), false);
        own->keeps_colours = joined->keeps_colours = true; /* as under CTest */
        g_ptr_array_add(checks->in_joined, joined);
    }
    checks->ranks = cell_running_ranks(cell);
    checks->joined = joined_output_new(checks->in_joined, STREAMS * checks->ranks);
    checks->rank_joiner = (OutputPattern){ .listen = join_rank, .data = checks };
    checks->launcher_joiner = (OutputPattern){ .listen = join_launcher, .data = checks };
    g_ptr_array_add(checks->in_ranks, &checks->rank_joiner);
    g_ptr_array_add(checks->in_launcher, &checks->launcher_joiner);
}

bool checks_join_streams(const Checks *checks)
{
    return checks->in_joined->len > 0;
}

void checks_add_listener(const Checks *checks, OutputPattern *listener)
{
    g_ptr_array_add(checks->in_ranks, listener);
}

Checks *checks_new(const Cell *cell, const Scope *scope, const char *cwd, GError **error)
{
    const Case *test = cell->test;
    g_autoptr(Checks) checks = g_new0(Checks, 1);
    *checks = (Checks){ .test = test,
                        .known = known_for_cell(cell),
                        .output = g_ptr_array_new_with_free_func(free_output_pattern),
                        .no_output = g_ptr_array_new_with_free_func(free_output_pattern),
                        .skip_output = g_ptr_array_new_with_free_func(free_output_pattern),
                        .metrics = g_ptr_array_new_with_free_func(free_output_pattern),
                        .known_output = g_ptr_array_new_with_free_func(free_output_pattern),
                        .in_ranks = g_ptr_array_new(),
                        .in_joined = g_ptr_array_new_with_free_func(free_output_pattern),
                        .in_launcher = g_ptr_array_new(),
                        .curves = g_ptr_array_new_with_free_func((GDestroyNotify)curve_free),
                        .bounded = g_ptr_array_new_with_free_func(g_free),
                        .files = g_ptr_array_new_with_free_func(free_file) };
    if (!add_patterns(checks, checks->output, test->output, scope, error) ||
        !add_patterns(checks, checks->no_output, test->no_output, scope, error) ||
        !add_patterns(checks, checks->skip_output, test->skip_output, scope, error))
        return NULL;
    if (test->harness == HARNESS_CTEST && checks->in_ranks->len > 0)
        join_streams(checks, cell);
    if (!add_results(checks, cell, scope, cwd, error))
        return NULL;
    for (guint i = 0; i < test->metrics->len; i++)
        if (!add_metric(checks, test->metrics->pdata[i], scope, cwd, error))
            return NULL;
    for (guint i = 0; i < checks->known->len; i++) {
        const Known *known = checks->known->pdata[i];
        if (!add_output_pattern(checks->known_output, checks->in_launcher, known->output, false,
                                scope, error))
            return NULL;
        OutputPattern *excuse = checks->known_output->pdata[i];
        if (!excuse)
            continue;
        g_ptr_array_add(checks->in_ranks, excuse);
        for (guint j = 0; j < checks->no_output->len; j++)
            output_pattern_add_excuse(checks->no_output->pdata[j], excuse->regex);
    }
    return g_steal_pointer(&checks);
}

Search *checks_search(const Checks *checks, int rank, bool is_launcher, bool is_stderr)
{
    return search_new(is_launcher ? checks->in_launcher : checks->in_ranks,
                      STREAMS * rank + is_stderr);
}

void checks_await_metrics(const Checks *checks, TestReport *report)
{
    for (guint i = 0; i < checks->test->metrics->len; i++)
        test_report_await_metric(report, ((const Metric *)checks->test->metrics->pdata[i])->name);
}

bool checks_may_excuse_failure(const Checks *checks)
{
    return checks->known->len > 0 || checks->test->polarity != MUST_PASS;
}

static void search_file(const char *path, OutputPattern *sought)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    g_autoptr(GPtrArray) patterns = g_ptr_array_new();
    g_ptr_array_add(patterns, sought);
    Search *search = search_new(patterns, 0);
    char block[1 << 16];
    for (ssize_t length; (length = read(fd, block, sizeof block)) > 0;)
        search_feed(search, block, (size_t)length);
    search_finish(search);
    close(fd);
}

/* Returns NULL, or why the files do not count. */
static char *search_files(const FileWatch *watch, OutputPattern *sought)
{
    char *why = NULL;
    g_auto(GStrv) paths = file_watch_collect(watch, &why);
    for (char **path = paths; path && *path; path++)
        search_file(*path, sought);
    return why;
}

/* The joined streams decide whether a pattern matched. The single ones tell whose match it is, and
 * one that none of them has is every rank's. */
static void settle_joined(Checks *checks)
{
    g_clear_pointer(&checks->joined, joined_output_finish);
    for (guint i = 0; i < checks->in_joined->len; i++) {
        OutputPattern *own = checks->in_ranks->pdata[i], *joined = checks->in_joined->pdata[i];
        if (!own->failure)
            own->failure = g_steal_pointer(&joined->failure);
        if (!joined->found) {
            g_clear_pointer(&own->found, g_free);
            own->orders.len = 0;
        } else if (!own->found) {
            own->found = g_steal_pointer(&joined->found);
            own->order = checks->ranks == 1 ? 0 : joined->order;
            for (int rank = 0; rank < checks->ranks; rank++)
                *LIST_ADD(own->orders) = STREAMS * rank;
        }
    }
}

static PatternMatches observe_patterns(Arena *arena, const GPtrArray *patterns)
{
    PatternMatches matches = { 0 };
    for (guint i = 0; i < patterns->len; i++) {
        const OutputPattern *sought = patterns->pdata[i];
        PatternMatch *match = LIST_ADD(matches);
        if (!sought)
            continue;
        *match = (PatternMatch){ g_regex_get_pattern(sought->regex), sought->found,
                                 sought->found ? sought->order / STREAMS : -1, sought->failure,
                                 sought->regex };
        if (sought->excused.text && sought->unexcused.text) {
            match->known = (Complaint){ sought->excused.text, sought->excused.order / STREAMS };
            match->other = (Complaint){ sought->unexcused.text, sought->unexcused.order / STREAMS };
        }
        FOR_EACH (order, sought->orders)
            *LIST_ADD(match->ranks) = *order / STREAMS;
        arena_own(arena, match->ranks.items, g_free);
    }
    arena_own(arena, matches.items, g_free);
    return matches;
}

static MetricReading read_listed(const Checks *checks, guint index, const TestReport *report,
                                 const SameAsList *others, Arena *arena)
{
    MetricReading reading = { *(const Metric *)checks->bounded->pdata[index], .rank = -1 };
    FOR_EACH (other, *others)
        if (other->value.set && g_str_equal(other->metric, reading.metric.name))
            reading.metric.reference = other->value.value;
    const FileWatch *file = checks->files->pdata[index];
    OutputPattern *sought = checks->metrics->pdata[index];
    const ReportedMetric *reported =
        g_hash_table_lookup(report->metrics_by_name, reading.metric.name);
    reading.no_file = file ? arena_own(arena, search_files(file, sought), g_free) : NULL;
    if (sought) {
        reading.text = sought->found;
        reading.error = sought->failure;
        reading.rank = sought->found && !file ? sought->order / STREAMS : -1;
    } else if (reported && !reading.no_file) {
        reading.text = reported->text;
        reading.rank = reported->rank;
    }
    return reading;
}

/* A reading for each point, or one for their lack. */
static void read_curve(const Checks *checks, guint index, Arena *arena, MetricReadings *readings)
{
    MetricReading lack = { *(const Metric *)checks->bounded->pdata[index], .rank = -1 };
    Curve *curve = checks->curves->pdata[index];
    const FileWatch *file = checks->files->pdata[index];
    lack.no_file =
        file ? arena_own(arena, search_files(file, curve_listener(curve)), g_free) : NULL;
    int order = 0;
    CurvePoints points = curve_finish(curve, &order);
    const char *failure = curve_listener(curve)->failure;
    lack.error = failure ? arena_printf(arena, "metric %s: %s", lack.metric.name, failure) : NULL;
    if (points.len == 0 || failure)
        *LIST_ADD(*readings) = lack;
    FOR_EACH (point, points) {
        MetricReading *reading = LIST_ADD(*readings);
        *reading = (MetricReading){ lack.metric, point->value, file ? -1 : order / STREAMS };
        reading->metric.name = arena_printf(arena, "%s[%s]", lack.metric.name, point->size);
    }
}

static void record_detail(Json **table, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    if (!*table)
        *table = json_object();
    json_object_set_new(*table, name, json_new_text(text));
}

static void record_metric(const MetricReading *reading, CellResult *result)
{
    const Metric *metric = &reading->metric;
    double value = NAN;
    if (reading->no_file || reading->error)
        return;
    if (reading->text && scalar_parse_number(reading->text, &value) && isfinite(value))
        json_object_set_new(result->metrics, metric->name, json_real(value));
    record_detail(&result->units, metric->name, metric->unit);
    record_detail(&result->better, metric->name, metric->better);
}

static MetricReadings observe_metrics(const Checks *checks, const TestReport *report, Arena *arena,
                                      CellResult *result)
{
    MetricReadings readings = { 0 };
    for (guint i = 0; i < checks->metrics->len; i++) {
        if (checks->curves->pdata[i])
            read_curve(checks, i, arena, &readings);
        else
            *LIST_ADD(readings) = read_listed(checks, i, report, &result->same_as, arena);
    }
    size_t listed = readings.len;
    for (guint i = 0; i < report->metrics->len; i++) {
        const ReportedMetric *reported = report->metrics->pdata[i];
        Metric unbounded = {
            reported->name, NULL, NULL, reported->unit, NULL, NAN, NAN, NAN, NAN, NAN
        };
        MetricReading *reading = LIST_ADD(readings);
        *reading = (MetricReading){ unbounded, reported->text, reported->rank };
        record_metric(reading, result);
    }
    /* Last, so that the case's unit and pattern win over the program's word. */
    for (size_t i = 0; i < listed; i++)
        record_metric(&readings.items[i], result);
    arena_own(arena, readings.items, g_free);
    return readings;
}

void checks_observe(Checks *checks, TestReport *report, Arena *arena, Observation *seen,
                    CellResult *result)
{
    sub_results_read(checks->results, report);
    if (checks->test->results->len > 0) {
        result->result_counts = g_new(ResultCounts, 1);
        *result->result_counts =
            (ResultCounts){ (int)report->passed, (int)report->failed, (int)report->skipped };
    }
    settle_joined(checks);
    seen->wanted = observe_patterns(arena, checks->output);
    seen->forbidden = observe_patterns(arena, checks->no_output);
    seen->skipping = observe_patterns(arena, checks->skip_output);
    seen->known_output = observe_patterns(arena, checks->known_output);
    seen->metrics = observe_metrics(checks, report, arena, result);
    seen->failed_result = (Complaint){ report->failure, report->failure_rank };
    seen->unusable_results = (Complaint){ report->flaw, report->flaw_rank };
    seen->overwritten_results = report->overwritten;
    seen->results = report->results;
    seen->unfinished = report->unfinished;
    seen->nameless_failures = report->failed - report->named_failures + report->unreadable;
    seen->progress = report->progress;
    if (report->skipped > 0 && report->passed == 0)
        seen->only_skips =
            report->results.len > 0 ? arena_strdup(arena, report->results.items[0].message) : "";
}
