#include "runner/cell/judge/known.h"
#include "tests/support/suite_text.h"

#include <math.h>
#include <signal.h>

/* A job of two ranks that passes, and the things that can be done to it. */
typedef struct {
    Observation seen;
    Expectations expected;
    RankEnd ranks[2], launcher;
    EvidenceReport evidence;
    RankResult seen_ranks[2];
    Hang hang;
    Proof proofs[2];
    PatternMatch wanted, forbidden, skipping;
    MetricReading metric;
    SameAs other;
    Finding finding;
    SubResult result;
} Job;

static void begin(Job *job)
{
    RankEnd clean = { RANK_EXITED, 0, 5, .detail = "" };
    *job = (Job){
        .seen = { .ranks = job->ranks,
                  2,
                  &job->launcher,
                  "mpirun",
                  .evidence = &job->evidence,
                  { job->proofs, 2 },
                  { &job->wanted, 1 },
                  { &job->forbidden, 1 },
                  { &job->skipping, 1 },
                  .metrics = { &job->metric, 1 } },
        .expected = { exit_rules_usual(0), MUST_PASS, true, .same_as = { &job->other, 1 } },
        .ranks = { clean, clean },
        .launcher = clean,
        .evidence = { { job->seen_ranks, 2 } },
        .seen_ranks = { { 0, .mpi = MPI_PHASE_FINALISED }, { 1, .mpi = MPI_PHASE_FINALISED } },
        .proofs = { { "world", PROOF_PROVEN, "one world" },
                    { "device", PROOF_UNCHECKED, "unseen" } },
        .wanted = { "done", "done", 0 },
        .forbidden = { "NaN", NULL, -1 },
        .skipping = { "SKIP", NULL, -1 },
        .metric = { { "energy", .reference = NAN, .tolerance = NAN, .abs_tolerance = NAN,
                      .min = NAN, .max = 2 },
                    "1.5",
                    0 },
        .other = { "energy", "twin" },
        .finding = { "ubsan", "signed overflow" },
        .result = { "pme", "", VERDICT_FAIL },
    };
}

static int rank_0 = 0, rank_1 = 1;

static void end_rank(Job *job, RankState state, int code)
{
    job->ranks[1] = (RankEnd){ state, code, 1, .detail = "last words", WORDS_OF_ITS_OWN };
    job->launcher.code = 1;
}

static void explain(Job *job, char *message)
{
    job->evidence.failure = &job->seen_ranks[1];
    job->evidence.culprits = (Integers){ &rank_1, 1 };
    job->evidence.message = message;
}

static void call_abort(Job *job, int code)
{
    end_rank(job, RANK_ABORTED, code);
    job->launcher.code = (guchar)code;
    job->seen_ranks[1].abort = (OptionalInteger){ true, code };
}

/* A script then starts the ranks, and rankgrid sees only its status. */
static void launch_by_script(Job *job)
{
    job->seen.launcher = NULL;
    job->seen.rank_count = 1;
    job->expected.is_one_mpi_job = false;
}

static void run_out_of_time(Job *job, Cause cause)
{
    job->ranks[0].state = job->ranks[1].state = job->launcher.state = RANK_KILLED;
    job->seen.overdue = "timed out after 5 s";
    job->hang.cause = cause;
    job->evidence.hang = &job->hang;
    explain(job, "rank 1 in MPI_Recv");
    job->evidence.failure = NULL;
}

typedef enum {
    NOTHING,
    /* What speaks against a pass. */
    CANNOT_START,
    EXITS_3,
    EXITS_99,
    DIES,
    HANGS,
    IS_SLOW,
    NO_FINALIZE,
    FAILED_RESULT,
    NO_RESULT_FILE,
    FORBIDDEN,
    NOT_PRINTED,
    BAD_PATTERN,
    HIGH_METRIC,
    NAN_METRIC,
    BAD_METRIC_PATTERN,
    OTHER_FAILED,
    DISTURBED,
    WRONG_WORLD,
    WRONG_DEVICE,
    PROOF_DEMANDED,
    INTERRUPTED,
    ABORTS_0,
    ABORTS_333,
    CRASH_SEEN,
    FINDING,
    SHARED_FILE,
    RANK_0_EXITS_77,
    EXITS_77,
    PRINTS_SKIP,
    ONLY_SKIPS,
    OTHER_SKIPPED,
    /* What changes the meaning of those. */
    LAUNCHER_CONTENT,
    BY_SCRIPT,
    SHOULD_FAIL,
    WANTS_NONZERO,
    WANTS_ANY,
    WANTS_ANY_END,
    WANTS_ABORT_0,
    ALLOWS_FINDINGS,
    MAY_CRASH,
} Change;

enum { LAST_AGAINST = OTHER_SKIPPED, CHANGES = MAY_CRASH + 1 };

/* clang-format off */
static void change(Job *job, Change what, GPtrArray *demanded)
{
    switch (what) {
    case NOTHING:            break;
    case CANNOT_START:       end_rank(job, RANK_CANNOT_START, 0); break;
    case EXITS_3:            end_rank(job, RANK_EXITED, 3); break;
    case EXITS_77:           end_rank(job, RANK_EXITED, 77); break;
    case EXITS_99:           end_rank(job, RANK_EXITED, 99); break;
    case DIES:               end_rank(job, RANK_SIGNALLED, SIGSEGV); break;
    case HANGS:              run_out_of_time(job, CAUSE_HANG); break;
    case IS_SLOW:            run_out_of_time(job, CAUSE_TIMEOUT); break;
    case NO_FINALIZE:        job->seen_ranks[1].mpi = MPI_PHASE_INITIALISED; break;
    case FAILED_RESULT:      job->seen.failed_result = (Complaint){ "pme failed", 0 }; job->seen.results = (SubResults){ &job->result, 1 }; break;
    case NO_RESULT_FILE:     job->seen.unusable_results = (Complaint){ "no file", -1 }; break;
    case FORBIDDEN:          job->forbidden = (PatternMatch){ "NaN", "x = NaN", 1, .ranks = { &rank_1, 1 } }; break;
    case NOT_PRINTED:        job->wanted.line = NULL; break;
    case BAD_PATTERN:        job->forbidden.error = "too deep"; break;
    case HIGH_METRIC:        job->metric.text = "3"; break;
    case NAN_METRIC:         job->metric.text = "nan"; break;
    case BAD_METRIC_PATTERN: job->metric.error = "too deep"; break;
    case OTHER_FAILED:       job->other.lacking = "twin"; job->other.verdict = LACK_ERRS; break;
    case OTHER_SKIPPED:      job->other.lacking = "twin"; job->other.verdict = LACK_SKIPS; break;
    case DISTURBED:          job->seen.disturbance = "the load died"; break;
    case WRONG_WORLD:        job->proofs[0] = (Proof){ "world", PROOF_REFUTED, "two worlds" }; break;
    case WRONG_DEVICE:       job->proofs[1] = (Proof){ "device", PROOF_REFUTED, "no device" }; break;
    case PROOF_DEMANDED:     g_ptr_array_add(demanded, "device"); job->expected.proofs = demanded; break;
    case INTERRUPTED:        job->seen.obstacle = OBSTACLE_INTERRUPTED; job->seen.obstacle_text = "pre-empted"; break;
    case PRINTS_SKIP:        job->skipping = (PatternMatch){ "SKIP", "SKIP: no GPU", 0, .ranks = { &rank_0, 1 } }; break;
    case ONLY_SKIPS:         job->seen.only_skips = "no GPU"; break;
    case CRASH_SEEN:         job->seen_ranks[1].signal = "SIGSEGV"; explain(job, "rank 1 died in copy_back"); break;
    case ABORTS_0:           call_abort(job, 0); break;
    case ABORTS_333:         call_abort(job, 333); break;
    case FINDING:            job->seen_ranks[1].findings = (Findings){ &job->finding, 1 }; break;
    case SHARED_FILE:        job->seen.overwritten_results = "r.xml"; break;
    case RANK_0_EXITS_77:    job->ranks[0] = (RankEnd){ RANK_EXITED, 77, 0.5, true, .detail = "" }; break;
    case BY_SCRIPT:          launch_by_script(job); break;
    case WANTS_NONZERO:      job->expected.exits.expected = EXIT_NONZERO; break;
    case WANTS_ANY:          job->expected.exits.expected = EXIT_ANY; break;
    case WANTS_ANY_END:      job->expected.exits.expected = EXIT_ANY_OR_CRASH; break;
    case WANTS_ABORT_0:      job->expected.exits.expected = EXIT_NEVER; job->expected.exits.abort = ABORT_WITH_CODE; break;
    case ALLOWS_FINDINGS:    job->expected.allows_findings = true; break;
    case LAUNCHER_CONTENT:   job->launcher.code = 0; break;
    case SHOULD_FAIL:        job->expected.polarity = MUST_FAIL; break;
    case MAY_CRASH:          job->expected.polarity = MUST_FAIL_OR_CRASH; break;
    }
}

/* The verdict, the cause, the culprits and the message, and then each note after a bar. */
static const struct {
    Change changes[3];
    const char *judgement;
} rows[] = {
    { { NOTHING },                    "pass" },
    { { CANNOT_START },               "error launch [1] rank 1 could not start last words" },
    { { EXITS_3 },                    "fail exit [1] rank 1 exited with status 3: last words" },
    { { EXITS_3, LAUNCHER_CONTENT },  "fail exit [1] rank 1 exited with status 3: last words|the launcher disagreed: it exited with status 0" },
    { { EXITS_99 },                   "error exit [1] rank 1 exited with status 99: last words" },
    { { EXITS_77 },                   "skip exit [] rank 1 exited with status 77: last words" },
    { { DIES },                       "fail signal [1] rank 1 died of SIGSEGV" },
    { { DIES, CRASH_SEEN },           "fail signal [1] rank 1 died in copy_back" },
    { { EXITS_3, CRASH_SEEN },        "fail signal [1] rank 1 died in copy_back" },
    { { EXITS_99, CRASH_SEEN },       "error signal [1] rank 1 died in copy_back" },
    { { HANGS },                      "fail hang [1] timed out after 5 s, stuck: rank 1 in MPI_Recv" },
    { { IS_SLOW },                    "fail timeout [] timed out after 5 s: rank 1 in MPI_Recv" },
    { { NO_FINALIZE },                "fail exit [1] rank 1 ended without calling MPI_Finalize" },
    { { FAILED_RESULT },              "fail output [0] pme failed" },
    { { FAILED_RESULT, EXITS_3 },     "fail exit [1] rank 1 exited with status 3: pme failed" },
    { { FAILED_RESULT, EXITS_77 },    "fail output [0] pme failed" },
    { { FAILED_RESULT, PRINTS_SKIP }, "fail output [0] pme failed" },
    { { NO_RESULT_FILE, FORBIDDEN },  "fail output [] no file" },
    { { FORBIDDEN, NOT_PRINTED },     "fail output [1] rank 1 printed what no_output 'NaN' forbids: x = NaN" },
    { { NOT_PRINTED, HIGH_METRIC },   "fail output [] no output matches 'done'" },
    { { BAD_PATTERN },                "error output [] too deep" },
    { { HIGH_METRIC },                "fail metric [0] metric energy is 3, which is too high (max 2)" },
    { { NAN_METRIC, ONLY_SKIPS },     "fail metric [0] metric energy is nan, which is not finite (max 2)" },
    { { BAD_METRIC_PATTERN },         "error metric [] too deep" },
    { { ONLY_SKIPS },                 "skip output [] every sub-result that the program reported is a skip: no GPU" },
    { { PRINTS_SKIP, NOT_PRINTED },   "skip output [] the program printed what skip_output names: SKIP: no GPU" },
    { { PRINTS_SKIP, DIES },          "fail signal [1] rank 1 died of SIGSEGV" },
    { { PRINTS_SKIP, IS_SLOW },       "fail timeout [] timed out after 5 s: rank 1 in MPI_Recv" },
    { { PRINTS_SKIP, EXITS_3 },       "fail exit [1] rank 1 exited with status 3: last words" },
    { { PRINTS_SKIP, FORBIDDEN },     "fail output [1] rank 1 printed what no_output 'NaN' forbids: x = NaN" },
    { { EXITS_77, FORBIDDEN },        "skip exit [] rank 1 exited with status 77: last words" },
    { { EXITS_77, NAN_METRIC },       "fail metric [0] metric energy is nan, which is not finite (max 2)" },
    { { RANK_0_EXITS_77, EXITS_3 },   "fail exit [1] rank 1 exited with status 3: last words" },

    { { ABORTS_333 },                 "fail exit [1] rank 1 called MPI_Abort with code 333: last words" },
    { { ABORTS_0, BY_SCRIPT },        "fail exit [1] rank 1 called MPI_Abort with code 0" },
    { { ABORTS_333, WANTS_ANY },      "fail exit [1] rank 1 called MPI_Abort with code 333: last words" },
    { { ABORTS_333, WANTS_NONZERO },  "pass" },
    { { ABORTS_0, WANTS_ABORT_0 },    "pass" },
    { { ABORTS_0, WANTS_ABORT_0, BY_SCRIPT }, "pass" },
    { { ABORTS_333, WANTS_ABORT_0 },  "fail exit [1] rank 1 called MPI_Abort with code 333, but the case expects the code 0: last words" },
    { { WANTS_ABORT_0 },              "fail exit [0] rank 0 exited with status 0, but was expected to call MPI_Abort" },
    { { CRASH_SEEN, BY_SCRIPT },      "fail signal [1] rank 1 died in copy_back" },
    { { EXITS_3, CRASH_SEEN, WANTS_NONZERO }, "fail signal [1] rank 1 died in copy_back" },
    { { EXITS_3, CRASH_SEEN, SHOULD_FAIL }, "fail signal [1] rank 1 died in copy_back" },
    { { DIES, WANTS_ANY_END },        "pass" },
    { { DIES, WANTS_ANY_END, NOT_PRINTED }, "fail output [] no output matches 'done'" },
    { { FINDING },                    "fail finding [1] rank 1: signed overflow" },
    { { FINDING, EXITS_3, MAY_CRASH }, "fail finding [1] rank 1: signed overflow" },
    { { FINDING, DIES, CRASH_SEEN },  "fail signal [1] rank 1 died in copy_back" },
    { { FINDING, ALLOWS_FINDINGS },   "pass" },

    { { SHOULD_FAIL },                "fail exit [] the program passed, but the case expects it to fail" },
    { { SHOULD_FAIL, NOT_PRINTED },   "pass|it failed, as the case expects: no output matches 'done'" },
    { { SHOULD_FAIL, DIES },          "fail signal [1] rank 1 died of SIGSEGV" },
    { { MAY_CRASH, DIES },            "pass|it failed, as the case expects: rank 1 died of SIGSEGV" },
    { { MAY_CRASH, IS_SLOW },         "fail timeout [] timed out after 5 s: rank 1 in MPI_Recv" },
    { { MAY_CRASH, EXITS_99 },        "error exit [1] rank 1 exited with status 99: last words" },

    { { OTHER_SKIPPED },              "skip unavailable [] metric energy cannot be compared with that of twin" },
    { { OTHER_FAILED },               "error unavailable [] metric energy cannot be compared with that of twin" },
    { { OTHER_SKIPPED, DIES },        "fail signal [1] rank 1 died of SIGSEGV" },
    { { WRONG_WORLD },                "error mismatch [] two worlds; the launcher was mpirun" },
    { { WRONG_DEVICE, DIES },         "error mismatch [1] no device; rank 1 died of SIGSEGV" },
    { { WRONG_DEVICE, EXITS_77 },     "skip exit [] rank 1 exited with status 77: last words" },
    { { WRONG_WORLD, CANNOT_START },  "error launch [1] rank 1 could not start last words" },
    { { PROOF_DEMANDED },             "error mismatch [] the case demands a proof of device, and there is none: unseen" },
    { { PROOF_DEMANDED, DIES },       "fail signal [1] rank 1 died of SIGSEGV" },
    { { DISTURBED, WRONG_WORLD },     "error launch [] the load died" },
    { { INTERRUPTED, DIES },          "error interrupted [] pre-empted" },
};
/* clang-format on */

/* The judgement borrows from the job. */
static Judgement judge_changed(Job *job, const Change *changes, size_t count,
                               const GPtrArray *known)
{
    g_autoptr(GPtrArray) demanded = g_ptr_array_new();
    begin(job);
    for (size_t i = 0; i < count; i++)
        change(job, changes[i], demanded);
    job->expected.has_known_failures = known != NULL;
    Judgement judgement = judge(&job->seen, &job->expected);
    if (known && !job->seen.obstacle)
        known_apply(&judgement, known, &job->seen, false);
    return judgement;
}

static char *describe(const Judgement *judgement)
{
    GString *text = g_string_new(verdict_name(judgement->verdict));
    if (judgement->message) {
        g_string_append_printf(text, " %s [", cause_name(judgement->cause));
        FOR_EACH (rank, judgement->culprits)
            g_string_append_printf(text, "%d", *rank);
        g_string_append_printf(text, "] %s", judgement->message);
    }
    FOR_EACH (note, judgement->notes)
        g_string_append_printf(text, "|%s", *note);
    return g_string_free(text, FALSE);
}

START_TEST(test_rule)
{
    Job job;
    g_auto(Judgement) judgement =
        judge_changed(&job, rows[_i].changes, G_N_ELEMENTS(rows[_i].changes), NULL);
    g_autofree char *text = describe(&judgement);
    ck_assert_str_eq(text, rows[_i].judgement);
}
END_TEST

static const struct {
    Obstacle obstacle;
    Verdict verdict;
    Cause cause;
} obstacles[] = {
    { OBSTACLE_INTERRUPTED, VERDICT_ERROR, CAUSE_INTERRUPTED },
    { OBSTACLE_GATE_SKIPS, VERDICT_SKIP, CAUSE_GATE },
    { OBSTACLE_GATE_FAILS, VERDICT_FAIL, CAUSE_GATE },
    { OBSTACLE_ABSENT, VERDICT_SKIP, CAUSE_UNAVAILABLE },
    { OBSTACLE_BROKEN, VERDICT_ERROR, CAUSE_UNAVAILABLE },
    { OBSTACLE_BUILD_FAILED, VERDICT_ERROR, CAUSE_BUILD },
    { OBSTACLE_LAUNCH_FAILED, VERDICT_ERROR, CAUSE_LAUNCH },
    { OBSTACLE_RUN_BY_HAND, VERDICT_SKIP, CAUSE_NONE },
    { OBSTACLE_DRY_RUN_SOUND, VERDICT_PASS, CAUSE_NONE },
    { OBSTACLE_DRY_RUN_UNSOUND, VERDICT_ERROR, CAUSE_MISMATCH },
};

START_TEST(test_obstacle)
{
    g_auto(Judgement) judgement = judge(&(Observation){ obstacles[_i].obstacle, "why" }, NULL);
    ck_assert_int_eq(judgement.verdict, obstacles[_i].verdict);
    ck_assert_int_eq(judgement.cause, obstacles[_i].cause);
    ck_assert_str_eq(judgement.message, "why");
}
END_TEST

#define HAS(what) ((made & (UINT64_C(1) << (what))) != 0)
#define ASKS_FOR_SOMETHING (made >> SHOULD_FAIL != 0)

/* What is wrong with the judgement of a job to which these changes were made, or NULL. */
static const char *find_fault(const Judgement *judgement, guint64 made)
{
    bool passed = judgement->verdict == VERDICT_PASS, red = verdict_is_red(judgement->verdict);
    bool against = (made & ((UINT64_C(2) << LAST_AGAINST) - 2)) != 0;
    if (passed != (judgement->message == NULL) || passed != (judgement->cause == CAUSE_NONE))
        return "only a pass is without a message and a cause";
    if (passed && against && !ASKS_FOR_SOMETHING && !HAS(BY_SCRIPT))
        return "it passed although something speaks against that";
    if (passed && (HAS(WRONG_DEVICE) || HAS(PROOF_DEMANDED) || HAS(OTHER_FAILED)))
        return "no expectation makes up for a proof or a comparison";
    if (!red &&
        (HAS(DISTURBED) || HAS(WRONG_WORLD) || HAS(INTERRUPTED) || HAS(HANGS) || HAS(IS_SLOW)))
        return "nothing excuses a disturbance, a wrong world or a time-out";
    for (size_t i = 0; i < judgement->culprits.len; i++) {
        int rank = judgement->culprits.items[i];
        if (rank < 0 || rank > 1 || (i > 0 && rank <= judgement->culprits.items[i - 1]))
            return "the culprits are not ranks of the job in ascending order";
    }
    return NULL;
}

/* What the record holds although nobody asked for it, or NULL. `known` is the cause that a known
 * failure names, or "". */
static const char *find_unasked(const Job *job, const char *known)
{
    const Expectations *expected = &job->expected;
    const RankResult *rank = &job->seen_ranks[1];
    int exit = expected->exits.expected;
    bool may_fail = expected->polarity != MUST_PASS || g_str_equal(known, "exit");
    bool has_signal = rank->signal || (job->seen.launcher && job->ranks[1].state == RANK_SIGNALLED);
    bool abort_is_asked =
        exit == EXIT_ANY_OR_CRASH || may_fail ||
        (exit == EXIT_NONZERO && (rank->abort.value != 0 || !job->seen.launcher)) ||
        (expected->exits.abort == ABORT_WITH_CODE && rank->abort.value == 0) ||
        (job->skipping.line && !job->seen.launcher);
    if (has_signal && exit != EXIT_ANY_OR_CRASH && expected->polarity != MUST_FAIL_OR_CRASH &&
        !g_str_equal(known, "signal"))
        return "a signal";
    if (rank->abort.set && !abort_is_asked && !has_signal)
        return "an abort";
    if (rank->findings.len > 0 && !expected->allows_findings && !g_str_equal(known, "finding"))
        return "a finding";
    if (job->seen.failed_result.text && !may_fail && !g_str_equal(known, "output"))
        return "a failed sub-result";
    if (g_str_equal(job->metric.text, "nan") && !may_fail && !g_str_equal(known, "metric"))
        return "a metric that is not finite";
    if (job->proofs[0].status == PROOF_REFUTED)
        return "a refuted proof";
    return NULL;
}

enum { JOBS = 20000, MOST_CHANGES = 6 };

static Judgement judge_random_job(GRand *random, Job *job, const GPtrArray *known, guint64 *made)
{
    Change changes[MOST_CHANGES];
    size_t count = (size_t)g_rand_int_range(random, 0, MOST_CHANGES + 1);
    for (size_t i = 0; i < count; i++) {
        changes[i] = g_rand_int_range(random, 1, CHANGES);
        *made |= UINT64_C(1) << changes[i];
    }
    return judge_changed(job, changes, count, known);
}

START_TEST(test_generated_jobs)
{
    enum { RULES = 26 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < JOBS; i++) {
        Job job;
        guint64 made = 0;
        g_auto(Judgement) judgement = judge_random_job(random, &job, NULL, &made);
        g_hash_table_add(rules, (char *)judgement.rule);
        const char *fault = find_fault(&judgement, made);
        if (fault)
            ck_abort_msg("job %d, changes %#" G_GINT64_MODIFIER "x: %s: %s", i, made, fault,
                         describe(&judgement));
    }
    ck_assert_msg(g_hash_table_size(rules) == RULES, "%u rules decided", g_hash_table_size(rules));
}
END_TEST

static const char *const known_causes[] = { "",       "exit",   "signal", "hang",
                                            "output", "metric", "finding" };

START_TEST(test_only_what_was_asked_for_is_not_red)
{
    const char *cause = known_causes[_i];
    g_autofree char *text = g_strdup_printf(
        "cases: {t: {command: x}}\nknown: [{when: true, intermittent: true, cause: %s}]",
        *cause ? cause : "build");
    g_autoptr(Suite) suite = suite_from_text(text);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned excused = 0;
    for (int i = 0; i < JOBS; i++) {
        Job job;
        guint64 made = 0;
        g_auto(Judgement) judgement = judge_random_job(random, &job, suite->known, &made);
        const char *unasked = verdict_is_red(judgement.verdict) ? NULL : find_unasked(&job, cause);
        excused += judgement.verdict == VERDICT_XFAIL;
        if (unasked)
            ck_abort_msg("job %d, changes %#" G_GINT64_MODIFIER "x: %s is hidden by: %s", i, made,
                         unasked, describe(&judgement));
    }
    ck_assert_int_eq(excused > 0, *cause != '\0');
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_rule, rows);
    ADD_TABLE_TEST(tests, test_obstacle, obstacles);
    tcase_add_test(tests, test_generated_jobs);
    ADD_TABLE_TEST(tests, test_only_what_was_asked_for_is_not_red, known_causes);
}
