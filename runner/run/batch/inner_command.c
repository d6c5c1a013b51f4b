#include "runner/run/batch/inner_command.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/strv.h"
#include "results/output_folder.h"
#include "runner/schedulers/scheduler.h"

struct InnerCommand {
    GStrv running, choosing;
    GHashTable *journals; /* an option's name, to the GBytes of the journal in its folder */
};

void option_spell(const GOptionEntry *option, GPtrArray *words)
{
    if (option->arg == G_OPTION_ARG_NONE) {
        if (*(const gboolean *)option->arg_data)
            g_ptr_array_add(words, g_strconcat("--", option->long_name, NULL));
        return;
    }
    bool many = option->arg == G_OPTION_ARG_FILENAME_ARRAY;
    char *const *values = many ? *(char ***)option->arg_data : option->arg_data;
    for (guint i = 0; values && (many || i == 0) && values[i]; i++)
        g_ptr_array_add(words, g_strconcat("--", option->long_name, "=", values[i], NULL));
}

static bool keep_journal(const InnerCommand *command, const GOptionEntry *option)
{
    if (!g_strv_contains(WORDS("failed-in", "times"), option->long_name))
        return false;
    const char *dir = *(char **)option->arg_data;
    g_autofree char *path = dir ? files_resolve(dir, JOURNAL_FILE) : NULL;
    char *bytes = NULL;
    gsize length = 0;
    if (!path || !g_file_get_contents(path, &bytes, &length, NULL))
        return false;
    g_hash_table_insert(command->journals, g_strdup(option->long_name),
                        g_bytes_new_take(bytes, length));
    return true;
}

InnerCommand *inner_command_new(const CommandLine *line)
{
    InnerCommand *command = g_new0(InnerCommand, 1);
    command->journals =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    GPtrArray *running = g_ptr_array_new(), *choosing = g_ptr_array_new();
    g_ptr_array_add(running, g_file_read_link("/proc/self/exe", NULL));
    strv_add(running, "run", NULL);
    if (line->suite)
        g_ptr_array_add(running, path_as_operand(line->suite));
    for (const GOptionEntry *const *list = line->running; *list; list++)
        for (const GOptionEntry *option = *list; option->long_name; option++)
            if (!g_strv_contains(WORDS("out", "resume"), option->long_name) &&
                !scheduler_by_key(option->long_name))
                option_spell(option, running);
    for (const GOptionEntry *option = line->choosing; option->long_name; option++)
        /* --only also says which builds to discover tests in. */
        if (!keep_journal(command, option))
            option_spell(option, g_str_equal(option->long_name, "only") ? running : choosing);
    command->running = strv_from_array(running);
    command->choosing = strv_from_array(choosing);
    return command;
}

void inner_command_free(InnerCommand *command)
{
    g_strfreev(command->running);
    g_strfreev(command->choosing);
    g_hash_table_unref(command->journals);
    g_free(command);
}

char **inner_command_running(const InnerCommand *command)
{
    return g_strdupv(command->running);
}

static bool write_journal(const char *folder, GBytes *journal, GError **error)
{
    g_autofree char *path = g_build_filename(folder, JOURNAL_FILE, NULL);
    gsize length = 0;
    const char *bytes = g_bytes_get_data(journal, &length);
    return (g_mkdir_with_parents(folder, 0777) == 0 || files_fail(error, "make", folder)) &&
           g_file_set_contents(path, bytes, (gssize)length, error);
}

char **inner_command_planning(const InnerCommand *command, unsigned node_cores, const char *dir,
                              GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, command->running);
    strv_add_all(words, command->choosing);
    GHashTableIter all;
    void *option, *journal;
    for (g_hash_table_iter_init(&all, command->journals);
         g_hash_table_iter_next(&all, &option, &journal);) {
        g_autofree char *folder = g_build_filename(dir, option, NULL);
        if (!write_journal(folder, journal, error))
            return NULL;
        g_ptr_array_add(words, g_strconcat("--", option, "=", folder, NULL));
    }
    g_ptr_array_add(words, g_strdup_printf("--" PLAN_OPTION "=%u", node_cores));
    return strv_from_array(g_steal_pointer(&words));
}
