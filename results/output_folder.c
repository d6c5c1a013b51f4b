#include "results/output_folder.h"

#include "base/files.h"
#include "base/remove_tree.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_NAME = 160 };

/* The reports come first, so that a stale one never outlives the logs that it points to. */
static const char *const our_entries[] = {
    JUNIT_FILE,    JUNIT_FILE PARTIAL_SUFFIX,
    RESULTS_FILE,  RESULTS_FILE PARTIAL_SUFFIX,
    PAGE_FILE,     PAGE_FILE PARTIAL_SUFFIX,
    SUITE_FILE,    CELLS_FOLDER,
    BUILDS_FOLDER, EXPLAIN_FOLDER,
    BATCH_FOLDER,
};

/* An empty journal is what a run leaves that was killed, or met a full disk, at its very start. */
static bool is_harmless(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    struct stat status;
    return g_str_equal(name, JOURNAL_FILE) && lstat(path, &status) == 0 && status.st_size == 0;
}

Journal *output_folder_open(const char *dir, GError **error)
{
    g_autoptr(GDir) entries =
        g_mkdir_with_parents(dir, 0777) == 0 ? g_dir_open(dir, 0, NULL) : NULL;
    if (!entries) {
        files_fail(error, "make the output folder", dir);
        return NULL;
    }
    bool ours = journal_is_in(dir);
    for (const char *name; !ours && (name = g_dir_read_name(entries));) {
        if (!is_harmless(dir, name)) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                        "%s holds files that are not rankgrid's, such as '%s'; choose another "
                        "folder with --out",
                        dir, name);
            return NULL;
        }
    }
    return journal_open(dir, error);
}

bool output_folder_clear(const char *dir, Journal *journal, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(our_entries); i++) {
        g_autofree char *path = g_build_filename(dir, our_entries[i], NULL);
        if (!remove_tree(path))
            return files_fail(error, "remove", path);
    }
    return journal_empty(journal, error);
}

bool output_folder_make(const char *dir, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    struct stat status;
    if (mkdir(path, 0777) == 0 ||
        (errno == EEXIST && lstat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return true;
    return files_fail(error, "make the folder", path);
}

/* A colon would split PATH-like lists, and some CI systems refuse it in an artifact's name. */
char *output_folder_name(const char *id)
{
    g_autofree char *name = g_strdelimit(g_strdup(id), ":", ',');
    if (strlen(name) <= LONGEST_NAME && name[0] != '.')
        return g_steal_pointer(&name);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id, -1);
    return g_strdup_printf("%.12s,%.*s", hash, LONGEST_NAME, name);
}

int output_folder_status(const GError *error)
{
    bool chosen_badly = error->domain != G_FILE_ERROR || error->code == G_FILE_ERROR_EXIST ||
                        error->code == G_FILE_ERROR_NOTDIR;
    return chosen_badly ? STATUS_USAGE : STATUS_INCOMPLETE;
}
