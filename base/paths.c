#include "base/paths.h"

#include "base/files.h"

#include <fcntl.h>
#include <glob.h>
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
    return real_inner && real_outer &&
           (path_lies_in(real_inner, real_outer) || g_str_equal(real_outer, "/"));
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

char *path_below(const char *base, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(base, path, NULL);
}

char *path_as_operand(const char *path)
{
    return g_strconcat(path[0] == '-' ? "./" : "", path, NULL);
}

static size_t existing_length(const char *path)
{
    g_autofree char *head = g_strdup(path);
    for (char *slash; !g_file_test(head, G_FILE_TEST_EXISTS); *slash = '\0')
        if (!(slash = strrchr(head, '/')))
            return 0;
    return strlen(head);
}

char **path_matches(const char *path)
{
    size_t literal = existing_length(path);
    g_autoptr(GString) pattern = g_string_new(path);
    while (literal-- > 0)
        if (path[literal] != '/' && g_ascii_ispunct(path[literal]))
            g_string_insert_c(pattern, (gssize)literal, '\\');
    glob_t matches = { 0 };
    char **paths = glob(pattern->str, GLOB_BRACE, NULL, &matches) == 0 ? g_strdupv(matches.gl_pathv)
                                                                       : g_new0(char *, 1);
    globfree(&matches);
    return paths;
}

bool path_lies_in(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && strchr("/", path[strlen(folder)]);
}

static char *if_executable(char *path)
{
    if (access(path, X_OK) != 0 || g_file_test(path, G_FILE_TEST_IS_DIR))
        g_clear_pointer(&path, g_free);
    return path;
}

char *path_find_program(char **environment, const char *name)
{
    if (g_path_is_absolute(name))
        return if_executable(g_strdup(name));
    const char *search = g_environ_getenv(environment, "PATH");
    g_auto(GStrv) dirs = g_strsplit(search ? search : "/usr/bin:/bin", ":", -1);
    char *found = NULL;
    for (char **dir = dirs; *dir && !found && !strchr(name, '/'); dir++)
        if (g_path_is_absolute(*dir))
            found = if_executable(g_build_filename(*dir, name, NULL));
    return found;
}
