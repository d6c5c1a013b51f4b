/* Which transports UCX chose for MPI's endpoints, and whether MPI sent anything through them. */
#include "helpers/observer/mpi_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MAX_ENDPOINTS_ASKED = 64, UCS_ERR_UNSUPPORTED = -22 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int endpoints;
static Text transports; /* "tcp sysv " */
static atomic_bool sent;

/* The lane that carries messages reads "lane[0]:  2:sysv/memory.0 md[2] -> md[2]/sysv am ...". */
static void take_message_lane(char *description)
{
    char *rest = NULL;
    for (char *line = strtok_r(description, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        const char *lane = strstr(line, "lane[");
        const char *role = lane ? strstr(lane, " am") : NULL;
        char name[32];
        if (!role || (role[3] != ' ' && role[3] != '\0') ||
            sscanf(lane, "lane[%*[0-9]]: %*[0-9]:%31[^/]", name) != 1)
            continue;
        if (strcmp(name, "self") != 0 && !strstr(transports.text, name)) {
            text_add(&transports, name);
            text_add(&transports, " ");
        }
    }
}

static void ask_endpoint(void *endpoint)
{
    static void *cache;
    static char description[8192];
    void (*print)(void *, FILE *) = next_definition(&cache, "ucp_ep_print_info");
    FILE *stream = print ? fmemopen(description, sizeof description - 1, "w") : NULL;
    if (!stream)
        return;
    print(endpoint, stream);
    fclose(stream);
    take_message_lane(description);
}

int create_endpoint(void *worker, const void *parameters, void **endpoint)
    INTERPOSES(ucp_ep_create);
int create_endpoint(void *worker, const void *parameters, void **endpoint)
{
    static void *cache;
    static const char *const messaging[] = { "libmpi", "libopen_mpi", "mca_pml_ucx", NULL };
    __typeof__(create_endpoint) *next = next_definition(&cache, "ucp_ep_create");
    if (!next)
        return UCS_ERR_UNSUPPORTED;
    int status = next(worker, parameters, endpoint);
    /* Its type is a packed enum, so only the lowest byte is defined. */
    if ((signed char)status != 0 || !mpi.library ||
        !has_any_prefix(file_name_of(library_of(__builtin_return_address(0))), messaging))
        return status;
    pthread_mutex_lock(&lock);
    if (endpoints++ < MAX_ENDPOINTS_ASKED)
        ask_endpoint(*endpoint);
    pthread_mutex_unlock(&lock);
    return status;
}

Word send_tagged(Word endpoint, Word buffer, Word count, Word tag, Word parameters)
    INTERPOSES(ucp_tag_send_nbx);
Word send_tagged(Word endpoint, Word buffer, Word count, Word tag, Word parameters)
{
    static void *cache;
    __typeof__(send_tagged) *next = next_definition(&cache, "ucp_tag_send_nbx");
    if (!sent && mpi.size > 0)
        sent = true;
    return next ? next(endpoint, buffer, count, tag, parameters) : (Word)UCS_ERR_UNSUPPORTED;
}

void ucx_describe(Text *note)
{
    pthread_mutex_lock(&lock);
    note_number(note, "ucx_endpoints", endpoints);
    note_string(note, "ucx_transports", transports.text);
    note_number(note, "ucx_sent", sent);
    pthread_mutex_unlock(&lock);
}
