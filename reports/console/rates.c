#include "reports/console/rates.h"

#include "base/text.h"

#include <math.h>

enum { MOST_CELLS = 20 };

void rates_append(const Results *results, GString *text)
{
    if (results->entries->len > MOST_CELLS)
        return;
    g_autoptr(GString) rows = g_string_new(NULL);
    unsigned count = 0;
    bool intermittent = false;
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        g_autoptr(CellResult) result = results_cell(results, entry);
        const FailureRate *rate = result->failure_rate;
        if (!rate)
            continue;
        count++;
        intermittent |= cell_result_is_intermittent(result);
        g_autofree char *id = text_one_line(entry->id);
        g_string_append_printf(rows, "  %3d of %-3d %3.0f%% to %3.0f%%  %s\n", rate->failed,
                               rate->runs, floor(rate->low * 100), ceil(rate->high * 100), id);
    }
    if (intermittent && count > 1)
        g_string_append_printf(text, "Failed runs, with the 95%% interval of the rate\n%s\n",
                               rows->str);
}
