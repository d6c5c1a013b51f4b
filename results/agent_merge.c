#include "results/agent_merge.h"

#include "base/strv.h"
#include "base/text.h"

const char *run_agent(const Run *run)
{
    return json_get_text(run_selection(run), "agent");
}

bool run_is_placeholder(const Run *run)
{
    return json_is_true(json_object_get(run_selection(run), "placeholder"));
}

/* Objects stand for sets here, since they keep their order. */
typedef struct {
    const Run *first;          /* of an agent */
    Json *expected, *reported; /* agents' names */
    Json *left;  /* id to the `other_agent` event, with the agents that left it in `left_by` */
    Json *cells; /* for each placeholder, by its agent's name or "", a list of those events */
    GHashTable *discovered; /* keys of discovery_key */
} AgentMerge;

static void note_agent(AgentMerge *merge, const Results *source, const Run *run)
{
    merge->first = merge->first ? merge->first : run;
    json_object_set_new(merge->reported, run_agent(run), json_true());
    g_auto(GStrv) names = json_to_strv(json_object_get(run_selection(run), "agents"));
    for (char **name = names; *name; name++)
        json_object_set_new(merge->expected, *name, json_true());
    for (guint i = 0; i < run->other_agents->len; i++) {
        g_autoptr(Json) event = results_event(source, g_array_index(run->other_agents, off_t, i));
        const char *id = json_get_text(event, "id");
        if (!event)
            continue;
        if (!json_object_get(merge->left, id)) {
            json_object_set_new(event, "left_by", json_object());
            json_object_set(merge->left, id, event);
        }
        json_object_set_new(json_object_get(json_object_get(merge->left, id), "left_by"),
                            run_agent(run), json_true());
    }
}

/* The same for a `discover` case's own cell and for the tests that another agent found in its
 * build, whatever their ranks. */
static char *discovery_key(const char *case_name, Json *axes)
{
    g_autoptr(Json) key = json_pack("{ss}", "", case_name);
    json_object_update(key, axes);
    json_object_del(key, "ranks");
    return json_dumps(key, JSON_SORT_KEYS);
}

static void note_planned(AgentMerge *merge, const Results *source, off_t offset)
{
    g_autoptr(Json) event = results_event(source, offset);
    json_object_del(merge->left, json_get_text(event, "id"));
    if (*json_get_text(event, "part_of"))
        g_hash_table_add(merge->discovered, discovery_key(json_get_text(event, "part_of"),
                                                          json_object_get(event, "axes")));
}

/* A missing shard's cells count, since its agent's run reports them. */
static void drop_planned(AgentMerge *merge, const Results *source)
{
    for (guint i = 0; i < source->entries->len; i++) {
        const Entry *entry = source->entries->pdata[i];
        /* Without --agent, a skip may only say that the machine was the wrong one. */
        bool is_stray_skip = !*run_agent(entry->run) && entry->verdict == VERDICT_SKIP;
        if (!run_is_placeholder(entry->run) && !is_stray_skip)
            note_planned(merge, source, entry->offset);
    }
    for (guint i = 0; i < source->runs->len; i++) {
        const GArray *elsewhere = ((const Run *)source->runs->pdata[i])->elsewhere;
        for (guint j = 0; j < elsewhere->len; j++)
            note_planned(merge, source, g_array_index(elsewhere, Elsewhere, j).offset);
    }
}

static bool was_discovered(const AgentMerge *merge, const Json *cell)
{
    g_autofree char *key =
        discovery_key(json_get_text(cell, "case"), json_object_get(cell, "axes"));
    return g_hash_table_contains(merge->discovered, key);
}

/* Gives the cell its message, and puts it with the placeholder that is to hold it. */
static void place_cell(AgentMerge *merge, Json *cell)
{
    const Json *left_by = json_object_get(cell, "left_by");
    g_auto(GStrv) takers = json_to_strv(json_object_get(cell, "agents"));
    const char *missing = NULL, *unaware = NULL;
    for (char **name = takers; *name && !missing; name++) {
        if (!json_object_get(merge->reported, *name))
            missing = *name;
        else if (!unaware && !json_object_get(left_by, *name))
            unaware = *name;
    }
    /* It does not exist on an agent that neither took it nor left it. */
    if (!missing && json_object_get(cell, "tentative") &&
        json_object_size(left_by) < json_object_size(merge->reported))
        return;
    g_autofree char *message =
        missing ? g_strdup_printf("agent %s, which takes this cell, is missing", missing)
        : unaware
            ? g_strdup_printf("agent %s takes this cell, but did not find or select it", unaware)
            : g_strdup("no agent takes this cell");
    json_object_set_new(cell, "message", json_new_text(message));
    json_append_to(merge->cells, text_or_empty(missing), json_incref(cell));
}

static Json *placeholder_header(const Run *model, const char *agent)
{
    Json *header = json_deep_copy(model->header);
    for (const char *const *own = WORDS("shards", "rules", "audit_gates", "value_facts"); *own;
         own++)
        json_object_del(header, *own);
    json_object_set_new(header, "host", json_string("no machine"));
    json_object_set_new(header, "selection", json_pack("{sb}", "placeholder", true));
    json_object_set_new(header, "labels",
                        *agent ? json_pack("{ss}", "agent", agent) : json_object());
    return header;
}

static char *describe_gap(const char *agent, const Json *cells)
{
    if (*agent)
        return g_strdup_printf("agent %s is missing", agent);
    const Json *first = json_array_get(cells, 0);
    size_t count = json_array_size(cells);
    return g_strdup_printf("%zu cell%s ran nowhere%s %s: %s", count, text_plural(count),
                           count > 1 ? ", such as" : ":", json_get_text(first, "id"),
                           json_get_text(first, "message"));
}

static void add_placeholder(const AgentMerge *merge, const char *agent, Journal *journal)
{
    const Json *cells = json_object_get(merge->cells, agent);
    g_autoptr(Json) header = placeholder_header(merge->first, agent);
    g_autofree char *gap = describe_gap(agent, cells);
    g_autoptr(Json) problem = json_pack("{so}", "message", json_new_text(gap));
    g_autoptr(Json) end = json_pack("{sf si sn}", "seconds", 0.0, "signal", 0, "error");
    journal_add(journal, "run", header);
    journal_add(journal, "copied", NULL);
    journal_add(journal, "problem", problem);
    for (size_t i = 0; i < json_array_size(cells); i++) {
        Json *cell = json_array_get(cells, i);
        g_autoptr(CellResult) result = cell_result_new(cell);
        cell_result_set_verdict(result, VERDICT_NOT_RUN, CAUSE_NONE,
                                json_get_text(cell, "message"));
        journal_add_result(journal, result);
    }
    journal_add(journal, "end", end);
}

void agent_merge_add_missing(const GPtrArray *sources, Journal *journal)
{
    g_autoptr(Json) expected = json_object(), reported = json_object();
    g_autoptr(Json) left = json_object(), cells = json_object();
    g_autoptr(GHashTable) discovered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    AgentMerge merge = { NULL, expected, reported, left, cells, discovered };
    for (guint i = 0; i < sources->len; i++) {
        const Results *source = sources->pdata[i];
        for (guint j = 0; j < source->runs->len; j++)
            if (*run_agent(source->runs->pdata[j]))
                note_agent(&merge, source, source->runs->pdata[j]);
    }
    if (!merge.first)
        return;
    for (guint i = 0; i < sources->len; i++)
        drop_planned(&merge, sources->pdata[i]);
    const char *key;
    Json *value;
    json_object_foreach (left, key, value)
        if (!was_discovered(&merge, value))
            place_cell(&merge, value);
    json_object_foreach (expected, key, value)
        if (*key && !json_object_get(reported, key))
            add_placeholder(&merge, key, journal);
    if (json_object_get(cells, ""))
        add_placeholder(&merge, "", journal);
}
