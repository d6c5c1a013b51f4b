#include "runner/process/subprocess.h"

#include "base/clock.h"
#include "base/strv.h"
#include "base/text.h"
#include "runner/process/loop.h"
#include "runner/process/pipe_reader.h"

#include <errno.h>
#include <string.h>

enum { DEFAULT_MOST_BYTES = 1 << 20, MOST_QUOTED_BYTES = 300, TICK_SECONDS = 1 };

typedef struct SubprocessState {
    Process *process;
    PipeReader *out, *err;
    guint timer;
    double timeout, seconds_left, tick_due;
    size_t most_bytes;
    SubprocessDone done;
    void *data;
} SubprocessState;

static void append_clipped(GString *text, const char *bytes, size_t length, size_t most)
{
    static const char gap[] = "\n[... output left out ...]\n";
    g_string_append_len(text, bytes, (gssize)length);
    if (text->len <= most)
        return;
    g_string_erase(text, (gssize)most / 2, (gssize)(text->len - most * 3 / 4));
    g_string_insert(text, (gssize)most / 2, gap);
}

static void on_out(const char *bytes, size_t length, void *data)
{
    Subprocess *subprocess = data;
    append_clipped(subprocess->out, bytes, length, subprocess->state->most_bytes);
}

static void on_err(const char *bytes, size_t length, void *data)
{
    Subprocess *subprocess = data;
    append_clipped(subprocess->err, bytes, length, subprocess->state->most_bytes);
}

static void release(SubprocessState *state)
{
    g_clear_handle_id(&state->timer, g_source_remove);
    g_clear_pointer(&state->out, pipe_reader_close);
    g_clear_pointer(&state->err, pipe_reader_close);
}

static void on_done(const Ending *ending, const GPtrArray *leftovers G_GNUC_UNUSED, void *data)
{
    Subprocess *subprocess = data;
    subprocess->state->process = NULL;
    release(subprocess->state);
    subprocess->ending = *ending;
    subprocess->finished = true;
    if (subprocess->state->done)
        subprocess->state->done(subprocess, subprocess->state->data);
}

static gboolean on_timer(void *data);

/* The limit is counted down in ticks, so that the time in which rankgrid is suspended, and reads
 * neither output nor exits, does not count. */
static void arm(Subprocess *subprocess)
{
    SubprocessState *state = subprocess->state;
    double tick = state->process ? MIN(state->seconds_left, TICK_SECONDS) : 0;
    state->seconds_left -= tick;
    state->tick_due = clock_seconds() + tick;
    state->timer = g_timeout_add((guint)(tick * 1000), on_timer, subprocess);
}

static gboolean on_timer(void *data)
{
    Subprocess *subprocess = data;
    SubprocessState *state = subprocess->state;
    state->timer = 0;
    if (clock_seconds() > state->tick_due + TICK_SECONDS)
        state->seconds_left += TICK_SECONDS;
    if (state->process && state->seconds_left > 0) {
        arm(subprocess);
    } else if (state->process) {
        subprocess->timed_out = true;
        process_stop(state->process);
    } else {
        on_done(&subprocess->ending, NULL, subprocess);
    }
    return G_SOURCE_REMOVE;
}

Subprocess *subprocess_start(Supervisors *supervisors, const SubprocessSpec *spec,
                             SubprocessDone done, void *data)
{
    Subprocess *subprocess = g_new0(Subprocess, 1);
    SubprocessState *state = g_new0(SubprocessState, 1);
    *subprocess =
        (Subprocess){ .command = spec->title ? g_strdup(spec->title)
                                             : shell_join((const char *const *)spec->argv),
                      .out = g_string_new(NULL),
                      .err = g_string_new(NULL),
                      .state = state };
    *state =
        (SubprocessState){ .timeout = spec->timeout,
                           .seconds_left = spec->timeout,
                           .most_bytes = spec->most_bytes ? spec->most_bytes : DEFAULT_MOST_BYTES,
                           .done = done,
                           .data = data };
    state->out = pipe_reader_new(on_out, subprocess, NULL);
    state->err = state->out ? pipe_reader_new(on_err, subprocess, NULL) : NULL;
    if (state->err) {
        ProcessSpec spawn = { .argv = spec->argv,
                              .env = spec->env,
                              .cwd = spec->cwd,
                              .out = pipe_reader_write_end(state->out),
                              .err = pipe_reader_write_end(spec->merge_streams ? state->out
                                                                               : state->err),
                              .held_fds = spec->held_fds,
                              .cpus = spec->cpus };
        state->process = process_start(supervisors, &spawn, on_done, subprocess, NULL);
    }
    if (state->process) {
        pipe_reader_handed_over(state->out);
        pipe_reader_handed_over(state->err);
    } else {
        subprocess->ending.start_error = errno ? errno : EIO;
    }
    /* A failure to start is reported from the main loop too, so that callers have one path. */
    arm(subprocess);
    return subprocess;
}

Subprocess *subprocess_copy(const Subprocess *subprocess)
{
    Subprocess *copy = g_new(Subprocess, 1);
    *copy = *subprocess;
    copy->command = g_strdup(subprocess->command);
    copy->out = g_string_new_len(subprocess->out->str, (gssize)subprocess->out->len);
    copy->err = g_string_new_len(subprocess->err->str, (gssize)subprocess->err->len);
    copy->state = g_new0(SubprocessState, 1);
    copy->state->timeout = subprocess->state->timeout;
    return copy;
}

void subprocess_stop(const Subprocess *subprocess)
{
    if (subprocess->state->process)
        process_stop(subprocess->state->process);
}

void subprocess_free(Subprocess *subprocess)
{
    if (subprocess->state->process)
        process_abandon(subprocess->state->process);
    release(subprocess->state);
    g_free(subprocess->state);
    g_string_free(subprocess->out, TRUE);
    g_string_free(subprocess->err, TRUE);
    g_free(subprocess->command);
    g_free(subprocess);
}

void subprocess_wait(const Subprocess *subprocess)
{
    while (!subprocess->finished)
        loop_wait(LOOP_NO_LIMIT);
}

bool subprocess_succeeded(const Subprocess *subprocess)
{
    return !subprocess->timed_out && ending_exit(&subprocess->ending) == 0;
}

/* The first line that speaks of an error, or else the first of all. */
static char *error_line(const GString *output)
{
    g_autofree char *text = text_printable(output->str, (gssize)output->len);
    const char *start = strcasestr(text, "error");
    start = start ? start : text + strspn(text, " \t\n");
    while (start > text && start[-1] != '\n')
        start--;
    g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
    return text_clip(g_strstrip(line), MOST_QUOTED_BYTES);
}

char *subprocess_describe_failure(const Subprocess *subprocess)
{
    g_autofree char *limit = text_duration(subprocess->state->timeout);
    g_autofree char *how = subprocess->timed_out
                               ? g_strdup_printf("did not finish within %s", limit)
                               : ending_describe(&subprocess->ending);
    g_autofree char *line =
        error_line(subprocess->err->len > 0 ? subprocess->err : subprocess->out);
    g_autofree char *whole_command = text_one_line(subprocess->command);
    g_autofree char *command = text_clip(whole_command, MOST_QUOTED_BYTES);
    return g_strdup_printf("`%s` %s%s%s", command, how, *line ? ": " : "", line);
}
