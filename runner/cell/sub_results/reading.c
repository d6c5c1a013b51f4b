#include "runner/cell/sub_results/reading.h"

#include "base/secrets.h"
#include "base/text.h"

#include <string.h>

/* Far from where sums overflow. */
enum { LARGEST_COUNT = 1 << 24, LONGEST_SECONDS = 1 << 24 };

Reading *reading_new(void)
{
    return g_new0(Reading, 1);
}

void reading_free(Reading *reading)
{
    fields_clear(&sub_results_type, &reading->results);
    g_free(reading->flaw);
    g_free(reading->unfinished);
    g_free(reading);
}

static char *tidy(const char *raw, size_t most)
{
    /* Before the cut, which could leave half a secret. */
    g_autofree char *text = secrets_masked(raw);
    size_t length = strnlen(text, most);
    while (length > 0 && ((guchar)text[length] & 0xc0) == 0x80)
        length--;
    g_autofree char *printable = text_printable(text, (gssize)length);
    g_autofree char *line = text_one_line(printable);
    return g_strconcat(g_strstrip(line), text[length] ? "..." : "", NULL);
}

char *reading_tidy_name(const char *raw)
{
    return tidy(raw, READING_LONGEST_NAME);
}

void reading_add(Reading *reading, Verdict verdict, const char *name, const char *message)
{
    reading->recognised = true;
    reading->last = NULL;
    if (++reading->counts[verdict] > READING_MOST_KEPT)
        return;
    g_autofree char *tidy_name = reading_tidy_name(name);
    reading->last = LIST_ADD(reading->results);
    *reading->last = (SubResult){ g_strdup(*tidy_name ? tidy_name : "a nameless test"),
                                  tidy(text_or_empty(message), READING_LONGEST_TEXT), verdict };
}

void reading_explain(Reading *reading, const char *text)
{
    if (!reading->last || strlen(reading->last->message) >= READING_LONGEST_TEXT)
        return;
    g_autofree char *joined = g_strconcat(reading->last->message, " ", text, NULL);
    g_free(reading->last->message);
    reading->last->message = tidy(joined, READING_LONGEST_TEXT);
}

void reading_detail(Reading *reading, const char *lines)
{
    SubResult *last = reading->last;
    if (!last || last->verdict != VERDICT_FAIL ||
        reading->counts[VERDICT_FAIL] > READING_MOST_DETAILED)
        return;
    size_t used = strlen(text_or_empty(last->detail));
    g_autofree char *masked = secrets_masked(lines + strspn(lines, "\n"));
    g_autofree char *printable = g_strchomp(text_printable(masked, -1));
    if (used >= READING_LONGEST_DETAIL || !*printable)
        return;
    g_autofree char *before = last->detail;
    g_autofree char *clipped = text_clip(printable, READING_LONGEST_DETAIL - used);
    last->detail = g_strconcat(text_or_empty(before), clipped, "\n", NULL);
}

void reading_time(Reading *reading, const char *number, double unit_seconds)
{
    double seconds = g_ascii_strtod(number, NULL) * unit_seconds;
    if (reading->last && g_ascii_isdigit(*number) && seconds < LONGEST_SECONDS)
        reading->last->seconds = optional_seconds(seconds);
}

void reading_number_namesakes(Reading *reading)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (result, reading->results) {
        int number = GPOINTER_TO_INT(g_hash_table_lookup(counts, result->name)) + 1;
        g_hash_table_insert(counts, result->name, GINT_TO_POINTER(number));
        result->number = number > 1 ? number : 0;
    }
}

void reading_object(Reading *reading, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *flaw = g_strdup_vprintf(format, args);
    va_end(args);
    if (!reading->flaw)
        reading->flaw = tidy(flaw, READING_LONGEST_TEXT);
}

unsigned reading_total(const Reading *reading)
{
    return reading->counts[VERDICT_PASS] + reading->counts[VERDICT_FAIL] +
           reading->counts[VERDICT_SKIP];
}

void reading_raise_count(Reading *reading, Verdict verdict, guint64 count)
{
    reading->counts[verdict] = MAX(reading->counts[verdict], (unsigned)MIN(count, LARGEST_COUNT));
}
