# rankgrid compiles these sources for each MPI stack, with build.sh. The build here is for warnings,
# clang-tidy and the unit tests, and its programs are not installed.
install_data('build.sh', 'valgrind.supp', install_dir: data_dir / 'kernels')
foreach folder : ['common', 'device', 'nonbonded', 'collectives', 'placement']
  install_subdir(folder, install_dir: data_dir / 'kernels')
endforeach

kernels_include = include_directories('.')

# The parts that need no MPI.
kernels_common = static_library('kernels-common',
  'common/memory.c', 'common/options.c', 'common/report.c',
  include_directories: kernels_include)
kernels_cpu = static_library('kernels-cpu',
  'nonbonded/cpu_avx2_double.c', 'nonbonded/cpu_avx2_single.c',
  'nonbonded/cpu_generic_double.c', 'nonbonded/cpu_generic_single.c',
  c_args: cc.get_supported_arguments('-O3', '-ffp-contract=fast', '-fno-math-errno', '-Wno-psabi'),
  include_directories: kernels_include)
kernels_logic = static_library('kernels-logic',
  'collectives/image.c', 'collectives/plan.c',
  'nonbonded/clusters.c', 'nonbonded/direct_sum.c', 'nonbonded/domains.c',
  'nonbonded/ewald_series.c', 'nonbonded/pair_list.c', 'nonbonded/samples.c',
  'nonbonded/settings.c', 'nonbonded/system.c', 'nonbonded/system_file.c', 'nonbonded/verdict.c',
  'placement/place.c',
  include_directories: kernels_include)
kernels_base = declare_dependency(
  link_with: [kernels_logic, kernels_common],
  include_directories: kernels_include,
  dependencies: libm)

kernels_mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
if kernels_mpi.found()
  kernels_hwloc = dependency('hwloc', version: '>=2', required: false, include_type: 'system')
  kernels_openmp = dependency('openmp', required: false)

  device_sources = ['device/absent.c']
  device_args = []
  device_dependencies = []
  if opencl.found()
    device_sources += ['device/opencl.c', 'device/opencl_check.c', 'device/opencl_setup.c']
    device_args += '-DHAVE_OPENCL'
    device_dependencies += opencl
  endif
  # nvcc is not added as a language, which would put its options before clang-tidy.
  nvcc = find_program('nvcc', required: get_option('nvcc'))
  cudart = dependency('cuda', modules: 'cudart_static', include_type: 'system',
                      required: nvcc.found() ? get_option('nvcc') : false)
  if nvcc.found() and cudart.found()
    device_sources += 'device/cuda.c'
    foreach name : ['cuda_faults', 'cuda_kernels']
      device_sources += custom_target(name,
        input: 'device' / name + '.cu',
        output: name + '.o',
        depend_files: ['device/cuda_kernels.h', 'device/kernel.h', 'device/kernel_source.h'],
        command: [nvcc, get_option('werror') ? ['-Werror', 'all-warnings'] : [],
                  '-I', meson.current_source_dir(), '-c', '@INPUT@', '-o', '@OUTPUT@'])
    endforeach
    device_args += '-DHAVE_CUDA'
    device_dependencies += [cudart, cc.find_library('stdc++'), cc.find_library('rt'), libdl]
  endif
  kernels_job = static_library('kernels-job', 'common/job.c', device_sources,
    c_args: device_args,
    dependencies: [kernels_base, kernels_mpi, device_dependencies])
  kernels_program = declare_dependency(
    link_with: kernels_job,
    dependencies: [kernels_base, kernels_mpi, dependency('threads'), libdl])

  executable('nonbonded',
    'nonbonded/cpu_backend.c', 'nonbonded/forces_file.c', 'nonbonded/gpu_backend.c',
    'nonbonded/halo.c', 'nonbonded/large_buffer.c', 'nonbonded/main.c', 'nonbonded/step.c',
    'nonbonded/trial.c',
    link_with: kernels_cpu,
    dependencies: [kernels_program, kernels_openmp])
  executable('collectives',
    'collectives/buffers.c', 'collectives/load.c', 'collectives/main.c', 'collectives/neighbor.c',
    'collectives/operations.c', 'collectives/series.c', 'collectives/settings.c',
    'collectives/shapes.c',
    dependencies: kernels_program)
  executable('placement', 'placement/locate.c', 'placement/main.c',
    c_args: kernels_hwloc.found() ? '-DHAVE_HWLOC' : [],
    dependencies: [kernels_program, kernels_hwloc])
endif

unit_tests += {
  'kernels': ['collective_plan', 'force_verdict', 'pair_search', 'place_rules', 'system_file']}
