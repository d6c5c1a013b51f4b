#include "runner/stacks/builds/build_job.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "results/output_folder.h"
#include "results/verdict.h"
#include "runner/schedulers/scheduler.h"
#include "runner/stacks/builds/build_key.h"
#include "runner/stacks/builds/built_tree.h"
#include "runner/stacks/builds/error_line.h"
#include "runner/stacks/builds/incremental.h"
#include "runner/stacks/builds/safe_path.h"
#include "runner/stacks/builds/sources.h"

#include <string.h>
#include <unistd.h>

enum { LOCK_RETRY_MS = 100, MOST_LOG_BYTES = 4 << 20 };

typedef struct BuildWork {
    const BuildSite *site;
    char *inputs; /* their digest before the build, if it has a key */
    SourceFinder *finder;
    BuildDone done;
    void *data;
    Environment *environment;
    guint step;
    Subprocess *subprocess;
    GString *log;
    int lock;
    guint retry;
    bool lost_files; /* its kept folder did, which the steps may not make again */
    double started_at;
} BuildWork;

static void define_dirs(const BuildJob *job, Environment *environment)
{
    g_autofree char *name = g_strdup_printf("builds.%s.dir", job->build->name);
    if (g_hash_table_contains(environment->names, name))
        return;
    environment_define(environment, name, job->dir);
    for (guint i = 0; i < job->needs->len; i++)
        define_dirs(job->needs->pdata[i], environment);
}

void build_job_define(const BuildJob *job, Environment *environment)
{
    environment_define(environment, "build.dir", job->dir);
    define_dirs(job, environment);
}

static void end_work(BuildJob *job)
{
    BuildWork *work = g_steal_pointer(&job->work);
    if (!work)
        return;
    g_clear_handle_id(&work->retry, g_source_remove);
    g_clear_pointer(&work->subprocess, subprocess_free);
    g_clear_pointer(&work->environment, environment_free);
    if (work->lock >= 0)
        close(work->lock);
    g_clear_pointer(&work->finder, source_finder_free);
    g_string_free(work->log, TRUE);
    g_free(work->inputs);
    g_free(work);
}

void build_job_free(BuildJob *job)
{
    end_work(job);
    g_ptr_array_unref(job->needs);
    cell_free(job->values);
    g_free(job->name);
    g_free(job->dir);
    g_free(job->key);
    json_decref(job->sources);
    g_free(job->edition);
    g_free(job->changed);
    g_free(job->failure);
    g_free(job->log);
    g_free(job);
}

static void save_log(BuildJob *job)
{
    const BuildWork *work = job->work;
    g_autofree char *name = output_folder_name(job->name);
    g_autofree char *relative = g_strdup_printf(BUILDS_FOLDER "/%s.log", name);
    g_autofree char *path = g_build_filename(work->site->out_dir, relative, NULL);
    g_autofree char *dir = g_path_get_dirname(path);
    secrets_mask(work->log);
    if (work->log->len > 0 && g_mkdir_with_parents(dir, 0777) == 0 &&
        g_file_set_contents(path, work->log->str, (gssize)work->log->len, NULL))
        job->log = g_steal_pointer(&relative);
}

static void renew_finder(const BuildJob *job)
{
    const BuildSite *site = job->work->site;
    g_clear_pointer(&job->work->finder, source_finder_free);
    job->work->finder =
        source_finder_new(site->context->session, job->values->suite->dir, site->out_dir);
}

static GPtrArray *list_texts(const BuildJob *job)
{
    const BuildWork *work = job->work;
    Scope scope = environment_scope(work->environment);
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < job->build->steps->len; i++)
        command_expand(job->build->steps->pdata[i], &scope, texts, NULL);
    for (char **setting = work->environment->env; *setting; setting++)
        if (strstr(*setting, "FLAGS="))
            strv_add(texts, *setting, NULL);
    for (guint i = 0; i < job->build->env->len; i++)
        strv_add(texts,
                 g_environ_getenv(work->environment->env,
                                  ((const Variable *)job->build->env->pdata[i])->name),
                 NULL);
    return texts;
}

/* Returns them without its `inputs`, which the key covers, so that a stamp need not. */
static Json *note_sources(BuildJob *job, const Json *known)
{
    const BuildWork *work = job->work;
    Scope scope = environment_scope(work->environment);
    g_autoptr(GPtrArray) texts = list_texts(job), inputs = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < job->build->inputs->len; i++) {
        g_autofree char *input = template_expand(job->build->inputs->pdata[i], &scope, NULL);
        strv_add(inputs, input, NULL);
    }
    Json *found = known ? json_deep_copy(known) : json_object();
    if (!known && job->build->incremental)
        sources_add_times(work->finder, found, texts);
    else if (!known)
        sources_add_build(work->finder, found, texts, inputs, job->dir);
    job->sources = sources_without_secrets(found);
    for (guint i = 0; i < inputs->len; i++)
        sources_add_input(work->finder, job->sources, inputs->pdata[i]);
    return found;
}

static void finish(BuildJob *job, BuildState state, const char *failure)
{
    BuildDone done = job->work->done;
    void *data = job->work->data;
    job->state = state;
    if (!job->sources && job->work->environment)
        json_decref(note_sources(job, NULL));
    job->seconds = clock_seconds() - job->work->started_at;
    if (failure)
        job->failure = g_strdup_printf("the build %s failed: %s", job->name, failure);
    save_log(job);
    end_work(job);
    if (done)
        done(job, data);
}

static void fail(BuildJob *job, const GError *error)
{
    job->lacks_something = g_error_matches(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT);
    finish(job, BUILD_FAILED, error->message);
}

static bool enter(BuildJob *job, GError **error)
{
    BuildWork *work = job->work;
    g_clear_pointer(&work->environment, environment_free);
    work->environment = environment_new(job->values, work->site->context->session->environment);
    build_job_define(job, work->environment);
    /* Shells and CMake would otherwise find the path behind a link. */
    work->environment->env = g_environ_setenv(work->environment->env, "PWD", job->dir, TRUE);
    if (job->build->incremental)
        work->environment->env = incremental_environment(work->environment->env);
    return stacks_enter(work->site->context, work->environment, EXPORT_WHAT_IS_KNOWN, error) &&
           environment_export_env(work->environment, job->build->env, EXPORT_ALL, error);
}

static char *folder_in(const BuildSite *site, const char *parent, const char *name)
{
    g_autofree char *seen =
        site->uses_links ? safe_path(site->context->session, parent) : g_strdup(parent);
    return g_build_filename(seen, BUILDS_FOLDER, name, NULL);
}

static void choose_entry(BuildJob *job, GChecksum *sum)
{
    const BuildSite *site = job->work->site;
    g_free(job->key);
    g_free(job->dir);
    job->key = g_strndup(g_checksum_get_string(sum), BUILD_CACHE_KEY_DIGITS);
    g_autofree char *entry = build_cache_entry(site->cache, job->build->encoded_name, job->key);
    job->dir = folder_in(site, site->context->session->cache_dir, entry);
}

/* The folder's name comes from the key, so the key is made with a stand-in for the folder. */
static bool choose_dir(BuildJob *job, GError **error)
{
    const BuildSite *site = job->work->site;
    g_autofree char *name = safe_name(job->name);
    g_autoptr(GChecksum) sum = fingerprint_new();
    bool cached = job->build->inputs->len > 0, incremental = job->build->incremental;
    for (guint i = 0; i < job->needs->len; i++) {
        const char *key = ((const BuildJob *)job->needs->pdata[i])->key;
        cached &= key != NULL;
        fingerprint_add_text(sum,
                             incremental ? ((const BuildJob *)job->needs->pdata[i])->dir : key);
    }
    cached |= incremental;
    if (incremental)
        fingerprint_add_text(sum, job->values->suite->dir);
    job->dir = folder_in(site, cached ? site->context->session->cache_dir : site->out_dir, name);
    if (!cached)
        return true;
    fingerprint_add_text(sum, job->dir);
    if (!enter(job, error) || !build_key_add(sum, job->build, job->work->environment, error))
        return false;
    job->work->inputs = build_key_digest_inputs(job->build, job->work->environment, error);
    if (!job->work->inputs)
        return false;
    fingerprint_add_text(sum, job->work->inputs);
    choose_entry(job, sum);
    return true;
}

static Json *editions_of_needs(const BuildJob *job)
{
    Json *editions = json_array();
    for (guint i = 0; i < job->needs->len; i++)
        json_array_append_new(editions,
                              json_new_text(((const BuildJob *)job->needs->pdata[i])->edition));
    return editions;
}

/* A build may add to the folders of those that it needs. */
static bool record_trees(const BuildJob *job, GHashTable *seen, GError **error)
{
    if (!g_hash_table_add(seen, (BuildJob *)job))
        return true;
    for (guint i = 0; i < job->needs->len; i++)
        if (!record_trees(job->needs->pdata[i], seen, error))
            return false;
    g_autoptr(BuiltTree) old = job->key ? built_tree_load(job->dir) : NULL;
    if (!job->key || (old && built_tree_check(old) == TREE_AS_BUILT))
        return true;
    g_autoptr(BuiltTree) tree = built_tree_record(job->dir, TREE_WITH_COPIES, error);
    return tree != NULL;
}

/* What was built from inputs that changed meanwhile must not be found under their old key, nor
 * must what is built from it. */
static bool keep_for_later_runs(BuildJob *job, GError **error)
{
    g_autofree char *inputs =
        job->key ? build_key_digest_inputs(job->build, job->work->environment, NULL) : NULL;
    if (g_strcmp0(inputs, job->work->inputs) != 0)
        g_clear_pointer(&job->key, g_free);
    job->edition = g_uuid_string_random();
    g_autoptr(Json) stamp =
        json_pack("{ss so so}", "edition", job->edition, "needs", editions_of_needs(job), "sources",
                  job->sources ? json_incref(job->sources) : note_sources(job, NULL));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    return record_trees(job, seen, error) &&
           (!build_job_is_kept(job) || build_cache_write_stamp(job->dir, stamp, error));
}

static void run_step(BuildJob *job);

static bool make_empty_folder(const BuildJob *job, GError **error)
{
    return (build_cache_remove(job->dir) && g_mkdir_with_parents(job->dir, 0777) == 0) ||
           files_fail(error, "make an empty folder", job->dir);
}

static void start_afresh(BuildJob *job)
{
    g_autoptr(GError) error = NULL;
    g_string_append(
        job->work->log,
        "rankgrid: files had been removed from the kept folder, so the build starts afresh\n");
    job->work->lost_files = false;
    job->work->step = 0;
    if (make_empty_folder(job, &error))
        run_step(job);
    else
        fail(job, error);
}

static void on_step_done(Subprocess *subprocess, void *data)
{
    BuildJob *job = data;
    g_string_append_printf(job->work->log, "$ %s\n", subprocess->command);
    g_string_append_len(job->work->log, subprocess->out->str, (gssize)subprocess->out->len);
    bool exited = !subprocess->timed_out && !ending_signal(&subprocess->ending);
    /* A shell ends with such a status when its command was killed. */
    if (job->build->incremental && exited && ending_exit(&subprocess->ending) <= STATUS_SIGNAL_BASE)
        incremental_end_step(job->dir);
    if (subprocess_succeeded(subprocess)) {
        job->work->step++;
        run_step(job);
        return;
    }
    if (job->work->lost_files && exited) {
        start_afresh(job);
        return;
    }
    g_autofree char *failure = build_describe_failure(subprocess);
    finish(job, BUILD_FAILED, failure);
}

static void run_step(BuildJob *job)
{
    BuildWork *work = job->work;
    g_autoptr(GError) error = NULL;
    if (work->step == job->build->steps->len) {
        if (keep_for_later_runs(job, &error))
            finish(job, BUILD_MADE, NULL);
        else
            fail(job, error);
        return;
    }
    g_auto(GStrv) argv =
        environment_expand(work->environment, job->build->steps->pdata[work->step], &error);
    if (!argv || (job->build->incremental && !incremental_begin_step(job->dir, &error))) {
        fail(job, error);
        return;
    }
    source_finder_await_tick(work->finder);
    /* The supervisor holds the lock too, so that it lasts while a compiler is still writing. */
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_append_vals(held, &work->lock, work->lock >= 0);
    g_auto(GStrv) env = scheduler_environment_for_tools(work->environment->env);
    if (work->lost_files)
        env = g_environ_setenv(env, "RANKGRID_LOST_FILES", "1", TRUE);
    SubprocessSpec spec = { .argv = argv,
                            .env = env,
                            .cwd = job->dir,
                            .timeout = job->build->timeout,
                            .merge_streams = true,
                            .most_bytes = MOST_LOG_BYTES,
                            .held_fds = held };
    g_clear_pointer(&work->subprocess, subprocess_free);
    work->subprocess =
        subprocess_start(work->site->context->session->supervisors, &spec, on_step_done, job);
}

/* Whether the entry is still the result of its sources, and is as built or can be made so. */
static bool reuse_entry(BuildJob *job, bool may_restore)
{
    g_autoptr(Json) stamp = build_cache_read_stamp(job->dir);
    g_autoptr(Json) needs = editions_of_needs(job);
    g_autoptr(BuiltTree) tree = built_tree_load(job->dir);
    const Json *sources = json_object_get(stamp, "sources");
    if (!tree || !json_is_object(sources) || !json_equal(needs, json_object_get(stamp, "needs")))
        return false;
    g_free(job->changed);
    job->changed = sources_find_changed(job->work->finder, sources, false);
    TreeState state = job->changed ? TREE_LACKS_FILES : built_tree_check(tree);
    if (state == TREE_LACKS_FILES ||
        (state == TREE_WRITTEN && !(may_restore && built_tree_restore(tree, NULL, NULL))))
        return false;
    job->edition = g_strdup(json_get_text(stamp, "edition"));
    json_decref(note_sources(job, sources));
    return true;
}

/* Another run's cells use the entry, so this run gets a second one, under a key made from the
 * first's. */
static bool turn_to_next_entry(BuildJob *job, GError **error)
{
    g_autoptr(GChecksum) sum = fingerprint_new();
    fingerprint_add_text(sum, job->key);
    choose_entry(job, sum);
    if (job->work->lock >= 0)
        close(job->work->lock);
    job->work->lock = -1;
    return enter(job, error);
}

static gboolean build_when_unlocked(void *data)
{
    BuildJob *job = data;
    BuildWork *work = job->work;
    BuildCache *cache = work->site->cache;
    g_autoptr(GError) error = NULL;
    work->retry = 0;
    if (job->key && !build_cache_take(cache, job->dir, &work->lock)) {
        work->retry = g_timeout_add(LOCK_RETRY_MS, build_when_unlocked, job);
        return G_SOURCE_REMOVE;
    }
    renew_finder(job);
    bool busy = job->key && build_cache_is_claimed_by_other(cache, job->dir);
    bool reused = job->key && !(busy && job->is_written_in) && reuse_entry(job, !busy);
    if (busy && !reused && turn_to_next_entry(job, &error))
        return build_when_unlocked(job);
    if (job->key)
        build_cache_claim(cache, job->dir);
    if (error || (!reused && !make_empty_folder(job, &error))) {
        fail(job, error);
    } else if (reused) {
        finish(job, BUILD_CACHED, NULL);
    } else {
        g_autoptr(GPtrArray) texts = list_texts(job);
        renew_finder(job);
        sources_look_ahead(work->finder, texts);
        run_step(job);
    }
    return G_SOURCE_REMOVE;
}

/* A later run cannot tell what is in the folder from a key, so it is left without one. */
static bool take_incremental_folder(BuildJob *job, GError **error)
{
    const BuildSite *site = job->work->site;
    FolderAccess access;
    while ((access = incremental_hold(site->context->session, site->cache, job->dir,
                                      &job->work->lock)) == FOLDER_BUSY) {
        job->is_spare = true;
        if (!turn_to_next_entry(job, error))
            return false;
    }
    g_clear_pointer(&job->key, g_free);
    g_clear_pointer(&job->work->inputs, g_free);
    if (access == FOLDER_HAS_NO_LOCK)
        return fail_at(error, (Position){ job->dir },
                       "the folder cannot be locked against other runs; set RANKGRID_CACHE_DIR to "
                       "a writable folder on a file system with locks");
    return incremental_prepare(job->dir, &job->work->lost_files, error);
}

static void build_incrementally(BuildJob *job)
{
    g_autoptr(GError) error = NULL;
    if (!take_incremental_folder(job, &error)) {
        fail(job, error);
        return;
    }
    g_string_append_printf(job->work->log, "rankgrid: the folder is %s\n", job->dir);
    run_step(job);
    /* Beside the first step, so that the first result does not wait for it. */
    if (job->work)
        json_decref(note_sources(job, NULL));
}

void build_job_start(BuildJob *job, const BuildSite *site, BuildDone done, void *data)
{
    job->state = BUILD_RUNNING;
    job->work = g_new0(BuildWork, 1);
    *job->work = (BuildWork){
        .site = site, .log = g_string_new(NULL), .lock = -1, .started_at = clock_seconds()
    };
    renew_finder(job);
    const RunContext *context = site->context;
    const EarlierBuild *earlier =
        context->prebuilt ? g_hash_table_lookup(context->prebuilt, job->name) : NULL;
    if (earlier && earlier->log)
        g_string_assign(job->work->log, earlier->log);
    if (earlier && earlier->dir) {
        job->dir = g_strdup(earlier->dir);
        job->failure = g_strdup(earlier->failure);
        job->sources = json_incref(earlier->sources);
        enter(job, NULL);
        finish(job, earlier->failure ? BUILD_FAILED : BUILD_CACHED, NULL);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (!choose_dir(job, &error) || !enter(job, &error)) {
        fail(job, error);
        return;
    }
    if (job->build->incremental)
        build_incrementally(job);
    else
        build_when_unlocked(job);
    if (job->work) {
        job->work->done = done;
        job->work->data = data;
    }
}
