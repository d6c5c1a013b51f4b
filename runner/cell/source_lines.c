#include "runner/cell/source_lines.h"

#include "base/paths.h"
#include "base/secrets.h"
#include "base/text.h"
#include "matrix/suite/image.h"
#include "runner/evidence/backtrace.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_LINES = 8, LONGEST_SOURCE = 16 << 20, LONGEST_LINE = 400 };

/* The lines of a source that was edited after the program was built may have moved. A case's own
 * build is up to date, even if it is older. */
static bool is_newer_than_program(const Cell *cell, const CellResult *result, const Frame *frame,
                                  const struct stat *source)
{
    if (cell->test->build)
        return false;
    g_auto(GStrv) words = NULL;
    g_shell_parse_argv(text_or_empty(result->command), NULL, &words, NULL);
    for (char **word = words; word && *word; word++) {
        g_autofree char *name = g_path_get_basename(*word);
        struct stat program;
        if (**word == '/' && !g_strcmp0(name, frame->module) && !g_str_equal(name, frame->file) &&
            stat(*word, &program) == 0)
            return source->st_mtime > program.st_mtime;
    }
    return false;
}

/* "" if it cannot be told. In a container, a path outside the suite's folder need not be the same
 * file as here. */
static char *read_line(const Cell *cell, const CellResult *result, const Frame *frame)
{
    struct stat status;
    g_autofree char *source = NULL;
    if ((cell_image(cell) && !path_is_within(frame->path, cell->suite->dir)) ||
        stat(frame->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LONGEST_SOURCE || is_newer_than_program(cell, result, frame, &status) ||
        !g_file_get_contents(frame->path, &source, NULL, NULL))
        return g_strdup("");
    char *line = source;
    for (int number = 1; number < frame->line && *line; number++) {
        line += strcspn(line, "\n");
        line += *line != '\0';
    }
    line[strcspn(line, "\r\n")] = '\0';
    g_autofree char *masked = secrets_masked(g_strstrip(line));
    g_autofree char *printable = text_printable(masked, -1);
    return text_clip(printable, LONGEST_LINE);
}

/* `known` has the lines by their places, since thousands of ranks may be at the same few. */
static void mark(const Cell *cell, const CellResult *result, Backtrace *backtrace,
                 GHashTable *known)
{
    /* The frames inside an assertion are the test framework's. */
    const Frame *blamed = backtrace_blame(backtrace);
    guint quoted = 0;
    FOR_EACH (frame, *backtrace) {
        frame->own = frame >= blamed && frame_is_users(frame);
        if (!frame->own || !frame->file || !frame->path || frame->path[0] != '/' ||
            frame->line < 1 || quoted++ >= MOST_LINES)
            continue;
        g_autofree char *place = g_strdup_printf("%s:%d", frame->path, frame->line);
        if (!g_hash_table_contains(known, place))
            g_hash_table_insert(known, g_strdup(place), read_line(cell, result, frame));
        const char *line = g_hash_table_lookup(known, place);
        text_set(&frame->source, *line ? line : NULL);
    }
}

static GHashTable *known_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void source_lines_add(const Cell *cell, CellResult *result)
{
    g_autoptr(GHashTable) known = known_new();
    FOR_EACH (rank, result->ranks) {
        mark(cell, result, &rank->backtrace, known);
        FOR_EACH (finding, rank->findings)
            mark(cell, result, &finding->backtrace, known);
    }
    FOR_EACH (attempt, result->history)
        source_lines_add(cell, attempt);
    if (result->audit)
        source_lines_add(cell, result->audit);
}

void source_lines_add_to(const Cell *cell, const CellResult *result, Backtrace *backtrace)
{
    g_autoptr(GHashTable) known = known_new();
    mark(cell, result, backtrace, known);
}
