"""What `rankgrid ci` prints, under the products' validators and on stand-ins for their servers."""

import json
import re
import signal
import subprocess

import pytest
from ci.ci_servers import GitHub, GitLab, Jenkins
from harness import RANKGRID, wait_until
from stacks import conda_stack, need_programs

SERVERS = {"jenkins": Jenkins, "gitlab": GitLab, "github": GitHub}
SYSTEMS = [pytest.param("jenkins", marks=pytest.mark.full), "gitlab", "github"]
PLAIN = """
    axes: {colour: [red, green, blue, "a b"]}
    cases:
      paint: {command: [sh, -c, 'echo "painting $0"; test "$0" != red', "${colour}"]}
"""
# All that a shell, Groovy, YAML, GitHub or a template could take for its own.
ODD = """it's "é" $(touch ran) `touch ran` ${{ github.sha }} \\u0041 \\ ''' @@JOB@@ #: ,"""
ODD_SUITE = f"-{ODD}.yaml"
AGENTS = {
    ODD: {"label": [ODD, "x64"], "takes": 'colour != "a b"'},
    "report": {"takes": 'colour == "a b"', "shards": 1},
}


def pipeline(project, system, *args):
    done = subprocess.run(
        [RANKGRID, "ci", system, *args],
        cwd=project.dir / "repository",
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def odd_pipeline(project, system):
    project.suite(f"{PLAIN}    agents: {json.dumps(AGENTS)}", f"repository/{ODD_SUITE}")
    return pipeline(project, system, "--", ODD_SUITE)


def server(project, system, text):
    need_programs(*["groovy"] * (system == "jenkins"))
    return SERVERS[system](project, text)


@pytest.mark.parametrize("system", SYSTEMS)
def test_two_nights_on_unlike_agents(project, system):
    ci = server(project, system, odd_pipeline(project, system))
    first = ci.build()
    assert (first.status, first.results["problems"]) == (1, [])
    assert [(cell["labels"]["agent"], cell["verdict"]) for cell in first.cells] in (
        order := [(ODD, "fail"), (ODD, "pass"), (ODD, "pass"), ("report", "pass")],
        order[3:] + order[:3],
    )
    if system == "jenkins":
        both = f"({ODD}) && x64"
        assert ci.labels == [both, both, "report", f"({both}) || report"]
    else:
        assert ci.labels == [[ODD, "x64"], [ODD, "x64"], ["report"], [ODD, "x64"]]
    red = first.cell(colour="red")
    attached = re.search(r"ATTACHMENT\|(.*)]]", first.testcase(red).system_out)[1]
    assert (ci.artifacts / attached).read_text() == "painting red\n"
    if system == "github":
        assert "1 failed" in (project.dir / "summary").read_text()

    second = ci.build(lost="report.1")
    assert second.results["problems"] == ["agent report is missing"]
    assert (red["past"]["kind"], second.cell(colour="red")["past"]["kind"]) == ("new", "failing")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_suite_without_agents_and_parameters_that_stay_text(project, system):
    project.suite(PLAIN, "repository/rankgrid.yaml")
    ci = server(project, system, pipeline(project, system))
    only = 'colour == "a b" or colour =~ "$(touch ran)"'
    run = ci.build(ONLY=only, REQUIRE=only)
    assert (run.status, [cell["axes"]["colour"] for cell in run.cells]) == (0, ["a b"])
    assert ci.labels == [{"jenkins": "", "gitlab": None, "github": "self-hosted"}[system]] * 3
    lacking = ci.build(lost=".2", ONLY=only, REQUIRE='colour == "red"')
    assert lacking.results["problems"] == [
        'no cell matches --require colour == "red"',
        "shard 2/2 is missing",
    ]


@pytest.mark.full
def test_an_aborted_jenkins_build_still_publishes(project):
    began = project.dir / "began"
    suite = f"cases: {{slow: {{command: [sh, -c, 'touch $0; sleep 60', '{began}']}}}}"
    project.suite(suite, "repository/rankgrid.yaml")
    project.suite(suite)
    ci = server(project, "jenkins", pipeline(project, "jenkins", "--shards", "1", "--runs-on", "x"))
    shard, report = (
        next(step for step in node["steps"] if "--out" in step.get("script", ""))
        for node in ci.nodes({})
    )

    def start(step):
        path = {"PATH": f"{RANKGRID.parent}:{project.env['PATH']}"}
        script = ["sh", "-e", "-c", step["script"]]
        return subprocess.Popen(script, cwd=project.dir, env=project.env | step["env"] | path)

    running = start(shard)
    wait_until(began.exists)
    running.send_signal(signal.SIGTERM)
    project.finish(running)
    merged = project.collect(start(report))
    assert (merged.status, merged.outcome("slow")) == (143, ("error", "interrupted"))


@pytest.mark.full
def test_the_validators_accept_the_yaml(project):
    tools = conda_stack("ci-validators") / "bin"
    project.suite(PLAIN, "repository/rankgrid.yaml")
    files = {
        system: [
            project.write(f"odd-{system}.yml", odd_pipeline(project, system)),
            project.write(f"plain-{system}.yml", pipeline(project, system, "--shards", "1")),
            project.write(f"label-{system}.yml", pipeline(project, system, "--runs-on", "linux")),
        ]
        for system in ("gitlab", "github")
    }
    # actionlint knows only GitHub's own labels, and gives the shell lines to ShellCheck.
    # SC2016 remarks that ODD's $ is not expanded.
    labels = project.write("labels.yaml", "self-hosted-runner: {labels: [report]}")
    for command in (
        ["check-jsonschema", "--builtin-schema", "vendor.gitlab-ci", *files["gitlab"]],
        ["check-jsonschema", "--builtin-schema", "vendor.github-workflows", *files["github"]],
        ["actionlint", "-config-file", labels, "-ignore", "SC2016", *files["github"]],
    ):
        done = subprocess.run([tools / command[0], *command[1:]], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["jenkin"], "did you mean 'jenkins'"),
        (["gitlab"], "rankgrid.yaml"),
        (["gitlab", "builtin:presubmit", "--shards", "201"], "--shards"),
        (["gitlab", "builtin:presubmit", "--runs-on", "a\nb"], "--runs-on: expected one line"),
    ],
)
def test_mistakes_print_no_pipeline(project, args, words):
    done = project.command("ci", *args)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr, done.stderr
