#include "runner/evidence/printed_frames.h"

#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "helpers/unwinder/names.h"
#include "runner/evidence/backtrace.h"
#include "runner/evidence/report.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_FRAMES = 12, INNER_FRAMES = 5, USERS_FRAMES = 4 };

static bool has_users_frame(const Backtrace *backtrace, size_t count)
{
    for (size_t depth = 0; depth < MIN(count, backtrace->len); depth++)
        if (frame_is_users(&backtrace->items[depth]))
            return true;
    return false;
}

static void omit_frame(Backtrace *backtrace, size_t depth)
{
    Frame *frame = &backtrace->items[depth];
    Backtrace omitted = { 0 };
    *LIST_ADD(omitted) = *frame;
    fields_clear(&backtrace_type, &omitted);
    memmove(frame, frame + 1, (--backtrace->len - depth) * sizeof *frame);
    frame[-1].omitted++;
}

void printed_frames_add(Backtrace *backtrace, const char *function, const char *path,
                        const char *line, const char *module)
{
    if (backtrace->len >= MAX_FRAMES && has_users_frame(backtrace, MAX_FRAMES - USERS_FRAMES + 1))
        return;
    if (backtrace->len >= MAX_FRAMES)
        omit_frame(backtrace, INNER_FRAMES);
    Frame *frame = LIST_ADD(*backtrace);
    if (*function && !g_str_equal(function, "???") && !g_str_equal(function, "<null>") &&
        !strstr(function, "<unknown module>")) {
        g_autofree char *name = readable_signature(function);
        frame->function = g_utf8_make_valid(name, -1);
    }
    if (*line) {
        frame->file = g_utf8_make_valid(file_name_of(path), -1);
        frame->line = (int)strtol(line, NULL, 10);
        frame->path = g_utf8_make_valid(path, -1);
    }
    if (*module)
        frame->module = g_utf8_make_valid(file_name_of(module), -1);
}

/* glibc names most files after their function. */
static bool is_libc_function(const char *function, const char *file)
{
    g_autofree char *name = g_strndup(function, strcspn(function, "@"));
    g_autofree char *ending = g_strconcat(name, ".c", NULL);
    if (!*name || !g_str_has_suffix(file, ending))
        return false;
    /* Programs in this field have a step.c or an advance.c of their own. */
    return !g_str_equal(name, "step") && !g_str_equal(name, "advance") && dlsym(RTLD_NEXT, name);
}

const char *printed_frame_module(const char *function, const char *path, const char *module)
{
    /* clang-format off */
    static const char *const libc_folders[] = {
        "csu/", "debug/", "dlfcn/", "elf/", "libio/", "malloc/", "nptl/", "posix/", "stdio-common/",
        "stdlib/", "string/", NULL
    };
    static const char *const libc_files[] = {
        "dl-", "rtld", "vfprintf", "printf_", "fileops.c", "genops.c", "_itoa.c", "allocatestack.c",
        "pthread_", "libc-start.c", "libc_start_", "msort.c", NULL
    };
    /* clang-format on */
    const char *file = file_name_of(path);
    if (strstr(path, "libsanitizer/") || strstr(path, "compiler-rt/"))
        return "libasan";
    if (g_str_has_prefix(file, "vg_replace_"))
        return "vgpreload";
    bool is_reserved = *path && (g_str_has_prefix(function, "_IO_") ||
                                 (g_str_has_prefix(function, "__") && !strstr(function, "_MOD_")));
    bool in_libc = strstr(path, "sysdeps/") || has_any_prefix(path, libc_folders) ||
                   has_any_prefix(path, libc_files) || g_str_has_suffix(file, ".S") ||
                   is_reserved || (file == path && is_libc_function(function, file));
    return in_libc && !*module ? "libc.so" : module;
}

/* Noise. helpers/observer/checkers.c has valgrind suppress the same, where it can. */

static bool is_leak(const Finding *finding)
{
    return g_str_equal(finding->kind, "lsan") || strstr(finding->summary, ": Leaked ") ||
           strstr(finding->summary, " lost in loss record");
}

/* No frame of the user's lies inside the call. In a thread of MPI's own there is no call. */
static bool is_inside(const Backtrace *backtrace, const char *const *calls)
{
    size_t caller;
    g_autofree char *call = backtrace_api_call(backtrace, &caller);
    if (call)
        return has_any_prefix(call, calls) && !has_users_frame(backtrace, caller);
    bool is_thread = backtrace_has_function(backtrace, "start_thread");
    return is_thread && !has_users_frame(backtrace, backtrace->len);
}

bool finding_is_noise(const Finding *finding)
{
    static const char *const start_and_end[] = { "MPI_Init", "MPI_Finalize", "MPI_Session_", NULL };
    static const char *const without_data[] = { MPI_CALLS_WITHOUT_DATA, NULL };
    const Backtrace *backtrace = &finding->backtrace;
    if (!g_str_equal(finding->kind, "valgrind"))
        return false;
    if (strstr(finding->summary, " in loss record"))
        return !strstr(finding->summary, "definitely lost") || is_inside(backtrace, start_and_end);
    if (strstr(finding->summary, "Syscall param msync") ||
        (strstr(finding->summary, "Syscall param") && strstr(finding->summary, "uninitialised")))
        return is_inside(backtrace, without_data) ||
               backtrace_has_function(backtrace, "mca_btl_tcp_send_blocking");
    return strstr(finding->summary, "Invalid read") && backtrace_has_function(backtrace, "is_dst");
}

int finding_weight(const Finding *finding)
{
    const Frame *frame = backtrace_blame(&finding->backtrace);
    bool has_line = (frame_is_users(frame) && frame->file) || g_str_equal(finding->kind, "ubsan");
    /* The calls that fail after a kernel's fault may have lines where the kernel has none. */
    if (finding_is_gpu_checkers(finding))
        has_line = finding->kernel || finding->thread;
    return 2 * has_line + !is_leak(finding);
}

void finding_clear(Finding *finding)
{
    g_free(finding->kind);
    g_free(finding->summary);
    g_free(finding->kernel);
    g_free(finding->thread);
    g_free(finding->detail);
    fields_clear(&backtrace_type, &finding->backtrace);
    *finding = (Finding){ 0 };
}
