# A broadcast benchmark on a busy machine prints its first sizes, and then hangs.
#   rankgrid run builtin:incidents/broadcast-hang.yaml
#
# Question: is it the load, the library or the transport, and from which size?
# Answer: the transport, from 4 KiB. Every library hangs over tcp, with or without load, and none
#   over shm. The load changes only the times.
# Look at: the cause, with its condition and the table of times up to the size that hung. The
#   backtraces show which rank never joined. The passing cells have their latency plotted.
# Real: the transports, the times, the hang's detection and the backtraces. Also the load, a busy
#   loop on the cell's own cores that starts and ends with the cell.
# Injected: the last rank's staying away at 4096 bytes, and that it does so over tcp alone. In the
#   field a link lost its large packets, which leaves every rank inside MPI.
rankgrid: 1
name: broadcast-hang

axes:
  mpi: auto
  transport:
    shm: {facts: {fault: []}}
    tcp: {facts: {fault: [--inject, stall, --inject-at, 4096]}}
  ranks: [2]
  load:
    idle:
    busy: {background: [sh, -c, "while :; do :; done"]}

cases:
  broadcast:
    build: kernels
    timeout: 3m
    stall: 8s
    command: >
      ${build.dir}/collectives --calls bcast --forms blocking --sizes 1,16,256,1K,2K,4K,64K
      ${transport.fault}
