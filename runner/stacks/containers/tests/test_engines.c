#include "base/strv.h"
#include "runner/stacks/containers/engines.h"
#include "runner/stacks/containers/variables.h"
#include "tests/support/suite_text.h"

static const struct {
    const char *program;
    ImageForm form;
    unsigned user;
    const char *device;
    const char *part;
    const char *end;
    gid_t other_group;
} runs[] = {
    { "/bin/podman", IMAGE_NAMED, 7, "nvidia", "--device=nvidia.com/gpu=all", "--own I" },
    { "/bin/podman", IMAGE_NAMED, 7, "/dev/dri", "--device=/dev/dri", "--entrypoint=/e --own I" },
    { "/bin/podman", IMAGE_FOLDER, 7, NULL, "--user=0:0", "--own --rootfs I:O" },
    { "/bin/docker", IMAGE_NAMED, 7, "nvidia", "--gpus=all", "--entrypoint=/e --own I" },
    { "/bin/podman", IMAGE_NAMED, 7, NULL, "run.oci.keep_original_groups=1", "--own I" },
    { "/bin/docker", IMAGE_NAMED, 7, "amd", "--user=7:8 --group-add=9", "--own I", 9 },
    { "/bin/apptainer", IMAGE_FILE, 7, "amd", "--pwd=/ --mount", "--own I /e" },
    { "/bin/docker", IMAGE_NAMED, 7, NULL, "run --user=7:8 --rm --pull=never --pid=host", "I" },
    { "/bin/apptainer", IMAGE_FILE, 7, "nvidia", "--pwd=/ --nv", "--own I /e" },
    { "/bin/singularity", IMAGE_FOLDER, 0, "/dev/dri", "--no-privs --mount", "--own I /e" },
    { "/bin/apptainer", IMAGE_FILE, 7, NULL,
      "--mount=type=bind,\"source=/a,\"\"b\",destination=/c d,readonly", "I /e" },
};

START_TEST(test_words)
{
    g_autoptr(GArray) mounts = g_array_new(FALSE, FALSE, sizeof(Mount));
    g_array_append_vals(mounts, &((Mount){ "/a,\"b", "/c d", true }), 1);
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
    g_array_append_vals(groups, &runs[_i].other_group, runs[_i].other_group > 0);
    EngineRun run = { .program = runs[_i].program,
                      .form = runs[_i].form,
                      .image = "I",
                      .mounts = mounts,
                      .devices = (char *const *)WORDS(runs[_i].device),
                      .options = (char *const *)WORDS("--own"),
                      .user = runs[_i].user,
                      .group = 8,
                      .groups = groups };
    g_auto(GStrv) words = engine_words(engine_of_program(run.program), &run, "/e");
    g_autofree char *line = g_strjoinv(" ", words);
    ck_assert_str_eq(words[0], run.program);
    assert_holds(line, runs[_i].part);
    ck_assert_msg(g_str_has_suffix(line, runs[_i].end), "%s", line);
}
END_TEST

static const struct {
    const char *text;
    Mount want; /* without a source: refused */
} mounts[] = {
    { "/a", { "/a", "/a" } },
    { "/a:ro", { "/a", "/a", true } },
    { "data:/b:rw", { "data", "/b" } },
    { "/a:/b:ro", { "/a", "/b", true } },
    { "/a:b" },
    { "/a:/b:z" },
    { ":/b" },
    { ":ro" },
};

START_TEST(test_mounts)
{
    g_autofree char *text = g_strdup(mounts[_i].text);
    const Mount *want = &mounts[_i].want;
    Mount got;
    ck_assert_int_eq(mount_parse(text, &got), want->source != NULL);
    if (!want->source)
        return;
    ck_assert_str_eq(got.source, want->source);
    ck_assert_str_eq(got.target, want->target);
    ck_assert_int_eq(got.read_only, want->read_only);
}
END_TEST

static const struct {
    const char *host, *image, *want;
} variables[] = {
    { "CUDA_VISIBLE_DEVICES=1", NULL, "CUDA_VISIBLE_DEVICES=1" },
    { "GPU_DEVICE_ORDINAL=1", "GPU_DEVICE_ORDINAL=0,1", "GPU_DEVICE_ORDINAL=1" },
    { "CUDA_VISIBLE_DEVICES=", NULL, "CUDA_VISIBLE_DEVICES=" },
    { "CUDA_VISIBLE_DEVICES=1", "CUDA_VISIBLE_DEVICES=0,1", "CUDA_VISIBLE_DEVICES=1" },
    { "PATH=bin:/host", "PATH=/image", "PATH=/image" },
    { "LD_LIBRARY_PATH=/work/lib", NULL, "" },
    { "CUDA_HOME=/opt/cuda", NULL, "" },
    { "DATA=/work/data", NULL, "DATA=/work/data" },
    { "DATA=/work", NULL, "DATA=/work" },
    { "DATA=/workshop", NULL, "" },
    { "CC=icx", NULL, "" },
    { "TERM=dumb", "TERM=xterm", "TERM=dumb" },
    { "MODE=host", "MODE=image", "MODE=image" },
};

START_TEST(test_variables)
{
    g_auto(GStrv) got = variables_for_image((char *const *)WORDS(variables[_i].host),
                                            (char *const *)WORDS(variables[_i].image),
                                            (char *const *)WORDS("/work"));
    g_autofree char *line = g_strjoinv(" ", got);
    ck_assert_str_eq(line, variables[_i].want);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_words, runs);
    ADD_TABLE_TEST(tests, test_mounts, mounts);
    ADD_TABLE_TEST(tests, test_variables, variables);
}
