/* The inherited environment, as far as it may be recorded. */
#pragma once

#include "base/json.h"

/* {"values": of the variables that steer stacks, "digests": of the others}. A digest is too short
 * to give a value away, and only tells that it changed. The caller owns the result. */
Json *inherited_variables_describe(char *const *environment);
