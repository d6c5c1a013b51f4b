/* The input is a program's file, a form feed, and the file that is expected. */
#include "fuzz/target.h"
#include "runner/cell/expected/difference.h"

#include <math.h>
#include <string.h>

static gint64 count_differences(const TargetFile *found, const TargetFile *expected,
                                const ComparisonRules *rules)
{
    g_autoptr(Comparison) comparison = comparison_new(found->path, expected->path, rules);
    if (comparison->failure)
        return -1;
    g_autofree char *words = comparison->count ? difference_describe(comparison, rules) : NULL;
    g_assert(!words || g_utf8_validate(words, -1, NULL));
    return comparison->count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const uint8_t *mark = length ? memchr(bytes, '\f', length) : NULL;
    if (!mark)
        return 0;
    size_t first = (size_t)(mark - bytes);
    g_auto(TargetFile) found = target_file(bytes, first);
    g_auto(TargetFile) expected = target_file(mark + 1, length - first - 1);
    g_autoptr(GPtrArray) ignore = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(ignore, g_regex_new("^time", 0, 0, NULL));
    gint64 exact = count_differences(&found, &expected, &(ComparisonRules){ NAN, NAN, ignore });
    gint64 loose = count_differences(&found, &expected, &(ComparisonRules){ 1e-3, 1e-9, ignore });
    g_assert(exact != 0 || loose == 0);
    return 0;
}
