"""The schemas of suites and policies agree with what the executable reads."""

import re

import pytest
from jsonschema import Draft7Validator
from shipped_schemas import SCHEMAS, parts, yaml_complaints
from stacks import SOURCE_DIR

STORED = SOURCE_DIR / "tests" / "stored" / "format-1"
CASE = "cases: {t: {command: 'true'}}\n"
IN_CASE = "cases: {t: {command: 'true', %s}}"
IN_VALUE = CASE + "axes: {a: {v: {%s}}}"
# For each mapping in a schema's definitions, a right document with `@` where a further key can go.
PLACES = {
    ("suite", None): CASE + "@",
    ("suite", "value"): CASE + "axes: {a: [v: {@}]}",
    **{
        ("suite", f"{axis}_value"): CASE + "axes: {" + axis + ": {v: {@}}}"
        for axis in ("mpi", "opencl", "cuda", "placement")
    },
    ("suite", "transport"): CASE + "axes: {mpi: {v: {transports: {tcp: {@}}}}}",
    ("suite", "modules"): IN_VALUE % "modules: {load: m, @}",
    ("suite", "spack"): IN_VALUE % "spack: {load: m, @}",
    ("suite", "conda"): IN_VALUE % "conda: {packages: [p], @}",
    ("suite", "image"): IN_VALUE % "image: {name: ./i.sif, @}",
    ("suite", "build"): CASE + "builds: {b: {command: make, @}}",
    ("suite", "case"): IN_CASE % "@",
    ("suite", "discover"): "cases: {t: {discover: {ctest: b, @}}}",
    ("suite", "gpus"): "axes: {gpu: [shared]}\n" + IN_CASE % "gpus: {@}",
    ("suite", "limits"): IN_CASE % "limits: {@}",
    ("suite", "file"): IN_CASE % "files: [{from: f, @}]",
    ("suite", "results"): IN_CASE % "results: {format: tap, @}",
    ("suite", "expect"): IN_CASE % "expect: {@}",
    ("suite", "expected_file"): IN_CASE % "expect: {files: [{file: a, matches: b, @}]}",
    ("suite", "metric"): IN_CASE % "metrics: {m: {@}}",
    ("suite", "override"): IN_CASE % "metrics: {m: {overrides: [{when: 1 == 1, max: 1, @}]}}",
    ("suite", "agent"): CASE + "agents: {a: {@}}",
    ("suite", "gate"): CASE + "gates: [{require: 1 == 1, @}]",
    ("suite", "known"): CASE + "known: [{when: 1 == 1, @}]",
    **{("suite", key): CASE + key + ": {@}" for key in ("devices", "remote", "slurm")},
    ("policy", None): "@",
    ("policy", "requirement"): "require: [{cells: 1 == 1, @}]",
    ("policy", "slowdown"): "slowdown: {@}",
    ("policy", "waiver"): "waivers: [{cells: 1 == 1, reason: r, ticket: t, until: 2030-01-01, @}]",
}
HEADS = {"suite": "rankgrid: 1\n", "policy": "rankgrid_policy: 1\n"}


def refusal(project, name, text):
    project.write("file.yaml", text)
    if name == "suite":
        done = project.command("run", "file.yaml")
    else:
        done = project.command("qualify", STORED / "output", "--policy", "file.yaml")
    assert done.returncode == 2, done.stdout + done.stderr
    return done.stderr


def accepted_keys(message):
    """A message cuts a long list short. Its rest is in the one C array that begins so."""
    keys = re.search(r"unknown key '\w+'; choose from: (.*)", message)[1].split(", ")
    if keys[-1] != "...":
        return keys
    beginning = r",\s*".join(f'"{key}"' for key in keys[:-1])
    sources = [*SOURCE_DIR.glob("matrix/**/*.c"), *SOURCE_DIR.glob("runner/hosts/*site.c")]
    (array,) = re.findall(beginning + "[^})]*", "".join(path.read_text() for path in sources))
    return re.findall(r'"(\w+)"', array)


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_is_sound_and_installed(name, installed):
    Draft7Validator.check_schema(SCHEMAS[name])
    used = {part["$ref"].rpartition("/")[2] for part in parts(SCHEMAS[name]) if "$ref" in part}
    assert used == set(SCHEMAS[name]["definitions"])
    assert (installed.parent.parent / f"share/rankgrid/schemas/{name}.schema.json").is_file()


@pytest.mark.parametrize("name", HEADS)
def test_every_mapping_is_tried_and_every_key_described(name):
    schema = SCHEMAS[name]
    closed = [part for part in parts(schema) if part.get("additionalProperties") is False]
    tried = [schema["definitions"].get(key, schema) for kind, key in PLACES if kind == name]
    assert {id(part) for part in closed} == {id(part) for part in tried}
    for part in closed:
        assert [key for key, its in part["properties"].items() if "description" not in its] == []


@pytest.mark.parametrize(("name", "definition"), PLACES)
def test_a_mapping_has_the_keys_that_rankgrid_accepts(project, name, definition):
    template = HEADS[name] + PLACES[name, definition]
    keys = SCHEMAS[name]["definitions"].get(definition, SCHEMAS[name])["properties"]
    message = refusal(project, name, template.replace("@", "zzzzzzzzzzzz: 1"))
    assert sorted(accepted_keys(message)) == sorted(keys)

    assert yaml_complaints(name, template.replace("@", "")) == []
    misspelt = template.replace("@", f"{next(iter(keys))}x: 1")
    assert "did you mean" in refusal(project, name, misspelt)
    assert yaml_complaints(name, misspelt)


@pytest.mark.parametrize(
    "text",
    [
        "cases: {t: {timeout: 5s}}",
        IN_CASE % "discover: {ctest: b}",
        IN_CASE % "timeout: soon",
        IN_CASE % "alone: maybe",
        IN_CASE % "mpi_checks: lax",
        IN_VALUE % "mpi_checks: 1",
        IN_CASE % "cores: 0",
        IN_CASE % "expect: {exit: 256}",
        IN_CASE % "expect: {proofs: [wrold]}",
        IN_CASE % "env: [A=1]",
        IN_VALUE % "launcher: mpirun",
        CASE + "axes: {ranks: 2}",
        CASE + "axes: {ranks: []}",
        CASE + "gates: {require: 1 == 1}",
    ],
)
def test_a_wrong_value_is_refused_by_both(project, text):
    assert "file.yaml:" in refusal(project, "suite", HEADS["suite"] + text)
    assert yaml_complaints("suite", HEADS["suite"] + text)


def test_scalars_of_any_type_and_short_forms_are_accepted_by_both(project):
    path = project.suite("""
        name: 2.0
        x-usual: &usual {timeout: 90, alone: On, tags: 7, mpi_checks: strict}
        mpi_checks: off
        .more: [anything]
        exclude:
        axes:
          version: [12.10, no, null, 3: {env: {A: 1, B: true, C: ~, D: }, facts: {list: [1, 2]}}]
        cases:
          t:
            <<: *usual
            command: [true, 1]
            cores: "1"
            expect: {output: 42, skip_exit: [3, "4"], error_exit: none, fails: off}
            metrics: {plain: , bounded: {min: -1.5D+03, max: 1e3}}
    """)
    assert len(project.listed()) == 4
    assert yaml_complaints("suite", path.read_text()) == []


def test_the_suites_in_the_tree_validate():
    folders = (SOURCE_DIR / "cases", SOURCE_DIR / "containers", STORED)
    paths = [path for folder in folders for path in folder.rglob("*.yaml")]
    assert {"reference.yaml", "suite.resolved.yaml"} <= {path.name for path in paths}
    for path in paths:
        assert yaml_complaints("suite", path.read_text()) == [], path


def test_the_starter_suite_validates(project):
    assert project.command("init").returncode == 0
    assert yaml_complaints("suite", (project.dir / "rankgrid.yaml").read_text()) == []
