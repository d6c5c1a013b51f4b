/* The proof of the transport, from what each rank noted when it reached MPI_Finalize. */
#include "helpers/observer/protocol.h"
#include "runner/evidence/proofs.h"

#include <stdlib.h>

enum {
    SETUP_BYTES = 16 << 10,    /* more than setting up a connection takes */
    TELLING_BYTES = 256 << 10, /* a payload well above the launcher's chatter */
    PORT_COUNT = 2 * OBSERVER_FIRST_IPV6_PORT,
};

/* All the ranks' notes together. */
typedef struct {
    int ranks; /* that reported */
    bool complete;
    bool one_host;
    bool rdma;
    const char *pml, *mtl; /* Open MPI's; "" under other stacks */
    bool btl_shared, btl_tcp, btl_openib, btl_other;
    bool ucx, ucx_sent, ucx_tcp, ucx_shared, ucx_other;
    bool libfabric_connected;
    gint64 payload_bytes;       /* of the busiest rank */
    gint64 tcp_sent_bytes;      /* on every socket, the program's and the launcher's too */
    gint64 between_ranks_bytes; /* on the connections that MPI made between ranks */
    gint64 busiest_connection_bytes;
    /* A sender may reach MPI_Finalize with its message still in a buffer, so only the receiver's
     * end shows it. But that connection may also come from a spawned process. */
    gint64 accepted_bytes;
} Traffic;

static void add_ucx(Traffic *traffic, const RankTraffic *rank)
{
    static const char *const shared[] = { "sysv", "posix", "xpmem", NULL };
    traffic->ucx |= rank->ucx_endpoints > 0;
    traffic->ucx_sent |= rank->ucx_sent;
    g_auto(GStrv) names = g_strsplit(rank->ucx_transports, " ", -1);
    for (char **name = names; *name && **name; name++) {
        if (g_str_equal(*name, "tcp"))
            traffic->ucx_tcp = true;
        else if (g_strv_contains(shared, *name))
            traffic->ucx_shared = true;
        else
            traffic->ucx_other = true;
    }
}

/* A connection to a port on which no rank listens goes to the launcher. */
static void add_connections(Traffic *traffic, const RankTraffic *rank, const bool *listening)
{
    static const char *const btl[] = { "mca_btl_tcp", "libopen-pal", "libmpi", NULL };
    g_auto(GStrv) connections = g_strsplit(rank->connected, " ", -1);
    for (char **connection = connections; *connection; connection++) {
        g_auto(GStrv) fields = g_strsplit(*connection, ":", 3);
        if (g_strv_length(fields) != 3 || !listening[strtoul(fields[0], NULL, 10) % PORT_COUNT])
            continue;
        gint64 bytes = g_ascii_strtoll(fields[1], NULL, 10);
        traffic->between_ranks_bytes += bytes;
        traffic->busiest_connection_bytes = MAX(traffic->busiest_connection_bytes, bytes);
        traffic->btl_tcp |= has_any_prefix(fields[2], btl);
        traffic->libfabric_connected |= is_libfabric(fields[2]);
    }
}

static void add_rank(Traffic *traffic, const RankTraffic *rank, bool *listening)
{
    traffic->ranks++;
    traffic->pml = rank->pml;
    traffic->mtl = rank->mtl;
    traffic->rdma |= rank->rdma;
    traffic->btl_shared |= rank->btl_segments > 1;
    traffic->btl_openib |= rank->btl_openib;
    traffic->btl_other |= rank->btl_other;
    traffic->payload_bytes = MAX(traffic->payload_bytes, rank->payload_bytes);
    traffic->tcp_sent_bytes += rank->tcp_sent_bytes;
    traffic->accepted_bytes = MAX(traffic->accepted_bytes, rank->accepted_bytes);
    add_ucx(traffic, rank);
    g_auto(GStrv) ports = g_strsplit(rank->listening, " ", -1);
    for (char **port = ports; *port && **port; port++)
        listening[strtoul(*port, NULL, 10) % PORT_COUNT] = true;
}

/* Open MPI reaches a spawned process only over a network, whatever joins the cell's own ranks. */
static bool is_a_ranks_survey(const Note *note)
{
    return note->kind == NOTE_FINALIZE && note->traffic.surveyed && !note->spawned;
}

static Traffic gather(const Notes *notes)
{
    g_autofree bool *listening = g_new0(bool, PORT_COUNT);
    const Note *last = notes_last(notes, NOTE_FINALIZE);
    Traffic traffic = { .one_host = true, .pml = "", .mtl = "" };
    int world_size = 0;
    FOR_EACH (note, *notes) {
        if (!is_a_ranks_survey(note))
            continue;
        add_rank(&traffic, &note->traffic, listening);
        world_size = MAX(world_size, note->world_size);
        traffic.one_host &= g_str_equal(note->host, last->host);
    }
    FOR_EACH (note, *notes)
        if (is_a_ranks_survey(note))
            add_connections(&traffic, &note->traffic, listening);
    traffic.complete = traffic.ranks > 0 && traffic.ranks >= world_size;
    return traffic;
}

static bool uses_btls(const Traffic *traffic)
{
    return g_str_equal(traffic->pml, "ob1");
}

/* Each of these returns its evidence, or NULL if it has none. */

static char *shows_tcp(const Traffic *traffic)
{
    /* Open MPI's own TCP transport connects only when it has a message to send. */
    if ((uses_btls(traffic) && traffic->btl_tcp) ||
        traffic->busiest_connection_bytes >= SETUP_BYTES)
        return g_strdup_printf("TCP connections between the ranks carried %" G_GINT64_FORMAT
                               " bytes",
                               traffic->between_ranks_bytes);
    /* An MPICH that has shared memory of its own sets UCX up and then sends past it. */
    if (traffic->ucx_sent && traffic->ucx_tcp && !traffic->ucx_shared && !traffic->ucx_other)
        return g_strdup("the messages went through UCX, which chose TCP");
    return NULL;
}

static bool has_received_from_a_rank(const Traffic *traffic)
{
    return traffic->between_ranks_bytes > 0 && traffic->accepted_bytes >= SETUP_BYTES;
}

static char *proves_tcp(const Traffic *traffic)
{
    char *shown = shows_tcp(traffic);
    if (shown || !has_received_from_a_rank(traffic))
        return shown;
    return g_strdup_printf("a TCP connection between the ranks carried %" G_GINT64_FORMAT " bytes",
                           traffic->accepted_bytes);
}

static char *shows_shared_memory(const Traffic *traffic)
{
    if (!traffic->one_host)
        return NULL;
    if (uses_btls(traffic) && traffic->btl_shared)
        return g_strdup("Open MPI connected the ranks through shared memory");
    if (traffic->ucx_shared && !traffic->ucx_tcp && !traffic->ucx_other)
        return g_strdup("UCX connected the ranks through shared memory");
    if (!traffic->rdma && traffic->payload_bytes >= TELLING_BYTES &&
        MAX(traffic->tcp_sent_bytes, traffic->accepted_bytes) < traffic->payload_bytes / 4)
        return g_strdup_printf("the ranks exchanged at least %" G_GINT64_FORMAT " bytes on one "
                               "host, and sent only %" G_GINT64_FORMAT " over TCP",
                               traffic->payload_bytes, traffic->tcp_sent_bytes);
    return NULL;
}

/* Too weak to refute `tcp`, but enough for a library that sets no connection up ahead. */
static char *proves_shared_memory(const Traffic *traffic)
{
    char *shown = shows_shared_memory(traffic);
    if (shown || !traffic->one_host || traffic->rdma || traffic->payload_bytes == 0 ||
        traffic->tcp_sent_bytes > 0 || traffic->accepted_bytes > 0)
        return shown;
    return g_strdup("the ranks exchanged messages on one host, and sent nothing over TCP");
}

static char *shows_ucx(const Traffic *traffic)
{
    if (g_str_equal(traffic->pml, "ucx"))
        return g_strdup("Open MPI selected UCX");
    return !*traffic->pml && traffic->ucx_sent ? g_strdup("the messages went through UCX") : NULL;
}

static char *shows_ofi(const Traffic *traffic)
{
    if (g_str_equal(traffic->mtl, "ofi"))
        return g_strdup("Open MPI selected libfabric");
    if (!*traffic->pml && traffic->libfabric_connected &&
        (traffic->busiest_connection_bytes >= SETUP_BYTES || has_received_from_a_rank(traffic)))
        return g_strdup("libfabric's connections carried the messages");
    return NULL;
}

static char *shows_openib(const Traffic *traffic)
{
    bool alone =
        !traffic->btl_tcp && !traffic->btl_other && !(traffic->btl_shared && traffic->one_host);
    if (uses_btls(traffic) && traffic->btl_openib && traffic->rdma && alone)
        return g_strdup("openib was Open MPI's only way between the ranks");
    return NULL;
}

static char *rules_out_shared_memory(const Traffic *traffic)
{
    return traffic->one_host ? shows_tcp(traffic) : NULL;
}

static char *other_open_mpi_layer(const Traffic *traffic)
{
    if (!*traffic->pml || (uses_btls(traffic) && traffic->btl_other && !traffic->btl_shared))
        return NULL;
    bool understood = uses_btls(traffic) || g_str_equal(traffic->pml, "ucx") || *traffic->mtl;
    return understood ? g_strdup_printf("Open MPI selected the %s layer%s%s", traffic->pml,
                                        *traffic->mtl ? " over " : "", traffic->mtl)
                      : NULL;
}

static char *rules_out_ucx(const Traffic *traffic)
{
    if (*traffic->pml)
        return g_str_equal(traffic->pml, "ucx") ? NULL : other_open_mpi_layer(traffic);
    return traffic->libfabric_connected && !traffic->ucx ? shows_ofi(traffic) : NULL;
}

static char *rules_out_ofi(const Traffic *traffic)
{
    if (*traffic->pml)
        return g_str_equal(traffic->mtl, "ofi") ? NULL : other_open_mpi_layer(traffic);
    return traffic->ucx ? g_strdup("MPI connected the ranks through UCX") : NULL;
}

static char *rules_out_openib(const Traffic *traffic)
{
    return traffic->rdma ? shows_shared_memory(traffic) : g_strdup("no rank opened an RDMA device");
}

static const struct {
    const char *name;
    char *(*refute)(const Traffic *traffic);
    char *(*prove)(const Traffic *traffic);
} transports[] = {
    { "shm", rules_out_shared_memory, proves_shared_memory },
    { "tcp", shows_shared_memory, proves_tcp },
    { "ucx", rules_out_ucx, shows_ucx },
    { "ofi", rules_out_ofi, shows_ofi },
    { "openib", rules_out_openib, shows_openib },
};

Proof prove_transport(const Claims *claims, const Notes *notes)
{
    Traffic traffic = gather(notes);
    if (claims->ranks == 1 && traffic.ranks == 0)
        return proof_printf(PROOF_UNCHECKED, "one rank needs no transport");
    if (!traffic.complete)
        return proof_printf(PROOF_UNCHECKED,
                            "no world of several ranks was seen to reach MPI_Finalize");
    for (size_t i = 0; i < G_N_ELEMENTS(transports); i++) {
        if (!g_str_equal(claims->transport, transports[i].name))
            continue;
        g_autofree char *against = transports[i].refute(&traffic);
        g_autofree char *in_favour = transports[i].prove(&traffic);
        if (against)
            return proof_printf(PROOF_REFUTED, "labelled %s, but %s", claims->transport, against);
        if (in_favour)
            return proof_printf(PROOF_PROVEN, "%s", in_favour);
        return proof_printf(PROOF_UNCHECKED, "there was too little traffic to tell");
    }
    return proof_printf(PROOF_UNCHECKED, "there is no check for the transport %s",
                        claims->transport);
}
