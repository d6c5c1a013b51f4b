"""A suite's `agents`: what each takes, what it must have, and the merged report."""

import json
import os
import shutil

import pytest
from harness import Project
from stacks import BUILD_DIR, SOURCE_DIR, conda_stack, need_programs

# A machine has the tool `big` unless TOOL names a program that is not there.
SUITE = """
    axes:
      tool: {small: , big: {env: {CC: "${env.TOOL:-sh}"}, optional: true}}
      size: [1, 2]
    agents:
      volta: {label: gpu-v100, takes: tool == "big"}
      plain: {label: linux, takes: tool == "small"}
    cases:
      solve: {command: "echo ${tool}"}
"""
LACKING = {"TOOL": "no-such-compiler"}


def merge(project, *args, out="merged"):
    return project.collect(project.start("report", *args, "--out", out), out)


def verdicts(run):
    return [
        (cell.get("labels", {}).get("agent"), cell["axes"].get("tool"), cell["verdict"])
        for cell in run.cells
    ]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("night"), BUILD_DIR / "test-cache")
    assert project.run(SUITE, "--agent", "plain", out="plain", env=LACKING).status == 0
    for index in "12":
        run = project.run(None, "--agent", "volta", "--shard", f"{index}/2", out=f"volta{index}")
        assert (run.status, run.results["labels"]) == (0, {"agent": "volta"})
    return project


def test_each_cell_is_shown_once_from_where_it_ran(night):
    merged = merge(night, "volta1", "plain", "volta2")
    assert merged.status == 0
    assert verdicts(merged) == [("volta", "big", "pass")] * 2 + [("plain", "small", "pass")] * 2


def test_a_lost_agent_is_red_until_it_is_merged_too(night):
    lacking = merge(night, "plain", out="lacking")
    assert (lacking.status, lacking.results["problems"]) == (1, ["agent volta is missing"])
    assert verdicts(lacking)[2:] == [("volta", "big", "not-run")] * 2
    assert lacking.cells[2]["message"] == "agent volta, which takes this cell, is missing"
    assert merge(night, "lacking").results["problems"] == ["agent volta is missing"]
    whole = merge(night, "lacking", "volta1", "volta2")
    assert (whole.status, len(whole.cells)) == (0, 4)
    assert {case.name for case in whole.junit} < {case.name for case in lacking.junit}


def test_the_history_retires_a_removed_cell_but_not_a_lost_agents(project):
    project.run(SUITE, "--agent", "volta", "--history", "past", out="volta")
    project.run(None, "--agent", "plain", "--history", "past", out="plain")
    project.run(SUITE.replace("[1, 2]", "[1]"), "--agent", "plain", out="plain")
    merge(project, "plain", "--history", "past")
    cells = json.loads(project.command("history", "past", "--json").stdout)["cells"]
    assert [cell["id"] for cell in cells if cell["retired"]] == ["solve:size=2,tool=small"]


def test_a_lost_shard_names_its_agent(night):
    merged = merge(night, "plain", "volta1")
    assert (merged.status, merged.results["problems"]) == (
        1,
        ["shard 2/2 of agent volta is missing"],
    )
    assert verdicts(merged)[2:] == [("volta", "big", "pass"), ("volta", "big", "not-run")]


def test_an_agent_that_has_lost_a_tool_fails(night):
    run = night.run(None, "--agent", "volta", out="lost", env=LACKING)
    assert (run.status, run.outcome(size=1)) == (1, ("error", "unavailable"))
    assert "required of agent volta, but unavailable: tool=big" in run.cells[0]["message"]
    listed = night.command("list", "--agent", "volta", env=LACKING)
    assert (listed.returncode, listed.stdout.count("  error: required of agent")) == (1, 2)
    covered = night.run(None, "--agent", "volta", "--cover", "1", out="lost", env=LACKING)
    assert (covered.status, covered.outcome(size=1)) == (1, ("error", "unavailable"))


def test_a_cell_that_no_agent_takes_is_red(project):
    project.suite(SUITE + "      lint: {over: [], command: 'true'}")
    project.run(None, "--agent", "volta", out="volta")
    project.run(None, "--agent", "plain", "--cover", "1", out="plain")
    merged = merge(project, "volta", "plain")
    assert (merged.status, merged.outcome("lint")) == (1, ("not-run", None))
    assert merged.results["problems"] == ["1 cell ran nowhere: lint: no agent takes this cell"]


def test_one_agents_shard_does_not_stand_in_for_anothers(project):
    project.suite("agents: {a: , b: }\naxes: {n: [1, 2]}\ncases: {t: {command: 'true'}}")
    project.run(None, "--agent", "a", "--shard", "1/2", out="a")
    project.run(None, "--agent", "b", "--shard", "2/2", out="b")
    assert merge(project, "a", "b").results["problems"] == [
        "shard 2/2 of agent a is missing",
        "shard 1/2 of agent b is missing",
    ]


def test_skips_that_say_nothing_of_the_machine_stay_skips(project):
    suite = """
        agents: {only: }
        axes: {mpi: [none], ranks: [1, 2]}
        cases:
          ok: {command: "true"}
          own: {over: [], command: [sh, -c, exit 77]}
          later: {over: [], command: "true", needs: own}
          off: {over: [], command: "true", disabled: not today}
          gated: {over: [], command: "true"}
        gates: [{when: case == "gated", require: "false"}]
    """
    run = project.run(suite, "--agent", "only")
    assert (run.status, run.results["totals"]["skip"]) == (0, 5)


def test_a_vanished_device_or_value_of_auto_fails(project):
    project.suite("""
        axes: {gpu: [none, shared], opencl: auto}
        devices: {count: 0}
        agents:
          device: {takes: gpu == "shared"}
          counting: {takes: gpu.count > 0}
          any: {takes: opencl != "none"}
          named: {takes: 'opencl == "pocl" or gpu == "none"'}
        cases:
          kernel: {over: [gpu], command: "true"}
          driver: {over: [opencl], command: "true"}
    """)
    (project.dir / "vendors").mkdir()
    for agent, words in {
        "device": "agent device cannot run 1 of its cells here",
        "counting": "agent counting takes no cell here: none meets gpu.count > 0",
        "any": "agent any cannot run 1 of its cells here",
        "named": "agent named takes opencl=pocl, which was not found here",
    }.items():
        env = {"OCL_ICD_VENDORS": str(project.dir / "vendors")}
        done = project.command("list", "--agent", agent, env=env)
        assert (done.returncode, done.stderr) == (1, f"rankgrid: {words}\n")
    run = project.run(None, "--agent", "named", env=env)
    assert (run.status, run.results["problems"]) == (1, [words])


@pytest.mark.full
def test_what_auto_finds_on_one_agent_alone(project):
    project.suite("""
        axes: {opencl: auto}
        agents: {gpu: {takes: case == "kernel"}, plain: {takes: case == "lint"}}
        cases:
          kernel: {command: "true", where: opencl != "clover" and opencl != "rusticl"}
          lint: {over: [], command: "true"}
    """)
    (project.dir / "vendors").mkdir()
    bare = {"OCL_ICD_VENDORS": str(project.dir / "vendors")}
    for agent in ("gpu", "plain"):
        project.run(None, "--agent", agent, out=f"{agent}-bare", env=bare)
        project.run(None, "--agent", agent, out=agent)
    # The plain agent's `opencl=missing` is no cell of the suite.
    assert merge(project, "gpu", "plain-bare").status == 0
    lost = merge(project, "gpu-bare", "plain").cell(opencl="pocl")
    assert lost["message"] == "agent gpu takes this cell, but did not find or select it"


@pytest.mark.full
def test_an_agent_builds_only_its_own_tests_to_discover_them(project):
    need_programs("cmake")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.15)
        project(p NONE)
        enable_testing()
        add_test(NAME both COMMAND true)
        add_test(NAME only-${TOOL} COMMAND true)
        """,
    )
    project.suite("""
        axes: {tool: [small, big]}
        agents: {volta: {takes: tool == "big"}, plain: {takes: tool == "small"}}
        builds: {b: {command: "cmake -S ${suite.dir} -B . -DTOOL=${tool}"}}
        cases: {tests: {build: b, discover: {ctest: "${build.dir}"}}}
    """)
    assert "small" not in project.run(None, "--agent", "volta", out="volta").stderr
    project.run(None, "--agent", "plain", out="plain")
    merged = merge(project, "volta", "plain")
    assert (merged.status, len(merged.cells)) == (0, 4)
    assert merge(project, "volta").outcome("tests", tool="small") == ("not-run", None)


def test_auto_is_remembered_after_discovery_and_in_the_record(project):
    need_programs("ctest")
    project.write("CTestTestfile.cmake", "add_test(t true)")
    (project.dir / "vendors").mkdir()
    suite = """
        axes: {opencl: auto}
        configs: {row: {opencl: rusticl}}
        agents: {a: {takes: 'opencl in ["pocl", "rusticl"] or case == "tests"'}}
        cases:
          tests: {over: [], discover: {ctest: "${suite.dir}"}}
          kernel: {over: [opencl], command: "true"}
          chosen: {over: [config], command: "true"}
    """
    bare = {"OCL_ICD_VENDORS": str(project.dir / "vendors")}
    run = project.run(suite, "--agent", "a", out="a", env=bare)
    assert run.results["problems"] == ["agent a takes opencl=pocl, which was not found here"]
    assert (run.outcome("tests.t"), run.outcome("chosen")) == (
        ("pass", None),
        ("error", "unavailable"),
    )
    assert len(merge(project, "a", "--require", 'config == "row"').results["problems"]) == 2


def test_require_looks_at_all_the_merged_runs(project):
    project.run(SUITE, "--label", "on=a", out="a", env=LACKING)
    project.run(None, "--label", "on=b", "--only", "size == 1", out="b")
    assert merge(project, "a", "b", "--require", 'tool == "big" and size == 1').status == 0
    merged = merge(project, "a", "b", "--require", 'tool == "big"', "--require", "size == 3")
    assert merged.results["problems"] == ["no cell matches --require size == 3"]
    assert merged.outcome(tool="big", size=2) == ("error", "unavailable")
    assert merged.results["totals"]["error"] == 1

    # In a run's own folder, the journal stays as it is.
    required = project.collect(project.start("report", "a", "--require", "size == 2"), "a")
    assert required.cell(tool="big", size=2)["message"].startswith("required, but unavailable")
    assert (required.status, project.command("report", "a").returncode) == (1, 0)
    wrong = project.command("report", "a", "--require", "sise == 2")
    assert wrong.returncode == 2 and "did you mean 'size'" in wrong.stderr


@pytest.mark.parametrize(
    ("agents", "args", "words"),
    [
        ("{volta: }", ["--agent", "volt"], "did you mean 'volta'"),
        ("{}", ["--agent", "volta"], "--agent: the suite has no 'agents'"),
        ("{a: }", ["--agent", "a", "--label", "agent=b"], "--agent sets the label 'agent' itself"),
        ("{a: {takes: sise == 1}}", [], "rankgrid.yaml:2:21: "),
        ('{a: {label: "x\\ny"}}', [], "an agent's label must be one line of text"),
        ("{a: {label: []}}", [], "the label is empty"),
    ],
)
def test_mistakes_are_refused(project, agents, args, words):
    project.suite(f"agents: {agents}\ncases: {{t: {{command: 'true'}}}}")
    done = project.command("run", *args)
    assert done.returncode == 2 and words in done.stderr, done.stderr


@pytest.mark.full
def test_the_presubmit_example(project, both_mpis):
    need_programs("clang", "make")
    shutil.copytree(SOURCE_DIR / "cases/presubmit", project.dir, dirs_exist_ok=True)
    path = f"{os.environ['PATH']}:{conda_stack('cuda-12.0')}/bin"
    project.run(None, "--agent", "gpu", out="gpu", env={"PATH": path})
    project.run(None, "--agent", "cpu", out="cpu", env={"OCL_ICD_VENDORS": str(project.dir / "no")})
    summary = project.dir / "summary.md"
    merged = merge(project, "gpu", "cpu", "--markdown", summary)
    assert (merged.status, merged.results["totals"]["pass"]) == (0, 12), merged.stdout
    assert merged.cell("energy", opencl="pocl")["proofs"]["device"] == "proven"
    assert "config=gcc-cuda-thread</code> | 1 pass | 1 pass |" in summary.read_text()
