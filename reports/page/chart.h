/* Line charts as SVG that needs no style sheet, with their numbers in tables. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Points sorted into charts. However many are offered, a bounded number is kept. */

typedef struct {
    double x, y;
    bool doubtful; /* not a clean timing */
    double weight; /* the charts are shown in the order of their heaviest points */
} Point;

typedef struct ChartSet ChartSet;

/* If `x_names` is not NULL, each x is an index into it. It must outlive the set. */
ChartSet *chart_set_new(const char *x_title, const GPtrArray *x_names);
void chart_set_free(ChartSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChartSet, chart_set_free)

/* Where a point belongs. The series beyond what one chart holds go on in another. */
typedef struct {
    const char *case_name; /* each gets a share of the charts */
    const char *quantity, *unit;
    const char *conditions; /* that the chart's series share */
    const char *series;
} ChartPlace;

void chart_set_plot(ChartSet *set, const ChartPlace *place, Point point);

/* Appends the charts that have a line to show, under a heading; or nothing. */
void chart_set_add(GString *html, const ChartSet *set, const char *heading);
