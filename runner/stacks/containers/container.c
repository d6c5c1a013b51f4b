#include "runner/stacks/containers/container.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/strv.h"
#include "helpers/enter/protocol.h"
#include "helpers/observer/protocol.h"
#include "runner/mpi/family.h"
#include "runner/process/connection.h"
#include "runner/process/spawn.h"
#include "runner/stacks/containers/engines.h"
#include "runner/stacks/containers/variables.h"
#include "runner/stacks/environment/fingerprint.h"
#include "runner/stacks/environment/probe.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* rankgrid's helpers, as a container gets them. */

static bool is_mounted_at(const GArray *mounts, const char *target)
{
    for (guint i = 0; i < mounts->len; i++)
        if (g_str_equal(g_array_index(mounts, Mount, i).target, target))
            return true;
    return false;
}

static void add_file(GArray *mounts, Arena *arena, const char *source, const char *target)
{
    if (is_mounted_at(mounts, target))
        return;
    Mount mount = { arena_own(arena, realpath(source, NULL), free), target, true };
    if (mount.source)
        g_array_append_val(mounts, mount);
}

/* An image's driver may want any of these, and they work only with the libc of their own release.
 */
static const char *const glibc_parts[] = { "libc.so.6",      "libm.so.6",       "libmvec.so.1",
                                           "libdl.so.2",     "libpthread.so.0", "librt.so.1",
                                           "libresolv.so.2", "libutil.so.1",    NULL };

static void add_glibc(GArray *mounts, Arena *arena, const char *one_part)
{
    g_autofree char *folder = g_path_get_dirname(one_part);
    for (const char *const *name = glibc_parts; *name; name++)
        add_file(mounts, arena, arena_printf(arena, "%s/%s", folder, *name),
                 arena_printf(arena, BUNDLE_GLIBC "/%s", *name));
}

/* "\tNAME => PATH (ADDRESS)", or for the loader itself "\tPATH (ADDRESS)". */
static void add_library(GArray *mounts, Arena *arena, char *line)
{
    char *address = strrchr(line, '('), *arrow = strstr(line, " => ");
    if (!address || !strchr(line, '/'))
        return;
    *address = '\0';
    if (arrow)
        *arrow = '\0';
    const char *name = file_name_of(g_strstrip(line));
    const char *path = arrow ? g_strstrip(arrow + strlen(" => ")) : line;
    if (g_str_has_prefix(name, "ld"))
        add_file(mounts, arena, path, BUNDLE_LOADER);
    else if (g_strv_contains(glibc_parts, name))
        add_glibc(mounts, arena, path);
    else
        add_file(mounts, arena, path, arena_printf(arena, BUNDLE_LIBRARIES "/%s", name));
}

/* The loader lists the libraries instead of running the program, as it does for ldd. */
static bool add_libraries(GArray *mounts, Arena *arena, const Session *session, char *program,
                          GError **error)
{
    g_auto(GStrv) env =
        g_environ_setenv(g_strdupv(session->environment), "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
    env = g_environ_unsetenv(env, "LD_PRELOAD");
    g_autoptr(Subprocess) subprocess =
        probe_run(session, (SubprocessSpec){ (char *const[]){ program, NULL }, env });
    if (!subprocess_succeeded(subprocess)) {
        g_autofree char *failure = subprocess_describe_failure(subprocess);
        g_set_error_literal(error, MATRIX_ERROR, MATRIX_ERROR_BROKEN, failure);
        return false;
    }
    g_auto(GStrv) lines = g_strsplit(subprocess->out->str, "\n", -1);
    for (char **line = lines; *line; line++)
        add_library(mounts, arena, *line);
    return true;
}

/* The Mounts that let each helper run in any image from the path that it has on the host. They
 * belong to the session. */
static GArray *helper_bundle_gather(const Session *session, GError **error)
{
    Arena *arena = session->arena;
    GArray *mounts =
        arena_own(arena, g_array_new(FALSE, FALSE, sizeof(Mount)), (GDestroyNotify)g_array_unref);
    const char *const self_contained[] = { session->enter, session->supervisor, session->observer };
    for (size_t i = 0; i < G_N_ELEMENTS(self_contained); i++)
        add_file(mounts, arena, self_contained[i], self_contained[i]);

    /* In the place of each of these stands a program that starts it with its libraries. */
    char *const dynamic[] = { session->unwinder, session->device_probe, session->image_probe };
    for (size_t i = 0; i < G_N_ELEMENTS(dynamic); i++) {
        add_file(mounts, arena, session->enter, dynamic[i]);
        add_file(mounts, arena, dynamic[i],
                 arena_printf(arena, BUNDLE_PROGRAMS "/%s", file_name_of(dynamic[i])));
        if (!add_libraries(mounts, arena, session, dynamic[i], error))
            return NULL;
    }
    return mounts;
}

/* rankgrid's side of the engine spawner (helpers/enter/roles.h). */

typedef struct {
    char *socket;
    pid_t pid;
    int input; /* it closes however rankgrid ends */
} EngineSpawner;

/* Waits until the engines that it started have ended. */
static void engine_spawner_free(EngineSpawner *spawner)
{
    close(spawner->input);
    if (spawner->pid > 0)
        waitpid(spawner->pid, NULL, 0);
    g_free(spawner->socket);
    g_free(spawner);
}

static EngineSpawner *engine_spawner_start(const Session *session, GError **error)
{
    EngineSpawner *spawner = g_new0(EngineSpawner, 1);
    spawner->socket = g_build_filename(session->scratch, "spawner", NULL);
    int ends[2] = { -1, -1 };
    int listener = pipe2(ends, O_CLOEXEC) == 0 ? wire_listen(spawner->socket, 0) : -1;
    spawner->input = ends[1];
    if (listener < 0) {
        files_fail(error, "start", session->enter);
    } else {
        char *argv[] = { session->enter, "spawner", session->scratch, NULL };
        const SpawnSpec spec = { argv, .env = session->environment,
                                 .fds = { { ends[0], STDIN_FILENO },
                                          { listener, ENGINE_SPAWNER_LISTENER_FD } },
                                 .own_session = true };
        spawner->pid = spawn(&spec, error);
        close(listener);
    }
    close(ends[0]);
    if (spawner->pid > 0)
        return spawner;
    engine_spawner_free(spawner);
    return NULL;
}

/* The containers of a session. */

struct Containers {
    const Session *session;
    Arena *arena;
    GHashTable *by_image;
    GHashTable *by_key;
    GPtrArray *shared;             /* folders */
    GArray *helper_bundle;         /* Mount; NULL until an image needs it */
    EngineSpawner *engine_spawner; /* likewise */
    unsigned saved_count;
};

static char **supervisor_words(const char *key, const char *const *supervisor, void *containers)
{
    const Container *container = g_hash_table_lookup(((Containers *)containers)->by_key, key);
    return container ? container_words(container, ENTER_NOTHING, supervisor) : NULL;
}

void containers_attach(Session *session)
{
    if (session->containers)
        return;
    Arena *arena = session->arena;
    Containers *containers = session->containers = arena_new0(arena, Containers);
    *containers = (Containers){ session, arena,
                                arena_own(arena, g_hash_table_new(NULL, NULL),
                                          (GDestroyNotify)g_hash_table_unref),
                                arena_table(arena), arena_array(arena) };
    containers_share(containers, session->scratch);
    containers_share(containers, session->cache_dir);
    containers_share(containers, session->data_dir);
    supervisors_know_containers(session->supervisors, supervisor_words, containers);
}

/* The host's would hide the image's own. */
static bool belongs_to_system(const char *folder)
{
    return g_strv_contains(WORDS("/", "/usr", "/usr/local", "/etc", "/opt", "/var"), folder);
}

void containers_share(Containers *containers, const char *folder)
{
    if (g_path_is_absolute(folder) && !belongs_to_system(folder) &&
        !g_ptr_array_find_with_equal_func(containers->shared, folder, g_str_equal, NULL))
        g_ptr_array_add(containers->shared, arena_strdup(containers->arena, folder));
}

Container *containers_add(Containers *containers, const Image *image)
{
    Container *container = arena_new0(containers->arena, Container);
    container->owner = containers;
    container->mounts = arena_own(containers->arena, g_array_new(FALSE, FALSE, sizeof(Mount)),
                                  (GDestroyNotify)g_array_unref);
    g_hash_table_insert(containers->by_image, (Image *)image, container);
    return container;
}

static char *make_key(const Container *container)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    fingerprint_add_text(sum, container->engine->name);
    fingerprint_add_text(sum, container->digest);
    for (guint i = 0; i < container->mounts->len; i++) {
        const Mount *mount = &g_array_index(container->mounts, Mount, i);
        fingerprint_add_text(sum, mount->source);
        fingerprint_add_text(sum, mount->target);
        fingerprint_add_text(sum, mount->read_only ? "ro" : "rw");
    }
    for (char **word = container->devices; *word; word++)
        fingerprint_add_text(sum, *word);
    for (char **word = container->options; *word; word++)
        fingerprint_add_text(sum, *word);
    return arena_printf(container->owner->arena, "%.16s", g_checksum_get_string(sum));
}

bool container_prepare(Container *container, GError **error)
{
    Containers *containers = container->owner;
    if (!containers->helper_bundle)
        containers->helper_bundle = helper_bundle_gather(containers->session, error);
    if (!containers->helper_bundle)
        return false;
    if (container->engine->keeps_records && !containers->engine_spawner) {
        containers->engine_spawner =
            arena_own(containers->arena, engine_spawner_start(containers->session, error),
                      (GDestroyNotify)engine_spawner_free);
        if (!containers->engine_spawner)
            return false;
    }
    container->key = make_key(container);
    g_hash_table_insert(containers->by_key, container->key, container);
    return true;
}

/* Apptainer mounts in the order given, and a folder would hide what was mounted inside it. */
static int compare_targets(const void *a, const void *b)
{
    return strcmp(((const Mount *)a)->target, ((const Mount *)b)->target);
}

static bool is_shared_already(const Containers *containers, const char *folder)
{
    /* One that is reached through a link may lie elsewhere. */
    g_autofree char *real = realpath(folder, NULL);
    for (guint i = 0; real && i < containers->shared->len; i++)
        if (containers->shared->pdata[i] != folder && g_str_equal(real, folder) &&
            path_lies_in(folder, containers->shared->pdata[i]))
            return true;
    return !real;
}

static GArray *all_mounts(const Container *container)
{
    const Containers *containers = container->owner;
    GArray *mounts = g_array_new(FALSE, FALSE, sizeof(Mount));
    g_array_append_vals(mounts, container->mounts->data, container->mounts->len);
    for (guint i = 0; i < containers->shared->len; i++) {
        Mount mount = { containers->shared->pdata[i], containers->shared->pdata[i] };
        if (!is_mounted_at(mounts, mount.target) && !is_shared_already(containers, mount.source))
            g_array_append_val(mounts, mount);
    }
    g_array_append_vals(mounts, containers->helper_bundle->data, containers->helper_bundle->len);
    g_array_sort(mounts, compare_targets);
    return mounts;
}

void container_take_variables(Container *container, char *const *of_image)
{
    const Containers *containers = container->owner;
    g_autoptr(GArray) mounts = all_mounts(container);
    g_autofree char **same_inside = g_new0(char *, mounts->len + 1);
    for (guint i = 0, count = 0; i < mounts->len; i++) {
        const Mount *mount = &g_array_index(mounts, Mount, i);
        if (g_str_equal(mount->source, mount->target))
            same_inside[count++] = (char *)mount->target;
    }
    char **variables = variables_for_image(containers->session->environment, of_image, same_inside);
    /* The image's home folder may be read-only, and PoCL has no device without a cache. */
    g_autofree char *name = g_build_filename("images", container->key, NULL);
    g_autofree char *cache = session_cache(containers->session, name);
    container->variables =
        arena_own(containers->arena, g_environ_setenv(variables, "XDG_CACHE_HOME", cache, TRUE),
                  (GDestroyNotify)g_strfreev);
}

const Container *containers_get(const Containers *containers, const Image *image)
{
    const Container *container = g_hash_table_lookup(containers->by_image, image);
    return container && container->variables ? container : NULL;
}

void containers_enter(const Containers *containers, Environment *environment)
{
    const Container *container = containers_get(containers, cell_image(environment->cell));
    if (!container)
        return;
    g_auto(GStrv) before = environment->env;
    environment->env = g_strdupv(container->variables);
    for (char **variable = before; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (parts[0] && parts[1] &&
            (json_object_get(environment->changes, parts[0]) ||
             !strv_has(containers->session->environment, *variable)))
            environment->env = g_environ_setenv(environment->env, parts[0], parts[1], TRUE);
    }
    environment_export(environment, CONTAINER_VARIABLE, container->key);
}

/* An ordinary user's containers each have their own user namespace, and a process cannot read the
 * memory or open the descriptors of one in another. */
void container_add_rank_settings(GPtrArray *settings)
{
    if (geteuid() == 0)
        return;
    for (const MpiFamily *const *family = mpi_families; *family; family++)
        strv_add_all(settings, (char *const *)(*family)->isolated_settings);
    strv_add(settings, "UCX_POSIX_USE_PROC_LINK=n", "UCX_MODULES=^cma", "FI_SHM_DISABLE_CMA=1",
             NULL);
}

static GArray *other_groups(const Container *container)
{
    GArray *groups = g_array_new(FALSE, TRUE, sizeof(gid_t));
    g_array_set_size(groups, (guint)getgroups(0, NULL));
    int count = getgroups((int)groups->len, (gid_t *)groups->data);
    g_array_set_size(groups, (guint)MAX(count, 0));
    gid_t of_devices = container->device_group;
    if (of_devices && !group_member(of_devices))
        g_array_append_val(groups, of_devices);
    return groups;
}

static char **own_engine_words(const Container *container, bool interactive)
{
    g_autoptr(GArray) groups = other_groups(container);
    g_autoptr(GArray) mounts = all_mounts(container);
    EngineRun run = { .program = container->program,
                      .form = container->form,
                      .image = container->reference,
                      .mounts = mounts,
                      .devices = container->devices,
                      .options = container->options,
                      .user = geteuid(),
                      .group = getegid(),
                      .groups = groups,
                      .host_has_mqueue = access("/dev/mqueue", F_OK) == 0,
                      .interactive = interactive,
                      .terminal = isatty(STDIN_FILENO) };
    return engine_words(container->engine, &run, container->owner->session->enter);
}

static char **enter_words(const Container *container, const char *engine_spawner,
                          const char *withheld, const char *const *command)
{
    const Session *session = container->owner->session;
    g_auto(GStrv) engine = own_engine_words(container, false);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add(words, session->enter, "outside", session->scratch, engine_spawner, withheld, NULL);
    g_ptr_array_add(words, g_strdup_printf("%u", g_strv_length(engine)));
    strv_add_all(words, engine);
    strv_add_all(words, (char *const *)command);
    return strv_from_array(words);
}

char **container_words(const Container *container, const char *withheld, const char *const *command)
{
    const char *engine_spawner =
        container->engine->keeps_records ? container->owner->engine_spawner->socket : ENTER_NOTHING;
    return enter_words(container, engine_spawner, withheld, command);
}

char **container_words_elsewhere(const Container *container, const char *withheld,
                                 const char *const *command)
{
    return enter_words(container, ENTER_NOTHING, withheld, command);
}

/* In a file, since anyone can read a command line, and some values are secret. */
static char *save_environment(Containers *containers, char *const *variables, const char *cwd,
                              GError **error)
{
    g_autoptr(GString) texts = g_string_append_c(g_string_new(cwd), '\0');
    connection_append_texts(texts, variables);
    char *path = arena_printf(containers->arena, "%s/environment.%u", containers->session->scratch,
                              ++containers->saved_count);
    return g_file_set_contents(path, texts->str, (gssize)texts->len, error) ? path : NULL;
}

char **containers_interactive_words(Containers *containers, const Environment *environment,
                                    const char *cwd, char *const *command, GError **error)
{
    const Container *container = containers_get(containers, cell_image(environment->cell));
    if (!container)
        return g_strdupv((char **)command);
    const char *saved = save_environment(containers, environment->env, cwd, error);
    if (!saved)
        return NULL;
    g_auto(GStrv) engine = own_engine_words(container, true);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, engine);
    strv_add(words, "resume", saved, NULL);
    g_ptr_array_add(words, g_strdup_printf("%u", geteuid()));
    g_ptr_array_add(words, g_strdup_printf("%u", getegid()));
    strv_add_all(words, command);
    return strv_from_array(words);
}
