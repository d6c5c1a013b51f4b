reports_sources += files(
  'bisection.c',
  'baseline.c', 'changes.c', 'comparison.c', 'runs.c', 'slowdown.c', 'statistics.c',
  'thresholds.c', 'timing_summary.c', 'timing_table.c', 'timings.c')
unit_tests += {'reports/compare': ['bisection', 'changes', 'slowdown', 'statistics',
  'timing_summary']}
