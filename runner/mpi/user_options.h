/* What a suite tells the launcher, set against what rankgrid would tell it. Pure. */
#pragma once

#include "runner/mpi/family.h"

/* What an option or a variable decides. Launchers have many spellings for each. */
typedef enum {
    TOPIC_NONE = 0,
    TOPIC_MAPPING = 1 << 0,
    TOPIC_BINDING = 1 << 1,
    TOPIC_ORDER = 1 << 2,
    TOPIC_OVERSUBSCRIBING = 1 << 3,
    TOPIC_RANKS = 1 << 4,
    TOPIC_RANKS_PER_HOST = 1 << 5,
    TOPIC_HOSTS = 1 << 6,
    TOPIC_REMOTE_SHELL = 1 << 7,
    TOPIC_INTERFACE = 1 << 8,
    TOPIC_TOPOLOGY = 1 << 9,
    TOPIC_FOLDER = 1 << 10,
    TOPIC_OUTPUT = 1 << 11,
    TOPIC_PINNING = 1 << 12, /* the binding that some libraries do unasked */
} Topic;

typedef struct UserOptions UserOptions;

/* From the suite's words for the launcher, and the NAME=VALUE texts of its `env`. The family and
 * the stack must outlive the result. */
UserOptions *user_options_new(const MpiFamily *family, const StackSurvey *stack,
                              const GPtrArray *words, const GPtrArray *variables);
void user_options_free(UserOptions *user);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserOptions, user_options_free)

/* The first option or variable on one of these topics, as it was written; or NULL. */
const char *user_options_find(const UserOptions *user, Topic topics);

/* Whether they set the variable, or have the launcher pass it on. */
bool user_options_mention(const UserOptions *user, const char *name);

/* Whether they have the launcher bind ranks. */
bool user_options_bind(const UserOptions *user);

/* The NAME=VALUE texts that options such as -x and -genv give the ranks. The caller frees them. */
char **user_options_exports(const UserOptions *user);

/*
 * Removes from rankgrid's words, which begin at `first`, and from its settings whatever would
 * override the suite's. Fails where rankgrid cannot do without its own, or where the suite has
 * asked for that too, by the placement's keys for the topics in `stated`.
 */
bool user_options_prevail(const UserOptions *user, Topic stated, GPtrArray *words, guint first,
                          GPtrArray *settings, GError **error);

/* A sentence for each inherited variable that those words and settings override. */
GPtrArray *user_options_overridden(const UserOptions *user, char *const *inherited,
                                   const GPtrArray *words, guint first, const GPtrArray *settings);
