#include "runner/cell/labels.h"

#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "runner/cell/launch_spec.h"
#include "runner/cell/suite_options.h"
#include "runner/evidence/evidence.h"
#include "runner/hosts/hosts.h"
#include "runner/placement/check.h"
#include "runner/plan/host_demand.h"
#include "runner/stacks/containers/container.h"
#include "runner/stacks/layout.h"

#include <string.h>

/* What the labels claim */

static void claim_devices(Claims *claims, const LaunchSpec *spec)
{
    const Assignment *assignment = spec->run->resources.assignment;
    for (int rank = 0; assignment && rank < (spec->wrapped ? spec->ranks : 1); rank++) {
        g_autoptr(GPtrArray) devices =
            assignment_devices(assignment, spec->wrapped ? (unsigned)rank : ASSIGNMENT_ALL_RANKS);
        for (guint i = 0; i < devices->len; i++) {
            const Device *device = devices->pdata[i];
            *LIST_ADD(claims->devices) = (DeviceClaim){ spec->wrapped ? rank : ANY_RANK, device };
            if (gpu_vendor_of_api(device->api))
                claims->gpu_vendor = gpu_vendor_of_api(device->api);
        }
    }
}

/* On hosts, and where the suite may bind ranks itself, the cell's cores are no part of its label.
 */
static bool claims_cores(const LaunchSpec *spec)
{
    const Cell *cell = spec->run->cell;
    if (spec->run->resources.hosts)
        return false;
    if (layout_of(spec->run->context, cell))
        return true;
    return spec->wrapped && !cell_has_wrapper(cell) && !spec->self_bound &&
           layout_launcher(spec->run->context, cell) != NULL;
}

/* The family that a value's name promises, where the stack is wholly of another. */
static const char *belied_family(const Value *value, const Stack *mpi)
{
    if (!mpi_family_by_kind(mpi->survey.name) || !mpi->library_path ||
        strstr(value->name, mpi->survey.name))
        return NULL;
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        if (g_str_has_prefix(value->name, (*family)->kind) &&
            g_strcmp0((*family)->kind, mpi->family->derived_from) != 0)
            return (*family)->kind;
    return NULL;
}

static bool is_forced(const Value *transport)
{
    return !g_str_equal(transport->name, "default") &&
           g_strv_contains(mpi_transports, transport->name);
}

static void claim_mpi(Claims *claims, const LaunchSpec *spec, const Stack *mpi)
{
    const Value *transport = cell_value(spec->run->cell, "transport");
    bool identified = !g_str_equal(mpi->survey.name, "unknown");
    claims->ranks = spec->ranks;
    claims->mpi_name = identified ? mpi->survey.name : NULL;
    claims->mpi_version = identified && *mpi->survey.version ? mpi->survey.version : NULL;
    /* Files are compared on the host, where a path of the image means something else. */
    claims->mpi_library = spec->container ? NULL : mpi->library_path;
    const Cell *cell = spec->run->cell;
    const char *promised = belied_family(cell_value(cell, "mpi"), mpi);
    if (promised) {
        claims->mpi_name = promised;
        claims->mpi_version = claims->mpi_library = NULL;
    }
    claims->size_is_open =
        cell_is_one_process(cell) && spec->ranks == 1 && !cell_value(cell, "ranks");
    if (transport && is_forced(transport))
        claims->transport = transport->name;
    claims->cpus = claims_cores(spec) ? spec->run->resources.cores->list : NULL;
}

Evidence *labels_open_evidence(const LaunchSpec *spec, int processes)
{
    const CellRun *run = spec->run;
    const Session *session = run->context->session;
    const Stack *mpi = stacks_get(run->context->stacks, cell_value(run->cell, "mpi"));
    const Value *opencl = cell_value(run->cell, "opencl");
    g_autofree char *folder = g_build_filename(run->output->dir, spec->folder, NULL);
    const Case *test = run->cell->test;
    /* A case that expects a failure may be testing the want of a device. */
    bool needs_device =
        test->exits.expected <= 0 && test->polarity == MUST_PASS && !test->allows_unused_device;
    EvidenceSetup setup = {
        .observer = !spec->container || spec->container->observable ? session->observer : NULL,
        .unwinder = session->unwinder,
        .image_unwinder = spec->unwinder,
        .scratch = spec->scratch,
        .cwd = spec->cwd,
        .cell_dir = folder,
        .core_budget = &run->output->core_budget,
        .processes = processes,
        /* Any plain command may turn out to be a launcher, or to call one. */
        .self_launched = !spec->wrapped,
        .mpi_checks = cell_run_mpi_checks(run),
        .claims.opencl_driver = opencl ? facts_text(opencl->facts, "opencl.library") : NULL,
        .claims.any_device = !opencl && needs_device && test->exits.expected == 0,
        .claims.allows_unused_device = !needs_device,
    };
    if (mpi)
        claim_mpi(&setup.claims, spec, mpi);
    claim_devices(&setup.claims, spec);
    Evidence *evidence = evidence_new(&setup);
    g_free(setup.claims.devices.items);
    return evidence;
}

/* The proofs that the observer cannot make */

static bool has_proof(const CellResult *result, const char *name, ProofStatus status)
{
    const Proof *proof = proofs_find(&result->proofs, name);
    return proof && proof->status == status;
}

G_GNUC_PRINTF(4, 5)
static void set_proof(CellResult *result, const char *name, ProofStatus status, const char *format,
                      ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *evidence = g_strdup_vprintf(format, args);
    va_end(args);
    proofs_set(&result->proofs, name, status, evidence);
}

/* A program's own word counts where the observer saw nothing. */
static void prove_reported_world(const LaunchSpec *spec, long world, CellResult *result)
{
    if (!world || !(spec->launcher || spec->run->cell->test->launches_itself) ||
        has_proof(result, "world", PROOF_REFUTED) ||
        (world == spec->ranks && has_proof(result, "world", PROOF_PROVEN)))
        return;
    set_proof(result, "world", world == spec->ranks ? PROOF_PROVEN : PROOF_REFUTED,
              "asked for %d ranks, and the program saw a world of size %ld", spec->ranks, world);
}

/* The one host that calls itself so, or NULL. */
static const Host *host_calling_itself(const HostShare *share, const char *name)
{
    const Host *found = NULL;
    for (guint i = 0; name && i < share->parts->len; i++) {
        if (!g_str_equal(host_own_name(host_share_part(share, i)->host), name))
            continue;
        if (found)
            return NULL;
        found = host_share_part(share, i)->host;
    }
    return found;
}

/* NULL where it is not known. A rank without a wrapper is known only by what it noted. */
static const char *host_of(const LaunchSpec *spec, const char *const *wrapper_hosts,
                           const RankResult *rank)
{
    const HostShare *share = spec->run->resources.hosts;
    if (spec->wrapped)
        return rank->rank < spec->ranks ? wrapper_hosts[rank->rank] : NULL;
    if (spec->on_host)
        return host_share_part(share, 0)->host->name;
    const Host *host = host_calling_itself(share, rank->host);
    return host && rank->mpi != MPI_PHASE_UNSEEN ? host->name : NULL;
}

/* `counts` gives the number of ranks on each host, by its name. */
static void compare_hosts(const HostShare *share, GHashTable *counts, CellResult *result)
{
    g_autofree char *booked = host_share_list(share);
    g_autoptr(GString) seen = g_string_new(NULL);
    bool same = true;
    for (guint i = 0; i < share->parts->len; i++) {
        const HostPart *part = host_share_part(share, i);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, part->host->name));
        same &= count == part->ranks;
        g_string_append_printf(seen, "%s%s:%u", i ? "," : "", part->host->name, count);
    }
    if (same)
        set_proof(result, "nodes", PROOF_PROVEN, "the ranks ran on %s", booked);
    else
        set_proof(result, "nodes", PROOF_REFUTED, "the ranks were to run on %s, but ran on %s",
                  booked, seen->str);
}

/* Also gives each rank its host's name in the pool. */
static void prove_hosts(const LaunchSpec *spec, const char *const *wrapper_hosts, bool labelled,
                        CellResult *result)
{
    const HostShare *share = spec->run->resources.hosts;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned placed = 0;
    FOR_EACH (rank, result->ranks) {
        const char *host = host_of(spec, wrapper_hosts, rank);
        if (!host)
            continue;
        placed++;
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, host));
        g_hash_table_insert(counts, (char *)host, GUINT_TO_POINTER(count + 1));
        text_set(&rank->host, host);
    }
    if (spec->on_host && labelled)
        set_proof(result, "nodes", PROOF_PROVEN, "the program ran on one host");
    else if (!spec->on_host && placed < share->ranks)
        set_proof(result, "nodes", PROOF_UNCHECKED, "the hosts of only %u of %u ranks were seen",
                  placed, share->ranks);
    else if (!spec->on_host)
        compare_hosts(share, counts, result);
}

static void prove_one_machine(const LaunchSpec *spec, const char *const *wrapper_hosts,
                              CellResult *result)
{
    bool all_seen = spec->wrapped;
    for (int i = 0; all_seen && i < spec->ranks; i++)
        all_seen = wrapper_hosts[i] != NULL;
    proofs_set(&result->proofs, "nodes", all_seen ? PROOF_PROVEN : PROOF_UNCHECKED,
               all_seen ? "every rank ran on this machine" : "not every rank's host was seen");
}

char *labels_record_placement(const Topology *topology, const GPtrArray *bindings,
                              const GPtrArray *findings, CellResult *result)
{
    result->placement = g_new0(PlacementResult, 1);
    result->placement->map = placement_draw_map(topology, bindings);
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < findings->len; i++) {
        const PlacementFinding *finding = findings->pdata[i];
        *LIST_ADD(result->placement->findings) =
            (Misplacement){ g_strdup(placement_finding_names[finding->kind]),
                            g_strdup(finding->message) };
        g_string_append_printf(line, "%s%s", i ? "; " : "", finding->message);
    }
    return g_string_free(line, findings->len == 0);
}

static void prove_binding_asked_for(const LaunchSpec *spec, CellResult *result)
{
    const CellRun *run = spec->run;
    const Layout *layout = layout_of(run->context, run->cell);
    const Topology *topology =
        run->resources.hosts ? run->context->hosts->topology : run->context->session->topology;
    if (!topology || (!layout && !spec->self_bound))
        return;
    g_autoptr(GPtrArray) bindings = rank_bindings_new();
    FOR_EACH (rank, result->ranks)
        if (rank->cpus && *rank->cpus)
            rank_bindings_add(bindings, (unsigned)rank->rank, text_or_empty(rank->host),
                              rank->cpus);
    if (bindings->len == 0)
        return;
    PlacementContext placed = { topology, layout ? &layout->placement : NULL,
                                run->resources.hosts ? NULL : run->resources.cores->cpus };
    if (layout)
        suite_options_open_placement(spec->options, run->cell, &placed);
    g_autoptr(GPtrArray) findings = placement_check(&placed, bindings);
    g_autofree char *found = labels_record_placement(topology, bindings, findings, result);
    if (found && !layout)
        texts_add_printf(&result->notes, "placement: %s", found);
    else if (found)
        proofs_set(&result->proofs, "binding", PROOF_REFUTED, found);
    else if (layout && bindings->len == (guint)spec->ranks && !placed.binding_is_open &&
             !has_proof(result, "binding", PROOF_REFUTED))
        set_proof(result, "binding", PROOF_PROVEN, "every rank was bound as the placement asks");
}

/* On one host the program would have worked, had rankgrid not forced the transport. */
static void blame_forced_transport(const CellRun *run, CellResult *result)
{
    const Stack *mpi = stacks_get(run->context->stacks, cell_value(run->cell, "mpi"));
    const Value *transport = cell_value(run->cell, "transport");
    if (!mpi || !mpi->family->transport_limit || !transport || !is_forced(transport) ||
        cell_described_transport(run->cell) ||
        (run->resources.hosts && run->resources.hosts->parts->len > 1))
        return;
    FOR_EACH (rank, result->ranks)
        FOR_EACH (finding, rank->findings) {
            const char *limit =
                mpi->family->transport_limit(&mpi->survey, transport->name, finding->summary);
            if (limit)
                set_proof(result, "transport", PROOF_REFUTED,
                          "the forced transport %s cannot run this program: under it, %s (%s)",
                          transport->name, limit, finding->summary);
        }
}

/* Whatever the cell is labelled with and nobody looked at is said to be unchecked. */
static void add_unchecked(const Cell *cell, CellResult *result)
{
    static const struct {
        const char *proof, *axis;
    } labels[] = {
        { "world", "mpi" },           { "world", "ranks" },       { "library", "mpi" },
        { "transport", "transport" }, { "device", "opencl" },     { "device", "gpu" },
        { "binding", "mpi" },         { "binding", "placement" },
    };
    const char *why = !cell->test->observe      ? "observe is off"
                      : cell_value(cell, "mpi") ? "there is nothing to check it against"
                                                : "the case is not over mpi";
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        const Value *value = cell_value(cell, labels[i].axis);
        if (value && !value_is_none(value) && !proofs_find(&result->proofs, labels[i].proof))
            proofs_set(&result->proofs, labels[i].proof, PROOF_UNCHECKED, why);
    }
}

void labels_prove(const LaunchSpec *spec, long reported_world, const char *const *wrapper_hosts,
                  CellResult *result)
{
    const Cell *cell = spec->run->cell;
    bool names_nodes = cell_spread(cell, "nodes") || cell_spread(cell, "ranks_per_node");
    prove_reported_world(spec, reported_world, result);
    if (spec->run->resources.hosts)
        prove_hosts(spec, wrapper_hosts, names_nodes, result);
    else if (names_nodes)
        prove_one_machine(spec, wrapper_hosts, result);
    prove_binding_asked_for(spec, result);
    blame_forced_transport(spec->run, result);
    add_unchecked(cell, result);
}
