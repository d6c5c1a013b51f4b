#include "runner/containers/opening.h"

#include "runner/containers/digest.h"
#include "runner/containers/location.h"
#include "runner/containers/look.h"
#include "runner/containers/variables.h"

#include <string.h>

/* An engine may have to unpack the image first. */
enum { TIMEOUT_FACTOR = 4, MOST_AT_ONCE = 8, ID_LENGTH = 64 };

typedef struct {
    const Session *session;
    const Value *holder;
    Container *container;
    Errand *errand;
} Opening;

static void set_fact(const Opening *opening, const char *name, const char *text)
{
    g_autofree char *whole = g_strconcat(opening->holder->axis->name, ".", name, NULL);
    facts_set(opening->holder->facts, whole, text);
}

static void start(Opening *opening, char *const *argv, const char *title)
{
    ErrandSpec spec = { .argv = argv,
                        .env = opening->session->environment,
                        .timeout = probe_timeout() * TIMEOUT_FACTOR,
                        .title = title };
    g_clear_pointer(&opening->errand, errand_free);
    opening->errand = errand_start(opening->session->keepers, &spec, NULL, NULL);
}

static const char *last_line(GString *text)
{
    const char *line = strrchr(g_strchomp(text->str), '\n');
    return line ? line + 1 : text->str;
}

static void mark_failure(const Opening *opening)
{
    /* The engine's warnings come before its error. */
    GString *said = opening->errand->err;
    g_string_erase(said, 0, last_line(said) - said->str);
    probing_blame(opening->holder, opening->errand);
}

static char *inspect(Opening *opening)
{
    const Container *container = opening->container;
    g_autofree char *title =
        g_strdup_printf("%s image inspect %s", container->engine->name, container->reference);
    start(opening,
          (char *const[]){ container->program, "image", "inspect", "--format={{.Id}}",
                           container->reference, NULL },
          title);
    errand_wait(opening->errand);
    const char *said = opening->errand->err->str, *id = last_line(opening->errand->out);
    id += g_str_has_prefix(id, "sha256:") ? strlen("sha256:") : 0;
    if (errand_succeeded(opening->errand) && strlen(id) == ID_LENGTH)
        return g_strconcat("sha256:", id, NULL);
    if (strstr(said, "image not known") || strcasestr(said, "no such image"))
        facts_mark(opening->holder->facts, ABSENT, "%s has no image %s; build it, or `%s pull` it",
                   container->engine->name, container->reference, container->engine->name);
    else
        mark_failure(opening);
    return NULL;
}

static void find_digest(Opening *opening)
{
    Container *container = opening->container;
    g_autoptr(GError) failure = NULL;
    g_autofree char *cache = session_cache(opening->session, "digests");
    char *digest = container->form == IMAGE_NAMED ? inspect(opening)
                   : container->form == IMAGE_FILE
                       ? digest_of_file(container->reference, cache, &failure)
                       : digest_of_folder(container->reference, &failure);
    container->digest = arena_own(containers_arena(container->owner), digest, g_free);
    if (failure)
        probing_give_up(opening->holder, failure);
    if (!digest)
        return;
    set_fact(opening, "image_digest", digest);
    if (container->form == IMAGE_NAMED)
        container->reference = digest;
}

static void try_container(Opening *opening)
{
    const Session *session = opening->session;
    g_autoptr(GError) failure = NULL;
    if (!container_prepare(opening->container, &failure)) {
        probing_give_up(opening->holder, failure);
        return;
    }
    g_autofree char *all = variables_left_out(session->environment, NULL);
    g_auto(GStrv) argv = container_words(opening->container, all,
                                         WORDS(session->enter, "describe", session->observer));
    start(opening, argv, opening->container->engine->name);
}

static void read_description(Opening *opening)
{
    g_autoptr(Errand) errand = opening->errand;
    if (!errand || facts_presence(opening->holder->facts) != PRESENT)
        return;
    errand_wait(errand);
    if (!errand_succeeded(errand)) {
        mark_failure(opening);
        return;
    }
    g_auto(GStrv) texts = look_split(errand->out);
    opening->container->observable = errand->out->str[0] == '1';
    container_take_variables(opening->container, texts);
}

static bool locate(Opening *opening, const Suite *suite, GError **error)
{
    g_autoptr(GError) failure = NULL;
    opening->container = containers_add(opening->session->containers, opening->holder->image);
    if (location_find(opening->session, suite, opening->holder->image, opening->container,
                      &failure)) {
        set_fact(opening, "image", opening->container->reference);
        set_fact(opening, "engine", opening->container->engine->name);
    } else if (failure->code == MATRIX_ERROR_INVALID) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    } else {
        probing_give_up(opening->holder, failure);
    }
    return true;
}

bool opening_run(const Session *session, const Suite *suite, const GPtrArray *holders,
                 GError **error)
{
    g_autofree Opening *openings = g_new0(Opening, holders->len + 1);
    for (guint i = 0; i < holders->len; i++) {
        openings[i] = (Opening){ session, holders->pdata[i] };
        if (!locate(&openings[i], suite, error))
            return false;
    }
    /* All before any container starts: rootless podman's first command leaves a process that holds
     * its namespaces, and the keeper kills that. */
    for (guint i = 0; i < holders->len; i++)
        if (facts_presence(openings[i].holder->facts) == PRESENT)
            find_digest(&openings[i]);
    for (guint i = 0; i < holders->len + MOST_AT_ONCE; i++) {
        if (i >= MOST_AT_ONCE)
            read_description(&openings[i - MOST_AT_ONCE]);
        if (i < holders->len && facts_presence(openings[i].holder->facts) == PRESENT)
            try_container(&openings[i]);
    }
    return true;
}
