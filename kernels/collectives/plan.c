#include "collectives/plan.h"

#include "common/memory.h"

#include <string.h>

typedef enum { NOBODY, ROOT, EVERYONE } Who;

static const struct {
    Who senders, receivers;
    bool sends_to_each;      /* a block for each rank, and not one for all */
    bool receives_from_each; /* the same for the receive buffer */
    bool sums;
} flows[] = {
    [FLOW_NONE] = { NOBODY, NOBODY },
    [FLOW_BCAST] = { ROOT, EVERYONE },
    [FLOW_PINGPONG] = { ROOT, EVERYONE },
    [FLOW_GATHER] = { EVERYONE, ROOT, .receives_from_each = true },
    [FLOW_SCATTER] = { ROOT, EVERYONE, .sends_to_each = true },
    [FLOW_ALLGATHER] = { EVERYONE, EVERYONE, .receives_from_each = true },
    [FLOW_ALLTOALL] = { EVERYONE, EVERYONE, .sends_to_each = true, .receives_from_each = true },
    [FLOW_REDUCE] = { EVERYONE, ROOT, .sums = true },
    [FLOW_ALLREDUCE] = { EVERYONE, EVERYONE, .sums = true },
    [FLOW_SCAN] = { EVERYONE, EVERYONE, .sums = true },
    [FLOW_REDUCE_SCATTER] = { EVERYONE, EVERYONE, .sends_to_each = true, .sums = true },
};

size_t flow_item_size(Flow flow)
{
    return flows[flow].sums ? sizeof(uint32_t) : 1;
}

bool flow_has_root(Flow flow)
{
    return flows[flow].senders != EVERYONE || flows[flow].receivers != EVERYONE;
}

bool flow_can_be_in_place(Flow flow)
{
    return flows[flow].sums || flow_grows_with_ranks(flow);
}

bool flow_grows_with_ranks(Flow flow)
{
    return flows[flow].sends_to_each || flows[flow].receives_from_each;
}

static bool is_among(const Case *c, Who who)
{
    return who == EVERYONE || (who == ROOT && c->rank == c->root);
}

/* The same in both directions, as MPI_Alltoallv in place needs. */
static int items_between(const Case *c, int sender, int receiver)
{
    int items = c->bytes / (int)flow_item_size(c->flow);
    int key = (flows[c->flow].receives_from_each ? sender : 0) +
              (flows[c->flow].sends_to_each ? receiver : 0);
    const int choices[] = { items, (items + 1) / 2, 0 };
    return c->varying ? choices[key % 3] : items;
}

static Image image_for(const Case *c, bool sending)
{
    bool each = sending ? flows[c->flow].sends_to_each : flows[c->flow].receives_from_each;
    int block_count = each ? c->size : 1;
    int *counts = NEW(int, block_count);
    for (int peer = 0; peer < block_count; peer++)
        counts[peer] = sending ? items_between(c, c->rank, peer) : items_between(c, peer, c->rank);
    bool has_displacements = c->varying && !c->packed && each && !flows[c->flow].sums;
    return image_new(counts, block_count, flow_item_size(c->flow), has_displacements);
}

static Source source_to_me(const Case *c, int sender)
{
    return (Source){ sender, flows[c->flow].sends_to_each ? c->rank : 0, c->trial };
}

static void fill_input(const Case *c, Image *image)
{
    for (int block = 0; block < image->block_count; block++)
        image_keep(image, block, (Source){ c->rank, block, c->trial });
}

/* The result starts the buffer. In place that is the input's, so only its length is known here. */
static void expect_sum(const Case *c, Image *image)
{
    size_t bytes = (size_t)items_between(c, c->rank, c->rank) * image->item_size;
    int last = c->flow == FLOW_SCAN ? c->rank : c->size - 1;
    memset(image->after + GUARD_BYTES, 0, bytes);
    for (int sender = 0; sender <= last; sender++)
        pattern_add(image->after + GUARD_BYTES, bytes, source_to_me(c, sender));
    image->undefined_from = GUARD_BYTES + bytes;
    image->undefined_to = image->bytes - GUARD_BYTES;
}

static void expect_result(const Case *c, Image *image)
{
    if (flows[c->flow].sums)
        expect_sum(c, image);
    else if (flows[c->flow].receives_from_each)
        for (int sender = 0; sender < c->size; sender++)
            image_expect(image, sender, source_to_me(c, sender));
    else
        image_expect(image, 0, source_to_me(c, c->root));
}

static bool receives(const Case *c, bool in_place)
{
    if (c->flow == FLOW_PINGPONG)
        return c->rank == c->root || c->rank == (c->root + 1) % c->size;
    return is_among(c, flows[c->flow].receivers) && !(in_place && c->flow == FLOW_SCATTER);
}

Plan plan_new(const Case *c)
{
    Plan plan = { .in_place = c->in_place && (!flow_has_root(c->flow) || c->rank == c->root) };
    bool replaces_input = plan.in_place && (flows[c->flow].sums || c->flow == FLOW_ALLTOALL);
    plan.send = image_for(c, true);
    plan.receive = image_for(c, replaces_input);

    if (replaces_input || (c->flow == FLOW_BCAST && c->rank == c->root))
        fill_input(c, &plan.receive);
    else if (plan.in_place && flows[c->flow].receives_from_each)
        image_keep(&plan.receive, c->rank, source_to_me(c, c->rank));
    else if (is_among(c, flows[c->flow].senders))
        fill_input(c, &plan.send);

    if (receives(c, plan.in_place))
        expect_result(c, &plan.receive);
    return plan;
}

void plan_free(Plan *plan)
{
    image_free(&plan->send);
    image_free(&plan->receive);
}
