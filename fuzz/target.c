#include "fuzz/target.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *target_text(const uint8_t *bytes, size_t length)
{
    return g_utf8_make_valid(length ? (const char *)bytes : "", (gssize)length);
}

TargetFile target_file(const void *bytes, size_t length)
{
    TargetFile file = { memfd_create("input", MFD_CLOEXEC) };
    g_assert(write(file.fd, bytes, length) == (ssize_t)length);
    g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void target_file_close(TargetFile *file)
{
    close(file->fd);
}

static char **discover(const char *axis, void *context G_GNUC_UNUSED)
{
    return g_strsplit(g_str_equal(axis, "ranks") ? "1 2" : "a b", " ", -1);
}

Suite *target_load_suite(const void *bytes, size_t length)
{
    g_auto(TargetFile) file = target_file(bytes, length);
    g_autoptr(GError) error = NULL;
    Suite *suite = suite_load(
        &(SuiteSource){ .path = file.path, .data_dir = SOURCE_DIR, .discover = discover }, &error);
    g_assert(suite ? !error : error && *error->message);
    return suite;
}

const Cell *target_cell(void)
{
    static const char text[] =
        "rankgrid: 1\n"
        "axes: {ranks: [2], size: ['1.10'], solver: {a b: {facts: {version: 7.0rc1, n: 1e308}}}}\n"
        "cases: {one: {command: 'true', tags: [x, y]}}\n";
    static Cell *cell;
    if (cell)
        return cell;
    const Suite *suite = target_load_suite(text, strlen(text));
    g_assert(suite);
    cell = cell_new(suite, suite->cases->pdata[0]);
    for (guint i = 0; i < suite->axes->len; i++)
        cell->values[i] = ((const Axis *)suite->axes->pdata[i])->values->pdata[0];
    return cell;
}
