"""Mistakes in a suite or on the command line: status 2 and the place, before anything runs."""

import codecs
import os

import pytest

MARK = "»"
CASE = "cases: {t: {command: 'true'}}\n"
RANKS = "axes: {ranks: [1, 2]}\n"
CANARY = "rankgrid: 1\ncases: {canary: {over: [], command: 'touch ${suite.dir}/ran'}}\n"


def refusal(project, *args):
    done = project.command(*args)
    assert done.returncode == 2, done.stdout + done.stderr
    assert done.stdout == ""
    assert not (project.dir / "ran").exists()
    assert not (project.dir / "rankgrid-out").exists()
    return done.stderr


def write_marked(project, text, name="rankgrid.yaml"):
    """Writes the text without its mark, and returns how a message names the marked place."""
    before = text[: text.index(MARK)].split("\n")
    project.write(name, text.replace(MARK, ""))
    return f"{name}:{len(before)}:{len(before[-1]) + 1}: "


def case(settings):
    return RANKS + "cases:\n  t: {command: x, " + settings + "}\n"


def command(text):
    return RANKS + f"cases:\n  t:\n    command: {text}\n"


def where(text):
    return command("x") + f"    where: {text}\n"


def axes(text):
    return f"axes: {{{text}}}\n" + CASE


def gate(text):
    return RANKS + CASE + f"gates:\n  - {text}\n"


MISTAKES = {
    "top key": ("»casse: {}", "unknown key 'casse'; did you mean 'cases'?"),
    "case key": (case("»timout: 5s"), "did you mean 'timeout'?"),
    "expect key": (case("expect: {»ouptut: a}"), "did you mean 'output'?"),
    "metric key": (case("metrics: {e: {»refrence: 1}}"), "did you mean 'reference'?"),
    "value key": (axes("a: {x: {»wraper: y}}"), "did you mean 'wrapper'?"),
    "build key": ("builds: {b: {command: x, »input: y}}", "did you mean 'inputs'?"),
    "gate key": (gate("»requires: ranks > 1"), "did you mean 'require'?"),
    "known key": (CASE + "known: [{when: 'true', »frames: f}]", "did you mean 'frame'?"),
    "devices key": (CASE + "devices: {»slot: 1}", "did you mean 'slots'?"),
    "key like no other": (case("»zzz: 1"), "choose from: command, build"),
    "axis in over": (case("over: [»rank]"), "unknown axis 'rank'; did you mean 'ranks'?"),
    "build name": (case("build: »kernel"), "did you mean 'kernels'?"),
    "choice": (gate("{require: ranks > 1, otherwise: »skp}"), "did you mean 'skip'?"),
    "cause": (CASE + "known: [{when: 'true', cause: »singal}]", "did you mean 'signal'?"),
    "config value": (axes("a: [old]") + "configs: {c: {a: »odl}}", "did you mean 'old'?"),
    "transport": (axes("mpi: [m], transport: [»tpc]"), "did you mean 'tcp'?"),
    "gpu policy": (axes("gpu: [»round_robin]"), "did you mean 'round-robin'?"),
    "name in a condition": (where("ranks > 1 and »rnaks < 4"), "did you mean 'ranks'?"),
    "fact": (gate("require: »mpi.verison > 4"), "did you mean 'mpi.version'?"),
    "case in a gate": (gate('require: case == »"canery"'), "did you mean 'canary'?"),
    "library in a gate": (gate('require: mpi.name == »"OpenMPI"'), "did you mean 'openmpi'?"),
    "name in a template": (command("echo é »${rankz}"), "unknown name 'rankz'"),
    "shell variable": (command("echo »${HOME}"), "write ${env.HOME}"),
    "unset variable": (command("echo »${env.NOT_SET_HERE}"), "NOT_SET_HERE is not set"),
    "unset variable in a needed build": (
        "builds: {a: {command: '»${env.NOT_SET_HERE}'}, b: {needs: a, command: x}}\n"
        + case("build: b"),
        "NOT_SET_HERE is not set",
    ),
    "value needs a build": (axes("a: {x: {wrapper: '»${build.dir}/w'}}"), "has no 'build'"),
    "rank for the launcher": (axes("a: {x: {launcher_args: »'-x ${rank}'}}"), "'rank' has no"),
    "axis that the case lacks": (case("over: [], cwd: '»${ranks}'"), "is not over ranks"),
    "axis in a known failure's output": (
        RANKS + "known: [{when: 'true', output: '»${ranks} ranks'}]",
        "no value in the case canary",
    ),
    "axis in a described transport": (
        axes(
            "transport: [t], mpi: {m: {launcher: env, kind: generic, "
            "transports: {t: {env: {N: '»${ranks}'}}}}}"
        ),
        "no value in the case t",
    ),
    "nested template": (command("echo »${env.A:-${ranks}}"), "inside another"),
    "pipe": (command("a »| b"), "no shell runs"),
    "open quote": (command('echo »"a'), "never closed"),
    "no command": ("cases: {»t: {}}", "needs 'command'"),
    "duplicate key": (CASE + "name: a\n»name: b", "duplicate key 'name', first given on line 4"),
    "duplicate case": ("cases: {t: {command: a}, »t: {command: b}}", "duplicate key 't'"),
    "duplicate value": (axes("a: [x, y, »x]"), "duplicate value 'x'"),
    "duplicate gate": (
        gate("{name: g, require: 'true'}\n  - »{name: g, require: 'false'}"),
        "duplicate name 'g'",
    ),
    "duplicate in over": (case("over: [ranks, »ranks]"), "listed twice"),
    "build cycle": (
        "builds: {a: {command: x, needs: b}, b: {command: x, needs: »a}}",
        "build cycle",
    ),
    "list for a mapping": ("cases: »[t]", "must be a mapping"),
    "mapping for a list": (CASE + "gates: »{require: 'true'}", "must be a list"),
    "list for text": (case("timeout: »[1]"), "must be text, not a list"),
    "text for an axis": (axes("a: »x"), "must be a list such as [x]"),
    "empty axis": (axes("»a: []"), "has no values"),
    "no ranks": (axes("ranks: [»0]"), "whole number from 1"),
    "fractional ranks": (axes("ranks: [»2.5]"), "whole number"),
    "duration": (case("timeout: »soon"), "such as 90s"),
    "exit status": (case("expect: {exit: »256}"), "from 0 to 255"),
    "decimal comma": (case("metrics: {e: {reference: »'1,5'}}"), "finite number"),
    "tolerance alone": (case("metrics: {»e: {tolerance: 1}}"), "no 'reference'"),
    "switch": (case("observe: »maybe"), "true or false"),
    "level": (case("mpi_checks: »lax"), "must be off, on or strict, not 'lax'"),
    "level of a value": (axes("a: {x: {mpi_checks: »2}}"), "must be off, on or strict"),
    "level as a name": (axes("mpi_checks: [on, »lax]"), "must be off, on or strict"),
    "strict case unobserved": (case("observe: off, mpi_checks: »strict"), "rules out"),
    "strict suite unobserved": ("observe: off\nmpi_checks: »strict\n" + CASE, "has no effect"),
    "pattern": (case("expect: {output: »'a('}"), "a("),
    "version": (gate('require: mpi.version > »"new"'), "'new' is not a version"),
    "declared version": (axes("a: {x: {facts: {version: »new}}}"), "must be a version"),
    "number or version": (
        "axes: {a: [1.9]}\n" + CASE + "exclude: [»a < 1.10]",
        "number(...) or version(...)",
    ),
    "tab": ("cases:\n»\tt: {}", "indent with spaces"),
    "no-break space": ("name:\u00a0a\n»axes: {}", "line 3 has a no-break space"),
    "markdown": (CASE + "»```", "Markdown fence"),
    "anchor": ("x-a: &usual {}\ncases: »*usaul", "did you mean 'usual'?"),
    "second document": (CASE + "---\n»name: x", "a second YAML document"),
}


@pytest.mark.parametrize(("text", "words"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_with_its_place(project, text, words):
    project.write("canary.yaml", CANARY)
    place = write_marked(project, "rankgrid: 1\ninclude: canary.yaml\n" + text)
    message = refusal(project, "run")
    assert place in message
    assert words in message


def test_the_canary_runs_where_nothing_is_wrong(project):
    project.write("canary.yaml", CANARY)
    assert project.run("include: canary.yaml\n").status == 0
    assert (project.dir / "ran").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("»", "this file is empty"),
        ("»" + CASE, "begins with 'rankgrid: 1'"),
        ("rankgrid: »2\n" + CASE, "reads format 1"),
        ("»- rankgrid", "must be a mapping"),
        ("rankgrid: 1\ninclude: [»lost.yaml]", "no file 'lost.yaml'"),
    ],
)
def test_a_file_that_is_no_suite(project, text, words):
    place = write_marked(project, text)
    message = refusal(project, "list")
    assert place in message
    assert words in message


def test_an_include_cycle_is_spelt_out(project):
    project.suite("include: [a.yaml]\n" + CASE)
    project.write("a.yaml", "include: [b.yaml]")
    place = write_marked(project, "include: [»a.yaml]", "b.yaml")
    assert place + "include cycle: a.yaml -> b.yaml -> a.yaml" in refusal(project, "run")


def test_a_misspelt_builtin_file_is_named(project):
    place = write_marked(project, "rankgrid: 1\ninclude: [»builtin:gates/mpi]\n" + CASE)
    message = refusal(project, "run")
    assert place in message and "did you mean 'builtin:gates/mpi.yaml'?" in message


def test_a_mistake_in_the_site_file_names_that_file(project):
    project.suite(CASE)
    place = write_marked(project, "axes:\n  mpi: {m: {»luancher: x}}", "site.yaml")
    assert place + "unknown key 'luancher'" in refusal(project, "run", "--site", "site.yaml")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["rnu"], "did you mean 'run'?"),
        (["run", "--olny", "true"], "did you mean '--only'?"),
        (["run", "-j4", "--olny", "true"], "did you mean '--only'?"),
        (["list", "--jsno"], "did you mean '--json'?"),
        (["run", "--only"], "--only"),
        (["run", "--only", "1 < rnaks"], "--only:1:5: unknown name 'rnaks'; did you mean 'ranks'?"),
        (["run", "--only", "case == canary"], 'text needs quotes, as in "canary"'),
        (["run", "--require", "ranks = 2"], "--require:1:7: write '==' instead of '='"),
        (["run", "-j", "0"], "-j: expected a number of cores"),
        (["run", "--label", "agent"], "expected KEY=VALUE"),
        (["run", "lost.yaml"], "lost.yaml: cannot be read"),
        (["run", "builtin:reference"], "did you mean 'builtin:reference.yaml'?"),
        (["run", "--site", "lost.yaml"], "lost.yaml: cannot be read"),
        (["run", "rankgrid.yaml", "extra"], "'extra' is one argument too many"),
        (["run", "rankgrid.yaml", "--reference"], "cannot be given together"),
    ],
)
def test_a_wrong_command_line(project, args, words):
    project.write("rankgrid.yaml", CANARY)
    assert words in refusal(project, *args)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--shard", "3/2"], "--shard: expected I/N"),
        (["--shard", "1/2", "--times", "lost"], "lost"),
        (["--cover", "0"], "--cover: expected a strength from 1 to 6"),
        (["--cover", "2", "--cells", "rankgrid.yaml"], "only one of"),
        (["--seed", "1"], "it needs --cover"),
        (["--cells", "lost.txt"], "cannot read lost.txt"),
        (["--failed-in", "lost"], "lost"),
    ],
)
def test_a_wrong_selection_is_refused_before_any_probe(project, args, words):
    project.suite("axes: {tool: {a: {probe: {state: 'touch ${suite.dir}/ran'}}}}\n" + CASE)
    assert words in refusal(project, "run", *args)
    assert project.listed() and (project.dir / "ran").exists()


SAVED = """\
rankgrid: 1
name: Ångström  # größe
axes: {größe: [é]}
cases:
  café:
    command: >
      echo ${größe}
      énergie = 1.5D+03
    expect: {output: '^é énergie'}
    metrics: {énergie: {match: '= (.+)$', reference: 1500}}
"""
WAYS_TO_SAVE = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "notepad": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
def test_files_as_people_save_them(project, save):
    path = project.write("mes essais/été 1.yaml", "")
    path.write_bytes(save(SAVED.replace("reference", "referense")))
    assert "été 1.yaml:10:43: unknown key 'referense'" in refusal(project, "run", path)

    path.write_bytes(save(SAVED))
    run = project.run(None, path, out="les résultats", env={"LC_ALL": "C"})
    assert (run.status, run.results["suite"]) == (0, "Ångström")
    assert run.cell()["id"] == "caf%C3%A9:gr%C3%B6%C3%9Fe=%C3%A9"
    assert run.cell()["metrics"] == {"énergie": 1500}


@pytest.mark.parametrize(
    ("encoding", "mark", "words"),
    [
        ("latin-1", b"", "2:7: byte 0xC5 is not UTF-8 text"),
        ("utf-16-le", b"", "1:2: byte 0x00 is not UTF-8 text"),
        ("utf-16-be", b"", "1:1: byte 0x00 is not UTF-8 text"),
        ("utf-32-le", codecs.BOM_UTF32_LE, "1:1: this file starts like UTF-16LE but is not"),
        ("utf-32-be", codecs.BOM_UTF32_BE, "1:1: byte 0x00 is not UTF-8 text"),
    ],
    ids=["latin-1", "utf-16-le unmarked", "utf-16-be unmarked", "utf-32-le", "utf-32-be"],
)
def test_other_encodings_are_refused(project, encoding, mark, words):
    (project.dir / "rankgrid.yaml").write_bytes(mark + SAVED.encode(encoding))
    assert f"rankgrid.yaml:{words}; save the file as UTF-8" in refusal(project, "run")


IDS = "t:n=1  pass\n# größe\n\n  t:n=3\n"


@pytest.mark.parametrize("way", ["plain", "crlf", "cr", "bom"])
def test_lists_of_cells_as_people_save_them(project, way):
    project.suite("axes: {n: [1, 2, 3]}\n" + CASE)
    (project.dir / "ids").write_bytes(WAYS_TO_SAVE[way](IDS))
    assert [cell["id"] for cell in project.listed("--cells", "ids")] == ["t:n=1", "t:n=3"]
    (project.dir / "ids").write_bytes(WAYS_TO_SAVE[way](IDS + "t:n=4"))
    assert "ids:5:1: unknown value of n '4'" in refusal(project, "run", "--cells", "ids")


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (WAYS_TO_SAVE["notepad"](IDS), "1:1: byte 0xFF"),
        (IDS.encode("utf-16-le"), "1:2: byte 0x00"),
        (IDS.encode("latin-1"), "2:5: byte 0xF6"),
    ],
    ids=["utf-16", "utf-16 unmarked", "latin-1"],
)
def test_a_list_of_cells_must_be_utf8(project, saved, words):
    project.suite("axes: {n: [1, 2, 3]}\n" + CASE)
    (project.dir / "ids").write_bytes(saved)
    complaint = refusal(project, "run", "--cells", "ids")
    assert f"ids:{words} is not UTF-8 text; save the file as UTF-8" in complaint


def grid(count, size=10):
    return axes(", ".join(f"a{i}: {list(range(size))}" for i in range(count)))


def alias_bomb():
    levels = (f"x-{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, 30))
    return "x-0: &a0 lol\n" + "".join(levels)


def build_chain(count):
    links = (f"  b{i}: {{command: x, needs: b{i - 1}}}\n" for i in range(1, count))
    return CASE + "builds:\n  b0: {command: x}\n" + "".join(links)


LIMITS = {
    "size": (lambda: "#" * (17 << 20), "limit of 16 MiB"),
    "nesting": (lambda: "x-a: " + "[" * 100_000, "limit of 64 levels"),
    "nested condition": (lambda: where("(" * 9000 + "true"), "limit of 64 levels"),
    "operators": (lambda: where(" or ".join(["true"] * 5000)), "limit of 4096"),
    "long condition": (lambda: where("ranks == " + "1" * 70_000), "limit of 64 KiB"),
    "aliases": (alias_bomb, "limit of 2000000 nodes"),
    "axes": (lambda: grid(257, 1), "limit of 256"),
    "values": (lambda: grid(1, 60_001), "limit of 60000"),
    "builds": (lambda: build_chain(1001), "limit of 1000"),
    "rules": (lambda: CASE + f"exclude: {['false'] * 10_001}", "limit of 10000"),
    "cells": (lambda: grid(30), "limit of 10000000;"),
    "cells beyond a double": (lambda: grid(256, 20), "limit of 10000000;"),
    "a condition that settles nothing early": (
        lambda: grid(8) + f"exclude: [{' + '.join(f'a{i}' for i in range(8))} < 99]",
        "limit of 1000000 combinations",
    ),
    "cells with a condition": (lambda: grid(30) + "exclude: [a29 > 0]", "limit of 10000000;"),
}


@pytest.mark.parametrize(("make", "words"), LIMITS.values(), ids=LIMITS)
def test_a_limit_is_stated(project, make, words):
    project.suite(make())
    message = refusal(project, "list")
    assert message.startswith("rankgrid: rankgrid.yaml:")
    assert words in message


def test_fewer_cells_may_be_run_than_listed(project):
    project.suite(grid(7))
    assert "10000000 cells or more, above the limit of 1000000;" in refusal(project, "run")


def test_the_longest_chain_of_builds_is_read(project):
    project.suite(build_chain(1000))
    assert len(project.listed()) == 1


def test_too_many_includes(project):
    project.suite("include: 0.yaml\n" + CASE)
    for i in range(300):
        project.write(f"{i}.yaml", f"include: {i + 1}.yaml")
    assert "more files than the limit of 256" in refusal(project, "list")


def test_an_endless_file_is_read_only_to_the_limit(project):
    assert "limit of 16 MiB" in refusal(project, "list", "/dev/zero")


def test_an_included_pipe_is_not_waited_for(project):
    project.suite("include: pipe\n" + CASE)
    os.mkfifo(project.dir / "pipe")
    assert "no file 'pipe' to include" in refusal(project, "list")


def test_a_few_cells_of_an_enormous_matrix_can_be_listed(project):
    project.suite(grid(30))
    only = " and ".join(f"a{i} == 3" for i in range(29))
    assert [cell["axes"]["a29"] for cell in project.listed("--only", only)] == list("0123456789")
