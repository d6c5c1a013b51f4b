/* The folder that a run writes to. */
#pragma once

#include "results/journal.h"

#define JOURNAL_FILE "journal.jsonl"
#define RESULTS_FILE "results.json"
#define JUNIT_FILE "junit.xml"
#define PAGE_FILE "report.html"
#define SUITE_FILE "suite.resolved.yaml"
#define CELLS_FOLDER "cells"
#define BUILDS_FOLDER "builds"
#define EXPLAIN_FOLDER "explain"
#define BATCH_FOLDER "batch"

/* Makes the folder if need be, and locks it. Refuses one that holds files but no journal of
 * rankgrid's. Changes nothing in it. */
Journal *output_folder_open(const char *dir, GError **error);

/* Removes what an earlier run wrote, and nothing else. */
bool output_folder_clear(const char *dir, Journal *journal, GError **error);

/* Makes a folder in it, unless that is there. A link will not do, since it may lead anywhere. */
bool output_folder_make(const char *dir, const char *name, GError **error);

/* A file name for a cell or a build, from its id. The caller frees it. */
char *output_folder_name(const char *id);

/* The exit status for a failure to begin in a folder: whether the command line is at fault. */
int output_folder_status(const GError *error);
