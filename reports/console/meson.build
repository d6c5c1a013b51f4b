reports_sources += files('failures.c', 'grid.c', 'last_curve.c', 'progress.c', 'rates.c', 'summary.c')
