"""`bisect` on real histories."""

import signal

import pytest
from harness import is_alive, wait_until
from repository import Repository
from stacks import need_programs

full = pytest.mark.full

SCRIPTED = "rankgrid: 1\ncases:\n  check: {command: 'sh ${suite.dir}/check.sh'}\n"
COMPILED = """
    rankgrid: 1
    builds:
      app: {incremental: true, command: "make -f ${suite.dir}/Makefile VPATH=${suite.dir}"}
    cases:
      check: {build: app, command: "${build.dir}/app"}
"""
MAKEFILE = """
app: main.o steady.o
\tcc $^ -o $@
%.o: %.c
\techo $@ >> $(OUTSIDE)/compiled; cc -g -MMD -c $< -o $@
-include *.d
"""
CRASH = "void step(int *p) { *p = 1; }\nint main(void) { step(0); }\n"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def verdicts(answer):
    return {each["commit"]: each["verdict"] for each in answer["tested"]}


def test_a_crash_is_followed_over_moving_lines_and_commits_that_cannot_be_judged(repository):
    files = {"rankgrid.yaml": COMPILED, "Makefile": MAKEFILE, "steady.c": "int steady;"}
    good = repository.commit(files | {"main.c": "int main(void) {}"})
    unjudged = [repository.commit({"main.c": "int main(void) { return 3; }"}) for _ in range(2)]
    repository.commit({"main.c": "int main(void) { return 0; }"})
    first_bad = repository.commit({"main.c": CRASH})
    repository.commit({"main.c": "\n/* A line. */\n" + CRASH})
    repository.run()
    # The user is in the middle of other things, and a hook has set git's variables.
    repository.git("bisect", "start", "HEAD", good)
    repository.write("steady.c", "not C")
    hook = {"GIT_DIR": f"{repository.dir}/.git", "GIT_WORK_TREE": str(repository.dir)}

    answer = repository.bisect("check", good, env=hook)
    assert (answer["first_bad"], answer["candidates"]) == (first_bad, [first_bad])
    assert {verdicts(answer).get(commit) for commit in unjudged} - {None} == {"skipped"}
    # Once by the run, and once for all the commits.
    assert (repository.outside / "compiled").read_text().split().count("steady.o") == 2


@full
def test_a_range_is_called_a_range_and_a_stale_build_skips_no_commit(repository):
    files = {"rankgrid.yaml": COMPILED, "Makefile": MAKEFILE, "steady.c": "int steady;"}
    good = repository.commit(files | {"main.c": "int main(void) {}"})
    broken = repository.commit({"main.c": "int main(void) { oops }"})
    # After this, main.d asks for a header that the older commits lack.
    bad = repository.commit({"main.c": '#include "new.h"\n' + CRASH, "new.h": ""})
    repository.run()
    answer = repository.bisect("check", good, status=3)
    assert (answer["first_bad"], answer["candidates"]) == (None, [broken, bad])
    done = repository.command("bisect", "rankgrid-out", "check", "--good", good)
    assert "is not known; it is one of these 2" in done.stdout
    assert "does not build: the build app failed: main.c:1:" in done.stdout


@full
def test_a_build_that_fails_before_its_tests_are_known(tmp_path):
    need_programs("cmake", "ctest")
    repository = Repository(tmp_path, "my projects/halo")
    repository.suite("""
        builds: {all: {incremental: true, command: [cmake, "${suite.dir}"]}}
        cases: {tests: {build: all, discover: {ctest: "${build.dir}"}}}
    """)
    lists = "project(halo NONE)\nenable_testing()\nadd_test(NAME red COMMAND false)\n"
    good = repository.commit({"CMakeLists.txt": lists})
    first_bad = repository.commit({"CMakeLists.txt": lists + "oops()"})
    repository.commit({"CMakeLists.txt": lists + "\noops()"})
    repository.run()
    assert repository.bisect("tests", good)["first_bad"] == first_bad


@pytest.mark.parametrize(
    "kind", ["untracked", *(pytest.param(k, marks=full) for k in ("ignored", "newer"))]
)
def test_a_suite_in_a_subfolder_that_the_good_commit_lacks(repository, kind):
    good = repository.commit({"value": "1"})
    first_bad = repository.commit({"value": "2"})
    files = {
        "qa/mpi/rankgrid.yaml": SCRIPTED,
        "qa/mpi/check.sh": '. "${0%/*}/more/library.sh"',
        "qa/mpi/more/library.sh": 'grep -q 1 "$WORKSPACE/value"',
    }
    for name, text in files.items():
        repository.write(name, text)
    repository.commit({"ignored": {".gitignore": "qa"}, "newer": files}.get(kind))
    repository.env["WORKSPACE"] = str(repository.dir)
    repository.run(None, "qa/mpi")
    assert repository.bisect("check", good)["first_bad"] == first_bad


@full
def test_each_commit_has_its_own_suite_where_that_has_the_cell(repository):
    good = repository.commit({"rankgrid.yaml": "rankgrid: 1\ncases: {other: {command: 'false'}}"})
    repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": 'test "$1" != fast || test ! "$ON"'})
    first_bad = repository.commit({"rankgrid.yaml": SCRIPTED.replace(".sh", ".sh fast")})
    repository.commit()
    site = repository.outside / "site.yaml"
    site.write_text("axes: {machine: {here: {env: {'ON': '1'}}}}")
    repository.run(None, "--site", site)
    # The recorded suite stands in at the good commit, with a script that comes from the checkout.
    answer = repository.bisect("check", good, status=3)
    assert "the cell already fails" in answer["error"]
    assert repository.bisect("check", "HEAD~2")["first_bad"] == first_bad


@full
def test_submodules_follow_each_commit_without_their_origin(repository, tmp_path):
    inner, library = Repository(tmp_path, "inner"), Repository(tmp_path, "library")
    inner.commit({"value": "1"})
    library.git("submodule", "add", "../inner")
    library.commit()
    check = 'cd "${0%/*}"; test ! -e lib/.git || grep -q 1 lib/inner/value'
    good = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": check})
    repository.git("submodule", "add", str(library.dir), "lib")
    repository.git("submodule", "update", "--init", "--recursive")
    repository.commit()
    for each in (inner, library):
        each.dir.rename(each.dir.with_suffix(".gone"))
    Repository(tmp_path, "project/lib/inner").commit({"value": "2"})
    Repository(tmp_path, "project/lib").git("commit", "-qam", "Update")
    repository.git("add", "lib")
    first_bad = repository.commit()
    repository.commit()
    repository.run()
    assert repository.bisect("check", good)["first_bad"] == first_bad


@full
@pytest.mark.parametrize("clone", ["--depth=4", "--filter=blob:none"])
def test_shallow_and_partial_clones_with_a_fault_on_a_merged_branch(repository, tmp_path, clone):
    repository.commit()
    good = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": "true"})
    first_bad = repository.commit({"check.sh": "false"})
    repository.git("checkout", "-qb", "trunk", good)
    later_good = repository.commit({"other": ""})
    repository.git("merge", "-q", "--no-edit", first_bad)
    repository.git("config", "uploadpack.allowFilter", "true")
    repository.git("clone", "-q", clone, "--single-branch", f"file://{repository.dir}", "../copy")
    copy = Repository(tmp_path, "copy")
    copy.env.pop("GIT_NO_LAZY_FETCH", None)
    copy.run()
    assert copy.bisect("check", later_good)["first_bad"] == first_bad


# It fails in each fourth of all the runs; or, once the file `luck` exists, in all but one.
FLAKY = """
    echo >> "$OUTSIDE/runs"
    test $(($(wc -l < "$OUTSIDE/runs") % 4)) != 1
"""
LUCKY_ONCE = 'test ! -e "$OUTSIDE/luck" && touch "$OUTSIDE/luck"'


@full
@pytest.mark.parametrize("scripts", [[FLAKY] * 6, ["false", LUCKY_ONCE, "false", "false"]])
def test_a_pass_by_chance_does_not_move_the_answer(repository, scripts):
    good = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": "true"})
    first_bad, *_ = [repository.commit({"check.sh": script}) for script in scripts]
    repository.run()
    answer = repository.bisect("check", good)
    assert answer["first_bad"] == first_bad
    assert "the cell is flaky" in answer["notes"][0]


@full
def test_a_slowdown_is_found_and_a_smaller_step_is_passed_over(repository):
    suite = SCRIPTED.replace("'}", r"', metrics: {latency: {match: 'took (\S+)', unit: us}}}")
    good = repository.commit({"rankgrid.yaml": suite, "check.sh": "echo took 100"})
    repository.run(None, "--repeat", "8", out="../before")
    commits = [repository.commit({"check.sh": f"echo took {n}"}) for n in (140, 140, 200, 200)]
    repository.run(None, "--repeat", "8", "--baseline", "../before", "--floor", "1h")
    answer = repository.bisect("check", good, "--floor", "1h")
    assert (answer["first_bad"], answer["metric"]) == (commits[2], "latency")
    assert "60% of the way from 100 to 200" in answer["notes"][0]
    level = repository.bisect("check", commits[2], "--floor", "1h", status=3)
    assert "no slowdown" in level["error"]


def test_ends_that_will_not_do(repository):
    old = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": "exit 2"})
    failing = repository.commit({"check.sh": "false"})
    repository.commit()
    repository.run()
    for ends, status, message in (
        ([], 2, "it needs --good"),
        (["--good", "nowhere"], 2, "has no commit 'nowhere'"),
        (["--good", "HEAD"], 2, "is itself the bad commit"),
        (["--good", "HEAD", "--bad", old], 2, "comes after the bad commit"),
        (["--good", failing], 3, f"at the good end, {failing[:12]}, the cell already fails"),
        (["--good", old], 3, "fails in another way: the program exited with status 2"),
    ):
        done = repository.command("bisect", "rankgrid-out", "check", *ends)
        assert (done.returncode, done.stdout) == (status, "")
        assert message in done.stderr


@full
def test_a_bad_end_that_passes_is_not_believed(repository):
    good = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": "true"})
    repository.commit()
    repository.write("check.sh", "false")
    repository.run()
    kept = repository.outside / "kept"
    answer = repository.bisect("check", good, "--out", kept, status=3)
    assert "the cell passes in 48 of 48 runs" in answer["error"]
    assert list(kept.glob("1-*/report.html"))


@full
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_leaves_nothing(repository, sent):
    waits = 'echo $$ > "$OUTSIDE/pid.part"; mv "$OUTSIDE/pid.part" "$OUTSIDE/pid"; exec sleep 300'
    first = repository.commit({"rankgrid.yaml": SCRIPTED, "check.sh": waits})
    good = repository.commit({"check.sh": "true"})
    first_bad = repository.commit({"check.sh": "false"})
    repository.run()
    before = repository.snapshot()
    process = repository.start("bisect", "rankgrid-out", "check", "--good", first)
    noted = repository.outside / "pid"
    wait_until(noted.exists)
    process.send_signal(sent)
    done = repository.finish(process)
    assert repository.snapshot() == before
    if sent == signal.SIGINT:
        assert (done.returncode, repository.leftovers()) == (130, [])
    wait_until(lambda: not is_alive(int(noted.read_text())))
    assert repository.bisect("check", good)["first_bad"] == first_bad
