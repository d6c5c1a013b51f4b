# Eight ranks of two cores, mapped by socket on two hosts, pile up on the first and share its cores.
#   rankgrid run builtin:incidents/overloaded-sockets.yaml
#
# Question: why is the map unbalanced, and what cures it?
# Answer: the hostfile has no slot counts, so Open MPI 4 takes one slot for each core and fills the
#   first host. Either `span` or a slot for each rank cures it. Hydra takes one slot for each host,
#   and so piles ranks up only when the counts are those of the cores.
# Look at: the binding picture of a red cell, in which ranks have the same cores and host b has
#   none. The page has the clean maps of the two cures.
# Real: the maps, which the launchers themselves make. Open MPI 5 gets all four right.
# Injected: no fault, but the two hosts are only described. This is a dry run: no program starts.
rankgrid: 1
name: overloaded-sockets

x-by-socket: &by-socket
  map_by: socket
  cores_per_rank: 2
  topology: package:2 core:4 pu:1

axes:
  mpi: auto
  ranks: [8]
  placement:
    no-slot-counts: {<<: *by-socket, hosts: "a,b"}
    a-slot-per-core: {<<: *by-socket, hosts: "a:8,b:8"}
    span: {<<: *by-socket, hosts: "a,b", span: true}
    a-slot-per-rank: {<<: *by-socket, hosts: "a:4,b:4"}

cases:
  mapping: {command: "true", timeout: 3m}
