#include "runner/stacks/containers/engines.h"

#include "base/strv.h"
#include "runner/gpu/vendor.h"

#include <string.h>
#include <sys/types.h>

/* All three engines read a mount as a line of CSV. */
static void append_field(GString *line, const char *key, const char *path)
{
    bool quoted = strpbrk(path, ",\"\n") != NULL;
    g_string_append_printf(line, ",%s%s=", quoted ? "\"" : "", key);
    for (; *path; path++) {
        if (*path == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *path);
    }
    g_string_append(line, quoted ? "\"" : "");
}

static void add_mounts(const EngineRun *run, GPtrArray *words)
{
    for (guint i = 0; i < run->mounts->len; i++) {
        const Mount *mount = &g_array_index(run->mounts, Mount, i);
        GString *word = g_string_new("--mount=type=bind");
        append_field(word, "source", mount->source);
        append_field(word, "destination", mount->target);
        g_string_append(word, mount->read_only ? ",readonly" : "");
        g_ptr_array_add(words, g_string_free(word, FALSE));
    }
}

/* What podman has taken over from Docker's command line. */
static void add_docker_like(const EngineRun *run, const char *entry, bool is_podman,
                            GPtrArray *words)
{
    strv_add(words, "--rm", "--pull=never", "--pid=host", "--ipc=host", "--uts=host",
             "--network=host", "--pids-limit=-1", "--log-driver=none",
             "--security-opt=label=disable", NULL);
    if (run->interactive)
        strv_add(words, "--interactive", run->terminal ? "--tty" : NULL, NULL);
    for (char *const *device = run->devices; *device; device++) {
        const GpuVendor *vendor = gpu_vendor_by_name(*device);
        if (vendor)
            strv_add(words, is_podman ? vendor->podman_option : vendor->docker_option, NULL);
        else
            g_ptr_array_add(words, g_strconcat("--device=", *device, NULL));
    }
    add_mounts(run, words);
    g_ptr_array_add(words, g_strconcat("--entrypoint=", entry, NULL));
    strv_add_all(words, run->options);
}

static void add_podman_words(const EngineRun *run, const char *entry, GPtrArray *words)
{
    /* Root in the container is whoever runs podman. Its default limits may lie above the host's. */
    strv_add(words, "run", "--user=0:0", "--ulimit=host", NULL);
    /* Devices and folders may be open to a group. --group-add=keep-groups means the same, but would
     * forbid a suite's --group-add. */
    strv_add(words, "--annotation=run.oci.keep_original_groups=1", NULL);
    /* With the host's IPC namespace it mounts the host's folder, without asking if there is one. */
    if (!run->host_has_mqueue)
        strv_add(words, "--tmpfs=/dev/mqueue", NULL);
    add_docker_like(run, entry, true, words);
    if (run->form == IMAGE_FOLDER)
        strv_add(words, "--rootfs", NULL);
    /* Under an overlay, the folder stays as it is. */
    g_ptr_array_add(words, g_strconcat(run->image, run->form == IMAGE_FOLDER ? ":O" : "", NULL));
}

static void add_docker_words(const EngineRun *run, const char *entry, GPtrArray *words)
{
    strv_add(words, "run", NULL);
    g_ptr_array_add(words, g_strdup_printf("--user=%u:%u", run->user, run->group));
    for (guint i = 0; i < run->groups->len; i++)
        g_ptr_array_add(words,
                        g_strdup_printf("--group-add=%u", g_array_index(run->groups, gid_t, i)));
    add_docker_like(run, entry, false, words);
    strv_add(words, run->image, NULL);
}

/* Apptainer shares /dev and all the namespaces that matter unless it is told otherwise. */
static void add_apptainer_words(const EngineRun *run, const char *entry, GPtrArray *words)
{
    strv_add(words, "--quiet", "exec", "--cleanenv", "--no-home", "--no-mount=cwd", "--pwd=/",
             run->user == 0 ? "--no-privs" : NULL, NULL);
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        if (strv_has(run->devices, (*vendor)->name))
            strv_add(words, (*vendor)->apptainer_option, NULL);
    add_mounts(run, words);
    strv_add_all(words, run->options);
    strv_add(words, run->image, entry, NULL);
}

const Engine *const engines[] = {
    &(const Engine){ "apptainer", "singularity", IMAGE_FILE | IMAGE_FOLDER, false,
                     add_apptainer_words },
    &(const Engine){ "podman", NULL, IMAGE_NAMED | IMAGE_FOLDER, true, add_podman_words },
    &(const Engine){ "docker", NULL, IMAGE_NAMED, true, add_docker_words },
    NULL,
};

const Engine *engine_of_program(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    for (const Engine *const *engine = engines; *engine; engine++)
        if (g_str_equal(name, (*engine)->name) || g_strcmp0(name, (*engine)->other_name) == 0)
            return *engine;
    return NULL;
}

char **engine_words(const Engine *engine, const EngineRun *run, const char *entry)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add(words, run->program, NULL);
    engine->add_words(run, entry, words);
    return strv_from_array(words);
}

bool mount_parse(char *text, Mount *mount)
{
    *mount = (Mount){ text, text, g_str_has_suffix(text, ":ro") };
    if (mount->read_only || g_str_has_suffix(text, ":rw"))
        *strrchr(text, ':') = '\0';
    char *colon = strchr(text, ':');
    if (colon) {
        *colon = '\0';
        mount->target = colon + 1;
    }
    return *text && (!colon || (mount->target[0] == '/' && !strchr(mount->target, ':')));
}
