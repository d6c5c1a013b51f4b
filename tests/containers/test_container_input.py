"""Mistakes in an `image`, and images and engines that are missing or broken."""

import pytest

CASE = "cases: {t: {command: 'true'}}"


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ("container: [debian]", "2:20: the container debian needs an 'image'"),
        ("container: {none: {image: x}}", "container=none cannot have an image"),
        ("a: {b: {image: {name: x, per: ranks}}}", "did you mean 'rank'"),
        ("a: {b: {image: {name: x, mount: /a}}}", "did you mean 'mounts'"),
        ("a: {b: {image: {name: x, engine: podmen}}}", "did you mean 'podman'"),
        ("a: {b: {image: {per: rank}}}", "'name'"),
        ("a: {b: {image: --privileged}}", "is not the name of an image"),
        ("a: {b: {image: 'docker://debian'}}", "rankgrid fetches no image"),
        ("a: {b: {image: {name: ., engine: docker}}}", "docker does not run a folder"),
        ("a: {b: {image: {name: x, mounts: 'a:b'}}}", "the mount 'a:b' is not"),
        ("a: {b: {image: {name: x, devices: gpu}}}", "the device 'gpu' is neither"),
        ("a: {b: {image: b.sif}}, c: {d: {image: d.sif}}", "images of both a=b and c=d"),
    ],
)
def test_mistakes_are_refused_with_their_place(project, axes, message):
    project.suite(f"axes: {{{axes}}}\n{CASE}")
    done = project.command("run")
    assert done.returncode == 2
    assert "rankgrid.yaml:2:" in done.stderr
    assert message in done.stderr


def test_what_is_missing_is_skipped_and_what_is_broken_is_an_error(project):
    project.write("root/file", "")
    project.write("bin/apptainer", "#!/bin/sh\necho 'FATAL: no room' >&2; exit 255", True)
    project.write("bin/docker", "#!/bin/sh\necho 'Cannot connect to the daemon' >&2; exit 1", True)
    run = project.run(f"""
        axes:
          container:
            none:
            no-file: {{image: gone.sif}}
            no-engine: {{image: {{name: x, engine: bin/podman}}}}
            no-device: {{image: {{name: x, devices: /dev/gone}}}}
            no-mount: {{image: {{name: x, mounts: /gone}}}}
            no-daemon: {{image: {{name: x, engine: bin/docker}}}}
            no-start: {{image: {{name: ./root, engine: bin/apptainer}}}}
        {CASE}
        """)
    assert run.outcome(container="none") == ("pass", None)
    for name, verdict, words in [
        ("no-file", "skip", f"there is no image {project.dir}/gone.sif"),
        ("no-engine", "skip", "there is no program bin/podman"),
        ("no-device", "skip", "there is no device /dev/gone"),
        ("no-mount", "skip", "there is no /gone to mount"),
        ("no-daemon", "error", "Cannot connect to the daemon"),
        ("no-start", "error", "the container did not start: FATAL: no room"),
    ]:
        assert run.outcome(container=name) == (verdict, "unavailable")
        assert words in run.cell(container=name)["message"]


# Runs the entry point on the host, until the file `fault` tells it to do otherwise.
FICKLE_ENGINE = """
    #!/bin/sh
    [ ! -e "$0.fault" ] || . "$0.fault"
    shift $(($# - 3))
    exec "$@"
    """
FICKLE_SUITE = """
    axes: {container: {c: {image: {name: ./root, engine: ./apptainer}}}}
    builds: {b: {command: [cp, "${suite.dir}/fault", "${suite.dir}/apptainer.fault"]}}
    cases: {t: {build: b, command: "true", timeout: 1s}}
    """


@pytest.mark.parametrize(
    ("fault", "outcome", "words"),
    [
        ("echo FATAL: no room >&2; exit 255", ("error", "launch"), "FATAL: no room"),
        ('until [ -e "$0.go" ]; do sleep 0.1; done', ("fail", "timeout"), "timed out"),
    ],
)
def test_an_engine_that_fails_after_probing_is_no_pass(project, fault, outcome, words):
    project.write("root/file", "")
    project.write("apptainer", FICKLE_ENGINE, executable=True)
    project.write("fault", fault)
    run = project.run(FICKLE_SUITE)
    project.write("apptainer.go", "")
    assert run.outcome() == outcome
    assert words in run.cell()["message"]


def test_an_engine_that_fails_before_it_is_given_the_command_says_why(project):
    """No socket holds such an environment, so rankgrid is still writing when the engine ends."""
    project.write("root/file", "")
    project.write("apptainer", FICKLE_ENGINE, executable=True)
    project.write("fault", "echo FATAL: no room >&2; exit 255")
    env = ", ".join(f"LONG{number}: {'x' * 100_000}" for number in range(6))
    run = project.run(FICKLE_SUITE.replace("timeout: 1s", f"env: {{{env}}}"))
    assert run.outcome() == ("error", "launch")
    assert "FATAL: no room" in run.cell()["message"]
