runner_sources += files(
  'cuda.c', 'images.c', 'layout.c', 'machine.c', 'mpi.c', 'mpi_commands.c', 'mpi_wrappers.c', 'opencl.c',
  'optional.c', 'probing.c', 'stacks.c')
subdir('environment')
subdir('containers')
subdir('builds')
