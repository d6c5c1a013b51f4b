# Faults of MPI libraries. Use with
#   include: [builtin:gates/mpi.yaml]
# and tag each case with what it relies on:
#
#   neighbor-high-degree     a topology in which a rank has more neighbours than there are ranks
#   neighbor-small-periodic  MPI_Neighbor_alltoall, v or w on a periodic dimension of size 1 or 2
#   ineighbor-small-periodic the same, nonblocking
#   neighbor-uneven          MPI_Neighbor_alltoallw where degrees in and out differ
#   reduce-in-place          MPI_Reduce in place, at a root other than 0
#   allgatherv-alone         MPI_Allgatherv on one rank, with a displacement other than 0
#
# cases/known/reference.yaml has the measurements behind the second and the third.
rankgrid: 1

gates:
  # The fix is marked for 1.8.3, but was merged after that release; the NEWS of 1.8.4 lists it.
  - name: openmpi-neighbor-degree
    when: mpi.name == "openmpi" and "neighbor-high-degree" in tags
    require: mpi.version >= "1.8.4"
    reason: neighbourhood collectives crash when the degree exceeds the communicator's size
    ticket: https://github.com/open-mpi/ompi-release/pull/73

  - name: openmpi-neighbor-order
    when: mpi.name == "openmpi" and "neighbor-small-periodic" in tags
    require: mpi.version >= "4.0.3"
    reason: &wrong-order blocks arrive in the wrong order on a periodic dimension of size 1 or 2
    ticket: &erratum https://github.com/mpi-forum/mpi-issues/issues/153

  - name: openmpi-ineighbor-order
    when: mpi.name == "openmpi" and "ineighbor-small-periodic" in tags
    require: mpi.version > "5.0.11"
    reason: *wrong-order
    ticket: *erratum

  - name: mpich-neighbor-order
    when: >
      mpi.name == "mpich"
      and ("neighbor-small-periodic" in tags or "ineighbor-small-periodic" in tags)
    require: mpi.version >= "5.0.2"
    reason: *wrong-order
    ticket: *erratum

  - name: intelmpi-neighbor-order
    when: >
      mpi.name == "intelmpi"
      and ("neighbor-small-periodic" in tags or "ineighbor-small-periodic" in tags)
    require: mpi.version > "2021.17"
    reason: *wrong-order
    ticket: *erratum

  - name: mvapich-neighbor-order
    when: >
      mpi.name == "mvapich"
      and ("neighbor-small-periodic" in tags or "ineighbor-small-periodic" in tags)
    require: mpi.version > "4.1"
    reason: *wrong-order
    ticket: *erratum

  # Source of the next three: the cases of the same tags in matrix.yaml. They fail on 4.0.2, and
  # pass on 3.3.2, 5.0.1 and 5.0.2. No other release has been measured.
  - name: mpich-reduce-in-place
    when: mpi.name == "mpich" and "reduce-in-place" in tags
    require: mpi.version != "4.0.2"
    reason: MPI_Reduce in place crashes above 2048 bytes at a root other than 0
    ticket: https://github.com/pmodels/mpich/issues/6540

  - name: mpich-neighbor-uneven
    when: mpi.name == "mpich" and "neighbor-uneven" in tags
    require: mpi.version != "4.0.2"
    reason: MPI_Neighbor_alltoallw reads out of bounds, then loses a block or hangs

  - name: mpich-allgatherv-alone
    when: mpi.name == "mpich" and "allgatherv-alone" in tags
    require: mpi.version != "4.0.2"
    reason: on one rank MPI_Allgatherv ignores the displacement
