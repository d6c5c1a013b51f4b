#include "nonbonded/large_buffer.h"

#include <inttypes.h>
#include <string.h>

/* A piece is also short enough for a display watchdog. */
enum { MIB = 1 << 20, PIECE_BYTES = 16 * MIB };

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void stamp(Device *device, void *buffer, uint64_t bytes)
{
    /* Fresh memory may still hold the right stamps from the size before. */
    device->calls->poison(device, QUEUE_LOCAL, buffer, bytes);
    Launch launch = { KERNEL_NUMBER_WORDS, .buffer_count = 1, .buffers = { buffer } };
    for (uint64_t offset = 0; offset < bytes; offset += PIECE_BYTES) {
        launch.first = offset / sizeof(uint64_t);
        launch.end = smaller(offset + PIECE_BYTES, bytes) / sizeof(uint64_t);
        device->calls->launch(device, QUEUE_LOCAL, &launch);
        device->calls->flush(device, QUEUE_LOCAL);
    }
}

/* All is written before any is read, so that addresses that wrap around show. */
static bool check_size(Device *device, uint64_t *piece, uint64_t mib, Problem *problem)
{
    uint64_t bytes = mib * MIB;
    void *buffer = device->calls->allocate(device, bytes);
    stamp(device, buffer, bytes);
    for (uint64_t offset = 0; offset < bytes && !problem->status; offset += PIECE_BYTES) {
        uint64_t length = smaller(PIECE_BYTES, bytes - offset);
        memset(piece, 0, length);
        device->calls->download(device, QUEUE_LOCAL, buffer, offset, length, piece);
        device->calls->finish(device, QUEUE_LOCAL);
        for (uint64_t i = 0; i < length / sizeof *piece; i++)
            if (piece[i] != offset / sizeof *piece + i + 1)
                problem_set(problem, STATUS_FAIL,
                            "a buffer of %" PRIu64 " MiB is wrong from byte %" PRIu64, mib,
                            offset + i * sizeof *piece);
    }
    device->calls->release(device, buffer);
    return problem->status == STATUS_PASS;
}

void large_buffer_check(Job *job, Device *device, int most_mib)
{
    uint64_t limit = smaller((uint64_t)most_mib, device->largest_buffer / MIB);
    Pinned piece = device->calls->pin(device, PIECE_BYTES);
    Problem problem = { 0 };
    uint64_t proven = 0;
    while (proven < limit) {
        uint64_t mib = smaller(proven ? 2 * proven : 1, limit);
        report_progress("large-buffer: %" PRIu64 " MiB", mib);
        if (!check_size(device, piece.data, mib, &problem))
            break;
        proven = mib;
        report_metric("largest_buffer_mib", (double)proven, "MiB");
    }
    device->calls->unpin(device, piece);
    /* Failures first, so that one rank's skip cannot hide another's. */
    if (job_agree(job, &problem)) {
        if (limit < (uint64_t)most_mib)
            problem_set(&problem, STATUS_SKIP,
                        "the driver offers buffers up to %" PRIu64 " MiB, not %d; those work",
                        limit, most_mib);
        job_agree(job, &problem);
    }
    job_record(job, "large-buffer", &problem);
}
