#include "runner/commands/bisect/git.h"

#include "base/strv.h"
#include "runner/process/loop.h"
#include "runner/process/subprocess.h"

#include <string.h>

enum { TIMEOUT_SECONDS = 3600, MOST_BYTES = 1 << 30 };

void git_forget_repository(void)
{
    for (const char *const *name =
             WORDS("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG",
                   "GIT_OBJECT_DIRECTORY", "GIT_SHALLOW_FILE", "GIT_NAMESPACE", "GIT_PREFIX");
         *name; name++)
        g_unsetenv(*name);
}

GString *git_output(const Git *git, const char *dir, const char *const *words, GError **error)
{
    GPtrArray *all = g_ptr_array_new();
    strv_add(all, "git", "--no-optional-locks", "--literal-pathspecs", NULL);
    /* The user's own settings must start no hook and no daemon. */
    for (const char *const *setting =
             WORDS("core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0", "maintenance.auto=0",
                   "submodule.recurse=false", "log.showSignature=false");
         *setting; setting++)
        strv_add(all, "-c", *setting, NULL);
    strv_add_all(all, (char *const *)words);
    g_auto(GStrv) argv = strv_from_array(all);
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv(git->session->environment), "GIT_TERMINAL_PROMPT", "0", TRUE);
    /* The cache may lie in the user's checkout, which must never be taken for a damaged clone. */
    env = g_environ_setenv(env, "GIT_CEILING_DIRECTORIES", git->session->cache_dir, TRUE);
    g_autofree char *typed = shell_join(words);
    g_autofree char *title = g_strconcat("`git ", typed, "`", NULL);
    SubprocessSpec spec = { argv,          env, dir, TIMEOUT_SECONDS, .most_bytes = MOST_BYTES,
                            .title = title };
    g_autoptr(Subprocess) process = subprocess_start(git->session->supervisors, &spec, NULL, NULL);
    while (!process->finished && !git->interrupts->signal)
        loop_wait(LOOP_NO_LIMIT);
    if (!process->finished)
        subprocess_stop(process);
    subprocess_wait(process);
    if (subprocess_succeeded(process))
        return g_string_new_len(process->out->str, (gssize)process->out->len);
    g_autofree char *why = subprocess_describe_failure(process);
    g_set_error_literal(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, why);
    return NULL;
}

bool git_do(const Git *git, const char *dir, const char *const *words, GError **error)
{
    g_autoptr(GString) output = git_output(git, dir, words, error);
    return output != NULL;
}

char *git_text(const Git *git, const char *dir, const char *const *words, GError **error)
{
    g_autoptr(GString) output = git_output(git, dir, words, error);
    return output ? g_strndup(output->str, output->len - g_str_has_suffix(output->str, "\n"))
                  : NULL;
}

GStrv git_list(const Git *git, const char *dir, const char *const *words, char separator,
               GError **error)
{
    g_autoptr(GString) output = git_output(git, dir, words, error);
    if (!output)
        return NULL;
    GPtrArray *items = g_ptr_array_new();
    for (const char *item = output->str, *end; item < output->str + output->len; item = end + 1) {
        end = strchrnul(item, separator);
        g_ptr_array_add(items, g_strndup(item, (gsize)(end - item)));
    }
    return strv_from_array(items);
}
