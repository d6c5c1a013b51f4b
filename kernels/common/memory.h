#pragma once

#include <stddef.h>

/* Zeroed and aligned for any vector; release with free(). Ends the program if memory runs out. */
void *memory_new(size_t count, size_t size);

/* As realloc(), but ends the program if memory runs out. */
void *memory_resize(void *memory, size_t count, size_t size);

#define NEW(type, count) ((type *)memory_new((size_t)(count), sizeof(type)))
