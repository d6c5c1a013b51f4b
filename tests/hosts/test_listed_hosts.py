"""Lists of hosts and the axes that spread ranks, as far as this one machine can show them."""

import signal
import time

import pytest
from harness import wait_until

PLAIN = "cases: {one: {command: 'true'}}\n"


def test_a_missing_slot_count_is_pointed_out(project):
    project.write("nodes", "# the cluster\nlocalhost\n")
    run = project.run("hostfile: nodes\n" + PLAIN)
    assert f"{project.dir}/nodes:2:1: the host localhost has no slot count" in run.stderr
    assert run.outcome() == ("pass", None)
    assert run.cell()["hosts"] == [{"name": "localhost", "ranks": 1}]


def test_a_site_files_hosts_replace_the_suites_hostfile(project):
    project.write("site.yaml", "hosts: [localhost:3]\n")
    run = project.run("hostfile: absent\n" + PLAIN, "--site", "site.yaml")
    assert "on 3 slots of 1 host" in run.stdout
    assert run.stderr == ""
    assert project.command("repro", "rankgrid-out", "one").returncode == 0


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("hosts: [localhost:x]", "rankgrid.yaml:2:19: expected a number of slots"),
        ("hosts: [localhost slot=2]", "did you mean 'slots'?"),
        ("hostfile: absent", "rankgrid.yaml:2:11: "),
        ("hosts: [localhost:1]\nhostfile: nodes", "either 'hosts' or 'hostfile'"),
        ("remote: {shel: ssh}", "did you mean 'shell'?"),
    ],
)
def test_a_mistake_is_refused_with_its_place(project, settings, complaint):
    project.suite(f"{settings}\n{PLAIN}")
    done = project.command("run")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert not (project.dir / "rankgrid-out").exists()


def test_cells_whose_numbers_contradict_each_other_do_not_exist(project, both_mpis):
    project.suite("""
        axes: {mpi: [mpich], ranks: [1, 4], nodes: [1, 2], ranks_per_node: [1, 2]}
        cases:
          all: {command: 'true'}
          own: {over: [ranks, nodes], command: 'true'}
    """)
    cells = project.listed()
    shapes = [
        [cell["axes"][axis] for axis in ("ranks", "nodes", "ranks_per_node")]
        for cell in cells
        if cell["case"] == "all"
    ]
    assert shapes == [["1", "1", "1"], ["4", "2", "2"]]
    assert len(cells) == len(shapes) + 4


def test_without_hosts_there_is_one_node(project, both_mpis):
    run = project.run("""
        axes: {mpi: [mpich], nodes: [1, 2], ranks_per_node: [2]}
        cases: {one: {command: 'true', timeout: 60s, expect: {proofs: [nodes]}}}
    """)
    assert run.outcome(nodes=1) == ("pass", None)
    assert len(run.cell(nodes=1)["ranks"]) == 2
    assert run.outcome(nodes=2) == ("skip", "unavailable")
    assert "it needs 2 hosts, and the run has 1" in run.cell(nodes=2)["message"]


def test_an_axis_of_that_name_with_other_values_is_the_users_own(project, both_mpis):
    run = project.run("""
        axes: {mpi: [mpich], nodes: [2, many]}
        cases: {one: {command: 'true', timeout: 60s}}
    """)
    assert [(cell["verdict"], len(cell["ranks"])) for cell in run.cells] == [("pass", 1)] * 2


def test_a_host_passes_on_every_byte_of_a_flood(project):
    run = project.run("""
        hosts: [localhost:1]
        cases: {flood: {command: seq 200000, timeout: 60s, expect: {output: '^200000$'}}}
    """)
    assert run.outcome() == ("pass", None)
    assert run.output(run.cell()).split() == [str(number + 1) for number in range(200000)]


def test_what_cannot_start_on_a_host_says_why(project):
    run = project.run("""
        hosts: [localhost:2]
        cases:
          program: {command: absent-program}
          folder: {command: 'true', cwd: /absent/folder}
    """)
    assert run.outcome("program") == run.outcome("folder") == ("error", "launch")
    assert "absent-program: No such file" in run.cell("program")["message"]
    assert "in the folder /absent/folder" in run.cell("folder")["message"]


def test_a_suite_without_hosts_keeps_an_axis_of_its_own_called_nodes(project, both_mpis):
    run = project.run("""
        axes: {mpi: [mpich], ranks: [2], nodes: [100]}
        cases: {graph: {command: 'echo ${nodes}'}}
    """)
    assert (run.outcome(), run.output(run.cell())) == (("pass", None), "100\n")


def test_a_hostfiles_user_and_port_reach_the_remote_shell(project):
    shell = project.write("shell", '#!/bin/sh\necho "$1 $2" > "$0.got"; exit 1\n', executable=True)
    project.write("nodes", "192.0.2.1 cpu=2 username=me port=2222 sockets=1\n")
    project.suite(f"hostfile: nodes\nremote: {{shell: {shell}}}\n{PLAIN}")
    assert project.command("run").returncode != 0
    assert (project.dir / "shell.got").read_text() == "-p2222 me@192.0.2.1\n"


# A remote shell whose answers stay on their way while the file `slow` exists.
SLOW_SHELL = """
    #!/bin/sh
    shift
    sh -c "$*" | while IFS= read -r line; do
        while [ -e "${0%/*}/slow" ]; do sleep 0.02; done
        printf '%s\\n' "$line"
    done
    """


def test_an_interrupted_cell_keeps_the_output_that_was_on_its_way(project):
    shell = project.write("shell", SLOW_SHELL, executable=True)
    project.suite(f"""
        hosts: [192.0.2.1:1]
        remote: {{shell: {shell}}}
        cases:
          held:
            command: [sh, -c, 'touch slow; echo last; touch said; sleep 60']
            cwd: {project.dir}
    """)
    process = project.start("run")
    wait_until((project.dir / "said").exists)
    process.send_signal(signal.SIGINT)
    time.sleep(0.2)
    (project.dir / "slow").unlink()
    run = project.collect(process)
    assert (run.outcome(), run.output(run.cell())) == (("error", "interrupted"), "last\n")
