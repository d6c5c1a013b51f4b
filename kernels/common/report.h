/* The lines of docs/protocol.md, and the exit statuses of the reference programs. */
#pragma once

#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef enum { STATUS_PASS = 0, STATUS_FAIL = 1, STATUS_USAGE = 2, STATUS_SKIP = 77 } Status;

/* Why something cannot go on. Zeroed, it means that nothing is wrong. */
typedef struct {
    Status status;
    char text[500];
} Problem;

/* Keeps the first problem, since later ones tend to follow from it. */
void problem_set(Problem *problem, Status status, const char *format, ...) PRINTF_LIKE(3);

/* Prints the problem as the last line of standard error, and returns its exit status. */
int problem_print(const Problem *problem);

void report_result(const char *name, const Problem *problem);
void report_metric(const char *name, double value, const char *unit);
void report_progress(const char *format, ...) PRINTF_LIKE(1);
void report_saw(const char *key, const char *format, ...) PRINTF_LIKE(2);
void report_injected(const char *fault);

/* For a failed call, after which this rank cannot count on reaching the others. */
_Noreturn void report_fatal(const char *format, ...) PRINTF_LIKE(1);
