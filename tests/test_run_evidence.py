"""Crashes, hangs and proofs as a user meets them: on both stacks, as root and as another user."""

import json
import re
import shutil

import pytest
from harness import FAULTY_PROGRAMS
from stacks import SOURCE_DIR, need_programs, need_ucx_builds

SUITE = r"""
axes:
  mpi: [openmpi, mpich]
  transport: [shm]
  ranks: [2]
builds:
  faults:
    over: [mpi]
    command: ${mpi.compiler} -g ${suite.dir}/mpi_faults.c -o app
x-case: &case {build: faults, timeout: 60s}
cases:
  crash: {<<: *case, command: "${build.dir}/app segv"}
  crash-behind-script: {<<: *case, command: [sh, -c, '"$0" segv; exit $?', "${build.dir}/app"]}
  known-frame: {<<: *case, command: "${build.dir}/app segv"}
  known-other-frame: {<<: *case, command: "${build.dir}/app segv"}
  mpi-error: {<<: *case, command: "${build.dir}/app bad-rank"}
  hang: {<<: *case, command: "${build.dir}/app hang", timeout: 3s, mpi_checks: off}
  doze: {<<: *case, command: "${build.dir}/app doze", stall: 2s}
  slow: {<<: *case, command: "${build.dir}/app slow", timeout: 3s}
  proven: {<<: *case, command: "${build.dir}/app broadcast", expect: {proofs: [world, transport]}}
  not-mpi: {command: "true"}
  demanded: {command: "true", expect: {proofs: [world]}}
  other-transport:
    <<: *case
    command: ${build.dir}/app broadcast
    env: {OMPI_MCA_btl: "self,tcp", OMPI_MCA_btl_tcp_if_include: lo, UCX_TLS: "tcp,self"}
    stall: 3s
known:
  - {when: case == "known-frame", cause: signal, frame: copy_back}
  - {when: case == "known-other-frame", cause: signal, frame: await_halo}
"""


def with_programs(project):
    for name in ("mpi_faults.c", "crashes.c", "memory_errors.c", "opencl_faults.c", "modes.h"):
        shutil.copy(FAULTY_PROGRAMS / name, project.dir)
    return project


@pytest.fixture(scope="module", params=["ordinary", pytest.param("root", marks=pytest.mark.full)])
def run(request, project_of, both_mpis):
    return with_programs(project_of(request.param)).run(SUITE, "-j", "4", "--core-budget", "0")


@pytest.mark.parametrize("case", ["crash", "crash-behind-script"])
def test_a_crash_names_rank_function_file_and_line(run, mpi, case):
    source = (FAULTY_PROGRAMS / "mpi_faults.c").read_text().splitlines()
    line = 1 + next(i for i, text in enumerate(source) if "the fault */" in text)
    assert run.outcome(case, mpi=mpi) == ("fail", "signal")
    cell = run.cell(case, mpi=mpi)
    assert cell["message"] == f"rank 1 died of SIGSEGV in copy_back (mpi_faults.c:{line})"
    assert cell["culprits"] == [1]
    top = cell["ranks"][1]["stack"][0]
    assert (top["function"], top["line"], top["module"]) == ("copy_back", line, "app")
    assert cell["ranks"][1]["address"] == "0x10"
    assert "main" in run.testcase(cell).result[0].text


def test_one_cause_has_one_signature_across_cases_and_stacks(run):
    crashes = run.select("crash") + run.select("crash-behind-script")
    assert len({cell["signature"] for cell in crashes}) == 1
    assert len({cell["signature"] for cell in crashes + run.select("hang")}) == 2
    causes = re.search(r"\d+ failures, \d+ causes", run.stdout)[0]
    assert causes in run.testcase(crashes[0]).result[0].text


def test_a_known_failure_matches_on_its_frame(run, mpi):
    assert run.outcome("known-frame", mpi=mpi) == ("xfail", "signal")
    assert run.outcome("known-other-frame", mpi=mpi) == ("fail", "signal")


def test_an_error_of_mpi_is_named(run, mpi):
    assert run.outcome("mpi-error", mpi=mpi) == ("fail", "exit")
    assert "MPI_ERR_RANK" in run.cell("mpi-error", mpi=mpi)["message"]
    assert run.cell("mpi-error", mpi=mpi)["culprits"] == [1]


def test_a_hang_shows_where_each_rank_waits(run, mpi):
    assert run.outcome("hang", mpi=mpi) == ("fail", "hang")
    cell = run.cell("hang", mpi=mpi)
    assert "rank 0 in MPI_Barrier from end_of_step" in cell["message"]
    assert "rank 1 in MPI_Recv from await_halo" in cell["message"]
    assert cell["culprits"] == [1]
    assert any("rankgrid sent SIGTERM" in note for note in cell["notes"])
    assert [rank["signal"] for rank in cell["ranks"]] == [None, None]


def test_a_stall_shows_the_buffered_output_of_the_rank_that_others_wait_for(run, mpi):
    assert run.outcome("doze", mpi=mpi) == ("fail", "hang")
    cell = run.cell("doze", mpi=mpi)
    assert cell["message"].startswith("no output for") and cell["culprits"] == [1]
    assert run.output(cell, "rank 1") == "ready\n"
    assert "ready" in run.testcase(cell).result[0].text


def test_slow_is_not_stuck(run, mpi):
    assert run.outcome("slow", mpi=mpi) == ("fail", "timeout")


def test_proofs_are_made_refuted_or_left_unchecked(run, mpi):
    assert run.outcome("proven", mpi=mpi) == ("pass", None)
    assert set(run.cell("proven", mpi=mpi)["proofs"].values()) == {"proven"}
    assert run.outcome("not-mpi", mpi=mpi) == ("pass", None)
    assert set(run.cell("not-mpi", mpi=mpi)["proofs"].values()) == {"unchecked"}
    assert run.outcome("demanded", mpi=mpi) == ("error", "mismatch")
    need_ucx_builds()
    assert run.outcome("other-transport", mpi=mpi) == ("error", "mismatch")
    assert run.cell("other-transport", mpi=mpi)["proofs"]["transport"] == "refuted"


@pytest.mark.parametrize("who", ["ordinary", "root"])
def test_a_test_that_passes_without_a_device_is_not_green(project_of, who):
    project = with_programs(project_of(who))
    (project.dir / "empty").mkdir()
    run = project.run("""
        axes: {opencl: [pocl]}
        builds: {app: {command: "cc ${suite.dir}/opencl_faults.c -lOpenCL -o app"}}
        cases:
          found: {build: app, command: "${build.dir}/app ok"}
          hidden:
            build: app
            command: ${build.dir}/app ok
            env: {OCL_ICD_VENDORS: "${suite.dir}/empty"}
        """)
    assert (run.outcome("found"), run.cell("found")["proofs"]) == (
        ("pass", None),
        {"device": "proven"},
    )
    assert run.outcome("hidden") == ("error", "mismatch")
    hidden = project.run(None, env={"OCL_ICD_VENDORS": str(project.dir / "empty")})
    assert (hidden.status, hidden.outcome("found")) == (3, ("skip", "unavailable"))


@pytest.mark.full
def test_valgrind_wraps_each_rank_and_its_finding_names_the_rank(project, mpi):
    need_programs("valgrind")
    run = with_programs(project).run(f"""
        axes:
          mpi: [{mpi}]
          transport: [shm]
          ranks: [2]
          tool:
            valgrind:
              wrapper: valgrind -q --error-exitcode=9 --undef-value-errors=no
                --suppressions="{SOURCE_DIR}/kernels/valgrind.supp"
        builds: {{app: {{command: "${{mpi.compiler}} -g ${{suite.dir}}/mpi_faults.c -o app"}}}}
        cases: {{t: {{build: app, command: "${{build.dir}}/app heap-overflow"}}}}
        """)
    assert (*run.outcome(), run.cell()["culprits"]) == ("fail", "finding", [1])
    assert "Invalid write" in run.cell()["message"] and "write_past_block" in run.cell()["message"]
    assert re.search(r"-n 2 valgrind .*/app heap-overflow", run.cell()["command"])


def test_observing_changes_no_verdict_and_cores_are_kept(project):
    modes = {
        "asan/ok": "pass",
        "asan/leak": "fail",
        "plain/recover": "pass",
        "plain/death-test": "pass",
        "plain/trace-child": "pass",
        "static/ok": "pass",
        "static/segv": "fail",
    }
    cases = {
        f"{mode} {way} {observe}": {
            "build": "all",
            "observe": observe,
            "command": [*script, "${build.dir}/" + mode.split("/")[0], mode.split("/")[1]],
        }
        for mode in modes
        for way, script in (("direct", []), ("script", ["sh", "-c", '"$0" "$1"; exit $?']))
        for observe in ("on", "off")
    }
    steps = [
        "cc -g -pthread -fsanitize=address ${suite.dir}/memory_errors.c -o asan",
        "cc -g -pthread -D_GNU_SOURCE ${suite.dir}/crashes.c -o plain",
        "cc -g -pthread -D_GNU_SOURCE -static ${suite.dir}/crashes.c -o static",
    ]
    run = with_programs(project).run(
        f"builds: {{all: {{steps: {json.dumps(steps)}}}}}\ncases: {json.dumps(cases)}"
    )
    assert {cell["case"]: cell["verdict"] for cell in run.cells} == {
        name: modes[name.split()[0]] for name in cases
    }
    assert "LeakSanitizer" in run.cell("asan/leak direct on")["message"]
    cores = json.loads(project.command("doctor", "--json").stdout)["capture"]["cores"]
    rank = run.cell("static/segv direct on")["ranks"][0]
    if cores["available"]:
        assert rank["stack"] and list(run.out.glob(f"cells/*direct%20on/{rank['core']}"))
    else:
        assert rank["missing"]


HELLO = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }\n"
HELLO_BUILD = """
        builds: {app: {over: [mpi], command: '${mpi.compiler} ${suite.dir}/hello.c -o app'}}
"""


def test_a_script_that_chooses_its_own_ranks_is_held_only_to_having_one_world(project, both_mpis):
    project.write("hello.c", HELLO)
    suite = """
        axes: {mpi: [mpich], launcher: [mpiexec.mpich, mpirun.openmpi]}
        cases: {a: {build: app, launch: self, command: '${launcher} -n 2 ${build.dir}/app'}}
    """
    allowed = ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe")
    run = project.run(HELLO_BUILD + suite, env={f"OMPI_{name}": "1" for name in allowed})
    assert run.outcome(launcher="mpiexec.mpich") == ("pass", None)
    assert run.outcome(launcher="mpirun.openmpi") == ("error", "mismatch")


def test_a_value_named_after_one_family_cannot_pass_on_the_other(project, both_mpis):
    project.write("hello.c", HELLO)
    suite = """
        axes: {mpi: {openmpi-4: {launcher: mpiexec.mpich, compiler: mpicc.mpich}}}
        cases: {a: {build: app, command: '${build.dir}/app'}}
    """
    run = project.run(HELLO_BUILD + suite)
    assert (run.outcome(), run.cell()["proofs"]["library"]) == (("error", "mismatch"), "refuted")
