command_sources = files(
  'accept.c',
  'bisect.c',
  'agent_option.c', 'ci.c', 'ci_pipeline.c', 'report_require.c',
  'baseline_option.c', 'command_line.c', 'compare.c', 'covering.c', 'doctor.c', 'explain.c',
  'exec.c',
  'header.c', 'history.c', 'history_option.c',
  'import.c', 'init.c', 'lease.c', 'left_by_cover.c', 'list.c', 'main.c', 'qualify.c',
  'report.c', 'repro.c', 'run.c', 'run_suite.c', 'selected_cells.c', 'selection.c', 'suggestions.c', 'unplanned.c')
subdir('accept')
subdir('bisect')
subdir('explain')
subdir('repro')
subdir('start')
