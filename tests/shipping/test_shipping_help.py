"""--help, the man pages and the completions of an installation, and the manual beside them."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from harness import RANKGRID
from stacks import SOURCE_DIR, need_programs


def ask(*words):
    return subprocess.check_output([RANKGRID, *words], text=True)


COMMANDS = re.findall(r"^  ([a-z]+) ", ask("--help"), re.MULTILINE)
OPTIONS = {c: re.findall(r"^  (?:-., )?(--[a-z-]+)", ask(c, "--help"), re.M) for c in COMMANDS}


def test_the_version_is_the_projects():
    (version,) = re.findall(r"^  version: '(.*)'", (SOURCE_DIR / "meson.build").read_text(), re.M)
    assert ask("--version") == f"rankgrid {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example_and_a_man_page(installed, command):
    need_programs("groff")
    example = ask(command, "--help").partition("Example:\n")[2].strip()
    words = shlex.split(example)
    assert words[:2] == ["rankgrid", command]
    own_words = words[: words.index("--")] if "--" in words else words
    assert {word for word in own_words if word.startswith("--")} <= set(OPTIONS[command])
    page = installed.parent.parent / f"share/man/man1/rankgrid-{command}.1"
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", page],
        capture_output=True,
        text=True,
    )
    assert shown.stderr == ""
    assert [text for text in (example, *OPTIONS[command]) if text not in shown.stdout] == []


def test_bash_completes_commands_and_options(installed):
    script = installed.parent.parent / "share/bash-completion/completions/rankgrid"
    at_home = {"HOME": str(installed.parent)}

    def complete(*words):
        code = (
            '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _rankgrid; echo "${COMPREPLY[*]}"'
        )
        command = ["bash", "-c", code, script, "~/rankgrid", *words]
        return subprocess.check_output(command, env=os.environ | at_home, text=True)

    assert complete("").split() == ["--help", "--version", *COMMANDS]
    assert {command: complete(command, "--").split() for command in COMMANDS} == OPTIONS
    assert complete("import", "c") == "ctest\n"


def test_zsh_completes_at_a_real_prompt(installed, tmp_path):
    need_programs("zsh")
    functions = shlex.quote(str(installed.parent.parent / "share/zsh/site-functions"))
    (tmp_path / ".zshrc").write_text(f"fpath+=({functions}); autoload -U compinit; compinit -uD\n")
    env = {
        "ZDOTDIR": str(tmp_path),
        "HOME": str(installed.parent),
        "PATH": "/usr/bin:/bin",
        "TERM": "dumb",
    }
    master, slave = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", "zsh", "-i"], env=env, stdin=slave, stdout=slave, stderr=slave
    )

    def await_text(text):
        seen = b""
        while text not in seen:
            assert select.select([master], [], [], 30)[0], seen
            seen += os.read(master, 4096)

    try:
        await_text(b"\x1b[?2004h")
        os.write(master, b"~/rankgrid ru\t--audi\t")
        await_text(b"t-gates")
    finally:
        shell.kill()
        shell.wait()
        os.close(master)
        os.close(slave)
