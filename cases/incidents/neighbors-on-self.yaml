# Neighbourhood collectives go wrong on topologies that are made from MPI_COMM_SELF.
#   rankgrid run builtin:incidents/neighbors-on-self.yaml
#
# Question: which topologies and calls are hit, and is memory corrupted?
# Answer: only the all-to-all calls on the periodic grid, which deliver blocks out of order. Graphs
#   and distributed graphs are right, and valgrind finds no bad access on any shape.
# Look at: the red cells and their sub-results. Each library is wrong in its own way: the message
#   has the blocks that arrived beside the right ones. known/reference.yaml carries these faults with
#   their version ranges, and gates/mpi.yaml holds them back.
# Real: all of it. No Open MPI up to 5.0.11 gets the nonblocking all-to-all right, and no MPICH
#   before 5.0.2 either form. With later releases this suite may well be green.
# Injected: nothing.
rankgrid: 1
name: neighbors-on-self

axes:
  mpi: auto
  ranks: [1]
  shape: [self-grid, self-graph, self-dist-graph]
  form: [blocking, nonblocking]
  checker:
    none:
    valgrind:
      wrapper: valgrind -q --suppressions=${file.dir}/../../kernels/valgrind.supp
      optional: true

cases:
  neighbors:
    build: kernels
    timeout: 3m
    command: ${build.dir}/collectives --calls neighbor --forms ${form} --shapes ${shape}
