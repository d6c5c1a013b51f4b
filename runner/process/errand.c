#include "runner/process/errand.h"

#include "matrix/words.h"
#include "reports/text.h"
#include "runner/process/tap.h"

#include <errno.h>
#include <string.h>

enum { DEFAULT_MOST_BYTES = 1 << 20, MOST_QUOTED_BYTES = 300 };

typedef struct ErrandState {
    Process *process;
    Tap *out, *err;
    guint timer;
    double timeout;
    size_t most_bytes;
    ErrandDone done;
    void *context;
} ErrandState;

static void keep_ends(GString *text, const char *bytes, size_t length, size_t most)
{
    static const char gap[] = "\n[... output left out ...]\n";
    g_string_append_len(text, bytes, (gssize)length);
    if (text->len <= most)
        return;
    g_string_erase(text, (gssize)most / 2, (gssize)(text->len - most * 3 / 4));
    g_string_insert(text, (gssize)most / 2, gap);
}

static void on_out(const char *bytes, size_t length, void *context)
{
    Errand *errand = context;
    keep_ends(errand->out, bytes, length, errand->state->most_bytes);
}

static void on_err(const char *bytes, size_t length, void *context)
{
    Errand *errand = context;
    keep_ends(errand->err, bytes, length, errand->state->most_bytes);
}

static void release(ErrandState *state)
{
    g_clear_handle_id(&state->timer, g_source_remove);
    g_clear_pointer(&state->out, tap_close);
    g_clear_pointer(&state->err, tap_close);
}

static void on_done(const Ending *ending, const GPtrArray *remarks G_GNUC_UNUSED, void *context)
{
    Errand *errand = context;
    errand->state->process = NULL;
    release(errand->state);
    errand->ending = *ending;
    errand->finished = true;
    if (errand->state->done)
        errand->state->done(errand, errand->state->context);
}

static gboolean on_timer(void *context)
{
    Errand *errand = context;
    errand->state->timer = 0;
    if (errand->state->process) {
        errand->timed_out = true;
        process_stop(errand->state->process);
    } else {
        on_done(&errand->ending, NULL, errand);
    }
    return G_SOURCE_REMOVE;
}

Errand *errand_start(Keepers *keepers, const ErrandSpec *spec, ErrandDone done, void *context)
{
    Errand *errand = g_new0(Errand, 1);
    ErrandState *state = g_new0(ErrandState, 1);
    *errand = (Errand){ .command = spec->title ? g_strdup(spec->title)
                                               : words_join((const char *const *)spec->argv),
                        .out = g_string_new(NULL),
                        .err = g_string_new(NULL),
                        .state = state };
    *state = (ErrandState){ .timeout = spec->timeout,
                            .most_bytes = spec->most_bytes ? spec->most_bytes : DEFAULT_MOST_BYTES,
                            .done = done,
                            .context = context };
    state->out = tap_new(on_out, errand, NULL);
    state->err = state->out ? tap_new(on_err, errand, NULL) : NULL;
    if (state->err) {
        Spawn spawn = { .argv = spec->argv,
                        .env = spec->env,
                        .cwd = spec->cwd,
                        .out = tap_inlet(state->out),
                        .err = tap_inlet(spec->merge_streams ? state->out : state->err),
                        .held_fds = spec->held_fds,
                        .cpus = spec->cpus };
        state->process = process_start(keepers, &spawn, on_done, errand, NULL);
    }
    if (state->process) {
        tap_handed_over(state->out);
        tap_handed_over(state->err);
    } else {
        errand->ending.start_error = errno ? errno : EIO;
    }
    /* A failure to start is reported from the main loop too, so that callers have one path. */
    guint wait_ms = state->process ? (guint)MIN(spec->timeout * 1000, G_MAXINT) : 0;
    state->timer = g_timeout_add(wait_ms, on_timer, errand);
    return errand;
}

void errand_stop(const Errand *errand)
{
    if (errand->state->process)
        process_stop(errand->state->process);
}

void errand_free(Errand *errand)
{
    if (errand->state->process)
        process_abandon(errand->state->process);
    release(errand->state);
    g_free(errand->state);
    g_string_free(errand->out, TRUE);
    g_string_free(errand->err, TRUE);
    g_free(errand->command);
    g_free(errand);
}

void errand_wait(const Errand *errand)
{
    while (!errand->finished)
        g_main_context_iteration(NULL, TRUE);
}

bool errand_succeeded(const Errand *errand)
{
    return !errand->timed_out && ending_exit(&errand->ending) == 0;
}

/* The first line that speaks of an error, or else the first of all. */
static char *telling_line(const GString *output)
{
    g_autofree char *text = text_printable(output->str, (gssize)output->len);
    const char *start = strcasestr(text, "error");
    start = start ? start : text + strspn(text, " \t\n");
    while (start > text && start[-1] != '\n')
        start--;
    g_autofree char *line = g_strndup(start, strcspn(start, "\n"));
    return text_clip(g_strstrip(line), MOST_QUOTED_BYTES);
}

char *errand_describe_failure(const Errand *errand)
{
    g_autofree char *limit = text_duration(errand->state->timeout);
    g_autofree char *how = errand->timed_out ? g_strdup_printf("did not finish within %s", limit)
                                             : ending_describe(&errand->ending);
    g_autofree char *line = telling_line(errand->err->len > 0 ? errand->err : errand->out);
    g_autofree char *whole_command = text_one_line(errand->command);
    g_autofree char *command = text_clip(whole_command, MOST_QUOTED_BYTES);
    return g_strdup_printf("`%s` %s%s%s", command, how, *line ? ": " : "", line);
}
