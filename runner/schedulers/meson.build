runner_sources += files('scheduler.c', 'site.c', 'slurm.c', 'slurm_job.c')
unit_tests += {'runner/schedulers': ['slurm']}
