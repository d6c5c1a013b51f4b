#include "collectives/load.h"

#include "common/memory.h"
#include "common/report.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Larger than a core's own caches, so that the load is on memory too. */
enum { SWEPT_BYTES = 4 << 20, CACHE_LINE = 64 };

struct Load {
    atomic_bool stopping;
    atomic_long microseconds;
    int thread_count;
    pthread_t *threads;
};

static void *keep_busy(void *argument)
{
    Load *load = argument;
    volatile unsigned char *bytes = memory_new(SWEPT_BYTES, 1);
    while (!atomic_load(&load->stopping))
        for (int i = 0; i < SWEPT_BYTES; i += CACHE_LINE)
            bytes[i]++;
    free((void *)bytes);
    struct timespec used = { 0 };
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    atomic_fetch_add(&load->microseconds, used.tv_sec * 1000000 + used.tv_nsec / 1000);
    return NULL;
}

Load *load_start(int thread_count)
{
    Load *load = NEW(Load, 1);
    load->thread_count = thread_count;
    load->threads = NEW(pthread_t, thread_count);
    for (int i = 0; i < thread_count; i++) {
        int error = pthread_create(&load->threads[i], NULL, keep_busy, load);
        if (error)
            report_fatal("pthread_create failed: %s", strerror(error));
    }
    return load;
}

double load_stop(Load *load)
{
    atomic_store(&load->stopping, true);
    for (int i = 0; i < load->thread_count; i++)
        pthread_join(load->threads[i], NULL);
    double seconds = 1e-6 * (double)atomic_load(&load->microseconds);
    free(load->threads);
    free(load);
    return seconds;
}
