libxml = dependency('libxml-2.0', include_type: 'system')

reports_dep = declare_dependency(
  link_with: static_library('reports',
    'detail.c', 'files.c', 'formats.c', 'grid.c', 'journal.c', 'junit.c', 'junit_names.c',
    'junit_output.c', 'merge.c', 'progress.c', 'record.c', 'results.c', 'results_json.c', 'style.c',
    'summary.c', 'text.c', 'verdict.c',
    include_directories: root_include,
    implicit_include_directories: false,
    dependencies: [glib, jansson, libxml, libm]),
  include_directories: root_include,
  dependencies: [glib, jansson])

subdir('tests')
