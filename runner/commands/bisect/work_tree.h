/* A clone of the user's repository that borrows its objects. Unlike one of `git worktree`, it is
 * written down nowhere in that repository, so even a kill leaves nothing there. */
#pragma once

#include "runner/commands/bisect/git.h"

typedef struct {
    const Git *git;
    const char *source; /* the top of the user's checkout, which is only read */
    char *folder;       /* in the cache. It holds `top`, and goes with all else in it */
    char *top;
    int lock;
    GHashTable *submodules; /* the folder of each that is checked out, to that of its owner */
} WorkTree;

/* Also removes those that killed commands left. */
WorkTree *work_tree_new(const Git *git, const char *source, GError **error);
void work_tree_free(WorkTree *tree);

/* With the submodules. Files that did not change keep their times. `afresh` also removes all that
 * builds wrote among the sources. */
bool work_tree_check_out(WorkTree *tree, const char *commit, bool afresh, GError **error);
