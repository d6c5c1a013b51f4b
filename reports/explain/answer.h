/* What `rankgrid explain` last found, kept in the output folder for its reports. */
#pragma once

#include "results/results.h"

bool answer_save(const Results *results, const Json *explanation, GError **error);

/* NULL if there is none, or if a verdict or a signature has changed since. The caller owns it. */
Json *answer_load(const Results *results);
