/* Tests of the names that dlsym is asked for. They use no libc, since a sanitizer looks up strncmp
 * before that can be called. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What follows the prefix, or NULL. */
static inline const char *after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static inline bool is_call_of(const char *name, const char *prefix)
{
    const char *rest = after(name, prefix);
    return rest && *rest >= 'A' && *rest <= 'Z';
}
