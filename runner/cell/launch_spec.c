#include "runner/cell/launch_spec.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/strv.h"
#include "base/text.h"
#include "helpers/observer/hwloc_tuning.h"
#include "helpers/supervisor/mps.h"
#include "matrix/expand/links.h"
#include "results/output_folder.h"
#include "runner/cell/empty_folder.h"
#include "runner/cell/launch_words.h"
#include "runner/cell/rank_devices.h"
#include "runner/mpi/placement_words.h"
#include "runner/plan/host_demand.h"
#include "runner/stacks/builds/safe_path.h"
#include "runner/stacks/containers/container.h"
#include "runner/stacks/containers/variables.h"
#include "runner/stacks/environment/environment.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A cell works in running/, under a name that is safe to give to any program. What it leaves there
 * then moves to cells/, under a name that people can read. */

static char *running_path(const char *out_dir, const char *id)
{
    g_autofree char *name = safe_name(id);
    return g_strconcat(out_dir, "/" RUNNING_FOLDER "/", name, NULL);
}

static char *stored_path(const char *out_dir, const char *id)
{
    g_autofree char *name = output_folder_name(id);
    return g_build_filename(out_dir, CELLS_FOLDER, name, "work", NULL);
}

void launch_spec_store_work(const char *out_dir, const char *id)
{
    g_autofree char *running = running_path(out_dir, id);
    if (empty_folder_remove(running) || errno == ENOENT)
        return;
    g_autofree char *stored = stored_path(out_dir, id);
    g_autofree char *folder = g_path_get_dirname(stored);
    g_mkdir_with_parents(folder, 0777);
    /* A folder that the test has made read-only cannot be moved. */
    if (rename(running, stored) != 0 && errno == EACCES && chmod(running, 0755) == 0)
        rename(running, stored);
}

/* The cell may have run before --resume, or not at all. */
static char *needed_work(const RunOutput *output, const Cell *cell)
{
    g_autofree char *id = cell_id(cell);
    char *running = running_path(output->safe_dir, id);
    if (access(running, F_OK) == 0)
        return running;
    g_autofree char *stored = stored_path(output->dir, id);
    if (rename(stored, running) != 0)
        mkdir(running, 0777);
    return running;
}

static void define_case(Environment *environment, const char *needed, const RunOutput *output)
{
    const GPtrArray *links = environment->cell->test->links;
    g_autoptr(GPtrArray) cells = cells_new();
    for (guint i = 0; i < links->len; i++) {
        const CaseLink *link = links->pdata[i];
        if (link->kind == LINK_NEEDS && g_str_equal(link->name->text, needed))
            link_add_cells(link, environment->cell, cells, NULL);
    }
    g_auto(GStrv) dirs = g_new0(char *, cells->len + 1);
    for (guint i = 0; i < cells->len; i++)
        dirs[i] = needed_work(output, cells->pdata[i]);
    g_autofree char *name = g_strdup_printf("needs.%s.dir", needed);
    /* A case that needs a cell of its own leaves that cell without any, and so with the default. */
    if (cells->len > 0)
        environment_define_list(environment, name, dirs);
}

static void define_needed_dirs(Environment *environment, const RunOutput *output)
{
    const GPtrArray *links = environment->cell->test->links;
    for (guint i = 0; i < links->len; i++) {
        const CaseLink *link = links->pdata[i];
        if (link->kind == LINK_NEEDS && !link->leads_to_part)
            define_case(environment, link->name->text, output);
    }
}

static bool make_empty(const char *path)
{
    return mkdir(path, 0777) == 0 || (remove_tree(path) && g_mkdir_with_parents(path, 0777) == 0);
}

static bool is_run_by_hand(const CellRun *run)
{
    return run->hooks && run->hooks->take_over;
}

static bool make_folders(LaunchSpec *spec, GError **error)
{
    const CellRun *run = spec->run;
    Session *session = run->context->session;
    g_autofree char *name = output_folder_name(run->id);
    spec->folder = g_build_filename(CELLS_FOLDER, name, NULL);
    g_autofree char *folder = g_build_filename(run->output->dir, spec->folder, NULL);
    g_autofree char *running = running_path(run->output->safe_dir, run->id);
    /* A cell that is run by hand has its script, and the files that this names, beside it. */
    spec->work_dir = g_build_filename(running, is_run_by_hand(run) ? "work" : NULL, NULL);
    /* An earlier attempt may have left its files. */
    if (!remove_tree(folder) || !make_empty(spec->work_dir))
        return files_fail(error, "make", spec->work_dir);
    spec->scratch = session_new_scratch(session, error);
    if (!spec->scratch)
        return false;
    spec->socket_path = g_build_filename(spec->scratch, "ranks", NULL);
    g_autofree char *temporary = g_build_filename(spec->scratch, "tmp", NULL);
    return mkdir(temporary, S_IRWXU) == 0 || files_fail(error, "make", temporary);
}

static void remove_folders(const LaunchSpec *spec)
{
    const CellRun *run = spec->run;
    if (spec->keeps_scratch)
        return;
    if (spec->scratch) {
        g_autofree char *temporary = g_build_filename(spec->scratch, "tmp", NULL);
        if (!empty_folder_remove(temporary) || !empty_folder_remove(spec->scratch))
            remove_tree(spec->scratch);
    }
    /* Other cells, or a script that was printed, may have this path. */
    if (!run->cell->test->is_linked_to && !is_run_by_hand(run))
        launch_spec_store_work(run->output->dir, run->id);
}

enum { LAUNCHER = -1 };

static void export_number(Environment *environment, const char *name, int number)
{
    g_autofree char *text = g_strdup_printf("%d", number);
    environment_export(environment, name, text);
}

static void enter_rank(const LaunchSpec *spec, Environment *environment, int rank, GpuReach reach)
{
    bool whole_job = spec->run->cell->test->launches_itself;
    g_autofree char *number = g_strdup_printf("%d", rank);
    environment_define(environment, "rank", number);
    if (!whole_job)
        environment_export(environment, "RANKGRID_RANK", number);
    export_number(environment, "RANKGRID_SIZE", spec->ranks);
    rank_devices_enter(spec, rank, reach, environment);
}

/* Later settings win: rankgrid's own, then each axis value's, then the case's. */
static Environment *compose_for(const LaunchSpec *spec, int rank, GpuReach reach, GError **error)
{
    const CellRun *run = spec->run;
    const Cell *cell = rank == LAUNCHER && spec->outside ? spec->outside : run->cell;
    g_autoptr(Environment) environment = environment_new(cell, run->context->session->environment);
    environment_define(environment, "cell.dir", spec->work_dir);
    define_needed_dirs(environment, run->output);
    /* Shells and CMake would otherwise find the path behind the link. */
    if (!cell->test->cwd && !g_str_equal(run->output->dir, run->output->safe_dir))
        environment->env = g_environ_setenv(environment->env, "PWD", spec->work_dir, TRUE);
    if (run->build)
        build_job_define(run->build, environment);
    if (spec->launcher)
        environment_define_list(environment, "mpi.launch", spec->launcher);
    g_autofree char *temporary = g_build_filename(spec->scratch, "tmp", NULL);
    environment->env = g_environ_setenv(environment->env, "TMPDIR", temporary, TRUE);
    if (cell_value(cell, "threads"))
        export_number(environment, "OMP_NUM_THREADS", cell_count(cell, "threads"));
    for (guint i = 0; i < spec->launch_settings->len; i++)
        environment_export_all(environment,
                               (char *const[]){ spec->launch_settings->pdata[i], NULL });
    if (run->resources.assignment &&
        assignment_has_sharing(run->resources.assignment, DEVICE_THROUGH_MPS))
        environment_export(environment, MPS_VARIABLE, "1");
    if (rank != LAUNCHER)
        enter_rank(spec, environment, rank, reach);

    ExportMode mode = rank == LAUNCHER ? EXPORT_WHAT_IS_KNOWN : EXPORT_ALL;
    const Tuning *transport = cell_described_transport(cell);
    if ((transport && !environment_export_env(environment, transport->env, mode, error)) ||
        !stacks_enter(run->context, environment, mode, error) ||
        !environment_export_env(environment, cell->test->env, mode, error))
        return NULL;
    return g_steal_pointer(&environment);
}

static Environment *compose(const LaunchSpec *spec, int rank, GError **error)
{
    GpuReach reach = rank == LAUNCHER ? REACH_UNKNOWN : rank_devices_reach(spec);
    g_autoptr(Environment) environment = compose_for(spec, rank, reach, error);
    if (environment && rank != LAUNCHER && !rank_devices_survive(spec, rank, reach, environment))
        return compose_for(spec, rank, REACH_UNKNOWN, error);
    return g_steal_pointer(&environment);
}

/* On another host, rank 0's number would mean a GPU that is not leased. */
static Environment *compose_beside(const LaunchSpec *spec, GError **error)
{
    const Resources *resources = &spec->run->resources;
    return resources->hosts && resources->assignment ? compose_for(spec, 0, REACH_UNKNOWN, error)
                                                     : spec->first;
}

bool cell_has_wrapper(const Cell *cell)
{
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] && cell->values[i]->wrapper)
            return true;
    return false;
}

static bool add_wrappers(const Environment *environment, GPtrArray *words, GError **error)
{
    Scope scope = environment_scope(environment);
    for (guint i = 0; i < environment->cell->suite->axes->len; i++)
        if (environment->cell->values[i] &&
            !command_expand(environment->cell->values[i]->wrapper, &scope, words, error))
            return false;
    return true;
}

Environment *launch_spec_rank(const LaunchSpec *spec, int rank, char ***command, GError **error)
{
    const Cell *cell = spec->run->cell;
    g_autoptr(Environment) environment = compose(spec, rank, error);
    if (!environment)
        return NULL;
    Scope scope = environment_scope(environment);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    /* A wrapper such as valgrind belongs on the ranks, not on the script that starts them. */
    if ((!cell_uses_launch(cell) && !add_wrappers(environment, words, error)) ||
        !command_expand(cell->test->command, &scope, words, error))
        return NULL;
    *command = strv_from_array(g_steal_pointer(&words));
    return g_steal_pointer(&environment);
}

static void tune_hwloc(LaunchSpec *spec, const Environment *environment)
{
    const Stack *mpi = stacks_get(spec->run->context->stacks, cell_value(spec->run->cell, "mpi"));
    if (mpi->family != &family_generic && !mpi->survey.untuned &&
        !g_environ_getenv(environment->env, HWLOC_COMPONENTS))
        strv_add(spec->launch_settings, HWLOC_TUNING_VARIABLE "=" HWLOC_TUNING, NULL);
}

static bool prepare_launch(LaunchSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Environment) environment = compose(spec, LAUNCHER, error);
    spec->options = environment ? suite_options_read(spec->run, environment, error) : NULL;
    if (!spec->options ||
        !launch_words(spec->run, spec->options, spec->scratch, words, spec->launch_settings,
                      error) ||
        (cell_uses_launch(spec->run->cell) && !add_wrappers(environment, words, error)))
        return false;
    spec->launcher = strv_from_array(g_steal_pointer(&words));
    spec->self_bound = user_options_bind(spec->options->options);
    tune_hwloc(spec, environment);
    spec->outer = spec->wrapped ? compose(spec, LAUNCHER, error) : NULL;
    /* The launcher must read the cell's topology. The ranks still get the suite's value. */
    if (spec->outer && settings_have(spec->launch_settings, HWLOC_COMPONENTS "=" HWLOC_ONLY_XML))
        environment_export(spec->outer, HWLOC_COMPONENTS, HWLOC_ONLY_XML);
    return spec->outer || !spec->wrapped;
}

static bool settle_program_and_cwd(LaunchSpec *spec, GError **error)
{
    const Cell *cell = spec->run->cell;
    g_auto(GStrv) own_words = environment_expand(spec->first, cell->test->command, error);
    if (!own_words)
        return false;
    spec->program = g_strdup(own_words[0] ? own_words[0] : "");
    Scope scope = environment_scope(spec->first);
    g_autofree char *cwd = cell->test->cwd ? template_expand(cell->test->cwd, &scope, error)
                                           : g_strdup(spec->work_dir);
    if (cwd)
        spec->cwd = path_below(cell->suite->dir, cwd);
    return cwd != NULL;
}

static bool has_background(const Cell *cell)
{
    for (guint i = 0; i < cell->suite->axes->len; i++)
        if (cell->values[i] && cell->values[i]->background)
            return true;
    return false;
}

/* Whatever would end up outside the image, although the cell is labelled with it. */
static const char *container_lack(const LaunchSpec *spec)
{
    const Cell *cell = spec->run->cell;
    if (cell_image(cell)->per_rank && cell->test->launches_itself && cell_uses_launch(cell))
        return "a case that calls ${mpi.launch} itself needs its whole job in one container";
    if (spec->run->resources.hosts && has_background(cell))
        return "on other hosts, a cell in an image cannot have a background load";
    return NULL;
}

static bool settle_container(LaunchSpec *spec, GError **error)
{
    const Cell *cell = spec->run->cell;
    const Session *session = spec->run->context->session;
    spec->container = containers_get(session->containers, cell_image(cell));
    if (!spec->container)
        return true;
    const char *lack = container_lack(spec);
    if (lack) {
        g_set_error_literal(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT, lack);
        return false;
    }
    containers_share(session->containers, spec->run->output->dir);
    g_autofree char *all = variables_left_out(session->environment, NULL);
    spec->unwinder = container_words(spec->container, all, WORDS(session->unwinder));
    if (spec->wrapped && cell_image(cell)->per_rank) {
        spec->outside = cell_copy(cell);
        cell_leave_image(spec->outside);
        container_add_rank_settings(spec->launch_settings);
    }
    return true;
}

LaunchSpec *launch_spec_new(const CellRun *run, GError **error)
{
    const Cell *cell = run->cell;
    bool has_mpi = cell_value(cell, "mpi") != NULL;
    LaunchSpec *spec = g_new0(LaunchSpec, 1);
    *spec = (LaunchSpec){
        .run = run,
        .ranks = cell_running_ranks(cell),
        .wrapped = has_mpi && !cell->test->launches_itself,
        .on_host = run->resources.hosts && cell_is_one_process(cell),
        .launch_settings = g_ptr_array_new_with_free_func(g_free),
    };
    if (make_folders(spec, error) && settle_container(spec, error) &&
        (!has_mpi || prepare_launch(spec, error)))
        spec->first = launch_spec_rank(spec, 0, &spec->command, error);
    if (spec->first)
        spec->beside = compose_beside(spec, error);
    if (!spec->beside || !settle_program_and_cwd(spec, error))
        g_clear_pointer(&spec, launch_spec_free);
    return spec;
}

void launch_spec_free(LaunchSpec *spec)
{
    remove_folders(spec);
    g_clear_pointer(&spec->outer, environment_free);
    if (spec->beside != spec->first)
        g_clear_pointer(&spec->beside, environment_free);
    g_clear_pointer(&spec->first, environment_free);
    g_clear_pointer(&spec->outside, cell_free);
    g_clear_pointer(&spec->options, suite_options_free);
    g_ptr_array_unref(spec->launch_settings);
    g_strfreev(spec->unwinder);
    g_strfreev(spec->launcher);
    g_strfreev(spec->command);
    char *texts[] = { spec->folder,      spec->work_dir, spec->cwd,  spec->scratch,
                      spec->socket_path, spec->program,  spec->input };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(spec);
}

void launch_spec_add_wrapper(const LaunchSpec *spec, const char *rank_variable, GPtrArray *words)
{
    const Session *session = spec->run->context->session;
    const char *const *wrapper =
        WORDS(session->supervisor, "rank", spec->socket_path, rank_variable);
    g_auto(GStrv) entering = NULL;
    if (spec->container && (spec->outside || !spec->wrapped)) {
        g_autofree char *withheld = variables_left_out(
            spec->outer ? spec->outer->env : session->environment, spec->first->env);
        entering = spec->run->resources.hosts
                       ? container_words_elsewhere(spec->container, withheld, wrapper)
                       : container_words(spec->container, withheld, wrapper);
    }
    for (const char *const *word = entering ? (const char *const *)entering : wrapper; *word;
         word++)
        strv_add(words, *word, NULL);
}

char **launch_spec_launcher_command(const LaunchSpec *spec)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (char **word = spec->launcher; *word; word++)
        strv_add(words, *word, NULL);
    launch_spec_add_wrapper(spec, launch_words_rank_variable(spec->run), words);
    return strv_from_array(words);
}

char *launch_spec_describe(const LaunchSpec *spec)
{
    GString *line = g_string_new(NULL);
    g_autofree char *launch =
        spec->wrapped ? shell_join((const char *const *)spec->launcher) : NULL;
    g_autofree char *command = shell_join((const char *const *)spec->command);
    g_string_printf(line, "%s%s%s%s", text_or_empty(launch), launch ? " " : "", command,
                    spec->input ? " < " : "");
    if (spec->input)
        shell_append_word(line, spec->input);
    return g_string_free(line, FALSE);
}
