#include "base/files.h"
#include "base/paths.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "base/text.h"
#include "reports/compare/thresholds.h"
#include "reports/compare/timings.h"
#include "runner/commands/baseline_option.h"
#include "runner/commands/bisect/answer.h"
#include "runner/commands/commands.h"
#include "runner/commands/explain/follow_up_cells.h"
#include "runner/run/attempts.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char *good, *bad, *repeat, *site, *suite_dir, *out;
    gboolean json, slurm;
    BaselineOption baseline;

    char *dir;
    Recorded recorded;
    Session *session;
    Interrupts interrupts;
    Git git;
    Origin origin;
    char *checkout;
    WorkTree *tree;
    BisectSearch search;
} Bisect;

static void bisect_clear(Bisect *bisect)
{
    bisect_search_clear(&bisect->search);
    g_clear_pointer(&bisect->search.runs, commit_runs_free);
    g_clear_pointer(&bisect->tree, work_tree_free);
    g_clear_pointer(&bisect->session, session_free);
    if (bisect->interrupts.watch)
        interrupts_end(&bisect->interrupts);
    origin_clear(&bisect->origin);
    recorded_clear(&bisect->recorded);
    baseline_option_clear(&bisect->baseline);
    char *texts[] = { bisect->good,      bisect->bad, bisect->repeat, bisect->site,
                      bisect->suite_dir, bisect->out, bisect->dir,    bisect->checkout };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bisect, bisect_clear)

static char **parse_line(Bisect *bisect, char **argv)
{
    const GOptionEntry options[] = {
        { "good", 0, 0, G_OPTION_ARG_FILENAME, &bisect->good, "A commit at which the cell was good",
          "REV" },
        { "bad", 0, 0, G_OPTION_ARG_FILENAME, &bisect->bad,
          "One at which it is bad (default: that of the run)", "REV" },
        { "json", 0, 0, G_OPTION_ARG_NONE, &bisect->json, "Print JSON", NULL },
        { "repeat", 0, 0, G_OPTION_ARG_FILENAME, &bisect->repeat,
          "Call no commit good after fewer runs than this", "N" },
        { "out", 0, 0, G_OPTION_ARG_FILENAME, &bisect->out,
          "Keep the output of each commit's runs here", "DIR" },
        { "site", 0, 0, G_OPTION_ARG_FILENAME, &bisect->site,
          "Lay this machine's own stacks over the suite", "FILE" },
        { "suite-dir", 0, 0, G_OPTION_ARG_FILENAME, &bisect->suite_dir,
          "Where the suite's files lie here (default: search)", "DIR" },
        { "slurm", 0, 0, G_OPTION_ARG_NONE, &bisect->slurm, "Submit each commit's runs to Slurm",
          NULL },
        { NULL },
    };
    return command_parse_line(
        argv,
        &(Syntax){
            "DIR CELL --good REV",
            "Finds the first commit at which a cell of an earlier run fails in that way, or "
            "is slower.\nIt works in a clone, and leaves your checkout alone.",
            "rankgrid bisect rankgrid-out exchange:mpi=mpich,ranks=2 --good v1.4",
            (const GOptionEntry *const[]){ options, bisect->baseline.sensitivity_options, NULL }, 2,
            2 });
}

/* The runs start in another folder. */
static void make_absolute(char **path)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *absolute = *path ? path_below(here, *path) : NULL;
    text_set(path, absolute);
}

static bool check_options(Bisect *bisect, GError **error)
{
    if (!bisect->good)
        return fail_at(error, (Position){ "bisect" },
                       "it needs --good, with a commit at which the cell was good");
    if (bisect->suite_dir && !g_file_test(bisect->suite_dir, G_FILE_TEST_IS_DIR))
        return fail_at(error, (Position){ "--suite-dir" }, "there is no folder '%s'",
                       bisect->suite_dir);
    if (bisect->site && access(bisect->site, R_OK) != 0)
        return files_fail(error, "read", bisect->site);
    g_autoptr(GDir) entries = bisect->out ? g_dir_open(bisect->out, 0, NULL) : NULL;
    if (bisect->out && (!*bisect->out || (entries && g_dir_read_name(entries))))
        return fail_at(error, (Position){ "--out" }, "name a folder that is new or empty");
    make_absolute(&bisect->site);
    make_absolute(&bisect->out);
    return command_read_count(bisect->repeat, "--repeat", "a number", 1, MOST_REPEATS,
                              &bisect->search.repeats, error) &&
           baseline_option_read_sensitivity(&bisect->baseline, error);
}

static bool read_cell(Bisect *bisect, const char *dir, const char *typed, GError **error)
{
    g_autofree char *id = recorded_find_id(dir, typed, error);
    if (!id || !recorded_load(&bisect->recorded, dir, id, error))
        return false;
    bisect->dir = path_real_or_given(dir);
    const CellResult *result = bisect->recorded.result;
    if (timings_are_valid(result))
        return true;
    if (!result->signature || result->verdict == VERDICT_XPASS ||
        result->cause == CAUSE_INTERRUPTED)
        return fail_at(error, (Position){ id },
                       "its verdict is %s, so there is no failure and no timing to look for",
                       result->cause == CAUSE_INTERRUPTED ? "that it was interrupted"
                                                          : verdict_name(result->verdict));
    bisect->search.signature = result->signature;
    return baseline_option_check_unused(
        &bisect->baseline, "it has no effect, since the cell failed and was not just slower",
        error);
}

static bool find_checkout(Bisect *bisect, GError **error)
{
    const Json *header = bisect->recorded.header;
    if (json_is_string(json_object_get(json_object_get(header, "origin"), "builtin")))
        return fail_at(error, (Position){ bisect->dir },
                       "its suite is built in, so it is the same at every commit");
    bisect->origin = origin_find(bisect->session, header, bisect->dir, bisect->suite_dir);
    g_autofree char *top =
        git_text(&bisect->git, bisect->origin.dir, WORDS("rev-parse", "--show-toplevel"), error);
    if (!top) {
        g_prefix_error(error,
                       "the suite must lie in a git checkout, which --suite-dir can name: %s: ",
                       bisect->origin.dir);
        return false;
    }
    bisect->checkout = path_real_or_given(top);
    return path_lies_in(bisect->origin.dir, bisect->checkout) ||
           fail_at(error, (Position){ bisect->origin.dir }, "it lies outside its checkout, %s",
                   top);
}

/* Replaces the revision by its hash. */
static bool resolve(const Bisect *bisect, char **revision, const char *flag, GError **error)
{
    g_autofree char *asked = g_strconcat(*revision, "^{commit}", NULL);
    g_autofree char *hash = **revision == '-' || **revision == '^'
                                ? NULL
                                : git_text(&bisect->git, bisect->checkout,
                                           WORDS("rev-parse", "--verify", "--quiet", asked), NULL);
    if (!hash)
        return fail_at(error, (Position){ flag },
                       "%s has no commit '%s'; fetch it if the clone is shallow, or name another",
                       bisect->checkout, *revision);
    text_set(revision, hash);
    return true;
}

static bool resolve_ends(Bisect *bisect, GError **error)
{
    const char *recorded = json_get_text(bisect->recorded.header, "commit");
    if (!bisect->bad)
        bisect->bad = g_strdup(*recorded ? recorded : "HEAD");
    if (!resolve(bisect, &bisect->good, "--good", error) ||
        !resolve(bisect, &bisect->bad, "--bad", error))
        return false;
    g_autofree char *base = git_text(&bisect->git, bisect->checkout,
                                     WORDS("merge-base", bisect->good, bisect->bad), NULL);
    return (base && !g_str_equal(base, bisect->bad)) ||
           fail_at(error, (Position){ "--good" }, "%.*s %s the bad commit, %.*s", COMMIT_DIGITS,
                   bisect->good,
                   !base                             ? "shares no history with"
                   : g_str_equal(base, bisect->good) ? "is itself"
                                                     : "comes after",
                   COMMIT_DIGITS, bisect->bad);
}

/* Whether the suite that ran is that of the run's commit, and not a private or an edited one. */
static bool suite_is_committed(const Bisect *bisect)
{
    const Json *origin = json_object_get(bisect->recorded.header, "origin");
    const char *recorded = json_get_text(bisect->recorded.header, "commit");
    for (const char *const *commit = WORDS(recorded, bisect->bad); *commit; commit++) {
        g_autofree char *name = g_strconcat(*commit, ":./", json_get_text(origin, "file"), NULL);
        g_autoptr(GString) text = g_ascii_isxdigit(**commit) && bisect->origin.file
                                      ? git_output(&bisect->git, bisect->origin.dir,
                                                   WORDS("cat-file", "blob", name), NULL)
                                      : NULL;
        g_autofree char *digest =
            text ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1) : NULL;
        if (digest)
            return g_str_equal(digest, json_get_text(origin, "digest"));
    }
    return false;
}

/* The recorded suite has the run's site in it, and a commit's own needs that file again. */
static bool choose_suites(Bisect *bisect)
{
    const char *site = json_get_text(json_object_get(bisect->recorded.header, "origin"), "site");
    if (!suite_is_committed(bisect))
        return false;
    if (*site && !bisect->site && access(site, R_OK) == 0)
        bisect->site = g_strdup(site);
    return bisect->site || !*site;
}

static bool prepare(Bisect *bisect, GError **error)
{
    bool uses_own_suites = choose_suites(bisect);
    if (bisect->out && g_mkdir_with_parents(bisect->out, 0777) != 0)
        return files_fail(error, "make", bisect->out);
    bisect->tree = work_tree_new(&bisect->git, bisect->checkout, error);
    if (!bisect->tree)
        return false;
    CommitRunsRequest request = { bisect->dir, &bisect->recorded, &bisect->origin, bisect->site,
                                  bisect->out, bisect->slurm,     uses_own_suites };
    BisectSearch *search = &bisect->search;
    search->tree = bisect->tree;
    search->recorded = &bisect->recorded;
    bisect->baseline.sensitivity = thresholds_of_header(bisect->recorded.header);
    baseline_option_read_sensitivity(&bisect->baseline, NULL);
    search->sensitivity = bisect->baseline.sensitivity;
    search->runs = commit_runs_new(bisect->tree, &request, error);
    return search->runs != NULL;
}

static void announce(const Bisect *bisect)
{
    const CellResult *result = bisect->recorded.result;
    g_autofree char *text = bisect->search.signature
                                ? g_strdup_printf("fails with %s: %s", result->signature,
                                                  text_or_empty(result->message))
                                : g_strdup("is slower");
    g_autofree char *id = text_one_line(result->id), *line = text_one_line(text);
    g_message("looking for the first commit at which %s %s", id, line);
    if (json_is_true(json_object_get(bisect->recorded.header, "dirty")))
        g_message("warning: the run had uncommitted changes, which no commit is tested with");
}

static int fail(const Bisect *bisect, int status, const GError *error)
{
    if (!bisect->interrupts.signal)
        return command_fail(status, error);
    g_message("interrupted");
    return STATUS_SIGNAL_BASE + bisect->interrupts.signal;
}

static int search_and_print(Bisect *bisect)
{
    g_autoptr(GError) error = NULL;
    announce(bisect);
    bisect_search_run(&bisect->search, bisect->good, bisect->bad, &error);
    if (bisect->interrupts.signal || (error && !bisect->json))
        return fail(bisect, STATUS_INCOMPLETE, error);
    g_autoptr(Json) answer = answer_describe(&bisect->search, error);
    secrets_mask_json(answer);
    g_autofree char *text =
        bisect->json ? json_dumps(answer, JSON_INDENT(1)) : answer_text(&bisect->search);
    printf("%s%s", text, bisect->json ? "\n" : "");
    if (error)
        return fail(bisect, STATUS_INCOMPLETE, error);
    return command_end_output(bisect->search.candidates->len == 1 ? STATUS_OK : STATUS_INCOMPLETE);
}

int command_bisect(char **argv)
{
    g_auto(Bisect) bisect = { 0 };
    baseline_option_init(&bisect.baseline);
    g_auto(GStrv) operands = parse_line(&bisect, argv);
    if (!operands)
        return STATUS_USAGE;
    g_autoptr(GError) error = NULL;
    if (!check_options(&bisect, &error) || !read_cell(&bisect, operands[0], operands[1], &error))
        return command_fail(STATUS_USAGE, error);
    /* A reader that has gone away must not keep the clone from being removed. */
    signal(SIGPIPE, SIG_IGN);
    follow_up_cells_restore_variables(bisect.recorded.header);
    git_forget_repository();
    bisect.session = session_new(&error);
    if (!bisect.session)
        return command_fail(STATUS_INCOMPLETE, error);
    interrupts_begin(&bisect.interrupts);
    bisect.git = (Git){ bisect.session, &bisect.interrupts };
    if (!find_checkout(&bisect, &error) || !resolve_ends(&bisect, &error))
        return fail(&bisect, STATUS_USAGE, error);
    return prepare(&bisect, &error) ? search_and_print(&bisect)
                                    : fail(&bisect, STATUS_INCOMPLETE, error);
}
