if check.found()
  matrix_fixtures = declare_dependency(
    link_with: static_library('matrix-fixtures', 'suite_text.c',
                              dependencies: [matrix_dep, unit_test]),
    dependencies: [matrix_dep, unit_test])
  foreach name : ['expand', 'expr', 'gates', 'node', 'scalar', 'shards', 'template', 'version']
    test('matrix-' + name,
      executable('test_' + name, 'test_' + name + '.c', dependencies: matrix_fixtures),
      protocol: 'tap', timeout: 120)
  endforeach
endif
