/* rankgrid's end of the line to its host agent on one host (agent/server.h). */
#pragma once

#include "runner/hosts/channel.h"
#include "runner/hosts/pool.h"
#include "runner/stacks/environment/session.h"

/* The word after rankgrid's name that makes it a host agent. */
#define HOST_AGENT_COMMAND "--host-agent"
int host_agent_main(void);

enum { HOST_AGENT_BEAT_MS = 1000 };

typedef struct HostAgent HostAgent;

/* `argv` runs the host agent on the host. When it ends, or is silent for `patience` seconds, the
 * host's `fault` is set. */
HostAgent *host_agent_start(const Session *session, Host *host, char *const *argv, double patience,
                            bool with_topology);
/* Runs the main loop until it has greeted, or is lost. Returns whether it is usable. */
bool host_agent_await_greeting(HostAgent *agent);
/* The answer to a ping comes after all that it has sent so far. The wait handles its messages, and
 * nothing else of the main loop. */
void host_agent_ping(HostAgent *agent);
void host_agent_await_answers(HostAgent *agent, double deadline);
/* Lets it clean up and end. host_agent_free waits for that. */
void host_agent_stop(HostAgent *agent);
void host_agent_free(HostAgent *agent);

/* {"cores", "hostname", "node", "topology"} */
const Json *host_agent_greeting(const HostAgent *agent);
/* By how many microseconds the host's clock is ahead, as far as that can be told. */
gint64 host_agent_clock_lead(const HostAgent *agent);

/* Whether a NAME=VALUE text describes the host or the login, and so must not travel. */
bool host_agent_variable_is_the_hosts(const char *variable);
/* A copy in which those that rankgrid merely inherited are the host's own. The caller frees it. */
char **host_agent_adapt_environment(const HostAgent *agent, char *const *environment);

/* One topic with a host agent. The handler gets NULL, once and last, if the host is lost. */
typedef struct AgentTopic AgentTopic;

AgentTopic *agent_topic_open(HostAgent *agent, Message opening, MessageHandler handle, void *data);
void agent_topic_send(const AgentTopic *topic, Message message);
/* Frees it. The host agent ends whatever belongs to the topic. */
void agent_topic_close(AgentTopic *topic);
