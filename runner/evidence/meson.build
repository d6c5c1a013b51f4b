# Needs libc alone, for a subreaper that links nothing else; evidence_dep holds it too.
owned_source = files('owned.c')

evidence_dep = declare_dependency(
  link_with: static_library('evidence',
    'activity.c', 'core_collector.c', 'core_file.c', 'cores.c', 'culprits.c', 'describe.c',
    'environment.c', 'error_names.c', 'evidence.c', 'findings.c', 'frames.c', 'hang.c', 'names.c',
    'notes.c', 'proofs.c', 'rank_set.c', 'ranks.c', 'sampling.c',
    'signature.c', 'transport.c', owned_source,
    include_directories: root_include,
    dependencies: [glib, jansson, libdl, reports_dep]),
  include_directories: root_include,
  dependencies: [glib, jansson, libdl])

subdir('observer')
subdir('unwinder')
subdir('tests')
