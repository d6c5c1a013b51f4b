#include "base/secrets.h"
#include "base/text.h"
#include "matrix/yaml/limits.h"
#include "reports/explain/coverage.h"
#include "runner/cell/conclude.h"
#include "runner/cell/judge/judge.h"
#include "runner/commands/selection.h"
#include "runner/commands/suggestions.h"
#include "runner/plan/plan.h"

#include <stdio.h>

typedef struct {
    GString *line;
    unsigned long cells, held_back, broken;
} Listing;

/* The verdict that a run would give a cell that is held back. */
static const char *verdict_of(const Ruling *ruling)
{
    g_auto(Judgement) judgement =
        judge(&(Observation){ conclude_ruling_obstacle(ruling->kind) }, NULL);
    return verdict_name(judgement.verdict);
}

static bool print_text(const CellRun *planned, void *data, GError **error G_GNUC_UNUSED)
{
    Listing *listing = data;
    g_string_truncate(listing->line, 0);
    cell_append_id(planned->cell, planned->cell->test->encoded_name, listing->line);
    listing->cells++;
    listing->broken += planned->ruling.kind == RULING_BROKEN;
    if (planned->ruling.kind != RULING_RUN) {
        g_autofree char *masked = secrets_masked(planned->ruling.reason);
        g_autofree char *reason = text_one_line(masked);
        g_string_append_printf(listing->line, "  %s: %s", verdict_of(&planned->ruling), reason);
        listing->held_back++;
    }
    puts(listing->line->str);
    return true;
}

static bool print_json(const CellRun *planned, void *data, GError **error G_GNUC_UNUSED)
{
    Listing *listing = data;
    const Ruling *ruling = &planned->ruling;
    g_autoptr(Json) cell = plan_describe(planned->cell);
    json_object_set_new(cell, "gate",
                        json_new_text(ruling->gate ? ruling->gate->citation.name : NULL));
    if (ruling->kind != RULING_RUN) {
        json_object_set_new(cell, "verdict", json_string(verdict_of(ruling)));
        json_object_set_new(cell, "message", json_new_text(ruling->reason));
    }
    listing->broken += ruling->kind == RULING_BROKEN;
    secrets_mask_json(cell);
    g_autofree char *line = json_to_line(cell);
    printf("%s\n  %s", listing->cells++ ? "," : "", line);
    return true;
}

static void print_coverage(const Selection *selection, bool json)
{
    /* The planned part of what coverage_achieved gives. */
    const Json *record = selection->covering;
    g_autoptr(Json) coverage = json_pack(
        "{sO sO sO sO sO}", "strength", json_object_get(record, "cover"), "seed",
        json_object_get(record, "seed"), "left_out", json_object_get(record, "left_out"), "planned",
        json_object_get(record, "combinations"), "undecided", json_object_get(record, "undecided"));
    g_autofree char *text = json ? json_to_line(coverage) : coverage_describe(coverage);
    printf(json ? "\"coverage\": %s, " : "# %s\n", text);
}

/* So that `list --agent` can check a machine before anything is built. */
static int judge_agent(const AgentOption *agent, const Listing *listing)
{
    if (!agent->agent)
        return STATUS_OK;
    for (guint i = 0; i < agent->problems->len; i++)
        g_message("%s", (const char *)agent->problems->pdata[i]);
    if (listing->broken > 0)
        g_message("agent %s cannot run %lu of its cells here", agent->name, listing->broken);
    return agent->problems->len > 0 || listing->broken > 0 ? STATUS_RED : STATUS_OK;
}

int command_list(char **argv)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.takes_patterns = true;
    gboolean json = FALSE;
    const GOptionEntry options[] = { { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
                                     { "agent", 0, 0, G_OPTION_ARG_FILENAME, &selection.agent.name,
                                       AGENT_HELP, "NAME" },
                                     { NULL } };
    const GOptionEntry *const lists[] = { selection.suite_options, selection.cell_options, options,
                                          NULL };
    g_auto(GStrv) operands = command_parse_line(
        argv,
        &(Syntax){ "[SUITE]", "Lists the cells, and what holds which back, without running a case.",
                   "rankgrid list --only 'transport == \"tcp\"'", lists, 0, 1 });
    int status = operands ? selection_load(&selection, operands[0]) : STATUS_USAGE;
    if (status != STATUS_OK)
        return status;

    g_autoptr(CorePool) cores = core_pool_new(selection.session->topology, &(CorePoolOptions){ 0 });
    PlanRequest request = { .limit = LIMIT_CELLS_LISTED,
                            .largest_share = core_pool_largest_share(cores) };
    /* A first pass, so that a mistake is not buried under half a list. */
    g_autoptr(GError) error = NULL;
    if (!selection_choose(&selection, &request, &error) ||
        !plan_walk(selection.context, &request, NULL, NULL, &error))
        return command_fail(STATUS_USAGE, error);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *what = selection_describe(&selection);
    Listing listing = { line };
    if (json)
        putchar('{');
    else
        printf("# %s\n", what);
    if (selection.covering)
        print_coverage(&selection, json);
    if (json)
        fputs("\"cells\": [", stdout);
    request.one_shard = selection.sharding.index;
    plan_walk(selection.context, &request, json ? print_json : print_text, &listing, NULL);
    if (json)
        puts("\n]}");
    else
        printf("# %lu cell%s, %lu held back\n", listing.cells, text_plural(listing.cells),
               listing.held_back);
    g_autofree char *why =
        listing.cells == 0 && !selection.shard ? suggest_for_no_cells(&selection) : NULL;
    fflush(stdout);
    const GPtrArray *failures = selection.discovery.failures;
    for (guint i = 0; failures && i < failures->len; i++) {
        g_autofree char *masked = secrets_masked(failures->pdata[i]);
        g_autofree char *failure = text_one_line(masked);
        g_message("warning: %s", failure);
    }
    if (why)
        g_message("%s", why);
    return command_end_output(judge_agent(&selection.agent, &listing));
}
