/* A fuzz target: libFuzzer calls it, and so does replay.c in the ordinary tests. */
#pragma once

#include "matrix/suite/cell.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* The input as valid UTF-8 without NULs, as YAML would hand it on. The caller frees it. */
char *target_text(const uint8_t *bytes, size_t length);

/* A file in memory, for what reads only paths. */
typedef struct {
    int fd;
    char path[32];
} TargetFile;

TargetFile target_file(const void *bytes, size_t length);
void target_file_close(TargetFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TargetFile, target_file_close)

/* NULL if the bytes are refused, which must come with a message. */
Suite *target_load_suite(const void *bytes, size_t length);

/* A cell with values and facts of every kind. It lasts. */
const Cell *target_cell(void);
