/* The suite that a command works on, probed, with the cells that the command line selects. */
#pragma once

#include "runner/commands/agent_option.h"
#include "runner/commands/commands.h"
#include "runner/plan/import/discover.h"
#include "runner/plan/plan.h"
#include "runner/run/origin.h"
#include "runner/run/sharding.h"

/* Texts are taken as file names, since GLib would refuse accents in other texts in the C locale. */
typedef struct {
    gboolean reference;
    gboolean refresh;
    char *site;
    char *like;
    char *suite_dir;
    char **only;
    char **patterns; /* of -k */
    char **require;
    char *cells_file;
    char *failed_in;
    char *shard;
    char *times;
    char *cover;
    char *seed;
    AgentOption agent;
    GOptionEntry suite_options[6];
    GOptionEntry cell_options[9];

    MpiChecks mpi_checks; /* of --mpi-checks; --like brings that of its run */
    const char *builtin;  /* the file in cases/ that stands in for a suite */
    bool takes_patterns;  /* the command has -k, so that may be suggested */
    bool submits;         /* the cells run elsewhere, so nothing is built and no host is joined */
    bool builds_nothing;  /* so `discover` cases stay as they are */
    bool keeps_tests;     /* with --like: the tests that the run did not know stay unknown */

    Session *session;
    Suite *suite;
    bool is_reference;
    char *path;
    Json *recorded;             /* the header of the run of --like */
    Origin origin;              /* of that run's suite, or of that of `exec` */
    GPtrArray *only_conditions; /* Expr */
    GPtrArray *narrowing;       /* Expr: those, and the `takes` of --agent */
    GPtrArray *required;        /* Expr */
    RunContext *context;
    TestDiscovery discovery;
    char *undiscovered; /* the suite before that, if some of its tests stayed unknown */

    GPtrArray *cells;  /* Cell; NULL where --only alone selects, so that none need be held */
    unsigned strength; /* of --cover */
    Json *covering;    /* what --cover planned, or NULL */
    Sharding sharding;
} Selection;

/* Sets up the options, which point into it. */
void selection_init(Selection *selection);
void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

/* `path` is the SUITE operand, or NULL. Returns the exit status, having printed any error. */
int selection_load(Selection *selection, const char *path);

/* "suite halo from rankgrid.yaml" or "the built-in reference suite". The caller frees it. */
char *selection_describe(const Selection *selection);

/* Records in a run's folder what --like needs to discover the tests that stayed unknown. */
bool selection_save_undiscovered(const Selection *selection, const char *out, GError **error);

/* What can be refused without a suite. selection_load begins with it. */
bool selection_check_options(Selection *selection, GError **error);
/* Selects this cell in place of what the options would. Fails if the suite rules it out. */
bool selection_take_cell(Selection *selection, const Cell *cell, GError **error);
/* Whether --cells or --failed-in names no cell, as far as that shows without a suite. */
bool selection_names_nothing(const Selection *selection);
/* Settles `cells` and `sharding`, and completes `request` with them. */
bool selection_choose(Selection *selection, PlanRequest *request, GError **error);
/* What the command line asked for, for a run's header. The caller owns it. */
Json *selection_record(const Selection *selection);

/* Every kind of stack, for the commands that look at the machine. */
#define SURVEY_SUITE "survey.yaml"
