/* A command that runs under one of the host agent's supervisors: a launcher's daemon, a probe, a
 * load. */
#include "helpers/observer/protocol.h"
#include "runner/hosts/agent/server.h"

#include <unistd.h>

static void send_output(const AgentCommand *command, int fd, const char *bytes, size_t length)
{
    Json *json = json_pack("{ss si si}", "is", "output", "wrapper", command->wrapper, "fd", fd);
    topic_send(command->topic, (Message){ json, bytes, length });
}

static void on_out(const char *bytes, size_t length, void *command)
{
    send_output(command, STDOUT_FILENO, bytes, length);
}

static void on_err(const char *bytes, size_t length, void *command)
{
    send_output(command, STDERR_FILENO, bytes, length);
}

bool agent_command_open(AgentCommand *command, const Message *message, ProcessSpec *spawn)
{
    g_autoptr(GError) error = NULL;
    command->out = pipe_reader_new(on_out, command, &error);
    command->err = command->out ? pipe_reader_new(on_err, command, &error) : NULL;
    if (error) {
        topic_send_error(command->topic, error->message);
        return false;
    }
    Invocation *invocation = &command->invocation;
    *invocation = invocation_unpack(message);
    /* This process traces it, instead of rankgrid on another host. */
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    if (g_environ_getenv(invocation->env, OBSERVER_ENV_TRACER))
        invocation->env = g_environ_setenv(invocation->env, OBSERVER_ENV_TRACER, pid, TRUE);
    command->leases = topic_lease_descriptors(command->topic);
    *spawn = (ProcessSpec){ .argv = invocation->argv,
                            .env = invocation->env,
                            .cwd = invocation->cwd,
                            .out = pipe_reader_write_end(command->out),
                            .err = pipe_reader_write_end(command->err),
                            .held_fds = command->leases };
    return true;
}

void agent_command_started(AgentCommand *command)
{
    pipe_reader_handed_over(command->out);
    pipe_reader_handed_over(command->err);
    invocation_clear(&command->invocation);
    g_array_unref(command->leases);
}

void agent_command_close(AgentCommand *command)
{
    g_clear_pointer(&command->out, pipe_reader_close);
    g_clear_pointer(&command->err, pipe_reader_close);
}

typedef struct {
    AgentCommand command;
    Process *process;
} Task;

static void task_close(Topic *topic)
{
    Task *task = topic->state;
    if (task->process) {
        process_stop(task->process);
        return;
    }
    agent_command_close(&task->command);
    g_free(task);
    topic_forget(topic);
}

static void on_done(const Ending *ending, const GPtrArray *leftovers, void *data)
{
    Topic *topic = data;
    Task *task = topic->state;
    task->process = NULL;
    agent_command_close(&task->command);
    g_autofree char *how = ending_describe(ending);
    if (!ending->ended)
        topic_send_error(topic, how);
    else
        topic_send(topic,
                   (Message){ json_pack("{ss si}", "is", "ended", "status", ending->wait_status) });
    g_autoptr(GPtrArray) jobs = topic_siblings(topic, &topic_job);
    if (topic->closed)
        task_close(topic);
    for (guint i = 0; i < jobs->len; i++)
        agent_job_task_ended(jobs->pdata[i], leftovers);
}

static void task_open(Topic *topic, const Message *message)
{
    Task *task = topic->state = g_new0(Task, 1);
    task->command.topic = topic;
    ProcessSpec spawn;
    if (!agent_command_open(&task->command, message, &spawn))
        return;
    /* As with any remote shell, the caller's folder need not be here. */
    if (spawn.cwd && !g_file_test(spawn.cwd, G_FILE_TEST_IS_DIR))
        spawn.cwd = NULL;
    g_autoptr(GPtrArray) jobs = topic_siblings(topic, &topic_job);
    spawn.scratch = jobs->len ? agent_job_scratch(jobs->pdata[0]) : NULL;
    g_autoptr(GError) error = NULL;
    task->process = process_start(topic->server->supervisors, &spawn, on_done, topic, &error);
    agent_command_started(&task->command);
    if (error)
        topic_send_error(topic, error->message);
}

Process *task_process(const Topic *task)
{
    return ((const Task *)task->state)->process;
}

const TopicKind topic_task = { "task", task_open, NULL, task_close };
