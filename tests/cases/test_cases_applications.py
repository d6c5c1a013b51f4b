"""The example suites pass on the real applications, and fail when the answer is wrong."""

import itertools
import math
import shutil
import subprocess

import pytest
from stacks import SOURCE_DIR, conda_stack, need, need_programs

pytestmark = pytest.mark.full


def take_example(project, name, *programs):
    need_programs("mpirun.openmpi", *programs)
    shutil.copytree(SOURCE_DIR / "cases" / "applications" / name, project.dir, dirs_exist_ok=True)


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def assert_all_pass(run, cells):
    assert [cell["verdict"] for cell in run.cells] == ["pass"] * cells, run.stdout


def test_gromacs(project):
    take_example(project, "gromacs", "gmx", "gmx_mpi")
    run = project.run()
    assert_all_pass(run, 5)
    for case in ("real-mpi", "thread-mpi"):
        one, two = run.cell(case, ranks=1), run.cell(case, ranks=2)
        assert two["same_as"]["potential"]["value"] == one["metrics"]["potential"]
        # Liquid SPC/E water has some -47 kJ/mol for each of the 432 molecules.
        assert -55 < one["metrics"]["potential"] / 432 < -40

    replace(project.dir / "rankgrid.yaml", "-ntmpi ${ranks}", "-ntmpi ${ranks} -nsteps ${ranks}0")
    run = project.run(None, "--only", 'case == "thread-mpi" and ranks == 2')
    assert run.outcome("thread-mpi", ranks=1) == ("pass", None)
    assert run.outcome("thread-mpi", ranks=2) == ("fail", "metric")


def lattice_energy(density, cutoff):
    half_cell = (4 / density) ** (1 / 3) / 2
    sites = (site for site in itertools.product(range(-4, 5), repeat=3) if sum(site) % 2 == 0)
    distances = (half_cell * math.hypot(*site) for site in sites)
    return sum(2 * (r**-12 - r**-6) for r in distances if 0 < r < cutoff)


def test_lammps(project):
    take_example(project, "lammps", "lmp")
    run = project.run()
    assert_all_pass(run, 6)
    found = run.cell("melt", ranks=1)["metrics"]["lattice_energy"]
    assert found == pytest.approx(lattice_energy(0.8442, 2.5), rel=1e-10)

    replace(project.dir / "melt.in", "12345 loop geom", "12345 loop local")
    run = project.run(None, "--only", 'case == "melt" and transport == "shm"')
    assert run.outcome(ranks=1) == ("pass", None)
    assert run.outcome(ranks=2) == ("fail", "metric")


def test_hpc_challenge(project):
    take_example(project, "hpcc", "hpcc")
    assert_all_pass(project.run(), 2)

    replace(project.dir / "rankgrid.yaml", "- s/^[0-9]+( +Ns)", "- s/^16.0/1e-30/; s/^[0-9]+( +Ns)")
    run = project.run(None, "--only", "ranks == 1")
    assert run.outcome() == ("fail", "metric")
    assert run.cell()["ranks"][0]["exit"] == 0


def test_intel_mpi_benchmarks(project):
    take_example(project, "imb")
    project.env["PATH"] += f":{conda_stack('intel-mpi')}/bin"
    replace(project.dir / "rankgrid.yaml", "2:16 -iter 20", "15:16 -iter 2")
    run = project.run()
    assert_all_pass(run, 2)
    cell = run.cell(transport="tcp")
    table = run.output(cell).split("Benchmarking Allreduce")[1].split("\n\n")[0]
    rows = [line.split() for line in table.splitlines()[-3:]]
    (curve,) = (
        curve
        for curve in run.results["curves"]
        if (curve["metric"], curve["axes"]["transport"]) == ("allreduce_us", "tcp")
    )
    points = {point["x"]: point["y"] for point in curve["points"]}
    assert points == {int(row[0]): float(row[3]) for row in rows}
    assert len(cell["metrics"]) == 4 * 3

    replace(project.dir / "rankgrid.yaml", "PingPong Bcast", "PingPong")
    run = project.run(None, "--only", 'transport == "shm"')
    assert run.cell()["message"] == "metric bcast_us is missing (min 0)"


def test_mpi4py(project):
    take_example(project, "mpi4py")
    found = subprocess.run(["/usr/bin/python3", "-c", "import mpi4py"], capture_output=True)
    need(found.returncode == 0, "mpi4py")
    run = project.run()
    assert_all_pass(run, 5)
    assert run.cell(ranks=3, transport="tcp")["result_counts"] == {"pass": 9, "fail": 0, "skip": 0}

    replace(project.dir / "exchange.py", "WORLD.Bcast(buffer, root=0)", "pass")
    run = project.run(None, "--only", 'ranks == 2 and transport == "shm"')
    assert run.cell(ranks=2)["message"] == "large_buffer_is_broadcast failed"
    assert run.cell(ranks=2)["culprits"] == [1]
