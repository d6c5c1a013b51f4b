/* Where a rank runs, and the rules that placements can be held to. */
#pragma once

#include "common/report.h"

#include <stdbool.h>
#include <stdint.h>

enum { MOST_IN_SET = 4096, SET_WORD_BITS = 64 };

typedef struct {
    uint64_t words[MOST_IN_SET / SET_WORD_BITS];
} Set;

/* Plain data, so that ranks can send it. Sockets and cores have hwloc's logical numbers. */
typedef struct {
    char host[256];
    Set sockets, cores;
    int threads;
    int device;           /* or -1 */
    char device_name[64]; /* empty if hwloc does not know the device */
    Set device_sockets;
} Place;

typedef enum {
    RULE_OWN_CORES,
    RULE_ONE_SOCKET,
    RULE_CORE_PER_THREAD,
    RULE_NEAR_DEVICE,
    RULE_COUNT
} Rule;

void set_add(Set *set, unsigned member);
int set_count(const Set *set);

typedef struct {
    char text[200];
} SetText;

/* Such as 0-3,8. */
SetText set_text(const Set *set);

/* A failure names the first rank that breaks the rule. A skip says what is not known. */
Problem places_judge(Rule rule, const Place *places, int count);
