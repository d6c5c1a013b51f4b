"""man_pages.py RANKGRID FOLDER: writes the man pages from the executable's own --help.

It keeps to Python 3.6, which is RHEL 8's.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

STATUSES = {
    "0": "Nothing is wrong.",
    "1": "A cell is red, or a comparison or a policy finds fault.",
    "2": "The command line or the suite is wrong.",
    "3": "No cell was executed, or rankgrid could not go on.",
    "128+N": "Signal N ended the run.",
}


def escape(text: str) -> str:
    for plain, roff in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga")):
        text = text.replace(plain, roff)
    return "\\&" + text if text.startswith(".") else text


def entries(pairs: "dict[str, str]") -> str:
    return "\n".join(f".TP\n\\fB{escape(term)}\\fR\n{escape(text)}" for term, text in pairs.items())


def table_in(text: str, start: str) -> "dict[str, str]":
    return dict(re.findall(rf"^  ({start}.*?)  +(\S.*)$", text, re.MULTILINE))


class Manual:
    def __init__(self, executable: str, folder: Path) -> None:
        self.executable, self.folder = executable, folder
        self.version = self.ask("--version").strip()

    def ask(self, *words: str) -> str:
        env = {**os.environ, "LC_ALL": "C"}
        return subprocess.check_output([self.executable, *words], env=env).decode()

    def write(self, name: str, summary: str, sections: "dict[str, str]") -> None:
        head = f'.TH {escape(name.upper())} 1 "" "{self.version}"\n'
        sections = {"NAME": f"{escape(name)} \\- {escape(summary)}", **sections}
        body = "".join(f".SH {title}\n{text}\n" for title, text in sections.items())
        (self.folder / f"{name}.1").write_text(head + body)

    def write_command(self, command: str, summary: str) -> None:
        # Outside UTF-8, an older GLib's ellipsis is a question mark.
        text = re.sub("OPTION[?\u2026]", "OPTION...", self.ask(command, "--help"))
        usage, description, *_, example = text.strip().split("\n\n")
        sections = {
            "SYNOPSIS": escape(usage.splitlines()[1].strip()),
            "DESCRIPTION": escape(description),
            "OPTIONS": entries(table_in(text, "-")),
            "EXAMPLE": f".EX\n{escape(example.splitlines()[1].strip())}\n.EE",
            "SEE ALSO": ".BR rankgrid (1)",
        }
        self.write(f"rankgrid-{command}", summary, sections)

    def write_all(self) -> None:
        text = self.ask("--help")
        usage, description, *_ = text.split("\n\n")
        commands = table_in(text, "[a-z]")
        sections = {
            "SYNOPSIS": escape(usage.partition(": ")[2]),
            "DESCRIPTION": escape(description),
            "COMMANDS": entries({f"rankgrid-{name}(1)": does for name, does in commands.items()}),
            "EXIT STATUS": entries(STATUSES),
            "SEE ALSO": "The manual, in share/doc/rankgrid of the installation.",
        }
        self.write("rankgrid", "a test harness for GPU and MPI software", sections)
        for command, summary in commands.items():
            self.write_command(command, summary)


if __name__ == "__main__":
    Manual(sys.argv[1], Path(sys.argv[2])).write_all()
