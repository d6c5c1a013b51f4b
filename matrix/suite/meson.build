matrix_sources += files(
  'axes.c', 'bounds.c', 'builds.c', 'case_links.c', 'case_process.c', 'cases.c', 'cell.c', 'exits.c',
  'ci_agents.c', 'expected_files.c', 'image.c',
  'includes.c', 'mpi_checks.c', 'names.c', 'reader.c', 'references.c', 'spelling.c', 'suite.c',
  'values.c')
