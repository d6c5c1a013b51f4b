if check.found()
  evidence_fixtures = static_library('evidence-fixtures', 'fixtures.c',
    '../../supervisor/remove_tree.c', dependencies: evidence_dep)
  foreach name : ['cores', 'culprits', 'findings', 'frames', 'hang', 'proofs']
    test('evidence-' + name,
      executable('test_' + name, 'test_' + name + '.c',
        link_with: evidence_fixtures, dependencies: [evidence_dep, unit_test]),
      protocol: 'tap')
  endforeach
endif

if have_pytest
  observe = executable('observe', 'observe.c', dependencies: evidence_dep)
  foreach name : ['crashes', 'proofs', 'ranks', 'verdicts']
    test('evidence-live-' + name, python,
      args: pytest_args + files('test_evidence_' + name + '.py'),
      env: pytest_env,
      protocol: 'tap',
      depends: [observe, observer, unwinder],
      timeout: 600)
  endforeach

  # The tests build these in many ways. Meson compiles them only so that they are linted.
  faulty_programs = files('programs/crashes.c', 'programs/leaves_memory.c',
    'programs/memory_errors.c', 'programs/no_tracing.c', 'programs/overflows.c',
    'programs/stand_in_cuda.c', 'programs/waits.c')
  faulty_programs_mpi = dependency('ompi-c', 'mpich', required: false, include_type: 'system')
  if faulty_programs_mpi.found()
    faulty_programs += files('programs/mpi_faults.c')
  endif
  if opencl.found()
    faulty_programs += files('programs/opencl_faults.c')
  endif
  static_library('faulty-programs', faulty_programs, dependencies: [faulty_programs_mpi, opencl])
endif
