#include "runner/cell/judge/observation.h"

const RankResult *observed_rank(const Observation *seen, int rank)
{
    return seen->evidence ? ranks_find(&seen->evidence->ranks, rank) : NULL;
}

int observed_process(const Observation *seen, int rank)
{
    return seen->launcher ? MIN(rank, seen->rank_count) : 0;
}

const RankEnd *observed_end(const Observation *seen, int rank)
{
    int process = observed_process(seen, rank);
    return process >= 0 && process < seen->rank_count ? &seen->ranks[process] : seen->launcher;
}

bool ranks_ended_alike(const Observation *seen, int one, int other)
{
    const RankEnd *a = observed_end(seen, one), *b = observed_end(seen, other);
    return a->state == b->state && a->code == b->code;
}
