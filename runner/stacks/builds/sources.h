/* The files that commands read, as far as their words and the compilers' dependency files tell, so
 * that a later run can see whether one has changed.
 *
 * A list of sources is a JSON object from a file, or a folder's files of some kind, to a digest.
 * What lies in the suite's folder is named from there and known by its content, since a new
 * checkout has other times. All else is known by its size and time. */
#pragma once

#include "base/json.h"
#include "runner/stacks/environment/environment.h"
#include "runner/stacks/environment/session.h"

typedef struct SourceFinder SourceFinder;

/* Make it before the commands start: a source that is written later counts as changed. It looks at
 * each file once, and leaves out rankgrid's own folders and `out_dir`. */
SourceFinder *source_finder_new(const Session *session, const char *suite_dir, const char *out_dir);
void source_finder_free(SourceFinder *finder);
/* Call it before a command starts. Files are stamped by a clock that lags by some milliseconds, so
 * what the command wrote at once would seem older than the finder. */
void source_finder_await_tick(const SourceFinder *finder);

/* Call it before a build starts. `texts` are its words and variables. */
void sources_look_ahead(SourceFinder *finder, const GPtrArray *texts);
/* A build's, with the inherited variables that it uses. `dir` is the folder that it has filled. */
void sources_add_build(SourceFinder *finder, Json *sources, const GPtrArray *texts,
                       const GPtrArray *inputs, const char *dir);
/* An incremental build's, which reads no source: the code in the suite's folder and in those that
 * the texts name, by sizes and times. */
void sources_add_times(SourceFinder *finder, Json *sources, const GPtrArray *texts);
/* A copy for the output folder, where the digest of a secret must not be. The caller owns it. */
Json *sources_without_secrets(const Json *sources);
/* What one word of a cell names, apart from the system's files. A program brings its shared
 * libraries. `cwd` and `library_path` may be NULL. */
void sources_add_word(SourceFinder *finder, Json *sources, const char *word, const char *cwd,
                      const char *library_path);
/* A file, a folder or a glob, whole; a relative one is from the suite's folder. */
void sources_add_input(SourceFinder *finder, Json *sources, const char *input);

/* The name of one that has changed, or NULL. With `surely`, only of one in the suite's folder whose
 * content was known. The caller frees it. */
char *sources_find_changed(SourceFinder *finder, const Json *sources, bool surely);
