reports_sources = files('detail.c', 'html.c', 'junit_writer.c', 'style.c')
subdir('explain')
subdir('compare')
subdir('history')
subdir('qualify')
subdir('page')
subdir('formats')
subdir('console')

reports_library = static_library('reports', reports_sources,
  include_directories: root_include,
  implicit_include_directories: false,
  dependencies: [results_dep, libxml, zlib])
reports_dep = declare_dependency(link_with: reports_library, include_directories: root_include,
                                 dependencies: [results_dep, libxml, zlib])
