# The bundle's own stacks, for --site. Its `rankgrid` sets RANKGRID_BUNDLE to this folder.
rankgrid: 1

axes:
  mpi:
    bundled:
      launcher: ["${env.RANKGRID_BUNDLE}/mpich/mpiexec.hydra"]
      # A machine with no network may be unable to look up its own name.
      launcher_args: -localhost 127.0.0.1 -iface lo
  cuda:
    bundled:
      compiler: ["${env.RANKGRID_BUNDLE}/kernels/toolkit"]

builds:
  kernels:
    command:
      - ln
      - -sf
      - ${env.RANKGRID_BUNDLE}/kernels/nonbonded
      - ${env.RANKGRID_BUNDLE}/kernels/collectives
      - ${env.RANKGRID_BUNDLE}/kernels/placement
      - ${build.dir}
