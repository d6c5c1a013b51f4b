/* The commands. Only this layer prints errors and chooses exit statuses. */
#pragma once

#include "results/verdict.h"
#include "runner/stacks/stacks.h"

/* Each takes its own name as argv[0], and returns the exit status. */
int command_run(char **argv);
int command_exec(char **argv);
int command_list(char **argv);
int command_doctor(char **argv);
int command_init(char **argv);
int command_repro(char **argv);
int command_accept(char **argv);
int command_explain(char **argv);
int command_bisect(char **argv);
int command_report(char **argv);
int command_compare(char **argv);
int command_history(char **argv);
int command_qualify(char **argv);
int command_ci(char **argv);
int command_import(char **argv);
int command_lease(char **argv);

/* Prints the error and returns `status`. */
int command_fail(int status, const GError *error);

/* For a command whose answer is what it prints: `status`, unless some of that was lost. */
int command_end_output(int status);

typedef struct {
    const char *usage; /* what follows the command's name */
    const char *summary;
    const char *example;
    const GOptionEntry *const *options; /* lists of them, up to NULL */
    guint least_operands, most_operands;
} Syntax;

/* Returns the operands, which the caller frees, or NULL after printing what is wrong. */
char **command_parse_line(char **argv, const Syntax *syntax);

/* An option's number, which is left alone if `text` is NULL. `what` is as in "a number of cores".
 */
bool command_read_count(const char *text, const char *flag, const char *what, unsigned least,
                        unsigned most, unsigned *count, GError **error);
bool command_read_jobs(const char *text, unsigned *jobs, GError **error);

/* Writes the reports of an output folder, prints its summary, and returns its exit status.
 * `again` is the command that runs its red cells again, or NULL. */
int command_conclude(const char *dir, const char *again);
