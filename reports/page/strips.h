/* What the history says of cells and of their tests: its sentences, and strips of past runs. Each
 * function appends nothing without a history. */
#pragma once

#include "results/results.h"

/* A sign for each run, the oldest first, with the commits of the first and of the last two
 * changes of verdict. `past` is the cell's own or one of its tests'. */
void strips_add(GString *html, const CellResult *result, const Past *past);

/* The cell's own strip with no commit spelt out: in colour, or as plain text. */
void strips_add_squares(GString *html, const CellResult *result);
void strips_add_signs(GString *html, const CellResult *result);

/* The sentence, on a line of its own. `sentence` may be NULL. */
void strips_add_sentence(GString *html, bool is_new, const char *sentence);

/* A section with the cells that are new, failing, flaky or fixed. */
void strips_add_section(GString *html, const Results *results);

/* Whether the cell, or a test in it, has newly failed. False for NULL. */
bool strips_tell_of_new(const Past *past);
