#include "collectives/image.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Image image_new(int *counts, int block_count, size_t item_size, bool scattered)
{
    Image image = { block_count, counts, NEW(int, block_count), item_size };
    int items = 0;
    for (int i = 0; i < block_count; i++) {
        int block = scattered ? block_count - 1 - i : i;
        image.displacements[block] = items + (scattered ? GAP_ITEMS : 0);
        items = image.displacements[block] + counts[block];
    }
    image.bytes = GUARD_BYTES + (size_t)items * item_size + GUARD_BYTES;
    image.before = memset(memory_resize(NULL, image.bytes, 1), FILLER, image.bytes);
    image.after = memset(memory_resize(NULL, image.bytes, 1), FILLER, image.bytes);
    return image;
}

void image_free(Image *image)
{
    free(image->counts);
    free(image->displacements);
    free(image->before);
    free(image->after);
}

size_t image_block_offset(const Image *image, int block)
{
    return GUARD_BYTES + (size_t)image->displacements[block] * image->item_size;
}

size_t image_block_bytes(const Image *image, int block)
{
    return (size_t)image->counts[block] * image->item_size;
}

static uint32_t mix(uint32_t value)
{
    value *= 0x9e3779b1U;
    return value ^ value >> 15;
}

static uint32_t seed_of(Source source)
{
    return mix(mix(mix(source.trial + 1) + (uint32_t)source.sender) + (uint32_t)source.block);
}

static uint32_t word_at(uint32_t seed, size_t offset)
{
    return mix(seed + (uint32_t)offset);
}

void pattern_write(unsigned char *bytes, size_t count, Source source)
{
    uint32_t seed = seed_of(source);
    size_t offset = 0;
    for (; offset + sizeof seed <= count; offset += sizeof seed) {
        uint32_t word = word_at(seed, offset);
        memcpy(bytes + offset, &word, sizeof word);
    }
    uint32_t last = word_at(seed, offset);
    memcpy(bytes + offset, &last, count - offset);
}

void pattern_add(unsigned char *bytes, size_t count, Source source)
{
    uint32_t seed = seed_of(source);
    for (size_t offset = 0; offset + sizeof seed <= count; offset += sizeof seed) {
        uint32_t word = 0;
        memcpy(&word, bytes + offset, sizeof word);
        word += word_at(seed, offset);
        memcpy(bytes + offset, &word, sizeof word);
    }
}

void image_keep(Image *image, int block, Source source)
{
    pattern_write(image->before + image_block_offset(image, block), image_block_bytes(image, block),
                  source);
    image_expect(image, block, source);
}

void image_expect(Image *image, int block, Source source)
{
    pattern_write(image->after + image_block_offset(image, block), image_block_bytes(image, block),
                  source);
}

static void name_place(const Image *image, size_t offset, char *place, size_t size)
{
    for (int block = 0; block < image->block_count; block++) {
        size_t start = image_block_offset(image, block);
        if (offset >= start && offset < start + image_block_bytes(image, block)) {
            snprintf(place, size, "wrong byte %zu of block %d", offset - start, block);
            return;
        }
    }
    snprintf(place, size, "guard zone overwritten at offset %ld", (long)offset - GUARD_BYTES);
}

static bool range_matches(const Image *image, const unsigned char *found, size_t from, size_t to,
                          Problem *problem)
{
    if (memcmp(found + from, image->after + from, to - from) == 0)
        return true;
    while (found[from] == image->after[from])
        from++;
    char place[80];
    name_place(image, from, place, sizeof place);
    problem_set(problem, STATUS_FAIL, "%s: 0x%02x, not 0x%02x", place, found[from],
                image->after[from]);
    return false;
}

bool image_matches(const Image *image, const unsigned char *found, Problem *problem)
{
    return range_matches(image, found, 0, image->undefined_from, problem) &&
           range_matches(image, found, image->undefined_to, image->bytes, problem);
}
