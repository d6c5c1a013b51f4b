/* The roles of rankgrid-supervisor. Each returns the exit status. */
#pragma once

#include <stdint.h>

/* The descriptor on which a supervisor finds its socket. */
enum { SUPERVISOR_SOCKET_FD = 3 };

/* Runs one process after another for rankgrid. All that such a process starts descends from the
 * supervisor, which therefore can end exactly that, even when rankgrid has been killed. The
 * process that rankgrid starts forks the supervisor and stays as its guard: if either of the two is
 * killed, the other ends what they ran. */
int supervisor_main(const char *scratch_root);

/* Runs one command as the user's own, passes signals on to it, and kills nothing. Holds the
 * request's descriptors until the last descendant is gone, whatever happens to rankgrid. */
int foreground_main(int socket);

/* Stands between the launcher and one rank, whose command it gets from rankgrid. Launchers lose
 * exit statuses and output, and would read the rank's arguments as their own. */
int rank_main(const char *socket_path, const char *rank_variable);

/* The node of the host agent below which a launcher's daemon runs. The scheduler's variable will
 * not do: Hydra gives all ranks the value that it has on the launcher's node. */
#define DAEMON_NODE_VARIABLE "RANKGRID_DAEMON_NODE"

/* Has rankgrid run a command on one of its hosts, in this process's environment and folder, and
 * passes on its output and status. The words are the number of a share, the host and the command.
 */
int shell_run(const char *scratch_root, char *const *words);
/* The same, called like rsh through a link in a cell's scratch folder. The link's name is this
 * prefix and the number. */
int shell_main(const char *own_path, char *const *arguments);
#define SHELL_PREFIX "rsh-"
#define SHELL_SOCKET "shell"

/* Followed by texts that end in NUL: the folder, the words, the variables. */
typedef struct {
    uint32_t text_bytes;
    uint32_t word_count;
} ShellRequest;

/* Followed by `value` bytes for that descriptor; or the last, with the exit status. */
typedef struct {
    int32_t fd;
    uint32_t value;
} ShellReply;

enum { SHELL_REPLY_STATUS = -1, SHELL_STATUS_FAILED = 255 };
