command_sources += files(
  'answer.c', 'commit_runs.c', 'git.c', 'search.c', 'suite_files.c', 'work_tree.c')
