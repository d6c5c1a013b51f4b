# It is loaded into programs that were built without this project's sanitizers or coverage.
observer = shared_module('rankgrid-observer',
  'ancestors.c', 'call_collectives.c', 'call_comms.c', 'call_datatypes.c', 'call_errors.c',
  'call_messages.c',
  'call_places.c', 'call_recorder.c', 'call_requests.c', 'call_wrappers.c',
  'capture.c', 'checkers.c', 'cuda.c', 'dlsym.c', 'gpu.c', 'gpu_checkers.c', 'gpu_code.c',
  'gpu_lookups.c',
  'hip.c', 'intel_mpi.c', 'libraries.c', 'mpi.c', 'mpi_abi.c', 'mpi_sessions.c', 'note.c',
  'open_mpi.c', 'opencl.c', 'opencl_commands.c', 'opencl_device.c',
  'opencl_queues.c',
  'payload.c', 'processes.c', 'python.c', 'python_stacks.c',
  'shared_memory.c', 'signal_stacks.c', 'signals.c',
  'sockets.c', 'spawn.c', 'start.c', 'ucx.c',
  custom_target('python-hooks', input: 'python_hooks.py', output: 'python_hooks.c',
                command: [embed, '@INPUT@'], capture: true),
  include_directories: root_include,
  # Without line numbers, sanitizers' reports name this library, and its frames can be told apart.
  c_args: ['-g0', '-include', meson.current_source_dir() / 'old_glibc.h'],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,now', '-Wl,-z,defs', '-Wl,-Bsymbolic',
              # Each segment costs every process that loads it a mapping and its page faults.
              '-Wl,-z,noseparate-code', '-Wl,-z,norelro',
              # An older glibc has in this what a newer one has in libc.
              '-Wl,--push-state,--no-as-needed,-l:libdl.so.2,--pop-state'],
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
  install: true,
  install_dir: helper_dir)
