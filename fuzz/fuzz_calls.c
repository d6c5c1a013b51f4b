/* The input is the copies of several ranks' records of MPI calls, one after the other. A faulty
 * program may have written anything over them. */
#include "fuzz/target.h"
#include "runner/calls/call_log.h"

#include <string.h>

enum { MOST_RANKS = 64, ROUNDS = 2 };

static void sight_all(CallLog *log, const uint8_t *bytes, size_t length, bool is_new)
{
    RecordHeader header;
    for (size_t at = 0, size = 0; at + sizeof header <= length; at += size) {
        memcpy(&header, bytes + at, sizeof header);
        size = call_record_bytes(&header);
        if (size == 0 || at + size > length || header.size > MOST_RANKS)
            return;
        g_autofree char *name = g_strdup_printf("%zu", at);
        call_log_add(
            &(RecordSnapshot){ name, header.version, is_new ? bytes + at : NULL, size, 9, true },
            log);
    }
}

static void conclude(CallLog *log, bool has_hung)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    call_log_add_words(log, words);
    call_log_read_lines(log, NULL);
    g_autoptr(EvidenceReport) report = g_new0(EvidenceReport, 1);
    if (has_hung) {
        report->hang = g_new0(Hang, 1);
        report->hang->summary = g_strdup("hung");
        report->message = g_strdup("hung");
    }
    Texts notes = { 0 };
    call_log_complete(log, NULL, 0, report, &notes);
    g_assert(!call_log_has_deadlock(log) || *report->message);
    g_free(evidence_report_text(report));
    FOR_EACH (note, notes)
        g_free(*note);
    g_free(notes.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    for (int has_hung = 0; has_hung < 2; has_hung++) {
        CallLog *log = call_log_new(length % 2, 0.4);
        sight_all(log, bytes, length, true);
        for (int round = 0; has_hung && round < ROUNDS; round++) {
            call_log_end_round(log, (const bool[]){ false, true }, 2);
            sight_all(log, bytes, length, false);
        }
        if (has_hung)
            call_log_freeze(log);
        conclude(log, has_hung);
        call_log_free(log);
    }
    return 0;
}
