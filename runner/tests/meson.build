subdir('unit')

end_to_end = {'env': pytest_env, 'protocol': 'tap', 'timeout': 900, 'depends': [rankgrid, helpers]}

if have_pytest
  foreach name : ['reference', 'verdicts', 'evidence', 'clean_up', 'gpus', 'binding', 'launchers',
                  'leases', 'bundle', 'gates', 'builds', 'reports', 'matrix', 'bad_input',
                  'retries', 'shards', 'secrets', 'repro', 'stored', 'faults', 'soak']
    test('run-' + name, python, args: pytest_args + files('test_run_' + name + '.py'),
         env: pytest_env, protocol: 'tap', timeout: 900,
         depends: [rankgrid, supervisor, observer, unwinder, device_probe, nvidia_doubles])
  endforeach

  # The tests build this for each stack. Meson compiles it only so that it is linted.
  if faulty_programs_mpi.found()
    static_library('statuses', 'programs/statuses.c', dependencies: faulty_programs_mpi)
  endif
endif

subdir('batch')
subdir('cases')
subdir('containers')
subdir('environments')
subdir('explain')
subdir('hosts')
subdir('import')
subdir('manual')
subdir('page')
subdir('release')
subdir('shipping')
subdir('schemas')
