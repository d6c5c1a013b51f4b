/* The open sessions of MPI 4, in which the processes of the job stand for MPI_COMM_WORLD. */
#include "helpers/observer/call.h"

#include <pthread.h>

enum { MAX_SESSIONS = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Word sessions[MAX_SESSIONS];
static int open_count;

static int index_of(Word session)
{
    int index = 0;
    while (index < open_count && sessions[index] != session)
        index++;
    return index;
}

bool sessions_add(Word session)
{
    pthread_mutex_lock(&lock);
    bool is_new = index_of(session) == open_count;
    if (is_new && open_count == MAX_SESSIONS) {
        recorder_lose(LOST_ALL);
    } else if (is_new) {
        sessions[open_count++] = session;
        mpi.sessions_opened++;
    }
    pthread_mutex_unlock(&lock);
    return is_new;
}

bool sessions_remove(Word session)
{
    pthread_mutex_lock(&lock);
    int index = index_of(session);
    bool was_last = index == 0 && open_count == 1;
    if (index < open_count)
        sessions[index] = sessions[--open_count];
    pthread_mutex_unlock(&lock);
    return was_last;
}

bool sessions_are_open(void)
{
    return __atomic_load_n(&open_count, __ATOMIC_RELAXED) > 0;
}

bool mpi_world_group(Word *group)
{
    if (mpi.has_world)
        return PMPI(Comm_group, mpi.world, (Word)group) == 0;
    pthread_mutex_lock(&lock);
    bool found = open_count > 0 &&
                 PMPI(Group_from_session_pset, sessions[0], (Word) "mpi://WORLD", (Word)group) == 0;
    pthread_mutex_unlock(&lock);
    return found;
}
