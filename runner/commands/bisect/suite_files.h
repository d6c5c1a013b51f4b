/* The files that a suite needs and a commit lacks. They are copied from the user's checkout. */
#pragma once

#include "runner/commands/bisect/work_tree.h"

typedef struct SuiteFiles SuiteFiles;

/* `suite_dir` is in the user's checkout. `text` is searched for the names of files. */
SuiteFiles *suite_files_new(const WorkTree *tree, const char *suite_dir, const char *text,
                            GError **error);
void suite_files_free(SuiteFiles *files);

/* Copies the untracked ones; with `newer`, also those that later commits added. */
bool suite_files_add(SuiteFiles *files, bool newer, GError **error);
/* Call it before another commit is checked out. */
void suite_files_remove(SuiteFiles *files);

/* A copy of the environment, in which paths of the checkout's sources lead into the work tree. */
GStrv suite_files_environment(const SuiteFiles *files, char **environment);
