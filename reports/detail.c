#include "reports/detail.h"

#include "base/text.h"
#include "results/past.h"

enum { MOST_RANKS = 16, MOST_RESULTS = 20, MOST_METRICS = 12, LONGEST_FACT = 120 };

char *detail_labelled_name(const Entry *entry, const char *mark)
{
    GString *name = g_string_new(entry->id);
    Json *labels = run_labels(entry->run), *value;
    const char *key;
    json_object_foreach (labels, key, value)
        g_string_append_printf(name, " %s%s=%s", mark, key, json_get_text(labels, key));
    return g_string_free(name, FALSE);
}

char *detail_cell_name(const Results *results, const Entry *entry, const char *mark)
{
    return results_is_ambiguous(results, entry) ? detail_labelled_name(entry, mark)
                                                : g_strdup(entry->id);
}

static void append_line(GString *text, const char *label, const char *value)
{
    if (value && *value)
        g_string_append_printf(text, "%s%s\n", label, value);
}

static void append_block(GString *text, const char *indent, const char *block)
{
    g_autofree char *trimmed = g_strchomp(g_strdup(text_or_empty(block)));
    g_auto(GStrv) lines = g_strsplit(trimmed, "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(text, "%s%s\n", indent, *line);
}

static void append_place(GString *text, const char *side, const FilePlace *place)
{
    if (place)
        g_string_append_printf(text, "  %s | %s%s%s\n", side, place->before, place->value,
                               place->after);
}

static void append_file_differences(GString *text, const FileResults *files)
{
    size_t shown = 0;
    FOR_EACH (file, *files) {
        if (!file->first || !file->first->found || file->first->found->line == 0 ||
            shown++ >= MOST_RESULTS)
            continue;
        g_string_append_printf(text, "%s first differs at line %" G_GINT64_FORMAT ":\n",
                               text_or_empty(file->name), file->first->found->line);
        append_place(text, "expected", file->first->expected);
        append_place(text, "found   ", file->first->found);
    }
}

static void append_evidence(GString *text, const CellResult *result)
{
    append_block(text, "", result->diagnosis);
    append_block(text, "", result->placement ? result->placement->map : NULL);
    size_t shown = 0;
    FOR_EACH (sub_result, result->results)
        if (sub_result->verdict == VERDICT_FAIL && shown++ < MOST_RESULTS)
            g_string_append_printf(text, "failed on rank %d: %s %s\n", sub_result->rank,
                                   sub_result->name, sub_result->message);
    append_file_differences(text, &result->files);
    const Excerpt *excerpt = result->excerpt;
    if (excerpt && *excerpt->text) {
        g_string_append_printf(text, "%s of %s ends:\n", excerpt->stream, excerpt->source);
        append_block(text, "  | ", excerpt->text);
    }
    FOR_EACH (note, result->notes)
        append_line(text, "note: ", *note);
}

char *detail_brief(const CellResult *result)
{
    GString *text = g_string_new(NULL);
    append_evidence(text, result);
    append_line(text, "mpi_checks: ", result->mpi_checks);
    append_line(text, "command: ", result->command);
    append_line(text, "repro: ", result->repro);
    return g_string_free(text, FALSE);
}

char *detail_rank_end(const RankResult *rank)
{
    if (*text_or_empty(rank->signal))
        return g_strdup(rank->signal);
    if (rank->exit.set)
        return g_strdup_printf("exit %" G_GINT64_FORMAT, rank->exit.value);
    const char *killer = killed_by_name(rank->killed_by);
    return killer ? g_strconcat("killed by ", killer, NULL) : g_strdup("");
}

static void append_rank(GString *text, const RankResult *rank)
{
    g_string_append_printf(text, "  rank %d", rank->rank);
    if (*text_or_empty(rank->host))
        g_string_append_printf(text, " on %s", rank->host);
    if (rank->device.set)
        g_string_append_printf(text, ", device %" G_GINT64_FORMAT, rank->device.value);
    g_autofree char *end = detail_rank_end(rank);
    if (*end)
        g_string_append_printf(text, ": %s", end);
    if (rank->peak_bytes.value > 0) {
        g_autofree char *duration = text_duration(rank->seconds.value);
        g_string_append_printf(text, ", %s, %.0f MiB", duration,
                               (double)rank->peak_bytes.value / 0x1p20);
    }
    g_string_append_c(text, '\n');
}

static void append_ranks(GString *text, const RankResults *ranks)
{
    g_string_append(text, ranks->len > 0 ? "ranks:\n" : "");
    for (size_t i = 0; i < MIN(ranks->len, MOST_RANKS); i++)
        append_rank(text, &ranks->items[i]);
    if (ranks->len > MOST_RANKS)
        g_string_append_printf(text, "  and %zu more\n", ranks->len - MOST_RANKS);
}

static void append_pairs(GString *text, const char *heading, Json *object, size_t most)
{
    const char *key;
    Json *value;
    size_t count = 0;
    json_object_foreach (object, key, value) {
        if (json_is_array(value) || count++ >= most)
            continue;
        g_autofree char *shown = json_is_string(value)
                                     ? text_clip(json_string_value(value), LONGEST_FACT)
                                     : json_to_line(value);
        g_string_append_printf(text, "%s  %s = %s\n", count == 1 ? heading : "", key, shown);
    }
    if (count > most)
        g_string_append_printf(text, "  and %zu more\n", count - most);
}

static void append_proofs(GString *text, const Proofs *proofs)
{
    g_string_append(text, proofs->len > 0 ? "proofs:\n" : "");
    FOR_EACH (proof, *proofs)
        g_string_append_printf(text, "  %s %s: %s\n", proof->name, proof_status_name(proof->status),
                               text_or_empty(proof->evidence));
}

static void append_attempts(GString *text, const CellResult *result)
{
    g_string_append(text, result->history.len > 0 ? "other attempts:\n" : "");
    for (size_t i = 0; i < MIN(result->history.len, MOST_RESULTS); i++) {
        const CellResult *attempt = &result->history.items[i];
        g_string_append_printf(text, "  %d %s: %s\n", attempt->attempt,
                               verdict_name(attempt->verdict), text_or_empty(attempt->message));
    }
    if (result->audit)
        g_string_append_printf(text, "run to audit its gate: %s %s\n",
                               verdict_name(result->audit->verdict),
                               text_or_empty(result->audit->message));
}

char *detail_full(const CellResult *result, const char *causes)
{
    GString *text = g_string_new(NULL);
    append_line(text, "", result->message);
    g_autofree char *past = past_describe(result->past);
    append_line(text, "history: ", past);
    append_line(text, "repro: ", result->repro);
    append_evidence(text, result);

    g_string_append(text, text->len > 0 ? "\n" : "");
    append_line(text, "cell: ", result->id);
    if (causes)
        g_string_append_printf(text, "signature: %s (this run: %s)\n",
                               text_or_empty(result->signature), causes);
    append_line(text, "mpi_checks: ", result->mpi_checks);
    append_line(text, "command: ", result->command);
    if (result->oversubscribed.value)
        append_line(text, "oversubscribed on CPUs ", result->cpus);
    append_attempts(text, result);
    append_ranks(text, &result->ranks);
    append_proofs(text, &result->proofs);
    append_pairs(text, "metrics:\n", result->metrics, MOST_METRICS);
    append_pairs(text, "facts:\n", result->facts, G_MAXSIZE);
    append_pairs(text, "environment:\n", result->env, G_MAXSIZE);
    return g_string_free(text, FALSE);
}
