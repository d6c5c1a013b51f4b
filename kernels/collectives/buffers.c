#include "collectives/buffers.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void load(Device *device, unsigned char *buffer, const Image *image)
{
    if (!device) {
        memcpy(buffer, image->before, image->bytes);
        return;
    }
    device->calls->upload(device, QUEUE_LOCAL, buffer, 0, image->bytes, image->before);
    device->calls->finish(device, QUEUE_LOCAL);
}

static unsigned char *load_new(Device *device, const Image *image)
{
    unsigned char *buffer = device ? device->calls->allocate(device, image->bytes)
                                   : memory_resize(NULL, image->bytes, 1);
    load(device, buffer, image);
    return buffer;
}

static unsigned char *copy_to_host(Device *device, unsigned char *buffer, size_t bytes)
{
    unsigned char *copy = memory_resize(NULL, bytes, 1);
    if (!device)
        return memcpy(copy, buffer, bytes);
    device->calls->download(device, QUEUE_LOCAL, buffer, 0, bytes, copy);
    device->calls->finish(device, QUEUE_LOCAL);
    return copy;
}

static bool injects(Bench *bench, Fault fault, int bytes)
{
    if (bench->settings->fault != (int)fault || bench->settings->fault_bytes != bytes)
        return false;
    bench->fault_was_due = true;
    return bench->job->rank == bench->job->size - 1;
}

Buffers buffers_new(Bench *bench, const Plan *plan, int bytes)
{
    while (injects(bench, FAULT_STALL, bytes))
        pause();
    return (Buffers){ bench, plan, bytes, load_new(bench->device, &plan->send),
                      load_new(bench->device, &plan->receive) };
}

void buffers_free(Buffers *buffers)
{
    Device *device = buffers->bench->device;
    if (device) {
        device->calls->release(device, buffers->send);
        device->calls->release(device, buffers->receive);
    } else {
        free(buffers->send);
        free(buffers->receive);
    }
    free(buffers->received);
}

void buffers_restore(Buffers *buffers)
{
    load(buffers->bench->device, buffers->receive, &buffers->plan->receive);
}

/* The middle byte of the first block, or a guard byte if this rank is to receive nothing. */
static size_t byte_to_corrupt(const Image *image)
{
    size_t offset = image_block_offset(image, 0) + image_block_bytes(image, 0) / 2;
    bool undefined = offset >= image->undefined_from && offset < image->undefined_to;
    return undefined ? image->undefined_from - 1 : offset;
}

bool buffers_verify(Buffers *buffers, Problem *problem)
{
    Bench *bench = buffers->bench;
    const Image *image = &buffers->plan->receive;
    buffers->received = copy_to_host(bench->device, buffers->receive, image->bytes);
    if (injects(bench, FAULT_CORRUPT_BYTE, buffers->bytes))
        buffers->received[byte_to_corrupt(image)] ^= 1;
    if (injects(bench, FAULT_OVERRUN, buffers->bytes))
        buffers->received[image->bytes - GUARD_BYTES] ^= 1;
    if (!image_matches(image, buffers->received, problem))
        return false;

    Problem change = { 0 };
    unsigned char *sent = copy_to_host(bench->device, buffers->send, buffers->plan->send.bytes);
    if (!image_matches(&buffers->plan->send, sent, &change))
        problem_set(problem, STATUS_FAIL, "the send buffer changed: %s", change.text);
    free(sent);
    return change.status == STATUS_PASS;
}
