/* Generated records, through the log: for what real launchers cannot be made to do at will. */
#include "runner/calls/call_log.h"
#include "tests/support/unit.h"

#include <string.h>

enum { MANY_RANKS = 4096, LARGE = 1 << 20 };

/* A rank that has made no call but the pending one. CALL_NONE stands for one that runs. */
typedef struct {
    CallId call;
    int peer;
    int64_t bytes;
    uint32_t lost;
    bool is_starved;
} Pending;

static Operation describe(const Pending *pending)
{
    OperationKind kind = pending->call == CALL_Recv ? OPERATION_RECEIVE
                         : pending->call == CALL_Send || pending->call == CALL_Ssend
                             ? OPERATION_SEND
                             : OPERATION_COLLECTIVE;
    bool synchronises = pending->call == CALL_Barrier || pending->call == CALL_Ssend;
    return (Operation){ WORLD_ID,
                        pending->call == CALL_Barrier ? BYTES_UNCHECKED : pending->bytes,
                        .number = kind != OPERATION_COLLECTIVE,
                        .peer = pending->call == CALL_Barrier ? ROOT_NONE : pending->peer,
                        .call = pending->call,
                        .kind = kind,
                        .flags = synchronises ? OPERATION_SYNCHRONISES : 0 };
}

static GByteArray *make_record(const Pending *pending, int rank, int size)
{
    Operation operation = describe(pending);
    bool is_final = pending->call == CALL_Finalize, sends = operation.kind == OPERATION_SEND;
    RecordHeader header = {
        1,
        pending->lost,
        .rank = rank,
        .size = size,
        .lengths = { [TABLE_COMMS] = 1, [TABLE_CHANNELS] = sends, [TABLE_PEERS] = sends },
        .phase = is_final ? PHASE_FINALISING : PHASE_RUNNING,
        .call = pending->call,
        .operation_count = !is_final,
        .operations = { operation }
    };
    CommRecord comm = { WORLD_ID, WORLD_ID, size };
    if (operation.kind == OPERATION_COLLECTIVE && !is_final) {
        comm.recent[comm.count++] = (CollectiveStep){ operation, comm.history };
        comm.history = step_digest(comm.recent);
    }
    ChannelRecord channel = { WORLD_ID, .peer = pending->peer, .count = 1 };
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const guint8 *)&header, sizeof header);
    g_byte_array_append(bytes, (const guint8 *)&comm, sizeof comm);
    g_byte_array_append(bytes, (const guint8 *)&channel, sends * sizeof channel);
    g_byte_array_append(bytes, (const guint8 *)&(PeerRecord){ pending->peer, 1 },
                        sends * sizeof(PeerRecord));
    return bytes;
}

static bool show(CallLog *log, const Pending *ranks, int size, double waited, bool with_bytes)
{
    for (int rank = 0; rank < size; rank++) {
        if (ranks[rank].call == CALL_NONE)
            continue;
        g_autoptr(GByteArray) bytes = make_record(&ranks[rank], rank, size);
        g_autofree char *name = g_strdup_printf("%d", rank);
        call_log_add(&(RecordSnapshot){ name, 1, with_bytes ? bytes->data : NULL, bytes->len,
                                        waited, !ranks[rank].is_starved },
                     log);
    }
    return call_log_end_round(log, NULL, 0);
}

/* After two rounds: the deadlock, or what is added to a time-out's "stuck". */
static EvidenceReport *judge(const Pending *ranks, int size, double waited)
{
    CallLog *log = call_log_new(false, 0.5);
    ck_assert_msg(!show(log, ranks, size, waited, true), "one round proves nothing");
    show(log, ranks, size, waited, false);
    call_log_freeze(log);
    EvidenceReport *report = g_new(EvidenceReport, 1);
    *report = (EvidenceReport){ .hang = g_new0(Hang, 1), .message = g_strdup("stuck") };
    call_log_complete(log, NULL, 0, report, &(Texts){ 0 });
    call_log_free(log);
    return report;
}

#define RUNS                                                                                       \
    {                                                                                              \
        CALL_NONE                                                                                  \
    }
#define AGREE ", so the calls agree; suspect the library or the network"

/* clang-format off */
static const struct {
    Pending ranks[3];
    double waited;
    const char *message;
} worlds[] = {
    { { { CALL_Recv, 1 }, { CALL_Barrier }, { CALL_Barrier } }, 0,
      "rank 0 waits in MPI_Recv from rank 1, tag 0; rank 1 waits in MPI_Barrier for rank 0; "
      "rank 2 only waits behind them, in MPI_Barrier" },
    { { { CALL_Recv, 2 }, { CALL_Recv, 0 }, RUNS }, 9, "stuck" },
    { { { CALL_Recv, PEER_ANY }, { CALL_Recv, 0 }, RUNS }, 9, "stuck" },
    { { { CALL_Recv, PEER_ANY }, { CALL_Finalize }, { CALL_Finalize } }, 0,
      "ranks 1-2 reached MPI_Finalize; rank 0 waits in MPI_Recv from any rank, tag 0" },
    { { { CALL_Recv, 1 }, { CALL_Recv, 0, .lost = LOST_MESSAGES }, { CALL_Finalize } }, 9, "stuck" },
    { { { CALL_Recv, 1 }, { CALL_Recv, 0, .lost = LOST_ALL }, { CALL_Finalize } }, 9, "stuck" },

    /* A send that may be buffered needs time, a CPU and a size. */
    { { { CALL_Ssend, 1 }, { CALL_Ssend, 0 }, RUNS }, 0,
      "rank 0 waits in MPI_Ssend to rank 1, tag 0; rank 1 waits in MPI_Ssend to rank 0, tag 0" },
    { { { CALL_Send, 1, LARGE }, { CALL_Send, 0, LARGE }, RUNS }, 0.5,
      "rank 0 waits in MPI_Send to rank 1, tag 0; rank 1 waits in MPI_Send to rank 0, tag 0" },
    { { { CALL_Send, 1, LARGE }, { CALL_Send, 0, LARGE }, RUNS }, 0.4, "stuck" },
    { { { CALL_Send, 1, LARGE }, { CALL_Send, 0, LARGE, .is_starved = true }, RUNS }, 9, "stuck" },
    { { { CALL_Send, 1, 256 }, { CALL_Send, 0, 256 }, { CALL_Finalize } }, 9, "stuck" },

    /* A broadcast may end without rank 1, once its root comes or its data have passed. */
    { { { CALL_Bcast, 2, 8 }, { CALL_Recv, 0 }, RUNS }, 9, "stuck" },
    { { { CALL_Bcast, 2, 1 << 30 }, { CALL_Recv, 0 }, { CALL_Bcast, 2, 1 << 30 } }, 9, "stuck" },
    { { { CALL_Bcast, 0, 8 }, { CALL_Bcast, 1, 8 }, { CALL_Bcast, 1, 8 } }, 1,
      "rank 0 waits in MPI_Bcast for ranks 1-2; ranks 1-2 wait in MPI_Bcast for rank 0; "
      "the collectives disagree in root: rank 0 calls "
      "MPI_Bcast of 8 bytes from root 0 where rank 1 calls MPI_Bcast of 8 bytes from root 1" },

    { { { CALL_Bcast, 0, 8 }, { CALL_Bcast, 1, 8 }, RUNS }, 1,
      "stuck; collectives disagree in root: rank 0 calls MPI_Bcast of 8 bytes from root 0 "
      "where rank 1 calls MPI_Bcast of 8 bytes from root 1" },

    /* Calls that match. */
    { { { CALL_Bcast, 0, 524288 }, { CALL_Bcast, 0, 524288 }, { CALL_Bcast, 0, 524288 } }, 9,
      "stuck; all 3 ranks are in the same MPI_Bcast of 524,288 bytes from root 0" AGREE },
    { { { CALL_Recv, 1 }, { CALL_Send, 0, LARGE }, { CALL_Barrier } }, 9,
      "stuck; rank 0 is in an MPI_Recv from rank 1, tag 0 whose send has been called" AGREE },
    { { { CALL_Recv, 1 }, { CALL_Send, 0, LARGE }, RUNS }, 9, "stuck" },
};
/* clang-format on */

START_TEST(test_only_a_proof_is_a_deadlock)
{
    g_autoptr(EvidenceReport) report = judge(worlds[_i].ranks, 3, worlds[_i].waited);
    ck_assert_str_eq(report->message, worlds[_i].message);
}
END_TEST

START_TEST(test_a_rank_that_has_moved_on_proves_nothing)
{
    CallLog *log = call_log_new(false, 0.5);
    ck_assert(!show(log, (Pending[]){ { CALL_Recv, 1 }, { CALL_Recv, 0 } }, 2, 9, true));
    ck_assert(!show(log, (Pending[]){ { CALL_Recv, 1 }, RUNS }, 2, 9, false));
    call_log_free(log);
}
END_TEST

static Pending ring(int rank)
{
    return (Pending){ CALL_Recv, (rank + 1) % MANY_RANKS };
}

static Pending one_misses_a_barrier(int rank)
{
    return (Pending){ rank == MANY_RANKS - 1 ? CALL_Recv : CALL_Barrier };
}

static Pending wildcards(int rank G_GNUC_UNUSED)
{
    return (Pending){ CALL_Recv, PEER_ANY };
}

static Pending chain_to_a_slow_rank(int rank)
{
    return (Pending){ rank == MANY_RANKS - 1 ? CALL_NONE : CALL_Recv, rank + 1 };
}

static const struct {
    Pending (*pending)(int rank);
    const char *ending;
} large_worlds[] = {
    { ring, "rank 3 waits in MPI_Recv from rank 4, tag 0; so do 4092 more ranks" },
    { one_misses_a_barrier, "for rank 4095; ranks 1-4094 only wait behind them, in MPI_Barrier" },
    { wildcards, "ranks 0-4095 wait in MPI_Recv from any rank, tag 0" },
    { chain_to_a_slow_rank, "stuck" },
};

START_TEST(test_thousands_of_ranks_stay_readable)
{
    g_autofree Pending *ranks = g_new(Pending, MANY_RANKS);
    for (int rank = 0; rank < MANY_RANKS; rank++)
        ranks[rank] = large_worlds[_i].pending(rank);
    g_autoptr(GTimer) timer = g_timer_new();
    g_autoptr(EvidenceReport) report = judge(ranks, MANY_RANKS, 1);
    g_print("# %d ranks were analysed in %.3f s\n", MANY_RANKS, g_timer_elapsed(timer, NULL));
    ck_assert_msg(g_str_has_suffix(report->message, large_worlds[_i].ending), "%s",
                  report->message);
    ck_assert_uint_lt(strlen(report->message), 300);
    ck_assert_uint_le(report->hang->waits.len, 64);
}
END_TEST

/* A program may write over its record. Whatever is accepted must be safe to analyse. */
START_TEST(test_a_damaged_record_is_refused_or_harmless)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(17);
    int refused = 0, trials = 3000;
    for (int trial = 0; trial < trials; trial++) {
        const Pending *ranks = worlds[trial % G_N_ELEMENTS(worlds)].ranks;
        g_autoptr(GByteArray) bytes = make_record(ranks, 0, 3);
        for (int hits = g_rand_int_range(dice, 1, 5); hits > 0; hits--)
            bytes->data[g_rand_int_range(dice, 0, (int)bytes->len)] = (guint8)g_rand_int(dice);
        CallRecord *record = call_record_new(bytes->data, bytes->len);
        refused += !record;
        CallLog *log = call_log_new(false, 0.5);
        show(log, ranks, 3, 9, true);
        call_log_add(&(RecordSnapshot){ "0", 1, bytes->data, bytes->len, 9, true }, log);
        show(log, ranks, 3, 9, false);
        show(log, ranks, 3, 9, false);
        g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
        call_log_add_words(log, words);
        call_log_free(log);
        call_record_free(record);
    }
    ck_assert(refused > 0 && refused < trials);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_only_a_proof_is_a_deadlock, worlds);
    tcase_add_test(tests, test_a_rank_that_has_moved_on_proves_nothing);
    ADD_TABLE_TEST(tests, test_thousands_of_ranks_stay_readable, large_worlds);
    tcase_add_test(tests, test_a_damaged_record_is_refused_or_harmless);
}
