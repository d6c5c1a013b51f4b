#include "runner/stacks/mpi_wrappers.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/strv.h"
#include "helpers/image_probe/mpi_installs.h"
#include "runner/stacks/mpi_commands.h"

#include <errno.h>
#include <unistd.h>

static const struct {
    const char *name, *compiler, *bindings;
    bool is_fortran;
} wrappers[] = {
    { "mpicc", "cc" },
    { "mpicxx", "c++", "-lmpicxx" },
    { "mpifort", "gfortran", "-lmpifort", .is_fortran = true },
};

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *prefix_of(const char *launcher)
{
    g_autofree char *real = path_real_or_given(launcher), *bin = g_path_get_dirname(real);
    return g_path_get_dirname(bin);
}

/* Beside Hydra, this name of the library stands for MPICH's binary interface. */
static char *find_libraries(const char *prefix)
{
    for (const char *const *place = WORDS("lib", "lib/release"); *place; place++) {
        g_autofree char *folder = g_build_filename(prefix, *place, NULL);
        if (has_file(prefix, "bin/mpiexec.hydra") && has_file(folder, "libmpi.so.12") &&
            has_file(folder, "libmpi.so"))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

/* The stack's own, those of Debian's and Red Hat's MPICH, or those of another on PATH. */
static char *find_headers(const Session *session, const char *prefix)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(places, g_build_filename(prefix, "include", NULL));
    strv_add(places, "/usr/include/*/mpich", "/usr/include/mpich*", NULL);
    g_autoptr(GPtrArray) installs = mpi_installs_find(session->environment);
    for (guint i = 0; i < installs->len; i++) {
        const MpiInstall *install = installs->pdata[i];
        g_autofree char *other = prefix_of(install->launcher);
        if (g_str_has_prefix(install->name, "mpich"))
            g_ptr_array_add(places, g_build_filename(other, "include", NULL));
    }
    for (guint i = 0; i < places->len; i++) {
        g_auto(GStrv) folders = path_matches(places->pdata[i]);
        for (char **folder = folders; *folder; folder++)
            if (has_file(*folder, "mpi.h"))
                return g_strdup(*folder);
    }
    return NULL;
}

/* MPICH's binary interface leaves out the module mpi_f08. A program would link with another
 * library's, and then pass it wrong arguments. So Fortran is shown all but that. */
static bool link_fortran_headers(const char *headers, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return files_fail(error, "make", folder);
    g_autoptr(GDir) dir = g_dir_open(headers, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *target = g_build_filename(headers, name, NULL);
        g_autofree char *link = g_build_filename(folder, name, NULL);
        if (!strstr(name, "mpi_f08") && symlink(target, link) != 0 && errno != EEXIST)
            return files_fail(error, "make", link);
    }
    return dir != NULL;
}

/* CMake and Meson learn the options from -show. */
static char *script_text(size_t wrapper, const char *headers, const char *libraries)
{
    g_autofree char *include = g_strconcat("-I", headers, NULL);
    g_autofree char *search = g_strconcat("-L", libraries, NULL);
    g_autofree char *run_path = g_strconcat("-Wl,-rpath,", libraries, NULL);
    const char *bindings = wrappers[wrapper].bindings;
    g_autofree char *compile = shell_join(WORDS(wrappers[wrapper].compiler, include));
    g_autofree char *link = shell_join(
        WORDS(search, run_path, bindings ? bindings : "-lmpi", bindings ? "-lmpi" : NULL));
    return g_strdup_printf("#!/bin/sh\n"
                           "for word; do\n"
                           "    case $word in\n"
                           "    -show) exec echo %s %s ;;\n"
                           "    -c | -E | -S) exec %s \"$@\" ;;\n"
                           "    esac\n"
                           "done\n"
                           "exec %s \"$@\" %s\n",
                           compile, link, compile, compile, link);
}

char *mpi_wrappers_make(const Session *session, const char *launcher, GError **error)
{
    g_autofree char *prefix = prefix_of(launcher), *libraries = find_libraries(prefix);
    g_autofree char *headers = libraries ? find_headers(session, prefix) : NULL;
    if (!headers) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT, NO_MPICC "%s",
                    libraries ? ", or install MPICH's headers (Debian: libmpich-dev)" : "");
        return NULL;
    }
    g_autofree char *both = g_strconcat(headers, "\n", libraries, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    g_autofree char *top =
        g_strdup_printf("%s/commands/wrappers-%.12s", session->cache_dir, digest);
    g_autofree char *folder = g_build_filename(top, "bin", NULL);
    g_autofree char *fortran = g_build_filename(top, "fortran", NULL);
    if (!link_fortran_headers(headers, fortran, error))
        return NULL;
    if (g_mkdir_with_parents(folder, 0777) != 0) {
        files_fail(error, "make", folder);
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        g_autofree char *text =
            script_text(i, wrappers[i].is_fortran ? fortran : headers, libraries);
        if (!mpi_commands_write_script(folder, wrappers[i].name, text, error))
            return NULL;
    }
    return g_build_filename(folder, wrappers[0].name, NULL);
}
