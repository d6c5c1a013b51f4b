reports_sources += files(
  'answer.c', 'audit.c', 'condition.c', 'coverage.c', 'explain.c', 'narrow.c', 'order.c', 'parts.c', 'phrase.c',
  'recorded_suite.c', 'search.c', 'space.c', 'suggestion.c', 'trials.c')
unit_tests += {'reports/explain': ['host_evidence', 'search']}
