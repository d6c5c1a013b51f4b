/* The two roles of rankgrid-supervisor. Each returns the exit status. */
#pragma once

/* The descriptor on which a keeper finds its socket. */
enum { KEEPER_SOCKET_FD = 3 };

/* Runs one process after another for rankgrid. All that such a process starts descends from the
 * keeper, which therefore can end exactly that, even when rankgrid has been killed. */
int keeper_main(const char *scratch_root);

/* Stands between the launcher and one rank, whose command it gets from rankgrid. Launchers lose
 * exit statuses and output, and would read the rank's arguments as their own. */
int rank_main(const char *socket_path, const char *rank_variable);
