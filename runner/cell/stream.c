#include "runner/cell/stream.h"

#include "runner/process/ending.h"

#include <string.h>

static bool is_telling(const char *line, size_t length)
{
    if (length > 0 && line[0] == '@')
        return false;
    for (size_t i = 0; i < length; i++)
        if (g_ascii_isalnum(line[i]))
            return true;
    return false;
}

static void take_line(Stream *stream, const char *line, size_t length)
{
    length = MIN(length, STREAM_LONGEST_LINE);
    stream->handle(stream->rank, line, length, stream->context);
    if (is_telling(line, length))
        g_string_append_len(g_string_truncate(stream->last_line, 0), line, (gssize)length);
}

static void extend_partial(Stream *stream, const char *bytes, size_t length)
{
    g_string_append_len(stream->partial, bytes,
                        (gssize)MIN(length, STREAM_LONGEST_LINE - stream->partial->len));
}

static void flush_partial(Stream *stream)
{
    take_line(stream, stream->partial->str, stream->partial->len);
    g_string_truncate(stream->partial, 0);
}

static void on_bytes(const char *bytes, size_t length, void *context)
{
    Stream *stream = context;
    stream->last_active = clock_seconds();
    logfile_write(&stream->log, bytes, length);
    search_feed(stream->search, bytes, length);
    const char *end = bytes + length;
    for (const char *newline; (newline = memchr(bytes, '\n', (size_t)(end - bytes)));
         bytes = newline + 1) {
        if (stream->partial->len == 0) {
            take_line(stream, bytes, (size_t)(newline - bytes));
        } else {
            extend_partial(stream, bytes, (size_t)(newline - bytes));
            flush_partial(stream);
        }
    }
    extend_partial(stream, bytes, (size_t)(end - bytes));
}

Stream *stream_new(int rank, char *log_path, Search *search, LineHandler handle, void *context,
                   GError **error)
{
    Stream *stream = g_new0(Stream, 1);
    *stream = (Stream){ .rank = rank,
                        .log.path = log_path,
                        .last_line = g_string_new(NULL),
                        .tap = tap_new(on_bytes, stream, error),
                        .search = search,
                        .partial = g_string_new(NULL),
                        .handle = handle,
                        .context = context };
    if (!stream->tap)
        g_clear_pointer(&stream, stream_free);
    return stream;
}

void stream_close(Stream *stream)
{
    g_clear_pointer(&stream->tap, tap_close);
    if (stream->partial->len > 0)
        flush_partial(stream);
    g_clear_pointer(&stream->search, search_finish);
    logfile_finish(&stream->log);
}

void stream_free(Stream *stream)
{
    stream_close(stream);
    logfile_clear(&stream->log);
    g_string_free(stream->last_line, TRUE);
    g_string_free(stream->partial, TRUE);
    g_free(stream);
}
