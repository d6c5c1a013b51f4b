runner_sources += files('family.c', 'intelmpi.c', 'mpich.c', 'openmpi.c',
                        'placement_words.c', 'user_options.c')
unit_tests += {'runner/mpi': ['families', 'user_options']}
