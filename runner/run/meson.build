runner_sources += files(
  'attempt_folder.c', 'binaries.c', 'dispatch.c', 'execution.c', 'interrupts.c', 'ledger.c',
  'masked_suite.c', 'origin.c', 'provenance.c', 'resume.c', 'schedule.c', 'series.c', 'sharding.c',
  'surroundings.c', 'tenancy.c', 'ticket.c')
