reports_sources += files(
  'classify.c', 'history.c', 'nights.c', 'overview.c', 'overview_text.c', 'record.c',
  'references.c', 'series.c', 'slowdowns.c', 'store.c')
unit_tests += {'reports/history': ['classify', 'nights', 'slowdowns', 'store']}
