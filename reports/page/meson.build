reports_sources += files(
  'backtraces.c', 'baseline_plot.c', 'causes.c', 'cell.c', 'cell_list.c', 'chart.c', 'files.c', 'heat_map.c',
  'held_back.c', 'page.c', 'plots.c', 'scale.c', 'spool.c', 'strips.c',
  'timeline.c', 'wait_graph.c', 'waits.c')
unit_tests += {'reports/page': ['backtraces', 'page_parts', 'wait_graph']}

reports_sources += custom_target('page-assets',
  input: ['page.html', 'page.css', 'page.js'],
  output: 'page_assets.c',
  command: [embed, '@INPUT@'],
  capture: true)
