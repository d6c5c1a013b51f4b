#include "reports/text.h"

#include <math.h>
#include <string.h>

static bool is_printable(gunichar c)
{
    if (c < 0x20)
        return c == '\t' || c == '\n';
    return !(c >= 0x7f && c < 0xa0) && c != 0xfffe && c != 0xffff && g_unichar_validate(c);
}

char *text_printable(const char *bytes, gssize length)
{
    const char *end = bytes + (length < 0 ? strlen(bytes) : (size_t)length);
    GString *text = g_string_sized_new((gsize)(end - bytes));
    while (bytes < end) {
        const char *start = bytes;
        while (bytes < end && ((*bytes >= ' ' && *bytes <= '~') || *bytes == '\n'))
            bytes++;
        g_string_append_len(text, start, bytes - start);
        if (bytes == end)
            break;
        gunichar c =
            (guchar)*bytes < 0x80 ? (guchar)*bytes : g_utf8_get_char_validated(bytes, end - bytes);
        if (is_printable(c)) {
            const char *next = g_utf8_next_char(bytes);
            g_string_append_len(text, bytes, next - bytes);
            bytes = next;
        } else if (c == '\r') {
            if (++bytes == end || *bytes != '\n')
                g_string_append_c(text, '\n');
        } else {
            g_string_append_printf(text, "\\x%02x", (guchar)*bytes++);
        }
    }
    return g_string_free(text, FALSE);
}

char *text_one_line(const char *text)
{
    return g_strstrip(g_strdelimit(text_printable(text, -1), "\t\n", ' '));
}

void text_append_indented(GString *text, const char *lines, const char *indent)
{
    g_autofree char *printable = text_printable(lines, -1);
    g_auto(GStrv) split = g_strsplit(g_strchomp(printable), "\n", -1);
    for (char **line = split; *line; line++)
        g_string_append_printf(text, "%s%s\n", **line ? indent : "", *line);
}

static const char *character_start(const char *place)
{
    while (((guchar)*place & 0xc0) == 0x80)
        place--;
    return place;
}

char *text_clip(const char *text, size_t most)
{
    size_t length = strlen(text);
    if (length <= most)
        return g_strdup(text);
    const char *head_end = character_start(text + most / 2);
    const char *tail = character_start(text + length - most / 2);
    return g_strdup_printf("%.*s [... %td bytes left out ...] %s", (int)(head_end - text), text,
                           tail - head_end, tail);
}

static void append_digits(GString *text, guint64 digits, int decimals)
{
    char room[sizeof "18446744073709551615."], *start = room + sizeof room;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place > 0 && place == decimals)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    g_string_append_len(text, start, room + sizeof room - start);
}

void text_append_count(GString *text, guint64 count)
{
    append_digits(text, count, 0);
}

void text_append_fixed(GString *text, double number, int decimals)
{
    static const double tens[] = { 1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6 };
    double scaled = fabs(number) * tens[decimals], rounded = rint(scaled);
    /* A product that ends in a half may have been rounded to it from either side. */
    if (scaled < 1e15 && fabs(scaled - rounded) != 0.5) {
        if (signbit(number))
            g_string_append_c(text, '-');
        append_digits(text, (guint64)rounded, decimals);
        return;
    }
    char format[] = { '%', '.', (char)('0' + decimals), 'f', '\0' };
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(text, g_ascii_formatd(digits, sizeof digits, format, number));
}

char *text_duration(double seconds)
{
    long whole = (long)(CLAMP(seconds, 0, 1e9) + 0.5);
    if (whole >= 3600)
        return g_strdup_printf("%ld h %ld min", whole / 3600, whole % 3600 / 60);
    if (whole >= 120)
        return g_strdup_printf("%ld min %ld s", whole / 60, whole % 60);
    if (whole >= 10)
        return g_strdup_printf("%ld s", whole);
    GString *text = g_string_new(NULL);
    text_append_fixed(text, seconds, 2);
    return g_string_free(g_string_append(text, " s"), FALSE);
}

const char *text_plural(unsigned long count)
{
    return count == 1 ? "" : "s";
}

bool text_is_among(const char *text, const char *const *texts)
{
    while (*texts && (**texts != *text || strcmp(*texts, text) != 0))
        texts++;
    return *texts != NULL;
}

int text_compare_items(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}
