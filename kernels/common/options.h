/* Command lines, described by a table. */
#pragma once

#include "common/report.h"

#include <stdbool.h>

/* One of the destinations is set, and it holds the default. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *value; /* what --help calls the value; NULL for a flag or a choice */
    const char *help;
    const char *variable; /* an environment variable that replaces the default */

    bool *flag;
    const char **text;
    int *integer;
    double *number;
    int *choice;      /* an index into choices */
    unsigned *subset; /* a bit for each of the choices, given as a list with commas */

    const char *const *choices; /* ends with NULL */
    double least, most;         /* for integer and number */
} Option;

typedef struct {
    const char *summary;
    const Option *options;
    int option_count;
} Usage;

/* Returns false if the program should not run: after --help, or with a problem. */
bool options_parse(const Usage *usage, int argc, char **argv, Problem *problem);

/* The rows that several programs share. */
Option option_device(int *device);
Option option_threads(int *threads);
