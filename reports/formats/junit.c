/* junit.xml, as Jenkins and GitLab read it. */
#include "base/text.h"
#include "reports/detail.h"
#include "reports/format.h"
#include "reports/formats/junit_names.h"
#include "reports/formats/junit_output.h"
#include "reports/formats/junit_tests.h"
#include "results/unchecked.h"

#include <unistd.h>

enum {
    /* GitLab refuses a file of 30 MB. */
    MOST_FILE_BYTES = 28 * 1000 * 1000,
    MOST_TEXT = 48 * 1024,
    USEFUL_TEXT = 2048,
    LEAST_TEXT = 160,
    MARGIN_BYTES = 500 * 1000,
    /* A green cell's output gets this much less room than a red one's. */
    GREEN_SHARE = 12,
    MOST_ATTEMPTS = 20,
};

typedef struct {
    const Report *report;
    const Results *results;
    FILE *file;
    JunitNames *names;
    char *causes; /* the run's count of them */
    GPtrArray *complaints;
    size_t text_bytes; /* for each text of a red cell */
    TestQuota *quotas; /* by entry; NULL if no cell has tests */
    JunitWriter *junit;
    guint suite_start, suite_end; /* the open suite's first entry, and the one after its last */
} Writer;

/* Test cases */

static void write_outcome(Writer *writer, const char *element, const char *type,
                          const char *message, const char *body)
{
    g_autofree char *short_message = text_clip(message, MAX(writer->text_bytes, LEAST_TEXT));
    g_autofree char *short_body = text_clip(body, MAX(writer->text_bytes, LEAST_TEXT));
    junit_write_outcome(writer->junit, element, type, short_message, short_body);
}

/* Jenkins knows no flakyError. */
static void write_other_attempts(Writer *writer, const CellResult *result)
{
    bool flaky = result->verdict == VERDICT_FLAKY;
    if (!flaky && !verdict_is_red(result->verdict))
        return;
    size_t most = writer->text_bytes / GREEN_SHARE;
    for (size_t i = 0; i < MIN(result->history.len, most < LEAST_TEXT ? 1 : MOST_ATTEMPTS); i++) {
        const CellResult *attempt = &result->history.items[i];
        if (!verdict_is_red(attempt->verdict))
            continue;
        g_autofree char *detail = detail_brief(attempt);
        g_autofree char *short_detail = text_clip(detail, MAX(most, LEAST_TEXT));
        g_autofree char *message =
            text_clip(text_or_empty(attempt->message), MAX(most, LEAST_TEXT));
        junit_write_attempt(writer->junit, flaky ? "flakyFailure" : "rerunFailure",
                            text_or_empty(cause_name(attempt->cause)), message, short_detail);
    }
}

static void write_output(Writer *writer, const CellResult *result, const char *detail)
{
    bool is_red = verdict_is_red(result->verdict);
    size_t most = writer->text_bytes / (is_red ? 1 : GREEN_SHARE);
    if (writer->text_bytes >= LEAST_TEXT)
        junit_output_write(
            writer->junit, writer->report,
            &(JunitOutput){ &result->logs, detail, most < LEAST_TEXT ? 0 : most, is_red });
}

static void write_cell(Writer *writer, guint number, const CellResult *result)
{
    const Entry *entry = writer->results->entries->pdata[number];
    Verdict verdict = result->verdict;
    const char *element = junit_outcome_element(verdict), *cause = cause_name(result->cause);
    g_autofree char *name = junit_name_of_cell(writer->names, entry);
    g_autofree char *detail = detail_full(result, verdict_is_red(verdict) ? writer->causes : NULL);
    junit_open_test(writer->junit, name, (OptionalReal){ true, entry->seconds });
    bool known = verdict == VERDICT_XFAIL || verdict == VERDICT_XPASS;
    if (element)
        write_outcome(writer, element, known || !cause ? verdict_name(verdict) : cause,
                      text_or_empty(result->message), detail);
    write_other_attempts(writer, result);
    write_output(writer, result, element ? "" : detail);
    junit_close(writer->junit);
    if (!writer->quotas)
        return;
    g_auto(CellTests) tests = cell_tests_of(result);
    junit_tests_write(&(TestWriter){ writer->junit, writer->report, result, name,
                                     writer->text_bytes < LEAST_TEXT },
                      &tests, &writer->quotas[number]);
}

/* Test suites */

static void count_cases(JunitCounts *counts, Verdict verdict, unsigned cases)
{
    const char *element = junit_outcome_element(verdict);
    counts->tests += cases;
    counts->failures += g_strcmp0(element, "failure") ? 0 : cases;
    counts->errors += g_strcmp0(element, "error") ? 0 : cases;
    counts->skipped += g_strcmp0(element, "skipped") ? 0 : cases;
}

/* The time of a cell includes that of its tests. */
static JunitCounts count_entries(const Writer *writer, guint from, guint to)
{
    JunitCounts counts = { .seconds.set = true };
    for (guint i = from; i < to; i++) {
        const Entry *entry = writer->results->entries->pdata[i];
        count_cases(&counts, entry->verdict, 1);
        counts.seconds.value += entry->seconds;
        for (Verdict verdict = 0; writer->quotas && verdict < VERDICT_COUNT; verdict++)
            count_cases(&counts, verdict, writer->quotas[i].written[verdict]);
    }
    return counts;
}

static void write_property(JunitWriter *junit, const char *prefix, const char *name,
                           const char *value)
{
    if (!value || !*value)
        return;
    g_autofree char *whole_name = g_strconcat(prefix, name, NULL);
    junit_open(junit, "property");
    junit_write_attribute(junit, "name", whole_name);
    junit_write_attribute(junit, "value", value);
    junit_close(junit);
}

static void open_suite(JunitWriter *junit, const char *case_name, const JunitCounts *counts,
                       const Run *run)
{
    junit_open_suite(junit, json_get_text(run->header, "suite"), case_name, counts);
    junit_write_attribute(junit, "timestamp", json_get_text(run->header, "started"));
    junit_write_attribute(junit, "hostname", json_get_text(run->header, "host"));

    junit_open(junit, "properties");
    static const char *const fields[] = { "commit", "job", "build_number", "build_url" };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        write_property(junit, "", fields[i], json_get_text(run->header, fields[i]));
    const char *key;
    Json *value;
    json_object_foreach (run_labels(run), key, value)
        write_property(junit, "label.", key, json_string_value(value));
    junit_close(junit);
}

/* One test suite for each stretch of cells of one case. */
static void open_suite_at(Writer *writer, guint number)
{
    const GPtrArray *entries = writer->results->entries;
    const Entry *first = entries->pdata[number];
    writer->suite_start = number;
    for (writer->suite_end = number; writer->suite_end < entries->len; writer->suite_end++) {
        const Entry *entry = entries->pdata[writer->suite_end];
        if (entry->case_name != first->case_name || entry->run != first->run)
            break;
    }
    JunitCounts counts = count_entries(writer, number, writer->suite_end);
    open_suite(writer->junit, first->case_name, &counts, first->run);
}

static void close_suite(Writer *writer)
{
    g_autoptr(GPtrArray) lines =
        unchecked_summarise(writer->results, writer->suite_start, writer->suite_end);
    unsigned left_out = 0;
    for (guint i = writer->suite_start; writer->quotas && i < writer->suite_end; i++)
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
            left_out += writer->quotas[i].tests[verdict] - writer->quotas[i].written[verdict];
    if (left_out > 0)
        g_ptr_array_add(lines, g_strdup_printf("no room for %u test%s that did not fail; "
                                               "results.json has all",
                                               left_out, text_plural(left_out)));
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    if (*text)
        junit_write_text(writer->junit, "system-out", text);
    junit_close(writer->junit);
}

/* A CI shows only test cases, so what is wrong with the run as a whole has to be one. */
static void write_complaints(Writer *writer)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < writer->complaints->len; i++)
        g_string_append_printf(text, "%s%s", i ? "; " : "", (char *)writer->complaints->pdata[i]);
    JunitCounts counts = { .tests = 1, .errors = 1, .seconds.set = true };
    open_suite(writer->junit, "rankgrid", &counts, writer->results->runs->pdata[0]);
    junit_open_test(writer->junit, "the run as a whole", counts.seconds);
    write_outcome(writer, "error", "run", text->str, text->str);
    junit_close(writer->junit);
    junit_close(writer->junit);
}

/* The file */

static void open_document(Writer *writer)
{
    const Results *results = writer->results;
    JunitCounts totals = count_entries(writer, 0, results->entries->len);
    totals.tests += writer->complaints->len > 0;
    totals.errors += writer->complaints->len > 0;
    writer->junit =
        junit_begin(writer->file, json_get_text(results_header(results), "suite"), &totals);
    writer->suite_end = 0;
}

static void close_document(Writer *writer)
{
    if (writer->complaints->len > 0)
        write_complaints(writer);
    junit_end(writer->junit);
}

static size_t first_text_bytes(const Tally *tally, size_t room)
{
    size_t shares = 1;
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        shares += (size_t)tally->cells[verdict] * (verdict_is_red(verdict) ? GREEN_SHARE : 1);
    return MIN(MOST_TEXT, room * GREEN_SHARE / shares);
}

static void *begin(const Report *report, FILE *file)
{
    const Results *results = report->results;
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){ report,
                        results,
                        file,
                        junit_names_new(results),
                        results_count_causes(results),
                        results_complaints(results),
                        .text_bytes = first_text_bytes(&results->tally, MOST_FILE_BYTES) };
    open_document(writer);
    return writer;
}

static void write_entry(Writer *writer, guint number, const CellResult *result)
{
    if (number == writer->suite_end)
        open_suite_at(writer, number);
    write_cell(writer, number, result);
    if (number + 1 == writer->suite_end)
        close_suite(writer);
}

/* The counts of tests stand before them. So once a cell has any, this pass only measures. */
static void add(void *data, guint number, const CellResult *result)
{
    Writer *writer = data;
    g_auto(CellTests) tests = cell_tests_of(result);
    if (tests.all.len > 0 && !junit_cell_is_its_test(result, &tests)) {
        const GPtrArray *entries = writer->results->entries;
        g_autofree char *name = junit_name_of_cell(writer->names, entries->pdata[number]);
        if (!writer->quotas)
            writer->quotas = g_new0(TestQuota, entries->len);
        writer->quotas[number] = junit_tests_measure(&tests, name);
    }
    if (!writer->quotas)
        write_entry(writer, number, result);
}

/* Returns false if the stream has failed, which its owner reports. */
static bool write_again(Writer *writer)
{
    const GPtrArray *entries = writer->results->entries;
    fseeko(writer->file, 0, SEEK_SET);
    open_document(writer);
    for (guint number = 0; number < entries->len; number++) {
        g_autoptr(CellResult) result = results_cell(writer->results, entries->pdata[number]);
        write_entry(writer, number, result);
    }
    close_document(writer);
    return fflush(writer->file) == 0 && ftruncate(fileno(writer->file), ftello(writer->file)) == 0;
}

static size_t room_beside(size_t bytes)
{
    return MOST_FILE_BYTES - MIN(bytes, MOST_FILE_BYTES);
}

static void make_room_for_tests(Writer *writer)
{
    guint count = writer->results->entries->len;
    size_t red = junit_tests_bytes(writer->quotas, count, true);
    junit_tests_share(writer->quotas, count, room_beside(red));
    size_t room = room_beside(red + junit_tests_bytes(writer->quotas, count, false));
    writer->text_bytes =
        MAX(first_text_bytes(&writer->results->tally, room), MIN(writer->text_bytes, USEFUL_TEXT));
}

/* Long texts go first, then the tests that are not red, and then the rest of the texts. Returns
 * false if there is nothing more to give up. */
static bool shrink(Writer *writer, size_t excess)
{
    guint count = writer->results->entries->len;
    size_t spare = writer->quotas ? junit_tests_bytes(writer->quotas, count, false) : 0;
    if (writer->text_bytes > USEFUL_TEXT)
        writer->text_bytes = MAX(writer->text_bytes / 3, USEFUL_TEXT);
    else if (spare > 0)
        junit_tests_share(writer->quotas, count, spare - MIN(spare, excess + MARGIN_BYTES));
    else if (writer->text_bytes >= LEAST_TEXT)
        writer->text_bytes /= 4;
    else
        return false;
    return true;
}

/* Escaping can multiply a text's size, so the only sure measure is to write the file. */
static void end(void *data)
{
    g_autofree Writer *writer = data;
    close_document(writer);
    bool is_sound = true;
    if (writer->quotas) {
        make_room_for_tests(writer);
        is_sound = write_again(writer);
    }
    while (is_sound && ftello(writer->file) > MOST_FILE_BYTES &&
           shrink(writer, (size_t)ftello(writer->file) - MOST_FILE_BYTES))
        is_sound = write_again(writer);

    g_ptr_array_unref(writer->complaints);
    g_free(writer->causes);
    g_free(writer->quotas);
    junit_names_free(writer->names);
}

const Format junit_format = { begin, add, end };
