/* Explanations as JSON (see docs/search-reference.md) and as text. The caller owns them. */
#pragma once

#include "reports/explain/search.h"

/* For a search that cannot run cells: NULL where the results have all the cells that there are. */
CanRun explain_guess_cells(const Results *results);

/* {"groups", "doubts"} */
Json *explain_describe(const Search *search);
/* The same from the trials so far, for all their signatures. */
Json *explain_without_running(const Trials *trials, CanRun can_run, guint strength);
/* The same from the results alone, for the signatures that come first. */
Json *explain_recorded(const Results *results, guint most_groups);

/* Lines on one group: under which condition it fails, and on which host. */
void explain_append_condition(const Json *group, GString *text);
/* All of an explanation. */
char *explain_text(const Json *explanation);

/* Whether failures follow one host, which no axis would show. Both arrays hold CellResult. Returns
 * {"host", "failures", "passes", "passes_there"} if so many failures on one host are unlikely to be
 * chance, else NULL. */
Json *explain_host_evidence(const GPtrArray *failures, const GPtrArray *passes);
