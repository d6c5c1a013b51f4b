/* Which components Open MPI selected. Its verbose options would say the same, but on the
 * program's standard error. */
#include "helpers/observer/mpi_state.h"

#include <stdio.h>
#include <stdlib.h>

/* How every component's description has begun since Open MPI 2.0. */
typedef struct {
    int mca_version[3];
    char project[16];
    int project_version[3];
    char framework[32];
    int framework_version[3];
    char name[64];
} Component;

static void note_component(Text *note, const char *framework, const Component *component)
{
    if (component && strncmp(component->framework, framework, sizeof component->framework) == 0 &&
        memchr(component->name, '\0', sizeof component->name))
        note_string(note, framework, component->name);
}

/* The shared-memory transport maps its own segment and that of each peer that it will serve.
 * One peer's is proof enough, and the kernel is slow to list the rest. */
static int count_shared_segments(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return 0;
    int count = 0;
    char line[PATH_MAX];
    while (count < 2 && fgets(line, sizeof line, maps))
        count += strstr(line, "/vader_segment.") || strstr(line, "/sm_segment.");
    fclose(maps);
    return count;
}

static bool is_openib(const char *path)
{
    return strstr(path, "mca_btl_openib") != NULL;
}

static bool is_transport_over_library(const char *path)
{
    return strstr(path, "mca_btl_uct") || strstr(path, "mca_btl_ofi");
}

void open_mpi_describe(Text *note)
{
    if (!mpi.is_open_mpi)
        return;
    const Component *const *mtl = symbol_through(mpi.library, "ompi_mtl_base_selected_component");
    const Component *pml = symbol_through(mpi.library, "mca_pml_base_selected_component");
    note_component(note, "pml", pml);
    /* Under any other pml, the component that this points to has been unloaded. */
    if (pml && mtl && strncmp(pml->name, "cm", sizeof pml->name) == 0)
        note_component(note, "mtl", *mtl);
    note_number(note, "btl_segments", count_shared_segments());
    note_number(note, "btl_openib", find_loaded_library(is_openib) != NULL);
    note_number(note, "btl_other", find_loaded_library(is_transport_over_library) != NULL);
}

/* Over TCP, version 4 has two components for windows. pt2pt is the sounder one, but refuses
 * MPI_THREAD_MULTIPLE without leaving the window to UCX. Only here is the level known. */
void open_mpi_choose_windows(int thread_level)
{
    enum { THREAD_MULTIPLE = 3 };
    const char *ours = getenv(OBSERVER_ENV_UNTHREADED_OSC), *chosen = getenv("OMPI_MCA_osc");
    if (thread_level != THREAD_MULTIPLE || !ours || !chosen || strcmp(ours, chosen) != 0)
        return;
    setenv("OMPI_MCA_osc", "^pt2pt", 1);
    setenv("UCX_TLS", "tcp,self", 0);
}
