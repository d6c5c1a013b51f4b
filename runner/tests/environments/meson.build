if check.found()
  test('runner-edits', executable('test_edits', 'test_edits.c', dependencies: [runner_dep, matrix_fixtures]),
    protocol: 'tap', timeout: 120)
endif

if have_pytest
  foreach name : ['environments', 'environment_tools', 'probe_cache', 'real_matrix']
    test(name.replace('_', '-'), python, args: pytest_args + files('test_' + name + '.py'),
         # The longest of all tests starts first, so that others run beside it.
         priority: name == 'real_matrix' ? 1 : 0, kwargs: end_to_end)
  endforeach
endif
