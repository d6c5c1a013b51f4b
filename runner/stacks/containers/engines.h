/* What differs between container engines. Pure. A new engine is a row in engines.c. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { IMAGE_NAMED = 1, IMAGE_FILE = 2, IMAGE_FOLDER = 4 } ImageForm;

typedef struct {
    const char *source;
    const char *target;
    bool read_only;
} Mount;

typedef struct {
    const char *program; /* the engine's */
    ImageForm form;
    const char *image;    /* its id or its path */
    const GArray *mounts; /* Mount */
    char *const *devices; /* paths, and the names of vendors of GPUs */
    char *const *options; /* the suite's own, which come last and so win */
    unsigned user, group;
    const GArray *groups; /* gid_t: the user's others, and that of the GPUs' files */
    bool host_has_mqueue; /* /dev/mqueue */
    bool interactive;
    bool terminal;
} EngineRun;

typedef struct {
    const char *name;
    const char *other_name; /* of its program; may be NULL */
    unsigned forms;         /* the ImageForms that it runs */
    /* It keeps a record of each container, which stays if the engine is killed. */
    bool keeps_records;
    /* Appends the words up to and with `entry`, the program to run in the container. */
    void (*add_words)(const EngineRun *run, const char *entry, GPtrArray *words);
} Engine;

/* In order of preference, ending with NULL. */
extern const Engine *const engines[];

/* The engine whose program has this name or path, or NULL. */
const Engine *engine_of_program(const char *program);

/* The container shares the host's processes, network, shared memory and name, so that ranks find
 * each other and rankgrid finds them. The caller frees the words. */
char **engine_words(const Engine *engine, const EngineRun *run, const char *entry);

/* Reads SOURCE[:TARGET][:ro|:rw] in place. */
bool mount_parse(char *text, Mount *mount);
