/* The red and the flaky cells, grouped by why. */
#pragma once

#include "results/results.h"

typedef struct {
    GPtrArray *entries;
    const Json *explained; /* its group in the explanation, or NULL */
    bool is_new;           /* the history says so of its first cell, or of a test in that */
} CauseGroup;

/* The red and the flaky cells by signature, with the conditions under which each occurs. */
typedef struct {
    GPtrArray *groups; /* the red ones first, and among them the new */
    Json *explanation; /* the answer of `rankgrid explain`, or else one from the run alone */
    char *heading;     /* NULL without groups */
} Causes;

Causes causes_find(const Results *results);
void causes_clear(Causes *causes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Causes, causes_clear)

enum { MOST_PAST_SENTENCES = 3 }; /* for one cause */

/* The first few tests that have newly failed in a cell that was red already, each with its message,
 * since the cell's own message may be that of an old one. The caller clears the texts. */
Texts causes_new_tests(const CellResult *result);

/* Whether the explanation is that of `rankgrid explain`. */
bool causes_are_explained(const Causes *causes);
/* "rankgrid explain ran 7 further cells to find these conditions", or NULL. The caller frees it. */
char *causes_credit(const Causes *causes);

/* Whether the run leaves room for doubt about its condition. */
bool causes_is_guess(const CauseGroup *group);
/* "when", or for a guess "perhaps when". */
const char *causes_certainty(const CauseGroup *group);

/* Appends them under a heading, or nothing. */
void causes_add(GString *html, const Results *results);
