#include "runner/evidence/backtrace.h"

#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "runner/evidence/python_frames.h"
#include "runner/gpu/vendor.h"

/* clang-format off */
static const char *const runtime_modules[] = {
    "libc.so", "libc-2", "libm.so", "libm-2", "libmvec", "libpthread", "libdl.so", "librt.so",
    "ld-linux", "ld-2", "[vdso]", "linux-vdso", "libstdc++", "libc++", "libgcc_s", "libgfortran",
    "libgomp", "libomp", "libiomp", "libasan", "liblsan", "libtsan", "libubsan", "libclang_rt",
    "vgpreload", OBSERVER_NAME, NULL
};

static const char *const api_modules[] = {
    "libmpi", "libopen_mpi", "libopen-pal", "libopen-rte", "mca_", "libmca_", "libpmi", "libevent", "libhwloc",
    "libucp.", "libucs.", "libuct", "libucm.", "libpsm", "libibverbs", "libOpenCL",
    "libpocl", "libLLVM", "libclang-cpp", "liboclgrind", "libRusticlOpenCL", "libMesaOpenCL",
    "libintelocl", "libigdrcl", "libamdocl", "libhsa-runtime", NULL
};

/* In a static program, or a sanitizer's report, only the name tells. */
static const char *const runtime_functions[] = {
    "abort", "raise", "gsignal", "kill", "pthread_kill", "_start", "start_thread", "clone", "clone3",
    "sleep", "usleep", "nanosleep", "clock_nanosleep", "pause", "malloc", "calloc", "realloc",
    "free", "malloc_printerr", "operator new", "operator new[]", "operator delete",
    "operator delete[]", NULL
};

static const char *const runtime_prefixes[] = {
    "__libc_", "__pthread_", "__assert", "__interceptor_", "__asan", "__lsan", "__tsan", "__ubsan",
    "__sanitizer", "__gnu_cxx::", "__cxa", "std::", "_gfortran_", "_int_", "MPI_", "MPIR_", "MPID",
    "MPII_", "ompi_", "opal_", NULL
};
/* clang-format on */

static const char *const system_sources[] = { "/usr/include/", "/usr/lib/gcc/", NULL };

static bool is_api_module(const char *module)
{
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        if (has_any_prefix(module, (*vendor)->libraries))
            return true;
    return has_any_prefix(module, api_modules) || is_libfabric(module);
}

/* Whether name is the prefix and then a capital, like clFinish and unlike close. */
static bool is_camel_call(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) && g_ascii_isupper(name[strlen(prefix)]);
}

static bool is_api_call(const char *name)
{
    for (const GpuVendor *const *vendor = gpu_vendors; *vendor; vendor++)
        for (const char *const *prefix = (*vendor)->call_prefixes; *prefix; prefix++)
            if (is_camel_call(name, *prefix))
                return true;
    return is_camel_call(name, "MPI_") || is_camel_call(name, "cl");
}

/* Fortran's entry points are mpi_barrier_, pmpi_barrier__, mpi_barrier_f08_, ompi_barrier_f... */
static char *fortran_mpi_call(const char *function)
{
    static const char *const suffixes[] = { "_f08ts", "_f08", "_f" };
    g_autofree char *name = g_ascii_strdown(function, -1);
    char *call = name + (name[0] == 'p' || name[0] == 'o');
    if (!g_str_has_prefix(call, "mpi_"))
        return NULL;
    call += strlen("mpi_");
    while (g_str_has_suffix(call, "_"))
        call[strlen(call) - 1] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (g_str_has_suffix(call, suffixes[i]))
            call[strlen(call) - strlen(suffixes[i])] = '\0';
    }
    call[0] = g_ascii_toupper(call[0]);
    return g_strconcat("MPI_", call, NULL);
}

static char *api_call_of(const Frame *frame)
{
    static const char *const bindings[] = { "libmpi_mpifh", "libmpi_usempi", "libmpichfort",
                                            "libmpifort", NULL };
    const char *function = text_or_empty(frame->function), *module = text_or_empty(frame->module);
    if (has_any_prefix(module, bindings))
        return fortran_mpi_call(function);
    /* A GPU's runtime is often linked into the program, but without line numbers. */
    bool in_library = is_api_module(module) || !frame->file;
    return in_library && is_api_call(function) ? g_strdup(function) : NULL;
}

static bool is_python_library(const char *path)
{
    return g_str_has_prefix(path, "<frozen ") ||
           (g_str_has_suffix(path, ".py") && strstr(path, "/lib/python")) ||
           (g_str_has_suffix(path, ".pyx") && strstr(path, "mpi4py/"));
}

static bool frame_is_runtime(const Frame *frame)
{
    /* Its functions may well be named like libc's. */
    if (g_str_has_suffix(text_or_empty(frame->path), ".py"))
        return is_python_library(frame->path);
    const char *function = text_or_empty(frame->function);
    return has_any_prefix(text_or_empty(frame->module), runtime_modules) ||
           g_strv_contains(runtime_functions, function) ||
           has_any_prefix(function, runtime_prefixes) ||
           has_any_prefix(text_or_empty(frame->path), system_sources) ||
           is_python_library(text_or_empty(frame->path)) || frame_is_mpi4py(frame);
}

bool frame_is_users(const Frame *frame)
{
    if (!frame || is_api_module(text_or_empty(frame->module)) || frame_is_runtime(frame))
        return false;
    g_autofree char *call = api_call_of(frame);
    return !call && (*text_or_empty(frame->module) || *text_or_empty(frame->function));
}

char *frame_text(const Frame *frame)
{
    const char *function = text_or_empty(frame->function), *module = text_or_empty(frame->module);
    if (!*function && !*module && frame->file)
        return g_strdup_printf("%s:%d", frame->file, frame->line);
    if (!*function)
        return g_strconcat(module, *module ? "+" : "", text_or_empty(frame->offset), NULL);
    if (frame->file)
        return g_strdup_printf("%s (%s:%d)", function, frame->file, frame->line);
    if (!*module || g_str_equal(module, OBSERVER_NAME))
        return g_strdup(function);
    return g_strdup_printf("%s (%s)", function, module);
}

char *frame_name(const Frame *frame)
{
    if (*text_or_empty(frame->function))
        return g_strdup(frame->function);
    const char *module = text_or_empty(frame->module), *version = strstr(module, ".so");
    return g_strndup(module, version ? (size_t)(version - module) : strlen(module));
}

static bool is_users_source(const Frame *frame)
{
    return frame->file && frame_is_users(frame);
}

static bool is_not_runtime(const Frame *frame)
{
    return *text_or_empty(frame->module) && !frame_is_runtime(frame);
}

static bool is_assertion(const Frame *frame)
{
    return frame->asserts;
}

const Frame *backtrace_blame(const Backtrace *backtrace)
{
    static bool (*const preferences[])(const Frame *) = { is_assertion, is_users_source,
                                                          frame_is_users, is_not_runtime };
    for (size_t i = 0; i < G_N_ELEMENTS(preferences); i++) {
        FOR_EACH (frame, *backtrace)
            if (preferences[i](frame))
                return frame;
    }
    return backtrace->len > 0 ? backtrace->items : NULL;
}

char *backtrace_api_call(const Backtrace *backtrace, size_t *caller)
{
    size_t depth = backtrace->len;
    char *call = NULL;
    while (depth > 0 && !(call = api_call_of(&backtrace->items[depth - 1])))
        depth--;
    if (caller)
        *caller = depth;
    return call;
}

static bool frame_is_function(const Frame *frame, const char *name)
{
    const char *function = text_or_empty(frame->function);
    for (const char *part = function; part; part = strstr(part, "::")) {
        part += part == function ? strspn(part, ":") : strlen("::");
        /* A template matches without its arguments, and a Fortran name without its underscore. */
        const char *rest = g_str_has_prefix(part, name) ? part + strlen(name) : NULL;
        if (rest && (!*rest || g_str_equal(rest, "_") || (*rest == '<' && !strstr(rest, ">::"))))
            return true;
    }
    g_autofree char *call = api_call_of(frame);
    return g_strcmp0(call, name) == 0;
}

bool backtrace_has_function(const Backtrace *backtrace, const char *name)
{
    FOR_EACH (frame, *backtrace)
        if (*name && frame_is_function(frame, name))
            return true;
    return false;
}

static bool frame_equal(const Frame *one, const Frame *other)
{
    return g_strcmp0(one->offset, other->offset) == 0 &&
           g_strcmp0(one->module, other->module) == 0 &&
           g_strcmp0(one->function, other->function) == 0 &&
           g_strcmp0(one->path, other->path) == 0 && one->line == other->line &&
           one->repeats == other->repeats && one->cycle == other->cycle &&
           one->omitted == other->omitted;
}

bool backtrace_equal(const Backtrace *one, const Backtrace *other)
{
    bool equal = one->len == other->len;
    for (size_t depth = 0; equal && depth < one->len; depth++)
        equal = frame_equal(&one->items[depth], &other->items[depth]);
    return equal;
}

void backtrace_append(GString *text, const Backtrace *backtrace, const char *indent)
{
    FOR_EACH (frame, *backtrace) {
        g_autofree char *described = frame_text(frame);
        g_string_append_printf(text, "%s#%td %s", indent, frame - backtrace->items, described);
        if (frame->cycle == 1)
            g_string_append_printf(text, " [%d times]", frame->repeats);
        else if (frame->cycle > 1)
            g_string_append_printf(text, " [this and the next %d, %d times]", frame->cycle - 1,
                                   frame->repeats);
        if (frame->omitted > 0)
            g_string_append_printf(text, "\n%s... %d frames", indent, frame->omitted);
        g_string_append_c(text, '\n');
    }
}

void backtrace_append_place(GString *text, const Backtrace *backtrace, bool name_call)
{
    const Frame *frame = backtrace_blame(backtrace);
    if (!frame)
        return;
    size_t caller;
    g_autofree char *call = backtrace_api_call(backtrace, &caller);
    g_autofree char *place = frame_text(frame);
    if (name_call && call && frame >= backtrace->items + caller)
        g_string_append_printf(text, " in %s from %s", call, place);
    else
        g_string_append_printf(text, " in %s", place);
}
