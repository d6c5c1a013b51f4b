/* A suite's `agents`: the kinds of machine that a CI system runs it on. They have nothing to do
 * with the host agent, which is rankgrid's process on another host. */
#pragma once

#include "matrix/suite/suite.h"

/* GitLab allows no more parallel jobs. */
enum { CI_MOST_SHARDS = 200 };

typedef struct {
    const char *name;
    const Node *labels; /* texts, at least one: a machine must have them all */
    const Expr *takes;
    unsigned shards; /* 0 unless it is given */
} CiAgent;

/* `position` is where the name was given. */
const CiAgent *ci_agent_find(const Suite *suite, const char *name, Position position,
                             GError **error);

/* Whether the text can be an agent's name or label: one line that is not blank. */
bool ci_agent_text_is_valid(const char *text);
