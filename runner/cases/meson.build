runner_sources += files(
  'file_watch.c', 'inputs.c', 'needed_dirs.c', 'order.c',
  'rounds.c', 'steps.c', 'sub_results.c',
  'surroundings.c', 'results/check.c', 'results/gtest.c', 'results/parse.c', 'results/reading.c',
  'results/tap.c', 'results/xml.c')
