if check.found()
  foreach name : ['collective_plan', 'force_verdict', 'pair_search', 'place_rules', 'system_file']
    test('kernels-' + name,
      executable('test_' + name, 'test_' + name + '.c', dependencies: [kernels_base, unit_test]),
      protocol: 'tap')
  endforeach
endif

# The test that preloads this builds its own copy, for the MPI that it launches.
if kernels_mpi.found()
  shared_module('faulty-mpi', 'faulty_mpi.c', dependencies: kernels_mpi)
endif

# One run for all, so that the programs are built once for each MPI.
if have_pytest
  test('kernels-programs', python,
    args: pytest_args + files('test_collectives_calls.py', 'test_nonbonded_faults.py',
                              'test_nonbonded_forces.py', 'test_placement_report.py',
                              'test_reference_command_lines.py'),
    env: pytest_env, protocol: 'tap', timeout: 1500, is_parallel: false)
endif
