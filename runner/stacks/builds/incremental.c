#include "runner/stacks/builds/incremental.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/remove_tree.h"
#include "base/text.h"
#include "runner/stacks/builds/built_tree.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_lock(void *lock)
{
    close(*(const int *)lock);
    g_free(lock);
}

FolderAccess incremental_hold(const Session *session, BuildCache *cache, const char *dir, int *lock)
{
    int *held = g_hash_table_lookup(session->build_locks, dir);
    if (!held) {
        int taken = -1;
        if (!build_cache_take(cache, dir, &taken))
            return FOLDER_BUSY;
        if (taken < 0)
            return FOLDER_HAS_NO_LOCK;
        held = arena_own(session->arena, g_new(int, 1), close_lock);
        *held = taken;
        /* The cache does without a lock where the file system has none, but this cannot. */
        if (flock(taken, LOCK_EX | LOCK_NB) != 0)
            return FOLDER_HAS_NO_LOCK;
        g_hash_table_insert(session->build_locks, arena_strdup(session->arena, dir), held);
    }
    *lock = fcntl(*held, F_DUPFD_CLOEXEC, 0);
    return FOLDER_HELD;
}

/* Its time is that at which the step began, by the clock of the folder's own file system. */
static char *mark_path(const char *dir)
{
    g_autofree char *record = built_tree_record_path(dir);
    return g_build_filename(record, "step-runs", NULL);
}

bool incremental_begin_step(const char *dir, GError **error)
{
    g_autofree char *mark = mark_path(dir), *record = built_tree_record_path(dir);
    g_mkdir_with_parents(record, 0777);
    built_tree_await_next_tick();
    int fd = open(mark, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && close(fd) == 0) || files_fail(error, "write", mark);
}

void incremental_end_step(const char *dir)
{
    g_autofree char *mark = mark_path(dir);
    unlink(mark);
}

/* A file that is half written is newer than its sources, so make would keep it. */
static bool remove_written_since(const char *dir, const struct timespec *since)
{
    FTS *walk = fts_open((char *[]){ (char *)dir, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    bool whole = walk != NULL;
    for (FTSENT *entry; whole && (entry = fts_read(walk));)
        /* Ninja's journals survive a kill, and without them it builds everything. */
        if (entry->fts_info == FTS_F && !clock_is_before(&entry->fts_statp->st_ctim, since) &&
            !g_str_has_prefix(entry->fts_name, ".ninja_"))
            whole = unlink(entry->fts_path) == 0;
    if (walk)
        fts_close(walk);
    return whole;
}

bool incremental_prepare(const char *dir, bool *removed, GError **error)
{
    g_autofree char *mark = mark_path(dir), *record = built_tree_record_path(dir);
    g_autoptr(BuiltTree) tree = built_tree_load(dir);
    struct stat status;
    bool killed = stat(mark, &status) == 0;
    *removed = killed;
    bool mended = killed ? remove_written_since(dir, &status.st_mtim)
                         : !tree || built_tree_remove_written(tree, removed);
    return ((mended ? remove_tree(record) : build_cache_remove(dir)) &&
            g_mkdir_with_parents(dir, 0777) == 0) ||
           files_fail(error, "prepare the folder", dir);
}

char **incremental_environment(char **environment)
{
    g_autofree char *flags =
        g_strconcat(text_or_empty(g_environ_getenv(environment, "GNUMAKEFLAGS")),
                    " --eval=.DELETE_ON_ERROR:", NULL);
    return g_environ_setenv(environment, "GNUMAKEFLAGS", g_strchug(flags), TRUE);
}
