#include "runner/paths.h"

#include "reports/files.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *path_real_or_given(const char *path)
{
    char *real = realpath(path, NULL);
    return real ? real : g_strdup(path);
}

bool path_is_same(const char *a, const char *b)
{
    return path_is_within(a, b) && path_is_within(b, a);
}

bool path_is_within(const char *inner, const char *outer)
{
    g_autofree char *real_inner = realpath(inner, NULL), *real_outer = realpath(outer, NULL);
    if (!real_inner || !real_outer || !g_str_has_prefix(real_inner, real_outer))
        return false;
    const char *rest = real_inner + strlen(real_outer);
    return !*rest || *rest == '/' || g_str_equal(real_outer, "/");
}

bool path_write_new(const char *path, const char *text, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return files_fail(error, "write", path);
    bool written = files_write_all(fd, text, strlen(text)) || files_fail(error, "write", path);
    close(fd);
    if (!written)
        unlink(path);
    return written;
}
