#include "runner/stacks/asking.h"

#include "matrix/scalar.h"
#include "matrix/words.h"
#include "reports/secrets.h"
#include "runner/builds/fingerprint.h"
#include "runner/launchers/launcher.h"
#include "runner/strv.h"
#include "runner/supervisor/remove_tree.h"

#include <string.h>
#include <unistd.h>

#define ANSWERS_FOLDER "answers"

static const double default_probe_timeout = 30;

double probe_timeout(void)
{
    const char *chosen = g_getenv("RANKGRID_PROBE_TIMEOUT");
    double seconds = 0;
    return chosen && scalar_parse_duration(chosen, &seconds) && seconds > 0 ? seconds
                                                                            : default_probe_timeout;
}

/* The variables that rankgrid set tell apart the values that ask in the same words. The inherited
 * ones do not, or each build number of a CI would leave a file behind. */
static char *memo_path(const Session *session, const Question *question)
{
    g_autoptr(GChecksum) sum = fingerprint_new();
    fingerprint_add_text(sum, g_get_host_name());
    fingerprint_add_text(sum, question->key ? question->key : question->cwd);
    for (char *const *word = question->argv; !question->key && *word; word++)
        fingerprint_add_text(sum, *word);
    for (char **variable = question->env; !question->key && *variable; variable++)
        if (!strv_has(session->environment, *variable))
            fingerprint_add_text(sum, *variable);
    g_autofree char *dir = session_cache(session, ANSWERS_FOLDER);
    return g_strdup_printf("%s/%.24s", dir, g_checksum_get_string(sum));
}

/* Probes read /proc and /sys, whose files do not show when they change. */
static void add_machine(GChecksum *sum)
{
    static const char *const files[] = { "/proc/sys/kernel/random/boot_id", "/proc/self/cgroup",
                                         "/proc/self/loginuid", "/sys/devices/system/cpu/online" };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *text = NULL;
        g_file_get_contents(files[i], &text, NULL, NULL);
        fingerprint_add_text(sum, text);
    }
    struct {
        cpu_set_t cpus;
        gid_t groups[64];
        uid_t user;
    } own;
    memset(&own, 0, sizeof own);
    sched_getaffinity(0, sizeof own.cpus, &own.cpus);
    own.user = getgroups(G_N_ELEMENTS(own.groups), own.groups) >= 0 ? geteuid() : getuid();
    g_checksum_update(sum, (const guchar *)&own, sizeof own);
}

static bool is_shell_bookkeeping(const char *variable)
{
    static const char *const starts[] = { "_=", "SHLVL=", "PWD=", "OLDPWD=" };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(variable, starts[i]))
            return true;
    return false;
}

static char *memo_key(const Question *question)
{
    if (question->key)
        return g_strdup(question->key);
    g_autoptr(GChecksum) sum = fingerprint_new();
    add_machine(sum);
    for (char **variable = question->env; *variable; variable++)
        if (!is_shell_bookkeeping(*variable))
            fingerprint_add_text(sum, *variable);
    return g_strdup(g_checksum_get_string(sum));
}

typedef struct {
    char *path;
    bool (*brings_secret)(const GString *answer);
} Memo;

static bool holds_secret(const GString *text)
{
    g_autoptr(GString) copy = g_string_new_len(text->str, (gssize)text->len);
    return secrets_mask(copy);
}

static void on_answer(Errand *errand, void *context)
{
    g_autofree Memo *memo = context;
    if ((memo->brings_secret && memo->brings_secret(errand->out)) || holds_secret(errand->out) ||
        holds_secret(errand->err))
        unlink(memo->path);
    g_free(memo->path);
}

Errand *asking_start(const Session *session, const Question *question)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    Memo *memo = NULL;
    /* In a container the files that a probe looks at are not this machine's. */
    if (!question->afresh && !g_environ_getenv(question->env, CONTAINER_VARIABLE)) {
        memo = g_new(Memo, 1);
        *memo = (Memo){ memo_path(session, question), question->brings_secret };
        g_autofree char *key = memo_key(question);
        launcher_add(words, session->supervisor, "memo", memo->path, key, session->scratch, NULL);
    }
    launcher_add_all(words, question->argv);
    g_auto(GStrv) argv = strv_from_array(words);
    g_autofree char *typed = words_join((const char *const *)question->argv);
    ErrandSpec spec = { .argv = argv,
                        .env = question->env,
                        .cwd = question->cwd,
                        .timeout = question->timeout > 0 ? question->timeout : probe_timeout(),
                        .most_bytes = question->most_bytes,
                        .title = question->title ? question->title : typed };
    return errand_start(session->keepers, &spec, memo ? on_answer : NULL, memo);
}

void asking_forget(const Session *session)
{
    g_autofree char *dir = session_cache(session, ANSWERS_FOLDER);
    remove_tree(dir);
}
