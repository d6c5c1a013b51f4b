#include "common/memory.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

static size_t bytes_for(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        report_fatal("out of memory for %zu items of %zu bytes", count, size);
    return bytes ? bytes : 1;
}

void *memory_new(size_t count, size_t size)
{
    size_t bytes = bytes_for(count, size);
    void *memory = NULL;
    if (posix_memalign(&memory, CACHE_LINE, bytes) != 0)
        report_fatal("out of memory for %zu bytes", bytes);
    return memset(memory, 0, bytes);
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    size_t bytes = bytes_for(count, size);
    void *resized = realloc(memory, bytes);
    if (!resized)
        report_fatal("out of memory for %zu bytes", bytes);
    return resized;
}
