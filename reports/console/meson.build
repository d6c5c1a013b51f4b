reports_sources += files('failures.c', 'grid.c', 'progress.c', 'summary.c')
