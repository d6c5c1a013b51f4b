/* A test that rankgrid starts as one process may call mpirun itself, or be an MPI program. Inside a
 * scheduler's job it is kept from the variables that would make those act otherwise than outside.
 * Both functions take their vector, and return it as it is for any other cell. */
#pragma once

#include "runner/cell/launch_spec.h"

/* For a whole environment. */
char **hidden_job_apply(const LaunchSpec *spec, char **environment);

/* For what a wrapper adds to its own environment, where a bare name removes that variable. */
char **hidden_job_amend_additions(const LaunchSpec *spec, char **added);
