#include "runner/evidence/notes.h"

#include "helpers/observer/protocol.h"
#include "runner/evidence/python_frames.h"

#include <stdio.h>

enum { MAX_NOTE_BYTES = 8192 };

/* An address needs more bits than json_get_number has. */
static gint64 integer_of(const Json *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void read_file(GPtrArray *notes, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[MAX_NOTE_BYTES];
    while (notes->len < MAX_NOTES && fgets(line, sizeof line, file)) {
        g_autofree char *valid = g_utf8_make_valid(line, -1);
        Json *note = json_loads(valid, 0, NULL);
        if (json_is_object(note))
            g_ptr_array_add(notes, note);
        else
            json_decref(note);
    }
    fclose(file);
}

static int earlier_first(const void *one, const void *other)
{
    gint64 first = integer_of(*(Json *const *)one, "time");
    gint64 second = integer_of(*(Json *const *)other, "time");
    return (first > second) - (first < second);
}

static void attach_backtraces(Json *note, const char *scratch)
{
    g_autofree char *path =
        g_build_filename(scratch, file_name_of(json_get_text(note, "stack")), NULL);
    g_autoptr(Json) unwound = json_load_file(path, 0, NULL);
    if (!unwound)
        unwound =
            json_pack("{ss}", "problem", "the rank was killed while its stack was being taken");
    json_object_update(note, unwound);
    g_autofree char *python_path = g_strconcat(path, PYTHON_STACK_SUFFIX, NULL), *python = NULL;
    if (g_file_get_contents(python_path, &python, NULL, NULL))
        json_object_set_new(note, "python", json_string(python));
}

/* The observer says afterwards why the unwinder left nothing. */
static void attach_problem(const Json *earlier_notes, const Json *failure)
{
    for (size_t i = json_array_size(earlier_notes); i-- > 0;) {
        Json *note = json_array_get(earlier_notes, i);
        if (json_object_get(note, "stack") &&
            integer_of(note, "pid") == integer_of(failure, "pid") &&
            g_str_equal(json_get_text(note, "host"), json_get_text(failure, "host"))) {
            json_object_set(note, "problem", json_object_get(failure, "problem"));
            return;
        }
    }
}

static void read_files(GPtrArray *notes, const char *scratch, const char *prefix)
{
    g_autoptr(GDir) folder = g_dir_open(scratch, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(scratch, name, NULL);
        if (g_str_has_prefix(name, prefix) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            read_file(notes, path);
    }
}

static Json *read_folder(const char *scratch, bool with_processes)
{
    g_autoptr(GPtrArray) unsorted = g_ptr_array_new();
    read_files(unsorted, scratch, NOTES_PREFIX);
    if (with_processes)
        read_files(unsorted, scratch, PROCESS_NOTES_PREFIX);
    g_ptr_array_sort(unsorted, earlier_first);
    Json *notes = json_array();
    for (guint i = 0; i < unsorted->len; i++) {
        Json *note = unsorted->pdata[i];
        if (json_object_get(note, "stack"))
            attach_backtraces(note, scratch);
        if (g_str_equal(json_get_text(note, "note"), "no-stack"))
            attach_problem(notes, note);
        json_array_append_new(notes, note);
    }
    return notes;
}

Json *notes_read(const char *scratch)
{
    return read_folder(scratch, false);
}

Json *notes_read_all(const char *scratch)
{
    return read_folder(scratch, true);
}

static void add_unseen(GPtrArray *to, GHashTable *seen, const Json *notes)
{
    size_t index;
    Json *note;
    json_array_foreach (notes, index, note) {
        char *identity = g_strdup_printf("%s %s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                                         json_get_text(note, "note"), json_get_text(note, "host"),
                                         integer_of(note, "pid"), integer_of(note, "time"));
        if (!g_hash_table_add(seen, identity))
            continue;
        gint64 time = integer_of(note, "time") - integer_of(note, "clock_lead");
        json_object_set_new(note, "time", json_integer(time));
        g_ptr_array_add(to, note);
    }
}

Json *notes_merge(const Json *own, const Json *brought)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) unsorted = g_ptr_array_new();
    add_unseen(unsorted, seen, own);
    add_unseen(unsorted, seen, brought);
    g_ptr_array_sort(unsorted, earlier_first);
    Json *notes = json_array();
    for (guint i = 0; i < unsorted->len; i++)
        json_array_append(notes, unsorted->pdata[i]);
    return notes;
}

static NoteKind kind_named(const char *name)
{
    static const struct {
        const char *name;
        NoteKind kind;
    } kinds[] = {
        { "crash", NOTE_CRASH },
        { "abort", NOTE_ABORT },
        { "traced", NOTE_TRACED },
        { "valgrind", NOTE_VALGRIND },
        { "sanitizer", NOTE_SANITIZER },
        { "library", NOTE_LIBRARY },
        { "init", NOTE_INIT },
        { "finalize", NOTE_FINALIZE },
        { "opencl", NOTE_OPENCL },
        { "gpu", NOTE_GPU },
        { "error", NOTE_FAILED_CALL },
        { "opencl-found", NOTE_OPENCL_FOUND },
        { "exit", NOTE_EXIT },
        { "finding", NOTE_FINDING },
        { "gpu-of-mpi", NOTE_GPU_OF_MPI },
        { "opencl-unwatched", NOTE_OPENCL_UNWATCHED },
        { "pending", NOTE_PENDING },
        { "exception", NOTE_EXCEPTION },
        { "worker", NOTE_WORKER },
        { "start", NOTE_START },
        { "end", NOTE_END },
        { "queues", NOTE_QUEUES },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(name, kinds[i].name))
            return kinds[i].kind;
    return NOTE_OTHER;
}

static RankTraffic traffic_from_json(const Json *json)
{
    return (RankTraffic){
        .surveyed = json_object_get(json, "tcp_sent_bytes") != NULL,
        .payload_bytes = integer_of(json, "payload_bytes"),
        .tcp_sent_bytes = integer_of(json, "tcp_sent_bytes"),
        .accepted_bytes = integer_of(json, "accepted_bytes"),
        .rdma = integer_of(json, "rdma") != 0,
        .listening = json_get_text(json, "listening"),
        .connected = json_get_text(json, "connected"),
        .pml = json_get_text(json, "pml"),
        .mtl = json_get_text(json, "mtl"),
        .btl_segments = (int)integer_of(json, "btl_segments"),
        .btl_openib = integer_of(json, "btl_openib") != 0,
        .btl_other = integer_of(json, "btl_other") != 0,
        .ucx_endpoints = (int)integer_of(json, "ucx_endpoints"),
        .ucx_sent = integer_of(json, "ucx_sent") != 0,
        .ucx_transports = json_get_text(json, "ucx_transports"),
    };
}

Note note_from_json(Json *json)
{
    Note note = {
        .kind = kind_named(json_get_text(json, "note")),
        .rank = (int)CLAMP(integer_of(json, "rank"), G_MININT, G_MAXINT),
        .pid = (int)integer_of(json, "pid"),
        .host = json_get_text(json, "host"),
        .time = integer_of(json, "time"),
        .code = (int)integer_of(json, "code"),
        .problem = json_get_text(json, "problem"),
        .error = json_get_text(json, "error"),
        .api = json_get_text(json, "api"),
        .call = json_get_text(json, "call"),
        .text = json_get_text(json, "text"),
        .signal = (int)integer_of(json, "signal"),
        .address = (guint64)integer_of(json, "address"),
        .stack_overflow = integer_of(json, "stack_overflow") != 0,
        .sent_by_other = integer_of(json, "sent_by_other") != 0,
        .handled = integer_of(json, "handled") != 0,
        .returned = integer_of(json, "returned") != 0,
        .forked = integer_of(json, "forked") != 0,
        .own_child = integer_of(json, "own_child") != 0,
        .behind_scripts = integer_of(json, "behind_scripts") != 0,
        .path = json_get_text(json, "path"),
        .version = json_get_text(json, "version"),
        .name = json_get_text(json, "name"),
        .uuid = json_get_text(json, "uuid"),
        .pci = json_get_text(json, "pci"),
        .child = (int)integer_of(json, "child"),
        .is_driver = integer_of(json, "is_driver") != 0,
        .number = (int)integer_of(json, "number"),
        .count = (int)integer_of(json, "count"),
        .bus = { json_object_get(json, "bus") != NULL, integer_of(json, "bus") },
        .world_size = (int)integer_of(json, "world_size"),
        .spawned = integer_of(json, "spawned") != 0,
        .cpus = json_get_text(json, "cpus"),
        .traffic = traffic_from_json(json),
        .source = json_incref(json),
    };
    fields_read(&threads_type, json_object_get(json, "threads"), &note.threads);
    if (note.threads.len > 0 && json_object_get(json, "python"))
        python_frames_merge(&note.threads.items->backtrace, json_get_text(json, "python"), true);
    return note;
}

void note_clear(Note *note)
{
    fields_clear(&threads_type, &note->threads);
    g_clear_pointer(&note->source, json_decref);
}

Notes notes_from_json(const Json *array)
{
    Notes notes = { 0 };
    for (size_t i = 0; i < json_array_size(array); i++)
        *LIST_ADD(notes) = note_from_json(json_array_get(array, i));
    return notes;
}

void notes_clear(Notes *notes)
{
    FOR_EACH (note, *notes)
        note_clear(note);
    g_free(notes->items);
    *notes = (Notes){ 0 };
}

const Note *notes_last(const Notes *notes, NoteKind kind)
{
    for (size_t i = notes->len; i-- > 0;)
        if (notes->items[i].kind == kind)
            return &notes->items[i];
    return NULL;
}

const Backtrace *note_backtrace(const Note *note)
{
    static const Backtrace none;
    return note->threads.len > 0 ? &note->threads.items[0].backtrace : &none;
}

bool notes_show_finalised(const char *scratch, int rank)
{
    g_autoptr(Json) json = notes_read(scratch);
    g_auto(Notes) notes = notes_from_json(json);
    bool finalised = false;
    FOR_EACH (note, notes)
        if (note->rank == rank && !note->spawned &&
            (note->kind == NOTE_INIT || note->kind == NOTE_FINALIZE))
            finalised = note->kind == NOTE_FINALIZE;
    return finalised;
}
