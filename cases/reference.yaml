rankgrid: 1
name: reference
axes:
  mpi: auto
  opencl: auto
  transport: [shm, tcp]
  ranks: [1, 2, 4]
exclude:
  - ranks == 1 and transport == "tcp"
cases:
  collectives:
    build: kernels
    over: [mpi, transport, ranks]
    command: ${build.dir}/collectives --calls bcast,allreduce,alltoall
  nonbonded:
    build: kernels
    over: [mpi, transport, ranks]
    command: ${build.dir}/nonbonded
  nonbonded-opencl:
    build: kernels
    command: ${build.dir}/nonbonded --backend opencl --precision single
