devices_dep = declare_dependency(
  link_with: static_library('devices',
    'assignment.c',
    'cuda_toolkits.c',
    'device.c',
    'discovery.c',
    'lease/command.c',
    'lease/lease.c',
    'lease/queue.c',
    'lease/table.c',
    'opencl_drivers.c',
    '../strv.c',
    include_directories: root_include,
    dependencies: [glib, jansson]),
  include_directories: root_include,
  dependencies: [glib, jansson])

# The probe takes only OpenCL's headers: it must start where no loader is installed.
device_probe = executable('rankgrid-probe',
  'probe/cuda.c', 'probe/main.c', 'probe/nvml.c', 'probe/probe.c',
  opencl.found() ? ['probe/opencl.c'] : [],
  c_args: opencl.found() ? ['-DHAVE_OPENCL'] : [],
  dependencies: [devices_dep, libdl, opencl.partial_dependency(compile_args: true, includes: true)],
  install: true,
  install_dir: helper_dir)

subdir('tests')
