/* What the files that load a suite share. It begins with the steps, in their order, which add to
 * `reader->suite`. */
#pragma once

#include "matrix/suite/reader.h"

/* The suite's file with its includes under it and the site file over it, as one tree in which
 * each section has the right kind. NULL on error. */
Node *includes_read(Reader *reader, const SuiteSource *source);

/* Replaces each `auto` in the tree by the names found. */
void axes_read(Reader *reader, Node *root, const SuiteSource *source);
void builds_read(Reader *reader, const Node *root, const char *data_dir);
void cases_read(Reader *reader, const Node *root);
void ci_agents_read(Reader *reader, const Node *root);

/* The flags, by axis index, of the axes in an `over` list. */
bool *axes_read_over(Reader *reader, const Node *node);
/* Refuses a name whose axis `owner` is not over. */
void axes_check_references(Reader *reader, const GPtrArray *references, const bool *over,
                           const char *owner);
/* Remembers a way in which an axis value, or a case, is spelt. */
void spelling_add(Suite *suite, const char *axis, const char *value);

const Build *builds_find(Reader *reader, const Node *name);
/* Refuses ${build.dir} without a build, and ${builds.NAME.dir} for one that is not needed. */
void builds_check_references(Reader *reader, const GPtrArray *references, const Build *build);

/* Adds a value to an axis. `settings` may be NULL. */
Value *value_read(Reader *reader, Axis *axis, const Node *name, const Node *settings);

/* `stdin`, `limits` and `collect`. */
void case_process_read(Reader *reader, Case *test, const Node *map);

/* `needs`, `after` and `finally`. */
void links_read(Reader *reader, Case *test, const Node *map);
const CaseLink *links_read_same_as(Reader *reader, Case *test, const Node *node);
/* `expect.files`, after links_read. */
GPtrArray *expected_files_read(Reader *reader, Case *test, const Node *node);
/* Refuses ${needs.NAME.dir} for a case that is not needed. */
void links_check_references(Reader *reader, const Case *test, const GPtrArray *references);
/* Once all cases are read: finds the targets, and refuses cycles. */
void links_resolve(Reader *reader);
