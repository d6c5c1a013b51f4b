/* Placing numbers along an axis. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { MOST_TICKS = 12 };

typedef struct {
    bool logarithmic;
    double low, high;
    double ticks[MOST_TICKS];
    guint tick_count;
} Scale;

/* Round ends and ticks around the range: logarithmic if it is positive and wide, and otherwise
 * from zero. */
Scale scale_around(double least, double most);

/* From 0 at its low end to 1 at its high end. */
double scale_share(const Scale *scale, double value);
