/* Brings the observer into the processes that MPI_Comm_spawn starts. They get the launcher's
 * environment and not the rank's, so `env` is put in front of their commands. */
#include "helpers/observer/mpi_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ENV_PROGRAM "/usr/bin/env"

static const char *const passed_on[] = { "LD_PRELOAD=", "RANKGRID_OBSERVER_", NULL };

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static bool is_on_path(const char *name)
{
    char path[PATH_MAX];
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
        if (access(path, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

/* The arguments with which `env` runs the command, to be freed. NULL if `env` might not find it,
 * since MPI_Comm_spawn must then fail or succeed as it would have. */
static char **observed_arguments(char *command, char **arguments)
{
    if (!command || strchr(command, '=') || strcmp(command, ENV_PROGRAM) == 0 ||
        !(strchr(command, '/') ? access(command, X_OK) == 0 : is_on_path(command)))
        return NULL;
    size_t count = count_words(arguments);
    char **words = calloc(count_words(environ) + count + 2, sizeof *words), **next = words;
    if (!words)
        return NULL;
    for (char **entry = environ; *entry; entry++)
        if (has_any_prefix(*entry, passed_on))
            *next++ = *entry;
    *next++ = command;
    if (arguments)
        memcpy(next, arguments, count * sizeof *next);
    return words;
}

/* Only the root's commands mean anything. Under `launch: self` the launcher has the observer. */
static bool needs_env(Word root, Word communicator)
{
    if (!observer.active || observer.self_launched || !mpi.world)
        return false;
    int (*get_rank)(Word, int *) = symbol_through(mpi.library, "PMPI_Comm_rank");
    int rank;
    return get_rank && get_rank(communicator, &rank) == 0 && rank == (int)root &&
           access(ENV_PROGRAM, X_OK) == 0;
}

typedef int ProcessSpec(char *command, char **arguments, Word count, Word info, Word root,
                        Word communicator, Word children, Word errors);
typedef int SpawnMultiple(int count, char **commands, char ***arguments, Word counts, Word infos,
                          Word root, Word communicator, Word children, Word errors);

static int spawn(ProcessSpec *next, char *command, char **arguments, Word count, Word info,
                 Word root, Word communicator, Word children, Word errors)
{
    if (!next)
        return MPI_ABSENT;
    char **words = needs_env(root, communicator) ? observed_arguments(command, arguments) : NULL;
    int status = next(words ? ENV_PROGRAM : command, words ? words : arguments, count, info, root,
                      communicator, children, errors);
    free(words);
    return status;
}

static int spawn_multiple(SpawnMultiple *next, int count, char **commands, char ***arguments,
                          Word counts, Word infos, Word root, Word communicator, Word children,
                          Word errors)
{
    enum { MAX_COMMANDS = 64 };
    char *programs[MAX_COMMANDS], **words[MAX_COMMANDS];
    if (!next)
        return MPI_ABSENT;
    bool observed = needs_env(root, communicator) && commands && count <= MAX_COMMANDS;
    int made = 0;
    for (; observed && made < count; made++) {
        programs[made] = ENV_PROGRAM;
        words[made] = observed_arguments(commands[made], arguments ? arguments[made] : NULL);
        observed = words[made] != NULL;
    }
    int status = next(count, observed ? programs : commands, observed ? words : arguments, counts,
                      infos, root, communicator, children, errors);
    while (made > 0)
        free(words[--made]);
    return status;
}

#define WRAP_SPAWN(name)                                                                           \
    __attribute__((visibility("default"))) ProcessSpec name;                                       \
    int name(char *a, char **b, Word c, Word d, Word e, Word f, Word g, Word h)                    \
    {                                                                                              \
        static void *cache;                                                                        \
        return spawn(next_definition(&cache, #name), a, b, c, d, e, f, g, h);                      \
    }

#define WRAP_SPAWN_MULTIPLE(name)                                                                  \
    __attribute__((visibility("default"))) SpawnMultiple name;                                     \
    int name(int a, char **b, char ***c, Word d, Word e, Word f, Word g, Word h, Word i)           \
    {                                                                                              \
        static void *cache;                                                                        \
        return spawn_multiple(next_definition(&cache, #name), a, b, c, d, e, f, g, h, i);          \
    }

WRAP_SPAWN(MPI_Comm_spawn)
WRAP_SPAWN(PMPI_Comm_spawn)
WRAP_SPAWN_MULTIPLE(MPI_Comm_spawn_multiple)
WRAP_SPAWN_MULTIPLE(PMPI_Comm_spawn_multiple)
