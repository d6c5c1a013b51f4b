#include "placement/locate.h"

#ifdef HAVE_HWLOC
#include <errno.h>
#include <hwloc.h>
#include <stdio.h>
#include <string.h>

static void collect(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus,
                    Set *set)
{
    int depth = hwloc_get_type_or_below_depth(topology, type);
    /* A host that shows no sockets is one socket; one that shows no cores has its processors. */
    if (type == HWLOC_OBJ_PACKAGE)
        depth = hwloc_get_type_or_above_depth(topology, type);
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_by_depth(topology, depth, object)))
        if (hwloc_bitmap_intersects(object->cpuset, cpus))
            set_add(set, object->logical_index);
}

/* hwloc names devices as their runtimes number them: cuda1, or opencl0d1 on platform 0. */
static hwloc_obj_t find_device(hwloc_topology_t topology, int index)
{
    static const char *const runtimes[] = { "cuda", "rsmi", "ze", "opencl" };
    for (int i = 0; i < COUNT_OF(runtimes); i++) {
        int seen = 0;
        hwloc_obj_t device = NULL;
        while ((device = hwloc_get_next_osdev(topology, device))) {
            bool matches = device->name && !strchr(device->name, '.') &&
                           strncmp(device->name, runtimes[i], strlen(runtimes[i])) == 0;
            char wanted[32];
            snprintf(wanted, sizeof wanted, "%s%d", runtimes[i], index);
            bool by_count = strcmp(runtimes[i], "opencl") == 0;
            if (matches && (by_count ? seen++ == index : strcmp(device->name, wanted) == 0))
                return device;
        }
    }
    return NULL;
}

static void locate_device(hwloc_topology_t topology, Place *place)
{
    hwloc_obj_t device = find_device(topology, place->device);
    if (!device)
        return;
    snprintf(place->device_name, sizeof place->device_name, "%s", device->name);
    collect(topology, HWLOC_OBJ_PACKAGE, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset,
            &place->device_sockets);
}

#define HWLOC_CHECK(function, ...)                                                                 \
    if (function(__VA_ARGS__) != 0)                                                                \
    report_fatal(#function " failed: %s", strerror(errno))

void place_locate(Place *place, Problem *problem)
{
    (void)problem;
    hwloc_topology_t topology = NULL;
    HWLOC_CHECK(hwloc_topology_init, &topology);
    /* With the cores of other jobs left in, ranks in different cgroups number cores alike. */
    HWLOC_CHECK(hwloc_topology_set_flags, topology, HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM);
    if (place->device >= 0)
        HWLOC_CHECK(hwloc_topology_set_io_types_filter, topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    HWLOC_CHECK(hwloc_topology_load, topology);
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    /* The main thread's binding, since MPI may leave its own threads unbound. */
    HWLOC_CHECK(hwloc_get_cpubind, topology, cpus, HWLOC_CPUBIND_THREAD);
    collect(topology, HWLOC_OBJ_PACKAGE, cpus, &place->sockets);
    collect(topology, HWLOC_OBJ_CORE, cpus, &place->cores);
    if (place->device >= 0)
        locate_device(topology, place);
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);
}
#else
void place_locate(Place *place, Problem *problem)
{
    (void)place;
    problem_set(problem, STATUS_SKIP, "built without hwloc: no headers or no library");
}
#endif
