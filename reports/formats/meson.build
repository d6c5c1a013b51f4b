reports_sources += files(
  'csv.c', 'formats.c', 'junit.c', 'junit_names.c', 'junit_output.c', 'junit_tests.c',
  'markdown.c', 'results_json.c')
unit_tests += {'reports/formats': ['junit_tests']}
