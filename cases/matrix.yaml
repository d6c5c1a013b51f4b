# Ten MPI builds, eight OpenCL drivers and two CUDA toolkits, all real:
#   tools/stacks.sh && rankgrid run builtin:matrix.yaml
# The values without settings are Debian's packages. RANKGRID_STACKS says where the others lie.
rankgrid: 1
name: matrix
include: [gates/cuda.yaml, known/reference.yaml]

axes:
  mpi:
    openmpi:
    openmpi-4.0.2: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/openmpi-4.0.2"}
    openmpi-4.0.3: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/openmpi-4.0.3"}
    openmpi-5: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/openmpi-5"}
    mpich:
    mpich-3.3: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/mpich-3.3"}
    mpich-5.0.1: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/mpich-5.0.1"}
    mpich-5.0.2: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/mpich-5.0.2"}
    intel-mpi: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/intel-mpi"}
    mvapich: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/mvapich"}
  opencl:
    pocl:
    pocl-5: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/pocl-5"}
    pocl-6: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/pocl-6"}
    pocl-7: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/pocl-7"}
    intel-opencl: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/intel-opencl"}
    oclgrind: {icd: /usr/lib/oclgrind/liboclgrind-rt-icd.so}
    rusticl:
    clover: {env: {LP_CL: "1"}}   # without this it shows no CPU device
  cuda:
    cuda-12.0: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/cuda-12.0"}
    cuda-13.0: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/cuda-13.0"}
  gpu: [shared]
  transport: [shm, tcp, ucx, ofi]
  ranks: [1, 2]
  placement:
    packed: {map_by: core}
  shape: [self-grid, thin-grid]
  call: [alltoall, alltoallv]
  form: [blocking, nonblocking]

x-program: &program
  build: kernels
  timeout: 3m
  stall: 1m

cases:
  collectives:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport in ["shm", "tcp"]
    command: ${build.dir}/collectives

  frameworks:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport in ["ucx", "ofi"]
    command: ${build.dir}/collectives --calls bcast,allreduce --forms blocking

  nonbonded:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport == "tcp"
    command: ${build.dir}/nonbonded

  neighbors:
    <<: *program
    over: [mpi, transport, ranks, shape, call, form]
    where: >
      transport == "shm"
      and ((shape == "self-grid" and ranks == 1) or (shape == "thin-grid" and ranks == 2))
    command: ${build.dir}/collectives --calls neighbor_${call} --forms ${form} --shapes ${shape}

  neighbors-on-graphs:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport == "shm"
    command: ${build.dir}/collectives --calls neighbor --shapes open-grid,graph,dist-graph,dense-graph

  neighbors-uneven:
    <<: *program
    tags: [neighbor-uneven]
    stall: 20s
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport == "shm"
    command: ${build.dir}/collectives --calls neighbor --shapes uneven-graph

  reduce-in-place:
    <<: *program
    tags: [reduce-in-place]
    over: [mpi, transport, ranks]
    where: ranks == 2 and transport == "shm"
    command: ${build.dir}/collectives --strict --calls reduce --forms in-place

  allgatherv-alone:
    <<: *program
    tags: [allgatherv-alone]
    over: [mpi, transport, ranks]
    where: ranks == 1 and transport == "shm"
    command: ${build.dir}/collectives --strict --calls allgatherv

  placement:
    <<: *program
    over: [mpi, transport, ranks, placement]
    where: ranks == 2 and transport == "shm"
    command: ${build.dir}/placement --require own-cores

  # Every driver under one MPI, and the newest PoCL under every MPI.
  nonbonded-opencl:
    <<: *program
    over: [mpi, opencl, gpu, transport, ranks]
    where: ranks == 2 and transport == "shm" and (mpi == "mpich-5.0.2" or opencl == "pocl-7")
    command: ${build.dir}/nonbonded --backend opencl --precision single --sample droplet --steps 2

  # Oclgrind simulates each instruction, and is too slow for this sample.
  clfinish:
    <<: *program
    tags: [clfinish]
    over: [mpi, opencl, gpu]
    where: mpi == "mpich" and opencl != "oclgrind"
    command: ${build.dir}/nonbonded --strict --backend opencl --precision single --sample liquid

  nonbonded-cuda:
    <<: *program
    over: [mpi, cuda, gpu, ranks]
    where: mpi == "mpich-5.0.2" and ranks == 2
    command: ${build.dir}/nonbonded --backend cuda

  # Where there is no GPU, this still shows that each toolkit compiles and links the kernels.
  built-with-cuda:
    <<: *program
    over: [mpi, cuda]
    where: mpi == "mpich-5.0.2"
    command: ${build.dir}/nonbonded --sample liquid

# Every other stack above passes these cases. For your own tests, gates/mpi.yaml and
# gates/opencl.yaml hold back the same cells by their tags.
known:
  - name: mpich-neighbor-uneven
    when: case == "neighbors-uneven" and mpi.name == "mpich" and mpi.version == "4.0.2"
    intermittent: true
    reason: MPI_Neighbor_alltoallw reads out of bounds, then loses a block or hangs

  - name: mpich-reduce-in-place
    when: case == "reduce-in-place" and mpi.name == "mpich" and mpi.version == "4.0.2"
    cause: signal
    frame: MPI_Reduce
    reason: MPI_Reduce in place crashes above 2048 bytes at a root other than 0
    ticket: https://github.com/pmodels/mpich/issues/6540

  - name: mpich-allgatherv-alone
    when: case == "allgatherv-alone" and mpi.name == "mpich" and mpi.version == "4.0.2"
    cause: exit
    output: guard zone overwritten at offset 0
    reason: on one rank MPI_Allgatherv ignores the displacement

  - name: rusticl-clfinish
    when: case == "clfinish" and opencl.platform == "rusticl" and opencl.driver_version == "22.3.6"
    cause: exit
    output: clFinish returned before the queue's work was done
    intermittent: true
    reason: clFinish can return before the queue's work is done
