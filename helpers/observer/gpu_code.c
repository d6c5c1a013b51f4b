/* Whether the program carries GPU code: whether one of its own files has a fat binary, or calls the
 * run time of CUDA or HIP. MPI's files are not its own, nor is anything that they need or load. */
#include "helpers/observer/gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILES = 2048 };

bool is_library_of_system(const char *path)
{
    static const char *const names[] = { "libmpi",    "libopen-",    "libopen_mpi",  "mca_",
                                         "libuc",     "libpmix",     "libhcoll",     "libpsm",
                                         "libhwloc",  "hwloc_",      "libcuda.",     "libcudart",
                                         "libnvidia", "libamdhip64", "libhsa",       "libcupti",
                                         "libOpenCL", "libpocl",     "librankgrid-", "rankgrid-",
                                         "nvidia-",   NULL };
    const char *name = *path ? file_name_of(path) : program_invocation_short_name;
    return has_any_prefix(name, names) || is_libfabric(name);
}

bool is_gpu_run_time(const char *path)
{
    static const char *const names[] = { "libcudart", "libamdhip64", NULL };
    return has_any_prefix(file_name_of(path), names);
}

/* What is loaded */

typedef struct {
    const char *path;
    const ElfW(Dyn) * dynamic;
    uintptr_t bias;
    bool is_foreign;
} LoadedFile;

static LoadedFile files[MAX_FILES];
static size_t file_count;
static uintptr_t loaded_by_mpi[MAX_FILES];
static size_t count_before_mpi, count_loaded_by_mpi;

static int take_file(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    (void)data;
    LoadedFile *file = &files[file_count++];
    *file = (LoadedFile){ library->dlpi_name, .bias = library->dlpi_addr };
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            file->dynamic = (const void *)(file->bias + library->dlpi_phdr[i].p_vaddr);
    return file_count == MAX_FILES;
}

static void list_files(void)
{
    file_count = 0;
    if (observer.has_devices)
        dl_iterate_phdr(take_file, NULL);
}

void gpu_code_enter_mpi(void)
{
    list_files();
    count_before_mpi = file_count;
}

/* The loader appends to its list. */
void gpu_code_leave_mpi(void)
{
    list_files();
    for (size_t i = count_before_mpi; i < file_count && count_loaded_by_mpi < MAX_FILES; i++)
        loaded_by_mpi[count_loaded_by_mpi++] = files[i].bias;
}

/* With all that it needs. */
static void mark_foreign(LoadedFile *file) // NOLINT(misc-no-recursion)
{
    if (file->is_foreign)
        return;
    file->is_foreign = true;
    uintptr_t strings = 0;
    for (const ElfW(Dyn) *entry = file->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
    if (!strings)
        return;
    /* The loader relocates this address only where it can write. */
    strings += strings < file->bias ? file->bias : 0;
    for (const ElfW(Dyn) *entry = file->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        for (size_t i = 0; entry->d_tag == DT_NEEDED && i < file_count; i++)
            if (strcmp(file_name_of(files[i].path), (const char *)strings + entry->d_un.d_val) == 0)
                mark_foreign(&files[i]);
}

static bool was_loaded_by_mpi(const LoadedFile *file)
{
    for (size_t i = 0; i < count_loaded_by_mpi; i++)
        if (loaded_by_mpi[i] == file->bias)
            return true;
    return false;
}

/* What a file holds. Its sections are not in memory, and it may have been damaged since. */

typedef struct {
    const char *bytes;
    size_t size;
    const ElfW(Shdr) * sections;
    size_t section_count;
} ElfFile;

static bool holds(const ElfFile *elf, size_t offset, size_t size)
{
    return offset <= elf->size && size <= elf->size - offset;
}

static const char *string_at(const ElfFile *elf, size_t table, size_t offset)
{
    const ElfW(Shdr) *strings = table < elf->section_count ? &elf->sections[table] : NULL;
    if (!strings || !holds(elf, strings->sh_offset, strings->sh_size) ||
        offset >= strings->sh_size || elf->bytes[strings->sh_offset + strings->sh_size - 1])
        return "";
    return elf->bytes + strings->sh_offset + offset;
}

static bool is_run_time_call(const char *name)
{
    size_t prefix = strncmp(name, "cuda", 4) == 0 ? 4 : strncmp(name, "hip", 3) == 0 ? 3 : 0;
    return prefix > 0 && name[prefix] >= 'A' && name[prefix] <= 'Z';
}

/* To be linked to a run time is not enough, since MPI's compilers add it to every program. Nor is
 * a call of such a name, which a build for CPUs may answer itself. */
static bool calls_run_time(const ElfFile *elf, const ElfW(Shdr) * table)
{
    if (table->sh_type != SHT_DYNSYM || !holds(elf, table->sh_offset, table->sh_size) ||
        !find_loaded_library(is_gpu_run_time))
        return false;
    const ElfW(Sym) *symbols = (const void *)(elf->bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbols[i].st_info) == STB_GLOBAL &&
            is_run_time_call(string_at(elf, table->sh_link, symbols[i].st_name)))
            return true;
    return false;
}

static bool has_gpu_code(const char *bytes, size_t size)
{
    const ElfW(Ehdr) *header = (const void *)bytes;
    ElfFile elf = { bytes, size };
    if (!holds(&elf, 0, sizeof *header) || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
        !holds(&elf, header->e_shoff, header->e_shnum * sizeof *elf.sections))
        return false;
    elf.sections = (const void *)(bytes + header->e_shoff);
    elf.section_count = header->e_shnum;
    for (size_t i = 0; i < elf.section_count; i++) {
        const char *name = string_at(&elf, header->e_shstrndx, elf.sections[i].sh_name);
        if (strcmp(name, ".nv_fatbin") == 0 || strcmp(name, ".hip_fatbin") == 0 ||
            calls_run_time(&elf, &elf.sections[i]))
            return true;
    }
    return false;
}

/* Past UCX's hooks on mmap, which may be gone by now. */
static bool file_has_gpu_code(const char *path)
{
    struct stat file;
    int fd = open_directly(*path ? path : "/proc/self/exe", O_RDONLY);
    if (fd < 0)
        return false;
    size_t size = stat_directly(fd, &file) == 0 ? (size_t)file.st_size : 0;
    void *bytes = (void *)syscall(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    syscall(SYS_close, fd);
    if (bytes == MAP_FAILED)
        return false;
    bool found = has_gpu_code(bytes, size);
    syscall(SYS_munmap, bytes, size);
    return found;
}

const char *gpu_code_find(void)
{
    list_files();
    for (size_t i = 0; i < file_count; i++)
        if (is_library_of_system(files[i].path) || was_loaded_by_mpi(&files[i]))
            mark_foreign(&files[i]);
    for (size_t i = 0; i < file_count; i++)
        if (!files[i].is_foreign && file_has_gpu_code(files[i].path))
            return files[i].path;
    return NULL;
}
