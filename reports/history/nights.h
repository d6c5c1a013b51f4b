/* Slowdowns of cells that run once a night, whose samples are the nights. Pure.
 * docs/history-reference.md has the rules. */
#pragma once

#include "reports/compare/slowdown.h"
#include "reports/history/references.h"

/* A reference takes in nights until it has this many. */
enum { REFERENCE_RUNS = 20 };

/* One timing. All values are turned so that lower is better. */
typedef struct {
    Reals reference; /* at least one */
    Reals recent;    /* this run's, and then those of the runs before it */
    bool is_wall_time;
    bool is_open; /* it was slower in the last run */
} Nights;

typedef struct {
    Trend trend; /* TREND_TOO_FEW if it looks slower */
    size_t runs; /* the recent ones that show the trend */
    double old_median, new_median;
} NightsTrend;

/* `family` is the number of timings that are judged together. */
NightsTrend nights_decide(const Nights *nights, size_t family, const Sensitivity *sensitivity);

/* Whether the reference was not made by one run with --repeat. */
bool nights_make_up(const Json *reference);

typedef struct {
    Json *rows;     /* as those of a TimingTable, of the timings that are slower or look it */
    Json *suspects; /* the names of those, and of wall times that have stood out just once */
    Json *next;     /* the reference that is to replace the old one, or NULL */
} NightsJudged;

/* Holds `own`, this run's reference, against `old`, which may be NULL. `cell` has the runs before.
 * The caller owns the parts of the result. */
NightsJudged nights_judge(const Json *old, const Json *own, const CellResult *result,
                          const CellSeries *cell, size_t family, const Sensitivity *sensitivity);

/* For the page's plots: each of a few timings, with a value or null for each run of the strip.
 * `cell` has this run as its first result. NULL if there is nothing to plot. */
Json *nights_strip(const CellResult *result, const CellSeries *cell);
