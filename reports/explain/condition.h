/* The smallest condition found that separates failing points from passing ones. */
#pragma once

#include "reports/explain/phrase.h"

/* Phrases that must all hold. */
typedef struct {
    GPtrArray *phrases; /* Phrase, in the order of the dimensions; never empty */
    bool *box;          /* the points for which they do */
} Region;

typedef struct {
    GPtrArray *regions;    /* Region: the condition holds in any of them */
    guint false_positives; /* the passing points for which it holds all the same */
} Condition;

/* Each holds points. Passes in a case that never fails in this way are only `others`. */
typedef struct {
    GPtrArray *failing; /* at least one */
    GPtrArray *passing;
    GPtrArray *others; /* what ran in the other cases */
} Sample;

/* It belongs to the arena. Where more than `most_boxes` would be needed, it has false positives
 * instead. */
Condition *condition_learn(Arena *arena, const Space *space, const Sample *sample,
                           guint most_boxes);

/* Expressions, which the caller frees. A region's leaves out one phrase, if that is not NULL. */
char *condition_text(const Condition *condition);
char *region_text(const Region *region, const Phrase *without);
