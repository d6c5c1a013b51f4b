"""Runs the manual's own examples. The programs that they name are in files/."""

import json
import re
import shutil
import subprocess
import textwrap
from collections import Counter
from pathlib import Path

import pytest
from harness import RANKGRID
from manual.examples import EXAMPLES
from manual.reader import Reader, assert_shows
from stacks import BUILD_DIR, SOURCE_DIR, STACKS_DIR, conda_stack, need, need_programs

# test_schemas_manual.py still loads the suites among these.
NOT_RUN = {
    "README.md#install 1": "makes the bundle, as test_run_bundle.py does",
    "README.md#install 2": "builds and tests this project; test_run_reference.py runs the suite",
    "development.md#building-and-testing 1": "builds, tests and installs this project",
    "applications.md#the-example-suites 1": "test_cases_applications.py runs that suite",
    "agents.md#a-pre-submit-matrix 1": "test_run_agents.py runs that suite",
    "devices.md#checking-a-real-gpu 1": "needs a GPU; test_run_bundle.py runs it without one",
    "install.md#the-bundle 1": "builds this project; `./dev bundle --check` runs the archive",
    "install.md#conda 1": "builds this project; test_shipping_recipes.py renders the recipe",
    "install.md#rpm 1": "needs RHEL; test_shipping_recipes.py packs this build with the spec",
    "install.md#debian-and-ubuntu 1": "installs; test_shipping_packages.py unpacks and runs it",
    "install.md#spack 1": "needs Spack",
    "environments-reference.md#a-real-matrix 1": "test_real_matrix.py runs that suite",
    "containers.md#running-tests-in-containers 1": "needs an image; see tests/containers/",
    "containers.md#running-tests-in-containers 2": "needs an image; see tests/containers/",
    "containers.md#name-the-image 1": "needs a site's images",
    "containers.md#recipes 1": "needs a registry",
    "history.md#history 1": "needs five nights; test_release_history.py runs it",
    "history.md#the-whole-history 1": "needs five nights; test_release_history.py runs it",
    "hosts.md#several-hosts 1": "would log in to the hosts that it names",
    "slurm.md#the-site-file 1": "needs a site's cluster",
    "slurm.md#running-under-slurm 1": "needs a site's cluster",
    "vendors.md#intel-mpi-and-mvapich 1": "needs a site's modules; see test_vendor_stacks.py",
    "results.md#curves 1": "is no input; test_schemas_manual.py validates it",
}
RUN = set()

PLAIN_SUITE = """
    axes: {mesh: [coarse, fine], precision: [single, double], order: [1, 2]}
    cases: {solve: {command: "solver ${mesh}"}}
"""

pytestmark = pytest.mark.usefixtures("both_mpis")


def runs(*places):
    """Accounts for these examples, and hands them to the test as `examples`."""
    RUN.update(places)
    examples = [EXAMPLES.get(place) for place in places]
    return pytest.mark.parametrize("examples", [examples], ids=[places[0]])


def test_every_fenced_example_is_run_or_has_a_reason():
    fenced = {place for place, example in EXAMPLES.items() if example.language is not None}
    assert fenced - RUN == set(NOT_RUN)
    assert set(EXAMPLES) >= RUN


@pytest.fixture(scope="module")
def same_reader(tmp_path_factory):
    """One folder and one environment for all, so that each stack is probed once."""
    reader = Reader(tmp_path_factory.mktemp("manual") / "project", BUILD_DIR / "test-cache")
    reader.env["PATH"] = f"{RANKGRID.parent}:{reader.dir}/bin:{reader.env['PATH']}"
    return reader


@pytest.fixture
def reader(same_reader):
    shutil.copytree(SOURCE_DIR / "tests/manual/files", same_reader.dir)
    for program in (SOURCE_DIR / "docs/examples").glob("*.c"):
        shutil.copy(program, same_reader.dir)
    yield same_reader
    shutil.rmtree(same_reader.dir)


TUTORIAL = [place for place in EXAMPLES if place.startswith("tutorial.md#")]


@pytest.mark.full
@runs(*TUTORIAL, "README.md#rankgrid 1")
def test_the_tutorial(reader, examples):
    need_programs("cmake", "make", "gdb", "script")
    shutil.rmtree(reader.dir)
    shutil.copytree(SOURCE_DIR / "docs/examples/heat", reader.dir)
    *tutorial, readme = examples
    steps = iter(tutorial)
    assert_shows(readme.commands[-1][1], reader.follow_on_terminal(next(steps), 0, 1))

    assert "received signal SIGSEGV" in reader.follow(next(steps), 1)[0]
    reader.edit("heat.c", next(steps))
    reader.follow(next(steps), 0)

    reader.edit("heat.c", next(steps))
    reader.type("rankgrid run -k checkpoint")
    reader.follow(next(steps), 1)
    reader.edit("heat.c", next(steps))
    reader.follow(next(steps), 0)

    reader.edit("rankgrid.yaml", next(steps))
    reader.edit("rankgrid.yaml", next(steps))
    reader.follow_on_terminal(next(steps), 1)

    reader.write("rankgrid.yaml", (reader.dir / "rankgrid.yaml").read_text() + next(steps).text)
    reader.follow_on_terminal(next(steps), 0)

    (jenkins,) = steps
    reader.follow(jenkins, 0, 0)
    assert "shards: 2" in (reader.dir / "Jenkinsfile").read_text()


@pytest.mark.full
@runs("starting.md#run-a-projects-tests 1", "starting.md#run-one-program 1")
def test_starting(reader, examples):
    need_programs("cmake", "make", "mpicc.mpich")
    reader.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.15)
        project(halo C)
        option(HALO_ENABLE_MPI "Use MPI" OFF)
        enable_testing()
        add_executable(halo halo.c)
        add_test(NAME exchange COMMAND mpiexec -n 2 $<TARGET_FILE:halo> exchange)
        """,
    )
    reader.follow(examples[0], 0, 0)
    reader.follow(examples[1], 0, 1, 1)


@pytest.mark.full
@runs(
    *(f"README.md#your-own-tests {number}" for number in (1, 2, 3)),
    *(f"evidence.md#in-jenkins {number}" for number in (1, 2)),
)
def test_the_readme(reader, examples):
    need_programs("gdb")
    suite, first_run, from_there, crash, hang = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(first_run, 1)
    run = reader.read(status=1)
    for shown in (crash, hang):
        cell_id = re.search("^cell: (.*)", shown.text, re.M)[1]
        assert_shows(shown.text, run.testcase({"id": cell_id}).result[0].text)

    few = 'ranks == 1 and mpi == "mpich"'
    for earlier in ("last-night", "agent-a", "agent-b"):
        reader.run(None, "--only", few, "--label", f"agent={earlier}", out=earlier)
    reader.write("release.yaml", f"rankgrid_policy: 1\nrequire: [cells: {few}]")
    # Not the line with --slurm, which would submit jobs to this machine's cluster.
    lines = [line for line, _ in from_there.commands if "--slurm" not in line]
    explain, repro, compare, qualify = lines
    reader.type(explain, 0, '  when: case == "exchange" and ranks >= 4')
    reader.type(repro, 1, "...received signal SIGSEGV...")
    reader.type(compare, 1, "...6 new failures...")
    reader.type(qualify, 0)
    assert (reader.dir / "rankgrid-release/support-matrix.html").exists()


@runs("developing.md#run-tests-while-you-develop 1")
def test_the_end_of_the_console(reader, examples):
    reader.write("rankgrid.yaml", EXAMPLES["README.md#your-own-tests 1"].text)
    reader.follow(*examples, 1)


@pytest.mark.full
@runs("python.md#test-a-python-program 1", "python.md#test-a-python-program 2")
def test_an_exception_on_one_rank(reader, examples):
    need(Path("/usr/lib/python3/dist-packages/mpi4py").exists(), "python3-mpi4py")
    program, session = examples
    reader.write("app.py", program.text)
    (reader.dir / "bin/python3").symlink_to("/usr/bin/python3")
    reader.follow(session, 1)


@runs("schemas.md#json-schemas 1")
def test_the_smallest_suite(reader, examples):
    run = reader.run_example(*examples, {"pass": 1})
    assert run.output(run.cell()) == "hello\n"


@pytest.mark.full
@runs("builds.md#incremental-builds 1")
def test_an_incremental_build(reader, examples):
    reader.write("app.c", "#include <mpi.h>\nint main() { MPI_Init(0, 0); return MPI_Finalize(); }")
    reader.run_example(*examples, {"pass": 2})


@runs("suite.md#optional-tools 1")
def test_an_optional_compiler(reader, examples):
    has_nag = shutil.which("nagfor")
    reader.run_example(*examples, {"pass": 2} if has_nag else {"pass": 1, "skip": 1})


@pytest.mark.full
@runs("applications.md#standard-input 1")
def test_input_limits_and_collected_files(reader, examples):
    reader.write("deck.in", "steps 3\n")
    run = reader.run_example(*examples, {"pass": 2})
    assert [log.read_text() for log in run.out.glob("cells/*/collected/*")] == ["steps 3\n"] * 2


@runs(
    *(f"writing-a-suite.md#writing-a-suite {number}" for number in (1, 2)),
    *(f"writing-a-suite.md#add-axes-and-leave-cells-out {number}" for number in (1, 2)),
)
def test_writing_a_suite(reader, examples):
    first_run, suite, with_more_axes, listing = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.forget_builds_of("app.c")
    reader.follow_in_any_order(first_run, 0)
    assert {cell["metrics"]["energy"] for cell in reader.read().cells} == {-4351.54}
    reader.write("rankgrid.yaml", with_more_axes.text)
    reader.follow(listing, 0)


@runs(
    "gates.md#handling-bugs-that-you-cannot-fix-gates-and-known-failures 1",
    "gates.md#write-a-gate 1",
    "gates.md#check-that-your-gates-are-still-right 1",
)
def test_a_gate_and_its_audit(reader, examples):
    run, suite, audit = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(run, 0)
    reader.follow(audit, 0)


@pytest.mark.full
@runs(*(f"environments.md#testing-with-modules-spack-or-conda {number}" for number in (1, 2)))
def test_stacks_from_environments(reader, examples):
    need_programs("modulecmd")
    for stack in ("openmpi-5", "mpich-5.0.2"):
        conda_stack(stack)
    run, suite = examples
    (reader.dir / "envs").symlink_to(STACKS_DIR)
    reader.write("rankgrid.yaml", suite.text)
    reader.forget_builds_of("app.c")
    reader.follow_in_any_order(run, 0)


@runs("suite.md#leaving-cells-out 1")
def test_configs(reader, examples):
    run = reader.run_example(*examples, {"pass": 5})
    crossed = {(cell["axes"]["config"], cell["axes"]["mpi"]) for cell in run.select("crossed")}
    assert crossed == {("quick", "openmpi"), ("quick", "mpich"), ("large", "mpich")}


@runs("mpi-stacks.md#describing-a-stack 1")
def test_a_vendors_launcher(reader, examples):
    run = reader.run_example(*examples, {"pass": 2})
    assert {run.output(cell, "rank 1") for cell in run.cells} == {"rank 1\n"}


@runs("mpi-stacks.md#without-mpi 1")
def test_a_suite_with_and_without_mpi(reader, examples):
    reader.run_example(examples[0], {"pass": 5})


@runs("suite.md#the-level-of-mpi-checks 1")
def test_an_axis_of_mpi_checks(reader, examples):
    run = reader.run_example(*examples, {"pass": 6})
    levels = Counter(cell.get("mpi_checks") for cell in run.cells)
    assert levels == {None: 2, "strict": 2, "off": 2}


@runs(*(f"gates.md#declare-a-known-failure {number}" for number in (1, 2)))
def test_a_known_failure(reader, examples):
    suite, shown = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(shown, 0)
    run = reader.read()
    assert run.outcome(mpi="mpich", ranks=1) == ("xfail", "exit")


@runs("expressions.md#expressions 1", "expressions.md#expressions 2")
def test_expressions(reader, examples):
    suite, selection = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(selection, 0)
    chosen = {(c["axes"]["transport"], c["axes"]["ranks"]) for c in reader.read().cells}
    assert chosen == {("shm", "2"), ("shm", "4")}


@runs("applications.md#testing-applications 1")
def test_an_application_with_its_files_and_steps(reader, examples):
    run = reader.run_example(*examples, {"pass": 7})
    assert run.cell(mpi="mpich", ranks=4)["same_as"]["drag"]["value"] == 0.0271
    assert {cell["result_counts"]["pass"] for cell in run.select("solve")} == {1}
    assert not list(run.out.rglob("checkpoint.bin"))


@runs("applications.md#tables-as-curves 1")
def test_a_table_becomes_a_curve(project, examples):
    suite = project.write("rankgrid.yaml", examples[0].text)
    assert project.run().cell()["metrics"] == {"bcast_us[4]": 0.51, "bcast_us[4096]": 1.9}
    suite.write_text(examples[0].text.replace("unit: us", "max: 1"))
    message = project.run().cell()["message"]
    assert message == "metric bcast_us[4096] is 1.90, which is too high (max 1)"
    suite.write_text(examples[0].text.replace(r"(\S+)", r"\S+"))
    assert "rankgrid.yaml:6:" in (refusal := project.command("run").stderr)
    assert "rows needs two groups, the size and the number, but has 1" in refusal


@runs("applications.md#comparing-cells 1")
def test_comparing_cells(reader, examples):
    others = reader.run_example(*examples, {"pass": 6}).cell(mpi="mpich", ranks=4)["same_as"]
    assert others["energy"]["cell"] == "melt:mpi=mpich,ranks=1"
    assert others["pressure"]["cell"] == "melt:mpi=openmpi,ranks=1"


@runs(
    "expected-files.md#checking-output-against-a-stored-file 1",
    "expected-files.md#name-the-files 1",
    "expected-files.md#store-the-expected-output 1",
)
def test_expected_files(reader, examples):
    later, suite, first = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(first, 1, 0)
    reader.follow(later, 1)
    assert [cell["verdict"] for cell in reader.read(status=1).cells] == ["pass", "fail"]


@runs("import.md#import 1")
def test_import(reader, examples):
    need_programs("cmake", "ctest")
    reader.type("cmake -B build -DMPIEXEC_EXECUTABLE=mpiexec.mpich")
    reader.follow(*examples, 0, 0)
    assert [len(cell["ranks"]) for cell in reader.read().cells] == [2, 1]


@pytest.mark.full
@runs("import.md#discover 1")
def test_discover(reader, examples):
    need_programs("cmake", "ctest")
    run = reader.run_example(*examples, {"pass": 8})
    assert len(run.select("tests.halo", ranks=2)) == 4


@pytest.mark.full
@runs("crashes.md#a-crash 1", "crashes.md#a-hang 1", "crashes.md#a-sanitizers-report 1")
def test_a_crash_a_hang_and_a_sanitizer(reader, examples):
    for example in examples:
        reader.follow(example, 0, 1)


@pytest.mark.full
@runs(
    "deadlocks.md#find-a-deadlock-or-a-wrong-mpi-call 1",
    "deadlocks.md#wrong-calls-in-a-run-that-passes 1",
)
def test_a_wrong_tag_and_a_wrong_operator(reader, examples):
    reader.follow(examples[0], 0, 1)
    reader.follow(examples[1], 1)


@pytest.mark.full
@runs("gpus.md#test-on-gpus 1", "gpus.md#test-on-gpus 2")
def test_devices(reader, examples):
    suite, session = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(session, 0)
    assert {cell["proofs"]["device"] for cell in reader.read().select(gpu="shared")} == {"proven"}


@runs("devices.md#declared-devices 1")
def test_declared_devices(reader, examples):
    rest = 'axes: {gpu: [shared]}\ncases: {both: {command: "true", gpus: {per_rank: 2}}}'
    assert len(reader.run(examples[0].text + rest).cell()["gpu"]["devices"]) == 2


@runs("gpus.md#share-the-machine 1")
def test_a_lease_is_waited_for(reader, examples):
    ((line, shown),) = examples[0].commands
    with reader.start("lease", "--device", "0", "--", "./train", stdin=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == "training\n"
        with reader.start(*line.split()[1:]) as waiter:
            waiting = waiter.stderr.readline()
            holder.stdin.close()
            assert reader.finish(waiter).returncode == 0
    assert_shows(shown, waiting)


@runs("placement.md#bind-ranks-to-cores 1", "placement.md#bind-ranks-to-cores 2")
def test_placements(reader, examples):
    suite, session = examples
    reader.write("rankgrid.yaml", suite.text)
    ((line, shown),) = session.commands
    output = reader.type(line)
    run = reader.read()
    if int(run.cells[0]["facts"]["host.cores"]) == 2:
        assert_shows(shown, output)
    # Ranks cannot be bound to more cores than there are.
    for cell in run.cells:
        wanted = int(cell["axes"]["ranks"]) * (2 if cell["axes"]["placement"] == "spread" else 1)
        fits = wanted <= int(cell["facts"]["host.cores"])
        assert cell["verdict"] == ("pass" if fits else "skip")


@runs("placement.md#dry-runs 1", "placement.md#dry-runs 2")
def test_a_dry_run(reader, examples):
    suite, session = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(session, 1)


@runs("protocol.md#the-test-protocol 1")
def test_the_protocol(reader, examples):
    numbers = "int size = 1, bytes = 4096, right = 1; double microseconds = 2.5;"
    reader.write("say.c", f"#include <stdio.h>\nint main(void) {{ {numbers} {examples[0].text} }}")
    reader.type("cc -Wall -Werror say.c -o say")
    cell = reader.run("cases: {say: {command: '${suite.dir}/say'}}").cell()
    assert (cell["verdict"], cell["metrics"]) == ("pass", {"bcast_us[4096]": 2.5})
    assert [result["name"] for result in cell["results"]] == ["bcast"]


@pytest.mark.full
@runs("reference-programs.md#the-reference-programs 1", "reference-programs.md#system-files 1")
def test_the_reference_programs_by_hand(reader, examples):
    commands, system = examples
    (reader.dir / "kernels").symlink_to(SOURCE_DIR / "kernels")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    by_hand = Reader(reader.dir, reader.dir / "cache")
    by_hand.env |= as_root | {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}
    by_hand.env["CFLAGS"] = "-O0"  # which halves the build
    _, forces, broadcast = by_hand.follow(commands, 0, 0, 0)
    assert "energy = " in forces and "4194304" in broadcast and "@rankgrid" not in broadcast
    reader.write("two.txt", system.text)
    by_hand.type("mpirun -n 1 out/nonbonded --system two.txt --cutoff 3", 0, "energy = ...")


@runs("running.md#shards 1")
def test_shards(reader, examples):
    whole = reader.run(PLAIN_SUITE, out="last-night")
    reader.follow(*examples, 0, 0, 0)
    assert reader.read("whole").results["totals"] == whole.results["totals"]


@runs(
    "agents.md#agents-that-differ 1",
    "agents.md#agents-that-differ 2",
    "ci.md#jenkins-gitlab-and-github 1",
)
def test_agents_and_their_pipelines(reader, examples):
    suite, commands, pipelines = examples
    reader.write("rankgrid.yaml", suite.text)
    reader.follow(commands, 0, 0, 0, 1)
    (reader.dir / ".github/workflows").mkdir(parents=True)
    reader.follow(pipelines, 0, 0, 0)
    assert "gpu-v100" in (reader.dir / "Jenkinsfile").read_text()


@runs("ci.md#a-freestyle-job 1")
def test_a_freestyle_job(reader, examples):
    reader.suite(PLAIN_SUITE)
    reader.follow(*examples, 0, 0)
    assert len(reader.read().cells) == 8


@runs("report.md#plots 1", "report.md#markdown-and-csv 1")
def test_reports(reader, examples):
    plots, exports = examples
    for out in ("release-2.0", "nightly/41", "nightly/42", "rankgrid-out"):
        reader.run(PLAIN_SUITE, out=out)
    before = (reader.dir / "nightly/42/report.html").read_text()
    reader.follow(plots, 0)
    assert len((reader.dir / "nightly/42/report.html").read_text()) > len(before)
    reader.follow(exports, 0)
    assert "8 passed" in (reader.dir / "summary.md").read_text()
    assert len((reader.dir / "cells.csv").read_text().splitlines()) == 9


@runs(
    "cover.md#testing-a-large-matrix-in-few-cells 1",
    "cover.md#choose-how-much-to-cover 1",
    "explain.md#finding-out-when-a-test-fails 1",
)
def test_cover_and_explain(reader, examples):
    pairs, triples, explanation = examples
    reader.suite("""
        axes:
          solver:
            v5: {facts: {version: "5.2"}}
            v6: {facts: {version: "6.5"}}
            v7: {facts: {version: "7.0"}}
            v8: {facts: {version: "8.1"}}
          ranks: [1, 2, 4]
          mesh: [coarse, fine]
          precision: [single, double]
        cases:
          solve: {command: [sh, -c, 'case ${solver}:${ranks} in v[56]:[24]) exit 3; esac']}
    """)
    reader.follow(pairs, 1)
    assert_shows("cover 3: ... executed (100%), ...", reader.follow(triples, 0, 1)[1])
    reader.follow(explanation, 1, 0)


@runs("bisect.md#finding-the-commit-that-broke-a-test 1")
def test_bisect(reader, examples):
    reader.suite("cases: {sum: {command: 'sh ${suite.dir}/sum.sh'}}")
    git = "git -c user.name=A -c user.email=a@example.org"
    reader.type("git init -q")
    for subject, script in (
        ("Begin", "true"),
        ("Rename a variable", ":"),
        ("Unroll the loop", "false"),
        ("Add a comment", "false # slowly"),
    ):
        reader.write("sum.sh", script)
        reader.type(f"git add sum.sh && {git} commit -qm '{subject}'")
    reader.type("git tag v1.0 HEAD~3")
    reader.run()
    ((line, shown),) = examples[0].commands
    reader.type(line, 0, re.sub("[0-9a-f]{12}", "...", shown))


@runs("repro.md#reproduce-a-failure 1")
def test_repro(reader, examples):
    suite = """
        axes: {mpi: [mpich], ranks: [2], solver: {installed: {probe: {version: cat version}}}}
        builds: {app: {command: "${mpi.compiler} -g ${suite.dir}/halo.c -o halo", inputs: halo.c}}
        cases: {forces: {build: app, command: "${build.dir}/halo forces"}}
    """
    reader.write("version", "6.5")
    reader.run(suite, env={"OMP_STACKSIZE": "64M"})
    reader.write("version", "7.0")
    reader.follow(*examples, 1)


@runs(
    "timings.md#catching-a-slowdown 1",
    "release.md#deciding-on-a-release 1",
    "release.md#deciding-on-a-release 2",
)
def test_a_slowdown_is_found_and_a_release_refused(reader, examples):
    # The program reports its own time, which doubles once the second release's folder exists.
    reader.suite("""
        cases:
          step:
            cwd: .
            command: [sh, -c, 'test -d v2 && us=20; echo @rankgrid metric step $${us:-10} us']
    """)
    slowdown, policy, decision = examples
    reader.write("release.yaml", policy.text)
    for agent in ("volta", "plain"):
        reader.run(None, "--label", f"agent={agent}", out=agent)
    reader.follow(slowdown, 0, 1, 1)
    reader.follow(decision, 1)
    assert reader.read("v2", 1).outcome() == ("fail", "metric")


@runs("timings.md#a-fixed-bound 1")
def test_bounds_that_depend_on_the_cell(reader, examples):
    run = reader.run(
        "axes: {transport: [shm, tcp], system: {water: {facts: {energy: -4351.54}}}}\n"
        "cases:\n  t:\n    command: [echo, 'energy = -4351.54 latency: 30']\n"
        + textwrap.indent(examples[0].text, "    ")
    )
    assert run.outcome(transport="shm") == ("fail", "metric")
    assert run.outcome(transport="tcp") == ("pass", None)


@runs("release.md#a-fuller-policy 1")
def test_a_policy_asks_for_what_did_not_run(reader, examples):
    reader.write("release.yaml", examples[0].text)
    suite = """
        axes: {mpi: [openmpi], transport: [tcp], ranks: [2], cuda: [none]}
        builds: {app: {command: "${mpi.compiler} ${suite.dir}/app.c -o app", inputs: app.c}}
        cases: {solve: {build: app, command: "${build.dir}/app"}}
    """
    reader.run(suite, "--label", "agent=volta")
    decision = json.loads(
        reader.type("rankgrid qualify rankgrid-out --policy release.yaml --json", 1)
    )
    statuses = {check["name"]: check["status"] for check in decision["checks"]}
    assert (statuses["oldest CUDA"], statuses["TCP"]) == ("not met", "met")
