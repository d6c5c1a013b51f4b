#include "runner/mpi/placement_words.h"
#include "tests/support/unit.h"

#define TWO_BY_FOUR "package:2 core:4 pu:1"

static const Placement by_socket_2 = { MAP_BY_SOCKET, 2, BIND_TO_CORE };
static const Placement by_core = { MAP_BY_CORE, 1, BIND_TO_CORE };
static const Placement to_socket_2 = { MAP_BY_SOCKET, 2, BIND_TO_SOCKET };
static const Placement crowded = { .oversubscribe = true };
static const Placement crowded_2 = { .cores_per_rank = 2, .oversubscribe = true };
static const Placement unbound = { MAP_BY_CORE, 1, BIND_TO_NONE };

static const struct {
    const char *ranks; /* HOST=CPUS for each rank in turn */
    const Placement *placement;
    const char *findings;
    const char *share;
    const char *hosts;
    const char *topology;
} jobs[] = {
    /* Eight ranks for two hosts, seven of which land on one. */
    { "a=0-1 a=4-5 a=2-3 a=6-7 a=0-1 a=4-5 a=2-3 b=0-1", &by_socket_2,
      "unbalanced: the 8 ranks are spread unevenly: 7 on a, 1 on b\n"
      "overlap: ranks 0 and 4 on a share the cores [B/B/./.][./././.]\n"
      "overlap: ranks 1 and 5 on a share the cores [./././.][B/B/./.]\n"
      "overlap: ranks 2 and 6 on a share the cores [././B/B][./././.]\n" },
    { "a=0-1 a=4-5 a=2-3 a=6-7 b=0-1 b=4-5 b=2-3 b=6-7", &by_socket_2, "" },
    { "a=0-1 a=1-2", &by_socket_2,
      "overlap: ranks 0 and 1 on a share the cores [B/B/./.][./././.]\n" },
    { "a=0", &by_socket_2,
      "width: rank 0 on a is bound to 1 core(s), not 2: [B/././.][./././.]\n" },
    { "a=0 a=1", &by_core, "overlap: ranks 0 and 1 on a share the cores [B./..]\n",
      .topology = "package:1 core:2 pu:2" },
    { "a=4 a=0", &by_core,
      "outside: rank 1 on a runs on [B/././.][./././.], outside the cell's cores "
      "[./././.][B/B/./.]\n",
      .share = "4-5" },
    { "a=0-3 a=0-3 a=4-7", &to_socket_2, "" },
    { "a=0-3 a=0-3 a=0-3", &to_socket_2,
      "overlap: ranks 0, 1 and 2 on a share the cores [B/B/B/B][./././.]\n" },
    { "a=0-7", &to_socket_2,
      "width: rank 0 on a is bound to 2 socket(s), not 1: [B/B/B/B][B/B/B/B]\n" },
    { "a=0", &unbound, "width: rank 0 on a is bound to 1 core(s), not 2: [B/././.][./././.]\n",
      .share = "0-1" },
    /* Without a placement, oversubscription is allowed, but piling onto one core is not. */
    { "a=0-1 a=0-1 a=0-1 a=0-1", NULL, "", .share = "0-1" },
    { "a=0 a=0", NULL, "overlap: ranks 0 and 1 on a share the cores [B/././.][./././.]\n",
      .share = "0-1" },
    { "a=0 a=1", &by_core, "unbalanced: the 2 ranks are spread unevenly: 2 on a, 0 on b\n",
      .hosts = "a:4,b:4" },
    { "a=0 a=1 b=0", &by_core, "", .hosts = "a:4,b:4" },
    { "a=0 a=1 a=2 b=0", &by_core, "", .hosts = "a:3,b:1" },
    { "a=0 a=1 a=2 b=0", &by_core, "unbalanced: the 4 ranks are spread unevenly: 3 on a, 1 on b\n",
      .hosts = "a,b" },
    { "a=0 a=1 b=0 b=1", &by_core, "", .hosts = "a:8,b:2" },
    /* An oversubscribed host's cores are shared, but evenly. */
    { "a=0 a=1 a=0", &crowded, "", .share = "0-1" },
    { "a=0 a=0", &crowded, "overlap: ranks 0 and 1 on a share the cores [B/././.][./././.]\n",
      .share = "0-1" },
    { "a=0 a=0 a=0 a=1", &crowded,
      "overlap: ranks 0, 1 and 2 on a share the cores [B/././.][./././.]\n", .share = "0-1" },
    { "a=0-1 a=0,2 a=1-2", &crowded_2, "", .share = "0-2" },
    { "a=unknown a=0-", &by_core, "" },
};

static char *join_findings(GPtrArray *findings)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < findings->len; i++) {
        const PlacementFinding *finding = findings->pdata[i];
        g_string_append_printf(text, "%s: %s\n", placement_finding_names[finding->kind],
                               finding->message);
    }
    return g_string_free(text, FALSE);
}

START_TEST(bindings_are_judged)
{
    g_autoptr(GPtrArray) bindings = rank_bindings_new();
    g_auto(GStrv) ranks = g_strsplit(jobs[_i].ranks, " ", -1);
    for (unsigned rank = 0; ranks[rank]; rank++) {
        g_auto(GStrv) parts = g_strsplit(ranks[rank], "=", 2);
        rank_bindings_add(bindings, rank, parts[0], parts[1]);
    }
    g_autoptr(Topology) topology =
        topology_load_described(jobs[_i].topology ? jobs[_i].topology : TWO_BY_FOUR, NULL);
    g_autoptr(CpuSet) share = cpu_set_parse(jobs[_i].share);
    g_autoptr(GPtrArray) hosts = jobs[_i].hosts ? placement_hosts_parse(jobs[_i].hosts, NULL) : 0;

    PlacementContext context = { topology, jobs[_i].placement, share, hosts };
    g_autoptr(GPtrArray) findings = placement_check(&context, bindings);
    g_autofree char *text = join_findings(findings);
    ck_assert_str_eq(text, jobs[_i].findings);
}
END_TEST

#define RULE "--------------------------------------------------------------------------\n"

/* In the form that Open MPI 5.0.11 prints, which is not installed everywhere that tests run. */
static const struct {
    const char *output;
    const char *findings; /* NULL: no verdict */
} dry_runs[] = {
    { "Data for node: rankgrid-dry-run-0\tNum slots: 8\tMax slots: 0\tNum procs: 2\n"
      "  Process jobid: prterun-vm-1@1 App: 0 Process rank: 0 Bound: package[1][core:L4-5]\n"
      "  Process jobid: prterun-vm-1@1 App: 0 Process rank: 1 Bound: package[1][core:L5-6]\n",
      "overlap: ranks 0 and 1 on a share the cores [./././.][B/B/./.]\n" },
    { RULE "While computing bindings, we found no available cpus on\nthe following node:\n\n"
           "  Node:  rankgrid-dry-run-0\n" RULE,
      "refused: the launcher refuses: While computing bindings, we found no available cpus on the "
      "following node: Node: a\n" },
    { "Data for node: rankgrid-dry-run-0\tNum slots: 8\tMax slots: 0\tNum procs: 2\n"
      "  Process jobid: prterun-vm-1@1 App: 0 Process rank: 0 Bound: package[1][core:L4-5]\n",
      NULL },
    { RULE "An internal error has occurred\n" RULE, NULL },
    { "", NULL },
};

START_TEST(a_dry_run_needs_a_whole_map_or_a_refusal)
{
    g_autoptr(Topology) topology = topology_load_described(TWO_BY_FOUR, NULL);
    g_autoptr(GPtrArray) hosts = placement_hosts_parse("a:8", NULL);
    g_autoptr(GPtrArray) bindings = rank_bindings_new();
    g_autoptr(GError) error = NULL;
    PlacementContext context = { topology, &by_socket_2, NULL, hosts };
    g_autoptr(GPtrArray) findings = placement_dry_run_check(&family_openmpi, &context, 2,
                                                            dry_runs[_i].output, bindings, &error);
    g_autofree char *text = findings ? join_findings(findings) : NULL;
    ck_assert_pstr_eq(text, dry_runs[_i].findings);
    ck_assert((error == NULL) == (findings != NULL));
}
END_TEST

static const char *const bad_hosts[] = { "", "a,", "a:0", "a:x", "a:1:2", "-x", "a,a", "a b" };

START_TEST(bad_host_lists_are_refused)
{
    ck_assert_ptr_null(placement_hosts_parse(bad_hosts[_i], NULL));
}
END_TEST

static const char *const bad_topologies[] = { "", "sockets galore", "/nowhere.xml", "/etc/passwd",
                                              "package:9999 core:9999 pu:9999" };

START_TEST(bad_topologies_are_refused)
{
    g_autoptr(GError) error = NULL;
    ck_assert_ptr_null(topology_load_described(bad_topologies[_i], &error));
    ck_assert_int_eq(error->code, PLACEMENT_ERROR_INVALID);
}
END_TEST

START_TEST(binding_needs_enough_cores)
{
    ck_assert(placement_fits(&by_socket_2, 2, 4, NULL));
    ck_assert(!placement_fits(&by_socket_2, 2, 3, NULL));
    ck_assert(placement_fits(&unbound, 8, 1, NULL) && placement_fits(NULL, 8, 1, NULL));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, bindings_are_judged, jobs);
    ADD_TABLE_TEST(tests, a_dry_run_needs_a_whole_map_or_a_refusal, dry_runs);
    ADD_TABLE_TEST(tests, bad_host_lists_are_refused, bad_hosts);
    ADD_TABLE_TEST(tests, bad_topologies_are_refused, bad_topologies);
    tcase_add_test(tests, binding_needs_enough_cores);
}
