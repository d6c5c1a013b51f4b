subdir('evidence')
subdir('devices')
subdir('placement')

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

subdir('supervisor')

runner_deps = [matrix_dep, reports_dep, evidence_dep, devices_dep, placement_dep]
runner_sources = files('output_folder.c', 'paths.c', 'plan.c', 'plan_records.c', 'preflight.c',
                       'session.c', 'setting.c', 'spare_folders.c')
helpers = [supervisor, observer, unwinder, device_probe]
subdir('batch')
subdir('builds')
subdir('cases')
subdir('cell')
subdir('containers')
subdir('environments')
subdir('explain')
subdir('hosts')
subdir('import')
subdir('launchers')
subdir('process')
subdir('release')
subdir('repro')
subdir('run')
subdir('stacks')
runner_dep = declare_dependency(
  link_with: static_library('runner', runner_sources,
    link_with: supervisor_shared,
    dependencies: runner_deps),
  dependencies: runner_deps)

rankgrid = executable('rankgrid',
  'commands/command_line.c', 'commands/compare.c', 'commands/covering.c', 'commands/doctor.c',
  'commands/explain.c', 'commands/header.c', 'commands/import.c', 'commands/init.c',
  'commands/lease.c', 'commands/list.c', 'commands/qualify.c', 'commands/report.c',
  'commands/repro.c', 'commands/run.c', 'commands/run_suite.c', 'commands/selected_cells.c',
  'commands/selection.c', 'main.c',
  dependencies: runner_dep,
  install: true)

layers = custom_target('layers',
  input: [matrix_library, reports_library, rankgrid],
  output: 'layers-checked',
  command: ['sh', files('../tools/layers.sh'), meson.project_source_root(), '@OUTPUT@', '@INPUT@'],
  depends: helpers,
  build_by_default: true)

subdir('tests')
