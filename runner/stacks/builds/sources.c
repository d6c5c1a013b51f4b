#include "runner/stacks/builds/sources.h"

#include "base/clock.h"
#include "base/paths.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "results/journal.h"
#include "runner/stacks/builds/linked.h"
#include "runner/stacks/builds/recipes.h"
#include "runner/stacks/builds/safe_path.h"
#include "runner/stacks/environment/fingerprint.h"

#include <fts.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* The digest of what was written while the commands ran. */
#define UNSETTLED "unsettled"
#define VARIABLE_PREFIX "variable:"

enum { MOST_BYTES_READ = 4 << 20, MOST_ENTRIES = 50000, DIGEST_DIGITS = 20, ANY_DEPTH = 32 };

typedef enum {
    KIND_FILE,
    KIND_INPUT,
    KIND_CODE,
    KIND_SCRIPTS,
    KIND_LIBRARIES,
    KIND_SUITE,
    KIND_TIMES
} Kind;

static const struct {
    const char *prefix; /* of its keys */
    int depth;
    const char *names; /* a regular expression for the files that count in a folder */
} kinds[] = {
    [KIND_FILE] = { "file:" },
    [KIND_INPUT] = { "input:" },
    [KIND_CODE] = { "code:", ANY_DEPTH,
                    "\\.([ch](c|h|pp|xx|\\+\\+)?|cuh?|cl|hip|f(or|pp|tn|h|i|ypp|\\d\\d)?|s|"
                    "[it]pp|tcc|in[cl]?|def|[ly]|pyx|pxd|rs|go|cmake|mk|am|ac|m4)$|"
                    "^(CMakeLists\\.txt|meson\\.build|meson.options.*|(GNU)?makefile.*|make\\..*|"
                    "configure)$" },
    [KIND_SCRIPTS] = { "scripts:", 3, "\\.(sh|bash|py|pl|rb|jl|lua|tcl|awk)$" },
    [KIND_LIBRARIES] = { "libraries:", 1, "\\.(a|so|mod)$" },
    [KIND_SUITE] = { "suite:", ANY_DEPTH }, /* all its code, as it was before the build */
    [KIND_TIMES] = { "times:", ANY_DEPTH }, /* its code, by sizes and times alone */
};

struct SourceFinder {
    const char *suite_dir;
    char **inherited;
    GPtrArray *own_folders;
    struct timespec since;
    GHashTable *digests; /* by key; "" for what is no source */
    GRegex *names[G_N_ELEMENTS(kinds)];
};

SourceFinder *source_finder_new(const Session *session, const char *suite_dir, const char *out_dir)
{
    SourceFinder *finder = g_new0(SourceFinder, 1);
    *finder =
        (SourceFinder){ suite_dir, session->environment, g_ptr_array_new_with_free_func(g_free),
                        .digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    g_autofree char *builds = g_build_filename(session->cache_dir, "builds", NULL);
    g_autofree char *links = safe_path_links(session);
    strv_add(finder->own_folders, "/dev", "/proc", "/sys", session->scratch, builds, out_dir, links,
             NULL);
    clock_gettime(CLOCK_REALTIME, &finder->since);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].names)
            finder->names[i] = g_regex_new(kinds[i].names, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return finder;
}

void source_finder_free(SourceFinder *finder)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        g_clear_pointer(&finder->names[i], g_regex_unref);
    g_ptr_array_unref(finder->own_folders);
    g_hash_table_unref(finder->digests);
    g_free(finder);
}

/* The count bounds the wait where the clock was set back. */
void source_finder_await_tick(const SourceFinder *finder)
{
    enum { PAUSE_MICROSECONDS = 500, MOST_PAUSES = 40 };
    struct timespec tick;
    for (int i = 0; i < MOST_PAUSES && clock_gettime(CLOCK_REALTIME_COARSE, &tick) == 0 &&
                    clock_is_before(&tick, &finder->since);
         i++)
        g_usleep(PAUSE_MICROSECONDS);
}

/* Digests */

static bool is_of_kind(const SourceFinder *finder, Kind kind, const char *path)
{
    const char *slash = strrchr(path, '/');
    return g_regex_match(finder->names[kind], slash ? slash + 1 : path, 0, NULL);
}

static bool is_own(const SourceFinder *finder, const char *path)
{
    for (guint i = 0; i < finder->own_folders->len; i++)
        if (path_lies_in(path, finder->own_folders->pdata[i]) &&
            !path_lies_in(finder->suite_dir, finder->own_folders->pdata[i]))
            return true;
    return false;
}

static bool was_written(const SourceFinder *finder, const struct stat *status)
{
    return !clock_is_before(&status->st_ctim, &finder->since);
}

static void add_file(GChecksum *sum, const SourceFinder *finder, Kind kind, const char *path,
                     const struct stat *status)
{
    g_autofree char *bytes = NULL;
    gsize length = 0;
    g_autofree char *identity =
        g_strdup_printf("%jd %jd.%ld", (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec);
    if (kind != KIND_TIMES && path_lies_in(path, finder->suite_dir) &&
        status->st_size <= MOST_BYTES_READ && g_file_get_contents(path, &bytes, &length, NULL))
        g_checksum_update(sum, (const guchar *)bytes, (gssize)length);
    else
        fingerprint_add_text(sum, identity);
}

/* Hidden folders, and those of runs and of other builds, hold no sources. */
static bool is_passed_over(const SourceFinder *finder, const FTSENT *folder)
{
    g_autofree char *cmake = g_build_filename(folder->fts_path, "CMakeFiles", NULL);
    g_autofree char *sources = g_build_filename(folder->fts_path, "CMakeLists.txt", NULL);
    return folder->fts_name[0] == '.' || is_own(finder, folder->fts_path) ||
           journal_is_in(folder->fts_path) ||
           (g_file_test(cmake, G_FILE_TEST_EXISTS) && !g_file_test(sources, G_FILE_TEST_EXISTS));
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Returns false if one of its files was written meanwhile. */
static bool add_folder(GChecksum *sum, const SourceFinder *finder, Kind kind, const char *folder)
{
    FTS *walk =
        fts_open((char *[]){ (char *)folder, NULL }, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    bool settled = true;
    FTSENT *entry;
    for (int seen = 0; walk && seen < MOST_ENTRIES && (entry = fts_read(walk)); seen++) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
            (entry->fts_level >= kinds[kind].depth || is_passed_over(finder, entry)))
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F ||
            !is_of_kind(finder, finder->names[kind] ? kind : KIND_CODE, entry->fts_name))
            continue;
        fingerprint_add_text(sum, entry->fts_path + strlen(folder));
        add_file(sum, finder, kind, entry->fts_path, entry->fts_statp);
        settled &= !was_written(finder, entry->fts_statp);
    }
    if (walk)
        fts_close(walk);
    return settled;
}

static char *compute_digest(const SourceFinder *finder, Kind kind, const char *path)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    struct stat status;
    if (kind == KIND_INPUT) {
        fingerprint_add_input(sum, finder->suite_dir, path, NULL);
    } else if (kind != KIND_FILE) {
        if (!add_folder(sum, finder, kind, path) && kind != KIND_SUITE)
            return g_strdup(UNSETTLED);
    } else if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return g_strdup("");
    } else if (was_written(finder, &status)) {
        /* Any other file is taken for an output of the command. */
        bool is_source = status.st_mode & S_IXUSR || is_of_kind(finder, KIND_CODE, path) ||
                         is_of_kind(finder, KIND_SCRIPTS, path);
        return g_strdup(is_source ? UNSETTLED : "");
    } else {
        add_file(sum, finder, kind, path, &status);
    }
    return g_strndup(g_checksum_get_string(sum), DIGEST_DIGITS);
}

static const char *digest_of(SourceFinder *finder, const char *key, Kind kind, const char *path)
{
    if (!g_hash_table_contains(finder->digests, key))
        g_hash_table_insert(finder->digests, g_strdup(key), compute_digest(finder, kind, path));
    return g_hash_table_lookup(finder->digests, key);
}

/* Returns whether it is a source, and new to the list. */
static bool add(SourceFinder *finder, Json *sources, Kind kind, const char *path)
{
    if (is_own(finder, path))
        return false;
    bool inside = path_lies_in(path, finder->suite_dir);
    g_autofree char *name = g_strescape(path + (inside ? strlen(finder->suite_dir) : 0), NULL);
    g_autofree char *key = g_strconcat(kinds[kind].prefix, inside ? "." : "", name, NULL);
    const char *digest = json_object_get(sources, key) ? "" : digest_of(finder, key, kind, path);
    return *digest && json_object_set_new(sources, key, json_string(digest)) == 0;
}

static char *digest_of_variable(const SourceFinder *finder, const char *name)
{
    const char *value = g_environ_getenv(finder->inherited, name);
    return value ? g_compute_checksum_for_string(G_CHECKSUM_SHA1, value, -1) : g_strdup("unset");
}

static const char *variable_of(const char *key)
{
    return g_str_has_prefix(key, VARIABLE_PREFIX) ? key + strlen(VARIABLE_PREFIX) : NULL;
}

Json *sources_without_secrets(const Json *sources)
{
    Json *copy = json_object(), *digest;
    const char *key;
    json_object_foreach ((Json *)sources, key, digest)
        if (!variable_of(key) || !secret_is_name(variable_of(key)))
            json_object_set(copy, key, digest);
    return copy;
}

char *sources_find_changed(SourceFinder *finder, const Json *sources, bool surely)
{
    const char *key;
    Json *digest;
    json_object_foreach ((Json *)sources, key, digest) {
        const char *then = json_get_text(sources, key);
        const char *variable = surely ? NULL : variable_of(key);
        g_autofree char *now = variable ? digest_of_variable(finder, variable) : NULL;
        if (now && !g_str_equal(now, then))
            return g_strconcat("$", variable, NULL);
        for (Kind kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
            if (!g_str_has_prefix(key, kinds[kind].prefix))
                continue;
            const char *name = key + strlen(kinds[kind].prefix);
            bool inside = *name == '.', unsettled = g_str_equal(then, UNSETTLED);
            if (surely && (!inside || unsettled || kind == KIND_TIMES))
                continue;
            g_autofree char *rest = g_strcompress(name + inside);
            g_autofree char *path = g_strconcat(inside ? finder->suite_dir : "", rest, NULL);
            if (unsettled || !g_str_equal(then, digest_of(finder, key, kind, path)))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* Finding them */

/* The text itself, and each part of it that may be a path: it may be an option or a script. The
 * suite's own path is never split. */
static GPtrArray *split_paths(const SourceFinder *finder, const char *text)
{
    static const char separators[] = " \t\r\n\"'=,:;<>|&()";
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    strv_add(parts, text, NULL);
    for (const char *start = text, *end; *(start += strspn(start, separators)); start = end) {
        const char *slash = start + strcspn(start, "/");
        end = start + strcspn(start, separators);
        if (slash < end && g_str_has_prefix(slash, finder->suite_dir)) {
            end = slash + strlen(finder->suite_dir);
            end += strcspn(end, separators);
        }
        if (start != text || *end)
            g_ptr_array_add(parts, g_strndup(start, (gsize)(end - start)));
    }
    return parts;
}

static bool is_of_system(const SourceFinder *finder, const char *path)
{
    return !path_lies_in(path, finder->suite_dir) &&
           (path_lies_in(path, "/usr") || path_lies_in(path, "/bin") || !strchr(path + 1, '/'));
}

/* A script may read the others beside it. */
static bool add_script_folder(SourceFinder *finder, Json *sources, const char *file)
{
    g_autofree char *folder = g_path_get_dirname(file);
    if (!is_of_kind(finder, KIND_SCRIPTS, file) || is_of_system(finder, folder))
        return false;
    add(finder, sources, KIND_SCRIPTS, folder);
    return true;
}

void sources_add_word(SourceFinder *finder, Json *sources, const char *word, const char *cwd,
                      const char *library_path)
{
    g_autoptr(GPtrArray) parts = split_paths(finder, word);
    for (guint i = 0; i < parts->len; i++) {
        const char *part = parts->pdata[i];
        g_autofree char *path = *part == '/' || cwd ? path_below(cwd ? cwd : "/", part) : NULL;
        if (!path || is_of_system(finder, path))
            continue;
        if (add(finder, sources, KIND_FILE, path))
            add_script_folder(finder, sources, path);
        g_autoptr(GPtrArray) libraries = linked_libraries(path, library_path);
        for (guint j = 0; j < libraries->len; j++)
            if (!is_of_system(finder, libraries->pdata[j]))
                add(finder, sources, KIND_FILE, libraries->pdata[j]);
    }
}

void sources_add_input(SourceFinder *finder, Json *sources, const char *input)
{
    g_autofree char *path = path_below(finder->suite_dir, input);
    add(finder, sources, KIND_INPUT, path);
}

/* Follows the include lines of C and Fortran, whatever conditions they stand under. */
static void add_included(SourceFinder *finder, Json *sources, const char *file,
                         const GPtrArray *folders, GHashTable *seen)
{
    g_autofree char *text = NULL;
    if (!g_hash_table_add(seen, path_real_or_given(file)) ||
        !g_file_get_contents(file, &text, NULL, NULL))
        return;
    g_autofree char *own_folder = g_path_get_dirname(file);
    if (g_regex_match_simple("^[ \\t]*#[ \\t]*include[ \\t]+\\w", text,
                             G_REGEX_MULTILINE | G_REGEX_RAW, 0)) {
        add(finder, sources, KIND_CODE, own_folder);
        for (guint i = 0; i < folders->len; i++)
            add(finder, sources, KIND_CODE, folders->pdata[i]);
    }
    g_autoptr(GRegex) line =
        g_regex_new("^[ \\t]*#?[ \\t]*include[ \\t]*[<\"']([^>\"'\\n]+)",
                    G_REGEX_MULTILINE | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        for (guint i = 0; i <= folders->len; i++) {
            g_autofree char *path = path_below(i ? folders->pdata[i - 1] : own_folder, name);
            if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
                continue;
            add(finder, sources, KIND_FILE, path);
            if (path_lies_in(path, finder->suite_dir))
                add_included(finder, sources, path, folders, seen);
        }
    }
}

typedef struct {
    GPtrArray *files, *folders; /* those that the words name */
} Named;

static void add_named(SourceFinder *finder, Json *sources, const char *part, const Named *named)
{
    const char *path = *part == '/' || *part == '-' || *part == '@' ? strchr(part, '/') : NULL;
    if (!path || is_own(finder, path))
        return;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *folder = g_path_get_dirname(path);
        bool is_code = is_of_kind(finder, KIND_CODE, path);
        add(finder, sources, KIND_FILE, path);
        if (is_code)
            strv_add(named->files, path, NULL);
        /* A script, a makefile or configure may compile anything near it. */
        if (add_script_folder(finder, sources, path) ||
            (path_lies_in(path, finder->suite_dir) &&
             (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) ||
              g_regex_match_simple("(makefile[^/]*|\\.mk|\\.cmake)$", path,
                                   G_REGEX_CASELESS | G_REGEX_RAW, 0))))
            add(finder, sources, KIND_CODE, folder);
    } else if (g_file_test(path, G_FILE_TEST_IS_DIR) && !is_of_system(finder, path)) {
        strv_add(named->folders, path, NULL);
        add(finder, sources, KIND_LIBRARIES, path);
        if (!g_str_has_prefix(part, "-I") && !g_str_has_prefix(part, "-L"))
            add(finder, sources, KIND_CODE, path);
    } else if (strchr(path, '*')) {
        g_autofree char *before = g_strndup(path, strcspn(path, "*"));
        g_autofree char *folder = g_path_get_dirname(before);
        if (!is_of_system(finder, folder))
            add(finder, sources, KIND_CODE, folder);
    }
}

/* What compilers, CMake, Meson and automake have noted of their own inputs. */
static void add_dependencies(SourceFinder *finder, Json *sources, const char *dir)
{
    g_autoptr(GRegex) names = g_regex_new(
        "\\.(d|Pl?o)$|^(Makefile\\.cmake|link\\.txt|build\\.ninja)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) escape = g_regex_new("[\\\\$]([ #$:])", G_REGEX_RAW, 0, NULL);
    FTS *walk = fts_open((char *[]){ (char *)dir, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        g_autofree char *text = NULL;
        if (entry->fts_info != FTS_F || !g_regex_match(names, entry->fts_name, 0, NULL) ||
            !g_file_get_contents(entry->fts_path, &text, NULL, NULL))
            continue;
        g_autofree char *plain = g_regex_replace(escape, text, -1, 0, "\\1", 0, NULL);
        g_autoptr(GPtrArray) parts = split_paths(finder, plain);
        for (guint i = 1; i < parts->len; i++) {
            const char *part = parts->pdata[i];
            g_autofree char *joined = g_str_has_prefix(part, "../") ? path_below(dir, part) : NULL;
            g_autofree char *real = joined ? path_real_or_given(joined) : NULL;
            if (real || *part == '/')
                add(finder, sources, KIND_FILE, real ? real : part);
        }
    }
    if (walk)
        fts_close(walk);
}

/* The digest is kept, so a source that the build itself writes anew each time does it no harm. */
void sources_look_ahead(SourceFinder *finder, const GPtrArray *texts)
{
    g_autoptr(Json) unused = json_object();
    for (guint i = 0; i < texts->len; i++)
        if (strstr(texts->pdata[i], finder->suite_dir))
            add(finder, unused, KIND_SUITE, finder->suite_dir);
}

/* Adds the folders in which the build may read any file. Returns whether the suite's holds one. */
static bool list_open_folders(const SourceFinder *finder, Json *sources, GPtrArray *folders)
{
    bool any_inside = false;
    for (void *at = json_object_iter(sources); at; at = json_object_iter_next(sources, at)) {
        const char *key = json_object_iter_key(at), *name = strchr(key, ':') + 1;
        if (!g_str_has_prefix(key, kinds[KIND_CODE].prefix))
            continue;
        bool inside = *name == '.';
        g_autofree char *rest = g_strcompress(name + inside);
        g_ptr_array_add(folders, g_strconcat(inside ? finder->suite_dir : "", rest, NULL));
        any_inside |= inside;
    }
    return any_inside;
}

static void add_used(SourceFinder *finder, Json *sources, const GPtrArray *texts,
                     const GPtrArray *inputs)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (list_open_folders(finder, sources, places))
        add(finder, sources, KIND_SUITE, finder->suite_dir);
    for (guint i = 0; i < inputs->len; i++)
        g_ptr_array_add(places, path_below(finder->suite_dir, inputs->pdata[i]));
    g_auto(RecipeUses) uses = recipes_read(texts, places);
    g_autoptr(GList) names = g_hash_table_get_keys(uses.variables),
                     paths = g_hash_table_get_keys(uses.paths);
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *key = g_strconcat(VARIABLE_PREFIX, name->data, NULL);
        g_autofree char *digest = digest_of_variable(finder, name->data);
        json_object_set_new(sources, key, json_string(digest));
    }
    for (const GList *path = paths; path; path = path->next) {
        bool is_folder = g_file_test(path->data, G_FILE_TEST_IS_DIR);
        g_autofree char *folder = is_folder ? g_strdup(path->data) : g_path_get_dirname(path->data);
        if ((is_folder || is_of_kind(finder, KIND_CODE, path->data)) &&
            !path_is_within(folder, finder->suite_dir) && !is_of_system(finder, folder))
            add(finder, sources, KIND_CODE, folder);
    }
}

void sources_add_build(SourceFinder *finder, Json *sources, const GPtrArray *texts,
                       const GPtrArray *inputs, const char *dir)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(GPtrArray) parts = split_paths(finder, texts->pdata[i]);
        for (guint j = 0; j < parts->len; j++)
            add_named(finder, sources, parts->pdata[j], &(Named){ files, folders });
    }
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < files->len; i++)
        add_included(finder, sources, files->pdata[i], folders, seen);
    add_used(finder, sources, texts, inputs);
    add_dependencies(finder, sources, dir);
}

void sources_add_times(SourceFinder *finder, Json *sources, const GPtrArray *texts)
{
    add(finder, sources, KIND_TIMES, finder->suite_dir);
    for (guint i = 0; i < texts->len; i++) {
        g_autoptr(GPtrArray) parts = split_paths(finder, texts->pdata[i]);
        for (guint j = 0; j < parts->len; j++) {
            const char *path = strchr(parts->pdata[j], '/');
            if (!path || !strchr("/-", *(const char *)parts->pdata[j]) ||
                !g_file_test(path, G_FILE_TEST_EXISTS))
                continue;
            bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
            g_autofree char *folder = is_folder ? g_strdup(path) : g_path_get_dirname(path);
            if (!is_folder)
                add(finder, sources, KIND_FILE, path);
            if (!path_is_within(folder, finder->suite_dir) && !is_of_system(finder, folder))
                add(finder, sources, KIND_TIMES, folder);
        }
    }
}
