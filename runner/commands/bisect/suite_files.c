#include "runner/commands/bisect/suite_files.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "results/output_folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_UNNAMED_BYTES = 16 << 20,
    /* The year 2000. If a copy is something that the user's build made, make will make it again. */
    TIME_OF_COPIES = 946684800,
};

/* Apart from `added`, the paths are those in the user's checkout. */
struct SuiteFiles {
    const WorkTree *tree;
    GHashTable *tracked; /* with the folders that hold them */
    GPtrArray *named;    /* a folder comes before what is in it */
    GPtrArray *untracked;
    GPtrArray *added;
};

static char *in_tree(const SuiteFiles *files, const char *path)
{
    return g_strconcat(files->tree->top, path + strlen(files->tree->source), NULL);
}

static bool list_tracked(SuiteFiles *files, GError **error)
{
    const char *source = files->tree->source;
    g_auto(GStrv) paths = git_list(files->tree->git, source,
                                   WORDS("ls-files", "-z", "--recurse-submodules"), '\0', error);
    g_hash_table_add(files->tracked, g_strdup(source));
    for (char **relative = paths; relative && *relative; relative++) {
        g_autofree char *path = g_build_filename(source, *relative, NULL);
        while (*path && g_hash_table_add(files->tracked, g_strdup(path)))
            *strrchr(path, '/') = '\0';
    }
    return paths != NULL;
}

static bool list_untracked(SuiteFiles *files, const char *suite_dir, GError **error)
{
    g_auto(GStrv) paths = git_list(
        files->tree->git, suite_dir,
        WORDS("ls-files", "-z", "--others", "--exclude-standard", "--directory"), '\0', error);
    for (char **relative = paths; relative && *relative; relative++) {
        if (g_str_has_suffix(*relative, "/"))
            *strrchr(*relative, '/') = '\0';
        g_ptr_array_add(files->untracked, g_str_equal(*relative, ".")
                                              ? g_strdup(suite_dir)
                                              : g_build_filename(suite_dir, *relative, NULL));
    }
    return paths != NULL;
}

/* Where the word leads, without following a link at its end; NULL if there is nothing. */
static char *locate(const char *suite_dir, const char *word)
{
    g_autofree char *path = g_build_filename(suite_dir, word, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        return realpath(path, NULL);
    g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real = path_real_or_given(parent);
    return g_build_filename(real, name, NULL);
}

/* Any word may be a path from the suite's folder, unless it is a key or a variable. */
static void list_named(SuiteFiles *files, const char *suite_dir, const char *text)
{
    g_auto(GStrv) words = g_regex_split_simple(
        "\\$\\{[^}]*\\}|\\b\\w+:(?=\\s)|[\\s\"'=:,;<>|&()\\[\\]{}*\\\\]", text, G_REGEX_RAW, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(files->named, g_strdup(suite_dir));
    for (char **word = words; *word; word++) {
        g_autofree char *path = g_hash_table_add(seen, *word) ? locate(suite_dir, *word) : NULL;
        if (path && path_lies_in(path, files->tree->source))
            g_ptr_array_add(files->named, g_steal_pointer(&path));
    }
    g_ptr_array_sort(files->named, text_compare_items);
}

SuiteFiles *suite_files_new(const WorkTree *tree, const char *suite_dir, const char *text,
                            GError **error)
{
    SuiteFiles *files = g_new(SuiteFiles, 1);
    *files = (SuiteFiles){ tree, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func(g_free) };
    list_named(files, suite_dir, text);
    if (!list_tracked(files, error) || !list_untracked(files, suite_dir, error))
        g_clear_pointer(&files, suite_files_free);
    return files;
}

void suite_files_free(SuiteFiles *files)
{
    g_hash_table_unref(files->tracked);
    g_ptr_array_unref(files->named);
    g_ptr_array_unref(files->untracked);
    g_ptr_array_unref(files->added);
    g_free(files);
}

/* Copying */

/* What a run, a build or an installer filled belongs to one commit, and to its own place. */
static bool is_product(const SuiteFiles *files, const char *folder)
{
    for (const char *const *mark = WORDS(JOURNAL_FILE, "CMakeCache.txt", "build.ninja",
                                         "config.status", "pyvenv.cfg", "conda-meta");
         *mark; mark++) {
        g_autofree char *path = g_build_filename(folder, *mark, NULL);
        if (access(path, F_OK) == 0 && !g_hash_table_contains(files->tracked, folder))
            return true;
    }
    return path_lies_in(files->tree->folder, folder) || g_str_has_suffix(folder, "/__pycache__");
}

static bool copy_file(const char *from, const char *to, const struct stat *status, GError **error)
{
    const struct timespec times[] = { { TIME_OF_COPIES }, { TIME_OF_COPIES } };
    return files_copy(from, to, error) && ((chmod(to, status->st_mode & ACCESSPERMS) == 0 &&
                                            utimensat(AT_FDCWD, to, times, 0) == 0) ||
                                           files_fail(error, "write", to));
}

/* `to` does not exist, and its folder does. What the user cannot read, the run did not need. */
static bool copy(const SuiteFiles *files, const char *from, const char *to, bool is_named,
                 GError **error)
{
    struct stat status;
    if (lstat(from, &status) != 0 || g_str_has_suffix(from, "/.git") ||
        files->tree->git->interrupts->signal)
        return true;
    if (S_ISLNK(status.st_mode)) {
        g_autofree char *target = g_file_read_link(from, error);
        return target && (symlink(target, to) == 0 || files_fail(error, "write", to));
    }
    if (S_ISREG(status.st_mode))
        return (!is_named && status.st_size > LARGEST_UNNAMED_BYTES) || access(from, R_OK) != 0 ||
               copy_file(from, to, &status, error);
    g_autoptr(GDir) entries =
        S_ISDIR(status.st_mode) && !is_product(files, from) ? g_dir_open(from, 0, NULL) : NULL;
    if (entries && mkdir(to, 0777) != 0)
        return files_fail(error, "make", to);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *inner = g_build_filename(from, name, NULL);
        g_autofree char *place = g_build_filename(to, name, NULL);
        if (!copy(files, inner, place, is_named, error))
            return false;
    }
    return true;
}

static bool is_there(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool add_if_missing(SuiteFiles *files, const char *from, bool is_named, GError **error)
{
    g_autofree char *to = in_tree(files, from);
    if (is_there(to))
        return true;
    g_autofree char *outermost = g_strdup(to), *holder = g_path_get_dirname(to);
    g_autofree char *parent = g_strdup(holder);
    while (!is_there(holder)) {
        text_set(&outermost, holder);
        *strrchr(holder, '/') = '\0';
    }
    /* This commit has a file there, or a link that leads out of the tree. */
    if (!g_file_test(holder, G_FILE_TEST_IS_DIR) || !path_is_within(holder, files->tree->top))
        return true;
    g_ptr_array_add(files->added, g_steal_pointer(&outermost));
    return (g_mkdir_with_parents(parent, 0777) == 0 || files_fail(error, "make", parent)) &&
           copy(files, from, to, is_named, error);
}

bool suite_files_add(SuiteFiles *files, bool newer, GError **error)
{
    for (guint i = 0; i < files->named->len; i++)
        if ((newer || !g_hash_table_contains(files->tracked, files->named->pdata[i])) &&
            !add_if_missing(files, files->named->pdata[i], true, error))
            return false;
    for (guint i = 0; i < files->untracked->len; i++)
        if (!add_if_missing(files, files->untracked->pdata[i], false, error))
            return false;
    return true;
}

void suite_files_remove(SuiteFiles *files)
{
    for (guint i = 0; i < files->added->len; i++)
        remove_tree(files->added->pdata[i]);
    g_ptr_array_set_size(files->added, 0);
}

/* Such as $WORKSPACE, or a folder in $PYTHONPATH. */
GStrv suite_files_environment(const SuiteFiles *files, char **environment)
{
    GStrv changed = g_strdupv(environment);
    for (char **variable = environment; *variable; variable++) {
        g_auto(GStrv) sides = g_strsplit(*variable, "=", 2);
        if (!sides[0] || !sides[1] || g_strv_contains(WORDS("HOME", "TMPDIR"), sides[0]) ||
            g_str_has_prefix(sides[0], "RANKGRID_") || g_str_has_prefix(sides[0], "SLURM_"))
            continue;
        g_auto(GStrv) paths = g_strsplit(sides[1], ":", -1);
        for (char **path = paths; *path; path++) {
            g_autofree char *real = g_path_is_absolute(*path) ? realpath(*path, NULL) : NULL;
            g_autofree char *moved =
                real && g_hash_table_contains(files->tracked, real) ? in_tree(files, real) : NULL;
            if (moved)
                text_set(path, moved);
        }
        g_autofree char *value = g_strjoinv(":", paths);
        changed = g_environ_setenv(changed, sides[0], value, TRUE);
    }
    return changed;
}
