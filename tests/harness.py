"""Drives the real rankgrid executable, and checks of every run that its reports agree."""

import json
import os
import re
import shutil
import subprocess
import textwrap
import time
from collections import Counter
from pathlib import Path

import junitparser
from stacks import BUILD_DIR, SHARED_DIR, SOURCE_DIR

RANKGRID = BUILD_DIR / "runner" / "rankgrid"
FAULTY_PROGRAMS = SOURCE_DIR / "tests" / "programs"
SCHEMA = SHARED_DIR / "facts" / "junit-10.xsd"
# Of rankgrid's own, under ./dev sanitize. What a cell prints never reaches standard error.
SANITIZER_REPORT = re.compile(r"^==\d+==ERROR: |^\S+: runtime error: ", re.MULTILINE)
JUNIT_OUTCOMES = {
    "pass": None,
    "flaky": None,
    "fail": "failure",
    "xpass": "failure",
    "error": "error",
    "skip": "skipped",
    "xfail": "skipped",
    "not-run": "skipped",
}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def junit_outcome(case):
    return case.result[0]._tag if case.result else None


class Run:
    """An output folder, with the status and the console of the command that wrote it."""

    def __init__(self, out, status, stdout="", stderr=""):
        self.out, self.status, self.stdout, self.stderr = out, status, stdout, stderr
        assert (out / "results.json").exists(), f"status {status}\n{stdout}\n{stderr}"
        self.results = json.loads((out / "results.json").read_text())
        self.cells = self.results["cells"]
        self.read_junit()
        self.check_agreement()

    def read_junit(self):
        """`junit` has the cells' test cases, and `junit_tests` those of each one's tests."""
        self.junit, self.junit_tests = [], {}
        for suite in junitparser.JUnitXml.fromfile(str(self.out / "junit.xml")):
            outcomes = Counter(junit_outcome(case) for case in suite)
            counted = [
                outcomes.total(),
                *map(outcomes.__getitem__, ("failure", "error", "skipped")),
            ]
            assert counted == [suite.tests, suite.failures, suite.errors, suite.skipped]
            for case in suite:
                cell = self.junit[-1].name if self.junit else None
                if case.name.endswith(f" [{cell}]"):
                    tests = self.junit_tests.setdefault(cell, {})
                    tests[case.name.removesuffix(f" [{cell}]")] = case
                else:
                    self.junit.append(case)

    def check_agreement(self):
        assert self.results["status"] == self.status, self.stdout + self.stderr
        schema = ["--schema", SCHEMA] if SCHEMA.exists() else []
        lint = subprocess.run(
            ["xmllint", "--noout", *schema, self.out / "junit.xml"], capture_output=True, text=True
        )
        assert lint.returncode == 0, lint.stderr
        expected = Counter(JUNIT_OUTCOMES[cell["verdict"]] for cell in self.cells)
        expected["error"] += bool(self.results["problems"])
        assert all(len(case.result) <= 1 for case in self.junit)
        read_back = Counter(map(junit_outcome, self.junit))
        assert +read_back == +expected

    def select(self, case=None, **axes):
        return [
            cell
            for cell in self.cells
            if case in (None, cell["case"])
            and all(cell["axes"].get(axis) == str(value) for axis, value in axes.items())
        ]

    def cell(self, case=None, **axes):
        (only,) = self.select(case, **axes)
        return only

    def outcome(self, case=None, **axes):
        cell = self.cell(case, **axes)
        print(json.dumps(cell, indent=1))
        return cell["verdict"], cell["cause"]

    def testcase(self, cell):
        (only,) = (case for case in self.junit if case.name.split(" ")[0] == cell["id"])
        return only

    def test_outcomes(self, cell):
        tests = self.junit_tests.get(self.testcase(cell).name, {})
        return {name: junit_outcome(case) for name, case in tests.items()}

    def output(self, cell, source="rank 0", stream="stdout"):
        logs = cell.get("logs", [])
        paths = [log["path"] for log in logs if (log["source"], log["stream"]) == (source, stream)]
        return "".join((self.out / path).read_text(errors="replace") for path in paths)


class Project:
    """A folder in which a user writes suites and runs rankgrid."""

    def __init__(self, folder, cache, rankgrid=RANKGRID, user=None):
        self.dir, self.rankgrid, self.user = folder, rankgrid, user
        self.env = {
            **{k: v for k, v in os.environ.items() if k not in ("WORKSPACE", "MALLOC_PERTURB_")},
            "RANKGRID_CACHE_DIR": str(cache),
            "RANKGRID_LOCK_DIR": str(folder / "locks"),
        }
        if user:
            self.env |= {"HOME": str(folder), "XDG_CACHE_HOME": str(cache)}

    def write(self, name, text, executable=False):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        if executable:
            path.chmod(0o755)
        return path

    def suite(self, text, name="rankgrid.yaml"):
        return self.write(name, "rankgrid: 1\n" + textwrap.dedent(text).lstrip("\n"))

    def start(self, *args, env=None, prefix=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [*prefix, self.rankgrid, *args],
            cwd=self.dir,
            env=self.env | (env or {}),
            user=self.user,
            text=True,
            errors="replace",
            **options,
        )

    def command(self, *args, **options):
        return self.finish(self.start(*args, **options))

    @staticmethod
    def finish(process, seconds=240):
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        finally:
            process.kill()
        assert not SANITIZER_REPORT.search(stderr or ""), stderr
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def collect(self, process, out="rankgrid-out"):
        done = self.finish(process)
        return Run(self.dir / out, done.returncode, done.stdout, done.stderr)

    def run(self, suite=None, *args, out="rankgrid-out", **options):
        """Writes `suite`, unless it is None, and runs it."""
        if suite is not None:
            self.suite(suite)
        return self.collect(self.start("run", "--out", out, *args, **options), out)

    def listed(self, *args, **options):
        done = self.command("list", "--json", *args, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["cells"]


def mpi_builds(project):
    """Copies the MPI test programs into a project. Returns the suite's `builds` for them."""
    sources = {
        "statuses": SOURCE_DIR / "tests" / "programs" / "statuses.c",
        "faults": FAULTY_PROGRAMS / "mpi_faults.c",
    }
    for path in (*sources.values(), FAULTY_PROGRAMS / "modes.h"):
        shutil.copy(path, project.dir)
    builds = {
        name: {
            "over": ["mpi"],
            "command": f"${{mpi.compiler}} -g ${{suite.dir}}/{path.name} -o app",
        }
        for name, path in sources.items()
    }
    return f"builds: {json.dumps(builds)}\n"
