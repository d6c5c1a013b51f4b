"""Transports on the real stacks, and launchers that are described in the suite or misbehave."""

import pytest
from harness import mpi_builds
from stacks import need_ucx_builds

RUN_EACH_RANK = """
    #!/bin/sh
    [ "$1" = --version ] && exec echo "toy launcher 2.1"
    count=$2
    shift 2
    for rank in $(seq 0 $((count - 1))); do TOY_RANK=$rank "$@" & done
    wait
    """


@pytest.fixture
def project(new_project):
    return new_project()


def test_each_transport_is_proven_or_skipped_with_the_reason(project, mpi):
    need_ucx_builds()
    run = project.run(
        f"axes: {{mpi: [{mpi}], transport: [shm, tcp, ucx, ofi, openib], ranks: [2]}}\n"
        "cases: {t: {build: kernels, timeout: 60s, command: "
        '"${build.dir}/collectives --calls bcast --forms blocking --sizes 1M"}}'
    )
    lacking = {"openmpi": ["openib"], "mpich": ["ofi", "openib"]}[mpi]
    for cell in run.cells:
        transport = cell["axes"]["transport"]
        if transport in lacking:
            assert run.outcome(transport=transport) == ("skip", "unavailable")
            assert cell["message"].startswith(f"transport={transport}: ")
        else:
            assert run.outcome(transport=transport) == ("pass", None)
            assert set(cell["proofs"].values()) == {"proven"}


def test_more_ranks_than_cores_run_and_are_marked(project, mpi):
    run = project.run(
        f"axes: {{mpi: [{mpi}], ranks: [1, 3]}}\ncases: {{t: {{command: 'true'}}}}", "-j", "1"
    )
    assert [(cell["verdict"], cell["oversubscribed"]) for cell in run.cells] == [
        ("pass", False),
        ("pass", True),
    ]


def test_a_launcher_can_be_described(project):
    project.write("toy", RUN_EACH_RANK, executable=True)
    run = project.run("""
        axes:
          mpi:
            toy:
              launcher: ./toy
              ranks_args: [--tasks, "${ranks}"]
              rank_variable: TOY_RANK
              transports: {pigeon: {env: {CARRIER: bird}}}
          transport: [pigeon, tcp]
          ranks: [3]
        cases:
          t:
            command: [sh, -c, 'test "$TOY_RANK $CARRIER" = "${rank} bird"']
        """)
    cell = run.cell(transport="pigeon")
    assert (cell["verdict"], len(cell["ranks"]), cell["facts"]["mpi.version"]) == ("pass", 3, "2.1")
    assert run.outcome(transport="tcp") == ("skip", "unavailable")


def test_a_launcher_that_hides_a_failure_is_contradicted(project):
    project.write("toy", RUN_EACH_RANK, executable=True)
    run = project.run("""
        axes: {mpi: {toy: {launcher: ./toy, rank_variable: TOY_RANK}}, ranks: [2]}
        cases: {t: {command: [sh, -c, 'exit $((3 * ${rank}))']}}
        """)
    assert run.outcome() == ("fail", "exit")
    assert run.cell()["launcher"]["exit"] == 0
    assert any("launcher disagreed" in note for note in run.cell()["notes"])


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("echo 'mkdir: cannot make the session folder' >&2; exit 1", "session folder"),
        ("exit 0", "0 of 2 ranks"),
        ('shift 2; exec "$@"', "1 of 2 ranks"),
    ],
)
def test_a_launcher_that_does_not_start_every_rank_is_a_launch_error(project, script, said):
    project.write("toy", f"#!/bin/sh\n{script}\n", executable=True)
    run = project.run("""
        axes: {mpi: {toy: {launcher: ./toy, kind: generic}}, ranks: [2]}
        cases: {t: {command: "true"}}
        """)
    assert run.outcome() == ("error", "launch")
    assert said in run.cell()["message"]


def test_the_other_stacks_program_is_a_mismatch_in_both_directions(project, both_mpis):
    run = project.run(
        """
axes:
  mpi:
    under-openmpi: {launcher: mpirun.openmpi, compiler: mpicc.mpich}
    under-mpich: {launcher: mpiexec.mpich, compiler: mpicc.openmpi}
  ranks: [1, 2]
cases: {t: {build: statuses, command: "${build.dir}/app late"}}
"""
        + mpi_builds(project)
    )
    for cell in run.cells:
        assert (cell["verdict"], cell["cause"]) == ("error", "mismatch")
        assert cell["proofs"]["library"] == "refuted"
        assert "libmpi" in cell["message"]
    for cell in run.select(ranks=2):
        assert "asked for 2 ranks, but MPI_COMM_WORLD had size 1" in cell["message"]
        assert cell["facts"]["mpi.launcher"] in cell["message"]


def test_the_launchers_tuning_is_recorded_and_can_be_turned_off(project, both_mpis):
    suite = """
        axes: {mpi: [openmpi]}
        cases: {a: {command: printenv OMPI_MCA_odls_base_sigkill_timeout}}
    """
    tuned = project.run(suite).cell()
    assert (tuned["verdict"], tuned["env"]["OMPI_MCA_odls_base_sigkill_timeout"]) == ("pass", "0")
    plain = project.run(suite, env={"RANKGRID_TUNING": "off"}).cell()
    assert plain["verdict"] == "fail" and "sigkill" not in str(plain["env"])


SEES_HWLOC = r"""
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int count_delaying_connections(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++) {
        int nodelay = 1;
        struct sockaddr peer;
        if (getpeername(fd, &peer, &(socklen_t){ sizeof peer }) == 0)
            getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &nodelay, &(socklen_t){ sizeof nodelay });
        count += !nodelay;
    }
    return count;
}
static int has_driver(void)
{
    char line[4096];
    int found = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        found |= strstr(line, "libpocl") != NULL;
    return found;
}
int main(int argc, char **argv)
{
    const char *before = getenv("HWLOC_COMPONENTS");
    MPI_Init(&argc, &argv);
    const char *after = getenv("HWLOC_COMPONENTS");
    printf("before %s, after %s\n", before ? before : "-", after ? after : "-");
    printf("driver %d, delaying %d\n", has_driver(), count_delaying_connections());
    return MPI_Finalize();
}
"""


def test_mpi_is_tuned_and_the_program_sees_no_setting_of_hwloc(project, both_mpis):
    project.write("sees.c", SEES_HWLOC)
    run = project.run("""
        axes: {mpi: [openmpi, mpich], transport: [shm]}
        builds: {app: {over: [mpi], command: "${mpi.compiler} ${suite.dir}/sees.c -o app"}}
        cases:
          tuned:
            build: app
            command: ${build.dir}/app
            expect: {output: ["before -, after -", "driver 0, delaying 0"]}
          own:
            build: app
            command: ${build.dir}/app
            env: {HWLOC_COMPONENTS: -opencl}
            expect: {output: ["before -opencl, after -opencl"]}
    """)
    assert [cell["verdict"] for cell in run.cells] == ["pass"] * 4
    for cell in run.cells:
        assert ("RANKGRID_MPI_HWLOC_COMPONENTS" in cell["env"]) == (cell["case"] == "tuned")
