#include "runner/cell/folders.h"

#include "reports/files.h"
#include "runner/output_folder.h"
#include "runner/supervisor/remove_tree.h"

#include <sys/stat.h>
#include <unistd.h>

/* Other hosts cache the names of a shared file system, and could miss a renaming. */
static bool is_seen_elsewhere(const Booking *booking)
{
    return booking->stacks->hosts != NULL;
}

bool folders_make(Recipe *recipe, GError **error)
{
    const Booking *booking = recipe->booking;
    Session *session = booking->stacks->session;
    SpareFolders *cells = is_seen_elsewhere(booking) ? &(SpareFolders){ 0 } : &session->spare_cells;
    g_autofree char *name = output_folder_name(booking->id);
    recipe->folder = g_build_filename(CELLS_FOLDER, name, NULL);
    g_autofree char *folder = g_build_filename(booking->out_dir, recipe->folder, NULL);
    recipe->work_dir = g_build_filename(folder, "work", NULL);
    /* An interrupted attempt may have left its files. */
    if (!remove_tree(folder) || !spare_folders_make(cells, folder, "work", 0777))
        return files_fail(error, "make", recipe->work_dir);
    recipe->scratch = session_name_scratch(session);
    recipe->socket_path = g_build_filename(recipe->scratch, "ranks", NULL);
    return spare_folders_make(&session->spare_scratches, recipe->scratch, "tmp", S_IRWXU) ||
           files_fail(error, "make", recipe->scratch);
}

/* Without its scratch folder the cell was abandoned, and its processes may still be there. */
void folders_release(const Recipe *recipe)
{
    Session *session = recipe->booking->stacks->session;
    bool reusable = recipe->scratch && !is_seen_elsewhere(recipe->booking);
    if (recipe->scratch && !(reusable && spare_folders_keep(&session->spare_scratches,
                                                            recipe->scratch, "tmp", LEFTOVERS_GO)))
        remove_tree(recipe->scratch);
    g_autofree char *folder = g_path_get_dirname(recipe->work_dir);
    if (!(reusable && spare_folders_keep(&session->spare_cells, folder, "work", LEFTOVERS_STAY)) &&
        rmdir(recipe->work_dir) == 0)
        rmdir(folder);
}
