"""The run, its page, its Markdown, `compare` and `qualify` take the same timings for slowdowns."""

import json
import re

import pytest
from conftest import CACHE
from harness import Project

# The programs print their timings. No wall time here can pass the floor of an hour.
SUITE = """
    axes: {percent: [0, 20, 60]}
    cases:
      step:
        command:
          - sh
          - -c
          - echo "@rankgrid metric t $((1000 + $SLOW * 10 * $0 + $$ % 5)) us"
          - "${percent}"
"""
MUCH, BOTH = ["step:percent=60"], ["step:percent=20", "step:percent=60"]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("thresholds"), CACHE)
    project.run(SUITE, "--repeat=7", out="old", env={"SLOW": "0"})
    flags = ("--repeat=7", "--baseline=old", "--min-effect=40%", "--floor=1h")
    run = project.run(None, *flags, out="new", env={"SLOW": "1"})
    assert [cell["id"] for cell in run.cells if cell["verdict"] == "fail"] == MUCH
    return project


def reported(project, *flags):
    """The page without its markup, and the Markdown."""
    project.command("report", "new", "--markdown=new.md", *flags)
    page = (project.dir / "new" / "report.html").read_text()
    page = re.sub(r"(<[^>]*>|\s)+", " ", page[page.index("<body>") :])
    return page, (project.dir / "new.md").read_text()


def by_qualify(project, rule):
    project.write("policy.yaml", f"rankgrid_policy: 1\nname: r\nfailures: allow\n{rule}\n")
    done = project.command("qualify", "new", "--policy=policy.yaml", "--baseline=old", "--json")
    reasons = json.loads(done.stdout)["reasons"]
    return sorted(c["id"] for r in reasons if r["kind"] == "slower" for c in r["cells"])


@pytest.mark.parametrize(
    ("report_flags", "compare_flags", "rule", "slower"),
    [
        ([], [], "", MUCH),
        (["--baseline=old"], [], "", MUCH),
        (
            ["--baseline=old", "--min-effect=10%"],
            ["--min-effect=10%"],
            "slowdown: {tolerance: 10%, floor: 1h}",
            BOTH,
        ),
    ],
)
def test_all_agree(judged, report_flags, compare_flags, rule, slower):
    page, markdown = reported(judged, *report_flags)
    comparison = json.loads(
        judged.command("compare", "old", "new", "--json", *compare_flags).stdout
    )
    assert sorted(row["id"] for row in comparison["slowdowns"]) == slower
    assert sorted(re.findall(r"slower \+[\d.]+% t: \S+ → \S+ us in (\S+)", page)) == slower
    assert sorted(re.findall(r"\*\*slower:\*\* <code>(.*?)<", markdown)) == slower
    assert by_qualify(judged, rule) == slower
    totals = re.search(
        r"\d slowdowns? among 6 timings",
        judged.command("compare", "old", "new", *compare_flags).stdout,
    )
    assert totals and totals[0] in page and totals[0] in markdown
    threshold = f"counts from {100 * comparison['min_effect']:g}%"
    assert threshold in page and threshold in markdown


def test_a_difference_that_is_no_change_says_why(judged):
    page, _ = reported(judged)
    assert re.search(r"under the threshold \+(19|20)\.\d% t: ", page)
    assert "unchanged" not in page


def test_a_run_cannot_loosen_a_policy(judged):
    assert set(BOTH) <= set(by_qualify(judged, "slowdown: 10%"))


def test_explain_takes_no_slowdown_for_intermittent(judged):
    (group,) = json.loads(judged.command("explain", "new", "--json").stdout)["groups"]
    assert (group["cells"], group["intermittent"], group["suggestion"]) == (MUCH, False, None)


def test_thresholds_need_a_baseline(judged):
    done = judged.command("report", "new", "--min-effect=10%")
    assert (done.returncode, "no effect without --baseline" in done.stderr) == (2, True)
