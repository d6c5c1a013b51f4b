#include "runner/cell/hidden_job.h"

#include "base/strv.h"
#include "runner/plan/host_demand.h"
#include "runner/schedulers/scheduler.h"

static const Scheduler *scheduler_to_hide(const LaunchSpec *spec)
{
    return cell_is_one_process(spec->run->cell)
               ? scheduler_of_job(spec->run->context->session->environment)
               : NULL;
}

static bool is_set_by_suite(const LaunchSpec *spec, const char *name)
{
    return json_object_get(spec->first->changes, name) != NULL;
}

char **hidden_job_apply(const LaunchSpec *spec, char **environment)
{
    const Scheduler *scheduler = scheduler_to_hide(spec);
    if (!scheduler)
        return environment;
    for (const char *const *name = scheduler->job_signs; *name; name++)
        if (!is_set_by_suite(spec, *name))
            environment = g_environ_unsetenv(environment, *name);
    for (const char *const *setting = scheduler->without_signs; *setting; setting++) {
        g_auto(GStrv) parts = g_strsplit(*setting, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], FALSE);
    }
    return environment;
}

char **hidden_job_amend_additions(const LaunchSpec *spec, char **added)
{
    const Scheduler *scheduler = scheduler_to_hide(spec);
    if (!scheduler)
        return added;
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(all, added);
    g_strfreev(added);
    for (const char *const *name = scheduler->job_signs; *name; name++) {
        /* srun has replaced it, also where the suite gave it the value that it had. */
        const char *value = g_environ_getenv(spec->first->env, *name);
        g_ptr_array_add(all, value && is_set_by_suite(spec, *name)
                                 ? g_strconcat(*name, "=", value, NULL)
                                 : g_strdup(*name));
    }
    return strv_from_array(all);
}
