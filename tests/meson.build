subdir('support')

if check.found()
  foreach folder, names : unit_tests
    foreach name : names
      title = folder.replace('/', '-') + '-' + name
      test(title,
        executable(title, '..' / folder / 'tests' / 'test_' + name + '.c',
                   dependencies: [folder == 'kernels' ? kernels_base : runner_dep, unit_test]),
        protocol: 'tap', timeout: 300)
    endforeach
  endforeach
endif

# The tests build these in many ways. Meson compiles them only so that they are linted.
test_programs = files(
  'programs/assertions.c', 'programs/crashes.c', 'programs/leaves_memory.c', 'programs/memory_errors.c',
  'programs/gpu_steps.c',
  'programs/no_tracing.c', 'programs/overflows.c', 'programs/stand_in_cuda.c', 'programs/waits.c')
test_mpi = dependency('ompi-c', required: false, include_type: 'system')
if not test_mpi.found()
  test_mpi = dependency('mpich', required: false, include_type: 'system')
endif
if test_mpi.found()
  test_programs += files('cases/programs/deeds.c', 'checks/calls.c', 'checks/profiler.c',
                         'programs/checked_ring.c', 'programs/gpu_aware_mpi.c',
                         'programs/mpi_features.c', 'programs/spawns.c',
                         'explain/neighbors.c', 'kernels/faulty_mpi.c', 'programs/mpi_faults.c',
                         'programs/statuses.c')
endif
if opencl.found()
  test_programs += files('programs/opencl_devices.c', 'programs/opencl_faults.c', 
                         'programs/opencl_queues.c')
endif
if opencl.found() and test_mpi.found()
  test_programs += files('programs/kernel_faults.c')
endif
if check.found()
  test_programs += files('cases/programs/with_check.c')
endif
static_library('test-programs', test_programs, dependencies: [check, opencl, test_mpi])
# Without a further argument, Meson would answer with what it found above under either name.
with_sessions = dependency('mpich', version: '>=4', required: false, static: false,
                           include_type: 'system')
if with_sessions.found()
  static_library('test-sessions', 'checks/sessions.c', dependencies: with_sessions)
endif

if not have_pytest
  subdir_done()
endif

subdir('gpu/doubles')
drivers = [
  executable('devices-driver', 'gpu/devices_driver.c', dependencies: runner_dep),
  executable('observe', 'evidence/observe.c', dependencies: runner_dep),
  executable('placement-driver', 'placement/placement_driver.c', dependencies: runner_dep),
]
# Meson would put a library that a test depends on into its LD_LIBRARY_PATH, and so give it GPUs.
doubles = custom_target('doubles', output: 'doubles-built', command: ['touch', '@OUTPUT@'],
                        depends: [nvidia_doubles, amd_doubles])
end_to_end = {'env': pytest_env, 'protocol': 'tap', 'timeout': 900,
              'depends': [rankgrid, helpers, drivers, doubles]}
foreach file : [
  'batch/test_batch_clusters', 'batch/test_batch_requests',
  'batch/test_batch_steps', 'batch/test_batch_submit', 'cases/test_cases_applications',
  'cases/test_cases_expectations', 'cases/test_cases_frameworks',
  'cases/test_cases_accept', 'cases/test_cases_expected_files',
  'cases/test_cases_hidden_failures',
  'cases/test_cases_links',
  'cases/test_cases_surroundings', 'checks/test_checks_calls',
  'checks/test_checks_generated', 'checks/test_checks_newer_mpi',
  'containers/test_container_engines',
  'containers/test_container_input', 'environments/test_environment_tools',
  'environments/test_environments', 'environments/test_fresh_facts',
  'environments/test_real_matrix', 'environments/test_vendor_stacks',
  'evidence/test_evidence_crashes',
  'evidence/test_evidence_findings', 'evidence/test_evidence_gpu_checkers',
  'evidence/test_evidence_proofs', 'evidence/test_evidence_ranks',
  'evidence/test_evidence_python',
  'evidence/test_evidence_verdicts', 'explain/test_explain_audit', 'explain/test_explain_cover',
  'explain/test_explain_failures', 'explain/test_explain_stacks', 'gpu/test_device_probe',
  'gpu/test_amd', 'gpu/test_gpu_suite', 'gpu/test_device_proof', 'gpu/test_unchecked_errors',
  'gpu/test_lease_command', 'gpu/test_opencl_proof', 'gpu/test_opencl_queues',
  'gpu/test_mps', 'gpu/test_nvidia_modes', 'gpu/test_xid_events',
  'hosts/test_listed_hosts', 'hosts/test_two_hosts', 'hosts/test_two_hosts_gpus',
  'import/test_discover', 'import/test_discover_automake', 'import/test_discover_gtest',
  'import/test_discover_pytest',
  'import/test_import_ctest', 'import/test_import_generated',
  'import/test_import_meson',
  'manual/test_manual_examples', 'manual/test_manual_pages', 'ci/test_ci_pipelines',
  'page/test_exports', 'page/test_incidents', 'page/test_page',
  'placement/test_placement_launchers', 'release/test_release_compare',
  'release/test_release_history',
  'release/test_release_qualify', 'release/test_release_thresholds',
  'release/test_release_timings', 'release/test_release_untrusted',
  'schemas/test_schemas_input', 'schemas/test_schemas_manual', 'schemas/test_schemas_results',
  'shipping/test_shipping_dev', 'shipping/test_shipping_help', 'shipping/test_shipping_packages',
  'shipping/test_shipping_recipes', 'test_run_bad_input',
  'test_run_binding', 'test_run_builds', 'test_run_bundle', 'test_run_check_levels',
  'test_run_clean_up', 'test_run_incremental', 'cases/test_cases_process',
  'start/test_start_exec', 'start/test_start_init',
  'test_run_earlier', 'bisect/test_bisect_commits', 'bisect/test_bisect_slurm',
  'test_run_evidence', 'test_run_faults', 'test_run_gates', 'test_run_gpus', 'test_run_launchers',
  'test_run_leases', 'test_run_loop',
  'test_run_matrix', 'test_run_named_tests',
  'test_run_reference', 'test_run_reports', 'test_run_repro',
  'test_run_retries', 'test_run_secrets', 'test_run_shards', 'test_run_soak', 'test_run_stacks',
  'test_run_stored', 'gpu/test_gpu_dumps',
  'test_run_agents', 'test_run_verdicts', 'test_run_visibility']
  test(file.replace('test_', '').replace('/', '-'), python,
       args: pytest_args + files(file + '.py'),
       # The longest of all tests starts first, so that others run beside it.
       priority: file.endswith('real_matrix') ? 1 : 0, kwargs: end_to_end)
endforeach

# One run for all, so that the programs are built once for each MPI.
test('kernels-programs', python, args: [pytest_args, meson.current_source_dir() / 'kernels'],
     env: pytest_env, protocol: 'tap', timeout: 1500, is_parallel: false)
