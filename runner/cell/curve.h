/* A metric's table in a program's output, read as the points of a curve. Pure. */
#pragma once

#include "runner/cell/search.h"

typedef struct {
    char *size, *value; /* as they were printed */
} CurvePoint;
typedef LIST_OF(CurvePoint) CurvePoints;

typedef struct Curve Curve;

/* Takes both patterns. The two groups of `rows` are a point's size and value. With `after`, which
 * may be NULL, only the last table below such a line counts. */
Curve *curve_new(GRegex *rows, GRegex *after);
void curve_free(Curve *curve);

/* To be sought in the streams or files. Its `failure` says why a table could not be read. */
OutputPattern *curve_listener(Curve *curve);

/* Once the streams have ended: the points of the first that has any, or of one with a value that is
 * not finite, and its order. They belong to the curve. */
CurvePoints curve_finish(Curve *curve, int *order);
