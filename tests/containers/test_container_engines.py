"""podman and Apptainer for real, and Docker's command line as podman understands it."""

import hashlib
import os
import shutil
import signal
import subprocess
import textwrap
from pathlib import Path

import pytest
from container_rig import Apptainer, Podman, make_debian_root, make_tiny_root, processes_naming
from gpu_rig import DOUBLES, UUIDS
from harness import FAULTY_PROGRAMS, is_alive, wait_until
from hosts.two_hosts import HOSTS, Cluster
from stacks import conda_stack, need

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def root(public_folder):
    return make_debian_root(public_folder / "root folder")


@pytest.fixture(scope="module")
def podman(project_of):
    engine = Podman(project_of("ordinary"))
    yield engine
    engine.close()


@pytest.fixture(scope="module")
def apptainer(project_of):
    return Apptainer(project_of("root" if os.geteuid() == 0 else "ordinary"))


@pytest.fixture(scope="module", params=["podman", "apptainer"])
def engine(request):
    return request.getfixturevalue(request.param)


def image(engine, name, more=""):
    return f'image: {{name: "{name}", engine: "{engine.program}", {more}}}'


def new_project(engine, project_of):
    project = project_of("ordinary" if engine.project.user or os.geteuid() else "root")
    project.env |= engine.env
    return project


@pytest.fixture
def project(engine, project_of):
    return new_project(engine, project_of)


def top_frame(cell, rank=0):
    frame = cell["ranks"][rank]["stack"][0]
    return frame["function"], frame["file"]


def test_a_mask_has_numbers_only_where_the_container_has_every_gpu(apptainer, project_of, root):
    project = new_project(apptainer, project_of)
    # An ordinary user may not be able to read the build folder.
    doubles = shutil.copytree(DOUBLES, project.dir / "doubles")
    run = project.run(
        f"""
        axes:
          container:
            all:
              {image(apptainer, root)}
            picked:
              {image(apptainer, root, "devices: /dev/fuse")}
          gpu: ["0"]
        cases: {{mask: {{command: printenv CUDA_VISIBLE_DEVICES, timeout: 60s}}}}
        """,
        env={"LD_LIBRARY_PATH": str(doubles)},
    )
    assert run.output(run.cell(container="all")).strip() == "1"
    assert run.output(run.cell(container="picked")).strip() == UUIDS[0]


def test_the_hosts_debugger_reads_a_gpus_dump_from_an_image(engine, project, root):
    project.write(
        "fault.sh",
        """
        [ -z "$CUDA_COREDUMP_FILE" ] || echo _Z6gatherPf >"${CUDA_COREDUMP_FILE%%.%p*}.$$.image"
        echo "CUDA error: an illegal memory access was encountered"
        exit 1
        """,
    )
    stub = FAULTY_PROGRAMS.parent / "gpu/doubles/debugger/cuda-gdb"
    project.write("bin/cuda-gdb", stub.read_text(), executable=True)
    run = project.run(
        f"""
        axes: {{container: {{c: {{{image(engine, root, "devices: []")}}}}}}}
        cases: {{fault: {{command: [sh, "${{suite.dir}}/fault.sh"]}}}}
        """,
        env={"PATH": f"{project.dir}/bin:{project.env['PATH']}"},
    )
    assert run.cell()["message"].endswith("in kernel gather (forces.cu:88)"), run.stdout


def test_a_folder_that_is_open_to_a_group_stays_open(apptainer, project_of, root):
    need(os.geteuid() == 0, "root, to give a process a group")
    project, group = new_project(apptainer, project_of), 4242
    shared = project.write("data/shared", "for the group\n")
    os.chown(shared, 1, group)
    shared.chmod(0o640)
    stand_in = '#!/bin/sh\necho "$@" >>"$0.words"; printf %064d 0; test "$1" != run'
    project.write("docker", stand_in, executable=True)
    run = project.run(
        f"""
        axes:
          container:
            real: {{{image(apptainer, root, 'mounts: "data:/data:ro"')}}}
            docker: {{image: {{name: x, engine: ./docker}}}}
        cases: {{a: {{command: cat /data/shared}}}}
        """,
        extra_groups=[group],
    )
    assert run.output(run.cell(container="real")) == "for the group\n", run.stdout
    assert f"--group-add={group}" in (project.dir / "docker.words").read_text().split()


def test_a_process_in_an_image(engine, project, root):
    project.write("data/given", "mounted\n")
    project.write(
        "look.sh",
        """
        test -x /opt/own/crashes && test -c /dev/fuse && cat /data/given || exit 1
        (echo > /data/new) 2> /dev/null && exit 2
        echo "$(id -u) $CUDA_VISIBLE_DEVICES $ODD $PASSED ${HOST_PATH-unset} $PATH" > seen
        echo left > /etc/mark 2> /dev/null
        sleep 600 & echo $! > straggler
        """,
    )
    run = project.run(
        f"""
        axes:
          container:
            c:
              {image(engine, root, 'mounts: "data:/data:ro", devices: /dev/fuse')}
              probe: {{program: ls /opt/own/waits}}
          gpu: [shared]
        devices: {{count: 1}}
        x-case: &case {{over: [container], timeout: 60s}}
        cases:
          look:
            over: [container, gpu]
            command: [sh, "${{suite.dir}}/look.sh"]
            env: {{ODD: "$(a) 'b',c", PATH: "/first:${{env.PATH}}"}}
            expect: {{output: mounted}}
          steps:
            <<: *case
            setup: [[sh, -c, "ls /opt/own/waits > found; id -u; sleep 600 & echo $! > straggler"]]
            command: cat found
            teardown: ls /opt/own/crashes found
            expect: {{output: waits}}
          fresh: {{<<: *case, needs: [look], command: test ! -e /etc/mark}}
          status: {{<<: *case, command: [sh, -c, exit 125]}}
          missing: {{<<: *case, command: python3}}
          crash: {{<<: *case, command: /opt/own/crashes segv}}
          core: {{<<: *case, command: /opt/own/static segv}}
          hang: {{<<: *case, command: /opt/own/waits deadlock, stall: 3s}}
        """,
        env={"PASSED": "on", "HOST_PATH": "/srv/host", "CUDA_VISIBLE_DEVICES": "3"},
    )
    assert run.outcome("look") == run.outcome("fresh") == ("pass", None)
    facts = run.cell("look")["facts"]
    assert (facts["container.engine"], facts["container.program"]) == (
        engine.name,
        "/opt/own/waits",
    )
    (work,) = run.out.glob("cells/look*/work")
    user = os.geteuid() if project.user is None else project.user
    assert (
        (work / "seen").read_text().startswith(f"{user} 3 $(a) 'b',c on unset /first:/usr/local/")
    )
    assert (work / "seen").stat().st_uid == user
    assert not is_alive(int((work / "straggler").read_text()))
    assert not (root / "etc/mark").exists()

    assert run.outcome("steps") == ("pass", None)
    (steps,) = run.out.glob("cells/steps*")
    assert (steps / "setup.log").read_text().endswith(f"\n{user}\n")
    assert (steps / "teardown.log").read_text().endswith("\n/opt/own/crashes\nfound\n")
    assert not is_alive(int((steps / "work/straggler").read_text()))

    assert run.outcome("status") == ("fail", "exit")
    assert run.cell("status")["ranks"][0]["exit"] == 125
    assert run.outcome("missing") == ("error", "launch")
    assert run.outcome("crash") == run.outcome("core") == ("fail", "signal")
    assert top_frame(run.cell("crash"))[1] == "crashes.c"
    if Path("/proc/sys/kernel/core_pattern").read_text().startswith("core"):
        assert top_frame(run.cell("core")) == top_frame(run.cell("crash"))
        assert list(run.out.glob("cells/core*/rank-0.core"))
    assert run.outcome("hang") == ("fail", "hang")
    assert "lock_twice (waits.c:" in run.cell("hang")["diagnosis"]

    typed = project.write("typed", 'echo "$(id -u) $(ls /opt/own/waits) ${PWD##*/}"')
    with typed.open() as stdin:
        shell = project.command("repro", run.out, "status:container=c", "--shell", stdin=stdin)
    assert f"{user} /opt/own/waits work\n" in shell.stdout, shell.stderr
    assert engine.containers() == []


@pytest.mark.usefixtures("both_mpis")
def test_mpi_with_the_launcher_inside_and_outside(engine, project, root):
    for name in ("mpi_faults.c", "modes.h"):
        shutil.copy(FAULTY_PROGRAMS / name, project.dir)
    project.write(
        "where.sh",
        """
        echo "$(readlink /proc/self/ns/mnt) $(ls /opt/own/waits)" > "where.$RANKGRID_RANK"
        exec "$@"
        """,
    )
    # The image has Open MPI's run time, and not its headers.
    run = project.run(f"""
        axes:
          container:
            job: {{{image(engine, root)}}}
            rank: {{{image(engine, root, "per: rank")}}}
            built-job: {{{image(engine, root, "builds: outside")}}}
            built-rank: {{{image(engine, root, "per: rank, builds: outside")}}}
          mpi: [mpich, openmpi]
          ranks: [2]
        exclude:
          - container =~ "^built" and mpi == "mpich"
          - container in ["job", "rank"] and mpi == "openmpi"
        builds:
          app:
            over: [mpi]
            command: ${{mpi.compiler}} -g ${{suite.dir}}/mpi_faults.c -o app
        x-case: &case {{build: app, timeout: 60s}}
        cases:
          good: {{<<: *case, command: "sh ${{suite.dir}}/where.sh ${{build.dir}}/app broadcast"}}
          crash: {{<<: *case, command: "${{build.dir}}/app segv", where: mpi == "openmpi"}}
          abort:
            <<: *case
            command: [sh, -c, "'${{build.dir}}/app' abort; exit"]
            where: mpi == "mpich"
          hang:
            <<: *case
            command: ${{build.dir}}/app hang
            stall: 4s
            where: container == "rank"
        """)
    assert len(run.select("good")) == 4
    for cell in run.select("good"):
        container = cell["axes"]["container"]
        assert run.outcome("good", container=container) == ("pass", None)
        assert cell["proofs"] == {"world": "proven", "library": "proven", "binding": "proven"}
        places = [path.read_text() for path in run.out.glob(f"cells/good*={container},*/work/*")]
        assert [place.split()[1] for place in places] == ["/opt/own/waits"] * 2
        assert len(set(places)) == (2 if container.endswith("rank") else 1)
    for container in ("built-job", "built-rank"):
        assert run.outcome("crash", container=container) == ("fail", "signal")
        assert top_frame(run.cell("crash", container=container), 1) == ("copy_back", "mpi_faults.c")
    for container in ("job", "rank"):
        assert run.outcome("abort", container=container) == ("fail", "exit")
        assert run.cell("abort", container=container)["culprits"] == [1]
    assert run.outcome("hang") == ("fail", "hang")
    waits = "deadlock: rank 1 waits in MPI_Recv from rank 0, tag 0 (mpi_faults.c:"
    assert run.cell("hang")["message"].startswith(waits)
    assert engine.containers() == []


@pytest.mark.parametrize(
    ("per", "how"), [("job", signal.SIGKILL), ("rank", signal.SIGKILL), ("rank", signal.SIGINT)]
)
@pytest.mark.usefixtures("both_mpis")
def test_nothing_outlives_rankgrid(engine, project, root, per, how):
    project.write(
        "stubborn.sh",
        """
        trap '' TERM
        setsid sleep 600 &
        echo "$$ $! $TMPDIR" > "new.$RANKGRID_RANK" && mv "new.$RANKGRID_RANK" "ids.$RANKGRID_RANK"
        wait
        """,
    )
    project.suite(f"""
        axes:
          mpi: {{mpich: {{{image(engine, root, f"per: {per}")}}}}}
          ranks: [2]
        cases: {{t: {{command: sh stubborn.sh, cwd: "${{suite.dir}}", timeout: 100s}}}}
        """)
    process = project.start("run")
    wait_until(lambda: len(list(project.dir.glob("ids.*"))) == 2, seconds=90)
    ids = [path.read_text().split() for path in project.dir.glob("ids.*")]
    scratch = Path(ids[0][2]).parents[1]
    assert processes_naming(scratch.name)
    assert all(is_alive(pid) for words in ids for pid in words[:2])
    if engine.name == "podman":
        wait_until(lambda: len(engine.containers()) == (2 if per == "rank" else 1))
    process.send_signal(how)
    project.finish(process)
    if how == signal.SIGKILL:
        wait_until(lambda: not processes_naming(scratch.name))
    assert engine.containers() == []
    assert not scratch.exists()
    assert not any(is_alive(pid) for words in ids for pid in words[:2])


EDITION_SUITE = """
    axes: {container: {c: {%s}}}
    builds:
      b: {inputs: [rankgrid.yaml], command: [sh, -c, 'read -r e < /edition; echo "$e" > built']}
    cases:
      t:
        build: b
        command: [sh, -c, 'read -r e < ${build.dir}/built; echo "$e $OF_IMAGE"']
    """


def test_a_named_image_is_known_by_its_digest(podman, project_of, tmp_path):
    project = new_project(podman, project_of)
    project.suite(EDITION_SUITE % "image: localhost/tiny")
    run = project.run()
    assert run.outcome() == ("skip", "unavailable")
    assert "podman has no image localhost/tiny" in run.cell()["message"]

    for edition, built in [("first", True), (None, False), ("second", True)]:
        if edition:
            digest = podman.import_image(make_tiny_root(tmp_path, edition), "localhost/tiny")
            expected = f"{edition} yes\n"
        run = project.run()
        assert run.outcome() == ("pass", None)
        assert run.cell()["facts"]["container.image_digest"] == digest
        assert run.output(run.cell()) == expected
        assert ("built b" in run.stdout) == built

    # The first is as for rootless Docker. The others are for podman's own sake.
    options = "--user=0:0 --ulimit=host --tmpfs=/dev/mqueue"
    (project.dir / "docker").symlink_to(podman.program)
    as_docker = f"image: {{name: localhost/tiny, engine: ./docker, options: {options}}}"
    run = project.run(EDITION_SUITE % as_docker)
    assert run.outcome() == ("pass", None)
    assert run.cell()["facts"]["container.engine"] == "docker"
    assert run.output(run.cell()) == "second yes\n"
    assert podman.containers() == []


def test_a_sif_file(apptainer, project_of, tmp_path):
    project = new_project(apptainer, project_of)
    project.env["PATH"] += f":{Path(apptainer.program).parent}"
    sif = project.dir / "tiny.sif"
    build = [apptainer.program, "--quiet", "build", sif, make_tiny_root(tmp_path, "packed")]
    subprocess.run(build, env=project.env, check=True)
    run = project.run(EDITION_SUITE % "image: tiny.sif")
    assert run.outcome() == ("pass", None)
    assert run.output(run.cell()) == "packed \n"
    digest = "sha256:" + hashlib.sha256(sif.read_bytes()).hexdigest()
    assert run.cell()["facts"]["container.image_digest"] == digest


def test_drivers_are_looked_for_in_the_image(apptainer, project_of, root):
    project = new_project(apptainer, project_of)
    pocl = conda_stack("pocl-7")
    project.write("enter.sh", f"export PATH={pocl}/bin:$PATH LD_LIBRARY_PATH={pocl}/lib")
    run = project.run(f"""
        axes:
          container: {{c: {{{image(apptainer, root, f'mounts: "{pocl}"')}}}}}
          opencl: {{pocl: {{}}, mounted: {{source: enter.sh}}}}
        cases: {{t: {{command: "true"}}}}
        """)
    assert run.outcome(opencl="pocl") == ("skip", "unavailable")
    assert run.outcome(opencl="mounted") == ("pass", None)
    assert run.cell(opencl="mounted")["facts"]["opencl.driver_version"] == "7.1"


@pytest.fixture
def cluster(tmp_path_factory, both_mpis):
    made = Cluster(tmp_path_factory.mktemp("cluster"))
    yield made
    made.close()


def test_ranks_on_other_hosts_run_in_the_image(apptainer, cluster, root, tmp_path):
    project = cluster.project(tmp_path, tmp_path / "cache")
    project.suite(
        HOSTS
        + textwrap.dedent(f"""
        axes:
          container:
            job: {{{image(apptainer, root)}}}
            rank: {{{image(apptainer, root, "per: rank")}}}
          mpi: [mpich]
          nodes: [2]
        x-case: &case {{command: [sh, -c, "ls /opt/own/waits && uname -n"], timeout: 60s}}
        cases:
          spread: {{<<: *case, setup: ls /opt/own/waits}}
          launching: {{<<: *case, setup: "${{mpi.launch}} true", where: container == "rank"}}
          plain: {{<<: *case, over: [container], where: container == "job"}}
        """)
    )
    run = project.run()
    assert run.outcome("spread", container="job") == ("skip", "unavailable")
    assert run.outcome("launching") == ("skip", "unavailable")
    assert run.outcome("spread", container="rank") == run.outcome("plain") == ("pass", None)
    spread = run.cell("spread", container="rank")
    outputs = [run.output(spread, f"rank {rank}") for rank in (0, 1)]
    assert outputs == ["/opt/own/waits\na\n", "/opt/own/waits\nb\n"]
    assert run.output(run.cell("plain")) in outputs
    assert cluster.leftovers() == {}
