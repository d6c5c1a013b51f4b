/* Whether a cell may run, and which failures are expected of it. */
#pragma once

#include "matrix/suite/cell.h"

typedef enum {
    RULING_RUN,
    RULING_UNAVAILABLE, /* this machine lacks something */
    RULING_GATED,       /* a gate skips it */
    RULING_GATE_FAILS,  /* a gate with `otherwise: fail` */
    RULING_BROKEN,      /* a probe failed, so nothing can be decided */
} RulingKind;

typedef struct {
    RulingKind kind;
    const Gate *gate;
    char *reason;
} Ruling;

/* Where several apply, the one latest in RulingKind stands. Fails only for a mistake in the suite.
 */
bool ruling_decide(const Cell *cell, Ruling *ruling, GError **error);

/* The parts of that decision that one rule makes. They look only at the axes that it names. */
bool gate_apply(const Gate *gate, const Cell *cell, Ruling *ruling, GError **error);
bool known_check(const Known *known, const Cell *cell, Ruling *ruling, GError **error);

/* Whether the rule's `when` holds. */
bool gate_concerns(const Gate *gate, const Cell *cell);
bool known_concerns(const Known *known, const Cell *cell);

/* `opencl: none` has no driver, so a rule about drivers is not about it. */
bool condition_asks_about_none(const Expr *expr, const Cell *cell);

/* Takes `reason`. Replaces the ruling only by a more severe one. */
void ruling_raise(Ruling *ruling, RulingKind kind, const Gate *gate, char *reason);
void ruling_clear(Ruling *ruling);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ruling, ruling_clear)

/* The names in a gate's requirement with their values here: "solver.version 6.5". */
char *gate_found(const Gate *gate, const Cell *cell);

/* The known failures (Known) whose condition holds. The caller unrefs the array. */
GPtrArray *known_for_cell(const Cell *cell);

/* Appends ": reason (ticket)", as far as they are given. */
void citation_append(const Citation *citation, GString *text);
