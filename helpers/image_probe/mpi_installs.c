#include "helpers/image_probe/mpi_installs.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char unlisted_dirs[] = "/usr/lib64/openmpi/bin:/usr/lib64/mpich/bin";

/* Debian's names come first: its plain mpirun and mpicc are switched separately, and may belong to
 * different stacks. */
static const char *const launcher_names[] = { "mpirun.openmpi", "mpiexec.mpich", "mpiexec",
                                              "mpirun" };

/* A family is known by a file that only it installs. Those derived from MPICH come before it. */
static const struct {
    const char *marker;
    const char *family;
} families[] = {
    { "impi_info", "intelmpi" },
    { "mpiname", "mvapich" },
    { "../lib/pkgconfig/mvapich.pc", "mvapich" },
    { "orterun", "openmpi" },
    { "ompi_info", "openmpi" },
    { "mpiexec.hydra", "mpich" },
};

static void install_free(void *data)
{
    MpiInstall *install = data;
    g_free(install->name);
    g_free(install->launcher);
    g_free(install);
}

static char *program_in(const char *dir, const char *name, const char *suffix)
{
    g_autofree char *path = g_strconcat(dir, "/", name, suffix, NULL);
    return access(path, X_OK) == 0 ? g_steal_pointer(&path) : NULL;
}

char *mpi_install_sibling(const char *program, const char *name)
{
    g_autofree char *dir = g_path_get_dirname(program);
    g_autofree char *base = g_path_get_basename(program);
    return g_str_has_prefix(base, "mpi") ? program_in(dir, name, base + strcspn(base, ".")) : NULL;
}

char *mpi_install_first_launcher(char *const *dirs)
{
    char *launcher = NULL;
    for (; *dirs; dirs++)
        for (size_t i = 0; !launcher && i < G_N_ELEMENTS(launcher_names); i++)
            launcher = program_in(*dirs, launcher_names[i], "");
    return launcher;
}

static const char *family_of(const char *real_launcher)
{
    g_autofree char *dir = g_path_get_dirname(real_launcher);
    /* In /usr/bin both families have their markers, so the launcher's own name counts too. */
    bool hydra = strstr(real_launcher + strlen(dir), "hydra") != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autofree char *marker = g_build_filename(dir, families[i].marker, NULL);
        if (access(marker, F_OK) == 0 && !(hydra && g_str_equal(families[i].family, "openmpi")))
            return families[i].family;
    }
    return "mpi";
}

static unsigned count_named(const GPtrArray *installs, const char *name)
{
    unsigned count = 0;
    for (guint i = 0; i < installs->len; i++)
        count += g_str_equal(((const MpiInstall *)installs->pdata[i])->name, name);
    return count;
}

/* By place and not by the order of PATH, so that a name means the same stack on every run. */
static char *distinct_name(const GPtrArray *installs, const MpiInstall *install, bool by_hash)
{
    g_autofree char *bin = g_path_get_dirname(install->launcher);
    if (count_named(installs, install->name) == 1 || g_str_equal(bin, "/usr/bin"))
        return g_strdup(install->name);
    g_autofree char *prefix = g_path_get_dirname(bin);
    g_autofree char *base = g_path_get_basename(prefix);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, install->launcher, -1);
    if (by_hash || !g_utf8_validate(base, -1, NULL))
        return g_strdup_printf("%s-%.6s", install->name, hash);
    return g_str_has_prefix(base, install->name) && !g_str_equal(base, install->name)
               ? g_steal_pointer(&base)
               : g_strdup_printf("%s-%s", install->name, base);
}

static void make_names_distinct(GPtrArray *installs, bool by_hash)
{
    g_autofree char **names = g_new0(char *, installs->len + 1);
    for (guint i = 0; i < installs->len; i++)
        names[i] = distinct_name(installs, installs->pdata[i], by_hash);
    for (guint i = 0; i < installs->len; i++) {
        MpiInstall *install = installs->pdata[i];
        g_free(install->name);
        install->name = names[i];
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(const MpiInstall *const *)a)->name, (*(const MpiInstall *const *)b)->name);
}

static void add_from_dir(GPtrArray *installs, GHashTable *seen, const char *dir)
{
    g_autofree char *real_dir = g_path_is_absolute(dir) ? realpath(dir, NULL) : NULL;
    for (size_t i = 0; real_dir && i < G_N_ELEMENTS(launcher_names); i++) {
        g_autofree char *launcher = program_in(real_dir, launcher_names[i], "");
        g_autofree char *real = launcher ? realpath(launcher, NULL) : NULL;
        if (!real || !g_hash_table_add(seen, g_strdup(real)))
            continue;
        /* A stack's mpirun is often a script around its mpiexec. */
        const char *family = family_of(real);
        if (!g_hash_table_add(seen, g_strconcat(real_dir, ":", family, NULL)))
            continue;
        MpiInstall *install = g_new0(MpiInstall, 1);
        *install = (MpiInstall){ g_strdup(family), g_steal_pointer(&launcher) };
        g_ptr_array_add(installs, install);
    }
}

GPtrArray *mpi_installs_find(char **environment)
{
    GPtrArray *installs = g_ptr_array_new_with_free_func(install_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *search =
        g_strjoin(":", unlisted_dirs, g_environ_getenv(environment, "PATH"), NULL);
    g_auto(GStrv) dirs = g_strsplit(search, ":", -1);
    for (char **dir = dirs; *dir; dir++)
        add_from_dir(installs, seen, *dir);
    make_names_distinct(installs, false);
    make_names_distinct(installs, true);
    g_ptr_array_sort(installs, compare_names);
    return installs;
}
