# Every test speaks TAP, so that Meson counts and reports single tests and not whole programs.
check = dependency('check', required: get_option('tests'), include_type: 'system')
if check.found()
  unit_test = declare_dependency(
    link_with: static_library('unit-support', 'scratch_folder.c', 'suite_text.c', 'unit_main.c',
                              '../../runner/evidence/tests/fixtures.c',
                              dependencies: [check, runner_dep]),
    compile_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
    include_directories: root_include,
    dependencies: check)
endif

# The distribution's pytest and junitparser are installed for the system's Python.
python = find_program(get_option('test_python') == '' ? ['/usr/bin/python3', 'python3'] : get_option('test_python'),
                      required: get_option('tests'))
have_pytest = python.found() and run_command(
  python, '-c', 'import pytest, junitparser', check: get_option('tests').enabled()).returncode() == 0
pytest_args = ['-B', '-m', 'pytest', '-p', 'no:terminal', '-p', 'no:cacheprovider', '-p', 'tap_plugin']
pytest_env = {
  'PYTHONPATH': meson.current_source_dir(),
  'RANKGRID_SANITIZERS': get_option('b_sanitize'),
  'RANKGRID_BUILD_DIR': meson.project_build_root(),
}
