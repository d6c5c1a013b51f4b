#include "runner/evidence/rank_set.h"

#include <glib.h>

enum { MAX_RANGES = 8 };

static int rank_at(const json_t *ranks, size_t index)
{
    return (int)json_integer_value(json_array_get(ranks, index));
}

char *rank_set_text(const json_t *ranks)
{
    size_t count = json_array_size(ranks), next = 0;
    GString *text = g_string_new(count == 1 ? "rank " : "ranks ");
    for (int ranges = 0; next < count && ranges < MAX_RANGES; ranges++) {
        size_t first = next++;
        while (next < count && rank_at(ranks, next) == rank_at(ranks, next - 1) + 1)
            next++;
        g_string_append_printf(text, "%s%d", first > 0 ? "," : "", rank_at(ranks, first));
        if (next - first > 1)
            g_string_append_printf(text, "-%d", rank_at(ranks, next - 1));
    }
    if (next < count)
        g_string_append_printf(text, ",... (%zu ranks)", count);
    return g_string_free(text, FALSE);
}
