/* Stands in for dlsym. A program finds the functions that it would find without the observer, and
 * those of a GPU come with their hooks. */
#include "helpers/observer/gpu.h"
#include "helpers/observer/symbol_names.h"

#include <dlfcn.h>

/* What dlsym would give if the observer exported no hook of that name. */
static void *look_past_observer(void *handle, const char *name, const void *caller)
{
    void *symbol = next_dlsym()(handle, name);
    if (symbol && library_of(symbol) != library_of(&observer))
        return symbol;
    if (symbol && (symbol = next_dlsym()(RTLD_NEXT, name)))
        return symbol;
    /* RTLD_DEFAULT also takes in what was opened together with the caller. */
    const char *library = handle == RTLD_DEFAULT ? library_of(caller) : "";
    void *own = *library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (own) {
        symbol = next_dlsym()(own, name);
        dlclose(own);
    }
    /* This fails, and leaves the message for dlerror. */
    if (!symbol && handle == RTLD_DEFAULT)
        next_dlsym()(RTLD_NEXT, name);
    return symbol;
}

static void *look_up_gpu_call(void *handle, const char *name)
{
    const void *caller = __builtin_return_address(0);
    void *symbol = look_past_observer(handle, name, caller);
    return symbol ? gpu_hook_lookup(name, symbol, caller) : NULL;
}

static bool finds_wrapper(void *handle, const char *name)
{
    bool may_be_wrapped = after(name, "MPI_") || after(name, "PMPI_") || after(name, "ompi_") ||
                          after(name, "ucp_") || after(name, "ucm_") || is_call_of(name, "cl");
    void *symbol = may_be_wrapped ? next_dlsym()(handle, name) : NULL;
    return symbol && library_of(symbol) == library_of(&observer);
}

/* A program may ask whether it has an MPI or an OpenCL, or whether that has some newer function. */
static void *look_up_wrapper(void *handle, const char *name)
{
    const void *caller = __builtin_return_address(0);
    return look_past_observer(handle, name, caller) ? next_dlsym()(handle, name) : NULL;
}

DlsymFunction *choose_dlsym(void *handle, const char *name) __attribute__((used));
DlsymFunction *choose_dlsym(void *handle, const char *name)
{
    if (!name || handle == RTLD_NEXT)
        return next_dlsym();
    /* OpenCL's wrappers do not see a queue that is made through such a pointer. */
    if (handle != RTLD_DEFAULT && after(name, "clCreateCommandQueue") && observer.has_devices)
        note_event("opencl-unwatched");
    if (gpu_wants_lookup(handle, name))
        return look_up_gpu_call;
    return finds_wrapper(handle, name) ? look_up_wrapper : next_dlsym();
}

/* RTLD_NEXT and RTLD_DEFAULT depend on who calls, which dlsym reads from its return address. So it
 * has to be reached by a jump, and C cannot promise one. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 4\n"
        "dlsym:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "endbr64\n"
        "sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "call choose_dlsym\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#else
        "hint 34\n" /* bti c */
        "stp x29, x30, [sp, -32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        ".cfi_offset 29, -32\n"
        ".cfi_offset 30, -24\n"
        "stp x0, x1, [sp, 16]\n"
        "bl choose_dlsym\n"
        "mov x16, x0\n"
        "ldp x0, x1, [sp, 16]\n"
        "ldp x29, x30, [sp], 32\n"
        ".cfi_adjust_cfa_offset -32\n"
        ".cfi_restore 29\n"
        ".cfi_restore 30\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size dlsym, .-dlsym\n"
        ".popsection\n");
/* clang-format on */
