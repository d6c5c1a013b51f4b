/* A release policy, as read and checked. docs/release-reference.md describes the file. */
#pragma once

#include "matrix/suite/suite.h"
#include "reports/compare/slowdown.h"

typedef struct {
    const char *name;
    const Expr *cells;
    const Node *proofs; /* a list, or NULL */
} Requirement;

typedef struct {
    const Expr *cells;
    const char *reason;
    const char *ticket;
    const char *until; /* YYYY-MM-DD, the last day on which it holds */
} Waiver;

typedef struct {
    bool stated; /* then it concerns all cells, and otherwise the required ones */
    double cells;
    double share; /* of the cells that passed; the larger of the two counts */
} FlakyTolerance;

typedef struct {
    const char *name;
    GPtrArray *requirements; /* Requirement */
    GPtrArray *waivers;      /* Waiver */
    unsigned cover;          /* 0: none */
    bool forbids_failures;   /* also outside the requirements */
    bool forbids_unrun;      /* the same */
    FlakyTolerance flaky;
    bool limits_slowdown;
    Sensitivity sensitivity;
    bool mixes_commits;
    const char *commit; /* how it must begin, or NULL */
    bool forbids_dirty;
    bool needs_checkout; /* it says `dirty: fail` itself, so a run must be of a commit at all */
} Policy;

/* Of `vocabulary`, only `names` and `spellings` are used, and its arena owns the result. */
const Policy *policy_read(Suite *vocabulary, const Node *root, GError **error);
