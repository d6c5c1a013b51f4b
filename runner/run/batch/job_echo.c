#include "runner/run/batch/job_echo.h"

#include "base/text.h"

#include <string.h>

void job_echo_follow(Allocation *allocation, Progress *console)
{
    FILE *log = fopen(allocation->log, "re");
    if (!log)
        return;
    fseeko(log, allocation->echoed_bytes, SEEK_SET);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    /* NFS may show zeros where bytes have yet to arrive. */
    for (ssize_t length; (length = getline(&line, &capacity, log)) > 0 &&
                         line[length - 1] == '\n' && strlen(line) == (size_t)length;) {
        allocation->echoed_bytes += length;
        /* Only a rank's lines begin with a mark. The others repeat what the journal says. */
        g_autofree char *rest = *line == '[' ? text_printable(line + 1, -1) : NULL;
        if (rest)
            g_string_append_printf(text, "[job %s %s", allocation_label(allocation), rest);
    }
    fclose(log);
    if (text->len > 0)
        progress_print(console, text->str);
}
