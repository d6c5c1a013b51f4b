/* Folders that a cell is done with, kept for the next. Making and removing a folder costs more than
 * starting a process on some file systems; renaming one does not. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Each holds one empty folder, always of the same name. Starts as zeros. */
typedef struct {
    GQueue paths;
    unsigned kept;
    mode_t fresh_mode; /* of the inner folder */
    dev_t device;
} SpareFolders;

/* Makes `path`, which must not exist, with an empty `inner` in it. Sets errno on failure. */
bool spare_folders_make(SpareFolders *spares, const char *path, const char *inner, mode_t mode);

typedef enum { LEFTOVERS_STAY, LEFTOVERS_GO } Leftovers;

/* Moves `path` aside if it is as it was made, or is once the leftovers have gone. No process may be
 * using it. */
bool spare_folders_keep(SpareFolders *spares, const char *path, const char *inner,
                        Leftovers leftovers);

void spare_folders_remove(SpareFolders *spares);
