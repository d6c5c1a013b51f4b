#include "fuzz/target.h"
#include "matrix/expand/agent_cells.h"
#include "matrix/expand/expand.h"
#include "matrix/expand/gates.h"
#include "matrix/yaml/node_yaml.h"

#include <string.h>

enum { MOST_CELLS = 500 };

static bool rule(const Cell *cell, void *context G_GNUC_UNUSED, GError **error)
{
    g_auto(Ruling) ruling = { RULING_RUN };
    g_free(cell_id(cell));
    const GPtrArray *agents = cell->suite->agents;
    if (agents->len > 0)
        g_ptr_array_unref(agents_that_may_take(agents->pdata[0], cell));
    return ruling_decide(cell, &ruling, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_autoptr(Suite) suite = target_load_suite(bytes, length);
    if (!suite)
        return 0;
    /* What a run records must be a suite again, or `repro` could not read it. */
    g_autofree char *recorded = node_emit(suite->resolved);
    g_autoptr(Suite) again = target_load_suite(recorded, strlen(recorded));
    g_assert(again && again->cases->len == suite->cases->len);
    g_autoptr(GError) error = NULL;
    guint64 count = 0;
    if (expand_count(suite, NULL, MOST_CELLS, &count, &error))
        expand_cells(suite, NULL, rule, NULL, &error);
    return 0;
}
