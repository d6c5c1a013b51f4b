#include "runner/commands/bisect/work_tree.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/strv.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder */

/* A lock may not show on another host. */
static char *lock_path(const char *folder)
{
    return g_strdup_printf("%s/owner-%s", folder, g_get_host_name());
}

static void remove_abandoned(const char *parent)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        g_autofree char *path = lock_path(folder);
        int lock = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
        if (lock < 0)
            continue;
        bool abandoned = flock(lock, LOCK_EX | LOCK_NB) == 0;
        close(lock);
        if (abandoned)
            remove_tree(folder);
    }
}

static bool make_folder(WorkTree *tree, GError **error)
{
    g_autofree char *parent = session_cache(tree->git->session, "bisect");
    remove_abandoned(parent);
    g_autofree char *folder = g_build_filename(parent, "XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return files_fail(error, "make a folder in", parent);
    tree->folder = g_steal_pointer(&folder);
    /* The file gets its name only once it is locked. */
    g_autofree char *path = lock_path(tree->folder);
    g_autofree char *partial = g_strconcat(path, PARTIAL_SUFFIX, NULL);
    tree->lock = open(partial, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (tree->lock >= 0 && flock(tree->lock, LOCK_EX | LOCK_NB) == 0)
        rename(partial, path);
    /* A build may go by the folder's name, and a signature by the spaces in a message's paths. */
    tree->top = g_build_filename(tree->folder, "tree", tree->source, NULL);
    return true;
}

/* The clone */

/* Where a repository keeps that part, which need not exist. */
static char *git_path(const Git *git, const char *repository, const char *part, GError **error)
{
    g_autofree char *path =
        git_text(git, repository, WORDS("rev-parse", "--git-path", part), error);
    return path ? path_below(repository, path) : NULL;
}

/* A partial clone fetches from its remotes, and submodules have addresses relative to them. */
static bool copy_settings(const WorkTree *tree, GError **error)
{
    g_auto(GStrv) settings =
        git_list(tree->git, tree->source,
                 WORDS("config", "--local", "-z", "--get-regexp",
                       "^(remote|url|filter)\\.|^core\\.(autocrlf|eol)$|^extensions.partialclone$"),
                 '\0', NULL);
    for (char **setting = settings; setting && *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "\n", 2);
        if (!git_do(tree->git, tree->top,
                    WORDS("config", "--add", parts[0], parts[1] ? parts[1] : "true"), error))
            return false;
    }
    return true;
}

static bool clone_source(const WorkTree *tree, GError **error)
{
    g_autofree char *objects = git_path(tree->git, tree->source, "objects", error);
    g_autofree char *alternates = g_build_filename(tree->top, ".git/objects/info/alternates", NULL);
    /* --shared has no effect on a shallow repository, so the objects are named here too. */
    return objects &&
           git_do(tree->git, tree->folder,
                  WORDS("clone", "--quiet", "--shared", "--no-checkout",
                        "--template=", "--origin=rankgrid-source", tree->source, tree->top),
                  error) &&
           g_file_set_contents(alternates, objects, -1, error) &&
           git_do(tree->git, tree->top,
                  WORDS("config", "--remove-section", "remote.rankgrid-source"), error) &&
           copy_settings(tree, error);
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

WorkTree *work_tree_new(const Git *git, const char *source, GError **error)
{
    WorkTree *tree = g_new(WorkTree, 1);
    *tree = (WorkTree){ git, source, .lock = -1, .submodules = new_table() };
    if (!make_folder(tree, error) || !clone_source(tree, error))
        g_clear_pointer(&tree, work_tree_free);
    return tree;
}

void work_tree_free(WorkTree *tree)
{
    /* First, since NFS keeps a file that is open. */
    if (tree->lock >= 0)
        close(tree->lock);
    if (tree->folder) {
        g_autofree char *parent = g_path_get_dirname(tree->folder);
        remove_tree(tree->folder);
        rmdir(parent);
    }
    g_hash_table_unref(tree->submodules);
    g_free(tree->folder);
    g_free(tree->top);
    g_free(tree);
}

/* Submodules */

/* A repository here, and the same one among the user's. */
typedef struct {
    const char *top;
    const char *users_top;        /* which need not exist */
    const char *users_repository; /* NULL if the user has none */
} Owner;

/* The user's copy may have commits that were never pushed, and needs no network. */
static char *find_users_copy(const Git *git, const Owner *owner, const char *name, const char *path)
{
    g_autofree char *top = g_build_filename(owner->users_top, path, NULL);
    g_autofree char *mark = g_build_filename(top, ".git", NULL);
    if (access(mark, F_OK) == 0)
        return g_steal_pointer(&top);
    g_autofree char *part = g_build_filename("modules", name, NULL);
    g_autofree char *kept =
        owner->users_repository ? git_path(git, owner->users_repository, part, NULL) : NULL;
    return kept && g_file_test(kept, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&kept) : NULL;
}

static bool is_empty_folder(const char *path)
{
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    return entries && !g_dir_read_name(entries);
}

static bool update_submodule(const Git *git, const char *top, const char *name, const char *path,
                             const char *copy, GError **error)
{
    g_autofree char *key = g_strconcat("submodule.", name, ".url", NULL);
    if (copy && git_do(git, top, WORDS("config", key, copy), NULL) &&
        git_do(git, top,
               WORDS("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--force",
                     "--checkout", "--", path),
               NULL))
        return true;
    return git_do(git, top, WORDS("submodule", "sync", "--", path), error) &&
           git_do(git, top,
                  WORDS("submodule", "update", "--init", "--force", "--checkout", "--", path),
                  error);
}

/* .gitmodules may still list one that is gone. */
static bool is_submodule(const Git *git, const char *top, const char *path)
{
    g_autofree char *entry = git_text(git, top, WORDS("ls-tree", "HEAD", "--", path), NULL);
    return entry && g_str_has_prefix(entry, "160000 ");
}

static bool check_out_submodules(WorkTree *tree, const Owner *owner, GHashTable *earlier,
                                 GError **error)
{
    g_autofree char *list = g_build_filename(owner->top, ".gitmodules", NULL);
    g_auto(GStrv) entries =
        access(list, F_OK) == 0
            ? git_list(tree->git, owner->top,
                       WORDS("config", "-f", list, "-z", "--get-regexp", "^submodule\\..*\\.path$"),
                       '\0', NULL)
            : NULL;
    for (char **entry = entries; entry && *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry + strlen("submodule."), ".path\n", 2);
        const char *name = parts[0], *path = parts[1];
        if (!path || !is_submodule(tree->git, owner->top, path))
            continue;
        g_autofree char *top = g_build_filename(owner->top, path, NULL);
        g_autofree char *users_top = g_build_filename(owner->users_top, path, NULL);
        /* The user does without it. */
        if (is_empty_folder(users_top))
            continue;
        /* A build may have left files where this was a plain folder. */
        if (!g_hash_table_remove(earlier, top) && path_is_within(top, tree->top))
            remove_tree(top);
        g_hash_table_insert(tree->submodules, g_strdup(top), g_strdup(owner->top));
        g_autofree char *copy = find_users_copy(tree->git, owner, name, path);
        if (!update_submodule(tree->git, owner->top, name, path, copy, error) ||
            !check_out_submodules(tree, &(Owner){ top, users_top, copy }, earlier, error))
            return false;
    }
    return true;
}

/* Git leaves the files of a submodule that the commit does not have. */
static void remove_submodules(const WorkTree *tree, GHashTable *gone)
{
    GHashTableIter all;
    void *top, *owner;
    for (g_hash_table_iter_init(&all, gone); g_hash_table_iter_next(&all, &top, &owner);) {
        if (path_is_within(top, tree->top))
            remove_tree(top);
        git_do(tree->git, owner, WORDS("checkout", "--quiet", "--force", "HEAD"), NULL);
    }
}

bool work_tree_check_out(WorkTree *tree, const char *commit, bool afresh, GError **error)
{
    g_autoptr(GHashTable) earlier = tree->submodules;
    tree->submodules = new_table();
    if (afresh) {
        remove_submodules(tree, earlier);
        g_hash_table_remove_all(earlier);
    }
    bool done = git_do(tree->git, tree->top,
                       WORDS("checkout", "--quiet", "--force", "--detach", commit), error) &&
                (!afresh || git_do(tree->git, tree->top, WORDS("clean", "-qffdx"), error)) &&
                check_out_submodules(tree, &(Owner){ tree->top, tree->source, tree->source },
                                     earlier, error);
    remove_submodules(tree, earlier);
    return done;
}
