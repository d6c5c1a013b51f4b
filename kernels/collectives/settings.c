#include "collectives/settings.h"

#include "collectives/neighbor.h"
#include "collectives/operations.h"
#include "collectives/shapes.h"
#include "common/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_USUAL_SIZE = 4 << 20, LARGEST_SIZE = 1 << 30 };
/* --calls lists the operations, then the neighbourhood calls, then one word for all of those. */
enum { ALL_NEIGHBOR_CALLS = OPERATION_COUNT + NEIGHBOR_CALL_COUNT };

static const char *const forms[] = { "blocking", "nonblocking", "in-place", "nonblocking-in-place",
                                     NULL };
static const char *const memories[] = { "host", "cuda", NULL };
static const char *const faults[] = { "corrupt-byte", "overrun", "stall", NULL };

static const char summary[] =
    "Checks every byte that MPI's collective calls deliver, and the guard zones\n"
    "around them, and times the calls.";

static unsigned first_bits(int count)
{
    return (1U << count) - 1;
}

static void read_sizes(const char *text, Settings *settings, Problem *problem)
{
    if (strcmp(text, "all") == 0) {
        for (int size = 0; size <= LARGEST_USUAL_SIZE; size = size ? 2 * size : 1)
            settings->sizes[settings->size_count++] = size;
        return;
    }
    const char *next = text;
    do {
        char *end = NULL;
        double size = (double)strtol(next, &end, 10);
        if (*end == 'K' || *end == 'M')
            size *= *end++ == 'K' ? 1 << 10 : 1 << 20;
        if (!isdigit((unsigned char)*next) || (*end && *end != ',') || size > LARGEST_SIZE) {
            problem_set(problem, STATUS_USAGE,
                        "--sizes: '%.*s' is not a size from 0 to 1024M, such as 100, 4K or 1M",
                        (int)strcspn(next, ","), next);
            return;
        }
        if (settings->size_count == MOST_SIZES) {
            problem_set(problem, STATUS_USAGE, "--sizes: more than %d sizes", MOST_SIZES);
            return;
        }
        settings->sizes[settings->size_count++] = (int)size;
        next = end;
    } while (*next++ == ',');
}

static void split_calls(unsigned calls, Settings *settings)
{
    settings->operations = calls & first_bits(OPERATION_COUNT);
    settings->neighbor_calls = calls >> OPERATION_COUNT;
    if (calls >> ALL_NEIGHBOR_CALLS)
        settings->neighbor_calls = first_bits(NEIGHBOR_CALL_COUNT);
}

static unsigned default_shapes(bool strict)
{
    unsigned chosen = 0;
    for (int i = 0; i < SHAPE_COUNT; i++)
        if (strict || !shapes[i].only_if_strict)
            chosen |= 1U << i;
    return chosen;
}

static void settle_fault_size(Settings *settings, Problem *problem)
{
    if (settings->fault == NOT_GIVEN && settings->fault_bytes != NOT_GIVEN)
        problem_set(problem, STATUS_USAGE, "--inject-at needs --inject");
    if (settings->fault_bytes == NOT_GIVEN && settings->size_count > 0)
        settings->fault_bytes = settings->sizes[settings->size_count - 1];
    for (int i = 0; i < settings->size_count; i++)
        if (settings->sizes[i] == settings->fault_bytes)
            return;
    problem_set(problem, STATUS_USAGE, "--inject-at: %d is not one of the --sizes",
                settings->fault_bytes);
}

static bool read_options(int argc, char **argv, Settings *s, const char **sizes, Problem *problem)
{
    const char *call_names[ALL_NEIGHBOR_CALLS + 2] = { [ALL_NEIGHBOR_CALLS] = "neighbor" };
    for (int i = 0; i < ALL_NEIGHBOR_CALLS; i++)
        call_names[i] =
            i < OPERATION_COUNT ? operations[i].name : neighbor_call_names[i - OPERATION_COUNT];
    const char *shape_names[SHAPE_COUNT + 1] = { NULL };
    for (int i = 0; i < SHAPE_COUNT; i++)
        shape_names[i] = shapes[i].name;
    unsigned calls = first_bits(OPERATION_COUNT);
    const Option options[] = {
        { "calls", NULL, "Default: all but the neighbor calls. 'neighbor' is all five of those.",
          .subset = &calls, .choices = call_names },
        { "forms", NULL, "Default: all that a call has.", .subset = &s->forms, .choices = forms },
        { "shapes", NULL, "Topologies for the neighbor calls. Default: all but uneven-graph.",
          .subset = &s->shapes, .choices = shape_names },
        { "sizes", "BYTES,...", "Default: 0,4,1K,64K. 'all' is 0 and the powers of two up to 4M.",
          .text = sizes },
        { "time-ms", "MS", "How long to time each size. Default: 1.", .number = &s->milliseconds,
          .most = 1e7 },
        { "repetitions", "N", "The most repetitions of one size. Default: 1000.",
          .integer = &s->most_repetitions, .least = 1, .most = 1e9 },
        { "all-roots", NULL, "Checks every root at every size, not rank 0 and one other.",
          .flag = &s->all_roots },
        { "strict", NULL,
          "Adds legal cases that MPICH 4.0 gets wrong: reduce in place at a root other than 0, "
          "allgatherv with a displacement on one rank, and the shape uneven-graph.",
          .flag = &s->strict },
        { "load", "N", "Keeps N busy threads beside each rank.", .integer = &s->load_threads,
          .most = 1024 },
        { "memory", NULL, "Where the buffers are. Default: host.", .choice = &s->memory,
          .choices = memories },
        option_device(&s->device),
        { "inject", NULL, "Makes a mistake on the last rank, to show that it is caught.",
          .choice = &s->fault, .choices = faults },
        { "inject-at", "BYTES", "The size at which to inject. Default: the last.",
          .integer = &s->fault_bytes, .most = LARGEST_SIZE },
    };
    bool go_on =
        options_parse(&(Usage){ summary, options, COUNT_OF(options) }, argc, argv, problem);
    split_calls(calls, s);
    return go_on;
}

bool settings_parse(int argc, char **argv, Settings *settings, Problem *problem)
{
    *settings = (Settings){ .forms = first_bits(FORM_COUNT),
                            .milliseconds = 1,
                            .most_repetitions = 1000,
                            .fault = NOT_GIVEN,
                            .fault_bytes = NOT_GIVEN };
    const char *sizes = "0,4,1K,64K";
    if (!read_options(argc, argv, settings, &sizes, problem))
        return false;
    read_sizes(sizes, settings, problem);
    settle_fault_size(settings, problem);
    if (settings->shapes && !settings->neighbor_calls)
        problem_set(problem, STATUS_USAGE, "--shapes needs a neighbor call among the --calls");
    if (!settings->shapes)
        settings->shapes = default_shapes(settings->strict);
    return problem->status == STATUS_PASS;
}

const char *settings_fault_name(const Settings *settings)
{
    return settings->fault == NOT_GIVEN ? NULL : faults[settings->fault];
}
