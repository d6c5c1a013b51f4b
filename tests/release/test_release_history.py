"""--history and `rankgrid history`, over simulated nights in a git repository."""

import gzip
import json
import shutil
import signal
import subprocess

import jsonschema
import pytest
from harness import Project, Run, wait_until
from manual.examples import EXAMPLES
from manual.test_manual_examples import assert_shows
from stacks import BUILD_DIR, SOURCE_DIR, need_programs

SUITE = """
    name: md
    axes:
      blas: {openblas: {probe: {version: cat blas.txt}}}
    cases:
      halo: {command: "sh ${suite.dir}/test.sh halo"}
      pme: {command: "sh ${suite.dir}/test.sh pme"}
      unit: {command: "sh ${suite.dir}/test.sh unit"}
      fft: {command: "sh ${suite.dir}/test.sh fft"}
"""
# What fails is in broken.txt, which is tracked, and in weather.txt, which is not.
TEST = """
    here=$(dirname "$0")
    fails() { cat "$here/broken.txt" "$here/weather.txt" | grep -qx "$1"; }
    if [ "$1" = unit ]; then
        for name in Gather Spread; do
            if fails $name; then verdict=fail; else verdict=pass; fi
            echo "@rankgrid result $verdict $name"
        done
    elif fails "$1 once" && mkdir "$here/tried" 2>/dev/null; then
        echo "error: lost a message"; exit 1
    elif fails "$1"; then
        echo "error: $1 is wrong"; exit 1
    fi
"""
TIMED = """
    name: md
    axes: {size: [1, 16]}
    cases:
      force: {command: "cat ${suite.dir}/metric.txt"}
"""


class Checkout(Project):
    def git(self, *words):
        who = {"NAME": "a", "EMAIL": "a@example.org", "DATE": "2027-01-01T00:00:00Z"}
        env = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
        env |= {"GIT_CONFIG_GLOBAL": str(self.dir / "none"), "PATH": self.env["PATH"]}
        return subprocess.check_output(["git", *words], cwd=self.dir, env=env, text=True).strip()

    def commit(self, *broken, weather=()):
        self.write("broken.txt", "".join(f"{name}\n" for name in broken))
        self.weather(*weather)
        self.git("add", "broken.txt")
        self.git("commit", "-q", "--allow-empty", "-m", "work")
        return self.git("rev-parse", "HEAD")

    def weather(self, *broken):
        self.write("weather.txt", "".join(f"{name}\n" for name in broken))
        shutil.rmtree(self.dir / "tried", ignore_errors=True)

    def night(self, *args, **options):
        return self.run(None, "--history", "nightly", *args, **options)

    def report(self, *args, out):
        return self.collect(self.start("report", *args, "--history", "nightly"), out)

    def told(self, *args, folder="nightly"):
        done = self.command("history", folder, "--json", *args)
        assert (done.returncode, done.stderr) == (0, "")
        cells = json.loads(done.stdout)["cells"]
        return {cell["id"].removesuffix(":blas=openblas"): cell for cell in cells}


def checkout_in(folder):
    checkout = Checkout(folder, BUILD_DIR / "test-cache")
    checkout.suite(SUITE)
    checkout.write("test.sh", TEST)
    checkout.write("blas.txt", "0.3.21")
    checkout.git("init", "-q", "--object-format=sha1")
    return checkout


@pytest.fixture
def checkout(tmp_path):
    return checkout_in(tmp_path)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The checkout, and the commit and the run of each of five nights."""
    checkout = checkout_in(tmp_path_factory.mktemp("nights"))
    commits, runs = [], []
    for broken, weather in [
        ((), ()),
        ((), ("halo once",)),
        (("pme", "Gather"), ()),
        (("pme", "Gather", "Spread"), ("halo once",)),
    ]:
        commits.append(checkout.commit(*broken, weather=weather))
        runs.append(checkout.night("--retries", "1", out=f"night-{len(commits)}"))
    checkout.weather("fft")
    checkout.write("blas.txt", "0.3.26")
    return checkout, commits, [*runs, checkout.night("--retries", "1")]


def test_each_failure_is_told_in_the_console_and_in_junit(nights):
    _, commits, runs = nights
    short = [commit[:12] for commit in commits]
    for night, case, sentence in [
        (2, "pme", f"new: last passed at commit {short[1]}"),
        (3, "pme", f"failing since commit {short[2]} (2 runs); last passed at commit {short[1]}"),
        (3, "unit", "; new in it: Spread"),
        (4, "fft", "the code did not change, but blas.version went from 0.3.21 to 0.3.26"),
    ]:
        run = runs[night]
        assert sentence in run.stdout
        assert sentence in run.testcase(run.cell(case)).result[0].text
    assert f"history of Spread: new: it did not fail at commit {short[2]}" in runs[3].stdout
    assert f"history of Gather: failing since commit {short[2]} (2 runs)" in runs[3].stdout
    for text in (runs[3].stdout, (runs[3].out / "junit.xml").read_text()):
        assert "flaky in 2 of the last 4 runs" in text
    assert f"rankgrid bisect night-3 pme:blas=openblas --good {short[1]}\n" in runs[2].stdout
    assert "rankgrid bisect" not in runs[4].stdout
    assert (runs[0].status, "history" in runs[0].stdout) == (0, False)


def test_the_folder_keeps_what_was_said(nights):
    checkout, commits, runs = nights
    past = runs[4].cell("unit")["past"]
    assert (past["verdicts"], past["tests"]["Spread"]["verdicts"]) == ("ppFFF", "pppFF")
    assert past["commits"] == [commit[:12] for commit in [*commits, commits[-1]]]
    copy = checkout.collect(checkout.start("report", "rankgrid-out", "--out", "copy"), "copy")
    assert copy.cell("unit")["past"] == past
    schema = json.loads((SOURCE_DIR / "schemas/results.schema.json").read_text())
    jsonschema.validate(copy.results, schema)


def test_the_command_tells_the_same(nights):
    checkout, commits, _ = nights
    fields = ("verdict", "red_since", "last_green", "runs", "flaky_runs")
    assert {name: [cell[field] for field in fields] for name, cell in checkout.told().items()} == {
        "halo": ["pass", None, commits[3], 5, 2],
        "pme": ["fail", commits[2], commits[1], 5, 0],
        "unit": ["fail", commits[2], commits[1], 5, 0],
        "fft": ["fail", commits[3], commits[3], 5, 0],
    }


def test_the_manual(nights):
    checkout, _, runs = nights
    ((_, shown),) = EXAMPLES["history.md#history 1"].commands
    assert_shows(shown, runs[4].stdout)
    ((line, shown),) = EXAMPLES["history.md#the-whole-history 1"].commands
    assert_shows(shown, checkout.command(*line.split()[1:]).stdout)


@pytest.mark.full
def test_reports_make_the_same_history_in_any_order_and_twice(nights):
    checkout, _, runs = nights
    for run in (*reversed(runs), runs[2]):
        checkout.command("report", run.out, "--out", "again", "--history", "rebuilt")
    assert checkout.told(folder="rebuilt") == checkout.told()
    again = Run(checkout.dir / "again", 1)
    assert again.cell("pme")["past"] == runs[2].cell("pme")["past"]


@pytest.mark.full
def test_parts_of_runs_count_only_for_their_cells(checkout):
    first = checkout.commit("pme")
    checkout.night()
    checkout.commit("pme")
    checkout.night("-k", "halo")
    shards = [
        checkout.start("run", "--history=nightly", f"--shard={i}/2", f"--out=shard-{i}")
        for i in (1, 2)
    ]
    assert sorted(checkout.finish(shard).returncode for shard in shards) == [0, 1]
    merged = checkout.report("shard-1", "shard-2", "--out", "merged", out="merged")
    assert f"failing since commit {first[:12]} (2 runs)" in merged.stdout
    checkout.night("--history-read-only")
    assert {name: cell["runs"] for name, cell in checkout.told().items()} == {
        "halo": 3, "pme": 2, "unit": 2, "fft": 2,
    }  # fmt: skip


@pytest.mark.full
def test_failed_is_a_retry_unless_the_code_was_mended(checkout):
    broken = checkout.commit("pme", weather=["halo"])
    checkout.night()
    checkout.weather()
    again = checkout.night("--failed")
    assert [again.cell(case)["past"]["kind"] for case in ("halo", "pme")] == ["flaky", "new"]
    mended = checkout.commit()
    assert checkout.night("--failed").cell("pme")["past"]["kind"] == "fixed"
    told = checkout.told()
    assert (told["halo"]["runs"], told["halo"]["flaky_runs"]) == (1, 1)
    assert (told["pme"]["last_green"], told["pme"]["flaky_runs"]) == (mended, 0)
    assert (told["fft"]["last_green"], told["fft"]["runs"]) == (broken, 1)


@pytest.mark.full
def test_a_build_that_breaks_again_is_new_again(checkout):
    need_programs("ctest")
    checkout.suite("""
        axes: {ranks: [1], mode: [a]}
        builds:
          app:
            steps:
              - sh -c '! grep build ${suite.dir}/broken.txt'
              - cp ${suite.dir}/CTestTestfile.cmake .
        cases: {tests: {build: app, discover: {ctest: "${build.dir}"}}}
    """)
    checkout.write("CTestTestfile.cmake", 'add_test(one "/bin/true")')
    commits = []
    for broken in (["build"], [], ["build"]):
        commits.append(checkout.commit(*broken))
        run = checkout.night()
    assert f"history: new: last passed at commit {commits[1][:12]}" in run.stdout
    assert [cell["verdicts"] for cell in checkout.told().values()] == ["EpE", "p"]


@pytest.mark.full
def test_an_interrupted_cell_is_neither_red_nor_green(checkout):
    checkout.commit("pme")
    checkout.night()
    checkout.write("test.sh", 'touch "$(dirname "$0")/started"; exec sleep 600')
    process = checkout.start("run", "--history", "nightly")
    wait_until((checkout.dir / "started").exists)
    process.send_signal(signal.SIGTERM)
    assert checkout.collect(process).status == 128 + signal.SIGTERM
    assert {(cell["runs"], cell["retired"]) for cell in checkout.told().values()} == {(1, False)}


def test_agents_have_their_own_pasts(checkout):
    for _ in range(2):
        checkout.commit()
        for agent, weather in (("volta", ["pme"]), ("plain", [])):
            checkout.weather(*weather)
            checkout.run(None, "-k", "pme", "--label", f"agent={agent}", out=agent)
        merged = checkout.report("volta", "plain", "--out", "merged", out="merged")
    assert {cell["labels"]["agent"]: cell["past"]["verdicts"] for cell in merged.cells} == {
        "volta": "FF",
        "plain": "pp",
    }
    assert checkout.told("--agent", "volta")["pme"]["flaky_runs"] == 0

    checkout.run(None, "-k", "pme", "--label", "agent=plain", "--label", "os=el9", out="other")
    done = checkout.command("report", "plain", "other", "--out=merged", "--history=nightly")
    assert (done.returncode, "give each a label agent=NAME" in done.stderr) == (3, True)


def test_a_slowdown_stays_red_until_it_is_mended_or_accepted(checkout):
    checkout.suite(TIMED)

    def night(microseconds, repeat=6):
        checkout.write("metric.txt", f"@rankgrid metric step {microseconds} us\n")
        commit = checkout.commit()[:12]
        return commit, checkout.night(f"--repeat={repeat}", "--floor=1h")

    reference, _ = night(100)
    assert night(103)[1].status == 0
    since, crept = night(106)
    cell = crept.cell(size=1)
    assert (cell["verdict"], cell["cause"]) == ("fail", "metric")
    assert f"slower than at commit {reference}: step went from 100 to 106 us" in cell["message"]
    _, still = night(106, repeat=1)
    assert f"slower since commit {since} (2 runs)" in still.stdout
    assert night(101)[1].cell(size=1)["past"]["kind"] == "fixed"

    _, slow = night(150)
    accept = slow.cell(size=1)["message"].partition("To accept that: rankgrid ")[2]
    done = checkout.command(*accept.replace("'", "").split())
    assert done.stdout.startswith("accepted: force:size=1, as at commit")
    for run in (checkout.report("rankgrid-out", out="rankgrid-out"), night(150)[1]):
        assert [cell["verdict"] for cell in run.cells] == ["pass", "fail"]
        assert "kind" not in run.cell(size=1)["past"]
    assert len(list(checkout.dir.glob("nightly/v1/*.reference.gz"))) == 2


def test_a_slowdown_turns_red_without_repeat(checkout):
    checkout.suite(TIMED.replace("[1, 16]", "[1]"))
    commits = []

    def night(microseconds):
        checkout.write("metric.txt", f"@rankgrid metric step {microseconds} us\n")
        commits.append(checkout.commit()[:12])
        return checkout.night("--floor=1h")

    steps = [100, 101, 99, 100, 102, 130, 131, 129]
    *calm, first, second, third = map(night, steps)
    assert not any("reference" in run.stdout for run in calm)
    assert [run.status for run in (first, second, third)] == [0, 0, 1]
    assert "step went from 100 to 130 us, +30.0%; runs: 5 and 1" in first.stdout
    assert f"new: slower since commit {commits[5]} (3 runs)" in third.stdout
    assert f"force:size=1 --good {commits[4]}" in third.stdout
    assert third.cell()["past"]["timings"] == {"step": steps}
    assert "Timings over the last runs" in (third.out / "report.html").read_text()
    assert checkout.report("rankgrid-out", "--floor=1h", "--out=again", out="again").status == 1

    assert night(112).status == 1
    checkout.command("history", "nightly", "--accept")
    assert night(112).status == 0


@pytest.mark.full
def test_merged_shards_retire_a_removed_cell(checkout):
    def night(*shards):
        checkout.commit("pme")
        for i in shards:
            checkout.run(None, f"--shard={i}/2", out=f"shard-{i}")
        checkout.report(*(f"shard-{i}" for i in shards), "--out=merged", out="merged")
        return [name for name, cell in checkout.told().items() if cell["retired"]]

    assert night(1, 2) == []
    checkout.suite(SUITE.replace("pme: {", "# pme: {"))
    assert night(1) == []
    assert night(1, 2) == ["pme"]
    assert checkout.command("history", "nightly").stdout.startswith("md: 3 runs")


@pytest.mark.full
def test_explain_proposes_to_know_only_the_tests_that_failed(checkout):
    checkout.commit("Gather")
    checkout.night("-k", "unit")
    proposal = checkout.command("explain", "rankgrid-out").stdout.partition("known:")[2]
    with (checkout.dir / "rankgrid.yaml").open("a") as suite:
        suite.write("\nknown:" + proposal.partition("\n\n")[0])
    assert checkout.night("-k", "unit").cell()["verdict"] == "xfail"
    checkout.commit("Gather", "Spread")
    assert checkout.night("-k", "unit").cell()["verdict"] == "fail"


@pytest.mark.full
def test_a_damaged_file_costs_only_its_own_run(checkout):
    checkout.commit("pme")
    for _ in range(3):
        checkout.night("-k", "pme")
    cut, later, _ = sorted(checkout.dir.glob("nightly/v1/*"))
    cut.write_bytes(cut.read_bytes()[:-9])
    later.write_bytes(gzip.compress(b'{"format": 2}\n'))
    run = checkout.night("-k", "pme")
    assert f"{cut.name} is damaged" in run.stderr
    assert f"{later.name} is not of format 1" in run.stderr
    assert run.cell()["past"]["verdicts"] == "FF"


def test_an_empty_or_missing_folder(checkout):
    (checkout.dir / "empty").mkdir()
    assert checkout.told(folder="empty") == {}
    done = checkout.command("history", "absent")
    assert (done.returncode, done.stdout) == (0, "The history has no run yet.\n")
    assert "there is no folder absent" in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run --history blas.txt", "--history: cannot read blas.txt/v1: Not a directory"),
        ("run --history rankgrid-out/h", "lies in the output folder"),
        ("run --history a --history b", "a run has one history"),
        ("run --history-read-only", "no effect without --history"),
        ("history blas.txt", "Not a directory"),
    ],
)
def test_a_wrong_folder_is_refused_before_anything_runs(checkout, line, words):
    done = checkout.command(*line.split())
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert not (checkout.dir / "rankgrid-out").exists()
