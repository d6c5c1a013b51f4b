#include "reports/formats/junit_names.h"

#include "reports/detail.h"
#include "results/agent_merge.h"
#include "results/shard_merge.h"

#include <string.h>

struct JunitNames {
    const Results *results;
    GHashTable *alike; /* a key of cell_key, to how many cells have it */
};

/* GitLab takes names that differ only in punctuation for one. */
static char *letters_of(const char *name)
{
    GString *letters = g_string_new(NULL);
    for (const char *at = name; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(letters, g_ascii_tolower(*at));
    return g_string_free(letters, FALSE);
}

static GHashTable *new_counts(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void count(GHashTable *counts, char *taken_key)
{
    guint before = GPOINTER_TO_UINT(g_hash_table_lookup(counts, taken_key));
    g_hash_table_replace(counts, taken_key, GUINT_TO_POINTER(before + 1));
}

static char *distinct_name(const char *name, GHashTable *counts, const char *key)
{
    if (GPOINTER_TO_UINT(g_hash_table_lookup(counts, key)) == 1)
        return g_strdup(name);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s (%.8s)", name, hash);
}

/* Cells */

static char *cell_key(const Run *run, const char *id)
{
    g_autofree char *letters = letters_of(id);
    return g_strdup_printf("%p %s", (const void *)run, letters);
}

JunitNames *junit_names_new(const Results *results)
{
    JunitNames *names = g_new(JunitNames, 1);
    *names = (JunitNames){ results, new_counts() };
    for (guint i = 0; i < results->entries->len; i++) {
        const Entry *entry = results->entries->pdata[i];
        count(names->alike, cell_key(entry->run, entry->id));
    }
    /* A shard gives its cells the names that they will have after the merge. */
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        for (guint j = 0; j < run->elsewhere->len; j++) {
            g_autoptr(Json) planned =
                results_event(results, g_array_index(run->elsewhere, Elsewhere, j).offset);
            count(names->alike, cell_key(run, json_get_text(planned, "id")));
        }
    }
    return names;
}

void junit_names_free(JunitNames *names)
{
    g_hash_table_unref(names->alike);
    g_free(names);
}

static bool agent_ran_it_twice(const Results *results, const Entry *entry)
{
    for (guint i = 0; i < results->runs->len; i++) {
        const Run *run = results->runs->pdata[i];
        const char *label = json_get_text(run_labels(run), "agent");
        if (run != entry->run && g_str_equal(label, run_agent(entry->run)) &&
            g_hash_table_contains(run->by_id, entry->id))
            return true;
    }
    return false;
}

/* Only the labels that all shards share are those of their run, and one shard cannot tell which. */
static bool is_lone_shard(const Run *run)
{
    if (shard_count(run) > 1)
        return true;
    return json_array_size(json_object_get(run->header, "shards")) == 1 && run->problems->len > 0;
}

/* The name of an agent is the one label that its shards share, and that is known if it is lost. */
static char *labelled_name(const Results *results, const Entry *entry)
{
    const char *agent = run_agent(entry->run);
    if (*agent && !agent_ran_it_twice(results, entry))
        return g_strconcat(entry->id, " agent=", agent, NULL);
    if (is_lone_shard(entry->run))
        return detail_cell_name(results, entry, "");
    return detail_labelled_name(entry, "");
}

char *junit_name_of_cell(const JunitNames *names, const Entry *entry)
{
    g_autofree char *name = labelled_name(names->results, entry);
    g_autofree char *key = cell_key(entry->run, entry->id);
    return distinct_name(name, names->alike, key);
}

/* Tests */

GStrv junit_names_of_tests(const CellTests *tests, const char *cell_name)
{
    g_autoptr(GHashTable) alike = new_counts();
    FOR_EACH (test, tests->all)
        count(alike, letters_of(test->name));
    GStrv names = g_new0(char *, tests->all.len + 1);
    for (size_t i = 0; i < tests->all.len; i++) {
        g_autofree char *key = letters_of(tests->all.items[i].name);
        g_autofree char *name = distinct_name(tests->all.items[i].name, alike, key);
        names[i] = g_strdup_printf("%s [%s]", name, cell_name);
    }
    return names;
}

/* A framework's report and its listing may spell what comes before the last dot differently. */
bool junit_cell_is_its_test(const CellResult *result, const CellTests *tests)
{
    if (!result->part_of || tests->all.len != 1)
        return false;
    const char *name = tests->all.items[0].name, *dot = strrchr(name, '.');
    g_autofree char *own = letters_of(dot ? dot : name), *whole = letters_of(result->case_name);
    return g_str_has_suffix(whole, own);
}
