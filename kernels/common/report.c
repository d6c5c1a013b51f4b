#include "common/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 1000 };

/* Libraries put line breaks in their messages. */
static void make_one_line(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            *text = ' ';
}

/* One write for each line, or a launcher would mix the lines of different ranks. */
static PRINTF_LIKE(1) void print_line(const char *format, ...)
{
    char line[LONGEST_LINE + 1] = "@rankgrid ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, LONGEST_LINE - length, format, arguments);
    va_end(arguments);
    make_one_line(line);
    length = strlen(line);
    line[length] = '\n';
    fflush(stdout);
    fwrite(line, 1, length + 1, stdout);
    fflush(stdout);
}

/* Formats the variable arguments of the calling function into an array. */
#define FORMAT_ARGUMENTS(array, format)                                                            \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(array, sizeof(array), format, arguments);                                        \
        va_end(arguments);                                                                         \
    } while (0)

void problem_set(Problem *problem, Status status, const char *format, ...)
{
    if (problem->status != STATUS_PASS)
        return;
    problem->status = status;
    FORMAT_ARGUMENTS(problem->text, format);
    make_one_line(problem->text);
}

int problem_print(const Problem *problem)
{
    fflush(stdout);
    if (problem->status != STATUS_PASS)
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, problem->text);
    return (int)problem->status;
}

void report_result(const char *name, const Problem *problem)
{
    if (problem->status == STATUS_PASS)
        print_line("result pass %s", name);
    else
        print_line("result %s %s %s", problem->status == STATUS_SKIP ? "skip" : "fail", name,
                   problem->text);
}

void report_metric(const char *name, double value, const char *unit)
{
    print_line("metric %s %.12g%s%s", name, value, unit ? " " : "", unit ? unit : "");
}

void report_progress(const char *format, ...)
{
    char text[LONGEST_LINE];
    FORMAT_ARGUMENTS(text, format);
    print_line("progress %s", text);
}

void report_saw(const char *key, const char *format, ...)
{
    char text[LONGEST_LINE];
    FORMAT_ARGUMENTS(text, format);
    print_line("saw %s %s", key, text);
}

void report_injected(const char *fault)
{
    print_line("injected %s", fault);
}

_Noreturn void report_fatal(const char *format, ...)
{
    Problem problem = { .status = STATUS_FAIL };
    FORMAT_ARGUMENTS(problem.text, format);
    make_one_line(problem.text);
    report_result("call", &problem);
    /* MPI_Abort would hide which rank failed, and a driver's exit handlers may crash or hang while
     * its queues are busy. Launchers end the job when a rank exits with an error. */
    _exit(problem_print(&problem));
}
