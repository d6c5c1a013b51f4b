runner_sources += files(
  'attempt.c', 'background.c', 'booking.c', 'checks.c', 'claims.c', 'conclude.c', 'dry_run.c',
  'folders.c', 'job.c', 'job_ranks.c', 'job_record.c', 'known.c', 'labels.c', 'launch_words.c',
  'layout.c', 'logfile.c', 'metric.c', 'outcome.c', 'rank_ends.c', 'recipe.c', 'search.c',
  'stream.c', 'told.c')
