/* A covering array: rows that the constraints accept, and that hold every tuple that such a row
 * can hold. */
#pragma once

#include "matrix/cover/solve.h"
#include "matrix/cover/tuples.h"

typedef struct {
    Model *model;
    Solver *solver;
    Tuples *tuples;
    GArray *rows;    /* int; `width` for each row */
    guint kept;      /* so many rows at the start are never changed or removed */
    guint undecided; /* tuples skipped although it was not shown that no row can hold them */
} CoverArray;

/* Returns false if the model has too many tuples. It must have an axis. */
bool cover_array_init(CoverArray *array, Model *model, guint strength);
void cover_array_clear(CoverArray *array);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CoverArray, cover_array_clear)

static inline int *cover_array_row(const CoverArray *array, guint index)
{
    return &g_array_index(array->rows, int, (gsize)index * array->model->width);
}

static inline guint cover_array_length(const CoverArray *array)
{
    return array->rows->len / array->model->width;
}

void cover_array_add(CoverArray *array, const int *row);

/* Adds rows greedily until no tuple is missing. Returns false if that takes too many. */
bool cover_array_fill(CoverArray *array, guint64 most_rows);

/* Searches for a filled array with fewer rows, for about so many steps. */
void cover_array_shrink(CoverArray *array, guint64 steps);
