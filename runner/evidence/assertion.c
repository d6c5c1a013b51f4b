#include "runner/evidence/assertion.h"

#include "base/text.h"
#include "runner/evidence/backtrace.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 4 << 20, MAX_CALLERS = 24, MAX_STATEMENT_BYTES = 300 };
enum { LINES_BEFORE = 3, LINES_AFTER = 3, MESSAGE_LINES = 4, SHORTEST_QUOTE = 4 };

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

/* What was printed */

void recent_lines_add(RecentLines *recent, const char *line, size_t length)
{
    static const char *const endings[] = { "MPI_ABORT was invoked", "called MPI_Abort(",
                                           "Process received signal", "Program received signal" };
    char text[RECENT_LINE_BYTES];
    length = MIN(length, sizeof text - 1);
    memcpy(text, line, length);
    text[length] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        recent->ended |= strstr(text, endings[i]) != NULL;
    /* Helpers print backtraces of their own after the message. */
    if (!recent->ended && text[strspn(text, " -=*\r")] && !strstr(text, "[0x"))
        memcpy(recent->lines[recent->count++ % RECENT_LINES], text, length + 1);
}

/* From 0, the latest; NULL past the oldest. */
static const char *recent_line(const RecentLines *recent, size_t age)
{
    return age < MIN(recent->count, RECENT_LINES)
               ? recent->lines[(recent->count - 1 - age) % RECENT_LINES]
               : NULL;
}

static bool looks_like_error(const char *line)
{
    return matches("(?i)error|abort|fatal|fail|assert|exception|panic|what\\(\\)", line);
}

/* Helpers, by their names */

static bool is_named_like_helper(const Frame *frame)
{
    static const char always[] =
        "(?:^|_)(?:abort|assert|assertion|die|fatal|panic|fail|failed|bail|terminate|errore|"
        "xerbla)(?:_|$)";
    static const char at_the_end[] =
        "(?:^|_)(?:check|require|ensure|verify|expect|error|err|errx|failure|handler|stop|quit|"
        "exit|raise|throw)(?:_(?:impl|internal|msg|message|true|false|that|eq|equal|at|all|one|"
        "verbose))*[_0-9]*$";
    g_autoptr(GString) words = g_string_new(NULL);
    for (const char *c = text_or_empty(frame->function); *c && *c != '<'; c++) {
        if (g_ascii_isupper(*c) && words->len > 0 && g_ascii_islower(c[-1]))
            g_string_append_c(words, '_');
        if (*c != ':' || c[1] != ':')
            g_string_append_c(words, *c == ':' ? '_' : g_ascii_tolower(*c));
    }
    return !matches("^test_|_test(?:_body)?$", words->str) &&
           (matches(always, words->str) || matches(at_the_end, words->str));
}

const Frame *assertion_frame(const Backtrace *backtrace)
{
    const Frame *chosen = backtrace_blame(backtrace);
    if (!chosen || chosen->asserts)
        return chosen;
    const Frame *end = backtrace->items + backtrace->len;
    for (const Frame *frame = chosen; frame < end; frame++)
        if (frame_is_users(frame) && !is_named_like_helper(frame))
            return frame;
    return chosen;
}

bool assertion_is_programs(const Backtrace *backtrace)
{
    g_autofree char *call = backtrace_api_call(backtrace, NULL);
    if (call)
        return g_str_equal(call, "MPI_Abort");
    FOR_EACH (frame, *backtrace) {
        if (frame_is_users(frame))
            return true;
        if (matches("^_*(?:GI_*)?(?:libc_message|malloc_printerr|c?free|stack_chk_fail|chk_fail)$",
                    text_or_empty(frame->function)))
            return false;
    }
    return false;
}

/* The source */

typedef struct {
    char *statement; /* that holds the frame's call */
    char *before;    /* the lines just above it */
} Source;

static void source_clear(Source *source)
{
    g_free(source->statement);
    g_free(source->before);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

static int open_brackets(const char *text)
{
    int open = 0;
    for (; *text; text++)
        open += (*text == '(') - (*text == ')');
    return open;
}

/* Both texts are "" if the file cannot be read. */
static Source read_source(const Frame *frame)
{
    g_autofree char *text = NULL;
    struct stat file;
    if (frame->path && g_path_is_absolute(frame->path) && stat(frame->path, &file) == 0 &&
        S_ISREG(file.st_mode) && file.st_size <= MAX_SOURCE_BYTES)
        g_file_get_contents(frame->path, &text, NULL, NULL);
    GString *statement = g_string_new(NULL), *before = g_string_new(NULL);
    char *rest = text;
    for (int number = 1; rest && number <= frame->line + LINES_AFTER; number++) {
        char *line = strsep(&rest, "\n");
        if (number > frame->line && open_brackets(statement->str) <= 0)
            break;
        if (number >= frame->line)
            g_string_append(statement, g_strstrip(line));
        else if (line[0] == '}')
            g_string_truncate(before, 0);
        else if (number >= frame->line - LINES_BEFORE)
            g_string_append(before, g_strstrip(line));
    }
    return (Source){ g_string_free(statement, FALSE), g_string_free(before, FALSE) };
}

/* Whether the longest fixed part of a quoted text is in the last message. */
static bool was_printed(const char *quoted, const RecentLines *recent, bool only_in_errors)
{
    g_autoptr(GRegex) gaps = g_regex_new("%[-#0-9.lzh]*.|\\\\.|\\{.*?\\}", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) pieces = g_regex_split(gaps, quoted, 0);
    const char *longest = "", *line;
    for (char **piece = pieces; *piece; piece++)
        if (strlen(g_strstrip(*piece)) > strlen(longest))
            longest = *piece;
    for (size_t age = 0; age < MESSAGE_LINES && (line = recent_line(recent, age)); age++)
        if (strlen(longest) >= SHORTEST_QUOTE && strstr(line, longest) &&
            (!only_in_errors || looks_like_error(line)))
            return true;
    return false;
}

/* The quoted text in `code` that became the last message, or NULL. Either the code hands it to the
 * call that did not return, or it prints it and has no text of its caller's to add. */
static char *find_message(const char *code, bool is_call, bool is_helper, const RecentLines *recent)
{
    g_autoptr(GRegex) quotes =
        g_regex_new("\"((?:[^\"\\\\]|\\\\.)*)\"|'([^']*)'", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    bool prints = matches("(?i)print|puts|perror|write *\\(|<< *\"", code);
    bool to_stderr = matches("stderr|cerr|perror|error_unit", code);
    if (prints ? is_helper : !is_call)
        return NULL;
    for (g_regex_match(quotes, code, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *quoted =
            g_match_info_fetch(match, g_match_info_get_match_count(match) - 1);
        bool is_telling = prints ? to_stderr : strchr(quoted, ' ') != NULL;
        if (!(prints && strstr(quoted, "%s")) && was_printed(quoted, recent, !is_telling))
            return g_steal_pointer(&quoted);
    }
    return NULL;
}

/* Macros print their own file and line. Returns the rest of that line, or NULL. */
static const char *find_own_place(const Frame *frame, const RecentLines *recent)
{
    g_autofree char *file = g_regex_escape_string(frame->file, -1);
    g_autofree char *pattern =
        g_strdup_printf("(?<!\\w)%s[\"']?(?:[:(]|,? (?:at )?line:?) *%d\\b", file, frame->line);
    const char *line;
    for (size_t age = 0; (line = recent_line(recent, age)); age++)
        if (matches(pattern, line))
            return strstr(line, frame->file);
    return NULL;
}

/* What shows that the frame is the assertion, or NULL. */
static char *find_sign(const Frame *frame, const RecentLines *recent)
{
    g_auto(Source) source = read_source(frame);
    const char *place = find_own_place(frame, recent);
    bool is_helper = is_named_like_helper(frame);
    char *message = find_message(source.statement, true, is_helper, recent);
    if (!message)
        message = find_message(source.before, false, is_helper, recent);
    if (message || !place)
        return message;
    return g_strdup(*source.statement ? source.statement : place);
}

/* The frame may yet be a helper, and then only the message tells its callers apart. */
static char *describe_unproven(const Frame *frame, const RecentLines *recent)
{
    g_auto(Source) source = read_source(frame);
    const char *error = NULL, *line;
    for (size_t age = 0; !error && age < MESSAGE_LINES && (line = recent_line(recent, age)); age++)
        if (looks_like_error(line))
            error = line;
    /* A bare call is told from its like by the condition above it. */
    bool is_bare = !matches("(?i)\\bif\\b|assert|check|[\"']", source.statement) &&
                   matches("(?i)\\bif\\b", source.before);
    return g_strstrip(
        g_strconcat(is_bare ? source.before : "", source.statement, " ", error, NULL));
}

char *assertion_locate(Backtrace *backtrace, const RecentLines *recent)
{
    g_autofree char *sign = NULL;
    Frame *site = NULL;
    int callers = 0;
    FOR_EACH (frame, *backtrace)
        if (!sign && frame->file && frame_is_users(frame) && callers++ < MAX_CALLERS &&
            (sign = find_sign(frame, recent)))
            site = frame;
    const Frame *guess = site ? NULL : assertion_frame(backtrace);
    if (guess && frame_is_users(guess)) {
        site = &backtrace->items[guess - backtrace->items];
        sign = describe_unproven(site, recent);
    }
    if (!site)
        return NULL;
    site->asserts = true;
    return *sign ? g_utf8_make_valid(sign, (gssize)strnlen(sign, MAX_STATEMENT_BYTES)) : NULL;
}
