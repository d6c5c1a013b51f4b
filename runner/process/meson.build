runner_sources += files(
  'connection.c', 'ending.c', 'foreground.c', 'interrupts.c', 'loop.c', 'pipe_reader.c',
  'process.c', 'spawn.c', 'subprocess.c', 'own_command.c')
