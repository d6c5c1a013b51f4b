#pragma once

#include <glib.h>
#include <stdbool.h>
#include <time.h>

/* Seconds on a steady clock. */
static inline double clock_seconds(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static inline bool clock_is_before(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? a->tv_sec < b->tv_sec : a->tv_nsec < b->tv_nsec;
}
