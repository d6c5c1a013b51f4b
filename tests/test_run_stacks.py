"""A correct program behaves as under its plain launcher, and finds its own stack by name."""

import shutil

import pytest
from harness import FAULTY_PROGRAMS
from stacks import conda_stack, need_programs, need_ucx_builds

FEATURES = """
include: [builtin:known/mpi.yaml]
builds:
  app:
    inputs: [mpi_features.c]
    over: [mpi]
    command: mpicc -g ${suite.dir}/mpi_features.c -o app
"""


@pytest.fixture
def features(project, both_mpis):
    shutil.copy(FAULTY_PROGRAMS / "mpi_features.c", project.dir)
    return project


def assert_all_proven(run, proof):
    for cell in run.cells:
        # On a busy machine, Debian's MPICH hangs in 2 of 100 calls of MPI_Finalize over TCP.
        is_mpichs = (cell.get("known") or {}).get("name") == "mpich-tcp-finalize"
        assert cell["verdict"] == "pass" or is_mpichs, cell["message"]
        assert cell["proofs"][proof] == "proven", cell


def test_windows_and_files_work_over_a_forced_transport(features, mpi):
    need_ucx_builds()
    run = features.run(
        f"axes: {{mpi: [{mpi}], transport: [shm, tcp], ranks: [2]}}\n"
        'cases: {t: {build: app, timeout: 60s, command: "${build.dir}/app windows file"}}'
        + FEATURES
    )
    assert_all_proven(run, "transport")


def run_on_gpus(features, mpi, words):
    """Declared devices count as GPUs, and the libraries find none. Returns what `shm` printed."""
    run = features.run(
        f"""
devices: {{count: 2}}
axes: {{mpi: {mpi}, transport: [shm, tcp], ranks: [2], gpu: [exclusive]}}
cases:
  t:
    build: app
    timeout: 60s
    command: [sh, -c, 'echo "$UCX_TLS"; exec "$0" {words}', "${{build.dir}}/app"]
    expect: {{no_output: "WARN|not found|not available"}}
"""
        + FEATURES
    )
    assert_all_proven(run, "transport")
    return {name: run.output(run.cell(transport=name), "rank 0") for name in ("shm", "tcp")}


def test_a_forced_transport_keeps_what_ucx_needs_for_device_buffers(features):
    need_ucx_builds()
    said = run_on_gpus(features, "[mpich]", "windows")
    assert "sm,self,cuda,rocm" in said["shm"]
    assert "tcp,self,cuda_copy" in said["tcp"] and "_ipc" not in said["tcp"]


def test_open_mpis_windows_over_tcp_keep_it_too(features):
    assert "cuda_copy" in run_on_gpus(features, "[openmpi]", "threads windows")["tcp"]


@pytest.mark.full
@pytest.mark.parametrize("stack", ["mpich-5.0.2", "openmpi-5"])
def test_libraries_built_for_cuda_do_not_warn_without_a_gpu(features, stack):
    run_on_gpus(features, f"{{new: {{conda: {conda_stack(stack)}}}}}", "windows")


@pytest.mark.full
def test_open_mpi_may_choose_smcuda_under_shm(features):
    # Its priority is raised as it would be by a GPU.
    run = features.run(
        f"""
devices: {{count: 1}}
axes:
  mpi: {{old: {{conda: {conda_stack("openmpi-4.0.3")}}}}}
  transport: [shm]
  ranks: [2]
  gpu: [shared]
cases:
  t:
    build: app
    timeout: 60s
    command: ${{build.dir}}/app windows
    env: {{OMPI_MCA_btl_smcuda_exclusivity: "70000", OMPI_MCA_btl_base_verbose: "1"}}
    expect: {{output: Using smcuda btl}}
"""
        + FEATURES
    )
    assert_all_proven(run, "transport")


def test_open_mpi_spawns_over_a_forced_transport(features):
    """The ranks' IPv6 ports get the numbers of the spawned ones' IPv4 ports, as can happen."""
    run = features.run(
        "axes: {mpi: [openmpi], transport: [shm, tcp], ranks: [2]}\n"
        'cases: {t: {build: app, timeout: 60s, command: "${build.dir}/app spawn"}}' + FEATURES,
        env={"OMPI_MCA_btl_tcp_port_min_v4": "23450", "OMPI_MCA_btl_tcp_port_min_v6": "23452"},
    )
    assert_all_proven(run, "transport")


def test_open_mpi_has_windows_with_threads_over_tcp(features):
    run = features.run(
        "axes: {mpi: [openmpi], transport: [tcp], ranks: [2]}\n"
        'cases: {t: {build: app, timeout: 60s, command: "${build.dir}/app threads windows"}}'
        + FEATURES
    )
    assert_all_proven(run, "transport")


@pytest.mark.full
def test_a_newer_mpich_blames_the_transport_for_what_it_cannot_do(features):
    prefix = conda_stack("mpich-5.0.2")
    run = features.run(
        f"axes: {{mpi: {{new: {{conda: {prefix}}}}}, transport: [shm, tcp], ranks: [2]}}\n"
        'cases: {t: {build: app, timeout: 60s, command: "${build.dir}/app shared"}}' + FEATURES
    )
    assert run.outcome(transport="shm") == ("pass", None)
    assert run.outcome(transport="tcp") == ("error", "mismatch")
    assert "the forced transport tcp" in run.cell(transport="tcp")["message"]


def test_threads_that_openmp_binds_do_not_refute_the_placement(features):
    run = features.run("""
        axes: {mpi: [mpich], threads: [2], placement: {packed: {map_by: core}}}
        builds:
          app: {command: "${mpi.compiler} ${suite.dir}/mpi_features.c -Wl,--no-as-needed -lgomp"}
        cases: {t: {build: app, env: {OMP_PROC_BIND: spread}, command: "${build.dir}/a.out"}}
        """)
    if run.outcome() == ("skip", "unavailable"):
        pytest.skip("needs two cores")
    assert_all_proven(run, "binding")


def test_a_script_and_a_build_find_the_cells_own_stack(features):
    suite = """
axes: {mpi: [openmpi, mpich], ranks: [2]}
cases:
  mpiexec: {build: app, launch: self, command: [sh, -c, 'mpiexec -n 2 "$0"', "${build.dir}/app"]}
"""
    run = features.run(suite + FEATURES)
    assert_all_proven(run, "world")
    assert_all_proven(run, "library")
    (features.dir / "again").mkdir()
    assert "built app" not in features.run(None, out="again").stdout


def test_every_name_beats_what_another_value_puts_on_the_path(project, both_mpis):
    names = ["mpiexec", "mpirun", "mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif90"]
    for name in (*names, "tool"):
        project.write(f"other/{name}", "#!/bin/sh\necho other\n", executable=True)
    project.write(
        "ask",
        """
        #!/bin/sh
        for name; do
            case $name in
            mpiexec | mpirun) "$name" --version ;;
            *) "$name" -show ;;
            esac | tr '\\n' ' '
            echo
        done
        """,
        executable=True,
    )
    run = project.run(f"""
        axes:
          mpi: [openmpi, mpich]
          tools: {{other: {{env: {{PATH: "${{suite.dir}}/other:${{env.PATH}}"}}}}}}
        cases:
          t: {{launch: self, command: "${{suite.dir}}/ask tool {" ".join(names)}"}}
        """)
    for stack, signs in {"openmpi": ("open-mpi", "openmpi"), "mpich": ("HYDRA", "mpich")}.items():
        tool, *answers = run.output(run.cell(mpi=stack)).splitlines()
        assert (tool.strip(), len(answers)) == ("other", len(names))
        assert all(any(sign in answer for sign in signs) for answer in answers), answers


def test_a_launcher_script_that_calls_its_own_name_still_ends(project, both_mpis):
    project.write("site/mpiexec", '#!/bin/sh\nexec mpiexec "$@"\n', executable=True)
    run = project.run("""
        axes: {mpi: {site: {launcher: site/mpiexec}}}
        cases: {t: {command: "true", timeout: 60s}}
        """)
    assert run.outcome() == ("pass", None)


def test_a_cell_on_a_host_does_not_need_the_cache_for_its_stack(project, both_mpis):
    run = project.run("""
        hosts: [localhost:1]
        axes: {mpi: [mpich]}
        cases: {t: {launch: self, command: [sh, -c, 'command -v mpirun && mpirun --version']}}
        """)
    said = run.output(run.cell())
    assert said.startswith(str(run.out)) and "HYDRA" in said


@pytest.mark.full
def test_cmake_finds_the_cells_own_stack(features):
    need_programs("cmake", "make")
    features.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.12)
        project(app C)
        find_package(MPI REQUIRED)
        add_executable(app mpi_features.c)
        target_link_libraries(app MPI::MPI_C)
        enable_testing()
        add_test(NAME app COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:app>)
        """,
    )
    run = features.run("""
        axes: {mpi: [openmpi, mpich]}
        builds: {app: {over: [mpi], steps: ["cmake ${suite.dir}", make]}}
        cases: {t: {build: app, discover: {ctest: "${build.dir}"}}}
        """)
    assert len(run.cells) == 2
    assert_all_proven(run, "library")


def test_without_mpi_a_cell_is_built_and_runs_as_one_plain_process(project):
    project.write("app.c", "int main(int count, char **words) { return count - 1; }\n")
    run = project.run("""
        axes:
          mpi: [none]
          ranks: [1, 2]
          tool: {env: {wrapper: env WRAPPED=yes}}
        builds: {app: {command: "${mpi.compiler} ${suite.dir}/app.c -o app"}}
        cases:
          good: {build: app, command: "${build.dir}/app"}
          bad: {build: app, command: "${build.dir}/app ${mpi.name}"}
          own: {launch: self, command: "${mpi.launch} printenv WRAPPED"}
          reference: {build: kernels, command: "${build.dir}/placement"}
        gates:
          - require: mpi.version >= "99"
        """)
    assert run.outcome("good", ranks=1) == run.outcome("own", ranks=1) == ("pass", None)
    assert run.outcome("bad", ranks=1) == ("fail", "exit")
    assert run.outcome("reference", ranks=1) == ("skip", "unavailable")
    assert run.cell("good", ranks=1)["command"].startswith("env WRAPPED=yes /")
    for cell in run.select(ranks=2):
        assert cell["message"] == "ranks=2: mpi=none runs one plain process"


def test_none_refuses_the_settings_of_a_launcher(project):
    project.suite("axes: {mpi: {none: {kind: mpich}}}\ncases: {t: {command: 'true'}}")
    done = project.command("list")
    assert done.returncode == 2 and "mpi=none has no launcher" in done.stderr


def test_an_optional_tool_is_absent_where_it_is_missing_and_broken_where_it_fails(project):
    run = project.run("""
        axes:
          tool:
            there: {optional: true, env: {CC: cc -O1}, probe: {version: cc --version}}
            compiler: {optional: true, env: {OMPI_FC: no-such-tool -O1}}
            probed: {optional: true, probe: {version: no-such-tool --version}}
            wrapped: {optional: true, wrapper: no-such-tool -q}
            failing: {optional: true, probe: {version: "false"}}
            required: {probe: {version: no-such-tool --version}}
        builds: {app: {over: [tool], command: [sh, -c, "$${OMPI_FC:-true}"]}}
        cases: {t: {build: app, command: "true"}}
        """)
    assert run.outcome(tool="there") == ("pass", None)
    for tool in ("compiler", "probed", "wrapped"):
        assert run.outcome(tool=tool) == ("skip", "unavailable")
        assert run.cell(tool=tool)["message"] == f"tool={tool}: there is no program 'no-such-tool'"
    assert run.outcome(tool="failing")[0] == run.outcome(tool="required")[0] == "error"


def test_optional_is_refused_where_nothing_could_be_missing(project):
    project.suite("axes: {tool: {a: {optional: true}}}\ncases: {t: {command: 'true'}}")
    done = project.command("run")
    assert done.returncode == 2 and "names no program that could be missing" in done.stderr


def test_a_build_can_tell_that_it_is_without_mpi(project, both_mpis):
    run = project.run("""
        axes: {mpi: [none: {facts: {use: "OFF"}}, mpich], transport: [shm]}
        builds: {app: {over: [mpi], command: "touch ${mpi.use:-ON}"}}
        cases: {t: {build: app, command: "ls ${build.dir}"}}
        """)
    assert [run.output(cell) for cell in run.cells] == ["OFF\n", "ON\n"]
    assert "proven" not in str(run.cell(mpi="none").get("proofs"))
