#include "runner/commands/explain/follow_up_run.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/strv.h"
#include "results/output_folder.h"
#include "results/verdict.h"
#include "runner/process/own_command.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LOG_BYTES = 600 };

static char *follow_up_path(const char *dir, guint number, const char *ending)
{
    return g_strdup_printf("%s/" EXPLAIN_FOLDER "/%u%s", dir, number, ending);
}

bool follow_up_run_exists(const char *dir, guint number)
{
    g_autofree char *path = follow_up_path(dir, number, ".cells");
    struct stat status;
    return lstat(path, &status) == 0;
}

Json *follow_up_run_environment(const char *dir, guint number)
{
    g_autofree char *name = g_strdup_printf(EXPLAIN_FOLDER "/%u.json", number);
    g_autofree char *path = files_resolve(dir, name);
    return path ? json_load_file(path, 0, NULL) : NULL;
}

static bool write_new(const char *dir, guint number, const char *ending, const char *text,
                      GError **error)
{
    g_autofree char *path = follow_up_path(dir, number, ending);
    return path_write_new(path, text, error);
}

guint follow_up_run_claim(const char *dir, const char *ids, const Json *environment, GError **error)
{
    if (!output_folder_make(dir, EXPLAIN_FOLDER, error))
        return 0;
    g_autofree char *described = json_to_line(environment);
    for (guint number = 1;; number++) {
        g_autofree char *out = follow_up_path(dir, number, "");
        g_autoptr(GError) failure = NULL;
        if (write_new(dir, number, ".cells", ids, &failure) &&
            (mkdir(out, 0777) == 0 || files_fail(&failure, "make the folder", out)) &&
            write_new(dir, number, ".json", described, &failure))
            return number;
        if (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_EXIST)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return 0;
        }
    }
}

static GStrv spell_command(const char *dir, guint number, char *const *options)
{
    g_autofree char *cells = follow_up_path(dir, number, ".cells");
    g_autofree char *out = follow_up_path(dir, number, "");
    GPtrArray *words = g_ptr_array_new();
    strv_add(words, "rankgrid", "run", NULL);
    g_ptr_array_add(words, g_strconcat("--like=", dir, NULL));
    g_ptr_array_add(words, g_strconcat("--cells=", cells, NULL));
    g_ptr_array_add(words, g_strconcat("--out=", out, NULL));
    strv_add_all(words, options);
    return strv_from_array(words);
}

bool follow_up_run_execute(const char *dir, guint number, char *const *options,
                           const Interrupts *interrupts, GError **error)
{
    g_auto(GStrv) argv = spell_command(dir, number, options);
    g_autofree char *log = follow_up_path(dir, number, ".log");
    g_autofree char *out = follow_up_path(dir, number, "");
    int code = own_command_run(&(OwnCommand){ argv, log }, interrupts, error);
    if (code < 0)
        return false;
    /* Status 3 is also that of a batch whose cells all skipped. */
    if (code != STATUS_USAGE && code < STATUS_SIGNAL_BASE && journal_is_in(out))
        return true;
    g_autofree char *excerpt = files_excerpt(log, MOST_LOG_BYTES);
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED,
                "the further cells could not be run; %s says:\n%s", log,
                excerpt ? g_strchomp(excerpt) : "");
    return false;
}
