#include "base/clock.h"
#include "base/paths.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "base/text.h"
#include "matrix/expand/cell_ids.h"
#include "matrix/suite/image.h"
#include "matrix/yaml/limits.h"
#include "runner/commands/repro/by_hand.h"
#include "runner/commands/repro/differences.h"
#include "runner/commands/repro/recorded.h"
#include "runner/commands/repro/terminal.h"
#include "runner/commands/run_suite.h"
#include "runner/process/own_command.h"
#include "runner/run/binaries.h"
#include "runner/run/case_sources.h"
#include "runner/run/provenance.h"

#include <unistd.h>

typedef struct {
    Selection selection;
    char *out, *gdb, *rank, *repeat;
    char **assignments;
    gboolean print, shell, core, verbose, slurm;

    Recorded recorded;
    char *id;       /* after --set */
    bool has_parts; /* it stood for tests that are known now */
    char *core_path;
    int core_rank;
    Terminal *terminal;
    FILE *console;
    int status_by_hand; /* -1 until the cell is handed over */
} Repro;

static void repro_clear(Repro *repro)
{
    g_clear_pointer(&repro->terminal, terminal_close);
    selection_clear(&repro->selection);
    recorded_clear(&repro->recorded);
    g_strfreev(repro->assignments);
    char *texts[] = { repro->out,    repro->gdb, repro->rank,
                      repro->repeat, repro->id,  repro->core_path };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Repro, repro_clear)

static char **parse_line(Repro *repro, char **argv)
{
    const GOptionEntry options[] = {
        { "site", 0, 0, G_OPTION_ARG_FILENAME, &repro->selection.site,
          "Lay this machine's own stacks over the suite", "FILE" },
        { "suite-dir", 0, 0, G_OPTION_ARG_FILENAME, &repro->selection.suite_dir,
          "Where the suite's files lie here (default: search)", "DIR" },
        { "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &repro->assignments, "Change one axis value",
          "AXIS=VALUE" },
        { "repeat", 0, 0, G_OPTION_ARG_FILENAME, &repro->repeat, "Run it this many times", "N" },
        { "verbose", 'v', 0, G_OPTION_ARG_NONE, &repro->verbose, VERBOSE_HELP, NULL },
        { "slurm", 0, 0, G_OPTION_ARG_NONE, &repro->slurm, "Submit it to Slurm", NULL },
        { "print", 0, 0, G_OPTION_ARG_NONE, &repro->print,
          "Print a script that runs the cell without rankgrid", NULL },
        { "shell", 0, 0, G_OPTION_ARG_NONE, &repro->shell,
          "Open a shell in the cell's environment or container", NULL },
        { "gdb", 0, 0, G_OPTION_ARG_FILENAME, &repro->gdb, "Run this rank under gdb", "RANK" },
        { "core", 0, 0, G_OPTION_ARG_NONE, &repro->core,
          "Open the collected core in gdb, or a GPU's in cuda-gdb", NULL },
        { "rank", 0, 0, G_OPTION_ARG_FILENAME, &repro->rank,
          "Whose core (default: the first that has one)", "RANK" },
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &repro->out, "Write here (default: rankgrid-repro)",
          "DIR" },
        { NULL },
    };
    return command_parse_line(
        argv, &(Syntax){ "DIR CELL",
                         "Shows what differs from an earlier run, and runs one of its cells again.",
                         "rankgrid repro rankgrid-out exchange:mpi=mpich,ranks=2 --gdb 1",
                         (const GOptionEntry *const[]){ options, NULL }, 2, 2 });
}

static bool check_options(Repro *repro, RunRequest *request, GError **error)
{
    if (repro->print + repro->shell + repro->core + !!repro->gdb + !!repro->repeat > 1)
        return fail_at(error, (Position){ "repro" },
                       "only one of --print, --shell, --gdb, --core and --repeat can be given");
    if (repro->verbose && (repro->print || repro->shell || repro->core || repro->gdb))
        return fail_at(error, (Position){ "-v" },
                       "it cannot be given with --print, --shell, --gdb or --core");
    if (repro->slurm && (repro->print || repro->shell || repro->core || repro->gdb))
        return fail_at(error, (Position){ "--slurm" },
                       "it cannot be given with --print, --shell, --gdb or --core; use those "
                       "inside salloc");
    if (repro->rank && !repro->core)
        return fail_at(error, (Position){ "--rank" }, "it chooses a core, so it needs --core");
    g_autofree char *gdb = g_find_program_in_path("gdb");
    if (repro->gdb && !gdb)
        return fail_at(error, (Position){ "--gdb" }, "gdb is not installed");
    if (!*request->out || path_is_same(repro->selection.like, request->out))
        return fail_at(error, (Position){ "--out" },
                       "name a folder other than that of the run that is reproduced");
    unsigned rank = 0;
    if (!command_read_count(repro->rank, "--rank", "a rank", 0, LIMIT_RANKS, &rank, error))
        return false;
    repro->core_rank = repro->rank ? (int)rank : -1;
    return command_read_count(repro->repeat, "--repeat", "a number", 1, MOST_REPEATS,
                              &request->repetition.repeats, error);
}

static bool choose_cell(Repro *repro, const char *id, GError **error)
{
    Selection *selection = &repro->selection;
    g_autoptr(Cell) cell = cell_from_id(selection->suite, id, (Position){ id }, error);
    if (!cell)
        return false;
    for (char **assignment = repro->assignments; assignment && *assignment; assignment++)
        if (!cell_assign(cell, *assignment, (Position){ "--set" }, error))
            return false;
    repro->id = cell_id(cell);
    if (!selection_take_cell(selection, cell, error))
        return false;
    repro->has_parts = ((const Cell *)selection->cells->pdata[0])->test != cell->test;
    return !repro->has_parts || !(repro->print || repro->shell || repro->core || repro->gdb) ||
           fail_at(error, (Position){ id },
                   "it stands for all the tests of its build; run them first, and then name one");
}

static bool prepare_gdb(Repro *repro, GError **error)
{
    const Cell *cell = repro->selection.cells->pdata[0];
    unsigned rank = 0, ranks = cell->test->launches_itself ? 1 : (unsigned)cell_running_ranks(cell);
    if (!command_read_count(repro->gdb, "--gdb", "a rank", 0, ranks - 1, &rank, error))
        return false;
    if (cell_image(cell) || repro->selection.context->hosts)
        return fail_at(error, (Position){ "--gdb" },
                       "the rank must run on this host and in no container; use --shell");
    repro->terminal = terminal_open(error);
    repro->selection.context->mpi_checks = MPI_CHECKS_OFF;
    GPtrArray *cases = repro->selection.suite->cases;
    guint index = 0;
    if (repro->terminal && g_ptr_array_find(cases, cell->test, &index))
        by_hand_put_under_gdb(repro->selection.suite, cases->pdata[index], rank,
                              terminal_path(repro->terminal));
    return repro->terminal != NULL;
}

/* The folder of an incremental build no longer holds the programs of the recorded run. */
static void append_changed_sources(const Selection *selection, GString *text)
{
    const Case *test = ((const Cell *)selection->cells->pdata[0])->test;
    if (!test->build || !test->build->incremental)
        return;
    SourceChanges *changes = source_changes_find(selection->context, selection->like, false);
    const char *path = source_changes_for(changes, test);
    g_autofree char *line = path ? text_one_line(path) : NULL;
    if (line)
        g_string_append_printf(
            text, "- sources, by their times: %s; they are built as they are now\n", line);
    source_changes_free(changes);
}

static void show_differences(const Repro *repro, const Json *header, const Json *facts)
{
    const Selection *selection = &repro->selection;
    const Origin *origin = &selection->origin;
    g_autoptr(Json) planned = plan_describe(selection->cells->pdata[0]);
    const CellResult *recorded = repro->recorded.result;
    g_autoptr(GString) text = g_string_new(NULL);
    secrets_mask_json(planned);
    differences_of_fields("", recorded->axes, json_object_get(planned, "axes"), text);
    if (json_object_size(recorded->facts) > 0)
        differences_of_fields("", recorded->facts, facts, text);
    differences_of_runs(repro->recorded.header, header, text);
    append_changed_sources(selection, text);
    if (origin->altered)
        g_string_append_printf(text, "- %s has changed; the recorded suite is used\n",
                               origin->file);
    if (!origin->file && !origin->has_no_file)
        g_string_append_printf(text,
                               "- the suite's file was not found, so ${suite.dir} is %s; "
                               "--suite-dir names another folder\n",
                               origin->dir);
    fprintf(repro->console, "%s%s",
            text->len > 0 ? "What differs (recorded -> here):\n"
                          : "Versions, devices and environment are as recorded.\n",
            text->str);
}

static void show_differences_here(const Repro *repro)
{
    const Selection *selection = &repro->selection;
    g_autoptr(Json) labels = json_object();
    g_autoptr(Json) header = provenance_describe(selection->context, selection->origin.dir, labels);
    g_autoptr(Cell) inside = cell_in_image(selection->cells->pdata[0], NULL);
    g_autoptr(Json) facts = inside ? plan_facts(inside) : NULL;
    show_differences(repro, header, facts);
}

static void show_binaries(const CellRun *run, Progress *progress, void *data)
{
    const Repro *repro = data;
    const Json *then = repro->recorded.result->binaries;
    if (json_object_size(then) == 0 || repro->gdb)
        return;
    g_autoptr(Json) now = binaries_describe(run->context, run->cell, run->build);
    g_autoptr(GString) text = g_string_new(NULL);
    differences_of_fields("", then, now, text);
    progress_say(progress, "%s",
                 text->len > 0 ? "Binaries that differ (recorded -> here):"
                               : "The binaries are as recorded.");
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        progress_say(progress, "%s", *line);
}

static void take_by_hand(const LaunchSpec *spec, void *data)
{
    Repro *repro = data;
    g_autoptr(GError) error = NULL;
    int status = repro->print   ? by_hand_print(spec, &error)
                 : repro->shell ? by_hand_shell(spec, &error)
                                : by_hand_core(spec, repro->core_rank, repro->core_path, &error);
    repro->status_by_hand = status < 0 ? command_fail(STATUS_INCOMPLETE, error) : status;
}

static void say_whether_same(const Repro *repro, const char *out)
{
    g_auto(Recorded) now = { 0 };
    if (repro->has_parts)
        printf("not reproduced: its tests are known now, and were run in its place\n");
    if (!recorded_load(&now, out, repro->id, NULL))
        return;
    g_autofree char *sentence = recorded_compare(repro->recorded.result, now.result);
    printf("%s\n", sentence);
}

static int reproduce(Repro *repro, RunRequest *request)
{
    bool by_hand = repro->print || repro->shell || repro->core;
    request->hooks = &(CellHooks){ repro->id, show_binaries, by_hand ? take_by_hand : NULL, repro };
    request->quiet = by_hand || repro->gdb;
    repro->console = request->quiet ? stderr : stdout;
    show_differences_here(repro);
    if ((repro->print || repro->shell || repro->gdb) &&
        mpi_checks_parse(text_or_empty(repro->recorded.result->mpi_checks)) == MPI_CHECKS_STRICT)
        g_message("warning: the cell ran with strict MPI checks. They do not apply here, so its "
                  "sends may be buffered");
    int status = run_suite(request);
    request->hooks = NULL;
    g_clear_pointer(&repro->terminal, terminal_close);
    if (repro->status_by_hand >= 0)
        return repro->status_by_hand;
    if (!request->quiet && status != STATUS_USAGE)
        say_whether_same(repro, request->out);
    return status;
}

static GStrv spell_submission(const Repro *repro, const char *cells, const char *out)
{
    const Selection *selection = &repro->selection;
    GPtrArray *words = g_ptr_array_new();
    strv_add(words, "run", "--slurm", repro->verbose ? "--verbose" : NULL, NULL);
    own_command_add_option(words, "--like", selection->like);
    own_command_add_option(words, "--site", selection->site);
    own_command_add_option(words, "--suite-dir", selection->suite_dir);
    own_command_add_option(words, "--mpi-checks",
                           json_get_text(repro->recorded.header, "mpi_checks"));
    own_command_add_option(words, "--repeat", repro->repeat);
    own_command_add_option(words, "--cells", cells);
    own_command_add_option(words, "--out", out);
    return strv_from_array(words);
}

/* Only the nodes know their versions and devices, so what differs is told afterwards. */
static int submit(Repro *repro, const char *out)
{
    g_autoptr(GError) error = NULL;
    /* A job may have to read it, and the nodes share the cache. */
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *cells =
        g_strconcat(repro->selection.session->cache_dir, "/repro-", unique, NULL);
    if (!path_write_new(cells, repro->id, &error))
        return command_fail(STATUS_INCOMPLETE, error);
    g_auto(Recorded) before = { 0 }, now = { 0 };
    recorded_load(&before, out, repro->id, NULL);
    g_auto(GStrv) argv = spell_submission(repro, cells, out);
    int status = command_run(argv);
    unlink(cells);
    /* A submission that fails leaves the results of an earlier `repro`, which say nothing. */
    if (!recorded_load(&now, out, repro->id, NULL) || !now.result->batch ||
        (before.result && before.result->batch &&
         !g_strcmp0(before.result->batch->job, now.result->batch->job)))
        return status;
    repro->console = stdout;
    if (json_object_size(now.result->facts) > 0)
        show_differences(repro, now.header, now.result->facts);
    say_whether_same(repro, out);
    return status;
}

int command_repro(char **argv)
{
    g_auto(Repro) repro = { .status_by_hand = -1 };
    selection_init(&repro.selection);
    g_auto(GStrv) operands = parse_line(&repro, argv);
    if (!operands)
        return STATUS_USAGE;
    repro.selection.like = g_strdup(operands[0]);
    g_autoptr(Json) labels = json_object();
    RunRequest request = { .selection = &repro.selection,
                           .out = repro.out ? repro.out : "rankgrid-repro",
                           .labels = labels,
                           .verbose = repro.verbose,
                           .core_file_budget = DEFAULT_CORE_FILE_BUDGET,
                           .began = clock_seconds() };
    g_autoptr(GError) error = NULL;
    g_autofree char *id = recorded_find_id(operands[0], operands[1], &error);
    if (!id || !recorded_load(&repro.recorded, operands[0], id, &error) ||
        !check_options(&repro, &request, &error))
        return command_fail(STATUS_USAGE, error);
    if (!g_str_equal(id, operands[1]))
        g_message("the cell is %s", id);
    if (repro.core)
        repro.core_path = recorded_core(&repro.recorded, operands[0], &repro.core_rank, &error);
    if (error)
        return command_fail(STATUS_USAGE, error);
    const CellResult *recorded = repro.recorded.result;
    repro.selection.submits = repro.slurm;
    repro.selection.keeps_tests = repro.slurm || recorded->part_of ||
                                  recorded->verdict == VERDICT_PASS ||
                                  recorded->verdict == VERDICT_FAIL;
    run_suite_prepare(&request);
    int status = selection_load(&repro.selection, NULL);
    if (status != STATUS_OK)
        return status;
    /* The runs of a merged report may differ in it, so it is that of the cell's own run. */
    repro.selection.context->mpi_checks =
        mpi_checks_parse(json_get_text(repro.recorded.header, "mpi_checks"));
    if (!choose_cell(&repro, id, &error) || (repro.gdb && !prepare_gdb(&repro, &error)))
        return command_fail(STATUS_USAGE, error);
    return repro.slurm ? submit(&repro, request.out) : reproduce(&repro, &request);
}
