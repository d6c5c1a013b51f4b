/* The heat map: where each cell lies in the matrix, and the matrix folded into rows and columns. */
#pragma once

#include "results/results.h"

/* The case, the signature of a red or flaky cell, an axis, or a label of merged runs. */
typedef struct {
    char *name;
    GPtrArray *values;   /* texts, as they first came; the first, "", is for cells not over it */
    GHashTable *numbers; /* of the values */
    GArray *of_cell;     /* guint: each cell's value */
} Dimension;

typedef struct {
    GPtrArray *dimensions; /* the case and the signature come first */
    GArray *verdicts;      /* Verdict, of each cell */
} Pivot;

Pivot *pivot_new(void);
void pivot_free(Pivot *pivot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pivot, pivot_free)

void pivot_add(Pivot *pivot, const CellResult *result);
/* After the last cell: puts the values in order where all are whole numbers. */
void pivot_finish(Pivot *pivot);

enum { SIDE_DEPTH = 2 };

/* The dimensions along the rows or the columns, the outer one first. */
typedef struct {
    const Dimension *dimensions[SIDE_DEPTH];
    guint depth;
} MapSide;

/* Chooses, among the dimensions that fit a screen, those that the most cells are over, and then
 * those that best tell the verdicts apart. A side gets a second only if there are cells enough to
 * fill half of the squares. Configs always get a side, and stand for the values that they settle.
 */
void pivot_choose(const Pivot *pivot, MapSide *rows, MapSide *columns);

/* The value that heads a row or a column, in the side's outer or inner dimension. */
const char *side_value(const MapSide *side, guint line, guint level);

typedef struct {
    GArray *cells; /* guint; NULL if it has none */
    guint counts[VERDICT_COUNT];
} Square;

/* The heat map, before it is HTML or Markdown. */
typedef struct {
    MapSide rows, columns;
    GArray *row_lines, *column_lines; /* guint: the lines that have cells */
    Square *squares;
} Squares;

Squares squares_fold(const Pivot *pivot);
void squares_clear(Squares *squares);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Squares, squares_clear)

/* The row and the column count through the lines that have cells. */
const Square *squares_at(const Squares *squares, guint row, guint column);

/* The heat map as a table, for where no script runs. The pivot holds the results' entries. */
void heat_map_add(GString *html, const Results *results, const Pivot *pivot);

/* The JSON from which page.js makes it over any axes. */
void heat_map_add_data(GString *html, const Results *results, const Pivot *pivot);
