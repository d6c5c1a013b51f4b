/* Decides which of many timings have changed between two runs. Pure. docs/release-reference.md
 * gives the method. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double min_effect;    /* 0.05 for 5% */
    double floor_seconds; /* for wall times */
    unsigned shards;      /* these share the accepted rate of false alarms; 0 counts as 1 */
} Sensitivity;

#define FALSE_ALARM_RATE 0.05

extern const Sensitivity sensitivity_default;

/* From "5%" or "2.5 %". The sign is required, since 5 could mean 5% or 500%. */
bool sensitivity_parse_percent(const char *text, double *fraction);

typedef enum { TREND_UNCHANGED, TREND_SLOWER, TREND_FASTER, TREND_TOO_FEW } Trend;

/* Why a difference between the medians is not taken for a change. */
typedef enum { WITHIN_NOISE, WITHIN_MIN_EFFECT, WITHIN_FLOOR } Within;

typedef struct {
    GArray *old, *new; /* double; neither is empty */
    bool higher_is_better;
    bool is_wall_time;

    bool looks_slower; /* by its size alone */
    Trend trend;
    Within within; /* for a trend that is unchanged */
    double old_median, new_median;
    double change; /* of the median, relative to the old; not finite if that is 0 */
    /* For a trend that is slower or faster: */
    double confidence;  /* after the correction for the number of tests */
    double least, most; /* the 95% interval of `change` */
} TimingTest;

/* Sorts the samples, and fills in the second half of each test. */
void slowdown_judge(TimingTest *tests, size_t count, const Sensitivity *sensitivity);

/* The fewest samples on each side with which a slowdown among this many tests can be found. */
unsigned slowdown_samples_needed(size_t count, const Sensitivity *sensitivity);
