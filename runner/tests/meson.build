subdir('unit')

if have_pytest
  end_to_end = ['verdicts', 'gates', 'matrix', 'bad_input', 'reports', 'console', 'builds',
                'reference', 'evidence', 'clean_up', 'gpus', 'binding']
  foreach name : end_to_end
    if import('fs').exists('test_run_' + name + '.py')
      test('run-' + name, python, args: pytest_args + files('test_run_' + name + '.py'),
           env: pytest_env, protocol: 'tap', timeout: 1200,
           depends: [rankgrid, supervisor, observer, unwinder, device_probe, nvidia_doubles])
    endif
  endforeach
endif
