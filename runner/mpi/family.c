#include "runner/mpi/family.h"

#include "base/strv.h"
#include "base/text.h"
#include "matrix/expr/version.h"

#include <string.h>

const char *const mpi_transports[] = { "shm", "tcp", "ucx", "ofi", "openib", "default", NULL };

static const char *know_no_transport(const StackSurvey *stack G_GNUC_UNUSED,
                                     const char *name G_GNUC_UNUSED,
                                     GPtrArray *settings G_GNUC_UNUSED)
{
    return "rankgrid does not know this launcher; describe the transport under 'transports'";
}

const MpiFamily family_generic = { .kind = "generic", .transport = know_no_transport };

const MpiFamily *const mpi_families[] = { &family_openmpi, &family_mpich, &family_intelmpi, NULL };

const char **mpi_family_kinds(void)
{
    const char **kinds = g_new0(const char *, G_N_ELEMENTS(mpi_families) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(mpi_families); i++)
        kinds[i] = mpi_families[i] ? mpi_families[i]->kind : family_generic.kind;
    return kinds;
}

const MpiFamily *mpi_family_by_kind(const char *kind)
{
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        if (g_str_equal((*family)->kind, kind))
            return *family;
    return g_str_equal(family_generic.kind, kind) ? &family_generic : NULL;
}

char *mpi_family_titles(const char *last_separator)
{
    GString *titles = g_string_new(NULL);
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        g_string_append_printf(titles, "%s%s",
                               !titles->len ? ""
                               : family[1]  ? ", "
                                            : last_separator,
                               (*family)->title);
    return g_string_free(titles, FALSE);
}

const MpiFamily *mpi_family_recognise(const char *version_output, const char **mpi_name)
{
    for (const MpiFamily *const *family = mpi_families; *family; family++) {
        *mpi_name = (*family)->recognise(version_output);
        if (*mpi_name)
            return *family;
    }
    *mpi_name = "unknown";
    return &family_generic;
}

static const FamilyLibrary *library_named(const MpiFamily *family, const char *mpi_name)
{
    for (const FamilyLibrary *library = family->libraries; library->name; library++)
        if (g_str_equal(library->name, mpi_name))
            return library;
    return NULL;
}

const MpiFamily *mpi_family_of_library(const char *mpi_name)
{
    const MpiFamily *const *family = mpi_families;
    while (*family && !library_named(*family, mpi_name))
        family++;
    return *family;
}

const MpiFamily *mpi_family_of_launcher(const char *file_name)
{
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        for (const char *const *sign = (*family)->launcher_signs; *sign; sign++)
            if (strstr(file_name, *sign))
                return *family;
    return NULL;
}

const char *mpi_library_name(const char *library_version)
{
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        for (const FamilyLibrary *library = (*family)->libraries; library->name; library++)
            if (strstr(library_version, library->sign))
                return library->name;
    return NULL;
}

const FamilyLibrary *mpi_library_named(const char *mpi_name)
{
    const MpiFamily *family = mpi_family_of_library(mpi_name);
    return family ? library_named(family, mpi_name) : NULL;
}

const char *const *mpi_library_step_plugins(const char *mpi_name)
{
    static const char *const usual[] = { "pmi2", "pmix", NULL };
    const FamilyLibrary *library = mpi_library_named(mpi_name);
    return library && library->step_plugins ? library->step_plugins : usual;
}

bool settings_have(GPtrArray *settings, const char *setting)
{
    return g_ptr_array_find_with_equal_func(settings, setting, g_str_equal, NULL);
}

bool settings_replace(GPtrArray *settings, const char *old, const char *new)
{
    guint index = 0;
    if (!g_ptr_array_find_with_equal_func(settings, old, g_str_equal, &index))
        return false;
    text_set((char **)&settings->pdata[index], new);
    return true;
}

void settings_name_tcp_interface(const char *interface, GPtrArray *settings)
{
    if (interface && settings_have(settings, UCX_OVER_TCP))
        g_ptr_array_add(settings, g_strconcat("UCX_NET_DEVICES=", interface, NULL));
    if (interface && settings_have(settings, OFI_OVER_TCP))
        g_ptr_array_add(settings, g_strconcat("FI_TCP_IFACE=", interface, NULL));
}

/* Under TCP the IPC transports stay out, since they would carry the data past it. No UCX has all of
 * these, and it would warn of each that it lacks. */
void settings_keep_ucx_device_buffers(GPtrArray *settings)
{
    if (settings_replace(settings, UCX_OVER_TCP,
                         UCX_OVER_TCP ",cuda_copy,gdr_copy,rocm_copy,ze_copy") ||
        settings_replace(settings, UCX_OVER_SHARED_MEMORY, UCX_OVER_SHARED_MEMORY ",cuda,rocm,ze"))
        strv_add(settings, "UCX_WARN_INVALID_CONFIG=n", NULL);
}

bool survey_is_older_than(const StackSurvey *stack, const char *version)
{
    Version found, limit;
    return version_parse(stack->version, &found) && version_parse(version, &limit) &&
           version_compare(&found, &limit) < 0;
}

const Tuning *cell_described_transport(const Cell *cell)
{
    const Value *mpi = cell_value(cell, "mpi"), *transport = cell_value(cell, "transport");
    return mpi && transport ? g_hash_table_lookup(mpi->mpi.transports, transport->name) : NULL;
}
