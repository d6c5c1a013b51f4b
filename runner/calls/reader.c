#include "runner/calls/reader.h"

#include "base/clock.h"
#include "base/proc.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Far more than any call needs that could end without another rank's help. */
static const double TURN_SECONDS = 0.03;

typedef struct {
    uint64_t version;
    double since, cpu_seconds;
    bool was_given, had_turn;
} WatchedRecord;

struct CallReader {
    char *scratch, *prefix;
    GHashTable *watched; /* by name */
};

CallReader *call_reader_new(const char *scratch)
{
    CallReader *reader = g_new(CallReader, 1);
    /* Hosts may share the folder, but only this one's files are up to date here. */
    *reader = (CallReader){ g_strdup(scratch),
                            g_strconcat(CALL_RECORD_PREFIX, g_get_host_name(), ".", NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return reader;
}

void call_reader_free(CallReader *reader)
{
    g_hash_table_unref(reader->watched);
    g_free(reader->prefix);
    g_free(reader->scratch);
    g_free(reader);
}

static bool read_at(int fd, void *bytes, size_t length, size_t offset)
{
    return pread(fd, bytes, length, (off_t)offset) == (ssize_t)length;
}

/* NULL if the rank has moved meanwhile. The caller frees it. */
static char *copy_record(int fd, const RecordHeader *header)
{
    g_autofree char *copy = g_malloc(call_record_bytes(header));
    char *next = copy + sizeof *header;
    for (RecordTable table = 0; table < TABLE_COUNT; table++) {
        size_t length = header->lengths[table] * record_item_bytes(table);
        if (!read_at(fd, next, length, record_offset(table, header->size)))
            return NULL;
        next += length;
    }
    if (!read_at(fd, copy, sizeof *header, 0) ||
        memcmp(copy, (const char *)header, sizeof *header) != 0)
        return NULL;
    return g_steal_pointer(&copy);
}

static void update(WatchedRecord *watched, uint64_t version, const ProcEntry *process)
{
    if (watched->version != version)
        *watched = (WatchedRecord){ version, clock_seconds(), process->cpu_seconds };
    else if (process->state == 'S' || process->cpu_seconds >= watched->cpu_seconds + TURN_SECONDS)
        watched->had_turn = true;
}

static bool is_waiting(const RecordHeader *header, const ProcEntry *process)
{
    bool has_threads = header->threads > 0 || (header->harmless_threads > 0 &&
                                               process->threads > (int)header->harmless_threads);
    return header->version % 2 == 1 && !(header->lost & (LOST_ALL | LOST_WAITING)) &&
           (!has_threads || header->phase >= PHASE_FINALISING);
}

/* Returns whether the record is complete, and has been given. */
static bool look_at(CallReader *reader, int fd, const char *name, bool is_last,
                    SnapshotHandler handle, void *data)
{
    RecordHeader header;
    if (!read_at(fd, &header, sizeof header, 0) || call_record_bytes(&header) == 0)
        return false;
    ProcEntry process = { 0 };
    /* One that was killed in a call no longer waits there. */
    bool is_complete = is_last || (header.phase == PHASE_FINALISED && header.version % 2 == 1) ||
                       ((!proc_read(header.pid, &process) || process.state == 'Z') &&
                        header.phase != PHASE_EXITING);
    if (!is_waiting(&header, &process) && !is_complete)
        return false;
    WatchedRecord *watched = g_hash_table_lookup(reader->watched, name);
    if (!watched)
        g_hash_table_insert(reader->watched, g_strdup(name), watched = g_new0(WatchedRecord, 1));
    bool has_stayed = watched->version == header.version;
    update(watched, header.version, &process);
    if (!has_stayed && !is_complete)
        return false;
    bool is_due = is_complete || !watched->was_given;
    g_autofree char *copy = is_due ? copy_record(fd, &header) : NULL;
    if (is_due && !copy)
        return false;
    watched->was_given = true;
    handle(&(RecordSnapshot){ name, header.version, copy, copy ? call_record_bytes(&header) : 0,
                              clock_seconds() - watched->since, watched->had_turn },
           data);
    return is_complete;
}

void call_reader_look(CallReader *reader, bool is_last, SnapshotHandler handle, void *data)
{
    g_autoptr(GDir) folder = g_dir_open(reader->scratch, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_prefix(name, reader->prefix))
            continue;
        g_autofree char *path = g_build_filename(reader->scratch, name, NULL);
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            continue;
        /* A script may launch thousands of jobs. */
        if (look_at(reader, fd, name, is_last, handle, data)) {
            unlink(path);
            g_hash_table_remove(reader->watched, name);
        }
        close(fd);
    }
}
