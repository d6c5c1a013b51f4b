/* rankgrid's end of the socket to a supervisor: a keeper, or a rank's wrapper. */
#pragma once

#include "runner/supervisor/wire.h"

#include <glib.h>

typedef struct {
    char *const *argv;
    char *const *env;    /* for a keeper the whole environment, for a rank the additions */
    const char *cwd;     /* NULL: as inherited */
    const char *scratch; /* where the observer lists the shared memory to remove, or NULL */
    int out, err;
    const GArray *held_fds; /* int; kept open until the process tree is gone. May be NULL */
    const cpu_set_t *cpus;  /* NULL: as inherited */
} Spawn;

typedef struct Link Link;

/* `news` is NULL, once, when the other side is gone. The handler may free the link. */
typedef void (*NewsHandler)(const News *news, void *context);

/* Takes the socket. */
Link *link_new(int socket, NewsHandler handle, void *context);
void link_free(Link *link);

bool link_start(Link *link, const Spawn *spawn);
void link_order(Link *link, OrderKind kind);
/* Handles the news that has already arrived. The handler must not free the link during this. */
void link_drain(Link *link);
