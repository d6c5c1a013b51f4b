"""Types the manual's commands, and compares what they print with what it shows."""

import re
import shlex
import subprocess
import uuid
from collections import Counter

from harness import Project, Run

# What differs from one run or machine to the next.
UNSTEADY = re.compile(r"[\d.]+ (s|MiB)\b|(thread|pid) \d+|(held by|on) \w+(?=:| \()|CPUs [\d,-]+")


def assert_shows(shown, output):
    """The lines shown are in the output, one after the other. `...` is any text, or any lines."""
    pattern = "^"
    for line in UNSTEADY.sub("~", shown).splitlines():
        parts = map(re.escape, line.split("..."))
        pattern += r"(.*\n)*?" if line.strip() == "..." else ".*".join(parts) + r"\n"
    assert re.search(pattern, UNSTEADY.sub("~", output + "\n"), re.M), f"{shown}\nin\n{output}"


class Reader(Project):
    def type(self, line, status=0, shown=""):
        shell = subprocess.Popen(
            ["sh", "-c", line],
            cwd=self.dir,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        done = self.finish(shell)
        assert done.returncode == status, f"{line}\n{done.stdout}{done.stderr}"
        assert_shows(shown, done.stdout)
        return done.stdout

    def follow(self, example, *statuses):
        """Types each command, and expects its status. Returns the outputs."""
        steps = zip(example.commands, statuses, strict=True)
        return [self.type(line, status, shown) for (line, shown), status in steps]

    def follow_in_any_order(self, example, status):
        """For one command that runs several cells, which end in no fixed order."""
        ((line, shown),) = example.commands
        output = self.type(line, status)
        for shown_line in shown.splitlines():
            assert_shows(shown_line, output)

    def follow_on_terminal(self, example, *statuses):
        """As `follow`, for the output that only a terminal gets."""
        for (line, shown), status in zip(example.commands, statuses, strict=True):
            output = self.type(f"NO_COLOR=1 script -qec {shlex.quote(line)} ../typescript", status)
            assert_shows(shown, output)
        return output

    def edit(self, name, diff):
        """Makes the change that a `diff` block shows."""
        lines = diff.text.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        text = (self.dir / name).read_text()
        assert text.count(old) == 1, old
        (self.dir / name).write_text(text.replace(old, new))

    def forget_builds_of(self, name):
        """Changes a C file, so that the next run says `built` whatever the cache holds."""
        with open(self.dir / name, "a") as source:
            source.write(f"/* {uuid.uuid4()} */\n")

    def run_example(self, example, verdicts, *args, status=0):
        self.write("rankgrid.yaml", example.text)
        run = self.run(None, *args)
        counts = Counter(cell["verdict"] for cell in run.cells)
        assert (run.status, counts) == (status, verdicts), run.stdout
        return run

    def read(self, out="rankgrid-out", status=0):
        return Run(self.dir / out, status)
