# Every kind of stack that can be found. `rankgrid doctor` and `rankgrid init` look at these.
rankgrid: 1
name: survey
axes:
  mpi: auto
  transport: auto
  opencl: auto
  cuda: auto
cases:
  survey: {command: "true"}
