#include "base/strv.h"
#include "helpers/image_probe/mpi_installs.h"
#include "runner/schedulers/scheduler.h"
#include "runner/stacks/mpi_commands.h"
#include "runner/stacks/mpi_wrappers.h"

#include <stdlib.h>
#include <string.h>

/* The slots of the probes. That of the library first holds its compiler. */
enum { LAUNCHER_VERSION, LIBRARY, INVENTORY, DESCRIPTION };

/* Prints the standard's version, the library's path and its own description, a line each. Both
 * calls are allowed before MPI_Init, so it needs no launcher. */
static const char library_probe_source[] =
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

typedef struct {
    const char *standard_version;
    const char *path; /* "" if it is linked statically */
    const char *identity;
} MpiLibrary;

static char **discover(const Session *session)
{
    g_autoptr(GPtrArray) installs = mpi_installs_find(session->environment);
    char **names = g_new0(char *, installs->len + 1);
    for (guint i = 0; i < installs->len; i++)
        names[i] = g_strdup(((const MpiInstall *)installs->pdata[i])->name);
    return names;
}

static bool check(const Suite *suite G_GNUC_UNUSED, const Value *value, Stack *stack G_GNUC_UNUSED,
                  GError **error)
{
    const Node *kind = value->mpi.kind;
    g_autofree const char **kinds = mpi_family_kinds();
    return !kind || mpi_family_by_kind(kind->text) ||
           fail_unknown(error, kind->position, "kind of launcher", kind->text, kinds);
}

/* Takes the word; NULL gives NULL. */
static char **one_word(Probing *probing, char *word)
{
    char **words = word ? g_new0(char *, 2) : NULL;
    if (words)
        words[0] = word;
    return arena_own(probing->arena, words, (GDestroyNotify)g_strfreev);
}

static char **find_sibling(Probing *probing, const char *program, const char *name)
{
    return one_word(probing, probing_find_file(probing, WORDS("sibling", program, name)));
}

static char **launcher_by_name(Probing *probing, GError **error)
{
    g_auto(GStrv) installs = probing_find_files(probing, WORDS("mpis"));
    char *const *chosen = probing_choose(probing, installs);
    if (chosen)
        return one_word(probing, g_strdup(chosen[1]));
    g_autofree char *others = probing_list_names(installs);
    if (!installs[0])
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT, "no MPI is here; " MPI_INSTALL_HINT);
    else
        g_set_error(error, MATRIX_ERROR, MATRIX_ERROR_ABSENT,
                    "no MPI of this name is here (found: %s); give its 'launcher'", others);
    return NULL;
}

static char **find_launcher(Probing *probing, char *const *compiler, GError **error)
{
    if (probing->value->mpi.launcher)
        return probing_resolve(probing, probing->value->mpi.launcher, error);
    char **beside = compiler ? find_sibling(probing, compiler[0], "mpiexec") : NULL;
    if (beside)
        return beside;
    g_auto(GStrv) dirs = probing_program_dirs(probing);
    g_autofree char *search = g_strjoinv(":", dirs);
    char **entered = one_word(probing, probing_find_file(probing, WORDS("launcher", search)));
    if (entered || !probing_must_provide(probing, "mpiexec or mpirun", "launcher", error))
        return entered ? entered : launcher_by_name(probing, error);
    return NULL;
}

static void build_library_probe(Probing *probing, char *const *compiler)
{
    /* Not in the scratch folder, since /tmp may be mounted noexec. */
    g_autofree char *cache = session_cache(probing->context->session, "probes");
    g_autofree char *unique = g_uuid_string_random();
    probing->work_dir = g_build_filename(cache, unique, NULL);
    g_autofree char *program = g_build_filename(probing->work_dir, "mpi_library", NULL);
    g_autofree char *source = g_strconcat(program, ".c", NULL);
    /* If these fail, the compiler says that the source is missing. */
    g_mkdir_with_parents(probing->work_dir, 0700);
    g_file_set_contents(source, library_probe_source, -1, NULL);

    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    strv_add_all(words, compiler);
    strv_add(words, source, "-ldl", "-o", program, NULL);
    g_auto(GStrv) argv = strv_from_array(words);
    g_autofree char *typed = shell_join((const char *const *)compiler);
    g_autofree char *title = g_strconcat(typed, " mpi_library.c -ldl", NULL);
    probing_start(probing, LIBRARY, (SubprocessSpec){ argv, .title = title });
}

/* The suite's own, or else the stack's wrapper, or for `none` the plain compiler. One that is
 * missing holds back only what asks for it. */
static void find_other_compilers(Probing *probing)
{
    const Value *value = probing->value;
    const struct {
        const char *key, *wrapper, *plain;
        const Command *given;
    } languages[] = {
        { "cxx_compiler", "mpicxx", "c++", value->mpi.cxx_compiler },
        { "fortran_compiler", "mpifort", "gfortran", value->mpi.fortran_compiler },
    };
    const MpiCommands *commands = probing->stack->commands;
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++) {
        const char *fact = arena_printf(probing->arena, "mpi.%s", languages[i].key);
        const char *name = commands ? languages[i].wrapper : languages[i].plain;
        g_autoptr(GError) failure = NULL;
        Fact declared;
        if (!languages[i].given && facts_lookup(value->facts, fact, &declared, NULL))
            continue;
        char **words = languages[i].given ? probing_resolve(probing, languages[i].given, &failure)
                       : commands
                           ? one_word(probing, g_strdup(mpi_commands_program(commands, name)))
                           : one_word(probing, probing_find_file(probing, WORDS("program", name)));
        if (words)
            probing_set_words(value, fact, words);
        else if (failure && !g_error_matches(failure, MATRIX_ERROR, MATRIX_ERROR_ABSENT))
            probe_mark_error(value, failure);
        else
            facts_set_missing(value->facts, fact, ABSENT,
                              failure
                                  ? failure->message
                                  : arena_printf(probing->arena, "mpi=%s has no %s; give its '%s'",
                                                 value->name, name, languages[i].key));
    }
}

static void probe_launcher(Probing *probing)
{
    Value *value = probing->value;
    g_autoptr(GError) failure = NULL;
    char **compiler =
        value->mpi.compiler ? probing_resolve(probing, value->mpi.compiler, &failure) : NULL;
    char **launcher = failure ? NULL : find_launcher(probing, compiler, &failure);
    if (!launcher) {
        probe_mark_error(probing->value, failure);
        return;
    }
    probing->stack->launcher_words = launcher;
    probing_set_words(probing->value, "mpi.launcher", launcher);
    /* Only the program is run: its own arguments may belong after --version, or before. */
    if (!value->mpi.kind || !g_str_equal(value->mpi.kind->text, family_generic.kind))
        probing_start(probing, LAUNCHER_VERSION,
                      (SubprocessSpec){ (char *const[]){ launcher[0], "--version", NULL } });

    if (!compiler)
        compiler = find_sibling(probing, launcher[0], "mpicc");
    if (!compiler && !value->image)
        compiler =
            one_word(probing, mpi_wrappers_make(probing->context->session, launcher[0], &failure));
    if (compiler) {
        probing_set_words(probing->value, "mpi.compiler", compiler);
        build_library_probe(probing, compiler);
    } else {
        facts_set_missing(value->facts, "mpi.compiler", ABSENT,
                          failure ? failure->message : NO_MPICC);
    }
    probing->stack->commands = mpi_commands_find(probing, compiler);
    find_other_compilers(probing);
}

/* So that one build can serve `none` and the stacks alike. */
static void find_plain_compiler(Probing *probing)
{
    Value *value = probing->value;
    g_autoptr(GError) failure = NULL;
    facts_set(value->facts, "mpi.name", value->name);
    /* Not CC, which may well be an mpicc. */
    char **compiler = value->mpi.compiler
                          ? probing_resolve(probing, value->mpi.compiler, &failure)
                          : one_word(probing, probing_find_file(probing, WORDS("program", "cc")));
    if (failure)
        probe_mark_error(value, failure);
    else if (compiler)
        probing_set_words(value, "mpi.compiler", compiler);
    else
        facts_set_missing(value->facts, "mpi.compiler", ABSENT,
                          "there is no cc on PATH; give mpi=none its 'compiler'");
}

static char *program_beside(const Probing *probing, const char *neighbour, const char *name)
{
    g_autofree char *real = neighbour ? probing_find_file(probing, WORDS("real", neighbour)) : NULL;
    g_autofree char *dir = real ? g_path_get_dirname(real) : NULL;
    g_autofree char *path = dir ? g_build_filename(dir, name, NULL) : NULL;
    return path ? probing_find_file(probing, WORDS("program", path)) : NULL;
}

static void start_beside(Probing *probing, int slot, const char *const *command)
{
    g_auto(GStrv) argv = g_strdupv((char **)command);
    char *program = program_beside(probing, probing->stack->launcher_words[0], command[0]);
    if (!program)
        program =
            program_beside(probing, facts_text(probing->value->facts, "mpi.compiler"), command[0]);
    if (!program)
        return;
    g_free(argv[0]);
    argv[0] = program;
    probing_start(probing, slot, (SubprocessSpec){ argv });
}

static void recognise_launcher(Probing *probing)
{
    Stack *stack = probing->stack;
    const Subprocess *probe = probing->subprocesses[LAUNCHER_VERSION];
    const char *output =
        probe ? arena_printf(probing->arena, "%s%s", probe->out->str, probe->err->str) : "";
    stack->survey = (StackSurvey){ .identity = output, .version = "", .inventory = "" };
    stack->survey.untuned =
        !g_strcmp0(g_environ_getenv(probing->environment->env, "RANKGRID_TUNING"), "off");
    stack->survey.in_allocation = scheduler_of_job(probing->context->session->environment) != NULL;
    stack->family = mpi_family_recognise(output, &stack->survey.name);
    const Node *kind = probing->value->mpi.kind;
    if (kind && g_strcmp0(kind->text, stack->family->derived_from) != 0)
        stack->family = mpi_family_by_kind(kind->text);

    /* A launcher of its own kind need not know --version, but it must not crash or hang. */
    if (probe && (probe->timed_out || ending_exit(&probe->ending) < 0 ||
                  strstr(output, "error while loading shared libraries"))) {
        probe_mark_failed(probing->value, probe);
        return;
    }
    if (probing->subprocesses[LIBRARY] && subprocess_succeeded(probing->subprocesses[LIBRARY])) {
        g_autofree char *program = g_build_filename(probing->work_dir, "mpi_library", NULL);
        probing_start(probing, LIBRARY, (SubprocessSpec){ (char *const[]){ program, NULL } });
    } else if (stack->family->description_command) {
        start_beside(probing, DESCRIPTION, stack->family->description_command);
    }
    if (stack->family->inventory_command && suite_axis(probing->context->suite, "transport"))
        start_beside(probing, INVENTORY, stack->family->inventory_command);
}

/* The library has the last word, unless it is plainly not the launcher's: the cell is labelled by
 * its launcher, and the proofs then show what really ran. */
static bool belongs_to_launcher(const char *library_name, const char *launcher_name)
{
    return g_str_equal(launcher_name, "unknown") ||
           mpi_family_of_library(launcher_name) == mpi_family_of_library(library_name);
}

/* Returns NULL, or why the library is not known. The texts belong to the suite. */
static const char *read_library(Probing *probing, MpiLibrary *library)
{
    const Subprocess *subprocess = probing->subprocesses[LIBRARY];
    if (!subprocess)
        return "the stack has no compiler with which to ask its library";
    char **lines = arena_own(probing->arena, g_strsplit(subprocess->out->str, "\n", 3),
                             (GDestroyNotify)g_strfreev);
    if (subprocess_succeeded(subprocess) && g_strv_length(lines) == 3) {
        *library = (MpiLibrary){ lines[0], lines[1], lines[2] };
        return NULL;
    }
    return arena_own(probing->arena, subprocess_describe_failure(subprocess), g_free);
}

static void read_identity(Probing *probing)
{
    FactSet *facts = probing->value->facts;
    StackSurvey *survey = &probing->stack->survey;
    MpiLibrary library = { "", "", "" };
    const char *failure = read_library(probing, &library);
    if (!failure)
        facts_set_version(facts, "mpi.standard_version", library.standard_version);
    else if (!facts_text(facts, "mpi.standard_version"))
        facts_set_missing(facts, "mpi.standard_version",
                          probing->subprocesses[LIBRARY] ? BROKEN : ABSENT, failure);

    const Subprocess *description = probing->subprocesses[DESCRIPTION];
    if (description && subprocess_succeeded(description))
        library.identity = description->out->str;
    const char *library_name = mpi_library_name(library.identity);
    if (library_name && belongs_to_launcher(library_name, survey->name)) {
        survey->name = library_name;
        survey->identity =
            arena_printf(probing->arena, "%s\n%s", library.identity, survey->identity);
        probing->stack->library_path = *library.path ? library.path : NULL;
        if (*library.path)
            facts_set(facts, "mpi.library", library.path);
    }
    /* What the suite declares stands only where the stack does not say. */
    bool identified = !g_str_equal(survey->name, "unknown");
    const Subprocess *probe = probing->subprocesses[LAUNCHER_VERSION];
    if (identified || !facts_text(facts, "mpi.name"))
        facts_set(facts, "mpi.name", survey->name);
    if (identified || !facts_text(facts, "mpi.version"))
        facts_set_version(facts, "mpi.version",
                          identified || (probe && subprocess_succeeded(probe)) ? survey->identity
                                                                               : "");
    survey->version = facts_text(facts, "mpi.version") ? facts_text(facts, "mpi.version") : "";
}

static bool has_rdma_device(void)
{
    g_autoptr(GDir) devices = g_dir_open("/sys/class/infiniband", 0, NULL);
    return devices && g_dir_read_name(devices);
}

static void read_transports(Probing *probing)
{
    Stack *stack = probing->stack;
    const Subprocess *inventory = probing->subprocesses[INVENTORY];
    if (inventory && !subprocess_succeeded(inventory)) {
        probe_mark_failed(probing->value, inventory);
        return;
    }
    if (inventory)
        stack->survey.inventory = arena_strdup(probing->arena, inventory->out->str);
    stack->survey.has_rdma = has_rdma_device();
    if (!suite_axis(probing->context->suite, "transport"))
        return;

    GPtrArray *offered = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *name = mpi_transports; name[1]; name++) {
        g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
        if (g_hash_table_contains(probing->value->mpi.transports, *name) ||
            !stack->family->transport(&stack->survey, *name, settings))
            strv_add(offered, *name, NULL);
    }
    g_auto(GStrv) names = strv_from_array(offered);
    facts_set_list(probing->value->facts, "mpi.transports", (const char *const *)names);
}

const Provider provider_mpi = {
    .axis = "mpi",
    .discover = discover,
    .check = check,
    .steps = { probe_launcher, recognise_launcher, read_identity, read_transports },
    .steps_for_none = { find_plain_compiler, find_other_compilers },
};
