#include "runner/evidence/tests/fixtures.h"

#include <stdlib.h>

static json_t *frame_from(const char *word)
{
    g_autoptr(GRegex) syntax =
        g_regex_new("^(.*?)(?:@(.+?))?(?::(\\d+))?(?:=(\\d+))?()$", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(syntax, word, 0);
    json_t *frame = json_pack("{ss ss si}", "module", *parts[2] ? parts[2] : "app", "offset",
                              "0x10", "state", (int)strtol(parts[4], NULL, 10));
    if (*parts[1])
        set_text(frame, "function", parts[1]);
    if (*parts[3]) {
        set_text(frame, "file", "app.c");
        set_number(frame, "line", strtol(parts[3], NULL, 10));
    }
    return frame;
}

json_t *stack_from(const char *frames)
{
    json_t *stack = json_array();
    g_auto(GStrv) words = g_strsplit(frames, " ", -1);
    for (char **word = words; *word; word++)
        json_array_append_new(stack, frame_from(*word));
    return stack;
}

json_t *json_from(const char *text)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
    json_t *value = json_loads(quoted, 0, NULL);
    g_assert(value);
    return value;
}
