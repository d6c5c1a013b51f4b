"""`import meson`: the suite must give the verdicts that Meson itself gives."""

import json
import subprocess

import pytest

BUILD = r"""
    project('demo')
    sh = find_program('sh')
    env = environment({'A': '1 ${x}'})
    env.prepend('PATH', '/new')
    env.append('A', '2', separator: '+')
    test('passes', sh, args: ['-c', 'test -f build.ninja'], suite: 'quick', is_parallel: false)
    test('fails', sh, args: ['-c', 'exit 1'])
    test('skips', sh, args: ['-c', 'exit 77'], should_fail: true)
    test('errs', sh, args: ['-c', 'exit 99'], should_fail: true)
    test('should-fail', sh, args: ['-c', 'exit 1'], should_fail: true)
    test('should-fail-crashes', sh, args: ['-c', 'kill -SEGV $$'], should_fail: true)
    test('should-fail-passes', sh, args: ['-c', 'true'], should_fail: true)
    test('slow', sh, args: ['-c', 'exec sleep 30'], timeout: 1)
    test('folder', sh, args: ['-c', 'test -f meson.build'], workdir: meson.project_source_root())
    test('variables', sh, args: ['-c', 'test "$A,${PATH%%:*}" = "1 \\${x}+2,/new"'], env: env)
    test('tap', sh, args: ['-c', 'echo 1..2; echo ok; echo not ok'], protocol: 'tap')
    test('tap-skips', sh, args: ['-c', 'echo "1..0 # SKIP"'], protocol: 'tap')
    test('two', find_program('mpiexec.mpich'), args: ['-n', '2', 'sh', '-c', 'test $PMI_SIZE = 2'])
    test('set-up', sh, args: ['-c', 'test $SET,$WRAPPED = 1,2 && test $MALLOC_PERTURB_ -gt 0'])
    test('left-out', sh, args: ['-c', 'false'], suite: 'long')
    add_test_setup('checked', is_default: true, timeout_multiplier: 1, env: {'SET': '1'},
      exe_wrapper: ['env', 'WRAPPED=2'], exclude_suites: 'long')
"""
WORDS = {"OK": "pass", "EXPECTEDFAIL": "pass", "SKIP": "skip", "ERROR": "error"}


def test_the_verdicts_are_mesons(project, both_mpis):
    project.write("meson.build", BUILD)
    subprocess.run(["meson", "setup", "build"], cwd=project.dir, check=True)
    own = subprocess.Popen(["meson", "test", "-C", "build", "--logbase", "own"], cwd=project.dir)
    done = project.command("import", "meson", "build")
    assert (done.returncode, done.stderr) == (0, "")
    project.write("rankgrid.yaml", done.stdout)
    run = project.run()
    own.wait(timeout=120)
    (log,) = (project.dir / "build/meson-logs").glob("own*.json")
    results = [json.loads(line) for line in log.read_text().splitlines()]
    assert {cell["case"]: cell["verdict"] for cell in run.cells} == {
        result["name"].split()[-1].removeprefix("demo:"): WORDS.get(result["result"], "fail")
        for result in results
    } | {"left-out": "skip"}
    assert len(run.cell("two", mpi="mpich", ranks=2)["ranks"]) == 2
    assert [cell["case"] for cell in project.listed("--only", '"quick" in tags')] == ["passes"]


@pytest.mark.parametrize(
    ("release", "inherited", "options"),
    [
        pytest.param("1.2.3", {}, "", marks=pytest.mark.full),
        ("1.3.0", {}, "halt_on_error=1:abort_on_error=1:print_summary=1:print_stacktrace=1"),
        pytest.param(
            "1.3.0", {"UBSAN_OPTIONS": "verbosity=0"}, "verbosity=0", marks=pytest.mark.full
        ),
    ],
)
def test_sanitizers_halt_as_under_the_builds_meson(project, release, inherited, options):
    """The release is written into the list of tests, where Meson records its own."""
    project.write("meson.build", "project('p')\ntest('t', find_program('env'))")
    subprocess.run(["meson", "setup", "build"], cwd=project.dir, check=True)
    listing = project.dir / "build/meson-private/meson_test_setup.dat"
    pickled = listing.read_bytes()
    own = subprocess.check_output(["meson", "--version"]).strip()
    assert own in pickled
    listing.write_bytes(pickled.replace(own, release.encode().ljust(len(own))))
    project.env.pop("UBSAN_OPTIONS", None)
    run = project.run("cases: {tests: {discover: {meson: build}}}", env=inherited)
    variables = dict(line.partition("=")[::2] for line in run.output(run.cell()).splitlines())
    assert variables.get("UBSAN_OPTIONS", "") == options


@pytest.mark.full
def test_only_what_was_built_for_the_other_machine_runs_under_its_emulator(project):
    project.write("main.c", '#include <stdlib.h>\nint main(void) { return !getenv("EMULATED"); }')
    project.write(
        "cross.ini",
        """
        [binaries]
        c = 'cc'
        exe_wrapper = ['env', 'EMULATED=1']
        [properties]
        needs_exe_wrapper = true
        [host_machine]
        system = 'linux'
        cpu_family = 'arm'
        cpu = 'arm'
        endian = 'little'
        """,
    )
    project.write(
        "meson.build",
        """
        project('p', 'c')
        program = executable('program', 'main.c')
        test('program', program)
        script = 'test -z "$EMULATED" && $MESON_EXE_WRAPPER "$0"'
        test('script', find_program('sh'), args: ['-c', script, program])
        """,
    )
    for words in ("setup build --cross-file cross.ini", "test -C build"):
        subprocess.run(["meson", *words.split()], cwd=project.dir, check=True)
    run = project.run("cases: {tests: {discover: {meson: build}}}")
    assert [cell["verdict"] for cell in run.cells] == ["pass", "pass"], run.stdout
