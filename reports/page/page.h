/* Changing a report.html that is already there. `page_format` writes a whole one. */
#pragma once

#include "results/results.h"

/* Keeps the answer of `rankgrid explain` in the results' folder, and puts it into the page there,
 * if there is one. The rest of the page stays, since it may show a baseline that is not at hand. */
bool page_take_answer(const Results *results, const Json *explanation, GError **error);
