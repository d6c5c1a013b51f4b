#include "runner/cell/test_report.h"

#include "base/text.h"
#include "matrix/yaml/scalar.h"
#include "runner/cell/sub_results/reading.h"

#include <math.h>
#include <string.h>

/* Of each kind of thing, so that a program in a loop costs bounded memory. */
enum { MOST_KEPT = 2000 };

static const char prefix[] = "@rankgrid";

typedef struct {
    int rank;
    char *rest;
} Line;

static void metric_free(void *data)
{
    ReportedMetric *metric = data;
    g_free(metric->name);
    g_free(metric->text);
    g_free(metric->unit);
    g_free(metric);
}

TestReport *test_report_new(int expected_world)
{
    TestReport *report = g_new0(TestReport, 1);
    *report =
        (TestReport){ .metrics = g_ptr_array_new_with_free_func(metric_free),
                      .metrics_by_name = g_hash_table_new(g_str_hash, g_str_equal),
                      .saw = json_object(),
                      .awaited = g_hash_table_new(g_str_hash, g_str_equal),
                      .expected_world = expected_world,
                      .saw_ranks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    return report;
}

void test_report_free(TestReport *report)
{
    fields_clear(&sub_results_type, &report->results);
    fields_clear(&sub_results_type, &report->unfinished);
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        g_clear_pointer(&report->kept[verdict], g_hash_table_unref);
    g_hash_table_unref(report->metrics_by_name);
    g_ptr_array_unref(report->metrics);
    json_decref(report->saw);
    texts_clear(&report->injected);
    g_hash_table_unref(report->saw_ranks);
    g_free(report->progress);
    g_free(report->failure);
    g_free(report->flaw);
    g_free(report->overwritten);
    g_hash_table_unref(report->awaited);
    g_free(report);
}

void test_report_await_metric(TestReport *report, const char *name)
{
    g_hash_table_add(report->awaited, (char *)name);
}

static const char *take_word(Line *line)
{
    char *word = line->rest, *end = word + strcspn(word, " ");
    line->rest = end + strspn(end, " ");
    *end = '\0';
    return word;
}

static void note_failure(TestReport *report, int rank, char *failure)
{
    if (report->failure) {
        g_free(failure);
        return;
    }
    report->failure = failure;
    report->failure_rank = rank;
}

/* After the first results of a verdict, only new names are kept, so that many ranks or a loop
 * cannot take the room of a later test. */
static void keep_result(TestReport *report, const SubResult *result, unsigned count)
{
    GHashTable **kept = &report->kept[result->verdict];
    if (!*kept)
        *kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *key = g_strdup_printf("%d %s", result->number, result->name);
    void *place = NULL;
    bool is_new = !g_hash_table_lookup_extended(*kept, key, NULL, &place);
    bool has_room = is_new ? g_hash_table_size(*kept) < READING_MOST_KEPT : count <= MOST_KEPT;
    const SubResult *first = is_new ? NULL : &report->results.items[GPOINTER_TO_SIZE(place)];
    report->named_failures += result->verdict == VERDICT_FAIL &&
                              (has_room || (first && g_str_equal(first->message, result->message)));
    report->is_full |= is_new && !has_room;
    if (!has_room)
        return;
    if (is_new)
        g_hash_table_insert(*kept, g_steal_pointer(&key), GSIZE_TO_POINTER(report->results.len));
    bool is_detailed = is_new && g_hash_table_size(*kept) <= READING_MOST_DETAILED;
    *LIST_ADD(report->results) =
        (SubResult){ g_strdup(result->name),
                     g_strdup(result->message),
                     result->verdict,
                     MAX(result->rank, 0),
                     result->number,
                     result->seconds,
                     .detail = is_detailed ? g_strdup(result->detail) : NULL };
}

static bool add_result(TestReport *report, const SubResult *result)
{
    unsigned *count = result->verdict == VERDICT_PASS   ? &report->passed
                      : result->verdict == VERDICT_FAIL ? &report->failed
                      : result->verdict == VERDICT_SKIP ? &report->skipped
                                                        : NULL;
    if (!count || !*result->name)
        return false;
    keep_result(report, result, ++*count);
    if (result->verdict == VERDICT_FAIL)
        note_failure(report, result->rank,
                     g_strdup_printf("%s failed%s%s", result->name, *result->message ? ": " : "",
                                     result->message));
    return true;
}

static bool read_result(TestReport *report, Line *line)
{
    const char *verdict = take_word(line), *name = take_word(line);
    return add_result(
        report, &(SubResult){ (char *)name, line->rest, verdict_from_name(verdict), line->rank });
}

/* A value that is not sound fails the cell, so no other replaces it, and there is room for it. */
static bool is_worth_keeping(const TestReport *report, const ReportedMetric *earlier,
                             const char *name, int rank, bool is_sound)
{
    if (earlier)
        return earlier->is_sound && (!is_sound || rank <= earlier->rank);
    return report->metrics->len < (is_sound ? MOST_KEPT : 2 * MOST_KEPT) ||
           g_hash_table_contains(report->awaited, name);
}

static bool read_metric(TestReport *report, Line *line)
{
    const char *name = take_word(line), *value = take_word(line);
    ReportedMetric *metric = g_hash_table_lookup(report->metrics_by_name, name);
    double number = NAN;
    bool is_sound = scalar_parse_number(value, &number) && isfinite(number);
    if (!*value || !is_worth_keeping(report, metric, name, line->rank, is_sound))
        return *value != '\0';
    if (!metric) {
        metric = g_new0(ReportedMetric, 1);
        metric->name = g_strdup(name);
        g_ptr_array_add(report->metrics, metric);
        g_hash_table_insert(report->metrics_by_name, metric->name, metric);
    }
    text_set(&metric->text, value);
    text_set(&metric->unit, line->rest);
    metric->rank = line->rank;
    metric->is_sound = is_sound;
    return true;
}

static bool read_progress(TestReport *report, Line *line)
{
    g_free(report->progress);
    report->progress = g_strdup(line->rest);
    return true;
}

static bool read_saw(TestReport *report, Line *line)
{
    const char *key = take_word(line);
    long world = 0;
    if (g_str_equal(key, "world") && !scalar_parse_integer(line->rest, 1, G_MAXINT, &world))
        return false;
    if (world && (!report->world || world != report->expected_world))
        report->world = world;
    void *earlier = NULL;
    bool seen = g_hash_table_lookup_extended(report->saw_ranks, key, NULL, &earlier);
    if (seen ? line->rank <= GPOINTER_TO_INT(earlier) : json_object_size(report->saw) < MOST_KEPT) {
        g_hash_table_insert(report->saw_ranks, g_strdup(key), GINT_TO_POINTER(line->rank));
        json_object_set_new(report->saw, key, json_string(line->rest));
    }
    return *key != '\0';
}

static bool read_injected(TestReport *report, Line *line)
{
    if (report->injected.len < MOST_KEPT && !texts_have(&report->injected, line->rest))
        texts_add(&report->injected, line->rest);
    return *line->rest != '\0';
}

static const struct {
    const char *word;
    bool (*read)(TestReport *report, Line *line);
} kinds[] = {
    { "result", read_result }, { "metric", read_metric },     { "progress", read_progress },
    { "saw", read_saw },       { "injected", read_injected },
};

static bool is_protocol_line(const char *bytes, size_t length)
{
    size_t end = strlen(prefix);
    return length > end && memcmp(bytes, prefix, end) == 0 &&
           (bytes[end] == ' ' || bytes[end] == '\t');
}

/* Whether the text before a protocol line shows it to be a command, a comment or a quotation. */
static bool is_quoted(const char *before, size_t length)
{
    static const char *const signs[] = { "echo ",   "printf", "print ", "print(",
                                         "prints ", "puts",   "# ",     "// " };
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        const char *sign = memmem(before, length, signs[i], strlen(signs[i]));
        if (sign && (sign == before || strchr(" \t/(\"'", sign[-1])))
            return true;
    }
    size_t quotes = 0;
    for (size_t i = 0; i < length; i++)
        quotes += before[i] == '"' || before[i] == '`';
    return quotes % 2 == 1 || before[length - 1] == '\'';
}

/* After other text, only what can fail the cell is read, and only if it is well formed. */
static bool may_follow_text(const char *bytes, size_t length)
{
    g_autofree char *words = g_strdelimit(g_strndup(bytes, length), "\t", ' ');
    Line line = { .rest = words };
    take_word(&line);
    const char *kind = take_word(&line), *second = take_word(&line), *third = take_word(&line);
    double number = 0;
    return g_str_equal(kind, "metric")
               ? scalar_parse_number(third, &number)
               : g_str_equal(kind, "result") && g_str_equal(second, "fail") && *third;
}

static void read_protocol_line(TestReport *report, int rank, const char *bytes, size_t length)
{
    g_autofree char *printable = text_printable(bytes, (gssize)length);
    g_autofree char *whole = text_one_line(printable);
    g_autofree char *words = g_strdup(whole);
    Line line = { rank, words };
    take_word(&line);
    const char *kind = take_word(&line);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kind, kinds[i].word) && kinds[i].read(report, &line))
            return;
    /* It may have been meant to report a failure. */
    report->unreadable++;
    note_failure(report, rank, g_strdup_printf("cannot read the protocol line '%s'", whole));
}

void test_report_read_line(TestReport *report, int rank, const char *bytes, size_t length)
{
    /* Fortran's `print *` puts a blank in front of every line, and a spinner leaves backspaces. */
    for (; length > 0 && (guchar)*bytes <= ' '; length--)
        bytes++;
    const char *end = bytes + length;
    for (const char *at = bytes; (at = memchr(at, *prefix, (size_t)(end - at))); at++) {
        size_t rest = (size_t)(end - at);
        if (is_protocol_line(at, rest) &&
            (at == bytes || (may_follow_text(at, rest) && !is_quoted(bytes, (size_t)(at - bytes)))))
            read_protocol_line(report, rank, at, rest);
    }
}

void test_report_add_results(TestReport *report, int rank, const SubResults *results,
                             const unsigned *counts)
{
    TestReport before = *report;
    FOR_EACH (result, *results) {
        SubResult of_rank = *result;
        of_rank.rank = rank;
        add_result(report, &of_rank);
    }
    report->passed = before.passed + counts[VERDICT_PASS];
    report->failed = before.failed + counts[VERDICT_FAIL];
    report->skipped = before.skipped + counts[VERDICT_SKIP];
}

void test_report_add_unfinished(TestReport *report, int rank, const char *name)
{
    *LIST_ADD(report->unfinished) =
        (SubResult){ g_strdup(name), g_strdup("the job ended while this test ran"), VERDICT_ERROR,
                     MAX(rank, 0) };
    if (!report->progress)
        report->progress = g_strdup(name);
}

void test_report_add_flaw(TestReport *report, int rank, char *flaw)
{
    if (report->flaw) {
        g_free(flaw);
        return;
    }
    report->flaw = flaw;
    report->flaw_rank = rank;
}

void test_report_record_results(const TestReport *report, CellResult *result)
{
    fields_copy(&sub_results_type, &report->results, &result->results);
    FOR_EACH (test, report->unfinished)
        fields_copy(sub_results_type.item, test, LIST_ADD(result->results));
    if (report->is_full)
        texts_add_printf(&result->notes,
                         "only the first %d sub-results of each verdict are kept by name",
                         READING_MOST_KEPT);
}
