"""report.html in headless Chromium, as a file and under Jenkins's policy."""

import importlib.util
import json
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.request import urlopen

import pytest
from conftest import CACHE
from deadlocks import add_deadlocks, receive, wait
from harness import Project, mpi_builds
from large_run import multiply
from stacks import need, need_programs

HOSTILE = "</pre></script>--><img src=x onerror=\"document.title='ran'\">&amp; {{style}}"
SUITE = r"""
    name: "<b>halo</b>"
    axes:
      solver: {old: {facts: {version: "6.5"}}, new: {facts: {version: "7.0"}}}
      mesh: [coarse, "<i>fine & 50%"]
    cases:
      exchange:
        command: [sh, -c, 'cat "$1" >&2; test $0 = new', "${solver}", "${suite.dir}/hostile"]
      gated: {over: [solver], command: "true"}
    gates:
      - name: solver-minimum
        when: case == "gated"
        require: solver.version >= "7.0"
        reason: older ones crash
        ticket: "javascript:alert(1)"
"""
TIMED = r"""
    axes: {mpi: [mpich], link: [shm, tcp], ranks: [1, 2], gpu: [shared]}
    devices: {count: 1}
    cases:
      timed:
        over: [link]
        command:
          - sh
          - -c
          - for n in 0 8 4096; do echo "@rankgrid metric ping_us[$n] $(($n + $COST)) us"; done
      scaled:
        over: [mpi, ranks, gpu]
        command: [sh, -c, 'echo "@rankgrid metric step $((8 / $0)) ms"', "${ranks}"]
      fragile: {over: [], command: [sh, -c, 'test $COST = 1']}
"""
ENTER, ESCAPE, TAB, RIGHT, DOWN = "\ue007", "\ue00c", "\ue004", "\ue014", "\ue015"


@pytest.fixture(scope="module")
def chromium():
    need_programs("chromium", "chromedriver")
    need(importlib.util.find_spec("selenium"), "selenium")
    from browser import Browser

    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    chromium.emulate()
    return chromium


@pytest.fixture
def jenkins(chromium):
    from browser import served_by_jenkins

    return served_by_jenkins


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("with blanks"), CACHE)
    (project.dir / "hostile").write_bytes(b"\xff\x1b[31m\n" + HOSTILE.encode() + b"\n")
    return project.run(SUITE)


def address(run, fragment=""):
    return f"{(run.out / 'report.html').as_uri()}#{fragment}"


def test_the_first_screen_has_the_verdict_the_cause_and_the_matrix(browser, run, tmp_path):
    browser.open((tmp_path / shutil.copy(run.out / "report.html", tmp_path)).as_uri())
    assert browser.text("h1") == "✗ Failed <b>halo</b>"
    assert browser.texts("#totals > *") == ["✗ 2 failed", "✓ 3 passed", "– 1 skipped"]
    assert browser.text(".condition") == 'case == "exchange" and solver.version < "7.0"'
    assert browser.texts("#map tbody th") == ["exchange", "gated"]
    assert browser.texts("#map thead th")[:2] == ["solver=old", "solver=old mesh=coarse"]
    assert sorted(browser.texts("#map a")) == sorted("✗✗✓✓✓–")
    for part in ("#causes", "#map"):
        assert browser.find(part).rect["y"] + browser.find(part).rect["height"] < 900
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
    assert browser.errors() == []


def test_a_cover_has_its_coverage_a_small_map_and_a_guess(browser, project, run):
    suite = """
        axes: {a: [1, 2, 3], b: [1, 2, 3], c: [1, 2, 3], d: [1, 2, 3]}
        cases: {t: {command: [sh, -c, 'exit $((${a} - 1))']}}
        """
    cover = project.run(suite, "--cover", "2")
    browser.open(address(cover))
    assert browser.texts(".runs .aside")[-1] in cover.stdout
    assert "54" in browser.texts(".runs .aside")[-1]
    assert sorted(browser.texts("#map tbody td")) == sorted("✗✗✗✗✗✗✓✓✓")
    guesses = browser.texts(".cause .guess")
    assert len(guesses) == 2 and all("rankgrid explain" in guess for guess in guesses)
    assert browser.texts(".cause summary") == []
    choices = browser.evaluate("[...document.querySelectorAll('option')].map((o) => o.text)")
    assert "any failure signature" in choices and "cell.signature" not in " ".join(choices)
    project.command("report", cover.out, "--markdown", "summary.md")
    assert "a guess from the cells that ran" in (project.dir / "summary.md").read_text()

    answer = json.loads(project.command("explain", cover.out, "--json").stdout)
    for _ in range(2):
        browser.open(address(cover))
        assert browser.texts(".condition") == [group["when"] for group in answer["groups"]]
        assert browser.texts(".cause .guess") == []
        assert browser.texts(".cause summary") == ["An entry for the suite"] * 2
        assert f"ran {answer['further']['run']} further cells" in browser.text("#answer")
        assert browser.errors() == []
        project.command("report", cover.out, "--markdown", "summary.md")
    assert "a guess" not in (project.dir / "summary.md").read_text()
    with (cover.out / "journal.jsonl").open("a") as journal:
        print(json.dumps(cover.cells[-1] | {"event": "result", "verdict": "error"}), file=journal)
    project.command("report", cover.out)
    assert 'id="answer"' not in (cover.out / "report.html").read_text()

    browser.open(address(run))
    assert browser.texts(".cause .guess") == []
    assert browser.texts(".cause summary") == ["An entry for the suite"]


def test_the_audit_and_a_flaky_cell_are_shown_with_their_attempts(browser, project):
    suite = """
        axes: {n: [1, 2, 3]}
        cases:
          gated: {command: [sh, -c, 'echo "tried $0"; test $0 != 1', "${n}"]}
          shaky:
            over: []
            command: [sh, -c, '! mkdir "$0" || { echo unlucky; exit 7; }', "${suite.dir}/mark"]
        gates: [{name: small, when: case == "gated", require: n >= 3, reason: <b>why</b>}]
        """
    run = project.run(suite, "--audit-gates", "--retries", "1")
    browser.open(address(run))
    audit = browser.text("#audit pre")
    assert "gate small is too strict: of 2 cells held back, 1 failed and 1 passed" in audit
    assert "fails when: n == 1 " in audit
    assert browser.text("#causes h2") == "Flaky cells"
    assert browser.texts("#causes li") == [run.cell("shaky")["id"]]
    assert browser.text("#causes h3").startswith("± flaky passed on a retry; attempt 1 failed")
    assert "± 1 flaky" in browser.texts("#totals > *")
    for cell, heading, output in (
        (run.cell("gated", n=1), "Run in spite of the gate: ✗ fail", "tried 1"),
        (run.cell("shaky"), "Another attempt: ✗ fail", "unlucky"),
    ):
        browser.open(address(run, f"cell={cell['id']}"))
        assert browser.texts("#cell-body .attempt > summary")[0].startswith(heading)
        browser.find("#cell-body .attempt > summary").click()
        assert output in browser.texts("#cell-body .attempt .log pre")
    assert browser.errors() == []


@pytest.mark.full
def test_each_failure_has_its_history_and_the_new_ones_lead(browser, jenkins, project):
    project.suite("""
        cases:
          old: {command: "false"}
          unit:
            command:
              - sh
              - -c
              - echo "@rankgrid result $A A stale"; echo "@rankgrid result $B B <b>fresh"
          steady: {command: "true"}
        """)
    commits = []
    git = ["git", "-C", project.dir, "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    for a, b in (("pass", "pass"), ("fail", "pass"), ("fail", "fail")):
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", a + b], check=True)
        run = project.run(None, "--history", "past", env={"A": a, "B": b})
        commits.append(run.results["commit"])
    first, second, third = (commit[:7] for commit in commits)

    project.command("report", run.out, "--markdown", "summary.md")
    markdown = (project.dir / "summary.md").read_text()
    with jenkins(run.out) as url:
        for place in (url, address(run)):
            browser.open(place)
            assert browser.texts("#causes li") == ["unit ✓✗✗", "old ✗✗✗"]
            sentences = browser.texts("#causes .past")
            assert [text.split(" (")[0] for text in sentences] == [
                f"failing since commit {commit[:12]}" for commit in (commits[1], commits[0])
            ]
            assert all(text in markdown for text in sentences)
            assert browser.texts("#causes mark") == sentences[:1]
            assert browser.text(".new-test") == "↳ B: <b>fresh"
            assert f"{first} ✓✓ {third} ✗" in browser.texts("#history .strip")
    assert browser.texts("#list .signs") == ["✗✗✗", "✓✗✗", "✓✓✓"]
    browser.open(address(run, "cell=unit"))
    assert browser.text("#cell-body > .strip") == f"{first} ✓ {second} ✗✗"
    assert len(browser.texts("#cell-body .tests .strip")) == 2
    bisect = shlex.split(browser.texts("#cell-body pre.copy")[1])
    assert bisect == ["rankgrid", "bisect", "--good", commits[0], str(run.out), "unit"]
    assert browser.errors() == []


def test_what_a_test_printed_stays_text(browser, run):
    cell = run.cell("exchange", solver="old", mesh="<i>fine & 50%")
    browser.open(address(run, f"cell={cell['id']}"))
    assert browser.text("#cell-line code") == cell["id"]
    assert browser.text("#cell-body .log pre") == f"\\xff\\x1b[31m {HOSTILE}"
    repro = f"rankgrid repro {run.out.name} {cell['id']}"
    assert browser.texts("#cell-body pre.copy") == [repro, cell["command"]]
    assert "solver.version 6.5" in browser.text("#cell-body")
    assert browser.evaluate("document.querySelectorAll('img, i, [href^=javascript]').length") == 0
    assert browser.driver.title == "Failed: <b>halo</b>"
    assert browser.errors() == []


def test_axes_and_filters_can_be_chosen_and_are_kept_in_the_address(browser, run):
    browser.open(address(run))
    browser.choose("Columns", "case")
    browser.choose("Inner columns", "")
    browser.choose("Filter by mesh", "<i>fine & 50%")
    browser.find("#totals .fail").click()
    for _ in range(2):
        assert browser.texts("#map thead th") == ["exchange"]
        assert browser.texts("#map a") == ["✗"]
        assert browser.text("#matching") == "1 of 6 cells"
        assert browser.texts("#list code") == [run.cell(solver="old", mesh="<i>fine & 50%")["id"]]
        browser.open(browser.driver.current_url)
    browser.find("[type=reset]").click()
    browser.find("#search").send_keys("older CRASH")
    assert browser.texts("#list code") == ["gated:solver=old"]
    assert browser.errors() == []


def test_the_keyboard_reaches_a_cell_and_comes_back(browser, run):
    browser.open(address(run, "rows=case&columns=solver"))
    browser.evaluate("arguments[0].focus()", browser.find('[aria-label="Inner columns"]'))
    browser.press(TAB, RIGHT, DOWN, ENTER)
    assert browser.text("#cell-line code") == "gated:solver=old"
    assert "older ones crash" in browser.text("#cell-body")
    browser.press(ESCAPE)
    assert browser.texts("#cell-body") == []
    assert browser.evaluate("document.activeElement.title") == "skip: gated:solver=old"


def test_under_jenkins_s_policy_the_page_tells_the_whole_result(browser, jenkins, run):
    with jenkins(run.out) as url:
        browser.open(url)
        assert any("Blocked script" in error for error in browser.errors())
        assert browser.texts("select, button") == []
        page = browser.text("body")
        for words in (
            "Failed",
            "2 failures, 1 cause",
            'when case == "exchange"',
            "older ones crash",
        ):
            assert words in page
        assert sorted(browser.texts("#map a")) == sorted("✗✗✓✓✓–")
        for cell in run.cells:
            assert f"{cell['verdict']} {cell['id']}" in page
        assert HOSTILE in browser.text("#plain .log pre")

        passed = run.cell("exchange", solver="new", mesh="<i>fine & 50%")
        assert passed["command"] not in page
        browser.find(f'#map a[title="pass: {passed["id"]}"]').click()
        assert passed["command"] in browser.text(":target")
        with urlopen(browser.find(":target .log a").get_attribute("href")) as log:
            assert HOSTILE.encode() in log.read()


CONTRASTS = """[...document.querySelectorAll(arguments[0])].map((element) => {
  const pen = new OffscreenCanvas(1, 1).getContext('2d');
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
      .map((v) => (v < 11 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  let behind = element;
  while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)')
    behind = behind.parentNode;
  return light(getComputedStyle(element).color) / light(getComputedStyle(behind).backgroundColor);
})"""


@pytest.mark.full
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_in_both_schemes_and_fits_a_phone(browser, run, scheme):
    browser.emulate(380, 800, scheme)
    browser.open(address(run))
    ratios = browser.evaluate(CONTRASTS, "h3, .outcome, .total, .sign, .aside, #list .line > *")
    assert min(max(ratio, 1 / ratio) for ratio in ratios) >= 4.5
    assert (browser.evaluate(CONTRASTS, "h1")[0] > 1) == (scheme == "dark")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 380


def numbers(browser, title, place=0):
    """The table behind one of the plots of that title."""
    return browser.evaluate(
        "[...[...document.querySelectorAll('figure')]"
        ".filter((f) => f.querySelector('b')?.textContent === arguments[0])[arguments[1]]"
        ".querySelectorAll('tr')]"
        ".map((row) => [...row.cells].map((cell) => cell.textContent.trim()))",
        title,
        place,
    )


@pytest.mark.full
def test_every_plot_is_drawn_under_the_policy(browser, jenkins, project, both_mpis):
    project.suite(TIMED)
    for number in "12":
        project.run(None, "--repeat", "12", out=f"runs/{number}", env={"COST": "1"})
    slower = project.run(
        None, "--repeat", "12", "--baseline", "runs/2", out="runs/3", env={"COST": "3"}
    )
    with jenkins(slower.out) as url:
        browser.open(url)
        assert browser.texts(".ratios th")[:2] == ["slower", "+200.0%"]
        assert "ping_us[0]: 1 → 3 us in timed:link=" in browser.texts(".ratios tr")[1]
        assert "4× slower" in browser.texts(".ratios text")
        assert [row[1] for row in numbers(browser, "timed: ping_us")[1:]] == ["3", "1.222", "1"]
        assert numbers(browser, "scaled: step")[1:] == [["1", "8"], ["2", "4"]]
        assert numbers(browser, "timed: ping_us", 1) == [
            ["size", "link=shm", "link=tcp"],
            ["0", "3", "3"],
            ["8", "11", "11"],
            ["4K", "4099", "4099"],
        ]
        lanes = " ".join(browser.texts(".timeline text"))
        assert "CPU" in lanes and "device 0" in lanes
        assert browser.evaluate("document.querySelectorAll('.timeline rect').length") >= 7

        done = project.command("report", "runs/3", "--history", "runs", "--baseline", "runs/1")
        assert done.returncode == 1, done.stderr
        browser.open(url)
        assert "fragile" in browser.text("#baseline pre")
        assert [row[1] for row in numbers(browser, "timed: ping_us[8]")[1:]] == ["9", "9", "11"]
        assert "fragile ✓ ✓ ✗" in browser.text("#changes")
        assert all(
            svg.size["height"] > 40
            for svg in browser.driver.find_elements("css selector", "figure svg")[:3]
        )


@pytest.mark.full
def test_a_crash_and_a_hang_show_their_stacks_and_each_rank(browser, project, both_mpis):
    run = project.run(
        mpi_builds(project)
        + "axes: {mpi: [mpich], ranks: [2]}\n"
        + "cases:\n"
        + "  crash: {build: faults, command: '${build.dir}/app segv'}\n"
        + "  hang: {build: faults, command: '${build.dir}/app hang', timeout: 5s}\n"
    )
    for case in ("crash", "hang"):
        cell = run.cell(case)
        browser.open(address(run, f"cell={cell['id']}"))
        own = [f for f in cell["ranks"][1]["stack"] if f.get("file") in ("mpi_faults.c", "modes.h")]
        assert browser.texts("#cell-body .backtrace > b")[0] == "rank 1"
        lines = [Path(f["path"]).read_text().splitlines()[f["line"] - 1].strip() for f in own]
        assert browser.texts("#cell-body h4 + .backtrace li") == [
            f"{frame['function']} {frame['file']}:{frame['line']} {line}"
            for frame, line in zip(own, lines, strict=True)
        ]
        assert f"{own[0]['file']}:{own[0]['line']} {lines[0]}" in browser.texts("#causes .source")
        assert browser.texts("#cell-body .whole pre") == []
        browser.find("#cell-body .whole summary").click()
        assert browser.text("#cell-body .whole pre") == " ".join(cell["diagnosis"].split())
        details = browser.text("#cell-body")
        assert "world proven" in details and cell["facts"]["mpi.version"] in details
        assert browser.texts("#cell-body .ranks th:first-child")[1:] == ["1 (culprit)", "0"]
        assert "■" in browser.texts("#cell-body .binding")[0]


@pytest.mark.full
def test_all_of_ten_thousand_cells_can_be_reached(browser, jenkins, project):
    (project.dir / "hostile").write_text(HOSTILE)
    out = project.run(SUITE).out
    multiply(out, 10_000, red_every=20)
    assert project.command("report", out).returncode == 1
    last = "cell:a=9,b=9,c=9,d=9"
    browser.open(f"{(out / 'report.html').as_uri()}#cell={last}")
    assert browser.text("#cell-body .log pre") == HOSTILE
    assert "solver.version 7.0" in browser.text("#cell-body")
    assert browser.evaluate("document.querySelectorAll('*').length") < 60_000
    browser.press(ESCAPE)
    assert sum(int(text.split()[1]) for text in browser.texts("#map .sign.fail")) == 500
    count = browser.texts("#map .sign.fail")[0].split()[1]
    browser.find("#map .sign.fail").click()
    assert browser.text("#matching") == f"{count} of 10000 cells"
    with jenkins(out) as url:
        browser.open(f"{url}#cell={last}")
        assert f"pass {last}" in browser.text(":target")
        assert browser.text("#plain").count("✗ fail cell:") == 500


@pytest.mark.full
def test_merged_runs_of_one_cell_each_have_a_link(browser, project):
    project.suite("cases: {probe: {command: [sh, -c, 'exit $STATUS']}}")
    for agent, status in (("volta", "0"), ("a&b c", "1")):
        project.run(None, "--label", f"agent={agent}", out=agent, env={"STATUS": status})
    merged = project.collect(project.start("report", "volta", "a&b c", "--out", "all"), "all")
    browser.open(address(merged))
    assert browser.texts("#map thead th") == ["label.agent=volta", "label.agent=a&b c"]
    browser.find("#map .sign.fail").click()
    browser.open(browser.driver.current_url)
    assert browser.text("#cell-line code") == "probe @agent=a&b c"


def test_a_journal_from_elsewhere_brings_nothing_in(project):
    out = project.run("cases: {lone: {command: 'false'}}").out
    secret = project.write("secret", "not for the page")
    (out / "link").symlink_to(secret)
    paths = ["../secret", str(secret), "link"]
    odd = [None, 1e308, -1e308, "<u>", ["<u>", [{"<u>": 1}]], {"<u>": {"<u>": "<u>"}}]
    fields = "axes facts proofs ranks metrics gate history audit baseline gpu cpus started_at"
    records = [{"logs": [{"path": path} for path in paths]}] + [
        {"started_at": 1, "cpus": "0-99999999999", field: value}
        for field in [*fields.split(), "results", "seconds", "notes", "logs", "message"]
        for value in odd
    ]
    with (out / "journal.jsonl").open("a") as journal:
        for number, record in enumerate(records):
            known = {"event": "result", "id": f'"><u>{number}', "case": "<u>"}
            verdict = {"verdict": "pass" if number % 7 else "fail"}
            print(json.dumps(known | verdict | record), file=journal)
    assert project.command("report", out, "--csv", "c", "--markdown", "m").returncode == 1
    page = (out / "report.html").read_text()
    assert page.endswith("</html>\n") and page.count("data-cell=") == len(records) + 1
    assert "not for the page" not in page and "<u>" not in page


DEADLOCKS = {
    "pair": [receive(0, 1), wait([1], "cycle", "MPI_Barrier (step.c:40)", [0])],
    "ring": [receive(rank, rank + 1) for rank in range(64)],
    "group": [wait(range(4096), "cycle", "MPI_Ssend (ring.c:9)", range(4096))],
    "gone": [
        wait(range(2, 4096, 2), "behind", "MPI_Barrier (step.c:40)", [0, 1]),
        wait([1], "gone", "reached MPI_Finalize"),
        receive(0, 1),
        receive(3, 2, "behind"),
    ],
    "hostile": [wait([0], "cycle", HOSTILE + "é" * 200 + " (long.c:1)", [0])],
}


@pytest.fixture(scope="module")
def deadlocked(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("deadlocks"), CACHE)
    run = project.run("cases: " + json.dumps({name: {"command": "false"} for name in DEADLOCKS}))
    add_deadlocks(run.out, DEADLOCKS)
    assert project.command("report", run.out).returncode == 1
    return run


def test_a_deadlock_is_drawn_with_its_calls_roles_and_arrows(browser, deadlocked):
    browser.open(address(deadlocked, "cell=pair"))
    assert browser.texts("#cell .waits .who") == ["rank 0", "rank 1"]
    assert browser.texts("#cell .waits .call") == [entry["text"] for entry in DEADLOCKS["pair"]]
    assert len(browser.texts("#cell .waits .arrow")) == 2

    browser.open(address(deadlocked, "cell=gone"))
    assert browser.texts("#cell .waits .role") == ["deadlocked", "gone", *["waiting behind"] * 2]
    assert browser.texts("#cell .waits .who")[2].endswith(",... (2047 ranks)")
    browser.find("#cell .wait-list summary").click()
    row = "rank 0 deadlocked MPI_Recv from rank 1, tag 7 (halo.c:22) rank 1 in MPI_Recv from main"
    assert row in browser.texts("#cell .wait-list tr")

    browser.open(address(deadlocked, "cell=hostile"))
    text = browser.text("#cell .waits .call")
    assert text.startswith(HOSTILE[:40]) and text.endswith("é (long.c:1)")
    assert browser.texts("img") == [] and browser.errors() == []


@pytest.mark.parametrize("name", DEADLOCKS)
def test_a_deadlock_of_any_size_fits_the_panel_and_its_texts_their_boxes(browser, deadlocked, name):
    browser.open(address(deadlocked, f"cell={name}"))
    drawing, box = browser.find("#cell .waits svg").rect, browser.find("#cell .waits rect").rect
    assert (
        drawing["height"] < 520 and drawing["width"] <= browser.find("#cell .waits").rect["width"]
    )
    ends = browser.evaluate(
        "[...document.querySelectorAll('#cell .waits text')]"
        ".map((text) => text.getBoundingClientRect().right)"
    )
    assert max(ends) < box["x"] + box["width"]


def test_a_deadlock_is_drawn_under_jenkins_too(browser, jenkins, deadlocked):
    with jenkins(deadlocked.out) as url:
        browser.open(url)
        assert browser.texts(".waits .who")[:2] == ["rank 0", "rank 1"]
        paint = "getComputedStyle(document.querySelector('.waits rect'))"
        assert browser.evaluate(f"[{paint}.fill, {paint}.stroke]") == ["none", "rgb(179, 32, 26)"]
