#include "runner/stacks/mpi_commands.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/strv.h"
#include "base/text.h"
#include "helpers/observer/protocol.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_DIGITS = 12 };

typedef struct {
    const char *name;
    const char *program;
} NamedProgram;

struct MpiCommands {
    Arena *arena;
    const Session *session;
    GArray *programs; /* NamedProgram */
    const char *folder_name;
    const char *shared;   /* may be NULL */
    GHashTable *written;  /* the folders that are known to be whole */
    bool in_image;        /* whose files can be looked at only while probing */
    const char *own_path; /* there, a PATH that needs no scripts, or NULL */
};

/* Finding the programs */

/* The names of a row mean the same, so one that the stack lacks must not reach another stack. */
static const char *const launcher_names[] = { "mpiexec", "mpirun", NULL };
static const char *const *const compiler_names[] = {
    WORDS("mpicc"),
    WORDS("mpicxx", "mpic++", "mpiCC"),
    WORDS("mpifort", "mpif90", "mpif77"),
};

static void add_row(MpiCommands *commands, Probing *probing, const char *const *names,
                    const char *neighbour, const char *stand_in)
{
    g_autofree const char **found = g_new0(const char *, g_strv_length((char **)names));
    for (size_t i = 0; names[i]; i++) {
        found[i] =
            arena_own(commands->arena,
                      probing_find_file(probing, WORDS("sibling", neighbour, names[i])), g_free);
        stand_in = stand_in ? stand_in : found[i];
    }
    for (size_t i = 0; stand_in && names[i]; i++) {
        NamedProgram named = { names[i], found[i] ? found[i] : stand_in };
        g_array_append_val(commands->programs, named);
    }
}

/* It may stand behind a program such as ccache. The caller frees it. */
static char *find_compiler_wrapper(const Probing *probing, char *const *compiler)
{
    for (; compiler && *compiler; compiler++)
        if (g_str_has_prefix(file_name_of(*compiler), "mpi"))
            return probing_find_file(probing, WORDS("program", *compiler));
    return NULL;
}

static bool image_needs_scripts(const MpiCommands *commands, const Probing *probing)
{
    for (guint i = 0; i < commands->programs->len; i++) {
        const NamedProgram *named = &g_array_index(commands->programs, NamedProgram, i);
        g_autofree char *found = probing_find_file(probing, WORDS("program", named->name));
        if (g_strcmp0(found, named->program) != 0)
            return true;
    }
    return false;
}

/* A build's key holds its PATH, so a replaced compiler has to give another name. */
static const char *name_folder(const MpiCommands *commands)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < commands->programs->len; i++) {
        const NamedProgram *named = &g_array_index(commands->programs, NamedProgram, i);
        struct stat status = { 0 };
        if (!commands->in_image)
            stat(named->program, &status);
        g_string_append_printf(text, "%s %s %lld %lld\n", named->name, named->program,
                               (long long)status.st_size, (long long)status.st_mtime);
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return arena_printf(commands->arena, "mpi-%.*s", NAME_DIGITS, digest);
}

MpiCommands *mpi_commands_find(Probing *probing, char *const *compiler)
{
    Arena *arena = probing->arena;
    MpiCommands *commands = arena_new0(arena, MpiCommands);
    *commands = (MpiCommands){
        .arena = arena,
        .session = probing->context->session,
        .programs = arena_own(arena, g_array_new(FALSE, FALSE, sizeof(NamedProgram)),
                              (GDestroyNotify)g_array_unref),
        .written = arena_table(arena),
        .in_image = probing->value->image != NULL,
    };
    const char *launcher = probing->stack->launcher_words[0];
    /* Any other launcher, such as srun, does not take the arguments of mpiexec. */
    add_row(commands, probing, launcher_names, launcher,
            mpi_family_of_launcher(file_name_of(launcher)) ? launcher : NULL);
    g_autofree char *wrapper = find_compiler_wrapper(probing, compiler);
    for (size_t i = 0; i < G_N_ELEMENTS(compiler_names); i++)
        add_row(commands, probing, compiler_names[i], wrapper ? wrapper : launcher, NULL);
    commands->folder_name = name_folder(commands);
    const char *path = g_environ_getenv(probing->environment->env, "PATH");
    if (commands->in_image && !image_needs_scripts(commands, probing))
        commands->own_path = arena_strdup(arena, text_or_empty(path));
    return commands;
}

const char *mpi_commands_program(const MpiCommands *commands, const char *name)
{
    for (guint i = 0; i < commands->programs->len; i++) {
        const NamedProgram *named = &g_array_index(commands->programs, NamedProgram, i);
        if (g_str_equal(named->name, name))
            return named->program;
    }
    return NULL;
}

/* Writing the scripts */

/* Not a link, since these programs find their other parts by the path under which they are called.
 * The program may itself be a script that calls the plain name. So at the second call the folder
 * leaves PATH, which ends that circle. */
static char *script_text(const char *folder, const char *program)
{
    GString *text = g_string_new("#!/bin/sh\nrankgrid_dir=");
    shell_append_word(text, folder);
    g_string_append(text, "\nif [ \"${RANKGRID_MPI_COMMAND-}\" = \"$0\" ]; then\n"
                          "    PATH=${PATH%%\"$rankgrid_dir\":*}${PATH#*\"$rankgrid_dir\":}\n"
                          "fi\n"
                          "RANKGRID_MPI_COMMAND=$0\n"
                          "export RANKGRID_MPI_COMMAND\n"
                          "exec ");
    shell_append_word(text, program);
    g_string_append(text, " \"$@\"\n");
    return g_string_free(text, FALSE);
}

bool mpi_commands_write_script(const char *folder, const char *name, const char *text,
                               GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *present = NULL;
    if (g_file_get_contents(path, &present, NULL, NULL) && g_str_equal(present, text) &&
        access(path, X_OK) == 0)
        return true;
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *draft = g_strconcat(folder, "/.", unique, NULL);
    if (!path_write_new(draft, text, error))
        return false;
    bool written =
        (chmod(draft, 0755) == 0 && rename(draft, path) == 0) || files_fail(error, "write", path);
    unlink(draft);
    return written;
}

static bool write_scripts(MpiCommands *commands, const char *folder, GError **error)
{
    if (g_hash_table_contains(commands->written, folder))
        return true;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return files_fail(error, "make", folder);
    for (guint i = 0; i < commands->programs->len; i++) {
        const NamedProgram *named = &g_array_index(commands->programs, NamedProgram, i);
        g_autofree char *text = script_text(folder, named->program);
        if (!mpi_commands_write_script(folder, named->name, text, error))
            return false;
    }
    g_hash_table_add(commands->written, arena_strdup(commands->arena, folder));
    return true;
}

/* Putting them on PATH */

static bool needs_scripts(const MpiCommands *commands, char **env)
{
    if (commands->in_image)
        return g_strcmp0(commands->own_path, text_or_empty(g_environ_getenv(env, "PATH"))) != 0;
    for (guint i = 0; i < commands->programs->len; i++) {
        const NamedProgram *named = &g_array_index(commands->programs, NamedProgram, i);
        g_autofree char *found = path_find_program(env, named->name);
        if (!found || !path_is_same(found, named->program))
            return true;
    }
    return false;
}

/* It ends in bin, since CMake looks for the compilers in the bin of mpiexec's prefix. */
static char *choose_folder(const MpiCommands *commands, const char *shared)
{
    const Session *session = commands->session;
    g_autofree char *cache = g_build_filename(session->cache_dir, "commands", NULL);
    /* An entry of PATH cannot hold a colon. */
    const char *root = shared && !strchr(shared, ':') ? shared
                       : !strchr(cache, ':')          ? cache
                                                      : session->scratch;
    return g_build_filename(root, commands->folder_name, "bin", NULL);
}

bool mpi_commands_enter(MpiCommands *commands, Environment *environment, GError **error)
{
    const char *shared = environment->cell->test ? commands->shared : NULL;
    if (commands->programs->len == 0 || (!shared && !needs_scripts(commands, environment->env)))
        return true;
    g_autofree char *folder = choose_folder(commands, shared);
    if (!write_scripts(commands, folder, error))
        return false;
    const char *rest = g_environ_getenv(environment->env, "PATH");
    g_autofree char *path = g_strconcat(folder, ":", rest && *rest ? rest : "/usr/bin:/bin", NULL);
    environment_export(environment, "PATH", path);
    return true;
}

void mpi_commands_share(MpiCommands *commands, const char *shared)
{
    if (g_strcmp0(commands->shared, shared) != 0)
        commands->shared = arena_strdup(commands->arena, shared);
}
