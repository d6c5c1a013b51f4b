project('rankgrid', 'c',
  version: '0.1.0',
  meson_version: '>=0.58', # RHEL 8's
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56',
  cc.get_supported_arguments('-Wshadow', '-Wformat=2', '-Wstrict-prototypes',
                             '-Wmissing-prototypes', '-Wvla', '-Wno-missing-field-initializers'),
  # So that a new verdict or cause cannot be forgotten.
  '-Werror=switch',
  language: 'c')

root_include = include_directories('.')
data_dir = get_option('datadir') / 'rankgrid'
helper_dir = get_option('libexecdir') / 'rankgrid'

glib = dependency('glib-2.0', version: '>=2.56', include_type: 'system')
jansson = dependency('jansson', version: '>=2.11', include_type: 'system')
yaml = dependency('yaml-0.1', include_type: 'system')
libxml = dependency('libxml-2.0', include_type: 'system')
zlib = dependency('zlib', include_type: 'system')
hwloc = dependency('hwloc', version: '>=2.0', include_type: 'system')
libelf = dependency('libelf', include_type: 'system')
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)
opencl = dependency('OpenCL', required: get_option('opencl'), include_type: 'system')

# Each folder adds the names of its tests/test_NAME.c, which tests/meson.build builds.
unit_tests = {}
embed = find_program('tools/embed.sh')

subdir('base')
subdir('helpers')
subdir('matrix')
subdir('results')
subdir('reports')
subdir('runner')
subdir('kernels')
subdir('cases')
subdir('schemas')
subdir('packaging')
subdir('tests')
subdir('bench')
subdir('fuzz')
