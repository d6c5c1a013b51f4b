libxml = dependency('libxml-2.0', include_type: 'system')

reports_sources = files(
  'detail.c', 'files.c', 'formats.c', 'grid.c', 'journal.c', 'junit.c', 'junit_names.c',
  'junit_output.c', 'merge.c', 'progress.c', 'record.c', 'record_dump.c', 'record_parse.c',
  'results.c', 'results_json.c', 'secrets.c', 'shard_merge.c', 'style.c', 'summary.c', 'text.c',
  'verdict.c')
subdir('explain')
subdir('page')
subdir('release')

reports_library = static_library('reports', reports_sources,
  include_directories: root_include,
  implicit_include_directories: false,
  dependencies: [glib, jansson, libxml, libm, matrix_dep])
reports_dep = declare_dependency(
  link_with: reports_library,
  include_directories: root_include,
  dependencies: [glib, jansson, matrix_dep])

subdir('tests')
subdir('explain/tests')
subdir('page/tests')
subdir('release/tests')
