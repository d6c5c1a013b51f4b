"""The options of `report`: Markdown, CSV, and the earlier runs for the page."""

import csv
import importlib.util
from xml.etree import ElementTree

import pytest
from conftest import CACHE
from harness import Project
from stacks import need

JOURNAL = '{"event": "run", "rankgrid": "0.1.0", "format": 1, "suite": "%s"}\n'
PRINTED = [
    '=HYPERLINK("http://example.org"),"x";@SUM(1)',
    "+1|`a` **b** _c_ [d](http://example.org) ![e](f) ~~g~~ $h$ \\",
    "-<script>alert(1)</script> &amp; </code> @all www.example.org",
    "@cmd <!--",
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("exports"), CACHE)
    for number, text in enumerate(PRINTED):
        project.write(f"{number}.txt", text)
    run = project.run("""
        axes: {text: [0, 1, 2, 3], odd: ["=a|b", "-1"]}
        cases:
          skips: {over: [text], command: [sh, -c, 'cat "$0"; exit 77', "${suite.dir}/${text}.txt"]}
          fails:
            over: [text]
            command: [sh, -c, 'cat "$0" >&2; exit 1', "${suite.dir}/${text}.txt"]
          measures: {where: text == 0, command: [echo, "@rankgrid metric =energy -4.5 kJ"]}
    """)
    done = project.command("report", "rankgrid-out", "--csv", "a.csv", "--markdown", "a.md")
    assert done.returncode == 1, done.stderr
    return project, run


def test_csv_has_every_cell_and_no_formula(exported):
    project, run = exported
    lines = (project.dir / "a.csv").read_text().splitlines()
    rows = list(csv.DictReader(lines))
    assert [(row["id"], row["verdict"]) for row in rows] == [
        (cell["id"], cell["verdict"]) for cell in run.cells
    ]
    for row, cell in zip(rows, run.cells, strict=True):
        assert row["message"].replace("'", "") == cell["message"].replace("'", "")
    assert [(row["axis.odd"], row["metric.=energy"]) for row in rows[-2:]] == [
        ("'=a|b", "-4.5"),
        ("'-1", "-4.5"),
    ]
    for delimiter in ",;\t":
        fields = {field for row in csv.reader(lines, delimiter=delimiter) for field in row}
        assert {field for field in fields if field.startswith(tuple("=+-@"))} <= {"-4.5"}


def test_markdown_renders_what_was_printed_as_text(exported):
    need(importlib.util.find_spec("markdown_it"), "markdown-it")
    from markdown_it import MarkdownIt

    project, _ = exported
    markdown = (project.dir / "a.md").read_text()
    rendered = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    page = ElementTree.fromstring(f"<div>{rendered}</div>")
    ours = "div h2 h3 p ul li strong code table thead tbody tr th td"
    assert {element.tag for element in page.iter()} <= set(ours.split())
    for text in PRINTED:
        assert sum(text in code.text for code in page.iter("code")) == 2
    assert all(len(code) == 0 for code in page.iter("code"))
    assert "@" not in markdown and "://" not in markdown and "www." not in markdown
    assert len({len(row) for row in page.iter("tr")}) == 1
    assert "2 passed, 4 failed, 4 skipped" in markdown


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--csv", "."], 2, "--csv: expected the name of a file"),
        (["--markdown", "new/journal.jsonl"], 2, "one of a run's own files"),
        (["--csv", "absent/a.csv"], 3, "cannot write absent/a.csv"),
        (["--csv", "/dev/full"], 3, "No space left"),
        (["--baseline", "absent"], 2, "--baseline: absent is not the output folder of a run"),
        (["--history", "old/journal.jsonl"], 2, "--history: cannot read old/journal.jsonl/v1"),
        (["--history", "other"], 2, "other holds no run of the suite 'one'"),
        (["--history", "old", "--out", "old"], 2, "old holds the run old"),
        (["--baseline", "old", "--out", "old"], 2, "old holds the run old"),
    ],
)
def test_a_bad_option_is_named_and_loses_nothing(project, arguments, status, words):
    for out, name in (("old", "one"), ("new", "one"), ("other", "two")):
        project.write(f"{out}/journal.jsonl", JOURNAL % name)
    journals = {path: path.read_bytes() for path in project.dir.glob("*/journal.jsonl")}
    done = project.command("report", "new", *arguments)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert all(path.read_bytes() == text for path, text in journals.items())
