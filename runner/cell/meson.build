runner_sources += files(
  'attempt.c', 'brief.c', 'checks.c', 'conclude.c', 'dry_run.c', 'dump_reader.c', 'dump_watch.c',
  'collect.c', 'curve.c', 'echo.c', 'empty_folder.c', 'file_checks.c', 'file_watch.c',
  'fixture.c', 'hidden_job.c', 'job.c', 'job_calls.c', 'job_evidence.c', 'job_observe.c', 'job_ranks.c', 'joined_output.c',
  'labels.c', 'last_words.c', 'launch_spec.c', 'launch_words.c', 'logfile.c', 'overwrites.c',
  'rank_devices.c', 'search.c', 'source_lines.c', 'steps.c', 'stream.c', 'stream_copy.c',
  'sub_results.c', 'suite_options.c', 'test_report.c')
unit_tests += {'runner/cell': ['curve', 'last_words', 'logfile', 'search', 'test_report']}
subdir('expected')
subdir('judge')
subdir('sub_results')
