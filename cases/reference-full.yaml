# The full tier of the reference suite, for qualifying a driver, a toolkit or an MPI library:
#   rankgrid run builtin:reference-full.yaml
rankgrid: 1
name: reference-full
include: [reference.yaml, gates/mpi.yaml]

axes:
  cuda: auto
  gpu: [shared, round-robin]
  transport: auto
  call: [alltoall, alltoallv, alltoallw]
  threads: [2]
  placement:
    packed: {map_by: core}

x-program: &program
  build: kernels
  timeout: 20m
  stall: 2m

cases:
  collectives-every-call:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks <= host.cores
    command: ${build.dir}/collectives --sizes all

  collectives-under-load:
    <<: *program
    over: [mpi, transport, ranks]
    where: ranks == 2
    command: ${build.dir}/collectives --calls bcast,allreduce --sizes 4,4K,1M --load 1

  # No stack is known to get these shapes wrong.
  neighbors-on-graphs:
    <<: *program
    over: [mpi, ranks]
    command: ${build.dir}/collectives --calls neighbor --shapes open-grid,graph,dist-graph,dense-graph

  neighbors-uneven:
    <<: *program
    over: [mpi, ranks]
    tags: [neighbor-uneven]
    command: ${build.dir}/collectives --calls neighbor --shapes uneven-graph

  nonbonded-threads:
    <<: *program
    over: [mpi, ranks, threads]
    command: ${build.dir}/nonbonded --precision single

  nonbonded-opencl-double:
    <<: *program
    over: [mpi, opencl, gpu, ranks]
    gpus: {features: [fp64]}
    command: ${build.dir}/nonbonded --backend opencl --launch-atoms 256

  large-buffer-opencl:
    <<: *program
    over: [mpi, opencl, gpu]
    where: gpu == "shared"
    command: ${build.dir}/nonbonded --backend opencl --precision single --large-buffer 512

  nonbonded-cuda:
    <<: *program
    over: [mpi, cuda, gpu, ranks]
    command: ${build.dir}/nonbonded --backend cuda

  collectives-cuda:
    <<: *program
    over: [mpi, cuda, gpu, ranks]
    where: ranks == 2
    command: ${build.dir}/collectives --memory cuda

  placement:
    <<: *program
    over: [mpi, ranks, placement]
    command: ${build.dir}/placement --require own-cores
