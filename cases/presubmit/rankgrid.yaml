# The shape of GROMACS's pre-submit matrix: chosen rows over compiler, CUDA, OpenCL, and real,
# thread or no MPI, on two unlike agents. A small program stands in for GROMACS.
rankgrid: 1
name: presubmit

axes:
  compiler:
    gcc: {env: {CC: gcc, OMPI_CC: gcc, MPICH_CC: gcc}, probe: {version: gcc -dumpfullversion}}
    clang: {env: {CC: clang, OMPI_CC: clang, MPICH_CC: clang}, probe: {version: clang --version}}
  cuda: {none: , toolkit: {compiler: nvcc}}
  opencl: [none, pocl]
  gpu: [none, shared]
  mpi: [none, openmpi, mpich]
  ranks: [1, 2]
  thread_mpi: ["off", "on"]
  threads: [1, 2]

# An axis that a row leaves out takes its first value.
configs:
  gcc-serial: {}
  clang-thread: {compiler: clang, thread_mpi: "on", threads: 2}
  gcc-openmpi: {mpi: openmpi, ranks: 2}
  clang-mpich: {compiler: clang, mpi: mpich, ranks: 2}
  # A CUDA build must also work without a GPU. With `gpu: shared`, this row would use one.
  gcc-cuda-thread: {cuda: toolkit, thread_mpi: "on", threads: 2}
  clang-opencl-openmpi: {compiler: clang, opencl: pocl, gpu: shared, mpi: openmpi, ranks: 2}

agents:
  gpu: {label: gpu, takes: cuda != "none" or opencl != "none", shards: 1}
  cpu: {label: linux, takes: cuda == "none" and opencl == "none"}

builds:
  pairs:
    over: [compiler, cuda, opencl, mpi, thread_mpi]
    inputs: [Makefile, "*.c", "*.cu", "*.h"]
    command: >-
      make -f ${suite.dir}/Makefile VPATH=${suite.dir} THREAD_MPI=${thread_mpi} OPENCL=${opencl}
      MPI=${mpi} MPICC=${mpi.compiler} NVCC=${cuda.compiler:-}

x-pairs: &pairs
  over: [config]
  build: pairs
  timeout: 60s

cases:
  # Each row must have been built and started as its name says.
  setup:
    <<: *pairs
    command: ${build.dir}/pairs 1 ${threads} ${gpu}
    expect: {output: '^${ranks} ranks of ${threads} threads, thread MPI ${thread_mpi}'}

  # The energy of a chain of 1,000 unit charges is 1000 * H(999) - 999, however it is split.
  energy:
    <<: *pairs
    command: ${build.dir}/pairs 1000 ${threads} ${gpu}
    metrics:
      energy: {match: 'energy (\S+)', reference: 6485.47086, tolerance: 1e-5}
