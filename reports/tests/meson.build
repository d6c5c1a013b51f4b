if check.found()
  foreach name : ['record', 'text', 'verdict']
    test('reports-' + name,
      executable('test_' + name, 'test_' + name + '.c', dependencies: [reports_dep, unit_test]),
      protocol: 'tap')
  endforeach
endif
