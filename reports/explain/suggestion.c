#include "reports/explain/suggestion.h"

#include "base/text.h"
#include "matrix/yaml/node_yaml.h"
#include "results/cell_tests.h"

#include <string.h>

enum { LONGEST_REASON = 200, MOST_TESTS = 20 };

typedef struct {
    Arena *arena;
    Node *root;
    const char *name;
    const char *reason;
    const char *ticket;
    guint entries;
} Suggestion;

static void put(const Suggestion *suggestion, Node *map, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    Node *name = node_new_scalar(suggestion->arena, key, (Position){ 0 });
    Node *value =
        node_new_scalar(suggestion->arena, arena_strdup(suggestion->arena, text), (Position){ 0 });
    name->plain = value->plain = true;
    node_set(map, name, value);
}

static Node *add_entry(Suggestion *suggestion, const char *section)
{
    guint number = suggestion->entries++;
    if (!node_get(suggestion->root, section)) {
        Node *key = node_new_scalar(suggestion->arena, section, (Position){ 0 });
        key->plain = true;
        node_set(suggestion->root, key, node_new(suggestion->arena, NODE_LIST, (Position){ 0 }));
    }
    Node *entry = node_new(suggestion->arena, NODE_MAP, (Position){ 0 });
    g_ptr_array_add(node_get(suggestion->root, section)->items, entry);
    put(suggestion, entry, "name",
        number ? arena_printf(suggestion->arena, "%s-%u", suggestion->name, number + 1)
               : suggestion->name);
    return entry;
}

/* A bound on a version if there is one, else any bound, or NULL. */
static const Phrase *find_bound(const Region *region)
{
    const Phrase *bound = NULL;
    for (guint i = 0; i < region->phrases->len; i++) {
        const Phrase *phrase = region->phrases->pdata[i];
        if (phrase->beyond && !(bound && bound->on_version))
            bound = phrase;
    }
    return bound;
}

static void add_gate(Suggestion *suggestion, const Region *region)
{
    const Phrase *bound = find_bound(region);
    g_autofree char *rest = region_text(region, bound);
    Node *gate = add_entry(suggestion, "gates");
    put(suggestion, gate, "when", bound ? rest : NULL);
    put(suggestion, gate, "require",
        bound ? bound->beyond : arena_printf(suggestion->arena, "not (%s)", rest));
    put(suggestion, gate, "reason", suggestion->reason);
    put(suggestion, gate, "ticket", suggestion->ticket);
}

/* The function that the message blames, which keeps the entry from excusing other crashes. */
static const char *blamed_function(const CellResult *result)
{
    /* Its message names calls, which ranks that are not at fault wait in too. */
    if (result->hang && result->hang->waits.len > 0) {
        const char *caller = strstr(text_or_empty(result->hang->waits.items->place), " from ");
        return caller ? caller + strlen(" from ") : NULL;
    }
    FOR_EACH (rank, result->ranks) {
        FOR_EACH (frame, rank->backtrace) {
            g_autofree char *words = g_strdup_printf(" in %s (", text_or_empty(frame->function));
            if (strstr(text_or_empty(result->message), words))
                return frame->function;
        }
    }
    return NULL;
}

static char *reason_from(const char *message)
{
    g_autofree char *clipped = text_clip(text_or_empty(message), LONGEST_REASON);
    return text_one_line(clipped);
}

/* `test` is NULL for an entry about the cell as a whole. */
static void add_known_entry(Suggestion *suggestion, const Region *region, const CellResult *result,
                            const SubResult *test, bool intermittent)
{
    g_autofree char *when = region_text(region, NULL);
    g_autofree char *reason = reason_from(test && *test->message ? test->message : result->message);
    Node *known = add_entry(suggestion, "known");
    put(suggestion, known, "when", when);
    put(suggestion, known, "test", test ? test->name : NULL);
    put(suggestion, known, "cause", test ? NULL : cause_name(result->cause));
    put(suggestion, known, "frame", test ? NULL : blamed_function(result));
    put(suggestion, known, "intermittent", intermittent ? "true" : NULL);
    put(suggestion, known, "reason", reason);
}

/* An entry for the whole program would also excuse each test that breaks in it later. */
static void add_known(Suggestion *suggestion, const Region *region, const CellResult *result,
                      bool intermittent)
{
    bool ended = result->cause == CAUSE_EXIT || result->cause == CAUSE_OUTPUT;
    g_auto(CellTests) tests = cell_tests_of(ended ? result : NULL);
    guint named = 0;
    FOR_EACH (test, tests.all)
        if ((test->verdict == VERDICT_FAIL || test->verdict == VERDICT_FLAKY) &&
            named++ < MOST_TESTS)
            add_known_entry(suggestion, region, result, test->deciding,
                            intermittent || test->verdict == VERDICT_FLAKY);
    if (named == 0)
        add_known_entry(suggestion, region, result, NULL, intermittent);
}

/* libyaml does not indent a list under its key, as suites usually do. */
static char *emit(const Suggestion *suggestion)
{
    g_autofree char *text = node_emit(suggestion->root);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *indented = g_string_new(NULL);
    for (char **line = lines; *line && **line; line++)
        g_string_append_printf(indented, "%s%s\n", strchr("- ", **line) ? "  " : "", *line);
    return g_string_free(indented, FALSE);
}

static bool can_be_expected(Cause cause)
{
    switch (cause) {
    case CAUSE_EXIT:
    case CAUSE_SIGNAL:
    case CAUSE_TIMEOUT:
    case CAUSE_HANG:
    case CAUSE_OUTPUT:
    case CAUSE_METRIC:
    case CAUSE_FINDING:
    case CAUSE_BUILD:
    case CAUSE_LAUNCH:
    case CAUSE_MISMATCH:
        return true;
    case CAUSE_NONE:
    case CAUSE_GATE:
    case CAUSE_UNAVAILABLE:
    case CAUSE_INTERRUPTED:
        break;
    }
    return false;
}

char *suggestion_for_failure(const Condition *condition, const CellResult *result,
                             bool intermittent)
{
    if (!can_be_expected(result->cause))
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *reason = reason_from(result->message);
    Suggestion suggestion = { arena, node_new(arena, NODE_MAP, (Position){ 0 }),
                              arena_printf(arena, "failure-%s", text_or_empty(result->signature)),
                              reason };
    for (guint i = 0; i < condition->regions->len; i++) {
        const Region *region = condition->regions->pdata[i];
        const Phrase *bound = find_bound(region);
        if (bound && bound->on_version)
            add_gate(&suggestion, region);
        else
            add_known(&suggestion, region, result, intermittent);
    }
    return emit(&suggestion);
}

char *suggestion_for_gate(const Condition *condition, const GateResult *gate)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *reason = text_one_line(text_or_empty(gate->reason));
    Suggestion suggestion = { arena, node_new(arena, NODE_MAP, (Position){ 0 }), gate->name,
                              g_strstrip(reason), gate->ticket };
    for (guint i = 0; i < condition->regions->len; i++)
        add_gate(&suggestion, condition->regions->pdata[i]);
    return emit(&suggestion);
}
