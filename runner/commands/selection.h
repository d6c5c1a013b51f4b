/* The suite that a command works on, probed, with the cells that the command line selects. */
#pragma once

#include "runner/commands/commands.h"

/* Texts are taken as file names, since GLib would refuse accents in other texts in the C locale. */
typedef struct {
    gboolean reference;
    char *site;
    char **only;
    char **require;
    GOptionEntry suite_options[3];
    GOptionEntry only_option[2];

    const char *builtin; /* the file in cases/ that stands in for a suite */

    Session *session;
    Suite *suite;
    bool is_reference;
    char *path;
    GPtrArray *only_conditions; /* Expr */
    GPtrArray *required;        /* Expr */
    Stacks *stacks;
} Selection;

/* Sets up the options, which point into it. */
void selection_init(Selection *selection);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* `path` is the SUITE operand, or NULL. Returns the exit status, having printed any error. */
int selection_load(Selection *selection, const char *path);

/* "suite halo from rankgrid.yaml" or "the built-in reference suite". The caller frees it. */
char *selection_describe(const Selection *selection);

#define DEFAULT_SUITE "rankgrid.yaml"
/* Every kind of stack, for the commands that look at the machine. */
#define SURVEY_SUITE "survey.yaml"
