/* All that differs between batch schedulers: the commands to run, and how to read their answers.
 * It starts no process. A new one is a file and a row in scheduler.c. */
#pragma once

#include "runner/schedulers/site.h"

/* A node of the partition. */
typedef struct {
    char *name;
    unsigned cores;
    unsigned gpus;       /* of the site's type, if it names one */
    double longest_time; /* of a job on it; 0 for no limit */
} ClusterNode;

typedef struct {
    const char *name; /* unique: a job is known by it, since a scheduler's numbers come round */
    const char *script, *log;
    unsigned nodes;
    unsigned gpus; /* on each node */
    double time;   /* 0: the scheduler's default */
} JobRequest;

/* A node of the job that rankgrid runs in, and what the job has on it. */
typedef struct {
    char *name;
    unsigned cores; /* not threads; 0 if that is not known */
    /* The words by which a step asks for the GPUs: one on this node alone, and one on several
     * nodes. Either may be NULL. */
    char **alone, **together;
    bool has_more_alone;
} JobNode;

/* Runs one of the scheduler's commands. Returns its output, or NULL and sets `error`. */
typedef char *(*Ask)(const char *const *argv, const void *data, GError **error);

typedef enum {
    JOB_WAITING,
    JOB_RUNNING,
    /* From here on it has left the queue. */
    JOB_EXITED,
    JOB_CANCELLED,
    JOB_OUT_OF_MEMORY,
    JOB_TIME_LIMIT,
    JOB_PREEMPTED,
    JOB_NODE_FAILED,
    JOB_FORGOTTEN, /* the scheduler no longer lists it */
} JobState;

typedef struct {
    char *name, *id;
    JobState state;
    char *reason; /* why it waits; may be empty */
} JobStatus;

typedef enum {
    REFUSAL_FINAL,
    REFUSAL_UNREACHABLE, /* the request may have been carried out all the same */
    REFUSAL_QUEUE_FULL,  /* it may be taken once another job has ended */
} Refusal;

/* Tasks to start inside an allocation. */
typedef struct {
    const char *name;   /* for the scheduler's listings */
    const char *plugin; /* that sets up MPI; "none", or NULL to leave it to the cluster */
    unsigned tasks;
    const char *node;       /* of them all; or else NULL, and */
    const char *node_file;  /* has a line with the node of each task */
    char *const *resources; /* a JobNode's words */
} Step;

/* The blames for a step that may be tried again: for as long as the controller is away, or for the
 * short while that it may need to recover. */
#define STEP_NOT_STARTED "not-started"
#define STEP_REFUSED "step-refused"

/* The caller owns every result that is not const. */
typedef struct {
    const char *name;
    const char *key; /* of the suite, and the option of `run` */

    /* From a login node. For its commands: without the variables that would change what they do. */
    char **(*environment)(char **inherited);

    /* The clusters that a job would be sent to, or NULL for the one that is at hand. Each `cluster`
     * below is such a text. */
    char *(*find_clusters)(const Site *site, char **inherited);

    char **(*nodes_command)(const Site *site, const char *cluster);
    /* Appends a ClusterNode for each node of the site's partition. */
    void (*read_nodes)(const char *output, const Site *site, GArray *nodes);

    char **(*submit_command)(const Site *site, const JobRequest *request);
    /* The job's id, or NULL. Replaces `cluster` if the answer names the one that took the job. */
    char *(*read_submitted)(const char *output, char **cluster);

    /* One question about all these jobs of this user's. */
    char **(*query_command)(char *const *names, const char *cluster);
    /* Appends a JobStatus for each job that is listed. */
    void (*read_query)(const char *output, GArray *statuses);

    char **(*cancel_command)(const char *name, const char *cluster);
    Refusal (*read_refusal)(const char *complaint);

    /* Inside an allocation. Its variables all begin with the prefix. */
    const char *variable_prefix, *job_variable, *node_variable, *rank_variable;
    /* The variables by which a launcher or an MPI library notices the job, and the NAME=VALUE texts
     * that make up for what it then does not learn. */
    const char *const *job_signs, *const *without_signs;
    /* Whether this process is the task of a step, which keeps others from its resources. */
    bool (*is_in_step)(char **environment);
    /* Appends a JobNode for each node, or none if this process cannot start steps on them. */
    bool (*list_job_nodes)(char **environment, Ask ask, const void *data, GArray *nodes,
                           GError **error);
    const char *step_program, *plugin_option;
    /* Appends the words up to the program. `environment` is the one that they will run in. */
    void (*add_step_words)(const Step *step, char **environment, GPtrArray *words);
    /* The result's `infrastructure`, if a line from the step's program shows that the cluster kept
     * the step from its work; or else NULL. `began` tells whether any task was heard from. */
    const char *(*blame)(const char *line, bool began);
} Scheduler;

extern const Scheduler scheduler_slurm;
/* Ends with NULL. */
extern const Scheduler *const schedulers[];

/* Both are NULL if there is none: by its key, and the one whose job this environment is of. */
const Scheduler *scheduler_by_key(const char *key);
const Scheduler *scheduler_of_job(char **environment);

/* A copy for a build, a set-up step or the like, which may call a launcher. From within a step, one
 * that noticed the job would wait for ever for a step of its own. */
char **scheduler_environment_for_tools(char *const *environment);

/* Whether a program, by its absolute path, is the one that starts steps. */
bool scheduler_is_step_program(const Scheduler *scheduler, const char *program);

/* Fails if what the suite says of any scheduler is wrong. */
bool schedulers_check_suite(const Suite *suite, GError **error);

/* Empty arrays that free their elements' texts. */
GArray *cluster_nodes_new(void);
GArray *job_statuses_new(void);
GArray *job_nodes_new(void);

bool job_state_is_final(JobState state);
/* "reached its time limit", for a final state. */
const char *job_state_describe(JobState state);
/* The result's `infrastructure` for an end that is the cluster's doing, or else NULL. */
const char *job_state_infrastructure(JobState state);
