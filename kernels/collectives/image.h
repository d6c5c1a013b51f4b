/* What a buffer holds before a call and must hold after it, guard zones included. */
#pragma once

#include "common/report.h"

#include <stdbool.h>
#include <stdint.h>

enum { GUARD_BYTES = 64, GAP_ITEMS = 3, FILLER = 0xa5 };

/* Counts and displacements are in items, as MPI takes them, from the end of the first guard. */
typedef struct {
    int block_count;
    int *counts, *displacements;
    size_t item_size;
    size_t bytes;
    unsigned char *before, *after;
    size_t undefined_from, undefined_to; /* bytes that the call may leave as it likes */
} Image;

/* Takes over `counts`. Scattered blocks lie in reverse order with gaps. All bytes are FILLER. */
Image image_new(int *counts, int block_count, size_t item_size, bool scattered);
void image_free(Image *image);

size_t image_block_offset(const Image *image, int block);
size_t image_block_bytes(const Image *image, int block);

/* Data differs with each of these, so that a block that is misplaced or stale never matches. */
typedef struct {
    int sender, block;
    uint32_t trial;
} Source;

void pattern_write(unsigned char *bytes, size_t count, Source source);
/* Adds the pattern to 32-bit words, which wrap around as in MPI_SUM. */
void pattern_add(unsigned char *bytes, size_t count, Source source);

/* Fills a block that the call must leave as it is. */
void image_keep(Image *image, int block, Source source);
/* Fills a block that the call must deliver. */
void image_expect(Image *image, int block, Source source);

/* Describes the first byte of `found` that is not as it must be after the call. */
bool image_matches(const Image *image, const unsigned char *found, Problem *problem);
