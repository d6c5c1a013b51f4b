#include "reports/console/progress.h"

#include "base/secrets.h"
#include "base/text.h"

enum { MOST_SHOWN = 6, WORD_WIDTH = 6 };

typedef struct {
    char *name;
    double since;
} Activity;

struct Progress {
    FILE *out;
    Style style;
    unsigned cells;
    unsigned done;
    Tally tally;
    GPtrArray *running; /* Activity */
    int live_lines;
};

static void activity_free(void *activity)
{
    g_free(((Activity *)activity)->name);
    g_free(activity);
}

Progress *progress_new(FILE *out, Style style, unsigned cells)
{
    Progress *progress = g_new0(Progress, 1);
    *progress = (Progress){ .out = out, .style = style, .cells = cells };
    progress->running = g_ptr_array_new_with_free_func(activity_free);
    return progress;
}

static void erase(Progress *progress)
{
    if (progress->live_lines > 0)
        fprintf(progress->out, "\r\033[%dA\033[J", progress->live_lines);
    progress->live_lines = 0;
}

void progress_free(Progress *progress)
{
    erase(progress);
    fflush(progress->out);
    g_ptr_array_unref(progress->running);
    g_free(progress);
}

void progress_set_cells(Progress *progress, unsigned cells)
{
    progress->cells = cells;
}

void progress_begin(Progress *progress, const char *name, double now)
{
    Activity *activity = g_new0(Activity, 1);
    *activity = (Activity){ text_one_line(name), now };
    g_ptr_array_add(progress->running, activity);
}

void progress_end(Progress *progress, const char *name)
{
    g_autofree char *shown = text_one_line(name);
    for (guint i = 0; i < progress->running->len; i++) {
        if (g_str_equal(((const Activity *)progress->running->pdata[i])->name, shown)) {
            g_ptr_array_remove_index(progress->running, i);
            return;
        }
    }
}

void progress_print(Progress *progress, const char *lines)
{
    erase(progress);
    fputs(lines, progress->out);
    fflush(progress->out);
}

static void print_line(Progress *progress, const char *line)
{
    erase(progress);
    g_autofree char *masked = secrets_masked(line);
    fprintf(progress->out, "%s\n", masked);
    fflush(progress->out);
}

void progress_say(Progress *progress, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = text_one_line(text);
    print_line(progress, line);
}

void progress_result(Progress *progress, const CellResult *result)
{
    Verdict verdict = result->verdict;
    progress->done++;
    progress->tally.cells[verdict]++;
    bool has_xids = result->gpu && result->gpu->xids.len > 0;
    if (progress->style.terminal && !verdict_needs_attention(verdict) && !has_xids)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    style_append(&progress->style, line, verdict, verdict_style(verdict).word, WORD_WIDTH);
    g_string_append(line, result->id);
    g_autofree char *duration = text_duration(result->seconds);
    if (result->attempts > 0)
        g_string_append_printf(line, " (%s)", duration);
    if (result->message && *result->message)
        g_string_append_printf(line, ": %s", result->message);
    print_line(progress, line->str);
}

/* Cut to the window, since a wrapped line would throw off the erasing. */
static void print_live(Progress *progress, const char *line)
{
    glong width = MIN(g_utf8_strlen(line, -1), progress->style.columns - 1);
    fprintf(progress->out, "%.*s\n", (int)(g_utf8_offset_to_pointer(line, width) - line), line);
    progress->live_lines++;
}

void progress_draw(Progress *progress, double now, double seconds_left)
{
    if (!progress->style.terminal)
        return;
    erase(progress);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "[%u/%u] ", progress->done, progress->cells);
    style_append_tally(&(Style){ 0 }, line, &progress->tally);
    g_autofree char *left = text_duration(seconds_left);
    if (seconds_left >= 10)
        g_string_append_printf(line, "; about %s left", left);
    else if (seconds_left >= 0)
        g_string_append_printf(line, "; about %d s left", (int)seconds_left + 1);
    /* While the builds that name the tests run, there is nothing to count yet. */
    if (progress->cells > 0)
        print_live(progress, line->str);
    for (guint i = 0; i < MIN(progress->running->len, MOST_SHOWN); i++) {
        const Activity *activity = progress->running->pdata[i];
        g_string_printf(line, "  %4.0f s  %s", now - activity->since, activity->name);
        print_live(progress, line->str);
    }
    if (progress->running->len > MOST_SHOWN) {
        g_string_printf(line, "          and %u more", progress->running->len - MOST_SHOWN);
        print_live(progress, line->str);
    }
    fflush(progress->out);
}
