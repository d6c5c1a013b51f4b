#include "runner/mpi/user_options.h"

#include "base/strv.h"
#include "base/text.h"
#include "runner/mpi/placement_words.h"

#include <string.h>

#define MCA_PREFIX "OMPI_MCA_"

/* `of` is a family's kind or an mpi.name, or NULL for any. The names are globs: of an option with
 * one dash, or of a variable. */
static const struct {
    const char *of;
    Topic topic;
    const char *const *names;
} spellings[] = {
    { NULL, TOPIC_MAPPING, WORDS("-map-by", "-mapby") },
    { NULL, TOPIC_BINDING, WORDS("-bind-to*", "-bindto", "-cpu-set", "-rankfile") },
    { NULL, TOPIC_RANKS, WORDS("-n", "-np") },
    { NULL, TOPIC_FOLDER, WORDS("-wdir", "-wd", "-gwdir", "-chdir") },
    { NULL, TOPIC_TOPOLOGY, WORDS("HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_THISSYSTEM") },
    { "openmpi", TOPIC_MAPPING,
      WORDS("-bycore", "-bynode", "-byslot", "-ppr", "-rankfile", "-rf", "-cpus-per-*",
            "*_MCA_rmaps_*_mapping_policy", "*_MCA_mapby") },
    { "openmpi", TOPIC_BINDING,
      WORDS("-cpu-list", "-rf", "-cpus-per-*", "*_MCA_hwloc_*_binding_policy", "*_MCA_bindto",
            "*_MCA_hwloc_*_cpu_list", "*_MCA_hwloc_base_cpu_set", "*_MCA_rmaps_rank_file_path") },
    { "openmpi", TOPIC_ORDER, WORDS("-rank-by", "*_MCA_rmaps_*_ranking_policy") },
    { "openmpi", TOPIC_OVERSUBSCRIBING,
      WORDS("-oversubscribe", "-nooversubscribe", "*_MCA_rmaps_base_no_oversubscribe") },
    { "openmpi", TOPIC_RANKS, WORDS("-c") },
    { "openmpi", TOPIC_HOSTS, WORDS("-H", "-host", "-hostfile", "-machinefile") },
    { "openmpi", TOPIC_TOPOLOGY, WORDS("*_MCA_hwloc_*_topo_file") },
    { "openmpi", TOPIC_OUTPUT,
      WORDS("-output", "-output-filename", "-output-directory", "-tag-output", "-timestamp-output",
            "-merge-stderr-to-stdout", "-xml") },
    { "mpich", TOPIC_MAPPING, WORDS("HYDRA_MAPPING") },
    { "mpich", TOPIC_BINDING, WORDS("-binding", "HYDRA_BINDING") },
    { "mpich", TOPIC_RANKS_PER_HOST, WORDS("-ppn", "-perhost", "-grr", "-rr") },
    { "mpich", TOPIC_HOSTS,
      WORDS("-host", "-hosts", "-hostlist", "-f", "-hostfile", "-machinefile", "-machine",
            "HYDRA_HOST_FILE") },
    { "mpich", TOPIC_REMOTE_SHELL,
      WORDS("-launcher", "-bootstrap", "HYDRA_LAUNCHER", "*HYDRA_BOOTSTRAP") },
    { "mpich", TOPIC_INTERFACE, WORDS("-iface", "*HYDRA_IFACE") },
    { "mpich", TOPIC_OUTPUT,
      WORDS("-l", "-prepend-rank", "-prepend-pattern", "-outfile*", "-errfile*") },
    { "intelmpi", TOPIC_BINDING | TOPIC_PINNING,
      WORDS("-bind*", "-cpu-bind", "I_MPI_PIN", "I_MPI_PIN_DOMAIN", "I_MPI_PIN_PROCESSOR_LIST",
            "I_MPI_PIN_CELL") },
    { "intelmpi", TOPIC_MAPPING, WORDS("I_MPI_PIN_ORDER") },
    { "mvapich", TOPIC_BINDING | TOPIC_PINNING,
      WORDS("MV?_ENABLE_AFFINITY", "MV?_CPU_MAPPING", "MV?_CPU_BIND*") },
};

/* On any other topic, rankgrid gives way unless the placement states it. */
static const Topic gives_way = TOPIC_MAPPING | TOPIC_BINDING | TOPIC_ORDER | TOPIC_OVERSUBSCRIBING;

static const struct {
    Topic topic;
    const char *source;
} sources[] = {
    { TOPIC_MAPPING | TOPIC_RANKS_PER_HOST, "the placement's 'map_by'" },
    { TOPIC_BINDING, "the placement's 'bind_to'" },
    { TOPIC_OVERSUBSCRIBING, "the placement's 'oversubscribe'" },
    { TOPIC_RANKS, "the cell's ranks" },
    { TOPIC_HOSTS | TOPIC_REMOTE_SHELL, "the cell's hosts" },
    { TOPIC_INTERFACE, "'remote.interface'" },
    { TOPIC_TOPOLOGY, "the placement's cores" },
};

/* An option with its value, or a variable. */
typedef struct {
    char *name;  /* an option's has one dash. That of `--mca` or `-x` is the variable's */
    char *value; /* may be empty */
    char *text;  /* as it was written */
    Topic topics;
    guint first, count; /* its words; none for a variable of the environment */
    bool is_export;
} Option;

struct UserOptions {
    const MpiFamily *family;
    const StackSurvey *stack;
    GPtrArray *options;
};

static void option_free(Option *option)
{
    g_free(option->name);
    g_free(option->value);
    g_free(option->text);
    g_free(option);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Option, option_free)

static Topic topics_of(const UserOptions *user, const Option *option)
{
    Topic topics = TOPIC_NONE;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        const char *of = spellings[i].of;
        if (of && !g_str_equal(of, user->family->kind) && !g_str_equal(of, user->stack->name) &&
            g_strcmp0(of, user->family->derived_from) != 0)
            continue;
        for (const char *const *name = spellings[i].names; *name; name++)
            if (g_pattern_match_simple(*name, option->name))
                topics |= spellings[i].topic;
    }
    if (!(topics & TOPIC_MAPPING))
        return topics;
    /* Open MPI's mapping takes modifiers, and `:oversubscribe` is commonly set by itself. */
    if (g_ascii_strcasecmp(option->value, ":oversubscribe") == 0 && *option->name != '-')
        return TOPIC_NONE;
    g_autofree char *value = g_ascii_strdown(option->value, -1);
    return strstr(value, "nooversubscribe") ? topics | TOPIC_OVERSUBSCRIBING : topics;
}

static Option *option_new(const char *assignment)
{
    Option *option = g_new0(Option, 1);
    const char *sign = strchr(assignment, '=');
    option->name = g_strndup(assignment, strcspn(assignment, "="));
    option->value = g_strdup(sign ? sign + 1 : "");
    return option;
}

static Option *read_variable(const UserOptions *user, const char *assignment)
{
    Option *option = option_new(assignment);
    option->text = g_strdup(assignment);
    option->topics = topics_of(user, option);
    return option;
}

/* `words` has at least one, which begins with a dash, and ends with NULL. */
static Option *read_option(const UserOptions *user, char **words)
{
    Option *option = option_new(words[0] + g_str_has_prefix(words[0], "--"));
    bool is_parameter = g_str_has_suffix(option->name, "mca");
    bool is_export = g_strv_contains(WORDS("-x", "-env", "-genv"), option->name);
    option->count = 1;
    if ((is_parameter || is_export) && words[1]) {
        bool joined = strchr(words[1], '='), has_own_word = !g_str_equal(option->name, "-x");
        g_autofree char *assignment = g_strconcat(is_parameter ? MCA_PREFIX : "", words[1], NULL);
        option_free(option);
        option = option_new(assignment);
        option->count = !joined && has_own_word && words[2] ? 3 : 2;
        option->is_export = is_export && (joined || option->count == 3);
    } else if (!strchr(words[0], '=') && words[1] && *words[1] != '-') {
        text_set(&option->value, words[option->count++]);
    }
    if (option->count == 3)
        text_set(&option->value, words[2]);
    g_autofree const char **own = g_new0(const char *, option->count + 1);
    memcpy(own, words, option->count * sizeof *own);
    option->text = shell_join(own);
    option->topics = topics_of(user, option);
    return option;
}

static GPtrArray *read_options(const UserOptions *user, const GPtrArray *words, guint first)
{
    GPtrArray *options = g_ptr_array_new_with_free_func((GDestroyNotify)option_free);
    g_autofree char **vector = g_new0(char *, words->len + 1);
    for (guint i = 0; i < words->len; i++)
        vector[i] = words->pdata[i];
    for (guint i = first; i < words->len; i++) {
        if (*vector[i] != '-')
            continue;
        Option *option = read_option(user, vector + i);
        option->first = i;
        i += option->count - 1;
        g_ptr_array_add(options, option);
    }
    return options;
}

UserOptions *user_options_new(const MpiFamily *family, const StackSurvey *stack,
                              const GPtrArray *words, const GPtrArray *variables)
{
    UserOptions *user = g_new(UserOptions, 1);
    *user = (UserOptions){ family, stack };
    user->options = read_options(user, words, 0);
    for (guint i = 0; i < variables->len; i++)
        g_ptr_array_add(user->options, read_variable(user, variables->pdata[i]));
    return user;
}

void user_options_free(UserOptions *user)
{
    g_ptr_array_unref(user->options);
    g_free(user);
}

const char *user_options_find(const UserOptions *user, Topic topics)
{
    for (guint i = 0; i < user->options->len; i++) {
        const Option *option = user->options->pdata[i];
        if (option->topics & topics)
            return option->text;
    }
    return NULL;
}

static bool turns_off(const Option *option)
{
    return g_strv_contains(WORDS("none", "off", "no", "disable"), option->value) ||
           (g_str_equal(option->value, "0") &&
            (g_str_has_suffix(option->name, "_PIN") || g_str_has_suffix(option->name, "AFFINITY")));
}

bool user_options_bind(const UserOptions *user)
{
    for (guint i = 0; i < user->options->len; i++) {
        const Option *option = user->options->pdata[i];
        g_autofree char *value = g_ascii_strdown(option->value, -1);
        bool implies_binding = *option->name == '-' || strstr(value, "pe=");
        if (option->topics & TOPIC_BINDING ? !turns_off(option)
                                           : (option->topics & TOPIC_MAPPING) && implies_binding)
            return true;
    }
    return false;
}

char **user_options_exports(const UserOptions *user)
{
    GPtrArray *exports = g_ptr_array_new();
    for (guint i = 0; i < user->options->len; i++) {
        const Option *option = user->options->pdata[i];
        if (option->is_export)
            g_ptr_array_add(exports, g_strconcat(option->name, "=", option->value, NULL));
    }
    return strv_from_array(exports);
}

static bool agree(const Option *one, const Option *other)
{
    if (one->topics & other->topics & TOPIC_BINDING && turns_off(one) && turns_off(other))
        return true;
    /* This switch says only that ranks are bound, and not how. */
    if (g_str_equal(one->name, "I_MPI_PIN") || g_str_equal(other->name, "I_MPI_PIN"))
        return turns_off(one) == turns_off(other);
    /* Two flags without values, such as --oversubscribe and its opposite, differ by name. */
    return g_str_equal(one->value, other->value) &&
           (*one->value || g_str_equal(one->name, other->name));
}

static void refuse(const Option *own, const Option *theirs, GError **error)
{
    const char *source = "this launch";
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (sources[i].topic & own->topics)
            source = sources[i].source;
    g_set_error(error, PLACEMENT_ERROR, PLACEMENT_ERROR_INVALID,
                "the suite gives the launcher '%s', which conflicts with '%s' for %s", theirs->text,
                own->text, source);
}

typedef enum { KEEP, DROP, REFUSE } Settlement;

static Settlement settle(const Option *own, const Option *theirs, Topic stated)
{
    bool same_name = g_str_equal(own->name, theirs->name);
    Topic shared = own->topics & theirs->topics;
    if (!same_name && !shared)
        return KEEP;
    /* Some launchers refuse an option that is given twice. */
    if (agree(own, theirs))
        return own->count && theirs->count && *theirs->name == *own->name ? DROP : KEEP;
    if (shared & gives_way)
        return shared & stated ? REFUSE : DROP;
    if (shared & TOPIC_TOPOLOGY)
        return REFUSE;
    /* This one serves the launcher alone, and the ranks are given the suite's. */
    if (g_str_equal(own->name, HWLOC_COMPONENTS))
        return KEEP;
    /* Any option wins over a variable by itself. */
    if (!own->count)
        return same_name && !theirs->count ? DROP : KEEP;
    return REFUSE;
}

static Settlement settle_all(const UserOptions *user, const Option *own, Topic stated,
                             GError **error)
{
    Settlement result = KEEP;
    for (guint i = 0; i < user->options->len; i++) {
        const Option *theirs = user->options->pdata[i];
        Settlement settlement = settle(own, theirs, stated);
        if (settlement == REFUSE) {
            refuse(own, theirs, error);
            return REFUSE;
        }
        result = MAX(result, settlement);
    }
    return result;
}

bool user_options_prevail(const UserOptions *user, Topic stated, GPtrArray *words, guint first,
                          GPtrArray *settings, GError **error)
{
    g_autoptr(GPtrArray) options = read_options(user, words, first);
    for (guint i = options->len; i-- > 0;) {
        const Option *own = options->pdata[i];
        Settlement settlement = settle_all(user, own, stated, error);
        if (settlement == REFUSE)
            return false;
        if (settlement == DROP)
            g_ptr_array_remove_range(words, own->first, own->count);
    }
    for (guint i = settings ? settings->len : 0; i-- > 0;) {
        g_autoptr(Option) own = read_variable(user, settings->pdata[i]);
        Settlement settlement = settle_all(user, own, stated, error);
        if (settlement == REFUSE)
            return false;
        if (settlement == DROP)
            g_ptr_array_remove_index(settings, i);
    }
    return true;
}

bool user_options_mention(const UserOptions *user, const char *name)
{
    for (guint i = 0; i < user->options->len; i++)
        if (g_str_equal(((const Option *)user->options->pdata[i])->name, name))
            return true;
    return false;
}

GPtrArray *user_options_overridden(const UserOptions *user, char *const *inherited,
                                   const GPtrArray *words, guint first, const GPtrArray *settings)
{
    g_autoptr(GPtrArray) options = read_options(user, words, first);
    for (guint i = 0; i < settings->len; i++)
        g_ptr_array_add(options, read_variable(user, settings->pdata[i]));
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (; *inherited; inherited++) {
        g_autoptr(Option) theirs = read_variable(user, *inherited);
        /* A scheduler sets the remote shell, not the user. */
        if (theirs->topics & TOPIC_REMOTE_SHELL || user_options_mention(user, theirs->name))
            continue;
        for (guint i = 0; i < options->len; i++) {
            const Option *own = options->pdata[i];
            bool meets = own->topics & theirs->topics || g_str_equal(own->name, theirs->name);
            if (!meets || agree(own, theirs) || g_str_equal(own->name, HWLOC_COMPONENTS))
                continue;
            g_ptr_array_add(sentences,
                            g_strdup_printf("the inherited %s is overridden in some cells; to have "
                                            "it take effect, put it into the suite's 'env'",
                                            theirs->name));
            break;
        }
    }
    return sentences;
}
