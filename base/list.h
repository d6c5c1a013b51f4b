/* A growing array whose items have a type. It starts as zeros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LIST_OF(Type)                                                                              \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t len;                                                                                \
    }

/* Appends a zeroed item and gives its address, which lasts until the next item is added. */
#define LIST_ADD(list)                                                                             \
    ((list).items = list_grow((list).items, (list).len, sizeof *(list).items),                     \
     &(list).items[(list).len++])

/* `item` is declared as a pointer to each in turn. */
#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).items) *(item) = (list).items;                                         \
         (item) && (item) < (list).items + (list).len; (item)++)

/* For LIST_ADD. */
void *list_grow(void *items, size_t len, size_t item_size) __attribute__((returns_nonnull));

typedef LIST_OF(int) Integers;
typedef LIST_OF(double) Reals;
/* It owns its texts. */
typedef LIST_OF(char *) Texts;

/* Adds a copy. */
void texts_add(Texts *texts, const char *text);
void texts_add_printf(Texts *texts, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool texts_have(const Texts *texts, const char *text);
void texts_clear(Texts *texts);
