if check.found()
  scratch_folder = declare_dependency(
    link_with: static_library('scratch-folder', 'scratch_folder.c',
                              include_directories: root_include, dependencies: [glib, check]))
  foreach name : ['assignment', 'discovery', 'lease']
    test('devices-' + name,
         executable('test-' + name, 'test_' + name + '.c',
                    dependencies: [devices_dep, scratch_folder, unit_test]),
         protocol: 'tap')
  endforeach
endif

if have_pytest
  subdir('doubles')
  devices_driver = executable('devices-driver', 'devices_driver.c', dependencies: devices_dep)
  foreach name : ['device_probe', 'lease_command']
    test(name.replace('_', '-'), python,
         args: pytest_args + files('test_' + name + '.py'),
         env: pytest_env,
         protocol: 'tap',
         depends: [device_probe, devices_driver, nvidia_doubles],
         timeout: 180)
  endforeach
endif
