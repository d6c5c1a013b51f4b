"""Sub-results, read from what real test frameworks write."""

import shutil
from pathlib import Path

import pytest
from harness import JUNIT_OUTCOMES
from stacks import need, need_programs

PROGRAMS = Path(__file__).parent / "programs"


def results(cell):
    return {result["name"]: result["verdict"] for result in cell.get("results", [])}


def counts(cell):
    return tuple(cell["result_counts"][verdict] for verdict in ("pass", "fail", "skip"))


def test_check(project):
    need_programs("cc", "pkg-config")
    shutil.copy(PROGRAMS / "with_check.c", project.dir)
    run = project.run("""
        axes: {group: [good, bad, absent]}
        builds:
          app:
            command: sh -c 'cc "$0" $(pkg-config --cflags --libs check)' ${suite.dir}/with_check.c
        x-case: &case
          build: app
          command: ${build.dir}/a.out
          env:
            CK_RUN_CASE: ${group}
            CK_XML_LOG_FILE_NAME: log.xml
            CK_LOG_FILE_NAME: log.txt
            CK_TAP_LOG_FILE_NAME: log.tap
        cases:
          printed: {<<: *case, results: check}
          xml: {<<: *case, results: {format: check, file: log.xml}}
          log: {<<: *case, results: {format: check, file: log.txt}}
          tap: {<<: *case, results: {format: tap, file: log.tap}}
        """)
    for case in ("printed", "xml", "log", "tap"):
        assert run.outcome(case, group="good") == ("pass", None)
        assert counts(run.cell(case, group="good")) == (2, 0, 0)
        assert run.outcome(case, group="bad") == ("fail", "output")
        assert counts(run.cell(case, group="bad")) == (0, 2, 0)
        assert "a <b> & c" in run.cell(case, group="bad")["message"]
        assert run.cell(case, group="absent")["verdict"] != "pass"
    for case in ("printed", "xml", "log"):
        assert results(run.cell(case, group="bad")) == {"bad.differs": "fail", "bad.dies": "fail"}
        assert "no tests" in run.cell(case, group="absent")["message"]


@pytest.mark.full
def test_googletest(project):
    need_programs("c++")
    need(Path("/usr/include/gtest/gtest.h").exists(), "GoogleTest")
    shutil.copy(PROGRAMS / "with_gtest.cpp", project.dir)
    run = project.run("""
        axes: {filter: [Good, Bad, Leaves, Unready, Small, Nothing]}
        builds:
          app: {command: "c++ ${suite.dir}/with_gtest.cpp -lgtest -pthread"}
        x-case: &case {build: app, env: {GTEST_FILTER: "${filter}*"}}
        cases:
          printed: {<<: *case, command: "${build.dir}/a.out --gtest_color=yes", results: gtest}
          brief: {<<: *case, command: "${build.dir}/a.out --gtest_brief=1", results: gtest}
          repeated: {<<: *case, command: "${build.dir}/a.out --gtest_repeat=3", results: gtest}
          xml:
            <<: *case
            command: ${build.dir}/a.out --gtest_output=xml:r.xml
            results: {format: gtest, file: r.xml}
          json:
            <<: *case
            command: ${build.dir}/a.out --gtest_output=json:r.json
            results: {format: gtest, file: r.json}
          hangs:
            build: app
            over: []
            command: ${build.dir}/a.out --gtest_filter=Hangs*
            results: gtest
            stall: 2s
        """)
    for case in ("printed", "brief", "repeated", "xml", "json"):
        times = 3 if case == "repeated" else 1
        assert run.outcome(case, filter="Good") == ("pass", None)
        assert counts(run.cell(case, filter="Good")) == (times, 0, times)
        assert counts(run.cell(case, filter="Small")) == (times, times, 0)
        assert results(run.cell(case, filter="Small"))["Small/Odd.Is/1"] == "fail"
        for red in ("Bad", "Leaves", "Small", "Nothing"):
            assert run.outcome(case, filter=red) == ("fail", "output")
        message = run.cell(case, filter="Bad")["message"]
        assert message.startswith("Bad.Differs failed: ")
        assert "with_gtest.cpp:18" in message and "a <b> & c" in message
        assert run.cell(case, filter="Unready")["verdict"] != "pass"
    assert run.outcome("printed", filter="Unready") == ("fail", "output")
    assert "in the middle of Leaves.Early" in run.cell("printed", filter="Leaves")["message"]
    assert "r.xml was not written" in run.cell("xml", filter="Leaves")["message"]
    assert "Hangs.ForEver" in run.cell("hangs")["message"]
    assert run.test_outcomes(run.cell("hangs")) == {"Hangs.ForEver": "error"}
    for case in ("printed", "repeated", "xml", "json"):
        small = run.cell(case, filter="Small")
        assert run.test_outcomes(small) == {"Small/Odd.Is/0": None, "Small/Odd.Is/1": "failure"}
        test = run.junit_tests[small["id"]]["Small/Odd.Is/1"]
        assert "these values:\n  GetParam() % 2\n" in test.result[0].text
        assert test.time is not None


@pytest.mark.full
def test_bats_pytest_and_ctest(project):
    need_programs("bats", "cmake", "ctest")
    project.write(
        "t.bats",
        """
        @test "good" { true; }
        @test "bad" { [ 1 = 2 ]; }
        @test "skipped" { skip "no GPU"; }
        """,
    )
    project.write(
        "test_it.py",
        """
        import pytest
        def test_good(): pass
        def test_bad(): assert 1 == 2
        def test_skipped(): pytest.skip("no GPU")
        """,
    )
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        project(sample NONE)
        enable_testing()
        add_test(good true)
        add_test(bad sh -c "echo wrong energy; false")
        add_test(skipped false)
        set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 1)
        add_test(gone /no/such/program)
        """,
    )
    run = project.run("""
        x-case: &case {expect: {exit: any}, results: {format: junit, file: r.xml}}
        cases:
          bats: {<<: *case, files: t.bats, command: bats --tap t.bats, results: tap}
          pytest:
            <<: *case
            files: test_it.py
            command: /usr/bin/python3 -m pytest --junitxml=r.xml
          ctest:
            <<: *case
            files: CMakeLists.txt
            setup: cmake .
            command: ctest --output-junit r.xml
        """)
    for case, prefix in (("bats", ""), ("pytest", "test_it.test_"), ("ctest", "")):
        assert run.outcome(case) == ("fail", "output")
        wanted = {"good": "pass", "bad": "fail", "skipped": "skip"}
        wanted |= {"gone": "fail"} if case == "ctest" else {}
        wanted = {prefix + name: end for name, end in wanted.items()}
        assert results(run.cell(case)) == wanted
        assert run.test_outcomes(run.cell(case)) == {
            n: JUNIT_OUTCOMES[v] for n, v in wanted.items()
        }
    assert run.junit_tests["ctest"]["bad"].result[0].message == "wrong energy"
    assert "\ntest_it.py:3: " in run.junit_tests["pytest"]["test_it.test_bad"].result[0].text
    assert "[ 1 = 2 ]" in run.cell("bats")["message"]
    assert "assert 1 == 2" in run.cell("pytest")["message"]


def test_results_that_are_missing_stale_or_cut_short(project):
    project.write("old.xml", '<testsuite><testcase name="t"/></testsuite>')
    project.write("cut.xml", '<testsuite><testcase name="t"/>')
    project.write("none.xml", "<testsuite/>")
    run = project.run("""
        x-junit: &junit {results: {format: junit, file: "r*.xml"}}
        x-old: &old {files: {from: old.xml, to: r.xml}}
        cases:
          written: {<<: *junit, command: "cp ${suite.dir}/old.xml r.xml"}
          rewritten: {<<: [*junit, *old], command: "cp ${suite.dir}/old.xml r.xml"}
          missing: {<<: *junit, command: "true"}
          stale: {<<: [*junit, *old], command: "true"}
          one-stale: {<<: [*junit, *old], command: cp r.xml r2.xml}
          empty: {<<: *junit, command: touch r.xml}
          fifo: {<<: *junit, command: mkfifo r.xml}
          cut: {<<: *junit, command: "cp ${suite.dir}/cut.xml r.xml"}
          none: {<<: *junit, command: "cp ${suite.dir}/none.xml r.xml"}
          silent: {results: tap, command: echo all is well}
          crashed: {<<: *junit, command: [sh, -c, "echo no input; exit 3"]}
          skips: {<<: *junit, command: [sh, -c, "exit 77"]}
          skips-all: {results: tap, command: [echo, "1..0 # SKIP no GPU"]}
          flood:
            results: tap
            command: [sh, -c, "echo 1..1; seq 1500000; echo not ok 1 buried; seq 100000"]
        """)
    assert run.outcome("written") == run.outcome("rewritten") == ("pass", None)
    for case, words in {
        "missing": "the result file r*.xml was not written",
        "stale": "r.xml is stale",
        "one-stale": "r.xml is stale",
        "empty": "r.xml is empty",
        "fifo": "r.xml was not written",
        "cut": "not well-formed",
        "none": "no tests",
        "silent": "no TAP output",
        "flood": "buried failed",
    }.items():
        assert run.outcome(case) == ("fail", "output")
        assert words in run.cell(case)["message"]
    assert run.cell("crashed")["message"].endswith("status 3: no input")
    assert run.outcome("skips") == ("skip", "exit")
    assert run.outcome("skips-all") == ("skip", "output")
    assert "no GPU" in run.cell("skips-all")["message"]


def test_each_rank_has_its_own_results(project, both_mpis):
    run = project.run("""
        axes: {mpi: [mpich], ranks: [2]}
        cases:
          printed:
            results: tap
            command: [sh, -c, 'echo 1..1; [ ${rank} = 0 ] || printf "not "; echo ok 1 sum']
          first-only:
            results: tap
            command: [sh, -c, '[ ${rank} = 1 ] || printf "1..1\\nok\\n"']
          filed:
            results: {format: tap, file: "${rank}.tap"}
            command: [sh, -c, '[ ${rank} = 1 ] || printf "1..1\\nok\\n" > ${rank}.tap']
        """)
    assert run.outcome("first-only") == ("pass", None)
    for case in ("printed", "filed"):
        assert run.outcome(case) == ("fail", "output")
        assert run.cell(case)["culprits"] == [1]
    assert [(r["rank"], r["verdict"]) for r in run.cell("printed")["results"]] == [
        (0, "pass"),
        (1, "fail"),
    ]
