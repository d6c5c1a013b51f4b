/* A placement in a launcher's own words, for a real launch or a dry run. */
#pragma once

#include "helpers/observer/hwloc_tuning.h"
#include "runner/mpi/family.h"

void placement_words_free(PlacementWords *words);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlacementWords, placement_words_free)

/*
 * The words for a launcher that is started with context->share as its affinity mask. With no
 * placement, ranks stay unbound inside that mask. Launchers that bind ignore the mask, so they are
 * shown a machine of just the cell's cores, in a file written to the existing folder `scratch`.
 * For a job on several hosts leave the share NULL. On failure, returns NULL and sets error.
 */
PlacementWords *placement_launch_words(const MpiFamily *family, const StackSurvey *stack,
                                       const PlacementContext *context, const char *scratch,
                                       GError **error);

/*
 * The whole command after the launcher's name, for mapping ranks onto context->hosts, each like
 * context->topology. It looks up and contacts no host, and runs none of the case's programs.
 * Its standard input must be /dev/null.
 */
PlacementWords *placement_dry_run_words(const MpiFamily *family, const StackSurvey *stack,
                                        const PlacementContext *context, unsigned ranks,
                                        const char *scratch, GError **error);

/*
 * The findings of a dry run, from its standard output and error joined; its exit status tells
 * nothing. Adds the map to `bindings`. Output with neither a whole map nor a launcher's refusal in
 * it gives NULL and sets error.
 */
GPtrArray *placement_dry_run_check(const MpiFamily *family, const PlacementContext *context,
                                   unsigned ranks, const char *output, GPtrArray *bindings,
                                   GError **error);

/* For the families' own files */

/* Adds copies of the arguments. */
void words_add(PlacementWords *words, ...) G_GNUC_NULL_TERMINATED;
void words_add_printf(PlacementWords *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
void words_set(PlacementWords *words, const char *name, const char *value);

#define HWLOC_ONLY_XML "xml,stop"

/* Has the launcher's hwloc read this XML file. Binding takes effect only if it is this machine. */
void words_set_topology(PlacementWords *words, const char *file, bool is_this_machine);

/* A dry run numbers its hosts, so that a name in the suite never means a real machine. */
#define DRY_RUN_HOST_PREFIX "rankgrid-dry-run-"

/* Adds a binding on the host of that number: to these CPUs, or to all if they are none. */
void dry_run_add_binding(GPtrArray *bindings, const PlacementContext *context, unsigned rank,
                         unsigned host, const CpuSet *cpus);

/* The first match of a pattern that is known to be valid; go on with g_match_info_next. */
GMatchInfo *output_search(const char *pattern, const char *text);
unsigned match_number(const GMatchInfo *match, int group);
