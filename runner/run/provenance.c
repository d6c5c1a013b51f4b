#include "runner/run/provenance.h"

#include "base/secrets.h"
#include "config.h"
#include "results/journal.h"
#include "runner/run/inherited_variables.h"
#include "runner/run/masked_suite.h"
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
    SubprocessSpec spec = { argv, session->environment, origin, probe_timeout() };
    g_autoptr(Subprocess) git = subprocess_start(session->supervisors, &spec, NULL, NULL);
    subprocess_wait(git);
    if (!subprocess_succeeded(git) || !g_str_has_prefix(git->out->str, label))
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

static const char *first_set(char **environment, const char *const *names)
{
    for (; *names; names++) {
        const char *value = g_environ_getenv(environment, *names);
        if (value && *value)
            return value;
    }
    return NULL;
}

/* Jenkins's variables come first, then GitLab's, then GitHub's. */
static void add_job(Json *header, char **environment)
{
    static const struct {
        const char *field;
        const char *const variables[4];
    } sources[] = {
        { "job", { "JOB_NAME", "CI_JOB_NAME", "GITHUB_JOB" } },
        { "build_number", { "BUILD_NUMBER", "CI_PIPELINE_IID", "GITHUB_RUN_NUMBER" } },
        { "build_url", { "BUILD_URL", "CI_JOB_URL" } },
        { "commit", { "GIT_COMMIT", "CI_COMMIT_SHA", "GITHUB_SHA" } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        const char *value = first_set(environment, sources[i].variables);
        if (value && !*json_get_text(header, sources[i].field))
            json_object_set_new(header, sources[i].field, json_new_text(value));
    }
    const char *server = g_environ_getenv(environment, "GITHUB_SERVER_URL");
    const char *repository = g_environ_getenv(environment, "GITHUB_REPOSITORY");
    const char *run = g_environ_getenv(environment, "GITHUB_RUN_ID");
    g_autofree char *url = server && repository && run
                               ? g_strdup_printf("%s/%s/actions/runs/%s", server, repository, run)
                               : NULL;
    if (url && !json_object_get(header, "build_url"))
        json_object_set_new(header, "build_url", json_new_text(url));
}

Json *provenance_merge_dirty(const Json *then, const Json *now)
{
    const Json *before = json_object_get(then, "dirty"), *after = json_object_get(now, "dirty");
    bool moved = json_is_boolean(after) &&
                 !json_equal(json_object_get(then, "commit"), json_object_get(now, "commit"));
    return json_is_true(before) || json_is_true(after) || moved ? json_true()
           : json_is_false(before) && json_is_false(after)      ? json_false()
                                                                : json_null();
}

Json *provenance_check_again(const Session *session, const char *origin, const Json *header)
{
    if (!json_is_false(json_object_get(header, "dirty")))
        return NULL;
    g_autoptr(Json) now = json_object();
    add_commit(now, session, origin);
    Json *dirty = provenance_merge_dirty(header, now);
    return json_is_false(dirty) ? NULL : json_pack("{s{so}}", "fields", "dirty", dirty);
}

Json *provenance_describe(const RunContext *context, const char *origin, Json *labels)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    g_autofree char *digest = masked_suite_digest(context->suite);
    Json *header = json_pack("{ss si ss ss sn sn sO so ss}", "rankgrid", RANKGRID_VERSION, "format",
                             JOURNAL_FORMAT, "suite", context->suite->name, "suite_digest", digest,
                             "commit", "dirty", "labels", labels, "host",
                             json_new_text(g_get_host_name()), "started", started);
    add_commit(header, context->session, origin);
    add_job(header, context->session->environment);
    /* The history tells runs apart by this, and puts them in order. */
    gint64 milliseconds = g_get_real_time() / 1000;
    json_append_to(header, "starts",
                   json_pack("{sf sO sO}", "at", (double)milliseconds / 1000, "commit",
                             json_object_get(header, "commit"), "dirty",
                             json_object_get(header, "dirty")));
    json_object_set_new(header, "environment",
                        inherited_variables_describe(context->session->environment));
    if (context->mpi_checks != MPI_CHECKS_UNSET)
        json_object_set_new(header, "mpi_checks",
                            json_string(mpi_checks_name(context->mpi_checks)));
    if (masked_suite_hides_any(context->suite))
        json_object_set_new(header, "suite_masked", json_true());
    /* Already here, since --resume compares it with a journal's. */
    secrets_mask_json(header);
    return header;
}
