#include "results/shard_merge.h"

#include "matrix/expr/version.h"
#include "results/agent_merge.h"

enum { MOST_SHARDS = 10000 };

static const Json *shard_of(const Run *run)
{
    return json_object_get(run_selection(run), "shard");
}

guint shard_index(const Run *run)
{
    return (guint)CLAMP(json_get_number(shard_of(run), "index"), 0, MOST_SHARDS);
}

guint shard_count(const Run *run)
{
    return (guint)CLAMP(json_get_number(shard_of(run), "count"), 0, MOST_SHARDS);
}

static const Part *part_at(const GArray *parts, guint place)
{
    return &g_array_index(parts, Part, place);
}

const Part *shard_find(const GArray *parts, guint index)
{
    for (guint i = 0; i < parts->len; i++)
        if (shard_index(part_at(parts, i)->run) == index)
            return part_at(parts, i);
    return NULL;
}

static bool same_agent(const Part *a, const Part *b)
{
    return g_str_equal(run_agent(a->run), run_agent(b->run));
}

static bool same_split(const Part *a, const Part *b)
{
    return same_agent(a, b) &&
           g_str_equal(json_get_text(shard_of(a->run), "digest"),
                       json_get_text(shard_of(b->run), "digest")) &&
           g_str_equal(json_get_text(a->run->header, "mpi_checks"),
                       json_get_text(b->run->header, "mpi_checks"));
}

static bool same_labels(const Part *a, const Part *b)
{
    return json_equal(run_labels(a->run), run_labels(b->run));
}

static bool refuse(const Part *a, const Part *b, const char *why, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                "%s (shard %u/%u) and %s (shard %u/%u) cannot be merged: %s", a->source->dir,
                shard_index(a->run), shard_count(a->run), b->source->dir, shard_index(b->run),
                shard_count(b->run), why);
    return false;
}

static bool refuse_strangers(const Part *a, const Part *b, GError **error)
{
    return refuse(
        a, b,
        "they were split differently. Their suites, their cells, their numbers of shards, "
        "their --times or their --mpi-checks differ",
        error);
}

static bool check_pair(const Part *a, const Part *b, GError **error)
{
    if (!shard_index(a->run) || !shard_index(b->run) || !same_labels(a, b))
        return true;
    if (!same_split(a, b))
        return refuse_strangers(a, b, error);
    return shard_index(a->run) != shard_index(b->run) || refuse(a, b, "they overlap", error);
}

static bool is_whole(const GArray *parts)
{
    return parts->len >= shard_count(part_at(parts, 0)->run);
}

static bool takes(const GArray *parts, const GArray *others, bool by_labels)
{
    const Part *first = part_at(parts, 0), *other = part_at(others, 0);
    bool fits = shard_index(first->run) && shard_index(other->run) && same_split(first, other) &&
                (!by_labels || same_labels(first, other));
    for (guint i = 0; fits && i < others->len; i++)
        fits = !shard_find(parts, shard_index(part_at(others, i)->run));
    return fits;
}

static void join(GPtrArray *wholes, bool by_labels)
{
    for (guint i = 0; i < wholes->len; i++) {
        for (guint j = i + 1; j < wholes->len; j++) {
            const GArray *others = wholes->pdata[j];
            if (!takes(wholes->pdata[i], others, by_labels))
                continue;
            g_array_append_vals(wholes->pdata[i], others->data, others->len);
            g_ptr_array_remove_index(wholes, j--);
        }
    }
}

/* Two splits of one agent that each lack shards are one attempt at a split that went wrong. */
static bool check_wholes(const GPtrArray *wholes, GError **error)
{
    g_autoptr(GHashTable) by_agent = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < wholes->len; i++) {
        const Part *first = part_at(wholes->pdata[i], 0);
        if (is_whole(wholes->pdata[i]))
            continue;
        const Part *lacking = g_hash_table_lookup(by_agent, run_agent(first->run));
        if (lacking && !same_split(lacking, first))
            return refuse_strangers(lacking, first, error);
        g_hash_table_insert(by_agent, (char *)run_agent(first->run), (Part *)first);
    }
    return true;
}

static int by_index(const void *a, const void *b)
{
    return (int)shard_index(((const Part *)a)->run) - (int)shard_index(((const Part *)b)->run);
}

GPtrArray *shard_merge_group(const GPtrArray *sources, GError **error)
{
    g_autoptr(GPtrArray) wholes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < sources->len; i++) {
        const Results *source = sources->pdata[i];
        for (guint j = 0; j < source->runs->len; j++) {
            Part part = { source, source->runs->pdata[j], i + 1 };
            if (run_is_placeholder(part.run))
                continue;
            for (guint k = 0; k < wholes->len; k++)
                if (!check_pair(part_at(wholes->pdata[k], 0), &part, error))
                    return NULL;
            g_ptr_array_add(wholes,
                            g_array_append_vals(g_array_new(FALSE, FALSE, sizeof part), &part, 1));
        }
    }
    /* Agents of two kinds may each run a whole split; or each shard may carry its agent's name. */
    join(wholes, true);
    join(wholes, false);
    for (guint i = 0; i < wholes->len; i++)
        g_array_sort(wholes->pdata[i], by_index);
    return check_wholes(wholes, error) ? g_steal_pointer(&wholes) : NULL;
}

static void keep_common(Json *labels, const Json *others)
{
    const char *key;
    Json *value;
    void *next;
    json_object_foreach_safe(labels, next, key, value)
    {
        if (!json_equal(value, json_object_get(others, key)))
            json_object_del(labels, key);
    }
}

Json *shard_merge_header(const GArray *parts)
{
    Json *header = json_deep_copy(part_at(parts, 0)->run->header);
    json_object_del(json_object_get(header, "selection"), "shard");
    for (guint i = 0; i < parts->len; i++) {
        const Run *run = part_at(parts, i)->run;
        keep_common(json_object_get(header, "labels"), run_labels(run));
        Json *dirty = json_object_get(run->header, "dirty");
        if (json_is_true(dirty) ||
            (json_is_null(dirty) && !json_is_true(json_object_get(header, "dirty"))))
            json_object_set(header, "dirty", dirty);
        Json *shard = json_pack("{si so}", "shard", shard_index(run), "seconds",
                                json_new_seconds(json_get_number(run->end, "seconds")));
        static const char *const own[] = { "host", "started", "starts", "labels", "environment" };
        for (size_t j = 0; j < G_N_ELEMENTS(own); j++)
            json_object_set(shard, own[j], json_object_get(run->header, own[j]));
        json_append_to(header, "shards", shard);
    }
    return header;
}

Json *shard_merge_end(const GArray *parts)
{
    g_autoptr(Json) end = json_pack("{sf si sn}", "seconds", 0.0, "signal", 0, "error");
    for (guint i = 0; i < parts->len; i++) {
        const Json *own = part_at(parts, i)->run->end;
        if (!own)
            return NULL;
        json_object_set_new(
            end, "seconds",
            json_new_seconds(json_get_number(end, "seconds") + json_get_number(own, "seconds")));
        if (json_get_number(own, "signal") > 0)
            json_object_set(end, "signal", json_object_get(own, "signal"));
        if (*json_get_text(own, "error"))
            json_object_set(end, "error", json_object_get(own, "error"));
    }
    return g_steal_pointer(&end);
}

static void doubt_field(const Part *a, const Part *b, const char *name, const Json *in_a,
                        const Json *in_b, GPtrArray *doubts)
{
    if (json_is_string(in_a) && json_is_string(in_b) && !json_equal(in_a, in_b))
        g_ptr_array_add(doubts, g_strdup_printf("%s is %s in %s, but %s in %s", name,
                                                json_string_value(in_a), a->source->dir,
                                                json_string_value(in_b), b->source->dir));
}

/* In trees of objects that lead to facts. */
static void doubt_versions(const Part *a, const Part *b, Json *in_a, const Json *in_b,
                           GPtrArray *doubts)
{
    const char *key;
    Json *value;
    json_object_foreach (in_a, key, value) {
        if (version_is_named(key) && !g_str_has_prefix(key, "host."))
            doubt_field(a, b, key, value, json_object_get(in_b, key), doubts);
        doubt_versions(a, b, value, json_object_get(in_b, key), doubts);
    }
}

GPtrArray *shard_merge_doubts(const GPtrArray *sources)
{
    GPtrArray *doubts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) wholes = shard_merge_group(sources, NULL);
    for (guint i = 0; wholes && i < wholes->len; i++) {
        const GArray *parts = wholes->pdata[i];
        const Part *first = part_at(parts, 0);
        for (guint j = 1; j < parts->len; j++) {
            const Json *ours = first->run->header, *theirs = part_at(parts, j)->run->header;
            doubt_field(first, part_at(parts, j), "the build's number",
                        json_object_get(ours, "build_number"),
                        json_object_get(theirs, "build_number"), doubts);
            doubt_versions(first, part_at(parts, j), json_object_get(ours, "value_facts"),
                           json_object_get(theirs, "value_facts"), doubts);
        }
    }
    return doubts;
}
