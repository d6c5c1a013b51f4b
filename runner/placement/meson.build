hwloc = dependency('hwloc', version: '>=2.0', include_type: 'system')

placement_dep = declare_dependency(
  link_with: static_library('placement',
    'check.c',
    'core_pool.c',
    'cpu_quota.c',
    'launch.c',
    'launchers/dialect.c',
    'launchers/hydra.c',
    'launchers/openmpi.c',
    'placement.c',
    'topology.c',
    include_directories: root_include,
    dependencies: [glib, hwloc]),
  include_directories: root_include,
  dependencies: [glib, hwloc])

subdir('tests')
