"""Sessions, the standard binary interface of MPI 5, and an Open MPI that is split in two."""

import pytest
from test_checks_calls import HERE, RECV_7, case, run_suite, with_lines

pytestmark = pytest.mark.full

BUILDS = {
    "openmpi-5 sessions": "",
    "mpich-5.0.2 sessions": "",
    "mpich-5.0.2 standard-abi": "-mpi-abi -DWORLD_MODEL",
}
RECEIVE = "rank 0 waits in MPI_Recv from any rank, any tag (@receive)"


def lines(text):
    return with_lines(text, "sessions.c")


@pytest.fixture(scope="module", params=BUILDS)
def run(request, tmp_path_factory):
    stack, kind = request.param.split()
    command = f"${{mpi.compiler}} {BUILDS[request.param]} -g {HERE}/sessions.c -o app"
    modes = ["correct", "cycle", "operators", "second_session", "leaves"]
    modes += ["gives_up", "joins_alone", "reopens"] * (kind == "sessions")
    cases = {mode: case(mode, mpi_checks="strict") for mode in modes}
    cases["operators"] = case("operators")
    # Without the launcher's variables, each process is a job of its own.
    alone = 'exec env $(env | grep -Eo "^(PMI|OMPI_)[^=]*" | sed "s/^/-u /") "$0" operators'
    cases["singletons"] = case("", command=["sh", "-c", alone, "${build.dir}/app"])
    builds = {"app": {"over": ["mpi"], "command": command}}
    return run_suite(tmp_path_factory.mktemp("newer"), stack, cases, ranks=2, builds=builds)


def test_correct_programs_pass_strict_checks_with_their_proofs(run):
    for cell in run.cells:
        if cell["case"] in ("correct", "second_session", "reopens"):
            assert (cell["verdict"], cell.get("notes", [])) == ("pass", []), cell["message"]
            for proof in ("world", "library", "transport"):
                assert cell["proofs"][proof] == "proven", cell


def test_singletons_are_a_mismatch(run):
    assert run.outcome("singletons") == ("error", "mismatch")


def test_a_rank_that_leaves_fails(run):
    assert run.cell("leaves")["verdict"] == "fail" and run.cell("leaves")["culprits"] == [1]


def test_deadlocks_are_proven(run):
    expected = {
        "cycle": RECEIVE + "; rank 1 waits in MPI_Barrier (@barrier) for rank 0",
        "gives_up": "rank 1 reached MPI_Session_finalize (@finalize); " + RECEIVE,
        "joins_alone": "rank 0 waits in MPI_Comm_create_from_group (@make) for rank 1",
    }
    for cell in run.cells:
        if cell["case"] in expected:
            assert cell["message"].startswith("deadlock: ")
            assert lines(expected[cell["case"]]) in cell["message"]


def test_operators_are_compared(run):
    call = "calls MPI_Allreduce of 4 bytes with"
    assert run.cell("operators")["message"] == lines(
        f"collectives disagree in operator: rank 0 {call} MPI_SUM (@reduce) "
        f"where rank 1 {call} MPI_MAX (@reduce)"
    )


def test_open_mpi_may_keep_its_objects_in_another_library(tmp_path, both_mpis):
    """Version 6 has only the C interface in libmpi. Here one call stands for that."""
    (tmp_path / "front.c").write_text(
        "int PMPI_Get_version(int *a, int *b) { *a = 3; *b = 1; return 0; }"
    )
    compiler = "${mpi.compiler} -Wl,--no-as-needed"
    steps = [
        f"{compiler} -shared -fPIC ${{suite.dir}}/front.c -o libfront.so",
        f"{compiler} -g -D_GNU_SOURCE {HERE}/calls.c ${{build.dir}}/libfront.so -o app",
    ]
    builds = {"app": {"over": ["mpi"], "steps": steps}}
    cases = {"cycle": case("cycle")}
    run = run_suite(tmp_path, "openmpi", cases, builds=builds)
    assert run.cell()["proofs"]["world"] == "proven"
    assert with_lines(RECV_7) in run.cell()["message"]
