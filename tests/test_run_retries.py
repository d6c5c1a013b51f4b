"""--retries, --repeat, --failed-in, --cells and --audit-gates."""

import signal

import pytest
from harness import wait_until

# Each attempt takes the next of its arguments as its exit status.
SCRIPTED = """
    #!/bin/sh
    echo x >>"$1"
    count=$(wc -l <"$1")
    echo "attempt $count"
    echo "$count" >made
    shift "$count"
    [ "$1" != wait ] || exec sleep 60
    exit "$1"
"""


def scripted(project, **scripts):
    project.write("scripted", SCRIPTED, executable=True)
    return "cases:\n" + "".join(
        f"  {name}: {{command: '${{suite.dir}}/scripted ${{suite.dir}}/{name}.count {statuses}',"
        " metrics: {n: {match: 'attempt (\\d+)'}}}\n"
        for name, statuses in scripts.items()
    )


def test_retries_keep_every_attempt(project):
    suite = scripted(project, steady="0", flaky="3 4 0", broken="3 3 3", slips="3 77", skips="77")
    run = project.run(suite, "--retries", "2")
    assert {cell["case"]: (cell["verdict"], cell["attempts"]) for cell in run.cells} == {
        "steady": ("pass", 1),
        "flaky": ("flaky", 3),
        "broken": ("fail", 3),
        "slips": ("fail", 2),
        "skips": ("skip", 1),
    }
    flaky = run.cell("flaky")
    attempts = [*flaky["history"], flaky]
    assert [run.output(each) for each in attempts] == [f"attempt {n}\n" for n in (1, 2, 3)]
    assert [each["ranks"][0]["exit"] for each in attempts] == [3, 4, 0]
    assert (run.out / flaky["history"][1]["folder"] / "work" / "made").read_text() == "2\n"
    assert flaky["signature"] == flaky["history"][0]["signature"]
    assert run.output(run.cell("slips")) == "attempt 1\n"

    def tags(case):
        return [child.tag for child in run.testcase(run.cell(case))._elem if "ailure" in child.tag]

    assert tags("flaky") == ["flakyFailure"] * 2
    assert tags("broken") == ["failure", "rerunFailure", "rerunFailure"]


def test_a_flaky_cell_leaves_the_run_green_and_says_so(project):
    run = project.run(scripted(project, flaky="1 0"), "--retries", "1")
    assert run.status == 0
    assert "1 flaky" in run.stdout
    assert "flaky" in run.testcase(run.cell()).system_out


def test_repeats_give_a_rate_and_medians(project):
    run = project.run(scripted(project, often="0 1 0 1 0", never="0 0 0 0 0"), "--repeat", "5")
    often, never = run.cell("often"), run.cell("never")
    assert (often["verdict"], often["attempts"]) == ("fail", 5)
    assert often["failure_rate"] == pytest.approx(
        {"runs": 5, "failed": 2, "rate": 0.4, "low": 0.1176, "high": 0.7693}, abs=1e-4
    )
    assert "failed 2 of 5 runs" in often["message"]
    assert "2 of 5    11% to  77%  often\n    0 of 5     0% to  44%  never\n" in run.stdout
    assert run.output(often) == "attempt 2\n"
    assert [run.output(other) for other in often["history"]] == ["attempt 4\n"]
    assert (never["verdict"], never["metrics"]) == ("pass", {"n": 3})
    assert never["samples"]["metrics"]["n"] == [1, 2, 3, 4, 5]


def test_an_interrupt_keeps_the_attempts_so_far(project):
    project.suite(scripted(project, slow="3 wait"))
    process = project.start("run", "--retries", "3")
    count = project.dir / "slow.count"
    wait_until(lambda: count.exists() and count.read_text() == "x\nx\n")
    process.send_signal(signal.SIGTERM)
    run = project.collect(process)
    assert run.outcome() == ("error", "interrupted")
    assert [run.output(attempt) for attempt in run.cell()["history"]] == ["attempt 1\n"]


GRID = """
    axes: {n: [1, 2, 3, 4], mode: ["a b", c]}
    exclude: ['n == 4 and mode == "c"']
    cases:
      small: {command: 'test ${n} -lt 3'}
"""


def test_failed_in_runs_only_what_was_red(project):
    first = project.run(GRID)
    red = [cell["id"] for cell in first.cells if cell["verdict"] == "fail"]
    assert len(red) == 3
    assert [cell["id"] for cell in project.listed("--failed-in", "rankgrid-out")] == red
    narrowed = project.listed("--failed-in", "rankgrid-out", "--only", "n == 4")
    assert [cell["id"] for cell in narrowed] == red[2:]
    again = project.run(GRID.replace(", 4]", "]").replace("== 4", "== 3"), "--failed-in", first.out)
    assert [cell["id"] for cell in again.cells] == ["small:mode=a%20b,n=3"]
    assert again.stderr.count("is gone") == 2


def test_cells_takes_the_output_of_list(project):
    project.suite(GRID)
    project.write("ids", project.command("list", "--only", "n == 2").stdout * 2)
    run = project.run(None, "--cells", "ids")
    assert [cell["id"] for cell in run.cells] == ["small:mode=a%20b,n=2", "small:mode=c,n=2"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("smal:mode=c,n=1", "'small'"),
        ("small:mod=c,n=1", "'mode'"),
        ("small:mode=c,n=9", "value of n '9'"),
        ("small:n=1", "no value of the axis mode"),
        ("small:mode=c,n=4", "rules it out"),
    ],
)
def test_a_wrong_id_is_refused_with_its_line(project, line, complaint):
    project.suite(GRID)
    project.write("ids", f"small:mode=c,n=1\n{line}\n")
    done = project.command("run", "--cells", "ids")
    assert done.returncode == 2
    assert "ids:2:" in done.stderr and complaint in done.stderr


def test_an_audit_runs_gated_cells_without_letting_them_decide(project):
    suite = GRID + "    gates: [{name: low, require: n < 2}]\n"
    run = project.run(suite, "--audit-gates", "--only", 'mode == "c"')
    assert run.status == 0
    assert [(cell["verdict"], cell.get("audit", {}).get("verdict")) for cell in run.cells] == [
        ("pass", None),
        ("skip", "pass"),
        ("skip", "fail"),
    ]


def test_failed_in_says_when_nothing_failed(project):
    project.run(GRID, "--only", "n == 1")
    done = project.command("run", "--failed-in", "rankgrid-out", "--out", "again")
    assert done.returncode == 3 and "no cell of this suite failed" in done.stderr
