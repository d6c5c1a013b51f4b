/* Messages between rankgrid and its host agents. Each is a
 * line of text, since a scheduler may pass on only those: a JSON object, and after a tab any bytes
 * in base64. Other lines, such as a login script prints, are passed over. */
#pragma once

#include "base/json.h"
#include "runner/process/connection.h"
#include "runner/process/ending.h"

typedef struct {
    Json *json;
    const char *bytes;
    size_t length;
} Message;

typedef struct Channel Channel;

/* `message` is NULL, once, when the other side is gone. The handler may free the channel. */
typedef void (*MessageHandler)(const Message *message, void *data);

/* Takes the socket. Sending never blocks. */
Channel *channel_new(int socket, MessageHandler handle, void *data);
/* Over standard input and output. Sending blocks, which holds back a flood at its source. */
Channel *channel_new_standard(MessageHandler handle, void *data);
void channel_free(Channel *channel);

/* Takes the message's JSON. */
void channel_send(Channel *channel, Message message);
/* Lets the other side see the end, once all that was sent is through. */
void channel_finish(Channel *channel);
/* Waits for input and handles it, without the main loop. False at its end, or at the deadline. */
bool channel_read_before(Channel *channel, double deadline);

bool message_is(const Message *message, const char *kind);
int message_number(const Message *message, const char *key);

/* A command with its environment and folder, which need not be UTF-8. */
typedef struct {
    char *cwd;
    char **argv;
    char **env;
} Invocation;

/* Adds to `json`, and returns the bytes to send with it. `cwd` may be NULL. */
GString *invocation_pack(Json *json, const char *cwd, char *const *argv, char *const *env);
Invocation invocation_unpack(const Message *message);
void invocation_clear(Invocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

/* A path as JSON and back, whatever its bytes. The caller owns each result. */
Json *path_pack(const char *path);
char *path_unpack(const Json *packed);
