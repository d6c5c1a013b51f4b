#include "common/options.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_WIDTH = 80, HELP_INDENT = 6 };

typedef struct {
    char text[400];
} Names;

static Names join_choices(const Option *option)
{
    Names names = { "" };
    for (int i = 0; option->choices[i]; i++) {
        size_t used = strlen(names.text);
        snprintf(names.text + used, sizeof names.text - used, "%s%s", i ? ", " : "",
                 option->choices[i]);
    }
    return names;
}

static void print_wrapped(const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        if (length > HELP_WIDTH - HELP_INDENT)
            length = (size_t)((const char *)memrchr(text, ' ', HELP_WIDTH - HELP_INDENT) - text);
        printf("%*s%.*s\n", HELP_INDENT, "", (int)length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_help(const Usage *usage)
{
    printf("Usage: %s [OPTION]...\n%s\n\n", program_invocation_short_name, usage->summary);
    for (int i = 0; i < usage->option_count; i++) {
        const Option *option = &usage->options[i];
        const char *value = option->choice ? "NAME" : option->subset ? "NAME,..." : option->value;
        printf("  --%s%s%s\n", option->name, value ? " " : "", value ? value : "");
        print_wrapped(option->help);
        if (option->choices)
            print_wrapped(join_choices(option).text);
    }
    puts("\nExit status: 0 passed, 1 a wrong result or a failed call, 2 bad input, 77 skipped.");
}

static int find_choice(const Option *option, const char *source, const char *word, size_t length,
                       Problem *problem)
{
    for (int i = 0; option->choices[i]; i++)
        if (strlen(option->choices[i]) == length && strncmp(option->choices[i], word, length) == 0)
            return i;
    problem_set(problem, STATUS_USAGE, "%s: '%.*s' is not one of %s", source, (int)length, word,
                join_choices(option).text);
    return 0;
}

static unsigned read_subset(const Option *option, const char *source, const char *list,
                            Problem *problem)
{
    unsigned subset = 0;
    do {
        size_t length = strcspn(list, ",");
        subset |= 1U << find_choice(option, source, list, length, problem);
        list += length;
    } while (*list++ == ',');
    return subset;
}

static double read_number(const Option *option, const char *source, const char *text,
                          Problem *problem)
{
    char *end = NULL;
    double number = strtod(text, &end);
    /* OMP_NUM_THREADS may be a list, whose first entry is the outermost level. */
    bool ended = *end == '\0' || (*end == ',' && strcmp(source, "OMP_NUM_THREADS") == 0);
    bool in_range = number >= option->least && number <= option->most;
    if (end != text && ended && in_range && (!option->integer || number == floor(number)))
        return number;
    problem_set(problem, STATUS_USAGE, "%s: '%s' is not a %s from %.10g to %.10g", source, text,
                option->integer ? "whole number" : "number", option->least, option->most);
    return 0;
}

static void store(const Option *option, const char *source, const char *text, Problem *problem)
{
    if (option->text)
        *option->text = text;
    else if (option->integer)
        *option->integer = (int)read_number(option, source, text, problem);
    else if (option->number)
        *option->number = read_number(option, source, text, problem);
    else if (option->choice)
        *option->choice = find_choice(option, source, text, strlen(text), problem);
    else
        *option->subset = read_subset(option, source, text, problem);
}

static bool names_option(const char *word, const Option *option)
{
    size_t length = strlen(option->name);
    return strncmp(word, "--", 2) == 0 && strncmp(word + 2, option->name, length) == 0 &&
           (word[2 + length] == '\0' || word[2 + length] == '=');
}

/* Reads the option at words[0], and returns how many words it took. */
static int read_option(const Option *option, char **words, int word_count, Problem *problem)
{
    char source[64];
    snprintf(source, sizeof source, "--%s", option->name);
    const char *equals = strchr(words[0], '=');
    if (option->flag && equals) {
        problem_set(problem, STATUS_USAGE, "%s takes no value", source);
    } else if (option->flag) {
        *option->flag = true;
    } else if (equals) {
        store(option, source, equals + 1, problem);
    } else if (word_count < 2) {
        problem_set(problem, STATUS_USAGE, "%s needs a value", source);
    } else {
        store(option, source, words[1], problem);
        return 2;
    }
    return 1;
}

static void read_variable(const Option *option, int argc, char **argv, Problem *problem)
{
    const char *text = option->variable ? getenv(option->variable) : NULL;
    for (int i = 1; i < argc; i++)
        if (names_option(argv[i], option))
            return;
    if (text && *text)
        store(option, option->variable, text, problem);
}

bool options_parse(const Usage *usage, int argc, char **argv, Problem *problem)
{
    const Option *end = usage->options + usage->option_count;
    for (int i = 1; i < argc && problem->status == STATUS_PASS;) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(usage);
            return false;
        }
        const Option *option = usage->options;
        while (option < end && !names_option(argv[i], option))
            option++;
        if (option == end)
            problem_set(problem, STATUS_USAGE, "unknown option '%s'; see --help", argv[i]);
        else
            i += read_option(option, argv + i, argc - i, problem);
    }
    for (const Option *option = usage->options; option < end; option++)
        read_variable(option, argc, argv, problem);
    return problem->status == STATUS_PASS;
}

Option option_device(int *device)
{
    return (Option){ "device",
                     "N",
                     "The device, from 0. Default: $RANKGRID_DEVICE, or 0.",
                     "RANKGRID_DEVICE",
                     .integer = device,
                     .most = 4095 };
}

Option option_threads(int *threads)
{
    return (Option){ "threads",
                     "N",
                     "Threads in each rank. Default: $OMP_NUM_THREADS, or 1.",
                     "OMP_NUM_THREADS",
                     .integer = threads,
                     .least = 1,
                     .most = 1024 };
}
