results_sources = files(
  'cell_result.c', 'cell_result_fields.c', 'cell_tests.c', 'fields.c', 'journal.c',
  'library_faults.c', 'merge.c',
  'agent_merge.c',
  'output_folder.c', 'past.c', 'rank_set.c', 'results.c', 'shard_merge.c', 'unchecked.c', 'verdict.c')
unit_tests += {'results': ['cell_result', 'cell_tests', 'verdict']}

results_library = static_library('results', results_sources,
  include_directories: root_include,
  implicit_include_directories: false,
  dependencies: [matrix_dep])
results_dep = declare_dependency(link_with: results_library, include_directories: root_include,
                                 dependencies: [matrix_dep])
