#pragma once

#include "runner/stacks/provider.h"

/* Runs the `probe` commands of these values (Probing), a few at a time, and sets their facts. */
void user_probes_run(const GPtrArray *probings);
