fuzz_args = '-DSOURCE_DIR="@0@"'.format(meson.project_source_root())
fuzz_shared = static_library('fuzz-shared', 'target.c', c_args: fuzz_args, dependencies: matrix_dep)
fuzz_main = get_option('fuzzing') ? declare_dependency(link_args: '-fsanitize=fuzzer') \
                                  : declare_dependency(sources: 'replay.c')
fuzzers = []
foreach name : ['calls', 'expected', 'expression', 'history', 'journal', 'output', 'queues',
                'sub_results', 'suite', 'template', 'tools', 'version']
  fuzzer = executable('fuzz_' + name, 'fuzz_' + name + '.c',
    c_args: fuzz_args,
    link_with: fuzz_shared,
    dependencies: [runner_dep, fuzz_main])
  fuzzers += fuzzer
  test('fuzz-' + name, fuzzer, args: meson.current_source_dir() / 'corpus' / name, protocol: 'tap')
endforeach
alias_target('fuzzers', fuzzers)
