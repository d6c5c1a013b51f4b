# The Intel MPI Benchmarks, as they come with Intel MPI. Each table becomes a curve over the size.
# Put Intel's bin on PATH, or give the value a `conda`, `modules` or `source`.
rankgrid: 1
name: imb

axes:
  mpi: [intelmpi]
  transport: [shm, tcp]
  ranks: [2]
  placement:
    packed: {map_by: core}

# PingPong's rows begin with bytes, repetitions and t. A collective's have t_min, and then t_max.
x-time: &time {unit: us, better: lower, min: 0}
x-t-max: &t_max {<<: *time, rows: '^\s*(\d+)\s+\d+\s+\S+\s+(\S+)'}

cases:
  mpi1:
    # Raise -msglog and -iter to measure a machine.
    command: IMB-MPI1 -npmin ${ranks} -msglog 2:16 -iter 20 PingPong Bcast Allreduce Alltoall
    timeout: 5m
    alone: true
    expect:
      output: All processes entering MPI_Finalize
      proofs: [world, library, transport]
    metrics:
      pingpong_us: {<<: *time, after: 'Benchmarking PingPong\b', rows: '^\s*(\d+)\s+\d+\s+(\S+)'}
      bcast_us: {<<: *t_max, after: 'Benchmarking Bcast\b'}
      allreduce_us: {<<: *t_max, after: 'Benchmarking Allreduce\b'}
      alltoall_us: {<<: *t_max, after: 'Benchmarking Alltoall\b'}
