if check.found()
  foreach name : ['binding_check', 'core_pool']
    test('placement-' + name.replace('_', '-'),
         executable('test-' + name.replace('_', '-'), 'test_' + name + '.c',
                    dependencies: [placement_dep, scratch_folder, unit_test]),
         protocol: 'tap')
  endforeach
endif

if have_pytest
  test('placement-launchers', python,
       args: pytest_args + files('test_placement_launchers.py'),
       env: pytest_env,
       protocol: 'tap',
       depends: executable('placement-driver', 'placement_driver.c', dependencies: placement_dep),
       timeout: 300)
endif
