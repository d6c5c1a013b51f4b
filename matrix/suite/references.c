#include "matrix/suite/references.h"

#include "matrix/suite/bounds.h"

static void add_template(GPtrArray *references, const Template *template)
{
    for (guint i = 0; template && i < template->references->len; i++) {
        Reference *reference = template->references->pdata[i];
        if (!reference->optional)
            g_ptr_array_add(references, reference);
    }
}

static void add_templates(GPtrArray *references, const GPtrArray *templates)
{
    for (guint i = 0; templates && i < templates->len; i++)
        add_template(references, templates->pdata[i]);
}

static void add_commands(GPtrArray *references, const GPtrArray *commands)
{
    for (guint i = 0; i < commands->len; i++)
        add_templates(references, commands->pdata[i]);
}

static void add_env(GPtrArray *references, const GPtrArray *env)
{
    for (guint i = 0; i < env->len; i++)
        add_template(references, ((const Variable *)env->pdata[i])->value);
}

static void add_patterns(GPtrArray *references, const GPtrArray *patterns)
{
    for (guint i = 0; i < patterns->len; i++)
        add_template(references, ((const Pattern *)patterns->pdata[i])->template);
}

GPtrArray *references_of_case(const Case *test)
{
    GPtrArray *references = g_ptr_array_new();
    add_templates(references, test->command);
    add_template(references, test->discover.path);
    add_template(references, test->cwd);
    add_template(references, test->input);
    add_templates(references, test->collect);
    add_commands(references, test->setup);
    add_commands(references, test->teardown);
    for (guint i = 0; i < test->files->len; i++) {
        add_template(references, ((const CaseFile *)test->files->pdata[i])->from);
        add_template(references, ((const CaseFile *)test->files->pdata[i])->to);
    }
    for (guint i = 0; i < test->results->len; i++)
        add_template(references, ((const ResultSource *)test->results->pdata[i])->file);
    add_patterns(references, test->skip_output);
    add_env(references, test->env);
    add_patterns(references, test->output);
    add_patterns(references, test->no_output);
    for (guint i = 0; i < test->expected_files->len; i++) {
        const ExpectedFile *expected = test->expected_files->pdata[i];
        add_template(references, expected->file);
        add_templates(references, expected->matches);
        add_patterns(references, expected->ignore);
    }
    for (guint i = 0; i < test->metrics->len; i++) {
        const Metric *metric = test->metrics->pdata[i];
        const Pattern *patterns[] = { metric->match, metric->rows, metric->after };
        for (size_t j = 0; j < G_N_ELEMENTS(patterns); j++)
            add_template(references, patterns[j] ? patterns[j]->template : NULL);
        add_template(references, metric->file);
        bounds_add_references(metric->bound_rules, references);
    }
    return references;
}

GPtrArray *references_of_build(const Build *build)
{
    GPtrArray *references = g_ptr_array_new();
    add_templates(references, build->inputs);
    add_commands(references, build->steps);
    add_env(references, build->env);
    return references;
}

GPtrArray *references_of_pattern(const Pattern *pattern)
{
    GPtrArray *references = g_ptr_array_new();
    add_template(references, pattern->template);
    return references;
}

GPtrArray *references_of_tuning(const Tuning *tuning)
{
    GPtrArray *references = g_ptr_array_new();
    add_env(references, tuning->env);
    add_templates(references, tuning->launcher_args);
    return references;
}

GPtrArray *references_of_value(const Value *value)
{
    GPtrArray *references = references_of_tuning(&value->tuning);
    add_templates(references, value->wrapper);
    add_templates(references, value->background);
    return references;
}

bool variable_names_compiler(const Variable *variable)
{
    return g_regex_match_simple("^(\\w+_)?(CC|CXX|FC|F77|F90)$|^(CUDA|HIP)CXX$", variable->name, 0,
                                0);
}
