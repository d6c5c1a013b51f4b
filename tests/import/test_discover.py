"""`discover`: each build's own, current tests."""

import os
import re
import subprocess

import pytest
from stacks import need_programs

LISTS = """
    cmake_minimum_required(VERSION 3.22)
    project(demo NONE)
    enable_testing()
    if(FLAVOUR STREQUAL broken)
      message(FATAL_ERROR "no such flavour")
    endif()
    file(WRITE ${CMAKE_BINARY_DIR}/flavour ${FLAVOUR})
    file(APPEND ${CMAKE_SOURCE_DIR}/builds.log "${FLAVOUR}\\n")
    add_test(NAME serial COMMAND cat ${CMAKE_BINARY_DIR}/flavour)
    add_test(NAME three COMMAND mpiexec.openmpi -n 3 sh -c "echo $PMI_SIZE $NOTE")
    add_test(NAME differs COMMAND echo ${FLAVOUR})
    if(FLAVOUR STREQUAL new)
      add_test(NAME extra COMMAND false)
    endif()
    set_tests_properties(three PROPERTIES FIXTURES_SETUP ready)
    set_tests_properties(serial PROPERTIES FIXTURES_REQUIRED ready)
"""
SUITE = """
    axes:
      mpi: [mpich]
      ranks: [1, 2]
      flavour: [old, new, broken, gated]
    builds:
      app:
        over: [flavour]
        command: cmake -S ${suite.dir} -B ${build.dir} -DFLAVOUR=${flavour}
    cases:
      tests: {build: app, discover: {ctest: "${build.dir}"}, env: {NOTE: kept}}
      own: {over: [mpi, ranks], command: 'true'}
    gates: [{name: held, when: case == "tests", require: flavour != "gated"}]
    known: [{when: case == "tests.extra", cause: exit}]
"""


@pytest.fixture
def cmake_project(project, both_mpis):
    need_programs("cmake", "ctest")
    project.write("CMakeLists.txt", LISTS)
    project.suite(SUITE)
    return project


def test_each_build_runs_its_own_tests(cmake_project):
    run = cmake_project.run()
    mpi = "mpi=mpich"
    assert {cell["id"]: (cell["verdict"], cell["cause"]) for cell in run.cells} == {
        **{f"tests:flavour=broken,{mpi},ranks={n}": ("error", "build") for n in (1, 2)},
        **{f"tests:flavour=gated,{mpi},ranks={n}": ("skip", "gate") for n in (1, 2)},
        **{f"own:{mpi},ranks={n}": ("pass", None) for n in (1, 2)},
        **{f"tests.serial:flavour={f},{mpi}": ("pass", None) for f in ("old", "new")},
        **{f"tests.three:flavour={f},{mpi},ranks=3": ("pass", None) for f in ("old", "new")},
        **{f"tests.differs:flavour={f},{mpi}": ("pass", None) for f in ("old", "new")},
        f"tests.extra:flavour=new,{mpi}": ("xfail", "exit"),
    }
    assert run.output(run.cell("tests.serial", flavour="new")) == "new"
    assert run.output(run.cell("tests.three", flavour="old"), "rank 2") == "3 kept\n"
    assert sorted((cmake_project.dir / "builds.log").read_text().split()) == ["new", "old"]
    assert run.stderr.count("`ranks: axis`") == 1
    again = cmake_project.command("repro", "rankgrid-out", f"tests.serial:flavour=old,{mpi}")
    assert again.returncode == 0, again.stdout + again.stderr
    for flavour in ("old", "new"):
        assert run.output(run.cell("tests.differs", flavour=flavour)) == f"{flavour}\n"
        wanted = f"tests.differs:flavour={flavour},{mpi}"
        again = cmake_project.command("repro", "-v", "rankgrid-out", wanted)
        assert again.returncode == 0 and re.search(rf"(^| ){flavour}$", again.stdout, re.M)


@pytest.mark.parametrize("kind", ["", "inputs: [CTestTestfile.cmake],", "incremental: true,"])
@pytest.mark.parametrize("status", [0, 1])
def test_a_discovering_build_keeps_its_log(project, kind, status):
    need_programs("ctest")
    project.write("CTestTestfile.cmake", "add_test(t true)")
    project.write(
        "make.sh", f'echo >>"$1/made"; cp "$1"/CTest* .; echo making $((6*7)); exit {status}'
    )
    run = project.run(f"""
        builds: {{app: {{{kind} command: "sh ${{suite.dir}}/make.sh ${{suite.dir}}"}}}}
        cases: {{tests: {{build: app, discover: {{ctest: "${{build.dir}}"}}}}}}
    """)
    assert run.status == status
    assert (project.dir / "rankgrid-out/builds/app.log").read_text().count("making 42") == 1
    assert (project.dir / "made").read_text() == ("\n\n" if status and not kind else "\n")


def test_a_test_has_one_name_with_and_without_a_launcher(project, both_mpis):
    need_programs("ctest")
    project.write("none/CTestTestfile.cmake", "add_test(t false)")
    project.write("mpich/CTestTestfile.cmake", "add_test(t mpiexec -n 3 false)")
    suite = """
        axes: {mpi: [none, mpich], ranks: [1, 2]}
        cases: {tests: {discover: {ctest: "${mpi}", ranks: axis}}}
    """
    ids = ["tests.t:mpi=none", "tests.t:mpi=mpich,ranks=1", "tests.t:mpi=mpich,ranks=2"]
    assert [cell["id"] for cell in project.run(suite).cells] == ids
    assert [cell["id"] for cell in project.listed("--failed-in", "rankgrid-out")] == ids


@pytest.mark.parametrize(
    ("other", "message"),
    [("b: {variant_of: t, command: x}", "both have the cell t"), ("t: {command: x}", "no key")],
)
def test_variants_cannot_share_a_cell(project, other, message):
    project.suite("cases: {a: {variant_of: t, command: x}, " + other + "}")
    done = project.command("list")
    assert done.returncode == 2 and message in done.stderr


def test_ranks_axis_runs_launched_tests_at_the_matrixs_counts(cmake_project):
    suite = SUITE.replace('dir}"}, env', 'dir}", ranks: axis}, env')
    run = cmake_project.run(suite, "--only", 'flavour == "old" and case == "tests"')
    assert [cell["id"].replace("flavour=old,mpi=mpich", "") for cell in run.cells] == [
        "tests.serial:",
        "tests.three:,ranks=1",
        "tests.three:,ranks=2",
        "tests.differs:",
    ]
    assert run.output(run.cell("tests.three", ranks=2), "rank 1") == "2 kept\n"
    assert run.status == 0 and "warning" not in run.stderr


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("{discover: {ranks: axis}}", "discover needs one of"),
        ("{discover: {ctest: ., pytest: .}}", "discover needs one of"),
        ("{discover: {ctest: ., ranks: 2}}", "axis"),
        ("{discover: {ctest: ., ranks: axis}, over: [mpi]}", "to be over ranks"),
        ("{discover: {ctest: ., ranks: axis}, over: [ranks]}", "to be over mpi"),
        ("{discover: {ctest: ., ranks: axis}, launch: self}", "keep their launchers"),
    ],
)
def test_a_discover_that_cannot_take_effect_is_refused(project, case, message):
    project.suite("axes: {mpi: [mpich], ranks: [1]}\ncases: {t: " + case + "}")
    done = project.command("list")
    assert done.returncode == 2 and message in done.stderr


def test_only_selects_tests_and_spares_builds(cmake_project):
    listed = cmake_project.listed("--only", 'case == "tests" and flavour == "old"')
    assert {cell["case"] for cell in listed} == {"tests.serial", "tests.three", "tests.differs"}
    assert (cmake_project.dir / "builds.log").read_text() == "old\n"


def test_a_failed_build_cannot_hide_behind_only(cmake_project):
    run = cmake_project.run(None, "--only", 'case == "tests.three"')
    assert {cell["verdict"] for cell in run.cells} == {"pass"}
    assert run.status == 1 and "flavour=broken" in run.results["problems"][0]


def test_discovery_probes_each_value_once(project):
    project.write("CTestTestfile.cmake", "add_test(a true)")
    run = project.run("""
        axes: {tool: {one: {probe: {kind: "sh -c 'echo probed >>probes; echo fine'"}}}}
        cases: {tests: {discover: {ctest: "${suite.dir}"}}}
        """)
    assert run.cell()["facts"]["tool.kind"] == "fine"
    assert (project.dir / "probes").read_text() == "probed\n"


def test_a_build_without_tests_is_an_error(project):
    run = project.run("cases: {tests: {discover: {meson: '${suite.dir}'}}}")
    assert run.cell()["verdict"] == "error" and "not a build folder" in run.cell()["message"]


@pytest.mark.parametrize("step", ["ls ${build.dir}/missing", "touch empty"])
def test_a_run_whose_tests_are_not_known_can_be_resumed(project, step):
    first = project.run(f"""
        builds: {{app: {{command: "{step}"}}}}
        cases: {{tests: {{build: app, discover: {{meson: "${{build.dir}}"}}}}}}
        """)
    assert first.cell()["verdict"] == "error"
    resumed = project.command("run", "--resume")
    assert resumed.returncode == 1, resumed.stderr


def test_a_builds_tests_run_for_one_variant_at_a_time_and_keep_all_patterns(project):
    need_programs("ctest")
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(a sh -c "mkdir held && sleep 0.1")
        add_test(b sh -c "rmdir held && echo $WORD")
        set_tests_properties(b PROPERTIES DEPENDS a FAIL_REGULAR_EXPRESSION FAILED)
        """,
    )
    suite = """
        axes: {word: [fine, WARNING, FAILED]}
        cases:
          tests: {discover: {ctest: .}, env: {WORD: '${word}'}, expect: {no_output: WARNING}}
    """
    run = project.run(suite, "-j4", "--require", 'case == "tests.a"')
    assert [cell["verdict"] for cell in run.cells] == ["pass"] * 4 + ["fail"] * 2
    assert {cell["cause"] for cell in run.cells} == {None, "output"}


def test_openmp_tests_have_the_threads_that_ctest_gives_them(project):
    need_programs("ctest")
    cpus = len(os.sched_getaffinity(0))
    project.write("team.c", "#include <omp.h>\nint team(void) { return omp_get_max_threads(); }")
    project.write(
        "main.c", '#include <stdio.h>\nint team(void); int main() { printf("%d", team()); }'
    )
    build = "cc -fopenmp -shared -fPIC team.c -o libteam.so && cc main.c $PWD/libteam.so -o app"
    subprocess.run(build, shell=True, cwd=project.dir, check=True)
    project.write(
        "CTestTestfile.cmake",
        """
        add_test(direct ./app)
        add_test(behind sh -c "./app && true")
        add_test(unknown nproc)
        add_test(two nproc)
        set_tests_properties(two PROPERTIES ENVIRONMENT OMP_NUM_THREADS=2)
        """,
    )
    project.env.pop("OMP_NUM_THREADS", None)
    run = project.run("cases: {tests: {discover: {ctest: .}}}")
    assert "ranks: axis" not in run.stderr
    assert {run.output(run.cell(f"tests.{name}")) for name in ("direct", "behind")} == {str(cpus)}
    assert run.output(run.cell("tests.unknown")) == f"{cpus}\n"
    assert cpus == 1 or not run.cell("tests.two")["cpus"].isdigit()


@pytest.mark.parametrize(("own", "verdict"), [("", "fail"), (", timeout: 1m", "pass")])
def test_the_projects_default_timeout_holds_unless_the_case_has_one(project, own, verdict):
    need_programs("ctest")
    project.write("DartConfiguration.tcl", "# Testing options\nTimeOut: 1\n")
    project.write("CTestTestfile.cmake", f"add_test(slow sleep {1.2 if own else 30})")
    run = project.run(f"cases: {{tests: {{discover: {{ctest: .}}{own}}}}}")
    assert run.cell()["verdict"] == verdict
