#include "runner/mpi/placement_words.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DRY_RUN_RANKS = 1024, QUOTED_BYTES = 600 };

void words_add(PlacementWords *words, ...)
{
    va_list arguments;
    va_start(arguments, words);
    for (const char *word; (word = va_arg(arguments, const char *));)
        g_ptr_array_add(words->arguments, g_strdup(word));
    va_end(arguments);
}

void words_add_printf(PlacementWords *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(words->arguments, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void words_set(PlacementWords *words, const char *name, const char *value)
{
    g_ptr_array_add(words->settings, g_strconcat(name, "=", value, NULL));
}

void words_set_topology(PlacementWords *words, const char *file, bool is_this_machine)
{
    words_set(words, "HWLOC_XMLFILE", file);
    /* An inherited HWLOC_COMPONENTS or HWLOC_SYNTHETIC would win over the file. */
    words_set(words, HWLOC_COMPONENTS, HWLOC_ONLY_XML);
    words_set(words, "HWLOC_THISSYSTEM", is_this_machine ? "1" : "0");
}

void dry_run_add_binding(GPtrArray *bindings, const PlacementContext *context, unsigned rank,
                         unsigned host, const CpuSet *cpus)
{
    if (host >= context->hosts->len)
        return;
    g_autofree char *list =
        cpu_set_format(hwloc_bitmap_iszero(cpus) ? context->topology->usable : cpus);
    rank_bindings_add(bindings, rank, ((PlacementHost *)context->hosts->pdata[host])->name, list);
}

GMatchInfo *output_search(const char *pattern, const char *text)
{
    /* Raw, because a launcher's output need not be UTF-8. */
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    GMatchInfo *match = NULL;
    g_regex_match(regex, text, 0, &match);
    return match;
}

unsigned match_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (unsigned)strtoul(digits, NULL, 10) : 0;
}

static PlacementWords *words_new(void)
{
    PlacementWords *words = g_new0(PlacementWords, 1);
    words->arguments = g_ptr_array_new_with_free_func(g_free);
    words->settings = g_ptr_array_new_with_free_func(g_free);
    return words;
}

void placement_words_free(PlacementWords *words)
{
    if (!words)
        return;
    g_ptr_array_unref(words->arguments);
    g_ptr_array_unref(words->settings);
    g_free(words->hostfile);
    g_free(words);
}

static char *save_topology(const Topology *topology, const CpuSet *cpus, const char *scratch,
                           GError **error)
{
    g_autofree char *path = g_build_filename(scratch, "topology.xml", NULL);
    return topology_save(topology, cpus, path, error) ? g_steal_pointer(&path) : NULL;
}

PlacementWords *placement_launch_words(const MpiFamily *family, const StackSurvey *stack,
                                       const PlacementContext *context, const char *scratch,
                                       GError **error)
{
    g_autoptr(PlacementWords) words = words_new();
    if (!context->placement) {
        family->leave_unbound(stack, words);
        return g_steal_pointer(&words);
    }
    family->place(stack, words, context->placement, false);

    hwloc_const_cpuset_t machine = hwloc_topology_get_topology_cpuset(context->topology->hwloc);
    if (family->confine && context->placement->bind_to != BIND_TO_NONE && context->share &&
        !hwloc_bitmap_isincluded(machine, context->share)) {
        g_autofree char *file = save_topology(context->topology, context->share, scratch, error);
        if (!file)
            return NULL;
        family->confine(stack, words, file);
    }
    return g_steal_pointer(&words);
}

PlacementWords *placement_dry_run_words(const MpiFamily *family, const StackSurvey *stack,
                                        const PlacementContext *context, unsigned ranks,
                                        const char *scratch, GError **error)
{
    /* Hydra starts a process for each rank and for each host. */
    if (ranks > MAX_DRY_RUN_RANKS || context->hosts->len > MAX_DRY_RUN_RANKS) {
        g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_INVALID,
                    "a dry run takes at most %d ranks and as many hosts", MAX_DRY_RUN_RANKS);
        return NULL;
    }
    const Topology *topology = context->topology;
    g_autofree char *file = save_topology(topology, topology->usable, scratch, error);
    if (!file)
        return NULL;
    g_autoptr(PlacementWords) words = words_new();
    words_set_topology(words, file, false);
    family->place(stack, words, context->placement, true);
    family->dry_run(stack, words, context->hosts, ranks);
    if (words->hostfile) {
        char *path = g_build_filename(scratch, "hostfile", NULL);
        g_ptr_array_insert(words->arguments, 0, path);
        g_ptr_array_insert(words->arguments, 0, g_strdup("--hostfile"));
        if (!g_file_set_contents(path, words->hostfile, -1, error))
            return NULL;
    }
    return g_steal_pointer(&words);
}

static char *one_line(const char *text)
{
    g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, QUOTED_BYTES));
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    return g_regex_replace_literal(blanks, g_strstrip(start), -1, 0, " ", 0, NULL);
}

static gboolean restore_host_name(const GMatchInfo *match, GString *result, void *data)
{
    const GPtrArray *hosts = data;
    unsigned host = match_number(match, 1);
    g_string_append(result, host < hosts->len ? ((PlacementHost *)hosts->pdata[host])->name : "?");
    return FALSE;
}

static char *find_refusal(const MpiFamily *family, const GPtrArray *hosts, const char *output)
{
    g_autoptr(GMatchInfo) match = output_search(family->refusal, output);
    if (!g_match_info_matches(match))
        return NULL;
    g_autofree char *text = g_match_info_fetch(match, 1);
    g_autofree char *line = one_line(text);
    g_autoptr(GRegex) alias = g_regex_new(DRY_RUN_HOST_PREFIX "(\\d+)", 0, 0, NULL);
    return g_regex_replace_eval(alias, line, -1, 0, 0, restore_host_name, (void *)hosts, NULL);
}

static int compare_ranks(const void *left, const void *right)
{
    unsigned a = (*(RankBinding *const *)left)->rank;
    unsigned b = (*(RankBinding *const *)right)->rank;
    return (a > b) - (a < b);
}

GPtrArray *placement_dry_run_check(const MpiFamily *family, const PlacementContext *context,
                                   unsigned ranks, const char *output, GPtrArray *bindings,
                                   GError **error)
{
    family->read_dry_run(context, output, bindings);
    g_ptr_array_sort(bindings, compare_ranks);
    if (bindings->len == ranks)
        return placement_check(context, bindings);

    g_autofree char *refusal = find_refusal(family, context->hosts, output);
    if (refusal) {
        GPtrArray *findings = placement_findings_new();
        placement_findings_add(findings, FINDING_REFUSED, "the launcher refuses: %s", refusal);
        return findings;
    }
    g_autofree char *quoted = one_line(output);
    g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_SYSTEM,
                "the dry run mapped %u of %u ranks; the launcher printed: %s", bindings->len, ranks,
                *quoted ? quoted : "nothing");
    return NULL;
}
