/* The three binary interfaces of MPI: Open MPI's, MPICH's, and the standard one of MPI 5. */
#include "helpers/observer/call.h"

#include <dlfcn.h>

/* The executable may hold the copy that everyone uses. */
static Word open_mpi_object(const char *name)
{
    void *copy = dlsym(RTLD_DEFAULT, name);
    dlerror();
    return (Word)(copy ? copy : symbol_through(mpi.library, name));
}

/* A library with another interface has the call too, and answers -1. */
static bool has_standard_abi(void)
{
    int (*get_version)(int *, int *) = symbol_through(mpi.library, "PMPI_Abi_get_version");
    int major = -1, minor;
    return get_version && get_version(&major, &minor) == 0 && major == 1;
}

void mpi_find_interface(void)
{
    void *open_mpi = symbol_through(mpi.library, "ompi_mpi_comm_world");
    mpi.is_open_mpi = open_mpi != NULL;
    mpi.core_library = open_mpi ? library_of(open_mpi) : mpi.library;
    /* Drafts of the standard interface had this name, and other constants. */
    if (strstr(file_name_of(mpi.library), "libmpi_abi")) {
        mpi.world = has_standard_abi() ? 0x101 : 0;
        mpi.interface = ABI_STANDARD;
    } else if (open_mpi) {
        mpi.world = open_mpi_object("ompi_mpi_comm_world");
        mpi.interface = ABI_OPEN_MPI;
    } else {
        mpi.world = symbol_of(mpi.library, "MPIR_Dup_fn") ? 0x44000000 : 0;
        mpi.interface = ABI_MPICH;
    }
}

#define OPEN_MPI_REDUCTION(name, symbol, standard) open_mpi_object("ompi_mpi_op_" #symbol),
#define MPICH_REDUCTION(name, symbol, standard) 0x58000000 + REDUCTION_##name,
#define STANDARD_REDUCTION(name, symbol, standard) standard,

static const MpiAbi mpich_abi = { .handle_mask = UINT32_MAX,
                                  .any_source = -2,
                                  .any_tag = -1,
                                  .proc_null = -1,
                                  .in_place = UINTPTR_MAX,
                                  .ignored_status = 1,
                                  .status_ints = 5,
                                  .status_source = 2,
                                  .thread_multiple = 3,
                                  .comm_self = 0x44000001,
                                  .comm_null = 0x04000000,
                                  .group_null = 0x08000000,
                                  .request_null = 0x2c000000,
                                  .datatype_null = 0x0c000000,
                                  .reductions = { 0, REDUCTIONS(MPICH_REDUCTION) } };

static const MpiAbi standard_abi = { .handle_mask = UINTPTR_MAX,
                                     .any_source = -1,
                                     .any_tag = -2,
                                     .proc_null = -3,
                                     .in_place = 1,
                                     .status_ints = 8,
                                     .thread_multiple = 4096,
                                     .combiner_named = 101,
                                     .comm_self = 0x102,
                                     .comm_null = 0x100,
                                     .group_null = 0x108,
                                     .request_null = 0x180,
                                     .datatype_null = 0x200,
                                     .reductions = { 0, REDUCTIONS(STANDARD_REDUCTION) } };

MpiAbi mpi_abi_constants(void)
{
    if (mpi.interface != ABI_OPEN_MPI)
        return mpi.interface == ABI_MPICH ? mpich_abi : standard_abi;
    return (MpiAbi){ .handle_mask = UINTPTR_MAX,
                     .any_source = -1,
                     .any_tag = -1,
                     .proc_null = -2,
                     .in_place = 1,
                     .status_ints = 6,
                     .thread_multiple = 3,
                     .comm_self = open_mpi_object("ompi_mpi_comm_self"),
                     .comm_null = open_mpi_object("ompi_mpi_comm_null"),
                     .group_null = open_mpi_object("ompi_mpi_group_null"),
                     .request_null = open_mpi_object("ompi_request_null"),
                     .datatype_null = open_mpi_object("ompi_mpi_datatype_null"),
                     .reductions = { 0, REDUCTIONS(OPEN_MPI_REDUCTION) } };
}
