/* Reading a finished result: its text, and the frames in it. */
#include "runner/evidence/evidence.h"
#include "runner/evidence/frames.h"
#include "runner/evidence/json.h"

enum { MAX_RANKS_SHOWN = 8, MAX_THREADS_SHOWN = 8 };

static bool is_culprit(const json_t *result, const json_t *record)
{
    size_t i;
    const json_t *culprit;
    json_array_foreach (json_object_get(result, "culprits"), i, culprit) {
        if (json_integer_value(culprit) == number_of(record, "rank"))
            return true;
    }
    return false;
}

static bool any_has_function(const json_t *holders, const char *function)
{
    size_t i;
    const json_t *holder;
    json_array_foreach (holders, i, holder) {
        if (stack_has_function(json_object_get(holder, "stack"), function))
            return true;
    }
    return false;
}

bool evidence_has_frame(const json_t *result, const char *function)
{
    size_t i;
    const json_t *record;
    json_array_foreach (json_object_get(result, "ranks"), i, record) {
        if ((stack_has_function(json_object_get(record, "stack"), function) ||
             any_has_function(json_object_get(record, "findings"), function)) &&
            (json_object_get(result, "hang") || is_culprit(result, record)))
            return true;
    }
    return false;
}

static void append_stack(GString *text, const json_t *holder)
{
    g_autofree char *lines = stack_text(json_object_get(holder, "stack"), "    ");
    g_string_append(text, lines);
}

static void append_event(GString *text, const json_t *record)
{
    const char *signal = text_of(record, *text_of(record, "signal") ? "signal" : "handled_signal");
    if (*signal)
        g_string_append_printf(text, "  %s%s%s\n", signal,
                               *text_of(record, "address") ? " at address " : "",
                               text_of(record, "address"));
    else if (json_object_get(record, "abort"))
        g_string_append_printf(text, "  MPI_Abort with code %d\n", (int)number_of(record, "abort"));
    else
        return;
    append_stack(text, record);
    const json_t *threads = json_object_get(record, "threads");
    for (size_t i = 0; i < MIN(json_array_size(threads), MAX_THREADS_SHOWN); i++) {
        const json_t *thread = json_array_get(threads, i);
        g_string_append_printf(text, "  thread %d%s%s\n", (int)number_of(thread, "tid"),
                               *text_of(thread, "name") ? ", " : "", text_of(thread, "name"));
        append_stack(text, thread);
    }
    if (json_array_size(threads) > MAX_THREADS_SHOWN)
        g_string_append_printf(text, "  %zu more threads\n",
                               json_array_size(threads) - MAX_THREADS_SHOWN);
}

static void append_details(GString *text, const json_t *record)
{
    size_t i;
    const json_t *item;
    append_event(text, record);
    json_array_foreach (json_object_get(record, "findings"), i, item) {
        g_string_append_printf(text, "  %s\n", text_of(item, "summary"));
        append_stack(text, item);
    }
    json_array_foreach (json_object_get(record, "errors"), i, item)
        g_string_append_printf(text, "  %s returned %s\n", text_of(item, "call"),
                               text_of(item, "name"));
    if (*text_of(record, "last_output"))
        g_string_append_printf(text, "  last output: %s\n", text_of(record, "last_output"));
    if (*text_of(record, "core"))
        g_string_append_printf(text, "  core: %s\n", text_of(record, "core"));
    json_array_foreach (json_object_get(record, "missing"), i, item)
        g_string_append_printf(text, "  no %s\n", json_string_value(item));
}

/* Returns how many ranks it had something to say about. */
static int append_ranks(GString *text, const json_t *result, bool culprits, int room)
{
    int count = 0;
    size_t i;
    const json_t *record;
    json_array_foreach (json_object_get(result, "ranks"), i, record) {
        if (is_culprit(result, record) != culprits)
            continue;
        g_autoptr(GString) details = g_string_new(NULL);
        append_details(details, record);
        if (details->len > 0 && count++ < room)
            g_string_append_printf(text, "rank %d:\n%s", (int)number_of(record, "rank"),
                                   details->str);
    }
    return count;
}

char *evidence_text(const json_t *result)
{
    GString *text = g_string_new(text_of(json_object_get(result, "hang"), "tree"));
    int count = append_ranks(text, result, true, MAX_RANKS_SHOWN);
    count += append_ranks(text, result, false, MAX_RANKS_SHOWN - count);
    if (count > MAX_RANKS_SHOWN)
        g_string_append_printf(text, "%d more ranks\n", count - MAX_RANKS_SHOWN);
    return g_string_free(text, FALSE);
}
