#include "reports/compare/timings.h"

#include "matrix/yaml/scalar.h"

#include <string.h>

bool timings_are_valid(const CellResult *result)
{
    return result->verdict == VERDICT_PASS || result->verdict == VERDICT_FLAKY ||
           cell_result_is_slowdown(result);
}

Json *timings_conditions(const CellResult *result)
{
    Json *conditions = json_array();
    if (result->oversubscribed.value)
        json_array_append_new(conditions, json_string("oversubscribed"));
    FOR_EACH (name, result->instrumented)
        json_array_append_new(conditions, json_pack("s+", "under ", *name));
    if (g_strcmp0(result->mpi_checks, "strict") == 0)
        json_array_append_new(conditions, json_string("with strict MPI checks"));
    if (result->injected.len > 0)
        json_array_append_new(conditions, json_string("with an injected fault"));
    return conditions;
}

Json *timings_marks(const CellResult *result)
{
    Json *marks = timings_conditions(result);
    Verdict verdict = result->verdict;
    if (verdict_is_red(verdict) && timings_are_valid(result))
        json_array_append_new(marks, json_string("failed against a baseline"));
    else if (verdict != VERDICT_PASS)
        json_array_append_new(marks, json_string(verdict_name(verdict)));
    return marks;
}

const char *timings_better(const CellResult *result, const char *metric)
{
    static const char *const times[] = { "s",  "sec", "seconds", "ms",  "msec", "us",     "usec",
                                         "µs", "μs",  "ns",      "min", "h",    "cycles", NULL };
    static const char *const rates[] = { "/s", "/sec", "/day", "flops", "bps" };
    const char *declared = json_get_text(result->better, metric);
    if (*declared)
        return g_str_equal(declared, "higher") ? "higher" : "lower";
    g_autofree char *unit = g_ascii_strdown(timings_unit(result, metric), -1);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        if (g_str_has_suffix(unit, rates[i]))
            return "higher";
    return g_strv_contains(times, unit) ? "lower" : NULL;
}

const char *timings_unit(const CellResult *result, const char *metric)
{
    return json_get_text(result->units, metric);
}

char *timings_split_size(const char *metric, long *size)
{
    const char *bracket = strrchr(metric, '[');
    if (!bracket || !g_str_has_suffix(bracket, "]"))
        return NULL;
    g_autofree char *digits = g_strndup(bracket + 1, strlen(bracket) - 2);
    return scalar_parse_integer(digits, 0, G_MAXLONG, size)
               ? g_strndup(metric, (gsize)(bracket - metric))
               : NULL;
}
