#include "results/rank_set.h"

#include <glib.h>

enum { MOST_RANGES = 8 };

char *rank_set_name(const Integers *ranks)
{
    size_t count = ranks->len, next = 0;
    GString *text = g_string_new(count == 1 ? "rank " : "ranks ");
    for (int ranges = 0; next < count && ranges < MOST_RANGES; ranges++) {
        size_t first = next++;
        while (next < count && ranks->items[next] == (gint64)ranks->items[next - 1] + 1)
            next++;
        g_string_append_printf(text, "%s%d", first > 0 ? "," : "", ranks->items[first]);
        if (next - first > 1)
            g_string_append_printf(text, "-%d", ranks->items[next - 1]);
    }
    if (next < count)
        g_string_append_printf(text, ",... (%zu ranks)", count);
    return g_string_free(text, FALSE);
}

bool ranks_have(const Integers *ranks, int rank)
{
    FOR_EACH (member, *ranks)
        if (*member == rank)
            return true;
    return false;
}

void ranks_insert(Integers *ranks, int rank)
{
    size_t place = ranks->len;
    while (place > 0 && ranks->items[place - 1] > rank)
        place--;
    if (rank < 0 || (place > 0 && ranks->items[place - 1] == rank))
        return;
    *LIST_ADD(*ranks) = rank;
    for (size_t i = ranks->len - 1; i > place; i--)
        ranks->items[i] = ranks->items[i - 1];
    ranks->items[place] = rank;
}
