"""Cores and binding through the real command, on real launchers."""

import os
import subprocess
from pathlib import Path

import pytest
from stacks import need_programs

SHOW_CPUS = "sed -n 's/^Cpus_allowed_list:\\s*//p' /proc/self/status"
JOINS_MPI = """
    #include <mpi.h>
    int main(int argc, char **argv) { return MPI_Init(&argc, &argv) || MPI_Finalize(); }
"""
EIGHT_CORES = "package:2 core:4 pu:1"


def cpus_in(text):
    spans = [[int(end) for end in span.split("-")] for span in text.strip().split(",")]
    return {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}


@pytest.fixture(scope="module")
def two_cores():
    """One hardware thread of each of two cores."""
    by_core = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text(), cpu)
    if len(by_core) < 2:
        pytest.skip("this machine has one core")
    return list(by_core.values())[:2]


def on(cpus):
    return {"prefix": ("taskset", "-c", ",".join(map(str, cpus)))}


def cpus_of_ranks(run, cell):
    ranks = int(cell["axes"].get("ranks", 1))
    return [cpus_in(run.output(cell, f"rank {rank}")) for rank in range(ranks)]


def kinds_found(cell):
    return {finding["kind"] for finding in cell["placement"]["findings"]}


@pytest.fixture
def project(project):
    project.write("cpus", f"#!/bin/sh\n{SHOW_CPUS}\n", executable=True)
    return project


@pytest.mark.parametrize("placement", ["[none]", "{bound: {bind_to: core}}"])
def test_cells_that_run_together_have_disjoint_cores(project, two_cores, mpi, placement):
    run = project.run(
        f"""
        axes: {{mpi: [{mpi}], placement: {placement}, copy: [a, b]}}
        cases:
          meet:
            cwd: .
            command: >-
              sh -c './cpus; touch ${{copy}}; until [ -e a ] && [ -e b ]; do sleep 0.02; done'
            timeout: 30s
        """,
        "-j2",
        **on(two_cores),
    )
    assert run.status == 0
    got = [cpus_of_ranks(run, cell)[0] for cell in run.cells]
    assert sorted(got, key=min) == [{cpu} for cpu in two_cores]


def test_the_inherited_mask_bounds_the_run(project, two_cores, mpi):
    run = project.run(
        f"""
        axes: {{mpi: [{mpi}], ranks: [1, 2], placement: {{none: {{}}, bound: {{bind_to: core}}}}}}
        cases: {{where: {{command: "${{suite.dir}}/cpus"}}}}
        """,
        **on(two_cores[1:]),
    )
    last = {two_cores[1]}
    assert cpus_of_ranks(run, run.cell(ranks=1, placement="bound")) == [last]
    crowded = run.cell(ranks=2, placement="none")
    assert cpus_of_ranks(run, crowded) == [last, last]
    assert crowded["oversubscribed"] and crowded["facts"]["host.cores"] == "1"
    assert run.outcome(ranks=2, placement="bound") == ("skip", "unavailable")


def test_a_case_can_have_the_machine_alone(project, two_cores):
    run = project.run(
        """
        axes: {copy: [1, 2, 3]}
        cases:
          before: {command: sleep 0.1}
          timing: {over: [], command: "${suite.dir}/cpus", alone: true}
          after: {command: sleep 0.1}
        """,
        "-j2",
        **on(two_cores),
    )
    timing = run.cell("timing")
    assert cpus_of_ranks(run, timing) == [set(two_cores)]
    assert not timing.get("beside")
    assert run.cell("before", copy=1)["beside"]


def test_ranks_are_bound_as_the_placement_says(project, two_cores, mpi):
    run = project.run(
        f"""
        axes:
          mpi: [{mpi}]
          ranks: [1, 2]
          placement:
            packed: {{map_by: core}}
            spread: {{map_by: socket}}
            wide: {{cores_per_rank: 2}}
            free: {{bind_to: none}}
        cases:
          where:
            where: ranks == 2 or placement == "wide"
            command: ${{suite.dir}}/cpus
            expect: {{proofs: [binding]}}
        """,
        "-j2",
        **on(two_cores),
    )
    assert run.status == 0
    for placement in ("packed", "spread"):
        got = cpus_of_ranks(run, run.cell(placement=placement))
        assert sorted(got, key=min) == [{cpu} for cpu in two_cores]
    assert cpus_of_ranks(run, run.cell(placement="wide", ranks=1)) == [set(two_cores)]
    assert cpus_of_ranks(run, run.cell(placement="free")) == [set(two_cores)] * 2
    assert run.outcome(placement="wide", ranks=2) == ("skip", "unavailable")
    drawn = run.cell(placement="packed")["placement"]["map"].splitlines()
    assert [line.rpartition(": ")[2].count("B") for line in drawn] == [1, 1]


def test_a_rank_is_bound_to_a_core_for_each_thread_unless_told(project, two_cores, mpi):
    run = project.run(
        f"""
        axes:
          mpi: [{mpi}]
          threads: [2]
          placement: {{bound: {{bind_to: core}}, narrow: {{cores_per_rank: 1}}}}
        cases: {{where: {{command: "${{suite.dir}}/cpus"}}}}
        """,
        "-j2",
        **on(two_cores),
    )
    assert run.status == 0
    assert cpus_of_ranks(run, run.cell(placement="bound")) == [set(two_cores)]
    assert len(cpus_of_ranks(run, run.cell(placement="narrow"))[0]) == 1


def run_rebound(project, mpi, ranks, cpu, usable):
    """An MPI program whose ranks a wrapper moves to one CPU, after the launcher has bound them."""
    project.write("joins.c", JOINS_MPI)
    return project.run(
        f"""
        axes:
          mpi: [{mpi}]
          ranks: [{ranks}]
          placement: {{moved: {{bind_to: core, wrapper: taskset -c {cpu}}}}}
        builds:
          joins:
            inputs: [joins.c]
            command: ${{mpi.compiler}} ${{suite.dir}}/joins.c -o joins
        cases: {{where: {{build: joins, command: "${{build.dir}}/joins", timeout: 60s}}}}
        """,
        f"-j{len(usable)}",
        **on(usable),
    )


def test_ranks_on_one_core_are_a_finding(project, two_cores, mpi):
    run = run_rebound(project, mpi, 2, two_cores[0], two_cores)
    assert run.outcome() == ("error", "mismatch")
    assert kinds_found(run.cell()) == {"overlap"}
    assert "ranks 0 and 1" in run.cell()["message"]


def test_a_rank_that_leaves_the_cells_cores_is_a_finding(project, two_cores, mpi):
    run = run_rebound(project, mpi, 1, two_cores[1], two_cores[:1])
    assert run.outcome() == ("error", "mismatch")
    assert "outside" in kinds_found(run.cell())


def dry_run(project, mpi, topology):
    machine = f"map_by: socket, cores_per_rank: 2, topology: '{topology}'"
    return project.run(f"""
        axes:
          mpi: [{mpi}]
          ranks: [8]
          gpu: [exclusive]    # the devices are those of the other machine too
          placement:
            even: {{{machine}, hosts: "a:4,b:4"}}
            overloaded: {{{machine}, hosts: "a:8,b:8"}}
        cases: {{mapped: {{command: "touch ${{suite.dir}}/ran", timeout: 60s}}}}
    """)


def test_a_dry_run_catches_the_mapping_that_overloads_one_host(project, mpi):
    run = dry_run(project, mpi, EIGHT_CORES)
    assert run.outcome(placement="even") == ("pass", None)
    even = run.cell(placement="even")
    assert even["dry_run"] and "rank 0 on a: [B/B/./.][./././.]" in even["placement"]["map"]
    assert not (project.dir / "ran").exists()
    overloaded = run.cell(placement="overloaded")
    if mpi == "openmpi" and not overloaded["facts"]["mpi.version"].startswith("4."):
        pytest.skip("Open MPI 5 maps this job evenly")
    assert run.outcome(placement="overloaded") == ("error", "mismatch")
    assert kinds_found(overloaded) == {"overlap", "unbalanced"}
    assert "[B/B/./.][./././.]" in overloaded["message"]
    assert "[B/B/./.][./././.]" in run.stdout


def test_a_mapping_in_the_suites_own_words_takes_effect_or_is_refused(project, both_mpis):
    run = project.run(f"""
        x-machine: &machine {{topology: "{EIGHT_CORES}", hosts: "a:8,b:8"}}
        axes:
          mpi: [openmpi]
          ranks: [8]
          placement:
            own: {{<<: *machine, launcher_args: "--map-by socket:pe=2,span"}}
            nonsense: {{<<: *machine, launcher_args: --map-by nonsense}}
            both: {{<<: *machine, map_by: socket, launcher_args: --map-by node}}
        cases: {{mapped: {{command: "true", timeout: 60s}}}}
    """)
    assert run.outcome(placement="own") == ("pass", None)
    assert "on b: [./././.][././B/B]" in run.cell(placement="own")["placement"]["map"]
    for placement, words in (
        ("nonsense", "nonsense"),
        ("both", "'--map-by node', which conflicts"),
    ):
        cell = run.cell(placement=placement)
        assert cell["verdict"] == "error" and words in cell["message"]


@pytest.mark.full
def test_the_suites_launcher_options_reach_the_ranks(project, two_cores, mpi):
    export = "-x {}={}" if mpi == "openmpi" else "-genv {} {}"
    binding = "OMPI_MCA_hwloc_base_binding_policy" if mpi == "openmpi" else "HYDRA_BINDING"
    project.write(
        "show", f'#!/bin/sh\necho "$(pwd -P) $LD_PRELOAD"\n{SHOW_CPUS}\n', executable=True
    )
    run = project.run(
        f"""
        axes:
          mpi: [{mpi}]
          ranks: [2]
          words:
            folder: {{launcher_args: -wdir /usr {export.format("LD_PRELOAD", "libm.so.6")}}}
            variable: {{env: {{{binding}: core}}}}
            count: {{launcher_args: -np 1}}
        cases: {{t: {{command: "${{suite.dir}}/show"}}}}
        """,
        "-j2",
        **on(two_cores),
    )
    folder, preloaded = run.output(run.cell(words="folder"), "rank 1").split(maxsplit=1)
    assert folder == "/usr" and "libm.so.6" in preloaded and "observer" in preloaded
    bound = run.output(run.cell(words="variable"), "rank 1").splitlines()[-1]
    assert len(cpus_in(bound) & set(two_cores)) == 1
    assert run.outcome(words="count") == ("error", "launch")
    assert "'-np 1', which conflicts with '-n 2'" in run.cell(words="count")["message"]


@pytest.mark.full
def test_an_inherited_variable_takes_effect_or_is_named(project, both_mpis):
    run = project.run(
        """
        axes: {mpi: [openmpi], transport: [tcp], copy: [a, b]}
        cases: {t: {command: printenv OMPI_MCA_odls_base_sigkill_timeout OMPI_MCA_btl}}
        """,
        env={"OMPI_MCA_odls_base_sigkill_timeout": "2", "OMPI_MCA_btl": "self,vader"},
    )
    assert run.output(run.cell(copy="a"), "rank 0").split() == ["2", "self,tcp"]
    assert run.stderr.count("the inherited") == run.stderr.count("inherited OMPI_MCA_btl is") == 1


@pytest.mark.full
def test_oversubscribed_ranks_are_bound_and_share_the_cores_evenly(project, two_cores, mpi):
    run = project.run(
        f"""
        axes:
          mpi: [{mpi}]
          ranks: [4]
          placement:
            crowded: {{oversubscribe: true}}
            spanning: {{oversubscribe: true, map_by: socket, span: true}}
        cases: {{t: {{command: "${{suite.dir}}/cpus", expect: {{proofs: [binding]}}}}}}
        """,
        "-j2",
        **on(two_cores),
    )
    assert run.status == 0
    for cell in run.cells:
        assert cell["oversubscribed"]
        assert sorted(map(min, cpus_of_ranks(run, cell))) == sorted(two_cores * 2)


def test_a_dry_run_takes_a_saved_topology(project, mpi):
    need_programs("lstopo-no-graphics")
    subprocess.run(["lstopo-no-graphics", "-i", EIGHT_CORES, project.dir / "node.xml"], check=True)
    even = dry_run(project, mpi, "node.xml").cell(placement="even")
    assert even["verdict"] == "pass"
    assert "on b: [./././.][B/B/./.]" in even["placement"]["map"]


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ("{map_by: sokcet}", "socket"),
        ("{topology: 'core:2 pu:1'}", "'hosts'"),
        ("{topology: none-such.xml, hosts: 'a:2'}", "none-such.xml"),
        ("{topology: 'core:2 pu:1', hosts: 'a:many'}", "many"),
        ("{map_by: core, span: true}", "'span' needs"),
        ("{}", "says nothing"),
    ],
)
def test_a_mistaken_placement_is_refused(project, value, complaint):
    project.suite(f"axes: {{placement: {{p: {value}}}}}\ncases: {{a: {{command: 'true'}}}}")
    done = project.command("run")
    assert done.returncode == 2
    assert "rankgrid.yaml:2:" in done.stderr and complaint in done.stderr


def test_a_binding_that_a_wrapper_may_have_changed_unseen_is_not_proven(project, mpi):
    run = project.run(f"""
        axes:
          mpi: [{mpi}]
          placement: {{packed: {{map_by: core, wrapper: env}}}}
        cases: {{t: {{command: "true"}}}}
        """)
    assert (run.outcome(), run.cell()["proofs"]["binding"]) == (("pass", None), "unchecked")
