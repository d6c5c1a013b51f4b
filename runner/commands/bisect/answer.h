/* What `bisect` prints at its end. */
#pragma once

#include "runner/commands/bisect/search.h"

/* `failure` is what ended the search early, or NULL. The caller owns the results. */
Json *answer_describe(const BisectSearch *search, const GError *failure);
/* Of a search that came to its end. */
char *answer_text(const BisectSearch *search);
