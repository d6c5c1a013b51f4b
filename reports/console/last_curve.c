#include "reports/console/last_curve.h"

#include "base/text.h"
#include "reports/compare/timings.h"

enum { MOST_ROWS = 8 };

void last_curve_append(const CellResult *result, GString *text)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *curve = NULL;
    const char *metric;
    Json *value;
    json_object_foreach (result->metrics, metric, value) {
        long size = 0;
        g_autofree char *name = timings_split_size(metric, &size);
        if (!name || !json_is_number(value))
            continue;
        if (g_strcmp0(name, curve) != 0)
            g_ptr_array_set_size(rows, 0);
        text_set(&curve, name);
        g_ptr_array_add(rows, g_strdup_printf("%10ld %12.6g", size, json_number_value(value)));
    }
    if (!curve)
        return;
    g_autofree char *title = text_one_line(curve);
    g_string_append_printf(text, "%s by size, as far as it got:\n", title);
    for (guint i = rows->len - MIN(rows->len, MOST_ROWS); i < rows->len; i++)
        g_string_append_printf(text, "%s\n", (const char *)rows->pdata[i]);
}
