if check.found()
  foreach name : ['known', 'launchers', 'logfile', 'metric', 'outcome', 'schedule', 'search', 'told']
    test('runner-' + name,
      executable('test_' + name, 'test_' + name + '.c', dependencies: [runner_dep, matrix_fixtures]),
      protocol: 'tap', timeout: 120)
  endforeach
endif
