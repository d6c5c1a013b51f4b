/* Finding symbols and libraries in this process. */
#include "helpers/observer/observer.h"

#include <dlfcn.h>
#include <link.h>

typedef struct {
    bool (*wanted)(const char *path);
    int skip;
    const char *path;
} Search;

static int take_holder(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    LoadedSegment *found = data;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && found->start - start < segment->p_memsz) {
            *found =
                (LoadedSegment){ library->dlpi_name, start, segment->p_memsz, library->dlpi_addr };
            return 1;
        }
    }
    return 0;
}

/* dladdr would also go through all of the library's symbols. */
LoadedSegment segment_of(const void *address)
{
    LoadedSegment found = { "", (uintptr_t)address };
    if (address)
        dl_iterate_phdr(take_holder, &found);
    return found;
}

const char *library_of(const void *address)
{
    return segment_of(address).path;
}

/* Another library may stand between this one and libc, and has no version by which to ask. */
DlsymFunction *next_dlsym(void)
{
    static DlsymFunction *_Atomic next;
    if (!next) {
        DlsymFunction *libcs = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
        next = libcs(RTLD_NEXT, "dlsym");
    }
    return next;
}

/* A failed look-up must not show in the program's next dlerror(). */
static void *look_up(void *handle, const char *name)
{
    void *symbol = next_dlsym()(handle, name);
    if (!symbol)
        dlerror();
    return symbol;
}

void *symbol_through(const char *path, const char *name)
{
    void *handle = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *symbol = look_up(handle, name);
    dlclose(handle);
    return symbol;
}

void *symbol_of(const char *path, const char *name)
{
    void *symbol = symbol_through(path, name);
    return symbol && strcmp(library_of(symbol), path) == 0 ? symbol : NULL;
}

void keep_library(const char *path)
{
    if (*path && !dlopen(path, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
}

static int take_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    Search *search = data;
    if (search->skip-- > 0 || (search->wanted && !search->wanted(library->dlpi_name)))
        return 0;
    search->path = library->dlpi_name;
    return 1;
}

/* One at a time, because dlopen must not be called while dl_iterate_phdr holds its lock. */
static const char *loaded_library(int index)
{
    Search search = { .skip = index };
    dl_iterate_phdr(take_library, &search);
    return search.path;
}

const char *find_loaded_library(bool (*wanted)(const char *path))
{
    Search search = { .wanted = wanted };
    dl_iterate_phdr(take_library, &search);
    return search.path;
}

/* Python's extension modules bring their MPI or OpenCL with RTLD_LOCAL, out of RTLD_NEXT's sight.
 */
static void *local_definition(const char *name)
{
    const char *self = library_of(&observer);
    bool past_self = false;
    const char *path;
    for (int i = 0; (path = loaded_library(i)); i++) {
        void *symbol = past_self ? symbol_of(path, name) : NULL;
        if (symbol) {
            keep_library(path);
            return symbol;
        }
        past_self = past_self || strcmp(path, self) == 0;
    }
    return NULL;
}

void *next_definition(void **cache, const char *name)
{
    void *symbol = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (symbol)
        return symbol;
    symbol = look_up(RTLD_NEXT, name);
    if (!symbol)
        symbol = local_definition(name);
    __atomic_store_n(cache, symbol, __ATOMIC_RELAXED);
    return symbol;
}
