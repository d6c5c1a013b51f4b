#include "runner/run/inherited_variables.h"

#include "base/secrets.h"
#include "helpers/observer/protocol.h"
#include "runner/gpu/vendor.h"
#include "runner/mpi/family.h"
#include "runner/schedulers/scheduler.h"

enum { DIGEST_DIGITS = 3 };

static const char *const steering[] = {
    "PATH",           "LD_*",       "LIBRARY_PATH", "CPATH", "PYTHONPATH",   "LOADEDMODULES",
    "CONDA_PREFIX",   "LANG",       "LC_*",         "TZ",    "*SAN_OPTIONS", "MALLOC_*",
    "GLIBC_TUNABLES", "PMIX_MCA_*", "UCX_*",        "FI_*",  "PSM*",         "HWLOC_*",
    "OMP_*",          "GOMP_*",     "KMP_*",        "MKL_*", "OPENBLAS_*",   "OCL_*",
    "POCL_*",         "RUSTICL_*",  "OCLGRIND_*",
};

/* These differ between any two shells or builds. */
static const char *const incidental[] = {
    "_",        "PWD",      "OLDPWD",     "SHLVL",      "HOME",        "USER",
    "LOGNAME",  "SHELL",    "TERM*",      "COLORTERM",  "LS_COLORS",   "DISPLAY",
    "HOSTNAME", "MAIL",     "PS1",        "SSH_*",      "XDG_*",       "DBUS_*",
    "TMUX*",    "BUILD_*",  "JOB_*",      "RUN_*",      "JENKINS_*",   "HUDSON_*",
    "NODE_*",   "STAGE_*",  "EXECUTOR_*", "WORKSPACE*", "GIT_*",       "CI",
    "CI_*",     "GITLAB_*", "GITHUB_*",   "RUNNER_*",   "BASH_FUNC_*", "RANKGRID_*_DIR",
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    return false;
}

static bool is_incidental(const char *name)
{
    for (const Scheduler *const *scheduler = schedulers; *scheduler; scheduler++)
        if (g_str_has_prefix(name, (*scheduler)->variable_prefix))
            return true;
    return matches_any(name, incidental, G_N_ELEMENTS(incidental));
}

static bool steers_runs(const char *name)
{
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        if (has_any_prefix(name, (*family)->run_variables))
            return true;
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        if (has_any_prefix(name, (*vendor)->run_variables))
            return true;
    return matches_any(name, steering, G_N_ELEMENTS(steering));
}

static Json *digest(const char *name, const char *value)
{
    if (secret_is_name(name))
        return json_string(SECRET_MASK);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, value, -1);
    return json_stringn(hash, DIGEST_DIGITS);
}

Json *inherited_variables_describe(char *const *environment)
{
    Json *values = json_object(), *digests = json_object();
    for (; *environment; environment++) {
        g_auto(GStrv) parts = g_strsplit(*environment, "=", 2);
        if (!parts[0] || !parts[1] || !g_utf8_validate(parts[0], -1, NULL) ||
            is_incidental(parts[0]))
            continue;
        /* Masked here, so that it compares equal to what a journal has. */
        g_autofree char *name = secrets_masked_name(parts[0]), *value = secrets_masked(parts[1]);
        if (steers_runs(parts[0]) && !secret_is_name(parts[0]))
            json_object_set_new(values, name, json_new_text(value));
        else
            json_object_set_new(digests, name, digest(parts[0], value));
    }
    return json_pack("{so so}", "values", values, "digests", digests);
}
