#include "runner/calls/wording.h"

#include "base/text.h"
#include "runner/evidence/backtrace.h"
#include "runner/evidence/python_frames.h"

#include <string.h>

enum { MAX_PLACES = 256 };

typedef struct {
    char *path;
    uint64_t address;
    Backtrace frames;
} SourceLine;

struct SourceLines {
    GPtrArray *asked; /* SourceLine */
};

static void source_line_free(void *item)
{
    SourceLine *line = item;
    fields_clear(&backtrace_type, &line->frames);
    g_free(line->path);
    g_free(line);
}

SourceLines *source_lines_new(void)
{
    SourceLines *lines = g_new(SourceLines, 1);
    lines->asked = g_ptr_array_new_with_free_func(source_line_free);
    return lines;
}

void source_lines_free(SourceLines *lines)
{
    g_ptr_array_unref(lines->asked);
    g_free(lines);
}

bool source_lines_add_words(const SourceLines *lines, GPtrArray *words)
{
    g_ptr_array_add(words, g_strdup("lines"));
    for (guint i = 0; i < lines->asked->len; i++) {
        const SourceLine *line = lines->asked->pdata[i];
        g_ptr_array_add(words, g_strdup(line->path));
        g_ptr_array_add(words, g_strdup_printf("%" G_GUINT64_FORMAT, line->address));
    }
    return lines->asked->len > 0;
}

void source_lines_read(SourceLines *lines, const char *output)
{
    g_autoptr(Json) json = output ? json_loads(output, 0, NULL) : NULL;
    for (guint i = 0; i < MIN(lines->asked->len, json_array_size(json)); i++)
        fields_read(&backtrace_type, json_array_get(json, i),
                    &((SourceLine *)lines->asked->pdata[i])->frames);
}

const Backtrace *source_lines_frames(SourceLines *lines, const CallRecord *record, CallPlace place)
{
    static const Backtrace unknown;
    size_t module = place >> PLACE_MODULE_SHIFT;
    if (module == 0 || module > record->modules.len)
        return &unknown;
    const char *path = record->modules.items[module - 1].path;
    if (!*path || !memchr(path, '\0', sizeof record->modules.items->path))
        return &unknown;
    /* A return address may already belong to the next line. */
    uint64_t address = place - ((CallPlace)module << PLACE_MODULE_SHIFT) - 1;
    for (guint i = 0; i < lines->asked->len; i++) {
        const SourceLine *line = lines->asked->pdata[i];
        if (line->address == address && g_str_equal(line->path, path))
            return &line->frames;
    }
    if (lines->asked->len < MAX_PLACES) {
        SourceLine *line = g_new(SourceLine, 1);
        *line = (SourceLine){ g_strdup(path), address };
        g_ptr_array_add(lines->asked, line);
    }
    return &unknown;
}

char *word_frames(const Backtrace *backtrace)
{
    const Frame *frame = backtrace_blame(backtrace);
    if (frame && frame_is_interpreter(frame))
        return g_strdup("");
    if (frame && frame->file)
        return g_strdup_printf(" (%s:%d)", frame->file, frame->line);
    g_autofree char *name = frame ? frame_name(frame) : NULL;
    return name && *name ? g_strconcat(" (in ", name, ")", NULL) : g_strdup("");
}

char *word_place(SourceLines *lines, const CallRecord *record, CallPlace place)
{
    return word_frames(source_lines_frames(lines, record, place));
}

char *word_bytes(int64_t bytes)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GINT64_FORMAT, bytes);
    for (gssize comma = (gssize)text->len - 3; comma > 0; comma -= 3)
        g_string_insert_c(text, comma, ',');
    g_string_append(text, bytes == 1 ? " byte" : " bytes");
    return g_string_free(text, FALSE);
}

char *word_datatype(unsigned kind)
{
    unsigned class = kind / KINDS_PER_CLASS;
    return g_strdup_printf("%u-byte %s", 1U << kind % KINDS_PER_CLASS,
                           class == CLASS_INTEGER ? "integers"
                           : class == CLASS_REAL  ? "reals"
                                                  : "complex numbers");
}

#define REDUCTION_NAME(name, ...) "MPI_" #name,

static void append_collective(GString *text, const Operation *collective)
{
    static const char *const reductions[] = { NULL, REDUCTIONS(REDUCTION_NAME) "its own operator" };
    bool spreads = strstr(text->str, "cast") || strstr(text->str, "catter");
    if (collective->bytes >= 0) {
        g_autofree char *bytes = word_bytes(collective->bytes);
        g_string_append_printf(text, " of %s", bytes);
    }
    if (collective->tag > REDUCTION_NONE && collective->tag <= REDUCTION_OF_USER)
        g_string_append_printf(text, " with %s", reductions[collective->tag]);
    if (collective->peer != ROOT_NONE)
        g_string_append_printf(text, " %s root %d", spreads ? "from" : "to", collective->peer);
}

static void append_envelope(GString *text, const Operation *message)
{
    g_string_append(text, message->kind == OPERATION_SEND ? " to " : " from ");
    if (message->peer == PEER_ANY)
        g_string_append(text, "any rank");
    else
        g_string_append_printf(text, "rank %d", message->peer);
    if (message->tag == TAG_ANY)
        g_string_append(text, ", any tag");
    else
        g_string_append_printf(text, ", tag %d", message->tag);
}

char *word_operation(const Operation *operation)
{
    GString *text = g_string_new(call_name(operation->call));
    if (operation->kind == OPERATION_COLLECTIVE)
        append_collective(text, operation);
    else if (operation->kind != OPERATION_NONE)
        append_envelope(text, operation);
    return g_string_free(text, FALSE);
}

char *word_call(SourceLines *lines, const CallRecord *record, const Operation *operation)
{
    g_autofree char *call = word_operation(operation);
    g_autofree char *place = word_place(lines, record, operation->place);
    return g_strconcat(call, place, NULL);
}
