/* The cells that were skipped or expected to fail, grouped by why. */
#pragma once

#include "results/results.h"

typedef struct {
    const Entry *first;
    guint cells;
    char *label; /* "gate NAME", "known failure NAME", or "" */
    char *reason, *ticket;
} Reason;

/* The reasons for which cells were skipped or expected to fail, each once. */
typedef struct {
    GPtrArray *reasons;
    GHashTable *by_key;
    guint unlisted; /* cells whose reasons were too many to keep */
} HeldBack;

HeldBack held_back_new(void);
void held_back_clear(HeldBack *held);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HeldBack, held_back_clear)

void held_back_note(HeldBack *held, const Entry *entry, const CellResult *result);

/* Appends them under a heading, or nothing. */
void held_back_add(GString *html, const HeldBack *held, const Results *results);
