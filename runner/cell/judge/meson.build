runner_sources += files(
  'end_messages.c', 'facts.c', 'faults.c', 'job_end.c', 'judge.c', 'kernels.c', 'known.c',
  'known_match.c', 'messages.c', 'metric.c', 'observation.c')
unit_tests += {'runner/cell/judge': ['job_end', 'judge', 'known', 'metric']}
