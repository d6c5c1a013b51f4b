# An installation finds its parts relative to the executable, so that it can be moved.
to_prefix = ''
foreach part : get_option('bindir').split('/')
  to_prefix += '../'
endforeach
uninstalled_marker = 'rankgrid-sources'
config = configuration_data()
config.set_quoted('RANKGRID_VERSION', meson.project_version())
config.set_quoted('DATA_FROM_BIN', to_prefix / data_dir)
config.set_quoted('HELPERS_FROM_BIN', to_prefix / helper_dir)
config.set_quoted('UNINSTALLED_MARKER', uninstalled_marker)
configure_file(output: 'config.h', configuration: config)
configure_file(input: 'sources.in', output: uninstalled_marker,
               configuration: {'SOURCES': meson.project_source_root()})

runner_sources = []
subdir('process')
subdir('placement')
subdir('mpi')
subdir('schedulers')
subdir('gpu')
subdir('evidence')
subdir('calls')
subdir('stacks')
subdir('hosts')
subdir('plan')
subdir('cell')
subdir('run')
subdir('commands')

# Before glibc 2.34, pthread_sigmask is not in libc.
libpthread = dependency('threads').partial_dependency(link_args: true)
runner_deps = [reports_dep, helpers_dep, hwloc, libdl, libelf, libpthread]
runner_dep = declare_dependency(
  link_with: static_library('runner', runner_sources, dependencies: runner_deps),
  dependencies: runner_deps)
rankgrid = executable('rankgrid', command_sources, dependencies: runner_dep, install: true)

layers = custom_target('layers',
  input: [rankgrid, base_library, matrix_library, results_library, reports_library],
  output: 'layers-checked',
  command: ['sh', files('../tools/layers.sh'), meson.project_source_root(), '@OUTPUT@', '@INPUT@'],
  depends: helpers,
  build_by_default: true)
