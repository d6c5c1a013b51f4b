#include "placement/place.h"

#include <stdio.h>
#include <string.h>

void set_add(Set *set, unsigned member)
{
    if (member >= MOST_IN_SET)
        report_fatal("this host has more than %d cores", MOST_IN_SET);
    set->words[member / SET_WORD_BITS] |= (uint64_t)1 << member % SET_WORD_BITS;
}

static bool set_has(const Set *set, int member)
{
    return member < MOST_IN_SET && set->words[member / SET_WORD_BITS] >> member % SET_WORD_BITS & 1;
}

int set_count(const Set *set)
{
    int count = 0;
    for (int i = 0; i < COUNT_OF(set->words); i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

static Set set_common(const Set *a, const Set *b)
{
    Set common;
    for (int i = 0; i < COUNT_OF(common.words); i++)
        common.words[i] = a->words[i] & b->words[i];
    return common;
}

SetText set_text(const Set *set)
{
    SetText list = { "" };
    for (int first = 0; first < MOST_IN_SET; first++) {
        if (!set_has(set, first))
            continue;
        int last = first;
        while (set_has(set, last + 1))
            last++;
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, last > first ? "%s%d-%d" : "%s%d",
                 used ? "," : "", first, last);
        first = last;
    }
    return list;
}

static void judge_own_cores(const Place *places, int rank, Problem *problem)
{
    for (int other = 0; other < rank; other++) {
        if (strcmp(places[other].host, places[rank].host) != 0)
            continue;
        Set shared = set_common(&places[other].cores, &places[rank].cores);
        if (set_count(&shared) > 0)
            problem_set(problem, STATUS_FAIL, "ranks %d and %d share cores %s of %s", other, rank,
                        set_text(&shared).text, places[rank].host);
    }
}

static void judge_one_socket(const Place *places, int rank, Problem *problem)
{
    if (set_count(&places[rank].sockets) > 1)
        problem_set(problem, STATUS_FAIL, "rank %d spans sockets %s", rank,
                    set_text(&places[rank].sockets).text);
}

static void judge_core_per_thread(const Place *places, int rank, Problem *problem)
{
    if (set_count(&places[rank].cores) < places[rank].threads)
        problem_set(problem, STATUS_FAIL, "rank %d has %d threads on cores %s", rank,
                    places[rank].threads, set_text(&places[rank].cores).text);
}

static void judge_near_device(const Place *places, int rank, Problem *problem)
{
    const Place *place = &places[rank];
    Set near = set_common(&place->sockets, &place->device_sockets);
    if (!place->device_name[0])
        problem_set(problem, STATUS_SKIP, "rank %d has no device that hwloc knows", rank);
    else if (set_count(&near) < set_count(&place->sockets))
        problem_set(problem, STATUS_FAIL, "rank %d is on sockets %s, and its device %s on %s", rank,
                    set_text(&place->sockets).text, place->device_name,
                    set_text(&place->device_sockets).text);
}

Problem places_judge(Rule rule, const Place *places, int count)
{
    static void (*const judges[RULE_COUNT])(const Place *, int, Problem *) = {
        judge_own_cores, judge_one_socket, judge_core_per_thread, judge_near_device
    };
    Problem unknown = { 0 };
    for (int rank = 0; rank < count; rank++) {
        Problem problem = { 0 };
        judges[rule](places, rank, &problem);
        if (problem.status == STATUS_FAIL)
            return problem;
        if (unknown.status == STATUS_PASS)
            unknown = problem;
    }
    return unknown;
}
