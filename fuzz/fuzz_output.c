/* All that reads what a cell's processes, its debuggers and its builds print. */
#include "base/secrets.h"
#include "base/text.h"
#include "fuzz/target.h"
#include "runner/cell/curve.h"
#include "runner/cell/last_words.h"
#include "runner/cell/test_report.h"
#include "runner/evidence/backtrace.h"
#include "runner/evidence/evidence.h"
#include "runner/evidence/python_frames.h"
#include "runner/gpu/dumps.h"
#include "runner/gpu/visibility.h"
#include "runner/stacks/builds/error_line.h"

#include <string.h>

/* What goes into a result must survive the way through JSON. */
static void check_written(const Type *type, const void *value)
{
    g_autoptr(Json) json = fields_write(type, value);
    g_autofree char *line = json_to_line(json);
    g_autoptr(Json) again = json_loads(line, 0, NULL);
    g_assert(json_equal(json, again));
}

static void conclude(Evidence *evidence)
{
    evidence_finish(evidence, &(ProcessStatus){ .ended = true, .exit = 1 });
    g_autoptr(EvidenceReport) report = evidence_report(evidence);
    g_free(evidence_report_text(report));
    g_free(evidence_report_signature(report, CAUSE_EXIT, text_or_empty(report->message)));
    FOR_EACH (rank, report->ranks)
        FOR_EACH (finding, rank->findings)
            check_written(&backtrace_type, &finding->backtrace);
}

static void read_lines(const char *text, size_t length)
{
    g_autoptr(Evidence) evidence = evidence_new(&(EvidenceSetup){ .scratch = "/nonexistent",
                                                                  .cwd = "/nonexistent",
                                                                  .processes = 1,
                                                                  .self_launched = true,
                                                                  .claims.ranks = 2 });
    TestReport *report = test_report_new(2);
    LastWords words = { .of_launcher = true };
    g_auto(DumpText) dump = { 0 };
    for (size_t at = 0, size = 0; at < length; at += size + 1) {
        const char *end = memchr(text + at, '\n', length - at);
        size = end ? (size_t)(end - text) - at : length - at;
        g_autoptr(GString) line = g_string_new_len(text + at, (gssize)size);
        evidence_read_line(evidence, 0, line->str, size);
        test_report_read_line(report, 0, line->str, size);
        last_words_add(&words, line, line);
        nvidia_dumps.read_driver(&dump, line->str);
        visibility_line_misses_device(line->str);
    }
    check_written(&backtrace_type, &dump.backtrace);
    conclude(evidence);
    last_words_clear(&words);
    test_report_free(report);
}

static void read_whole(const char *text)
{
    g_auto(DumpText) dump = { 0 };
    nvidia_dumps.read_debugger(&dump, text);
    python_frames_merge(&dump.backtrace, text, true);
    check_written(&backtrace_type, &dump.backtrace);
    g_autofree char *printable = text_printable(text, -1);
    g_free(build_error_line(printable));
    g_free(secrets_masked(text));
}

static size_t count_points(const char *text, size_t length, size_t cut)
{
    Curve *curve = curve_new(g_regex_new("^ *(\\d\\S*)? +(\\S+)?", 0, 0, NULL),
                             length % 2 ? g_regex_new("^#", 0, 0, NULL) : NULL);
    OutputPattern *listener = curve_listener(curve);
    listener->listen(listener->data, 0, text, cut);
    listener->listen(listener->data, 0, text + cut, length - cut);
    int order = 0;
    size_t count = curve_finish(curve, &order).len;
    curve_free(curve);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_autoptr(GString) text = g_string_new_len((const char *)bytes, (gssize)length);
    read_lines(text->str, length);
    read_whole(text->str);
    /* Where a pipe happens to cut a stream must not matter. */
    g_assert(count_points(text->str, length, 0) == count_points(text->str, length, length / 2));
    secrets_overwrite(text->str, length);
    return 0;
}
