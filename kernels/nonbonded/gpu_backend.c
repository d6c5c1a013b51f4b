/* Forces on a device, with two queues as molecular dynamics codes use them:
 *
 *   local                               non-local
 *   upload home positions, poison sums
 *   mark  ----------------------------.  upload halo positions
 *   local kernel                      '> wait
 *   copy back local sums                 non-local kernel
 *   wait  <----------------------------  mark
 *   copy back non-local sums of home     copy back non-local sums of halo
 *
 * The halo's forces travel to their owners while the local queue is still at work. */
#include "common/memory.h"
#include "nonbonded/backend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SUMS_IN_SLOT = 3 + TERM_COUNT, SLOTS_UNDER_WATCHDOG = 65536 };

/* What one of the queues computes. */
typedef struct {
    int slots;
    void *row_starts, *entries;
    void *sums; /* for each slot the force, then the terms */
    Pinned host_sums;
} Part;

typedef struct {
    Backend backend;
    Device *device;
    const DeviceCalls *calls;
    size_t real_size;
    int launch_slots;
    int fault;

    int home_slots, all_slots;
    void *model, *positions, *properties;
    Pinned host_positions;
    Part parts[QUEUE_COUNT];
    void *home_uploaded;
} Gpu;

static void set_real(const Gpu *gpu, void *reals, size_t index, double value)
{
    if (gpu->real_size == sizeof(double))
        ((double *)reals)[index] = value;
    else
        ((float *)reals)[index] = (float)value;
}

static double get_real(const Gpu *gpu, const void *reals, size_t index)
{
    return gpu->real_size == sizeof(double) ? ((const double *)reals)[index]
                                            : ((const float *)reals)[index];
}

/* An empty domain still gets buffers, since drivers refuse a size of zero. */
static size_t bytes_for(size_t count, size_t size)
{
    return (count ? count : 1) * size;
}

static void *upload_new(Gpu *gpu, const void *data, size_t count, size_t size)
{
    void *buffer = gpu->calls->allocate(gpu->device, bytes_for(count, size));
    if (count > 0)
        gpu->calls->upload(gpu->device, QUEUE_LOCAL, buffer, 0, count * size, data);
    gpu->calls->finish(gpu->device, QUEUE_LOCAL);
    return buffer;
}

static void load_model(Gpu *gpu, const Work *work)
{
    const Model *model = &work->model;
    const double values[] = { model->cutoff * model->cutoff, model->sigma * model->sigma,
                              model->epsilon, model->alpha, M_2_SQRTPI };
    size_t slots = (size_t)gpu->all_slots;
    void *reals = memory_new(2 * slots + COUNT_OF(values), gpu->real_size);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        set_real(gpu, reals, i, values[i]);
    gpu->model = upload_new(gpu, reals, COUNT_OF(values), gpu->real_size);
    for (size_t slot = 0; slot < slots; slot++) {
        set_real(gpu, reals, 2 * slot, work->types[slot].dispersion);
        set_real(gpu, reals, 2 * slot + 1, work->types[slot].charge);
    }
    gpu->properties = upload_new(gpu, reals, 2 * slots, gpu->real_size);
    free(reals);
}

static size_t sums_bytes(const Gpu *gpu, int slots)
{
    return (size_t)slots * SUMS_IN_SLOT * gpu->real_size;
}

static Part part_new(Gpu *gpu, const PairList *list, int clusters)
{
    PairList full = pair_list_both_ways(list, clusters);
    Part part = { .slots = clusters * CLUSTER_SIZE };
    part.row_starts = upload_new(gpu, full.row_starts, (size_t)clusters + 1, sizeof(int));
    part.entries =
        upload_new(gpu, full.entries, (size_t)full.row_starts[clusters], sizeof(PairEntry));
    size_t bytes = bytes_for((size_t)part.slots, sums_bytes(gpu, 1));
    part.sums = gpu->calls->allocate(gpu->device, bytes);
    part.host_sums = gpu->calls->pin(gpu->device, bytes);
    pair_list_free(&full);
    return part;
}

static void gpu_load(Backend *backend, const Work *work)
{
    Gpu *gpu = (Gpu *)backend;
    gpu->home_slots = work->home_clusters * CLUSTER_SIZE;
    gpu->all_slots = work->all_clusters * CLUSTER_SIZE;
    load_model(gpu, work);
    size_t bytes = bytes_for((size_t)gpu->all_slots, 3 * gpu->real_size);
    gpu->positions = gpu->calls->allocate(gpu->device, bytes);
    gpu->host_positions = gpu->calls->pin(gpu->device, bytes);
    gpu->parts[QUEUE_LOCAL] = part_new(gpu, &work->local, work->home_clusters);
    gpu->parts[QUEUE_NONLOCAL] = part_new(gpu, &work->nonlocal, work->all_clusters);
}

static void gpu_unload(Backend *backend)
{
    Gpu *gpu = (Gpu *)backend;
    for (const Part *part = gpu->parts; part < gpu->parts + QUEUE_COUNT; part++) {
        gpu->calls->release(gpu->device, part->row_starts);
        gpu->calls->release(gpu->device, part->entries);
        gpu->calls->release(gpu->device, part->sums);
        gpu->calls->unpin(gpu->device, part->host_sums);
    }
    gpu->calls->release(gpu->device, gpu->model);
    gpu->calls->release(gpu->device, gpu->properties);
    gpu->calls->release(gpu->device, gpu->positions);
    gpu->calls->unpin(gpu->device, gpu->host_positions);
}

static void upload_positions(Gpu *gpu, const Work *work, Queue queue, size_t first, size_t end)
{
    if (first == end)
        return;
    char *host = gpu->host_positions.data;
    for (size_t slot = first; slot < end; slot++)
        for (size_t axis = 0; axis < 3; axis++)
            set_real(gpu, host, 3 * slot + axis, work->positions[slot][axis]);
    size_t each = 3 * gpu->real_size;
    gpu->calls->upload(gpu->device, queue, gpu->positions, first * each, (end - first) * each,
                       host + first * each);
}

/* The last step's sums would pass for this one's if a copy came too early, or never. */
static void poison_sums(Gpu *gpu, const Part *part)
{
    if (part->slots == 0)
        return;
    memset(part->host_sums.data, 0xff, sums_bytes(gpu, part->slots));
    gpu->calls->poison(gpu->device, QUEUE_LOCAL, part->sums, sums_bytes(gpu, part->slots));
}

static void launch(Gpu *gpu, Queue queue)
{
    const Part *part = &gpu->parts[queue];
    Launch launch = { KERNEL_PAIR_FORCES, .buffer_count = KERNEL_MOST_BUFFERS,
                      .buffers = { gpu->model, gpu->positions, gpu->properties, part->row_starts,
                                   part->entries, part->sums } };
    for (; launch.first < (uint64_t)part->slots; launch.first = launch.end) {
        launch.end = launch.first + (uint64_t)gpu->launch_slots;
        if (launch.end > (uint64_t)part->slots)
            launch.end = (uint64_t)part->slots;
        gpu->calls->launch(gpu->device, queue, &launch);
        /* A watchdog times a batch, so each piece is submitted by itself. */
        gpu->calls->flush(gpu->device, queue);
    }
}

static void copy_back(Gpu *gpu, Queue queue, const Part *part, int first, int end)
{
    if (first == end)
        return;
    size_t offset = sums_bytes(gpu, first);
    gpu->calls->download(gpu->device, queue, part->sums, offset, sums_bytes(gpu, end - first),
                         (char *)part->host_sums.data + offset);
    gpu->calls->flush(gpu->device, queue);
}

static void gpu_start_local(Backend *backend, const Work *work)
{
    Gpu *gpu = (Gpu *)backend;
    upload_positions(gpu, work, QUEUE_LOCAL, 0, (size_t)gpu->home_slots);
    poison_sums(gpu, &gpu->parts[QUEUE_LOCAL]);
    poison_sums(gpu, &gpu->parts[QUEUE_NONLOCAL]);
    gpu->home_uploaded = gpu->calls->mark(gpu->device, QUEUE_LOCAL);
    launch(gpu, QUEUE_LOCAL);
    copy_back(gpu, QUEUE_LOCAL, &gpu->parts[QUEUE_LOCAL], 0, gpu->home_slots);
}

static void gpu_start_nonlocal(Backend *backend, const Work *work)
{
    Gpu *gpu = (Gpu *)backend;
    const Part *part = &gpu->parts[QUEUE_NONLOCAL];
    /* Without the wait either queue may run first. Letting the local one finish here loses that
     * race on every driver, and not only now and then. */
    if (gpu->fault == FAULT_MISSING_WAIT) {
        copy_back(gpu, QUEUE_LOCAL, part, 0, gpu->home_slots);
        gpu->calls->finish(gpu->device, QUEUE_LOCAL);
    }
    upload_positions(gpu, work, QUEUE_NONLOCAL, (size_t)gpu->home_slots, (size_t)gpu->all_slots);
    gpu->calls->wait(gpu->device, QUEUE_NONLOCAL, gpu->home_uploaded);
    launch(gpu, QUEUE_NONLOCAL);
    void *computed = gpu->calls->mark(gpu->device, QUEUE_NONLOCAL);
    copy_back(gpu, QUEUE_NONLOCAL, part, gpu->home_slots, gpu->all_slots);
    if (gpu->fault != FAULT_MISSING_WAIT) {
        gpu->calls->wait(gpu->device, QUEUE_LOCAL,
                         gpu->fault == FAULT_NULL_EVENT ? NULL : computed);
        copy_back(gpu, QUEUE_LOCAL, part, 0, gpu->home_slots);
    }
}

static void add_sums(const Gpu *gpu, const Part *part, size_t first, size_t end, Work *work)
{
    for (size_t slot = first; slot < end; slot++) {
        for (size_t axis = 0; axis < 3; axis++)
            work->forces[slot][axis] +=
                get_real(gpu, part->host_sums.data, SUMS_IN_SLOT * slot + axis);
        for (size_t term = 0; term < TERM_COUNT; term++)
            work->terms[term] +=
                get_real(gpu, part->host_sums.data, SUMS_IN_SLOT * slot + 3 + term);
    }
}

static void gpu_finish_nonlocal(Backend *backend, Work *work)
{
    Gpu *gpu = (Gpu *)backend;
    memset(work->forces, 0, (size_t)gpu->all_slots * sizeof(Vec3));
    memset(work->terms, 0, sizeof work->terms);
    gpu->calls->finish(gpu->device, QUEUE_NONLOCAL);
    add_sums(gpu, &gpu->parts[QUEUE_NONLOCAL], (size_t)gpu->home_slots, (size_t)gpu->all_slots,
             work);
}

static void gpu_finish_local(Backend *backend, Work *work)
{
    Gpu *gpu = (Gpu *)backend;
    gpu->calls->finish(gpu->device, QUEUE_LOCAL);
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        add_sums(gpu, &gpu->parts[queue], 0, (size_t)gpu->home_slots, work);
}

Backend *gpu_backend_new(const Settings *settings, Device *device)
{
    Gpu *gpu = NEW(Gpu, 1);
    gpu->backend =
        (Backend){ gpu_load,         gpu_start_local, gpu_start_nonlocal, gpu_finish_nonlocal,
                   gpu_finish_local, gpu_unload };
    gpu->device = device;
    gpu->calls = device->calls;
    gpu->real_size = settings->precision == PRECISION_DOUBLE ? sizeof(double) : sizeof(float);
    gpu->fault = settings->fault;
    gpu->launch_slots = settings->launch_atoms;
    if (gpu->launch_slots == 0)
        gpu->launch_slots = device->has_watchdog ? SLOTS_UNDER_WATCHDOG : INT32_MAX;
    return &gpu->backend;
}
