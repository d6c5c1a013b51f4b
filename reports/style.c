#include "reports/style.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_COLUMNS = 80 };

static const struct {
    const char *word;
    const char *counted;
    const char *colour;
} looks[VERDICT_COUNT] = {
    [VERDICT_PASS] = { "pass", "passed", "32" },
    [VERDICT_FAIL] = { "FAIL", "failed", "1;31" },
    [VERDICT_ERROR] = { "ERROR", "in error", "1;35" },
    [VERDICT_SKIP] = { "skip", "skipped", "33" },
    [VERDICT_XFAIL] = { "xfail", "failed as expected", "36" },
    [VERDICT_XPASS] = { "XPASS", "passed unexpectedly", "1;31" },
    [VERDICT_FLAKY] = { "flaky", "flaky", "1;33" },
    [VERDICT_NOT_RUN] = { "-", "not run", "2" },
};

Style style_detect(int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");
    struct winsize window = { 0 };
    Style style = { .terminal = isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 };
    style.colour = style.terminal && !(no_colour && *no_colour);
    style.columns =
        ioctl(fd, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : DEFAULT_COLUMNS;
    return style;
}

void style_append(const Style *style, GString *line, Verdict verdict, const char *text, int width)
{
    if (style->colour)
        g_string_append_printf(line, "\033[%sm%s\033[0m", looks[verdict].colour, text);
    else
        g_string_append(line, text);
    g_string_append_printf(line, "%*s", (int)MAX(0, width - g_utf8_strlen(text, -1)), "");
}

const char *style_word(Verdict verdict)
{
    return looks[verdict].word;
}

void style_append_tally(const Style *style, GString *line, const Tally *tally)
{
    const char *separator = "";
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        if (tally->cells[verdict] == 0 && verdict > VERDICT_FAIL)
            continue;
        g_autofree char *count =
            g_strdup_printf("%u %s", tally->cells[verdict], looks[verdict].counted);
        g_string_append(line, separator);
        if (tally->cells[verdict] > 0)
            style_append(style, line, verdict, count, 0);
        else
            g_string_append(line, count);
        separator = ", ";
    }
}
