"""Generated CTest and Meson projects: each test must get the verdict of its own harness.

RANKGRID_TEST_SEED gives other projects.
"""

import os
import random
import subprocess

import pytest
from own_harness import colours, ctest_verdicts, meson_verdicts
from stacks import need_programs

SEED = os.environ.get("RANKGRID_TEST_SEED", "1")
# actor ENDING NUMBER TEXT: the last rank prints TEXT and then ends in that way. In TEXT, / is a
# newline, ~ a CR and @ the variable WORD, and ! changes to the other stream.
ACTOR = r"""
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    #ifdef WITH_MPI
    #include <mpi.h>
    #endif
    int main(int argc, char **argv)
    {
        int rank = 0, size = 1, number = atoi(argv[2]);
    #ifdef WITH_MPI
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    #endif
        const char *ending = rank == size - 1 ? argv[1] : "";
        FILE *to = stdout;
        for (const char *c = argv[3]; *ending && *c; c++) {
            if (*c == '!')
                to = to == stdout ? stderr : stdout;
            else if (*c == '@')
                fputs(getenv("WORD") ? getenv("WORD") : "unset", to);
            else
                fputc(*c == '/' ? '\n' : *c == '~' ? '\r' : *c, to);
            if (c[1] == '!' || !c[1])
                fflush(to);
        }
        if (!strcmp(ending, "sleep"))
            sleep(60);
    #ifdef WITH_MPI
        /* A launcher that kills a job may drop what it has not yet passed on. */
        if (!strcmp(ending, "signal") || !strcmp(ending, "abort"))
            usleep(100000);
        if (!strcmp(ending, "abort"))
            MPI_Abort(MPI_COMM_WORLD, number);
    #endif
        if (!strcmp(ending, "signal"))
            raise(number);
    #ifdef WITH_MPI
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    #endif
        return *ending ? number : 0;
    }
"""
ENDINGS = [("exit", n) for n in (0, 0, 0, 0, 1, 4, 77, 99)] + [("signal", 6), ("signal", 11)]
ABORTS = [("abort", n) for n in (1, 4, 77)]
TEXTS = ["", "GOOD/", "GOOD", "GOOD~/", "so GOOD/BAD/", "BAD", "NODEV/", "GOOD/NODEV", "is @/"]
PATTERNS = {
    "PASS_REGULAR_EXPRESSION": [
        "GOOD",
        "GOOD\n",
        "GOOD.BAD;NODEV",
        "is one\n",
        "is (unset|onetwo)",
    ],
    "FAIL_REGULAR_EXPRESSION": ["BAD", "BAD\n", "BAD[^a-z]", "is two"],
    "SKIP_REGULAR_EXPRESSION": ["NODEV", "NODEV\n"],
}
CHANGES = ["set:two", "unset:", "string_append:two", "reset:"]
TAP = [
    "1..2/ok/ok/",
    "ok 1/ok 2/1..2",
    "1..2/ok/not ok/",
    "1..2/ok/ok # SKIP/",
    "1..1/ok # SKIP/",
    "1..0 # SKIP/",
    "1..2/ok/not ok # TODO/",
    "1..2/ok/ok # TODO/",
    "1..1/not ok # TODO/",
    "1..3/ok/ok/",
    "1..3/ok/not ok/",
    "ok/ok/",
    "ok/not ok/",
    "",
    "1..2/ok/Bail out!/",
]


class Generator:
    def __init__(self, project, mpi):
        self.random = random.Random(f"{SEED} {mpi}")
        self.mpi, self.actor = mpi, str(project.dir / "actor")
        project.write("actor.c", ACTOR)
        compiler = [f"mpicc.{mpi}", "-DWITH_MPI"] if mpi else ["cc"]
        subprocess.run([*compiler, "actor.c", "-o", "actor"], cwd=project.dir, check=True)
        project.env |= {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_odls_base_sigkill_timeout": "0",
            # MPICH's MPI_Init would load LLVM, whose handler swallows the actor's signal.
            "HWLOC_COMPONENTS": "-opencl",
        }

    def chance(self, probability):
        return self.random.random() < probability

    def command(self, texts, ending=None):
        how, number = ending or self.random.choice(ENDINGS + (ABORTS if self.mpi else []))
        words = [self.actor, how, str(number), self.random.choice(texts)]
        if not self.mpi:
            scripts = [["sh", "-c", '"$0" "$@" || exit'], ["cmake", "-E", "env"]]
            return (self.random.choice(scripts) if self.chance(0.3) else []) + words
        launcher = f"mpiexec.{self.mpi}"
        if self.chance(0.25):
            return [launcher, "-n", "1", *words, ":", "-n", "1", *words]
        return [launcher, "-n", "2", *words]

    def ctest_properties(self, number):
        pick = self.random.choice
        modifications = ";".join(f"WORD={pick(CHANGES)}" for _ in range(2))
        possible = [
            (0.3, "WILL_FAIL", "ON"),
            (0.25, "SKIP_RETURN_CODE", pick(["4", "77"])),
            (0.04, "DISABLED", "ON"),
            (0.5, "ENVIRONMENT", "WORD=one"),
            (0.4, "ENVIRONMENT_MODIFICATION", modifications),
            *((0.3, name, pick(patterns)) for name, patterns in PATTERNS.items()),
            # Within each five tests, so that the links form no cycle.
            (0.3, f"FIXTURES_{['SETUP', *['REQUIRED'] * 3, 'CLEANUP'][number % 5]}", number // 5),
        ]
        return {name: value for probability, name, value in possible if self.chance(probability)}

    def regex(self, depth=0):
        pieces = []
        for _ in range(self.random.randint(1, 3)):
            atom = self.random.choice(["a", "b", "\n", "\n", ".", "[^a]", "[b\n]"])
            if depth == 0 and self.chance(0.2):
                pieces.append(f"({self.regex(1)}|{self.regex(1)})")
            else:
                pieces.append(atom + self.random.choice(["", "", "", "*", "+", "?"]))
        return "".join(pieces) + ("$" if self.chance(0.3) else "")


def configure_ctest(project, tests):
    need_programs("cmake", "ctest")
    lines = ["cmake_minimum_required(VERSION 3.22)", "project(generated NONE)", "enable_testing()"]
    for name, (command, properties) in tests.items():
        lines.append(f"add_test(NAME {name} COMMAND {' '.join(f'[=[{w}]=]' for w in command)})")
        for key, value in properties.items():
            escaped = str(value).replace("\n", "\\n").replace("$", "\\$")
            lines.append(f'set_tests_properties({name} PROPERTIES {key} "{escaped}")')
    project.write("CMakeLists.txt", "\n".join(lines))
    subprocess.run(["cmake", "-S", ".", "-B", "build"], cwd=project.dir, check=True)


def configure_meson(project, tests):
    lines = ["project('generated')"]
    for name, ((program, *args), options) in tests.items():
        keywords = "".join(f", {key}: {value}" for key, value in options.items())
        lines.append(f"test('{name}', find_program('{program}'), args: {args}{keywords})")
    project.write("meson.build", "\n".join(lines))
    subprocess.run(["meson", "setup", "build"], cwd=project.dir, check=True)


HARNESSES = {"ctest": (configure_ctest, ctest_verdicts), "meson": (configure_meson, meson_verdicts)}


def compare(project, harness, tests):
    configure, own_verdicts = HARNESSES[harness]
    configure(project, tests)
    theirs = own_verdicts(project)
    done = project.command("import", harness, "build")
    assert done.returncode == 0, done.stderr
    project.write("rankgrid.yaml", done.stdout)
    run = project.run()
    ours = colours(run)
    differences = [
        f"{name}: {theirs[name]} under {harness}, {ours[name]} here ({run.cell(name)['message']}): "
        f"{[word.rpartition('/actor')[2] for word in command]} {settings}"
        for name, (command, settings) in tests.items()
        if ours[name] != theirs[name]
    ]
    assert not differences, "\n".join(differences)
    assert {"pass", "red"} <= set(ours.values())
    return run


def with_counts(plain, mpich, openmpi):
    launched = {"mpich": mpich, "openmpi": openmpi}
    slow = [pytest.param(*each, marks=pytest.mark.full) for each in launched.items()]
    return pytest.mark.parametrize(("launcher", "count"), [(None, plain), *slow])


@with_counts(80, 15, 5)
def test_ctest_projects(project, both_mpis, launcher, count):
    make = Generator(project, launcher)
    tests = {f"t{n}": (make.command(TEXTS), make.ctest_properties(n)) for n in range(count)}
    if launcher:
        rules = {"TIMEOUT": 1, "WILL_FAIL": "ON", "PASS_REGULAR_EXPRESSION": "GOOD"}
        tests["slow"] = (make.command(["GOOD/"], ("sleep", 0)), rules)
        for number, ending in enumerate([("signal", 6), ("abort", 1)]):
            for key, value in [("WILL_FAIL", "ON"), ("PASS_REGULAR_EXPRESSION", "GOOD")]:
                tests[f"{key}{number}"] = (make.command(["GOOD/"], ending), {key: value})
        tests["aborts-with-0"] = (make.command([""], ("abort", 0)), {"WILL_FAIL": "ON"})
        each = [f"mpiexec.{launcher}", "-n", "2", "echo", "here"]
        tests["spans-ranks"] = (each, {"PASS_REGULAR_EXPRESSION": "here.*here"})
    compare(project, "ctest", tests)


def test_ctest_patterns_see_one_text_with_a_last_newline(project):
    make = Generator(project, None)
    texts = ["xa", "xa/", "xab", "xb/a", "x/", "x", "xa//", "xbb/", "x!a/!b", "!b/!xa~/", ""]
    tests = {}
    for number in range(80):
        regex = make.random.choice(["x", "x", "^x", "^"]) + make.regex()
        tests[f"t{number}"] = (
            make.command(texts, ("exit", 0)),
            {make.random.choice([*PATTERNS]): regex},
        )
    compare(project, "ctest", tests)


@with_counts(40, 6, 2)
def test_meson_projects(project, both_mpis, launcher, count):
    make = Generator(project, launcher)
    tests = {}
    for number in range(count):
        options = {"should_fail": "true"} if make.chance(0.4) else {}
        if make.chance(0.5):
            command = make.command(TAP, ("exit", 0) if make.chance(0.7) else None)
            tests[f"t{number}"] = (command, options | {"protocol": "'tap'"})
        else:
            tests[f"t{number}"] = (make.command(TEXTS), options)
    if launcher:
        tests["slow"] = (make.command([""], ("sleep", 0)), {"timeout": 1, "should_fail": "true"})
        tests["aborts"] = (make.command([""], ("abort", 1)), {"should_fail": "true"})
    compare(project, "meson", tests)


@pytest.mark.full
def test_an_abort_with_code_0_is_red_although_ctest_passes_it(project, both_mpis):
    command = Generator(project, "mpich").command(["GOOD/"], ("abort", 0))
    configure_ctest(
        project, {"plain": (command, {}), "pattern": (command, {"PASS_REGULAR_EXPRESSION": "GOOD"})}
    )
    project.write("rankgrid.yaml", project.command("import", "ctest", "build").stdout)
    assert set(colours(project.run()).values()) == {"red"}


@pytest.mark.full
def test_a_launch_of_several_programs_has_its_true_ranks(project, mpi):
    actor = Generator(project, mpi).actor
    first, second = ["-n", "1", actor, "exit", "0", "x"], ["-n", "1", actor, "signal", "11", "x"]
    command = [f"mpiexec.{mpi}", *first, ":", *second]
    configure_ctest(project, {"imported": (command, {})})
    suite = project.command("import", "ctest", "build").stdout
    project.write("rankgrid.yaml", f"{suite}  plain: {{command: {command}}}\n")
    run = project.run()
    assert [(cell["cause"], cell["culprits"]) for cell in run.cells] == [("signal", [1])] * 2
