/* Asking git. */
#pragma once

#include "runner/process/interrupts.h"
#include "runner/stacks/environment/session.h"

typedef struct {
    const Session *session;
    const Interrupts *interrupts;
} Git;

/* Under a hook or `git rebase --exec`, these would turn every command to the user's checkout. Call
 * it before the session is made. */
void git_forget_repository(void);

/* `words` follow "git". Returns all that it prints, or NULL on failure. The caller frees it. */
GString *git_output(const Git *git, const char *dir, const char *const *words, GError **error);
bool git_do(const Git *git, const char *dir, const char *const *words, GError **error);
/* Without the end of the last line. */
char *git_text(const Git *git, const char *dir, const char *const *words, GError **error);
/* Split where `separator` ends an item. */
GStrv git_list(const Git *git, const char *dir, const char *const *words, char separator,
               GError **error);
