#include "reports/compare/thresholds.h"

#include "base/text.h"
#include "results/shard_merge.h"

#include <math.h>

void thresholds_record(Journal *journal, const Sensitivity *sensitivity)
{
    g_autoptr(Json) amend =
        json_pack("{s{s{sf sf}}}", "fields", "thresholds", "min_effect", sensitivity->min_effect,
                  "floor_seconds", sensitivity->floor_seconds);
    journal_add(journal, "amend", amend);
}

static void tighten(double *threshold, const Run *run, const char *key)
{
    const Json *own = json_object_get(json_object_get(run->header, "thresholds"), key);
    if (json_is_number(own) && json_number_value(own) >= 0)
        *threshold = fmin(*threshold, json_number_value(own));
}

Sensitivity thresholds_of_sets(const GPtrArray *sources)
{
    Sensitivity found = { INFINITY, INFINITY };
    for (guint i = 0; i < sources->len; i++) {
        const GPtrArray *runs = ((const Results *)sources->pdata[i])->runs;
        for (guint j = 0; j < runs->len; j++) {
            tighten(&found.min_effect, runs->pdata[j], "min_effect");
            tighten(&found.floor_seconds, runs->pdata[j], "floor_seconds");
        }
        if (sources->len == 1 && runs->len == 1)
            found.shards = shard_count(runs->pdata[0]);
    }
    if (isinf(found.min_effect))
        found.min_effect = sensitivity_default.min_effect;
    if (isinf(found.floor_seconds))
        found.floor_seconds = sensitivity_default.floor_seconds;
    return found;
}

Sensitivity thresholds_of(const Results *results)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    g_ptr_array_add(sources, (Results *)results);
    return thresholds_of_sets(sources);
}

char *thresholds_describe(const Sensitivity *sensitivity)
{
    double floor = sensitivity->floor_seconds;
    g_autofree char *time =
        floor < 1 ? g_strdup_printf("%g ms", 1000 * floor) : text_duration(floor);
    return g_strdup_printf("%g%%, and for a wall time %s", 100 * sensitivity->min_effect, time);
}
