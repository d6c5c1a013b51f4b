runner_sources += files(
  'allocation.c', 'batch.c', 'batch_cells.c', 'inner_command.c', 'job_echo.c', 'packing.c',
  'queue.c')
unit_tests += {'runner/run/batch': ['packing']}
