#include "runner/commands/start/linked_stack.h"

#include "base/paths.h"
#include "base/strv.h"
#include "helpers/image_probe/mpi_installs.h"
#include "runner/stacks/environment/probe.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

enum { MOST_WORDS_TRIED = 32, FIRST_LINE_BYTES = 256 };

static const char mpi4py_maps[] = "import mpi4py; mpi4py.rc.initialize = False; import mpi4py.MPI; "
                                  "print(open('/proc/self/maps').read())";

/* In ldd's lines, or in those of /proc/self/maps. */
static char *library_in(const char *listing)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("\\s((/.*/)?libmpi(ch|_abi)?\\.so[.0-9]*)( \\(|$| => not found)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, listing, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* The command that lists the program's libraries, or NULL if it is a script of another kind. */
static GStrv listing_command(const char *path)
{
    char line[FIRST_LINE_BYTES] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    bool has_line = fgets(line, sizeof line, file);
    fclose(file);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) interpreter = NULL;
    if (g_regex_match_simple("^python[0-9.]*$", name, G_REGEX_RAW, 0))
        strv_add(words, path, "-c", mpi4py_maps, NULL);
    else if (has_line && g_str_has_prefix(line, ELFMAG))
        strv_add(words, "ldd", path, NULL);
    else if (g_str_has_prefix(line, "#!") && strstr(line, "python") &&
             g_shell_parse_argv(line + strlen("#!"), NULL, &interpreter, NULL))
        strv_add_all(words, interpreter);
    if (interpreter)
        strv_add(words, "-c", mpi4py_maps, NULL);
    return words->len > 0 ? strv_from_array(g_steal_pointer(&words)) : NULL;
}

static char *find_program(const char *word)
{
    g_autofree char *here = g_build_filename(".", word, NULL);
    char *found = g_find_program_in_path(word);
    return found ? found : g_find_program_in_path(here);
}

char *linked_library(const Session *session, char *const *command)
{
    for (size_t i = 0; command[i] && i < MOST_WORDS_TRIED; i++) {
        g_autofree char *path = find_program(command[i]);
        g_auto(GStrv) argv = path ? listing_command(path) : NULL;
        g_autoptr(Subprocess) probe =
            argv ? probe_run(session, (SubprocessSpec){ argv, session->environment }) : NULL;
        char *library = probe ? library_in(probe->out->str) : NULL;
        if (library)
            return library;
    }
    return NULL;
}

/* PREFIX/bin's for PREFIX/lib/libmpi.so. In /usr that may belong to any of several stacks. */
static char *launcher_beside(const char *library)
{
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *above = g_build_filename(folder, "..", NULL);
    g_autofree char *prefix = path_real_or_given(above);
    g_autofree char *bin = g_build_filename(prefix, "bin", NULL);
    return path_is_same(bin, "/usr/bin") || path_is_same(bin, "/bin")
               ? NULL
               : mpi_install_first_launcher((char *const[]){ bin, NULL });
}

static Json *axis_of_prefix(const char *launcher)
{
    g_autofree char *bin = g_path_get_dirname(launcher);
    g_autofree char *prefix = g_path_get_dirname(bin);
    g_autofree char *name = g_path_get_basename(prefix);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_');
    return json_pack("{s{s[o]}}", name, "launcher", json_new_text(launcher));
}

Json *linked_stack_axis(const Session *session, const char *library)
{
    g_autofree char *launcher =
        library ? launcher_beside(library) : path_find_program(session->environment, "mpiexec");
    g_autoptr(GPtrArray) installs = mpi_installs_find(session->environment);
    for (guint i = 0; launcher && i < installs->len; i++) {
        const MpiInstall *install = installs->pdata[i];
        if (path_is_same(install->launcher, launcher))
            return json_pack("[s]", install->name);
    }
    if (library)
        return launcher ? axis_of_prefix(launcher) : json_string("auto");
    return installs->len > 0 ? json_pack("[s]", ((const MpiInstall *)installs->pdata[0])->name)
                             : json_string("auto");
}

const Value *linked_stack_value(const Suite *suite, const char *library)
{
    const GPtrArray *values = suite_axis(suite, "mpi")->values;
    for (guint i = 0; i < values->len; i++) {
        const Value *value = values->pdata[i];
        const char *own = facts_text(value->facts, "mpi.library");
        if (own && path_is_same(own, library))
            return value;
    }
    return NULL;
}
