#include "results/unchecked.h"

#include "base/text.h"

#include <string.h>

enum { MOST_REASONS = 5 };

/* A proof for which the cell has no axis is no part of its name, and so misleads nobody. */
static const struct {
    const char *axis, *proof;
    bool needs_mpi;
} labels[] = {
    { "mpi", "library", true }, { "ranks", "world", true },    { "transport", "transport", true },
    { "opencl", "device" },     { "gpu", "device" },           { "placement", "binding" },
    { "nodes", "nodes" },       { "ranks_per_node", "nodes" },
};

/* NULL unless the result has that proof, and it is unchecked. */
static const char *why_unchecked(const Json *result, const char *name)
{
    const char *status = json_get_text(json_object_get(result, "proofs"), name);
    return g_str_equal(status, proof_status_name(PROOF_UNCHECKED))
               ? json_get_text(json_object_get(result, "proof_evidence"), name)
               : NULL;
}

static bool claims_something(const Json *axes, const char *axis)
{
    const char *value = json_get_text(axes, axis);
    if (g_str_equal(axis, "transport") && g_str_equal(json_get_text(axes, "ranks"), "1"))
        return false;
    /* One process is what `ranks=1` says, with or without MPI. */
    return *value && !g_str_equal(value, g_str_equal(axis, "ranks") ? "1" : "none");
}

static const char *find_note(const Json *result, const char *const *beginnings)
{
    const Json *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = text_or_empty(json_string_value(json_array_get(notes, i)));
        for (const char *const *beginning = beginnings; *beginning; beginning++)
            if (g_str_has_prefix(note, *beginning))
                return note;
    }
    return NULL;
}

const char *unchecked_noted_fault(const Json *result)
{
    return find_note(result,
                     (const char *[]){ NOTE_OF_UNRECEIVED, NOTE_OF_LEAK, NOTE_OF_DATATYPES, NULL });
}

const char *unchecked_outdated(const Json *result)
{
    const char *note = find_note(result, (const char *[]){ NOTE_OF_OUTDATED, NULL });
    return note ? note + strlen(NOTE_OF_OUTDATED) : NULL;
}

char *unchecked_describe(const Json *result)
{
    const Json *axes = json_object_get(result, "axes");
    const char *no_mpi = why_unchecked(result, "world") ? why_unchecked(result, "library") : NULL;
    const char *reasons[G_N_ELEMENTS(labels)];
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        const char *why =
            claims_something(axes, labels[i].axis) ? why_unchecked(result, labels[i].proof) : NULL;
        reasons[i] = why && no_mpi && labels[i].needs_mpi ? no_mpi : why;
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        const char *why = reasons[i];
        if (!why)
            continue;
        g_string_append(text, text->len ? "\n" : "");
        for (size_t j = i; j < G_N_ELEMENTS(labels); j++) {
            if (g_strcmp0(reasons[j], why) != 0)
                continue;
            g_string_append_printf(text, "%s%s", j > i ? ", " : "", labels[j].axis);
            reasons[j] = NULL;
        }
        g_autofree char *line = text_one_line(why);
        g_string_append_printf(text, ": %s", line);
    }
    const char *note = find_note(result, (const char *[]){ NOTE_OF_UNCHECKED, NULL });
    g_autofree char *why = note ? text_one_line(note + strlen(NOTE_OF_UNCHECKED)) : NULL;
    if (why)
        g_string_append_printf(text, "%smpi_checks: %s", text->len ? "\n" : "", why);
    return g_string_free(text, text->len == 0);
}

typedef struct {
    char *line;
    const Entry *example;
    guint cells;
} Reason;

typedef struct {
    Reason reasons[MOST_REASONS];
    guint count;
    guint others; /* cells with a reason for which there was no room */
} ReasonCounts;

/* Returns false if there is no room for the reason. */
static bool count_reason(ReasonCounts *counts, const char *line, const Entry *entry)
{
    guint i = 0;
    while (i < counts->count && !g_str_equal(counts->reasons[i].line, line))
        i++;
    if (i == MOST_REASONS)
        return false;
    if (i == counts->count)
        counts->reasons[counts->count++] = (Reason){ g_strdup(line), entry };
    counts->reasons[i].cells++;
    return true;
}

static char *describe_reason(const Reason *reason)
{
    int axes = (int)strcspn(reason->line, ":");
    g_autofree char *id = text_one_line(reason->example->id);
    return g_strdup_printf("%u cell%s passed with %.*s unchecked%s (%s%s)", reason->cells,
                           text_plural(reason->cells), axes, reason->line, reason->line + axes,
                           reason->cells > 1 ? "such as " : "", id);
}

static void add_noted_faults(const Results *results, guint first, guint end, GPtrArray *sentences)
{
    const Entry *example = NULL;
    guint count = 0;
    for (guint i = first; i < end; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (entry->noted_fault && count++ == 0)
            example = entry;
    }
    if (!example)
        return;
    g_autofree char *id = text_one_line(example->id), *fault = text_one_line(example->noted_fault);
    g_ptr_array_add(
        sentences, g_strdup_printf(
                       "%u cell%s passed with a fault that strict MPI checks would fail: %s (%s%s)",
                       count, text_plural(count), fault, count > 1 ? "such as " : "", id));
}

static void add_outdated(const Results *results, guint first, guint end, GPtrArray *sentences)
{
    const Entry *example = NULL;
    guint count = 0;
    for (guint i = end; i-- > first;) {
        const Entry *entry = results->entries->pdata[i];
        count += entry->outdated != NULL;
        example = entry->outdated ? entry : example;
    }
    g_autofree char *sentence =
        example ? g_strdup_printf("%u result%s outdated, since --failed did not run %s again: %s "
                                  "(%s%s); run again with --resume, or without --failed",
                                  count, count > 1 ? "s are" : " is", count > 1 ? "them" : "it",
                                  example->outdated, count > 1 ? "such as " : "", example->id)
                : NULL;
    if (sentence)
        g_ptr_array_add(sentences, text_one_line(sentence));
}

GPtrArray *unchecked_summarise(const Results *results, guint first, guint end)
{
    ReasonCounts counts = { 0 };
    for (guint i = first; i < end; i++) {
        const Entry *entry = results->entries->pdata[i];
        if (!entry->unchecked)
            continue;
        g_auto(GStrv) lines = g_strsplit(entry->unchecked, "\n", -1);
        bool listed = true;
        for (char **line = lines; *line; line++)
            listed &= count_reason(&counts, *line, entry);
        counts.others += !listed;
    }
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < counts.count; i++) {
        g_ptr_array_add(sentences, describe_reason(&counts.reasons[i]));
        g_free(counts.reasons[i].line);
    }
    if (counts.others > 0)
        g_ptr_array_add(sentences,
                        g_strdup_printf("%u cell%s passed with labels unchecked for other reasons",
                                        counts.others, text_plural(counts.others)));
    add_noted_faults(results, first, end, sentences);
    add_outdated(results, first, end, sentences);
    return sentences;
}
