#include "runner/stacks/provider.h"

#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "helpers/image_probe/file_queries.h"
#include "matrix/expr/version.h"
#include "runner/process/loop.h"
#include "runner/stacks/containers/container.h"
#include "runner/stacks/environment/edits.h"
#include "runner/stacks/environment/fingerprint.h"
#include "runner/stacks/environment/script.h"
#include "runner/stacks/optional.h"

#include <string.h>

/* Entering has more time than a probe, since Spack and Lmod are slow on a shared file system. */
enum { ENTER_TIMEOUT_FACTOR = 4, MOST_VALUES_AT_ONCE = 8 };

Probing *probing_new(const RunContext *context, const Provider *provider, Value *value)
{
    Cell *cell = cell_new(context->suite, NULL);
    cell->values[value->axis->index] = value;
    Probing *probing = g_new(Probing, 1);
    *probing = (Probing){ .context = context,
                          .arena = context->suite->arena,
                          .provider = provider,
                          .value = value,
                          .stack = stacks_get(context->stacks, value),
                          .cell = cell,
                          .environment = environment_new(cell, context->session->environment) };
    containers_enter(context->session->containers, probing->environment);
    return probing;
}

void probing_free(Probing *probing)
{
    for (int slot = 0; slot < PROBING_SUBPROCESSES; slot++)
        g_clear_pointer(&probing->subprocesses[slot], subprocess_free);
    if (probing->work_dir)
        remove_tree(probing->work_dir);
    g_free(probing->work_dir);
    cell_free(probing->cell);
    environment_free(probing->environment);
    g_free(probing);
}

typedef struct {
    GHashTable *finished;
    const char *key;
} ProbeRecord;

static void record_probe(Subprocess *subprocess, void *data)
{
    const ProbeRecord *record = data;
    if (record->finished)
        g_hash_table_insert(record->finished, g_strdup(record->key), subprocess_copy(subprocess));
}

/* The same for each load of a suite, although the probe's own folder is not. */
static const char *probe_key(const Probing *probing, const SubprocessSpec *spec)
{
    g_autoptr(GChecksum) sum = fingerprint_new();
    fingerprint_add_text(sum, probing->value->axis->name);
    fingerprint_add_text(sum, probing->value->name);
    for (char *const *word = spec->argv; *word; word++) {
        bool is_own = probing->work_dir && g_str_has_prefix(*word, probing->work_dir);
        fingerprint_add_text(sum, *word + (is_own ? strlen(probing->work_dir) : 0));
    }
    for (char *const *setting = spec->env; *setting; setting++)
        fingerprint_add_text(sum, *setting);
    return arena_strdup(probing->arena, g_checksum_get_string(sum));
}

void probing_start(Probing *probing, int slot, SubprocessSpec spec)
{
    spec.env = probing->environment->env;
    spec.cwd = probing->context->suite->dir;
    spec.timeout = spec.timeout > 0 ? spec.timeout : probe_timeout();
    g_clear_pointer(&probing->subprocesses[slot], subprocess_free);
    const Session *session = probing->context->session;
    ProbeRecord *record = arena_new0(probing->arena, ProbeRecord);
    if (session->finished_probes)
        *record = (ProbeRecord){ session->finished_probes, probe_key(probing, &spec) };
    const Subprocess *earlier =
        record->finished ? g_hash_table_lookup(record->finished, record->key) : NULL;
    probing->subprocesses[slot] =
        earlier ? subprocess_copy(earlier)
                : subprocess_start(session->supervisors, &spec, record_probe, record);
}

char **probing_find_files(const Probing *probing, const char *const *query)
{
    if (!probing->value->image)
        return file_query_run(probing->environment->env, (char *const *)query);
    const Session *session = probing->context->session;
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add(words, session->image_probe, NULL);
    strv_add_all(words, (char *const *)query);
    g_auto(GStrv) argv = strv_from_array(words);
    g_autoptr(Subprocess) subprocess =
        probe_run(session, (SubprocessSpec){ argv, probing->environment->env });
    if (subprocess_succeeded(subprocess))
        return probe_split_output(subprocess);
    probe_mark_failed(probing->value, subprocess);
    return g_new0(char *, 1);
}

char *probing_find_file(const Probing *probing, const char *const *query)
{
    g_auto(GStrv) found = probing_find_files(probing, query);
    return g_strdup(found[0]);
}

/* Under the host's launcher, the name of `mpi` is that launcher's and says nothing of the image. */
static bool takes_any_name(const Value *value)
{
    return value->image && (value->image->holder == value ||
                            (value->image->per_rank && g_str_equal(value->axis->name, "mpi")));
}

char *const *probing_choose(const Probing *probing, char *const *pairs)
{
    for (char *const *pair = pairs; pair[0] && pair[1]; pair += 2)
        if (g_str_equal(pair[0], probing->value->name))
            return pair;
    return takes_any_name(probing->value) && g_strv_length((char **)pairs) == 2 ? pairs : NULL;
}

char *probing_list_names(char *const *pairs)
{
    GString *names = g_string_new(NULL);
    for (; pairs[0] && pairs[1]; pairs += 2)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", pairs[0]);
    return g_string_free(names, FALSE);
}

char **probing_resolve(Probing *probing, const Command *command, GError **error)
{
    g_auto(GStrv) words = environment_expand(probing->environment, command, error);
    if (!words)
        return NULL;
    const char *name = words[0] ? words[0] : "";
    g_autofree char *given =
        strchr(name, '/') ? path_below(probing->context->suite->dir, name) : g_strdup(name);
    char *program = probing_find_file(probing, WORDS("program", given));
    if (!program) {
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT, "there is no program '%s'", given);
        return NULL;
    }
    g_free(words[0]);
    words[0] = program;
    return arena_own(probing->arena, g_steal_pointer(&words), (GDestroyNotify)g_strfreev);
}

static bool has_entrance(const Value *value, EntranceKind kind)
{
    for (guint i = 0; i < value->sources->len; i++)
        if (((const EnvironmentSource *)value->sources->pdata[i])->kind == kind)
            return true;
    return false;
}

char **probing_program_dirs(const Probing *probing)
{
    const Value *value = probing->value;
    const Edit *edit = edits_find(probing->stack->edits, "PATH");
    char **added = edit ? edit_additions(edit) : g_new0(char *, 1);
    if (added[0] || !(has_entrance(value, ENTRANCE_MODULES) || has_entrance(value, ENTRANCE_SPACK)))
        return added;
    g_strfreev(added);

    /* Loading changes nothing where the user has it loaded already. */
    const char *search = g_environ_getenv(probing->environment->env, "PATH");
    g_auto(GStrv) dirs = g_strsplit(text_or_empty(search), ":", -1);
    GPtrArray *own = g_ptr_array_new_with_free_func(g_free);
    for (char **dir = dirs; *dir && !g_str_equal(*dir, "/usr/bin"); dir++)
        if (g_path_is_absolute(*dir) && !g_str_equal(*dir, "/bin"))
            g_ptr_array_add(own, g_strdup(*dir));
    return strv_from_array(own);
}

bool probing_must_provide(const Probing *probing, const char *part, const char *key, GError **error)
{
    /* A script may do no more than tune the machine's own stack. */
    if (probing->value->sources->len == has_entrance(probing->value, ENTRANCE_SOURCE))
        return false;
    g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_INVALID,
                "the environment of %s=%s brings no %s; give its '%s'", probing->value->axis->name,
                probing->value->name, part, key);
    return true;
}

void probing_set_words(const Value *value, const char *fact, char *const *words)
{
    if (words[1])
        facts_set_list(value->facts, fact, (const char *const *)words);
    else
        facts_set(value->facts, fact, words[0]);
}

static void start_entering(Probing *probing)
{
    if (probing->value->sources->len == 0 || facts_presence(probing->value->facts) != PRESENT)
        return;
    g_autoptr(GError) failure = NULL;
    g_autofree char *title = NULL;
    g_autofree char *script = script_for_value(probing->context->session, probing->environment,
                                               probing->value, &title, &failure);
    if (!script) {
        probe_mark_error(probing->value, failure);
        return;
    }
    char *const argv[] = { "bash", "--norc", "-c", script, "bash", NULL };
    probing_start(probing, 0,
                  (SubprocessSpec){ argv, .title = title,
                                    .timeout = probe_timeout() * ENTER_TIMEOUT_FACTOR });
}

static void finish_entering(Probing *probing)
{
    FactSet *facts = probing->value->facts;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Subprocess) subprocess = g_steal_pointer(&probing->subprocesses[0]);
    if (subprocess)
        probing->stack->edits = arena_own(probing->arena, script_read(subprocess, &failure),
                                          (GDestroyNotify)g_ptr_array_unref);
    environment_apply(probing->environment, probing->stack->edits);
    if (failure)
        probe_mark_error(probing->value, failure);
    else if (facts_presence(facts) == PRESENT &&
             !environment_export_env(probing->environment, probing->value->tuning.env,
                                     EXPORT_WHAT_IS_KNOWN, &failure))
        facts_mark(facts, BROKEN, "%s", failure->message);
}

/* Returns false if none is left. */
static bool take_provider_step(Probing *probing)
{
    const Provider *provider = probing->provider;
    void (*const *steps)(Probing *) =
        value_is_none(probing->value) ? provider->steps_for_none : provider->steps;
    if (probing->next_step == PROVIDER_STEPS || !steps[probing->next_step] ||
        facts_presence(probing->value->facts) != PRESENT)
        return false;
    steps[probing->next_step++](probing);
    return true;
}

static void read_user_probe(Probing *probing, const Probe *probe)
{
    FactSet *facts = probing->value->facts;
    const Subprocess *subprocess = probing->subprocesses[0];
    /* Some programs print their version on standard error. */
    g_autofree char *both = g_strconcat(subprocess->out->str, "\n", subprocess->err->str, NULL);
    g_autoptr(GError) unreadable = NULL;
    Fact fact;
    if (!subprocess_succeeded(subprocess)) {
        g_autofree char *failure = subprocess_describe_failure(subprocess);
        facts_mark(facts, BROKEN, "the probe of %s failed: %s", probe->fact, failure);
    } else if (!version_is_named(probe->fact)) {
        facts_set(facts, probe->fact, g_strstrip(subprocess->out->str));
    } else if (!facts_set_version(facts, probe->fact, both) &&
               !facts_lookup(facts, probe->fact, &fact, &unreadable)) {
        facts_mark(facts, BROKEN, "`%s`: %s", subprocess->command, unreadable->message);
    }
    if (facts_presence(facts) == BROKEN)
        facts_set_missing(facts, probe->fact, BROKEN, facts_reason(facts));
}

/* One at a time, since a probe may use the fact that an earlier one found. Returns false if none
 * is left. */
static bool start_next_user_probe(Probing *probing)
{
    const Value *value = probing->value;
    if (probing->next_user_probe > 0)
        read_user_probe(probing, value->probes->pdata[probing->next_user_probe - 1]);
    if (probing->next_user_probe == value->probes->len || facts_presence(value->facts) != PRESENT)
        return false;
    const Probe *probe = value->probes->pdata[probing->next_user_probe++];
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) argv = environment_expand(probing->environment, probe->command, &failure);
    if (argv && !optional_check_program(probing, argv[0]))
        return false;
    if (argv)
        probing_start(probing, 0, (SubprocessSpec){ argv });
    else
        probe_mark_error(value, failure);
    return argv != NULL;
}

/* Does the next thing, and returns the stage after it. */
static ProbingStage advance(Probing *probing)
{
    switch (probing->stage) {
    case PROBING_WAITING:
        start_entering(probing);
        return PROBING_ENTERING;
    case PROBING_ENTERING:
        finish_entering(probing);
        optional_check_settings(probing);
        return PROBING_PROVIDER;
    case PROBING_PROVIDER:
        return take_provider_step(probing) ? PROBING_PROVIDER : PROBING_USER_PROBES;
    case PROBING_USER_PROBES:
        return start_next_user_probe(probing) ? PROBING_USER_PROBES : PROBING_DONE;
    case PROBING_DONE:
        break;
    }
    return PROBING_DONE;
}

static bool is_running(const Probing *probing)
{
    for (int slot = 0; slot < PROBING_SUBPROCESSES; slot++)
        if (probing->subprocesses[slot] && !probing->subprocesses[slot]->finished)
            return true;
    return false;
}

void probing_run_all(const GPtrArray *probings)
{
    for (;;) {
        guint running = 0;
        bool advanced = false;
        for (guint i = 0; i < probings->len && running < MOST_VALUES_AT_ONCE; i++) {
            Probing *probing = probings->pdata[i];
            for (; probing->stage != PROBING_DONE && !is_running(probing); advanced = true)
                probing->stage = advance(probing);
            running += probing->stage != PROBING_DONE;
        }
        if (running == 0)
            return;
        /* A step may itself have waited, and a probe of another value have finished meanwhile. */
        if (!advanced)
            loop_wait(LOOP_NO_LIMIT);
    }
}
