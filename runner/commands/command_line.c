#include "base/files.h"
#include "base/secrets.h"
#include "base/strv.h"
#include "matrix/yaml/scalar.h"
#include "results/verdict.h"
#include "runner/commands/commands.h"

#include <stdio.h>
#include <string.h>

enum { MOST_JOBS = 65536 };

int command_fail(int status, const GError *error)
{
    fflush(stdout);
    g_autofree char *message = secrets_masked(error->message);
    fprintf(stderr, "rankgrid: %s\n", message);
    return status;
}

int command_end_output(int status)
{
    g_autoptr(GError) error = NULL;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    files_fail(&error, "write", "the standard output");
    return command_fail(STATUS_INCOMPLETE, error);
}

bool command_read_count(const char *text, const char *flag, const char *what, unsigned least,
                        unsigned most, unsigned *count, GError **error)
{
    long number = *count;
    if (text && !scalar_parse_integer(text, least, most, &number))
        return fail_at(error, (Position){ flag }, "expected %s from %u to %u, found '%s'", what,
                       least, most, text);
    *count = (unsigned)number;
    return true;
}

bool command_read_jobs(const char *text, unsigned *jobs, GError **error)
{
    return command_read_count(text, "-j", "a number of cores", 1, MOST_JOBS, jobs, error);
}

static GStrv flags_of(const Syntax *syntax)
{
    GPtrArray *flags = g_ptr_array_new_with_free_func(g_free);
    for (const GOptionEntry *const *list = syntax->options; list && *list; list++) {
        for (const GOptionEntry *entry = *list; entry->long_name; entry++) {
            g_ptr_array_add(flags, g_strconcat("--", entry->long_name, NULL));
            if (entry->short_name)
                g_ptr_array_add(flags, g_strdup_printf("-%c", entry->short_name));
        }
    }
    strv_add(flags, "--help", NULL);
    return strv_from_array(flags);
}

static void suggest_flag(char **argv, const Syntax *syntax, GError **error)
{
    g_auto(GStrv) flags = flags_of(syntax);
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++) {
        g_autofree char *flag = g_strndup(*word, strcspn(*word, "="));
        if (flag[0] != '-' || strv_has(flags, flag))
            continue;
        g_clear_error(error);
        fail_unknown(error, (Position){ argv[0] }, "option", flag, (const char *const *)flags);
        return;
    }
}

/* GLib does not take "-j4", which everyone types. */
static char **split_job_count(char **argv)
{
    GPtrArray *words = g_ptr_array_new();
    bool in_options = true;
    for (; *argv; argv++) {
        in_options &= !g_str_equal(*argv, "--");
        bool joined = in_options && g_str_has_prefix(*argv, "-j") && g_ascii_isdigit((*argv)[2]);
        g_ptr_array_add(words, joined ? g_strconcat("--jobs=", *argv + 2, NULL) : g_strdup(*argv));
    }
    return strv_from_array(words);
}

static char **take_operands(char **words)
{
    char **operands = g_new0(char *, g_strv_length(words) + 1), **next = operands;
    bool separated = false;
    for (words++; *words; words++) {
        if (!separated && g_str_equal(*words, "--"))
            separated = true;
        else
            *next++ = g_strdup(*words);
    }
    return operands;
}

char **command_parse_line(char **argv, const Syntax *syntax)
{
    g_autofree char *name = g_strconcat("rankgrid ", argv[0], NULL);
    g_autofree char *example = g_strdup_printf("Example:\n  %s\n", syntax->example);
    g_set_prgname(name);
    g_autoptr(GOptionContext) data = g_option_context_new(syntax->usage);
    g_option_context_set_summary(data, syntax->summary);
    g_option_context_set_description(data, example);
    for (const GOptionEntry *const *list = syntax->options; list && *list; list++)
        g_option_context_add_main_entries(data, *list, NULL);

    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = split_job_count(argv);
    if (!g_option_context_parse_strv(data, &words, &error)) {
        if (error->code == G_OPTION_ERROR_UNKNOWN_OPTION)
            suggest_flag(words, syntax, &error);
        command_fail(STATUS_USAGE, error);
        return NULL;
    }
    g_auto(GStrv) operands = take_operands(words);
    guint count = g_strv_length(operands);
    if (count >= syntax->least_operands && count <= syntax->most_operands)
        return g_steal_pointer(&operands);
    g_auto(GStrv) flags = flags_of(syntax);
    if (count > syntax->most_operands)
        fprintf(stderr, "rankgrid: '%s' is one argument too many%s\n",
                operands[syntax->most_operands],
                strv_has(flags, "-k") ? "; to choose cells by name, use -k" : "");
    fprintf(stderr, "usage: %s [OPTION...] %s\n", name, syntax->usage);
    return NULL;
}
