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

# No sanitizer: its memory would count in the peak of every rank that the supervisor forks.
supervisor_shared = static_library('supervisor-shared',
  'supervisor/remove_tree.c', 'supervisor/wire.c',
  include_directories: root_include,
  override_options: ['b_sanitize=none'])
supervisor = executable('rankgrid-supervisor',
  'supervisor/child.c', 'supervisor/descendants.c', 'supervisor/keeper.c', 'supervisor/main.c',
  'supervisor/rank.c', owned_source,
  link_with: supervisor_shared,
  include_directories: root_include,
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: helper_dir)

runner_deps = [matrix_dep, reports_dep, evidence_dep, devices_dep, placement_dep]
runner_dep = declare_dependency(
  link_with: static_library('runner',
    'builds/build_job.c', 'builds/builds.c', 'builds/fingerprint.c',
    'cell/attempt.c', 'cell/background.c', 'cell/checks.c', 'cell/claims.c', 'cell/conclude.c',
    'cell/dry_run.c', 'cell/job.c', 'cell/job_ranks.c', 'cell/job_record.c', 'cell/known.c',
    'cell/labels.c', 'cell/launch_words.c', 'cell/layout.c', 'cell/logfile.c', 'cell/metric.c',
    'cell/outcome.c', 'cell/rank_ends.c', 'cell/recipe.c', 'cell/search.c', 'cell/stream.c',
    'cell/told.c',
    'launchers/hydra.c', 'launchers/launcher.c', 'launchers/openmpi.c',
    'process/ending.c', 'process/errand.c', 'process/keepers.c', 'process/link.c', 'process/tap.c',
    'run/dispatch.c', 'run/execution.c', 'run/interrupts.c', 'run/ledger.c', 'run/provenance.c',
    'run/resume.c', 'run/schedule.c', 'run/tenancy.c',
    'stacks/cuda.c', 'stacks/machine.c', 'stacks/mpi.c', 'stacks/mpi_installs.c',
    'stacks/mpi_library.c', 'stacks/opencl.c', 'stacks/plain_axes.c', 'stacks/probing.c',
    'stacks/stacks.c', 'stacks/user_probes.c',
    'output_folder.c', 'plan.c', 'preflight.c', 'session.c', 'setting.c',
    link_with: supervisor_shared,
    dependencies: runner_deps),
  dependencies: runner_deps)

rankgrid = executable('rankgrid',
  'commands/command_line.c', 'commands/doctor.c', 'commands/init.c', 'commands/lease.c',
  'commands/list.c', 'commands/report.c', 'commands/run.c', 'commands/selection.c', 'main.c',
  dependencies: runner_dep,
  install: true)

alias_target('product', rankgrid, supervisor, observer, unwinder, device_probe)

subdir('tests')
