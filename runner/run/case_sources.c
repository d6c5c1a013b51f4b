#include "runner/run/case_sources.h"

#include "base/paths.h"
#include "base/text.h"
#include "results/output_folder.h"
#include "runner/stacks/builds/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CaseSources {
    SourceFinder *finder;
    GHashTable *by_case; /* Case to the sources that are recorded for it */
    GHashTable *done;    /* each BuildJob that is recorded, and each Case whose words are fixed */
};

CaseSources *case_sources_new(const RunContext *context, const char *out_dir)
{
    CaseSources *sources = g_new(CaseSources, 1);
    *sources = (CaseSources){ source_finder_new(context->session, context->suite->dir, out_dir),
                              g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref),
                              g_hash_table_new(NULL, NULL) };
    source_finder_await_tick(sources->finder);
    return sources;
}

void case_sources_free(CaseSources *sources)
{
    source_finder_free(sources->finder);
    g_hash_table_unref(sources->by_case);
    g_hash_table_unref(sources->done);
    g_free(sources);
}

static void add_event(Journal *journal, const char *kind, const char *name, Json *files)
{
    g_autoptr(Json) event = json_pack("{ss sO}", kind, name, "files", files);
    if (json_object_size(files) > 0)
        journal_add(journal, "sources", event);
}

static void record_build(CaseSources *sources, const BuildJob *build, Journal *journal)
{
    if (!g_hash_table_add(sources->done, (BuildJob *)build))
        return;
    add_event(journal, "build", build->build->name, build->sources);
    for (guint i = 0; i < build->needs->len; i++)
        record_build(sources, build->needs->pdata[i], journal);
}

typedef struct {
    SourceFinder *finder;
    Scope scope;
    Json *found;
    const char *library_path;
    char *cwd;
    bool varies; /* the case's other cells may name other files */
} Search;

static char *expand(Search *search, const Template *template)
{
    for (guint i = 0; template && i < template->references->len; i++)
        search->varies |=
            !g_str_equal(((const Reference *)template->references->pdata[i])->name, "suite.dir");
    return template ? template_expand(template, &search->scope, NULL) : NULL;
}

static void search_word(Search *search, const Template *template, char **program_environment)
{
    g_autofree char *word = expand(search, template);
    g_autofree char *program = word && program_environment && !strchr(word, '/')
                                   ? path_find_program(program_environment, word)
                                   : NULL;
    if (word)
        sources_add_word(search->finder, search->found, program ? program : word, search->cwd,
                         search->library_path);
}

static void search_command(Search *search, const Command *command, char **environment)
{
    for (guint i = 0; command && i < command->len; i++)
        search_word(search, command->pdata[i], i == 0 ? environment : NULL);
}

static void search_cell(Search *search, const Cell *cell, char **environment)
{
    const Case *test = cell->test;
    g_autofree char *cwd = expand(search, test->cwd);
    search->cwd = cwd ? path_below(cell->suite->dir, cwd) : NULL;
    search_command(search, test->command, environment);
    for (guint i = 0; i < test->setup->len; i++)
        search_command(search, test->setup->pdata[i], environment);
    for (guint i = 0; i < test->teardown->len; i++)
        search_command(search, test->teardown->pdata[i], environment);
    for (guint i = 0; i < test->env->len; i++)
        search_word(search, ((const Variable *)test->env->pdata[i])->value, NULL);
    for (guint i = 0; i < test->files->len; i++) {
        g_autofree char *input = expand(search, ((const CaseFile *)test->files->pdata[i])->from);
        if (input)
            sources_add_input(search->finder, search->found, input);
    }
    search_word(search, test->input, NULL);
    text_set(&search->cwd, cell->suite->dir);
    search_word(search, test->input, NULL);
    for (guint i = 0; i < test->expected_files->len; i++) {
        const GPtrArray *matches = ((const ExpectedFile *)test->expected_files->pdata[i])->matches;
        for (guint j = 0; j < matches->len; j++)
            search_word(search, matches->pdata[j], NULL);
    }
    g_clear_pointer(&search->cwd, g_free);
}

void case_sources_record(CaseSources *sources, const CellRun *run, Journal *journal)
{
    Case *test = (Case *)run->cell->test;
    if (run->build)
        record_build(sources, run->build, journal);
    if (!cell_run_starts(run) || g_hash_table_contains(sources->done, test))
        return;
    g_autoptr(Environment) environment =
        environment_new(run->cell, run->context->session->environment);
    if (run->build && run->build->state != BUILD_FAILED)
        build_job_define(run->build, environment);
    g_autoptr(Json) found = json_object();
    g_autoptr(Environment) entered = environment_new(run->cell, run->context->session->environment);
    stacks_enter(run->context, entered, EXPORT_WHAT_IS_KNOWN, NULL);
    environment_export_env(entered, test->env, EXPORT_WHAT_IS_KNOWN, NULL);
    Search search = { sources->finder, environment_scope(environment), found,
                      g_environ_getenv(entered->env, "LD_LIBRARY_PATH"),
                      .varies = json_object_get(entered->changes, "LD_LIBRARY_PATH") != NULL };
    search_cell(&search, run->cell, environment->env);
    if (!search.varies)
        g_hash_table_add(sources->done, test);

    if (!g_hash_table_contains(sources->by_case, test))
        g_hash_table_insert(sources->by_case, test, json_object());
    Json *recorded = g_hash_table_lookup(sources->by_case, test);
    g_autoptr(Json) added = json_object();
    const char *key;
    Json *digest;
    json_object_foreach (found, key, digest)
        if (!json_object_get(recorded, key))
            json_object_set(added, key, digest);
    json_object_update(recorded, added);
    add_event(journal, "case", test->name, added);
}

/* Comparing */

struct SourceChanges {
    Json *by_name; /* "case NAME" or "build NAME" to a path */
};

/* A later event replaces an earlier one's digests: the results from before it were withdrawn. */
static void read_events(const char *dir, Json *recorded)
{
    g_autofree char *path = g_build_filename(dir, JOURNAL_FILE, NULL);
    FILE *file = fopen(path, "re");
    g_autofree char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        g_autoptr(Json) event = strstr(line, "\"sources\"") ? json_loads(line, 0, NULL) : NULL;
        if (!g_str_equal(json_get_text(event, "event"), "sources"))
            continue;
        const char *kind = json_object_get(event, "case") ? "case" : "build";
        g_autofree char *name = g_strconcat(kind, " ", json_get_text(event, kind), NULL);
        if (!json_object_get(recorded, name))
            json_object_set_new(recorded, name, json_object());
        json_object_update(json_object_get(recorded, name), json_object_get(event, "files"));
    }
    if (file)
        fclose(file);
}

SourceChanges *source_changes_find(const RunContext *context, const char *out_dir, bool submitted)
{
    g_autoptr(Json) recorded = json_object();
    g_autofree char *batch = g_build_filename(out_dir, BATCH_FOLDER, NULL);
    g_autoptr(GDir) jobs = g_dir_open(batch, 0, NULL);
    for (const char *name; jobs && (name = g_dir_read_name(jobs));) {
        g_autofree char *dir = g_build_filename(batch, name, "out", NULL);
        read_events(dir, recorded);
    }
    read_events(out_dir, recorded);

    SourceChanges *changes = g_new(SourceChanges, 1);
    changes->by_name = json_object();
    g_autofree char *real_out = path_real_or_given(out_dir);
    SourceFinder *finder = source_finder_new(context->session, context->suite->dir, real_out);
    const char *name;
    Json *files;
    json_object_foreach (recorded, name, files) {
        g_autofree char *path = sources_find_changed(finder, files, submitted);
        if (path)
            json_object_set_new(changes->by_name, name, json_new_text(path));
    }
    source_finder_free(finder);
    return changes;
}

void source_changes_free(SourceChanges *changes)
{
    json_decref(changes->by_name);
    g_free(changes);
}

static const char *change_of(const SourceChanges *changes, const char *kind, const char *name)
{
    g_autofree char *key = g_strconcat(kind, " ", name, NULL);
    return json_string_value(json_object_get(changes->by_name, key));
}

static const char *change_of_build(const SourceChanges *changes, const Build *build,
                                   GHashTable *seen)
{
    if (!g_hash_table_add(seen, (Build *)build))
        return NULL;
    const char *path = change_of(changes, "build", build->name);
    for (guint i = 0; i < build->needs->len && !path; i++)
        path = change_of_build(changes, build->needs->pdata[i], seen);
    return path;
}

const char *source_changes_for(const SourceChanges *changes, const Case *test)
{
    const char *path = change_of(changes, "case", test->name);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    return path || !test->build ? path : change_of_build(changes, test->build, seen);
}

const char *source_changes_any(const SourceChanges *changes)
{
    return json_string_value(json_object_iter_value(json_object_iter(changes->by_name)));
}
