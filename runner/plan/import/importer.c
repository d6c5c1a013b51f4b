#include "runner/plan/import/importer.h"

#include "base/text.h"
#include "matrix/yaml/diagnostic.h"
#include "runner/mpi/family.h"
#include "runner/plan/import/suite_json.h"
#include "runner/plan/import/threads.h"
#include "runner/schedulers/scheduler.h"
#include "runner/stacks/environment/probe.h"

#include <stdlib.h>
#include <string.h>

enum { LISTING_SECONDS = 600, MOST_LISTING_BYTES = 256 << 20 };

static const Importer *const importers[] = { &importer_ctest, &importer_meson, &importer_automake,
                                             &importer_pytest, &importer_gtest };

const Importer *importer_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(importers) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++) {
        if (g_str_equal(importers[i]->name, name))
            return importers[i];
        names[i] = importers[i]->name;
    }
    fail_unknown(error, (Position){ "import" }, "harness", name, names);
    return NULL;
}

char *importer_script(const Session *session, const char *name)
{
    return g_build_filename(session->data_dir, "runner", "plan", "import", name, NULL);
}

bool importer_read(const Importer *importer, const Session *session, const char *dir,
                   const char *config, TestList *list, GError **error)
{
    Position place = { dir };
    g_autofree char *marker = g_build_filename(dir, importer->marker, NULL);
    if (!importer->marker && !g_file_test(dir, G_FILE_TEST_EXISTS))
        return fail_at(error, place, "there is no such file or folder");
    if (!g_file_test(marker, G_FILE_TEST_EXISTS))
        return fail_at(error, place, "it is not a build folder with tests for %s: it has no %s",
                       importer->name, importer->marker);
    g_auto(GStrv) argv = importer->listing_command(session, dir, config);
    g_auto(GStrv) env = scheduler_environment_for_tools(list->environment);
    SubprocessSpec spec = { argv, env, list->cwd ? list->cwd : dir, LISTING_SECONDS,
                            .most_bytes = MOST_LISTING_BYTES };
    g_autoptr(Subprocess) subprocess = probe_run(session, spec);
    if (importer->shown_command)
        text_set(&subprocess->command, importer->shown_command);
    g_autofree char *failure =
        subprocess_succeeded(subprocess) ? NULL : subprocess_describe_failure(subprocess);
    if (failure)
        return fail_at(error, place, "its tests cannot be listed: %s", failure);
    json_error_t syntax_error;
    g_autoptr(Json) listing =
        json_loadb(subprocess->out->str, subprocess->out->len, 0, &syntax_error);
    if (!listing)
        return fail_at(error, place, "`%s` printed no JSON: %s", subprocess->command,
                       syntax_error.text);
    importer->translate(listing, dir, list);
    const char *name;
    Json *entry;
    json_object_foreach (list->tests, name, entry)
        json_object_set_new(json_object_get(entry, "case"), "harness", json_string(importer->name));
    test_list_settle_variables(list);
    threads_give_cores(list, session);
    return json_object_size(list->tests) > 0 || fail_at(error, place, "it has no tests");
}

typedef struct {
    const TestList *list;
    Json *mpis;        /* the values of `mpi` */
    Json *by_launcher; /* their names */
} SuiteWriter;

static const char *family_of(const char *launcher)
{
    g_autofree char *real = realpath(launcher, NULL);
    g_autofree char *base = g_path_get_basename(real ? real : launcher);
    const MpiFamily *family = mpi_family_of_launcher(base);
    return family ? family->kind : "built-with";
}

/* The programs are linked to one library, so `auto` would only add mismatches. */
static void add_stack(SuiteWriter *writer, const char *launcher)
{
    if (json_object_get(writer->by_launcher, launcher))
        return;
    const char *family = family_of(launcher);
    g_autofree char *name =
        json_object_get(writer->mpis, family)
            ? g_strdup_printf("%s-%zu", family, json_object_size(writer->mpis) + 1)
            : g_strdup(family);
    json_object_set_new(writer->mpis, name,
                        json_pack("{s[o]}", "launcher", suite_json_literal(launcher)));
    json_object_set_new(writer->by_launcher, launcher, json_string(name));
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static Json *make_axes(SuiteWriter *writer)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(int));
    bool has_gpus = false;
    const char *name;
    Json *entry;
    json_object_foreach (writer->list->tests, name, entry) {
        int ranks = (int)json_get_number(entry, "ranks");
        has_gpus |= json_object_get(entry, "gpu") != NULL;
        if (ranks > 0) {
            add_stack(writer, json_get_text(entry, "launcher"));
            g_array_append_val(counts, ranks);
        }
    }
    g_array_sort(counts, ascending);
    Json *axes = counts->len > 0 ? json_pack("{sO}", "mpi", writer->mpis) : json_object();
    for (guint i = 0; i < counts->len; i++)
        if (i == 0 || g_array_index(counts, int, i) != g_array_index(counts, int, i - 1))
            json_append_to(axes, "ranks", json_integer(g_array_index(counts, int, i)));
    if (has_gpus)
        json_append_to(axes, "gpu", json_string("exclusive"));
    return axes;
}

/* The stack of a launched test, if there are several to choose from. */
static const char *stack_of(const SuiteWriter *writer, const Json *entry)
{
    return json_object_size(writer->mpis) > 1
               ? json_get_text(writer->by_launcher, json_get_text(entry, "launcher"))
               : NULL;
}

static Json *link_target(const char *name, void *data)
{
    const SuiteWriter *writer = data;
    const Json *entry = json_object_get(writer->list->tests, name);
    if (!json_object_get(entry, "ranks"))
        return json_string(name);
    Json *pins = json_pack("{sO}", "ranks", json_object_get(entry, "ranks"));
    if (stack_of(writer, entry))
        json_object_set_new(pins, "mpi", json_string(stack_of(writer, entry)));
    return json_pack("{so}", name, pins);
}

static Json *make_case(SuiteWriter *writer, const Json *entry, bool has_axes)
{
    Json *fields = has_axes ? json_pack("{s[]}", "over") : json_object();
    if (json_object_get(entry, "ranks")) {
        g_autoptr(GString) where = g_string_new(NULL);
        g_string_printf(where, "ranks == %.0f", json_get_number(entry, "ranks"));
        if (stack_of(writer, entry))
            suite_json_append_equality(g_string_append(where, " and "), "mpi",
                                       stack_of(writer, entry));
        json_object_set_new(fields, "over", json_pack("[ss]", "mpi", "ranks"));
        suite_json_restrict(fields, where->str);
    }
    if (json_object_get(entry, "gpu"))
        json_append_to(fields, "over", json_string("gpu"));
    g_autoptr(Json) own = json_deep_copy(json_object_get(entry, "case"));
    json_object_update(fields, own);
    suite_json_fill_in(fields, json_object_get(entry, "defaults"));
    suite_json_relink(fields, link_target, writer);
    return fields;
}

static void append_comment(GString *text, const char *label, const char *comment)
{
    g_autofree char *line = text_one_line(comment);
    g_string_append_printf(text, "# %s%s\n", label, line);
}

char *importer_suite_text(const TestList *list, const char *name, const char *source)
{
    g_autoptr(Json) mpis = json_object();
    g_autoptr(Json) by_launcher = json_object();
    SuiteWriter writer = { list, mpis, by_launcher };
    g_autoptr(Json) axes = make_axes(&writer);
    g_autoptr(Json) suite = json_pack("{si so}", "rankgrid", 1, "name", json_new_text(name));
    if (json_object_size(axes) > 0)
        json_object_set(suite, "axes", axes);
    const char *test;
    Json *entry;
    json_object_foreach (list->tests, test, entry)
        json_object_set_new(suite_json_section(suite, "cases"), test,
                            make_case(&writer, entry, json_object_size(axes) > 0));
    GString *text = g_string_new(NULL);
    append_comment(text, "The tests of ", source);
    for (guint i = 0; i < list->warnings->len; i++)
        append_comment(text, "warning: ", list->warnings->pdata[i]);
    g_autofree char *yaml = suite_json_to_yaml(suite);
    return g_string_free(g_string_append(text, yaml), FALSE);
}
