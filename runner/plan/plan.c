#include "runner/plan/plan.h"

#include "base/strv.h"
#include "matrix/expand/cell_ids.h"
#include "matrix/expand/expand.h"
#include "matrix/expr/version.h"
#include "matrix/suite/image.h"
#include "runner/plan/host_demand.h"
#include "runner/plan/preflight.h"
#include "runner/stacks/layout.h"

typedef struct {
    const RunContext *context;
    const PlanRequest *request;
    Preflight *preflight;
    PlanVisitor visit;
    void *data;
    guint shard;
} Walk;

static bool is_dry_run(const RunContext *context, const Cell *cell)
{
    const Layout *layout = layout_of(context, cell);
    return layout && layout->described;
}

bool plan_needs_device(const RunContext *context, const Cell *cell)
{
    const Value *gpu = cell_value(cell, "gpu");
    return gpu && !value_is_none(gpu) && !is_dry_run(context, cell);
}

static unsigned least_capability(const Cell *cell)
{
    const Value *toolkit = cell_value(cell, "cuda");
    const char *text = toolkit ? facts_text(toolkit->facts, "cuda.least_compute_capability") : NULL;
    Version least;
    return text && version_parse(text, &least) ? (unsigned)(least.parts[0] * 10 + least.parts[1])
                                               : 0;
}

/* NULL if the cell has no toolkit. */
static const GpuVendor *toolkit_vendor(const Cell *cell)
{
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++) {
        const char *axis = (*vendor)->toolkit_axis;
        const Value *toolkit = axis ? cell_value(cell, axis) : NULL;
        if (toolkit && !value_is_none(toolkit))
            return *vendor;
    }
    return NULL;
}

Assignment *plan_assignment_from(const Cell *cell, unsigned ranks, const GPtrArray *devices,
                                 GError **error)
{
    const Value *gpu = cell_value(cell, "gpu");
    const CaseGpus *asked = &cell->test->gpus;
    g_autofree char **features = g_new0(char *, node_length(asked->features) + 1);
    for (guint i = 0; i < node_length(asked->features); i++)
        features[i] = (char *)node_item(asked->features, i)->text;
    GpuNeeds needs = { gpu->name, ranks, (unsigned)asked->per_rank, asked->memory_bytes, features };
    needs.least_capability = least_capability(cell);
    needs.vendor = toolkit_vendor(cell);
    needs.shows_all = asked->shows_all;
    return assignment_plan(&needs, devices, error);
}

Assignment *plan_assignment(const RunContext *context, const Cell *cell, GError **error)
{
    if (!cell_value(cell, "gpu") || is_dry_run(context, cell))
        return NULL;
    return plan_assignment_from(cell, (unsigned)cell_running_ranks(cell),
                                stacks_device_pool(context->stacks, cell), error);
}

CoreRequest plan_cores(const RunContext *context, const Cell *cell)
{
    if (is_dry_run(context, cell))
        return (CoreRequest){ .cores = 1 };
    const Layout *layout = layout_of(context, cell);
    const Placement *placement = layout ? &layout->placement : NULL;
    guint64 each = MAX(MAX(cell_count(cell, "threads"), cell->test->cores),
                       (int)placement_cores_per_rank(placement));
    /* Another harness confines no test, and so its tests may count on any number of threads. */
    bool unconfined = cell->test->harness && !placement && !cell_value(cell, "threads");
    return (CoreRequest){ (unsigned)MIN(each * (guint64)cell_running_ranks(cell), G_MAXINT),
                          cell->test->alone, placement, .unconfined = unconfined };
}

static void hold_back(CellRun *planned, RulingKind kind, const char *axis, const char *reason)
{
    ruling_raise(&planned->ruling, kind, NULL,
                 g_strdup_printf("%s=%s: %s", axis, cell_value(planned->cell, axis)->name, reason));
}

static bool needs_kernels(const Build *build, GHashTable *seen)
{
    if (!build || !g_hash_table_add(seen, (Build *)build))
        return false;
    bool needed = build->predefined;
    for (guint i = 0; i < build->needs->len && !needed; i++)
        needed = needs_kernels(build->needs->pdata[i], seen);
    return needed;
}

/* One process must not pass under a label that says several. */
static void check_without_mpi(const Walk *walk G_GNUC_UNUSED, CellRun *planned)
{
    const Cell *cell = planned->cell;
    if (!cell_declines_mpi(cell))
        return;
    for (const char *const *axis = WORDS("ranks", "nodes", "ranks_per_node"); *axis; axis++)
        if (cell_value(cell, *axis) && cell_value(cell, *axis)->count > 1)
            hold_back(planned, RULING_UNAVAILABLE, *axis, "mpi=none runs one plain process");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (needs_kernels(cell->test->build, seen))
        ruling_raise(&planned->ruling, RULING_UNAVAILABLE, NULL,
                     g_strdup("mpi=none: the reference programs need MPI"));
}

/* A cell must not pass unchecked under a label that says strict. */
static void check_strictness(const Walk *walk, CellRun *planned)
{
    const Cell *cell = planned->cell;
    const Value *value = cell->test->observe ? NULL : cell_mpi_checks_value(cell);
    if (value && value->mpi_checks == MPI_CHECKS_STRICT &&
        cell_mpi_checks(cell, walk->context->mpi_checks) == MPI_CHECKS_STRICT)
        ruling_raise(&planned->ruling, RULING_UNAVAILABLE, NULL,
                     g_strdup_printf("%s=%s: 'observe: off' rules out strict MPI checks",
                                     value->axis->name, value->name));
}

static void check_transport(const Walk *walk, CellRun *planned)
{
    const Value *mpi = cell_value(planned->cell, "mpi");
    const Value *transport = cell_value(planned->cell, "transport");
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    const char *lack =
        mpi && transport ? stacks_transport(walk->context->stacks, mpi, transport, settings) : NULL;
    if (lack)
        hold_back(planned, RULING_UNAVAILABLE, "transport", lack);
}

static void check_placement(const Walk *walk, CellRun *planned)
{
    const Cell *cell = planned->cell;
    const Layout *layout = layout_of(walk->context, cell);
    g_autoptr(GError) misfit = NULL;
    if (!layout)
        return;
    if (!layout_launcher(walk->context, cell)) {
        g_autofree char *titles = mpi_family_titles(" or ");
        g_autofree char *why = g_strdup_printf(
            "it needs the launcher of %s; for another, use 'launcher_args'", titles);
        hold_back(planned, RULING_UNAVAILABLE, "placement", why);
    } else if (layout->described && !layout_launcher(walk->context, cell)->family->dry_run) {
        hold_back(planned, RULING_UNAVAILABLE, "placement", "this launcher has no dry run");
    } else if (!layout->described && !walk->context->hosts &&
               !placement_fits(&layout->placement, (unsigned)cell_running_ranks(cell),
                               walk->request->largest_share, &misfit)) {
        hold_back(planned, RULING_UNAVAILABLE, "placement", misfit->message);
    }
}

static void check_toolkit(CellRun *planned)
{
    const GpuVendor *vendor = toolkit_vendor(planned->cell);
    if (!vendor)
        return;
    const Value *toolkit = cell_value(planned->cell, vendor->toolkit_axis);
    g_autofree char *conflict = vendor->toolkit_conflict(toolkit->facts);
    if (conflict)
        hold_back(planned, RULING_UNAVAILABLE, vendor->toolkit_axis, conflict);
}

static void check_assignment(const RunContext *context, CellRun *planned)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(Assignment) assignment = plan_assignment(context, planned->cell, &refusal);
    if (!assignment && refusal)
        ruling_raise(&planned->ruling,
                     refusal->code == DEVICE_ERROR_UNAVAILABLE ? RULING_UNAVAILABLE : RULING_BROKEN,
                     NULL, g_strdup(refusal->message));
}

static void check_hosts(const Walk *walk, CellRun *planned)
{
    hosts_rule(walk->context, planned);
}

static void check_devices(const Walk *walk, CellRun *planned)
{
    const RunContext *context = walk->context;
    if (context->hosts || !plan_needs_device(context, planned->cell))
        return;
    bool from_machine =
        stacks_device_pool(context->stacks, planned->cell) == context->stacks->devices;
    const Discovery *gpus = context->stacks->gpus;
    /* The probe's words are the same for every value of `gpu`, so they are reported once. */
    if (from_machine && gpus->state == DISCOVERY_BROKEN)
        ruling_raise(&planned->ruling, RULING_BROKEN, NULL, g_strdup(gpus->reason));
    else if (from_machine && gpus->reason && context->stacks->devices->len == 0)
        ruling_raise(&planned->ruling, RULING_UNAVAILABLE, NULL, g_strdup(gpus->reason));
    else
        check_assignment(context, planned);
    check_toolkit(planned);
    planned->lacks_only_device = planned->ruling.kind == RULING_UNAVAILABLE;
}

static void check_machine(const Walk *walk, CellRun *planned)
{
    void (*const checks[])(const Walk *, CellRun *) = { check_without_mpi, check_strictness,
                                                        check_transport,   check_placement,
                                                        check_hosts,       check_devices };
    for (size_t i = 0; i < G_N_ELEMENTS(checks) && planned->ruling.kind == RULING_RUN; i++)
        checks[i](walk, planned);
}

RulingKind plan_check_machine(const RunContext *context, const PlanRequest *request,
                              const Cell *cell)
{
    CellRun planned = { context, (Cell *)cell };
    check_machine(&(Walk){ context, request }, &planned);
    RulingKind kind = planned.ruling.kind;
    ruling_clear(&planned.ruling);
    return kind;
}

static bool decide(const Walk *walk, CellRun *planned, GError **error)
{
    if (!ruling_decide(planned->cell, &planned->ruling, error))
        return false;
    check_machine(walk, planned);
    return true;
}

static bool runs_without_gates(const Walk *walk, const Cell *cell)
{
    g_autoptr(GPtrArray) no_gates = g_ptr_array_new();
    Suite ungated = *cell->suite;
    ungated.gates = no_gates;
    CellRun planned = { walk->context, &(Cell){ &ungated, cell->test, cell->values, cell->doubt } };
    bool runs = decide(walk, &planned, NULL) && planned.ruling.kind == RULING_RUN;
    ruling_clear(&planned.ruling);
    return runs;
}

/* Then its skip says nothing about this machine. */
static bool runs_on_no_machine(const Walk *walk, const Cell *cell)
{
    CellRun planned = { walk->context, (Cell *)cell };
    check_without_mpi(walk, &planned);
    check_strictness(walk, &planned);
    bool held_back = cell->test->disabled || planned.ruling.kind != RULING_RUN;
    ruling_clear(&planned.ruling);
    return held_back;
}

static void hold_agent_to(const Walk *walk, CellRun *planned)
{
    const char *agent = walk->request->agent;
    planned->is_owed = agent && !runs_on_no_machine(walk, planned->cell);
    if (planned->is_owed && planned->ruling.kind == RULING_UNAVAILABLE)
        ruling_raise(&planned->ruling, RULING_BROKEN, NULL,
                     g_strdup_printf("required of agent %s, but unavailable: %s", agent,
                                     planned->ruling.reason));
}

static bool on_cell(const Cell *expanded, void *data, GError **error)
{
    const Walk *walk = data;
    const Case *first = id_find_variant(expanded);
    g_autofree char *id = first == expanded->test ? NULL : cell_id(expanded);
    if (id)
        return fail_at(error, expanded->test->position,
                       "the variants %s and %s both have the cell %s", first->key,
                       expanded->test->key, id);
    g_autoptr(Cell) cell = cell_in_image(expanded, error);
    if (!cell)
        return false;
    CellRun planned = { walk->context, cell, .shard = walk->shard };
    bool sound = decide(walk, &planned, error);
    hold_agent_to(walk, &planned);
    planned.audited = sound && walk->request->audits_gates && planned.ruling.gate &&
                      runs_without_gates(walk, cell);
    bool runs = planned.ruling.kind == RULING_RUN || planned.audited;
    sound = sound && (!runs || preflight_check(walk->preflight, cell, error)) &&
            (!walk->visit || walk->visit(&planned, walk->data, error));
    ruling_clear(&planned.ruling);
    return sound;
}

bool plan_can_run(const RunContext *context, const PlanRequest *request, const Cell *cell)
{
    g_autoptr(Cell) inside = cell_in_image(cell, NULL);
    CellRun planned = { context, inside };
    bool runs = inside && decide(&(Walk){ context, request }, &planned, NULL) &&
                planned.ruling.kind == RULING_RUN;
    ruling_clear(&planned.ruling);
    return runs;
}

/* Before any cell is looked at: no device has a mistyped feature, so its cells would be skips. */
static bool check_features(const Suite *suite, GError **error)
{
    static const char *const known[] = { "fp64", "fp16", "cl_EXTENSION", NULL };
    for (guint i = 0; i < suite->cases->len; i++) {
        const Node *features = ((const Case *)suite->cases->pdata[i])->gpus.features;
        for (guint j = 0; j < node_length(features); j++) {
            const Node *feature = node_item(features, j);
            if (!assignment_feature_is_valid(feature->text))
                return fail_unknown(error, feature->position, "feature", feature->text, known);
        }
    }
    return true;
}

static bool walk_listed(Walk *walk, GError **error)
{
    const PlanRequest *request = walk->request;
    if (request->cells->len > request->limit)
        return fail_at(error, (Position){ "command line" },
                       "%u cells are selected, above the limit of %" G_GUINT64_FORMAT,
                       request->cells->len, request->limit);
    for (guint i = 0; i < request->cells->len; i++) {
        walk->shard = request->shards ? request->shards[i] : 0;
        if ((!request->one_shard || request->one_shard == walk->shard) &&
            !on_cell(request->cells->pdata[i], walk, error))
            return false;
    }
    return true;
}

bool plan_walk(const RunContext *context, const PlanRequest *request, PlanVisitor visit, void *data,
               GError **error)
{
    g_autoptr(Preflight) preflight = preflight_new(context);
    Walk walk = { context, request, preflight, visit, data };
    guint64 count = 0;
    if (!check_features(context->suite, error))
        return false;
    return request->cells
               ? walk_listed(&walk, error)
               : expand_count(context->suite, request->only, request->limit, &count, error) &&
                     expand_cells(context->suite, request->only, on_cell, &walk, error);
}

Json *plan_describe(const Cell *cell)
{
    Json *axes = json_object();
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i])
            json_object_set_new(axes, cell->values[i]->axis->name,
                                json_new_text(cell->values[i]->name));
    g_autofree char *id = cell_id(cell);
    Json *described = json_pack("{ss ss so}", "id", id, "case", cell->test->name, "axes", axes);
    for (const char *const *tag = cell->test->tags.list; tag && *tag; tag++)
        json_append_to(described, "tags", json_new_text(*tag));
    if (cell->test->part_of)
        json_object_set_new(described, "part_of", json_string(cell->test->part_of));
    return described;
}

void plan_add_facts(Json *object, const FactSet *facts)
{
    const GPtrArray *names = facts_names(facts);
    for (guint i = 0; i < names->len; i++) {
        Fact fact;
        if (!facts_lookup(facts, names->pdata[i], &fact, NULL))
            continue;
        json_object_set_new(object, names->pdata[i],
                            fact.list ? json_array() : json_string(fact.text));
        for (const char *const *entry = fact.list; entry && *entry; entry++)
            json_append_to(object, names->pdata[i], json_new_text(*entry));
    }
}

Json *plan_facts(const Cell *cell)
{
    Json *facts = json_object();
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i])
            plan_add_facts(facts, cell->values[i]->facts);
    plan_add_facts(facts, cell->suite->machine);
    return facts;
}

CellResult *plan_result(const Cell *cell, bool with_facts)
{
    g_autoptr(Json) planned = plan_describe(cell);
    CellResult *result = cell_result_new(planned);
    if (with_facts) {
        json_decref(result->facts);
        result->facts = plan_facts(cell);
    }
    return result;
}
