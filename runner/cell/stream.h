/* One output stream of a rank or of the launcher: logged, searched and split into lines. */
#pragma once

#include "runner/cell/logfile.h"
#include "runner/cell/search.h"
#include "runner/process/tap.h"

enum { STREAM_LONGEST_LINE = 4096 };

/* A longer line is cut. */
typedef void (*LineHandler)(int rank, const char *line, size_t length, void *context);

typedef struct {
    int rank;
    LogFile log;
    GString *last_line; /* a recent error, or the last that says something */
    int lines_to_keep_error;
    double last_active;

    Tap *tap;
    Search *search;
    GString *partial;
    LineHandler handle;
    void *context;
} Stream;

/* Takes `log_path` and `search`. */
Stream *stream_new(int rank, char *log_path, Search *search, LineHandler handle, void *context,
                   GError **error);
/* Takes in all that was written, and ends the log and the search. May be called again. */
void stream_close(Stream *stream);
void stream_free(Stream *stream);
