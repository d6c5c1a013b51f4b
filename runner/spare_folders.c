#include "runner/spare_folders.h"

#include "runner/supervisor/remove_tree.h"

#include <stdio.h>
#include <sys/stat.h>

bool spare_folders_make(SpareFolders *spares, const char *path, const char *inner, mode_t mode)
{
    g_autofree char *spare = g_queue_pop_head(&spares->paths);
    if (spare && rename(spare, path) == 0)
        return true;
    if (spare)
        remove_tree(spare);
    g_autofree char *whole = g_build_filename(path, inner, NULL);
    struct stat status;
    if (g_mkdir_with_parents(whole, (int)mode) != 0 || lstat(whole, &status) != 0)
        return false;
    spares->fresh_mode = status.st_mode;
    spares->device = status.st_dev;
    return true;
}

static bool holds_only(const SpareFolders *spares, const char *path, const char *name,
                       Leftovers leftovers)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        if (!g_strcmp0(entry, name))
            continue;
        g_autofree char *other = g_build_filename(path, entry, NULL);
        if (leftovers == LEFTOVERS_STAY || !remove_tree_on(other, spares->device))
            return false;
    }
    return entries != NULL;
}

bool spare_folders_keep(SpareFolders *spares, const char *path, const char *inner,
                        Leftovers leftovers)
{
    g_autofree char *whole = g_build_filename(path, inner, NULL);
    struct stat status;
    if (lstat(whole, &status) != 0 || status.st_mode != spares->fresh_mode ||
        status.st_dev != spares->device || !holds_only(spares, path, inner, leftovers) ||
        !holds_only(spares, whole, NULL, leftovers))
        return false;
    g_autofree char *parent = g_path_get_dirname(path);
    /* No cell's folder begins with an @. */
    g_autofree char *spare = g_strdup_printf("%s/@spare%u", parent, ++spares->kept);
    if (rename(path, spare) != 0)
        return false;
    g_queue_push_head(&spares->paths, g_steal_pointer(&spare));
    return true;
}

void spare_folders_remove(SpareFolders *spares)
{
    for (char *spare; (spare = g_queue_pop_head(&spares->paths)); g_free(spare))
        remove_tree(spare);
}
