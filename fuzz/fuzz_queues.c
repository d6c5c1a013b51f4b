/* A record of OpenCL's queues is large and mostly zeros. So the input lists the words to write
 * into it: each is 2 bytes for its number, and 8 for its value. */
#include "fuzz/target.h"
#include "runner/evidence/queue_notes.h"
#include "runner/evidence/queues.h"

#include <string.h>

enum { QUEUES = 3, WORD = sizeof(uint64_t), ENTRY = 2 + WORD };
enum { RECORD_BYTES = offsetof(QueueRecord, queues) + QUEUES * sizeof(CommandQueue) };

static void explain(const Notes *notes, DriverState driver)
{
    g_autofree QueueRecord *record = queue_notes_find(notes, 0, 0);
    for (size_t i = 0; i < MAX_WAITERS; i++)
        if (record->waiters[i].tid)
            g_free(queues_explain_wait(record, &record->waiters[i], driver));
    Hang hang = { 0 };
    queues_list(&hang.queues, record, driver, 0);
    queues_list(&hang.queues, record, driver, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    queues_append(text, &hang.queues);
    g_assert(g_utf8_validate(text->str, -1, NULL));
    fields_clear(&hang_type, &hang);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_autofree guchar *record = g_malloc0(RECORD_BYTES);
    for (size_t at = 0; at + ENTRY <= length; at += ENTRY) {
        size_t word = (bytes[at] + 256U * bytes[at + 1]) % (RECORD_BYTES / WORD);
        memcpy(record + word * WORD, bytes + at + 2, WORD);
    }
    g_autofree char *text = g_base64_encode(record, RECORD_BYTES);
    Notes notes = { &(Note){ NOTE_QUEUES, .text = text }, 1 };
    explain(&notes, (DriverState){ 0 });
    explain(&notes, (DriverState){ "a", true });
    return 0;
}
