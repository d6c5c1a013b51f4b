#include "reports/compare/thresholds.h"

#include "results/shard_merge.h"

#include <math.h>

void thresholds_record(Journal *journal, const Sensitivity *sensitivity)
{
    g_autoptr(Json) amend =
        json_pack("{s{s{sf sf}}}", "fields", "thresholds", "min_effect", sensitivity->min_effect,
                  "floor_seconds", sensitivity->floor_seconds);
    journal_add(journal, "amend", amend);
}

static double recorded(const Json *header, const char *key, double otherwise)
{
    const Json *own = json_object_get(json_object_get(header, "thresholds"), key);
    return json_is_number(own) && json_number_value(own) >= 0 ? json_number_value(own) : otherwise;
}

Sensitivity thresholds_of_header(const Json *header)
{
    return (Sensitivity){ recorded(header, "min_effect", sensitivity_default.min_effect),
                          recorded(header, "floor_seconds", sensitivity_default.floor_seconds) };
}

static double strictest(const GPtrArray *sources, const char *key, double otherwise)
{
    double least = INFINITY;
    for (guint i = 0; i < sources->len; i++) {
        const GPtrArray *runs = ((const Results *)sources->pdata[i])->runs;
        for (guint j = 0; j < runs->len; j++)
            least = fmin(least, recorded(((const Run *)runs->pdata[j])->header, key, INFINITY));
    }
    return isinf(least) ? otherwise : least;
}

Sensitivity thresholds_of_sets(const GPtrArray *sources)
{
    const Results *only = sources->len == 1 ? sources->pdata[0] : NULL;
    return (Sensitivity){ strictest(sources, "min_effect", sensitivity_default.min_effect),
                          strictest(sources, "floor_seconds", sensitivity_default.floor_seconds),
                          only && only->runs->len == 1 ? shard_count(only->runs->pdata[0]) : 0 };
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
    return g_strdup_printf("%g%%, and for a wall time %g %s", 100 * sensitivity->min_effect,
                           floor < 1 ? 1000 * floor : floor, floor < 1 ? "ms" : "s");
}
