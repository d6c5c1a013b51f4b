/* What the command line of collectives asks for. */
#pragma once

#include "common/report.h"

#include <stdbool.h>

typedef enum {
    FORM_BLOCKING,
    FORM_NONBLOCKING,
    FORM_IN_PLACE,
    FORM_NONBLOCKING_IN_PLACE,
    FORM_COUNT
} Form;
typedef enum { MEMORY_HOST, MEMORY_CUDA } Memory;
typedef enum { FAULT_CORRUPT_BYTE, FAULT_OVERRUN, FAULT_STALL } Fault;
enum { NOT_GIVEN = -1, MOST_SIZES = 64 };

typedef struct {
    /* Sets, with a bit for each row of the table that they refer to. */
    unsigned operations, neighbor_calls, shapes, forms;
    int sizes[MOST_SIZES];
    int size_count;
    double milliseconds; /* to spend on timing one size */
    int most_repetitions;
    bool all_roots;
    bool strict; /* adds the cases that widely installed libraries get wrong */
    int load_threads;
    int memory, device;
    int fault; /* or NOT_GIVEN */
    int fault_bytes;
} Settings;

static inline bool form_is_nonblocking(Form form)
{
    return form == FORM_NONBLOCKING || form == FORM_NONBLOCKING_IN_PLACE;
}

static inline bool form_is_in_place(Form form)
{
    return form == FORM_IN_PLACE || form == FORM_NONBLOCKING_IN_PLACE;
}

/* Returns false if the program should not run: after --help, or with a problem. */
bool settings_parse(int argc, char **argv, Settings *settings, Problem *problem);

/* NULL if no fault is injected. */
const char *settings_fault_name(const Settings *settings);
