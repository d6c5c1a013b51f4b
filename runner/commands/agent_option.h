/* --agent: this machine as one of the suite's CI agents. */
#pragma once

#include "base/json.h"
#include "matrix/suite/cell.h"
#include "matrix/suite/ci_agents.h"

#define AGENT_HELP "Take the cells of this agent, and fail if it cannot run one"

typedef struct {
    char *name;           /* NULL without the option */
    const CiAgent *agent; /* once the suite is loaded */
    GPtrArray *others;    /* Cell: those that are selected, but not for this agent */
    GPtrArray *problems;  /* text: what it has lost, where no cell shows that */
} AgentOption;

void agent_option_clear(AgentOption *option);

/* Moves the cells that the agent does not take from `cells` to `others`. `narrowed` says that
 * options have left cells out, so that none may be the agent's. */
bool agent_option_split(AgentOption *option, const Suite *suite, GPtrArray **cells, bool narrowed,
                        GError **error);

/* For a cover, whose `cells` are the agent's already. Each agent chooses its own, so `others` gets
 * only the cells that none takes. */
bool agent_option_find_untaken(AgentOption *option, const Suite *suite, const GPtrArray *only,
                               const GPtrArray *cells, GError **error);

/* One of `others`, for the journal. The caller owns it. */
Json *agent_option_describe(const AgentOption *option, const Cell *other);

/* Adds the agent to the `selection` of a run's header. */
void agent_option_record(const AgentOption *option, const Suite *suite, Json *selection);
