#include "base/strv.h"
#include "matrix/suite/ci_agents.h"
#include "runner/commands/ci_pipeline.h"
#include "runner/commands/commands.h"

#include <stdio.h>

enum { DEFAULT_SHARDS = 2 };

typedef struct {
    char *shards, *runs_on;
    Pipeline pipeline;
} CiCommand;

static void ci_command_clear(CiCommand *command)
{
    FOR_EACH (job, command->pipeline.jobs)
        g_strfreev(job->labels);
    g_free(command->pipeline.jobs.items);
    g_free(command->shards);
    g_free(command->runs_on);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CiCommand, ci_command_clear)

static bool check_text(const char *text, const char *origin, GError **error)
{
    return !text || ci_agent_text_is_valid(text) ||
           fail_at(error, (Position){ origin }, "expected one line of text in UTF-8");
}

/* Nothing is probed, since this machine need not be like any agent. */
static Suite *load_suite(Session *session, const char *name, GError **error)
{
    if (!suite_check_builtin(session->data_dir, name, (Position){ "command line" }, error))
        return NULL;
    g_autofree char *path = suite_builtin_path(session->data_dir, name);
    if (!path)
        path = g_build_filename(name, g_file_test(name, G_FILE_TEST_IS_DIR) ? DEFAULT_SUITE : NULL,
                                NULL);
    return suite_load(&(SuiteSource){ path, NULL, session->data_dir, stacks_discover, session },
                      error);
}

static void add_jobs(Pipeline *pipeline, const Suite *suite, unsigned shards)
{
    for (guint i = 0; i < suite->agents->len; i++) {
        const CiAgent *agent = suite->agents->pdata[i];
        char **labels = g_new0(char *, node_length(agent->labels) + 1);
        for (guint j = 0; j < node_length(agent->labels); j++)
            labels[j] = g_strdup(node_item(agent->labels, j)->text);
        *LIST_ADD(pipeline->jobs) =
            (PipelineJob){ agent->name, labels, agent->shards ? agent->shards : shards };
    }
    char *label[] = { (char *)pipeline->report_label, NULL };
    if (suite->agents->len == 0)
        *LIST_ADD(pipeline->jobs) = (PipelineJob){ NULL, g_strdupv(*label ? label : NULL), shards };
}

int command_ci(char **argv)
{
    g_auto(CiCommand) command = { 0 };
    const GOptionEntry options[] = {
        { "shards", 0, 0, G_OPTION_ARG_FILENAME, &command.shards,
          "Split the cells of each agent without its own 'shards' (default: 2)", "N" },
        { "runs-on", 0, 0, G_OPTION_ARG_FILENAME, &command.runs_on,
          "Merge on machines with this label; without 'agents', also run there", "LABEL" },
        { NULL },
    };
    g_auto(GStrv) operands = command_parse_line(
        argv,
        &(Syntax){ "jenkins|gitlab|github [SUITE]",
                   "Prints a pipeline that runs a suite on its agents and merges the results.",
                   "rankgrid ci jenkins > Jenkinsfile",
                   (const GOptionEntry *const[]){ options, NULL }, 1, 2 });
    if (!operands)
        return STATUS_USAGE;
    Pipeline *pipeline = &command.pipeline;
    *pipeline = (Pipeline){ .suite = operands[1] ? operands[1] : DEFAULT_SUITE,
                            .report_label = command.runs_on };
    g_autoptr(GError) error = NULL;
    unsigned shards = DEFAULT_SHARDS;
    const CiSystem *system = ci_system_find(operands[0], &error);
    if (!system || !check_text(operands[1], "SUITE", &error) ||
        !check_text(command.runs_on, "--runs-on", &error) ||
        !command_read_count(command.shards, "--shards", "a number", 1, CI_MOST_SHARDS, &shards,
                            &error))
        return command_fail(STATUS_USAGE, error);
    g_autoptr(Session) session = session_new(&error);
    if (!session)
        return command_fail(STATUS_INCOMPLETE, error);
    g_autoptr(Suite) suite = load_suite(session, pipeline->suite, &error);
    if (!suite)
        return command_fail(STATUS_USAGE, error);
    add_jobs(pipeline, suite, shards);
    g_autofree char *text = ci_pipeline_text(system, pipeline, session->data_dir, &error);
    if (!text)
        return command_fail(STATUS_INCOMPLETE, error);
    fputs(text, stdout);
    return command_end_output(STATUS_OK);
}
