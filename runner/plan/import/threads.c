#include "runner/plan/import/threads.h"

#include "base/strv.h"
#include "matrix/yaml/limits.h"
#include "runner/plan/import/suite_json.h"
#include "runner/stacks/builds/linked.h"
#include "runner/stacks/environment/probe.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROGRAMS_AT_ONCE = 200 };

/* Also from within a word, as in -DPROGRAM=/build/solver or a shell's command line. */
static void add_programs_in(const char *word, const char *cwd, Json *programs)
{
    g_auto(GStrv) parts = g_strsplit_set(word, " \t\n=;&|\"'", -1);
    for (guint i = 0, count = g_strv_length(parts); i <= count; i++) {
        const char *part = i < count ? parts[i] : word;
        g_autofree char *path = g_build_filename(*part == '/' ? "/" : cwd, part, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0)
            json_object_set_new(programs, path, json_true());
    }
}

static Json *programs_of(const Json *fields)
{
    Json *programs = json_object(), *word;
    size_t index;
    json_array_foreach (json_object_get(fields, "command"), index, word)
        add_programs_in(json_string_value(word), json_get_text(fields, "cwd"), programs);
    return programs;
}

/* Given several files, ldd prints each one's name and a colon, and then its libraries indented. */
static void read_libraries(const char *output, Json *threaded)
{
    g_autoptr(GRegex) runtime = g_regex_new("^\tlib(g|i|nv|cray)?omp5?[.-]", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    const char *program = "";
    for (char **line = lines; *line; line++) {
        if (**line == '/' && g_str_has_suffix(*line, ":")) {
            *strrchr(*line, ':') = '\0';
            program = *line;
        } else if (g_regex_match(runtime, *line, 0, NULL)) {
            json_object_set_new(threaded, program, json_true());
        }
    }
}

/* ldd also finds a runtime that only one of the project's libraries needs. */
static Json *ask_ldd(Json *programs, char **environment, const Session *session)
{
    Json *threaded = json_object();
    for (void *at = json_object_iter(programs); at;) {
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        /* The first file is there so that ldd always has several. */
        strv_add(words, "ldd", "/dev/null", NULL);
        for (; at && words->len < PROGRAMS_AT_ONCE; at = json_object_iter_next(programs, at))
            strv_add(words, json_object_iter_key(at), NULL);
        g_auto(GStrv) argv = strv_from_array(g_steal_pointer(&words));
        g_autoptr(Subprocess) ldd =
            probe_run(session, (SubprocessSpec){ argv, environment, .most_bytes = 16 << 20 });
        read_libraries(ldd->out->str, threaded);
    }
    return threaded;
}

/* ldd takes milliseconds for each program, so it sees only one of those that need the same. */
static Json *find_threaded(Json *programs, char **environment, const Session *session)
{
    g_autoptr(Json) samples = json_object();
    g_autoptr(GHashTable) by_needs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) sample_of = g_hash_table_new(NULL, NULL);
    const char *program;
    Json *unused;
    json_object_foreach (programs, program, unused) {
        g_autofree char *needs = linked_needs(program);
        if (needs && !g_hash_table_contains(by_needs, needs)) {
            g_hash_table_insert(by_needs, g_strdup(needs), (char *)program);
            json_object_set_new(samples, program, json_true());
        }
        if (needs)
            g_hash_table_insert(sample_of, (char *)program, g_hash_table_lookup(by_needs, needs));
    }
    Json *threaded = ask_ldd(samples, environment, session);
    json_object_foreach (programs, program, unused) {
        const char *sample = g_hash_table_lookup(sample_of, program);
        if (sample && json_object_get(threaded, sample))
            json_object_set_new(threaded, program, json_true());
    }
    return threaded;
}

/* 0 if the test does not say. Of a list, the first number is the outermost team's. */
static long stated_threads(const Json *fields)
{
    const char *text = json_get_text(json_object_get(fields, "env"), "OMP_NUM_THREADS");
    return CLAMP(strtol(text, NULL, 10), 0, LIMIT_RANKS);
}

static bool names_any(Json *programs, const Json *among)
{
    for (void *at = json_object_iter(programs); at; at = json_object_iter_next(programs, at))
        if (json_object_get(among, json_object_iter_key(at)))
            return true;
    return false;
}

void threads_give_cores(TestList *list, const Session *session)
{
    g_autoptr(Json) by_test = json_object();
    g_autoptr(Json) all = json_object();
    const char *name;
    Json *entry, *programs;
    json_object_foreach (list->tests, name, entry) {
        Json *fields = json_object_get(entry, "case");
        long threads = stated_threads(fields);
        long cores = MAX(threads, 1) * MAX((long)json_get_number(entry, "own_ranks"), 1);
        long stated = (long)json_get_number(fields, "cores");
        if (cores > MAX(stated, 1))
            json_object_set_new(stated ? fields : suite_json_section(entry, "defaults"), "cores",
                                json_integer(MIN(cores, LIMIT_RANKS)));
        if (threads > 0 || list->has_threads)
            continue;
        json_object_set_new(by_test, name, programs_of(fields));
        json_object_update(all, json_object_get(by_test, name));
    }
    g_autoptr(Json) threaded = find_threaded(all, list->environment, session);
    json_object_foreach (by_test, name, programs) {
        if (names_any(programs, threaded))
            json_object_set_new(suite_json_section(json_object_get(list->tests, name), "defaults"),
                                "alone", json_true());
    }
}
