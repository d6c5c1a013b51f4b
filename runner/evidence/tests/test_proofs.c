/* The cases that cannot be run for real on one host without RDMA or a GPU. */
#include "runner/evidence/proofs.h"
#include "runner/evidence/tests/fixtures.h"
#include "tests/support/unit.h"

#define FINAL(host, fields)                                                                        \
    "{'note': 'finalize', 'world_size': 2, 'host': '" host "', 'tcp_sent_bytes': 900, " fields "}"
#define BOTH(fields) "[" FINAL("a", fields) "," FINAL("a", fields) "]"
#define APART(fields) "[" FINAL("a", fields) "," FINAL("b", fields) "]"
#define UCX_TCP_IDLE                                                                               \
    "'ucx_endpoints': 2, 'ucx_transports': 'tcp ', 'listening': '7 ', "                            \
    "'connected': '7:300:libucs.so.0 '"
#define BTL_TCP "'pml': 'ob1', 'listening': '7 ', 'connected': '7:90:mca_btl_tcp.so '"
#define INIT(fields) "{'note': 'init', " fields "}"
#define LIBRARY(version) "[{'note': 'library', 'path': '/none', 'version': '" version "'}]"

static const struct {
    const char *what;
    Proof (*prove)(const Claims *, const Notes *);
    Claims claims;
    const char *notes;
    ProofStatus want;
} cases[] = {
    { "UCX set up for TCP, and bypassed",
      prove_transport,
      { .transport = "tcp" },
      BOTH(UCX_TCP_IDLE ", 'payload_bytes': 1000000"),
      PROOF_REFUTED },
    { "the same with a small program",
      prove_transport,
      { .transport = "tcp" },
      BOTH(UCX_TCP_IDLE),
      PROOF_UNCHECKED },
    { "idle TCP connections",
      prove_transport,
      { .transport = "shm" },
      BOTH(UCX_TCP_IDLE),
      PROOF_UNCHECKED },
    { "a busy connection to the launcher",
      prove_transport,
      { .transport = "shm" },
      BOTH("'listening': '7 ', 'connected': '8:900000:libmpi.so.12 '"),
      PROOF_UNCHECKED },
    { "TCP between hosts",
      prove_transport,
      { .transport = "shm" },
      APART(BTL_TCP),
      PROOF_UNCHECKED },
    { "TCP between hosts, shared memory within",
      prove_transport,
      { .transport = "tcp" },
      APART(BTL_TCP ", 'btl_segments': 2"),
      PROOF_PROVEN },
    { "silent sockets beside an RDMA device",
      prove_transport,
      { .transport = "shm" },
      BOTH("'rdma': 1, 'payload_bytes': 1000000"),
      PROOF_UNCHECKED },
    { "a small message, and silent sockets",
      prove_transport,
      { .transport = "shm" },
      BOTH("'payload_bytes': 4, 'tcp_sent_bytes': 0"),
      PROOF_PROVEN },
    { "a small message, which a socket may have carried",
      prove_transport,
      { .transport = "shm" },
      BOTH("'payload_bytes': 4"),
      PROOF_UNCHECKED },
    { "a provider in a library of its own",
      prove_transport,
      { .transport = "ofi" },
      BOTH("'listening': '7 ', 'connected': '7:900000:libtcp-fi.so '"),
      PROOF_PROVEN },
    { "a message that only its receiver has seen yet",
      prove_transport,
      { .transport = "tcp" },
      BOTH(UCX_TCP_IDLE ", 'payload_bytes': 1000000, 'accepted_bytes': 1000000"),
      PROOF_PROVEN },
    { "the same from a process that may have been spawned",
      prove_transport,
      { .transport = "shm" },
      BOTH(UCX_TCP_IDLE ", 'payload_bytes': 1000000, 'accepted_bytes': 1000000"),
      PROOF_UNCHECKED },
    { "openib alone",
      prove_transport,
      { .transport = "openib" },
      APART("'pml': 'ob1', 'rdma': 1, 'btl_openib': 1"),
      PROOF_PROVEN },
    { "a rank that never finalised",
      prove_transport,
      { .transport = "tcp" },
      "[" FINAL("a", "'pml': 'ob1', 'btl_segments': 2") "]",
      PROOF_UNCHECKED },
    { "an unknown transport",
      prove_transport,
      { .transport = "smoke" },
      BOTH(BTL_TCP),
      PROOF_UNCHECKED },
    { "a serial step, then the job",
      prove_world,
      { .ranks = 4 },
      "[" INIT("'world_size': 1") "," INIT("'world_size': 4") "]",
      PROOF_PROVEN },
    { "a manager that spawns workers",
      prove_world,
      { .ranks = 4 },
      "[" INIT("'world_size': 1") "," INIT("'world_size': 3, 'spawned': 1") "]",
      PROOF_UNCHECKED },
    { "an unknown binary interface",
      prove_world,
      { .ranks = 4 },
      "[" INIT("'world_size': 0") "]",
      PROOF_UNCHECKED },
    { "a release candidate",
      prove_library,
      { .mpi_name = "openmpi", .mpi_version = "5.0" },
      LIBRARY("Open MPI v5.0.0rc1, package"),
      PROOF_PROVEN },
    { "another version",
      prove_library,
      { .mpi_name = "openmpi", .mpi_version = "5.0.1" },
      LIBRARY("Open MPI v5.0.11, package"),
      PROOF_REFUTED },
    { "a stack built from MPICH",
      prove_library,
      { .mpi_name = "cray" },
      LIBRARY("MPICH Version: 3.4"),
      PROOF_UNCHECKED },
    { "another build of one version",
      prove_library,
      { .mpi_name = "mpich", .mpi_library = "/dev/null" },
      "[{'note': 'library', 'path': '/dev/zero', 'version': 'MPICH Version: 4'}]",
      PROOF_REFUTED },
    { "the inner library of a driver",
      prove_device,
      { .opencl_driver = "libshim.so" },
      "[{'note': 'opencl', 'path': '/none/libinner.so', 'is_driver': 0}]",
      PROOF_UNCHECKED },
    { "one rank of two astray",
      prove_binding,
      { .cpus = "0-3,8" },
      "[" INIT("'cpus': '1,8'") "," INIT("'cpus': '3-4'") "]",
      PROOF_REFUTED },
};

START_TEST(test_proof)
{
    g_auto(Notes) notes = notes_from(cases[_i].notes);
    Proof proof = cases[_i].prove(&cases[_i].claims, &notes);
    ck_assert_msg(proof.status == cases[_i].want, "%s: %s", cases[_i].what, proof.evidence);
    g_free(proof.evidence);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_proof, cases);
}
