#include "runner/run/provenance.h"

#include "config.h"
#include "matrix/node_yaml.h"
#include "reports/journal.h"
#include "runner/stacks/provider.h"

#include <string.h>

static void add_commit(Json *header, const Session *session, const char *origin)
{
    char *const argv[] = { "git",
                           "--no-optional-locks",
                           "status",
                           "--porcelain=v2",
                           "--branch",
                           "--no-ahead-behind",
                           "--untracked-files=no",
                           NULL };
    static const char label[] = "# branch.oid ";
    ErrandSpec spec = { argv, session->environment, origin, probe_timeout() };
    g_autoptr(Errand) git = errand_start(session->keepers, &spec, NULL, NULL);
    errand_wait(git);
    if (!errand_succeeded(git) || !g_str_has_prefix(git->out->str, label))
        return;
    const char *commit = git->out->str + strlen(label);
    size_t length = strspn(commit, "0123456789abcdef");
    if (length == 0)
        return;
    json_object_set_new(header, "commit", json_stringn(commit, length));
    /* Every line that is not a heading is a changed file. */
    json_object_set_new(header, "dirty",
                        json_boolean(g_regex_match_simple("^[^#]", git->out->str,
                                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0)));
}

Json *provenance_describe(const Stacks *stacks, const char *origin, Json *labels)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    g_autofree char *resolved = node_emit(stacks->suite->resolved);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, resolved, -1);
    Json *header = json_pack("{ss si ss ss sn sb sO so ss}", "rankgrid", RANKGRID_VERSION, "format",
                             JOURNAL_FORMAT, "suite", stacks->suite->name, "suite_digest", digest,
                             "commit", "dirty", false, "labels", labels, "host",
                             record_string(g_get_host_name()), "started", started);
    add_commit(header, stacks->session, origin);
    return header;
}
