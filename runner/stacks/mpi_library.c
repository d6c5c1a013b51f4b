#include "runner/stacks/mpi_library.h"

#include "runner/builds/fingerprint.h"
#include "runner/devices/strv.h"

#include <stdio.h>
#include <unistd.h>

/* Both calls are allowed before MPI_Init, so this needs no launcher. */
static const char source[] =
    "#define _GNU_SOURCE\n"
    "#include <dlfcn.h>\n"
    "#include <mpi.h>\n"
    "#include <stdio.h>\n"
    "int main(void)\n"
    "{\n"
    "    static char identity[1 << 16];\n"
    "    Dl_info library = { 0 };\n"
    "    int major = 0, minor = 0;\n"
    "    MPI_Get_version(&major, &minor);\n"
    "    dladdr(dlsym(RTLD_NEXT, \"PMPI_Init\"), &library);\n"
    "    printf(\"%d.%d\\n%s\\n\", major, minor, library.dli_fname ? library.dli_fname : \"\");\n"
    "#if MPI_VERSION >= 3\n"
    "    MPI_Get_library_version(identity, &major);\n"
    "#endif\n"
    "    return puts(identity) < 0;\n"
    "}\n";

static char *being_built(const char *program)
{
    return g_strdup_printf("%s.%s.%d", program, g_get_host_name(), getpid());
}

void mpi_library_build_probe(Probing *probing, int slot, char *const *compiler)
{
    g_autoptr(GChecksum) sum = fingerprint_new();
    fingerprint_add_text(sum, source);
    fingerprint_add_text(sum, probing->value->name);
    fingerprint_add_command(sum, compiler, probing->setting);
    g_autofree char *dir = session_cache(probing->stacks->session, "probes");
    const char *program =
        arena_printf(probing->arena, "%s/mpi-%.16s", dir, g_checksum_get_string(sum));
    probing->notes[slot] = program;
    if (access(program, X_OK) == 0)
        return;

    g_autofree char *source_path =
        g_build_filename(probing->stacks->session->scratch, "mpi_library.c", NULL);
    g_file_set_contents(source_path, source, -1, NULL);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (; *compiler; compiler++)
        g_ptr_array_add(words, g_strdup(*compiler));
    g_autofree char *output = being_built(program);
    launcher_add(words, source_path, "-o", output, "-ldl", NULL);
    g_auto(GStrv) argv = strv_from_array(words);
    probing_start(probing, slot, argv);
}

void mpi_library_run_probe(Probing *probing, int slot)
{
    const char *program = probing->notes[slot];
    const Errand *build = probing->errands[slot];
    if (!program || (build && !errand_succeeded(build)))
        return;
    g_autofree char *output = being_built(program);
    if (build)
        rename(output, program);
    probing_start(probing, slot, (char *const[]){ (char *)program, NULL });
}

const char *mpi_library_read(Probing *probing, int slot, MpiLibrary *library)
{
    const Errand *errand = probing->errands[slot];
    if (!errand)
        return "the stack has no compiler with which to ask its library";
    char **lines = arena_own(probing->arena, g_strsplit(errand->out->str, "\n", 3),
                             (GDestroyNotify)g_strfreev);
    if (errand_succeeded(errand) && g_strv_length(lines) == 3) {
        *library = (MpiLibrary){ lines[0], lines[1], lines[2] };
        return NULL;
    }
    /* It may have been built against a library that has since been replaced. */
    unlink(probing->notes[slot]);
    return arena_own(probing->arena, errand_describe_failure(errand), g_free);
}
