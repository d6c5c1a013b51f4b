"""`discover: {gtest: PROGRAM}`: each test inside a GoogleTest program is a case."""

import subprocess

import pytest
from own_harness import colours
from stacks import need_programs

SOURCE = """
    #include <cstdlib>
    #include <gtest/gtest.h>
    static int rank() { return atoi(getenv("RANKGRID_RANK")); }
    TEST(Plain, Passes) {}
    TEST(Plain, FailsOnRankOne) { EXPECT_NE(rank(), 1); }
    TEST(Plain, Skips) { GTEST_SKIP() << "no device"; }
    TEST(Plain, Leaves) { exit(0); }
    TEST(Plain, DISABLED_Off) {}
    TEST(DISABLED_All, Off) {}
    template <class T> class Typed : public testing::Test {};
    using Types = testing::Types<char, int>;
    TYPED_TEST_SUITE(Typed, Types);
    TYPED_TEST(Typed, IsWide) { EXPECT_GT(sizeof(TypeParam), 1u); }
    class Valued : public testing::TestWithParam<int> {};
    TEST_P(Valued, IsOdd) { EXPECT_EQ(GetParam() % 2, 1); }
    INSTANTIATE_TEST_SUITE_P(Small, Valued, testing::Values(1, 2));
    struct Absent : testing::Environment {
        void SetUp() override { if (getenv("ABSENT")) GTEST_SKIP() << "nothing here"; }
    };
    int main(int argc, char **argv) {
        puts("Noise.\\n  Before");
        testing::InitGoogleTest(&argc, argv);
        testing::AddGlobalTestEnvironment(new Absent);
        auto &listeners = testing::UnitTest::GetInstance()->listeners();
        if (getenv("RANKGRID_RANK") && rank() > 0) {
            delete listeners.Release(listeners.default_result_printer());
            delete listeners.Release(listeners.default_xml_generator());
        }
        return RUN_ALL_TESTS();
    }
"""


@pytest.mark.full
def test_each_test_has_its_own_verdict(project, both_mpis):
    need_programs("g++")
    project.write("t.cc", SOURCE)
    subprocess.run(["g++", "t.cc", "-lgtest", "-pthread", "-o", "t"], cwd=project.dir, check=True)
    run = project.run("cases: {t: {discover: {gtest: t}}}")
    assert colours(run) == {
        "t.Plain.Passes": "pass",
        "t.Plain.FailsOnRankOne": "pass",
        "t.Plain.Skips": "skip",
        "t.Plain.Leaves": "red",
        "t.Plain.DISABLED_Off": "skip",
        "t.DISABLED_All.Off": "skip",
        "t.Typed.0.IsWide": "red",
        "t.Typed.1.IsWide": "pass",
        "t.Small.Valued.IsOdd.0": "pass",
        "t.Small.Valued.IsOdd.1": "red",
    }
    assert run.junit_tests == {}
    known = """known: [{when: case == "t", test: "Typed/0.*"}]"""
    run = project.run("cases: {t: {discover: {gtest: t}}}\n" + known, "-k", "Typed")
    assert [cell["verdict"] for cell in run.cells] == ["xfail", "pass"]
    suite = "axes: {mpi: [mpich], ranks: [1, 2]}\ncases: {t: {discover: {gtest: t, ranks: axis}}}"
    run = project.run(suite, "--only", 'case in ["t.Plain.Passes", "t.Plain.FailsOnRankOne"]')
    assert [cell["verdict"] for cell in run.cells] == ["pass", "pass", "pass", "fail"]
    suite = "cases: {t: {discover: {gtest: t}, env: {ABSENT: y, GTEST_FILTER: '*Passes'}}}"
    assert colours(project.run(suite)) == {"t.Plain.Passes": "skip"}


@pytest.mark.parametrize(
    ("program", "message"), [("/bin/true", "no program of GoogleTest"), ("gone", "no such file")]
)
def test_another_program_is_an_error(project, program, message):
    cell = project.run(f"cases: {{t: {{discover: {{gtest: {program}}}}}}}").cell()
    assert cell["verdict"] == "error" and message in cell["message"]
