#include "runner/run/schedule.h"

/* So that a decision costs the same however long the queue is. */
enum { LOOK_AHEAD = 256 };

void *schedule_take(Schedule *schedule, Readiness (*readiness)(const void *item, void *context),
                    void *context)
{
    const void *first_short = NULL;
    GList *link = schedule->waiting.head;
    for (int seen = 0; link && seen < LOOK_AHEAD; link = link->next, seen++) {
        void *item = link->data;
        Readiness state = readiness(item, context);
        if (state == READY) {
            schedule->passes += first_short != NULL;
            g_queue_delete_link(&schedule->waiting, link);
            return item;
        }
        if (state != NEEDS_CORES || first_short)
            continue;
        first_short = item;
        if (schedule->passed != item)
            schedule->passes = 0;
        schedule->passed = item;
        if (schedule->passes >= schedule->most_passes)
            return NULL;
    }
    return NULL;
}
