# What the reference suite's case `neighbors` finds in released MPI libraries. For other programs,
# gates/mpi.yaml has these faults by tag.
#
# On a periodic Cartesian dimension of size 1 or 2, the block that a rank sends as number s must
# arrive as number s XOR 1. Measured on Open MPI 4.0.2, 4.0.3, 4.1.4 and 5.0.11, and on MPICH 3.2.1,
# 3.3.2, 3.4.3, 4.0.2, 4.1.2, 4.3.2, 5.0.1 and 5.0.2, on Intel MPI 2021.17 and on MVAPICH 4.1.
# `self-grid` is 1x1, and `thin-grid` 2x1.
rankgrid: 1
include: [mpi.yaml]

x-unswapped: &unswapped
  cause: exit
  output: received blocks (0,1,2,3|10,11,2,3|0,1,12,13), not
  reason: opposite neighbours' blocks are not swapped
  ticket: https://github.com/mpi-forum/mpi-issues/issues/153

known:
  - <<: *unswapped
    name: openmpi-neighbor-order
    when: >
      case == "neighbors" and mpi.name == "openmpi"
      and (mpi.version < "4.0.3" or (form == "nonblocking" and mpi.version <= "5.0.11"))

  - <<: *unswapped
    name: mpich-neighbor-order
    when: >
      case == "neighbors" and mpi.name == "mpich"
      and (mpi.version < "3.4" or (call != "alltoall" and mpi.version < "4.1"))

  - <<: *unswapped
    name: intelmpi-neighbor-order
    when: case == "neighbors" and mpi.name == "intelmpi" and mpi.version <= "2021.17"

  - &reversed
    <<: *unswapped
    name: mpich-neighbor-reversed
    when: >
      case == "neighbors" and mpi.name == "mpich" and shape == "self-grid"
      and mpi.version >= "3.4" and mpi.version < "5.0.2"
      and (call == "alltoall" or mpi.version >= "4.1")
    output: received blocks 3,2,1,0, not 1,0,3,2
    reason: the blocks of a 1x1 grid arrive in reverse order

  - <<: *reversed
    name: mvapich-neighbor-reversed
    when: >
      case == "neighbors" and mpi.name == "mvapich" and shape == "self-grid"
      and mpi.version >= "4.0" and mpi.version <= "4.1"
