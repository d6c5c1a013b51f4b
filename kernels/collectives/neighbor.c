#include "collectives/neighbor.h"

#include "collectives/operations.h"
#include "common/memory.h"

#include <stdio.h>
#include <string.h>

/* Blocks are labelled from their first word, and the largest shape must fit in an int. */
enum { LABEL_BYTES = 4, LARGEST_BLOCK = 64 << 20 };

const char *const neighbor_call_names[NEIGHBOR_CALL_COUNT] = {
    "neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall",
    "neighbor_alltoallv", "neighbor_alltoallw",
};

typedef struct {
    Bench *bench;
    const Topology *topology;
    NeighborCall call;
    bool nonblocking;
    uint32_t trial;
} Check;

static bool gathers(const Check *check)
{
    return check->call == NEIGHBOR_ALLGATHER || check->call == NEIGHBOR_ALLGATHERV;
}

/* Blocks are all one size: a library that swaps two then delivers wrong data, which can be named,
 * and does not stop on a truncated message. */
static Image equal_blocks(int count, int bytes, bool scattered)
{
    int *counts = NEW(int, count + 1);
    for (int block = 0; block <= count; block++)
        counts[block] = bytes;
    return image_new(counts, count, 1, scattered);
}

static Source source_for(const Check *check, int slot)
{
    const Topology *topology = check->topology;
    return (Source){ topology->sources[slot], gathers(check) ? 0 : topology->source_blocks[slot],
                     check->trial };
}

static Plan plan_for(const Check *check, int bytes)
{
    const Topology *topology = check->topology;
    bool scattered = check->call != NEIGHBOR_ALLGATHER && check->call != NEIGHBOR_ALLTOALL;
    Plan plan = { gathers(check) ? equal_blocks(1, bytes, false)
                                 : equal_blocks(topology->out_degree, bytes, scattered),
                  equal_blocks(topology->in_degree, bytes, scattered) };
    for (int slot = 0; slot < plan.send.block_count; slot++)
        image_keep(&plan.send, slot,
                   (Source){ topology->rank, topology->sent_blocks[slot], check->trial });
    for (int slot = 0; slot < topology->in_degree; slot++)
        if (topology->sources[slot] != NO_NEIGHBOR)
            image_expect(&plan.receive, slot, source_for(check, slot));
    return plan;
}

static void alltoallw(const Topology *topology, const Arguments *a)
{
    MPI_Datatype types[MOST_NEIGHBORS];
    MPI_Aint send_offsets[MOST_NEIGHBORS];
    MPI_Aint receive_offsets[MOST_NEIGHBORS];
    for (int slot = 0; slot < MOST_NEIGHBORS; slot++) {
        types[slot] = MPI_BYTE;
        send_offsets[slot] = slot < topology->out_degree ? a->send_displacements[slot] : 0;
        receive_offsets[slot] = slot < topology->in_degree ? a->receive_displacements[slot] : 0;
    }
    CALL_EITHER(a, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, a->send, a->send_counts,
                send_offsets, types, a->receive, a->receive_counts, receive_offsets, types);
}

static void make_call(const Check *check, const Buffers *buffers)
{
    Arguments a = arguments_for(buffers->plan, buffers->send, buffers->receive);
    a.comm = check->topology->comm;
    MPI_Request request;
    a.request = check->nonblocking ? &request : NULL;
    int bytes = buffers->bytes;
    if (check->call == NEIGHBOR_ALLGATHER)
        CALL_EITHER(&a, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, a.send, bytes, MPI_BYTE,
                    a.receive, bytes, MPI_BYTE);
    else if (check->call == NEIGHBOR_ALLGATHERV)
        CALL_EITHER(&a, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, a.send, bytes, MPI_BYTE,
                    a.receive, a.receive_counts, a.receive_displacements, MPI_BYTE);
    else if (check->call == NEIGHBOR_ALLTOALL)
        CALL_EITHER(&a, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, a.send, bytes, MPI_BYTE,
                    a.receive, bytes, MPI_BYTE);
    else if (check->call == NEIGHBOR_ALLTOALLV)
        CALL_EITHER(&a, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, a.send, a.send_counts,
                    a.send_displacements, MPI_BYTE, a.receive, a.receive_counts,
                    a.receive_displacements, MPI_BYTE);
    else
        alltoallw(check->topology, &a);
}

/* Block b of rank r is called 10r + b. Returns -1 for anything that no neighbour sent. */
static int label_of(const Check *check, const unsigned char *block)
{
    for (int slot = 0; slot < check->topology->in_degree; slot++) {
        Source source = source_for(check, slot);
        for (source.block = 0; source.block < MOST_NEIGHBORS; source.block++) {
            unsigned char start[LABEL_BYTES];
            pattern_write(start, sizeof start, source);
            if (memcmp(start, block, sizeof start) == 0)
                return MOST_NEIGHBORS * source.sender + source.block;
        }
    }
    return -1;
}

static void list_labels(const Check *check, const Image *image, const unsigned char *bytes,
                        FILE *text)
{
    for (int slot = 0; slot < image->block_count; slot++) {
        int label = label_of(check, bytes + image_block_offset(image, slot));
        fprintf(text, label < 0 ? "%s-" : "%s%d", slot ? "," : "", label);
    }
}

/* Whole blocks in the wrong slots are the usual fault, and say more than the first wrong byte. */
static void name_misplaced_blocks(const Check *check, const Buffers *buffers, Problem *problem)
{
    const Image *image = &buffers->plan->receive;
    bool misplaced = false;
    for (int slot = 0; slot < image->block_count && buffers->bytes >= LABEL_BYTES; slot++) {
        size_t offset = image_block_offset(image, slot);
        int label = label_of(check, buffers->received + offset);
        misplaced = misplaced || (label >= 0 && label != label_of(check, image->after + offset));
    }
    FILE *text = misplaced ? fmemopen(problem->text, sizeof problem->text, "w") : NULL;
    if (!text)
        return;
    fputs("received blocks ", text);
    list_labels(check, image, buffers->received, text);
    fputs(", not ", text);
    list_labels(check, image, image->after, text);
    fclose(text);
}

static void check_size(Check *check, int bytes, Problem *problem)
{
    check->trial = check->bench->trials++;
    Plan plan = plan_for(check, bytes);
    Buffers buffers = buffers_new(check->bench, &plan, bytes);
    make_call(check, &buffers);
    Problem wrong = { 0 };
    if (!buffers_verify(&buffers, &wrong)) {
        name_misplaced_blocks(check, &buffers, &wrong);
        problem_set(problem, STATUS_FAIL, "%d bytes, rank %d: %s", bytes, check->bench->job->rank,
                    wrong.text);
    }
    buffers_free(&buffers);
    plan_free(&plan);
}

static void check_call(Check *check, const char *shape_name)
{
    Job *job = check->bench->job;
    const Settings *settings = check->bench->settings;
    char name[64];
    snprintf(name, sizeof name, "%s%s/%s", check->nonblocking ? "i" : "",
             neighbor_call_names[check->call], shape_name);
    Problem problem = { 0 };
    Problem left_out = { 0 };
    for (const int *size = settings->sizes; size < settings->sizes + settings->size_count; size++) {
        if (job->rank == 0)
            report_progress("%s %d bytes", name, *size);
        if (*size > LARGEST_BLOCK)
            problem_set(&left_out, STATUS_SKIP, "blocks of more than 64 MiB are left out");
        else
            check_size(check, *size, &problem);
    }
    job_record(job, name, job_agree(job, &problem) ? &left_out : &problem);
}

void neighbor_check_shape(Bench *bench, const Shape *shape)
{
    if (bench->job->rank == 0)
        report_progress("creating %s", shape->name);
    Topology topology = shape->create(bench->job);
    for (NeighborCall call = 0; call < NEIGHBOR_CALL_COUNT; call++)
        for (Form form = FORM_BLOCKING; form <= FORM_NONBLOCKING; form++)
            if (bench->settings->neighbor_calls >> call & bench->settings->forms >> form & 1)
                check_call(&(Check){ bench, &topology, call, form == FORM_NONBLOCKING },
                           shape->name);
    MPI_CHECK(MPI_Comm_free, &topology.comm);
}
