/* What the history says of a cell or of one of its tests, in words. Pure. */
#pragma once

#include "results/results.h"

/* The sentence, such as "failing since commit 3f2a9c1d04be (4 runs); last passed at commit ...".
 * NULL if `past` is, or if there is nothing to say. It may hold any characters that a test's name
 * or a version does. The caller frees it. */
char *past_describe(const Past *past);

/* The commit from which `bisect` can find this failure, or NULL if no commit is to blame. */
const char *past_good_commit(const Past *past);

/* "new", "still failing", "flaky" or "fixed"; NULL for PAST_STEADY. */
const char *past_kind_word(PastKind kind);

/* Of the sub-result of that name, if it is failing or flaky; or NULL. */
const Past *past_of_test(const CellResult *result, const char *name);

/* One square of a strip of runs. The texts last as long as the result. */
typedef struct {
    Verdict verdict;    /* VERDICT_NOT_RUN where it is not known what became of a test */
    bool slower;        /* it failed only as a slowdown */
    const char *commit; /* its first digits, and "+" if files had changes; or "" */
    const char *day;    /* "2027-01-31" */
} PastSquare;

/* `past` is the cell's own or one of its tests', and may be NULL. The oldest run comes first, and
 * this one last. */
size_t past_strip_length(const Past *past);
PastSquare past_strip_at(const CellResult *result, const Past *past, size_t index);

/* How strips and the history folder write a verdict. */
enum { PAST_LETTER_SLOWER = 'S' };
char past_letter(Verdict verdict);
Verdict past_letter_verdict(char letter);
bool past_is_letter(char letter);

/* What the history says of some cells (Entry), such as those of one cause: the sentence that they
 * share, or else a line such as "2 cells: new: ..." for each of the `most` first sentences, with
 * the new failures leading. Empty without a history. The caller clears the texts. */
Texts past_describe_cells(const GPtrArray *entries, guint most);

/* "2 new, 1 still failing, 1 flaky, 3 fixed", or NULL if the history says none of that. The caller
 * frees it. */
char *past_count_kinds(const Results *results);
