#include "reports/formats/junit_output.h"

#include "base/files.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LOGS = 16,
    /* What Jenkins keeps of each end of each stream, before it looks for attachments. */
    KEPT_OF_RED = 50000,
    KEPT_OF_OTHER = 500,
};

typedef enum { OUT_HEAD, OUT_TAIL, ERR_HEAD, ERR_TAIL, END_COUNT } End;

static char *relative_path(const char *workspace, const char *path)
{
    g_autofree char *real_workspace = realpath(workspace, NULL);
    g_autofree char *real = realpath(path, NULL);
    if (!real || !real_workspace)
        return NULL;
    g_auto(GStrv) from = g_strsplit(real_workspace + 1, "/", -1);
    g_auto(GStrv) to = g_strsplit(real + 1, "/", -1);
    guint shared = 0;
    while (from[shared] && to[shared] && g_str_equal(from[shared], to[shared]))
        shared++;
    GString *relative = g_string_new(NULL);
    for (guint i = shared; from[i]; i++)
        g_string_append(relative, "../");
    g_autofree char *rest = g_strjoinv("/", to + shared);
    return g_string_free(g_string_append(relative, rest), FALSE);
}

/* NULL if the log is gone, or a marker cannot hold its path. */
static char *marker_line(const Report *report, const Log *log)
{
    g_autofree char *path = files_resolve(report->results->dir, log->path);
    g_autofree char *relative = path ? relative_path(report->workspace, path) : NULL;
    g_autofree char *printable = relative ? text_one_line(relative) : NULL;
    return relative && !strpbrk(relative, "[]|") && g_str_equal(printable, relative)
               ? g_strdup_printf("[[ATTACHMENT|%s]]\n", relative)
               : NULL;
}

/* Each goes to the first end that has room for it. Returns how many logs are left out. */
static size_t place_markers(const Report *report, const JunitOutput *output, GString **ends)
{
    size_t kept = output->is_red ? KEPT_OF_RED : KEPT_OF_OTHER, placed = 0;
    for (size_t i = 0; i < MIN(output->logs->len, MOST_LOGS); i++) {
        g_autofree char *line = marker_line(report, &output->logs->items[i]);
        End end = OUT_HEAD;
        while (line && end < END_COUNT && ends[end]->len + strlen(line) > kept)
            end++;
        if (line && end < END_COUNT) {
            g_string_append(ends[end], line);
            placed++;
        }
    }
    return output->logs->len - placed;
}

/* The heads and tails of one stream's logs within about `most` bytes, each under a heading. */
static char *log_excerpts(const char *dir, const Logs *logs, const char *stream, size_t most)
{
    const Log *chosen[MOST_LOGS];
    size_t count = 0;
    FOR_EACH (log, *logs)
        if (count < MOST_LOGS && g_str_equal(log->stream, stream))
            chosen[count++] = log;

    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = files_resolve(dir, chosen[i]->path);
        g_autofree char *excerpt = path ? files_excerpt(path, most / count) : NULL;
        if (excerpt)
            g_string_append_printf(text, "--- %s ---\n%s%s", chosen[i]->source, excerpt,
                                   g_str_has_suffix(excerpt, "\n") ? "" : "\n");
    }
    return g_string_free(text, FALSE);
}

static void write_stream(JunitWriter *junit, const char *element, const GString *head,
                         const char *text, const GString *tail)
{
    if (head->len == 0 && !*text)
        return;
    junit_open(junit, element);
    junit_write_markers(junit, head->str);
    junit_write_string(junit, text);
    junit_write_markers(junit, tail->len > 0 && *text && !g_str_has_suffix(text, "\n") ? "\n" : "");
    junit_write_markers(junit, tail->str);
    junit_close(junit);
}

void junit_output_write(JunitWriter *junit, const Report *report, const JunitOutput *output)
{
    GString *ends[END_COUNT];
    for (End end = 0; end < END_COUNT; end++)
        ends[end] = g_string_new(NULL);
    size_t left_out = place_markers(report, output, ends);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autofree char *err = NULL;
    if (output->most > 0) {
        const char *dir = report->results->dir;
        g_autofree char *detail = text_clip(output->detail, output->most);
        g_autofree char *printed = log_excerpts(dir, output->logs, "stdout", output->most);
        if (left_out > 0)
            g_string_printf(out, "not attached: %zu log%s\n", left_out, text_plural(left_out));
        g_string_append(g_string_append(out, detail), printed);
        err = log_excerpts(dir, output->logs, "stderr", output->most);
    }
    write_stream(junit, "system-out", ends[OUT_HEAD], out->str, ends[OUT_TAIL]);
    write_stream(junit, "system-err", ends[ERR_HEAD], text_or_empty(err), ends[ERR_TAIL]);
    for (End end = 0; end < END_COUNT; end++)
        g_string_free(ends[end], TRUE);
}
