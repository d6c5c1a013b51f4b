#include "runner/commands/ci_pipeline.h"

#include "base/json.h"
#include "base/paths.h"
#include "base/strv.h"
#include "matrix/yaml/diagnostic.h"

#include <string.h>

/* Each function returns a new text, fit to stand at a mark of that system's template. */
struct CiSystem {
    const char *name;
    char *(*shell_words)(const char *words);
    /* For a machine that has all the labels of one of the jobs. NULL leaves the mark's line out. */
    char *(*machines)(const PipelineJob *jobs, size_t count);
};

static char *replace_all(const char *text, const char *old, const char *new)
{
    g_auto(GStrv) parts = g_strsplit(text, old, -1);
    return g_strjoinv(new, parts);
}

/* Groovy */

static char *groovy_string(const char *text)
{
    g_autofree char *once = replace_all(text, "\\", "\\\\"), *twice = replace_all(once, "'", "\\'");
    return g_strconcat("'", twice, "'", NULL);
}

/* A label may itself be one of Jenkins's expressions. */
static void append_term(GString *expression, const char *joint, const char *term, bool is_alone)
{
    bool is_bare = is_alone || g_regex_match_simple("^[\\w.-]+$", term, 0, 0);
    g_string_append_printf(expression, is_bare ? "%s%s" : "%s(%s)", expression->len ? joint : "",
                           term);
}

static char *jenkins_machines(const PipelineJob *jobs, size_t count)
{
    g_autoptr(GString) any = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) all = g_string_new(NULL);
        for (char **label = jobs[i].labels; label && *label; label++)
            append_term(all, " && ", *label, !jobs[i].labels[1]);
        append_term(any, " || ", all->str, count == 1);
    }
    return groovy_string(any->str);
}

/* YAML, of which JSON is a part. Neither system can ask for one of several kinds of machine. */

/* The words stand in a literal block, and each $ among them between the shell's single quotes. So
 * two more of those keep GitHub from seeing an expression. */
static char *yaml_shell_words(const char *words)
{
    return replace_all(words, "${{", "$''{{");
}

static char *gitlab_machines(const PipelineJob *jobs, size_t count G_GNUC_UNUSED)
{
    g_autoptr(Json) labels = json_from_strv(jobs[0].labels);
    return jobs[0].labels ? json_dumps(labels, 0) : NULL;
}

static char *github_machines(const PipelineJob *jobs, size_t count)
{
    g_autofree char *list = gitlab_machines(jobs, count);
    return list ? replace_all(list, "${{", "${{ '${{' }}") : g_strdup("self-hosted");
}

static const CiSystem systems[] = {
    { "jenkins", groovy_string, jenkins_machines },
    { "gitlab", yaml_shell_words, gitlab_machines },
    { "github", yaml_shell_words, github_machines },
};

const CiSystem *ci_system_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(systems) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        if (g_str_equal(name, systems[i].name))
            return &systems[i];
        names[i] = systems[i].name;
    }
    fail_unknown(error, (Position){ "ci" }, "CI system", name, names);
    return NULL;
}

/* The marks */

static GHashTable *marks_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

/* A name that every system takes for a job, a folder and an artifact, and that is not in `taken`.
 */
static char *name_job(const PipelineJob *job, GHashTable *taken)
{
    enum { LONGEST = 40 };
    g_autofree char *lower = g_ascii_strdown(job->agent ? job->agent : "suite", -1);
    g_autofree char *stem =
        g_strndup(g_strcanon(lower, G_CSET_a_2_z G_CSET_DIGITS "-", '_'), LONGEST);
    char *name = g_strdup(stem);
    for (unsigned number = 2; g_hash_table_contains(taken, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%u", stem, number);
    }
    g_hash_table_add(taken, name);
    return name;
}

static GHashTable *mark_job(const CiSystem *system, const char *suite, const PipelineJob *job,
                            GHashTable *taken)
{
    g_autofree char *operand = path_as_operand(suite);
    g_autoptr(GString) words = g_string_new(NULL);
    shell_append_word(words, operand);
    if (job->agent)
        shell_append_word(g_string_append(words, " --agent "), job->agent);
    GString *shards = g_string_new("[");
    for (unsigned index = 1; index <= job->shards; index++)
        g_string_append_printf(shards, "%u%s", index, index < job->shards ? ", " : "]");
    GHashTable *marks = marks_new();
    g_hash_table_insert(marks, "JOB", name_job(job, taken));
    g_hash_table_insert(marks, "ARGUMENTS", system->shell_words(words->str));
    g_hash_table_insert(marks, "LABEL", system->machines(job, 1));
    g_hash_table_insert(marks, "COUNT", g_strdup_printf("%u", job->shards));
    g_hash_table_insert(marks, "SHARDS", g_string_free(shards, FALSE));
    return marks;
}

/* A mark is written @@NAME@@. */
static void fill(GString *text, const char *template, GHashTable *marks)
{
    g_auto(GStrv) lines = g_strsplit(template, "\n", -1);
    for (char **line = lines; line[0] && line[1]; line++) {
        gsize start = text->len;
        bool is_whole = true;
        g_auto(GStrv) parts = g_strsplit(*line, "@@", -1);
        for (guint i = 0; parts[i] && is_whole; i++) {
            const char *part = i % 2 ? g_hash_table_lookup(marks, parts[i]) : parts[i];
            is_whole = part != NULL;
            g_string_append(text, is_whole ? part : "");
        }
        g_string_append_c(text, '\n');
        if (!is_whole)
            g_string_truncate(text, start);
    }
}

char *ci_pipeline_text(const CiSystem *system, const Pipeline *pipeline, const char *data_dir,
                       GError **error)
{
    g_autofree char *path = g_strconcat(data_dir, "/cases/ci/", system->name, ".in", NULL);
    g_autofree char *template = NULL;
    if (!g_file_get_contents(path, &template, NULL, error))
        return NULL;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal), whole = marks_new();
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    FOR_EACH (job, pipeline->jobs)
        g_ptr_array_add(jobs, mark_job(system, pipeline->suite, job, taken));
    PipelineJob report = { .labels = (char *[]){ (char *)pipeline->report_label, NULL } };
    g_hash_table_insert(whole, "REPORT_LABEL",
                        pipeline->report_label
                            ? system->machines(&report, 1)
                            : system->machines(pipeline->jobs.items, pipeline->jobs.len));
    GString *text = g_string_new(NULL);
    g_auto(GStrv) sections = g_regex_split_simple("@@(?:FOR_EACH_AGENT|END)@@\n", template, 0, 0);
    for (guint i = 0; sections[i]; i++)
        for (guint j = 0; j < (i % 2 ? jobs->len : 1); j++)
            fill(text, sections[i], i % 2 ? jobs->pdata[j] : whole);
    return g_string_free(text, FALSE);
}
