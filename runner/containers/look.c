#include "runner/containers/look.h"

#include "runner/containers/questions.h"
#include "runner/strv.h"

#include <string.h>

char **look_split(const GString *output)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < output->len; at += strlen(output->str + at) + 1)
        g_ptr_array_add(texts, g_strdup(output->str + at));
    return strv_from_array(texts);
}

char **look_for_all(const Probing *probing, const char *const *question)
{
    if (!probing->value->image)
        return questions_answer(probing->setting->env, (char *const *)question);
    const Session *session = probing->stacks->session;
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    launcher_add(words, session->scout, NULL);
    for (; *question; question++)
        launcher_add(words, *question, NULL);
    g_auto(GStrv) argv = strv_from_array(words);
    ErrandSpec spec = { .argv = argv, .env = probing->setting->env, .timeout = probe_timeout() };
    g_autoptr(Errand) errand = errand_start(session->keepers, &spec, NULL, NULL);
    errand_wait(errand);
    if (errand_succeeded(errand))
        return look_split(errand->out);
    probing_blame(probing->value, errand);
    return g_new0(char *, 1);
}

char *look_for(const Probing *probing, const char *const *question)
{
    g_auto(GStrv) answer = look_for_all(probing, question);
    return g_strdup(answer[0]);
}

/* Under the host's launcher, the name of `mpi` is that launcher's and says nothing of the image. */
static bool takes_any_name(const Value *value)
{
    return value->image && (value->image->holder == value ||
                            (value->image->per_rank && g_str_equal(value->axis->name, "mpi")));
}

char *const *look_choose(const Probing *probing, char *const *pairs)
{
    for (char *const *pair = pairs; pair[0] && pair[1]; pair += 2)
        if (g_str_equal(pair[0], probing->value->name))
            return pair;
    return takes_any_name(probing->value) && g_strv_length((char **)pairs) == 2 ? pairs : NULL;
}

char *look_names(char *const *pairs)
{
    GString *names = g_string_new(NULL);
    for (; pairs[0] && pairs[1]; pairs += 2)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", pairs[0]);
    return g_string_free(names, FALSE);
}
