#include "reports/history/store.h"

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { SERIES_DIGITS = 12, IDENTITY_DIGITS = 12, BLOCK_BYTES = 1 << 17 };
enum { MOST_TEXT_BYTES = 1 << 29, ABANDONED_SECONDS = 24 * 60 * 60 };

const StoreBounds store_bounds = { 1000, 256 << 20 };

static char *path_of(const char *dir, const char *name)
{
    return g_build_filename(dir, STORE_FOLDER, name, NULL);
}

bool store_is_in(const char *dir)
{
    g_autoptr(GPtrArray) names = store_list(dir, NULL, STORE_RUN, NULL);
    return names && names->len > 0;
}

bool store_prepare(const char *dir, GError **error)
{
    g_autofree char *folder = path_of(dir, NULL);
    return (g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK | X_OK) == 0) ||
           files_fail(error, "write to", folder);
}

char *store_series(const char *suite, const char *agent)
{
    g_autofree char *both = g_strjoin("\n", suite, agent, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_strndup(hash, SERIES_DIGITS);
}

char *store_name(const char *series, double at, const char *identity, const char *suffix)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return g_strdup_printf("%s-%014.0f-%.*s%s", series, CLAMP(at, 0, 1e10) * 1000, IDENTITY_DIGITS,
                           hash, suffix);
}

static bool begins_as_ours(const char *name)
{
    return strspn(name, "0123456789abcdef") == SERIES_DIGITS && name[SERIES_DIGITS] == '-';
}

static int descending(const void *one, const void *other)
{
    return strcmp(*(char *const *)other, *(char *const *)one);
}

GPtrArray *store_list(const char *dir, const char *series, const char *suffix, GError **error)
{
    g_autofree char *folder = path_of(dir, NULL);
    DIR *entries = opendir(folder);
    if (!entries && errno != ENOENT) {
        files_fail(error, "read", folder);
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (!entries)
        return names;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (begins_as_ours(entry->d_name) && g_str_has_suffix(entry->d_name, suffix) &&
            (!series || g_str_has_prefix(entry->d_name, series)))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(entries);
    g_ptr_array_sort(names, descending);
    return names;
}

GPtrArray *store_list_series(const char *dir, GError **error)
{
    g_autoptr(GPtrArray) names = store_list(dir, NULL, STORE_RUN, error);
    if (!names)
        return NULL;
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < names->len; i++)
        if (i == 0 || strncmp(names->pdata[i - 1], names->pdata[i], SERIES_DIGITS) != 0)
            g_ptr_array_add(all, g_strndup(names->pdata[i], SERIES_DIGITS));
    return all;
}

bool store_read(const char *dir, const char *name, GString *text, GError **error)
{
    g_autofree char *path = path_of(dir, name);
    /* A folder from elsewhere may hold a link or a pipe under that name. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return files_fail(error, "read", path);
    gzFile file = gzdopen(fd, "rb");
    int count = 0;
    g_string_truncate(text, 0);
    do {
        gsize length = text->len;
        g_string_set_size(text, length + BLOCK_BYTES);
        count = gzread(file, text->str + length, BLOCK_BYTES);
        g_string_truncate(text, length + (gsize)MAX(count, 0));
    } while (count > 0 && text->len < MOST_TEXT_BYTES);
    if (gzclose(file) == Z_OK && count == 0 && text->len > 0)
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is damaged", path);
    return false;
}

bool store_write(const char *dir, const char *name, const GString *text, GError **error)
{
    if (!store_prepare(dir, error))
        return false;
    g_autofree char *path = path_of(dir, name);
    /* Jobs on several hosts may write the same run at once. */
    g_autofree char *partial = g_strconcat(path, ".XXXXXX" PARTIAL_SUFFIX, NULL);
    int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return files_fail(error, "write", path);
    gzFile file = gzdopen(fd, "wb");
    bool written = gzwrite(file, text->str, (unsigned)text->len) == (int)text->len;
    if (gzclose(file) == Z_OK && written && rename(partial, path) == 0)
        return true;
    files_fail(error, "write", path);
    unlink(partial);
    return false;
}

bool store_has(const char *dir, const char *name)
{
    g_autofree char *path = path_of(dir, name);
    return access(path, F_OK) == 0;
}

void store_remove(const char *dir, const char *name)
{
    g_autofree char *path = path_of(dir, name);
    unlink(path);
}

/* Pruning. It goes by the times in the names, since a CI's cache does not keep those of files. */

static struct stat status_of(const char *dir, const char *name)
{
    g_autofree char *path = path_of(dir, name);
    struct stat status;
    return lstat(path, &status) == 0 ? status : (struct stat){ 0 };
}

static int newest_first(const void *one, const void *other)
{
    return strcmp(*(char *const *)other + SERIES_DIGITS, *(char *const *)one + SERIES_DIGITS);
}

static void remove_references(const char *dir, const char *series)
{
    g_autoptr(GPtrArray) names = store_list(dir, series, STORE_REFERENCE, NULL);
    for (guint i = 0; names && i < names->len; i++)
        store_remove(dir, names->pdata[i]);
}

static void remove_abandoned(const char *dir)
{
    g_autoptr(GPtrArray) names = store_list(dir, NULL, PARTIAL_SUFFIX, NULL);
    for (guint i = 0; names && i < names->len; i++)
        if (status_of(dir, names->pdata[i]).st_mtime < time(NULL) - ABANDONED_SECONDS)
            store_remove(dir, names->pdata[i]);
}

void store_prune(const char *dir, const StoreBounds *bounds)
{
    remove_abandoned(dir);
    g_autoptr(GPtrArray) names = store_list(dir, NULL, STORE_RUN, NULL);
    if (!names)
        return;
    g_ptr_array_sort(names, newest_first);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint64 bytes = 0;
    for (guint i = 0; i < names->len; i++) {
        char *series = g_strndup(names->pdata[i], SERIES_DIGITS);
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, series)) + 1;
        if (count <= bounds->runs)
            bytes += (guint64)status_of(dir, names->pdata[i]).st_size;
        if (count > bounds->runs || (bytes > bounds->bytes && i > 0)) {
            store_remove(dir, names->pdata[i]);
            if (count == 1)
                remove_references(dir, series);
        }
        g_hash_table_replace(counts, series, GUINT_TO_POINTER(count));
    }
}
