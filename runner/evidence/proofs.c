#include "runner/evidence/proofs.h"

#include "base/paths.h"
#include "base/text.h"
#include "helpers/observer/protocol.h"
#include "runner/evidence/device_proof.h"
#include "runner/mpi/family.h"

#include <sched.h>
#include <stdlib.h>

static const char NO_MPI[] = "no rank was seen to initialise MPI: the program does not, or is "
                             "linked statically, or clears its environment";

Proof proof_printf(ProofStatus status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *evidence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return (Proof){ .status = status, .evidence = g_utf8_make_valid(evidence, -1) };
}

/* No size is claimed, but a launcher's second rank that is alone in its world is never meant. */
static Proof prove_open_world(const Notes *notes)
{
    int largest = 0;
    FOR_EACH (init, *notes) {
        if (init->kind != NOTE_INIT)
            continue;
        if (init->world_size == 1 && init->rank > 0 && !init->spawned)
            return proof_printf(PROOF_REFUTED,
                                "a launcher started several ranks, but MPI_COMM_WORLD had size 1");
        largest = MAX(largest, init->world_size);
    }
    return largest == 1 ? proof_printf(PROOF_PROVEN, "MPI_COMM_WORLD had size 1")
                        : proof_printf(PROOF_UNCHECKED,
                                       "no number of ranks was asked for; it had %d", largest);
}

/* A script may run a serial step of the same program too, so one world of the right size proves. */
Proof prove_world(const Claims *claims, const Notes *notes)
{
    if (claims->size_is_open && notes_last(notes, NOTE_INIT))
        return prove_open_world(notes);
    const Note *other = NULL;
    bool spawned = false;
    FOR_EACH (init, *notes) {
        if (init->kind != NOTE_INIT)
            continue;
        if (init->spawned)
            spawned = true;
        else if (init->world_size == claims->ranks)
            return proof_printf(PROOF_PROVEN, "MPI_COMM_WORLD had size %d", claims->ranks);
        else if (init->world_size > 0)
            other = init;
    }
    if (spawned)
        return proof_printf(PROOF_UNCHECKED, "the program spawned ranks of its own");
    if (other)
        return proof_printf(PROOF_REFUTED, "asked for %d rank%s, but MPI_COMM_WORLD had size %d",
                            claims->ranks, text_plural((unsigned long)claims->ranks),
                            other->world_size);
    if (notes_last(notes, NOTE_LIBRARY))
        return proof_printf(PROOF_UNCHECKED,
                            "MPI was loaded, but the size of its world was not seen");
    return proof_printf(PROOF_UNCHECKED, "%s", NO_MPI);
}

static const MpiFamily *family_of(const char *version_text)
{
    const MpiFamily *const *family = mpi_families;
    while (*family && !g_str_has_prefix(version_text, (*family)->version_opening))
        family++;
    return *family;
}

/* Only the numbers count, as far as both go: launchers and libraries word the rest differently. */
static bool versions_agree(const char *one, const char *other)
{
    while (g_ascii_isdigit(*one) && g_ascii_isdigit(*other)) {
        char *one_end, *other_end;
        if (strtol(one, &one_end, 10) != strtol(other, &other_end, 10))
            return false;
        if (*one_end != '.' || *other_end != '.')
            break;
        one = one_end + 1;
        other = other_end + 1;
    }
    return true;
}

ProofStatus same_file(const char *one, const char *other)
{
    struct stat first, second;
    if (!one || !g_path_is_absolute(one) || stat(one, &first) != 0 || stat(other, &second) != 0)
        return PROOF_UNCHECKED;
    bool same = first.st_dev == second.st_dev && first.st_ino == second.st_ino;
    return same ? PROOF_PROVEN : PROOF_REFUTED;
}

static ProofStatus compare_family(const Claims *claims, const MpiFamily *family,
                                  const char *version)
{
    if (!family || !claims->mpi_name)
        return PROOF_UNCHECKED;
    if (g_str_equal(claims->mpi_name, family->kind)) {
        bool agree = !claims->mpi_version || versions_agree(claims->mpi_version, version);
        return agree ? PROOF_PROVEN : PROOF_REFUTED;
    }
    /* Stacks with other names are built from these, and may still print their texts. */
    return mpi_family_by_kind(claims->mpi_name) ? PROOF_REFUTED : PROOF_UNCHECKED;
}

/* A stack has a second library for the standard binary interface of MPI 5, beside its own. */
static bool is_standard_library_of(const char *own, const char *path)
{
    if (!own || !g_str_has_prefix(file_name_of(path), "libmpi_abi.so"))
        return false;
    g_autofree char *real = path_real_or_given(own), *own_folder = g_path_get_dirname(real);
    g_autofree char *folder = g_path_get_dirname(path);
    return same_file(own_folder, folder) == PROOF_PROVEN;
}

static Proof prove_one_library(const Claims *claims, const Note *note)
{
    const char *text = note->version, *path = note->path;
    const MpiFamily *family = family_of(text);
    const char *rest = family ? text + strlen(family->version_opening) : "";
    rest += strspn(rest, " ");
    g_autofree char *version = g_strndup(rest, strcspn(rest, " ,"));
    g_autofree char *seen =
        family ? g_strdup_printf("%s %s (%s)", family->title, version, path) : g_strdup(path);
    ProofStatus by_file = same_file(claims->mpi_library, path);
    if (by_file == PROOF_REFUTED && is_standard_library_of(claims->mpi_library, path))
        by_file = PROOF_UNCHECKED;
    const char *host = note->host;
    /* Another host may have another library under the same path. */
    if (*host && !g_str_equal(host, g_get_host_name()) &&
        compare_family(claims, family, version) == PROOF_REFUTED)
        return proof_printf(PROOF_REFUTED, "on %s the program loaded %s, not %s %s", host, seen,
                            claims->mpi_name, text_or_empty(claims->mpi_version));
    if (by_file == PROOF_REFUTED)
        return proof_printf(by_file, "the program loaded %s, not %s", seen, claims->mpi_library);
    ProofStatus status =
        by_file == PROOF_PROVEN ? by_file : compare_family(claims, family, version);
    if (status == PROOF_REFUTED)
        return proof_printf(status, "the program loaded %s, not %s%s%s", seen, claims->mpi_name,
                            claims->mpi_version ? " " : "", text_or_empty(claims->mpi_version));
    return proof_printf(status, "the program loaded %s", seen);
}

Proof prove_by_each(const Claims *claims, const Notes *notes, NoteKind kind,
                    Proof (*prove)(const Claims *, const Note *), const char *otherwise)
{
    Proof worst = { 0 };
    FOR_EACH (note, *notes) {
        if (note->kind != kind || worst.status == PROOF_REFUTED)
            continue;
        Proof proof = prove(claims, note);
        bool replaces = !worst.evidence || proof.status != PROOF_PROVEN;
        g_free(replaces ? worst.evidence : proof.evidence);
        if (replaces)
            worst = proof;
    }
    return worst.evidence ? worst : proof_printf(PROOF_UNCHECKED, "%s", otherwise);
}

Proof prove_library(const Claims *claims, const Notes *notes)
{
    return prove_by_each(claims, notes, NOTE_LIBRARY, prove_one_library, NO_MPI);
}

Proof prove_device(const Claims *claims, const Notes *notes)
{
    return claims->opencl_driver ? prove_opencl(claims, notes) : prove_gpus(claims, notes);
}

static bool read_cpu_list(const char *list, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    while (g_ascii_isdigit(*list)) {
        char *end;
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        list = end + (*end == ',');
    }
    return *list == '\0' && CPU_COUNT(cpus) > 0;
}

static Proof prove_one_binding(const Claims *claims, const Note *note)
{
    cpu_set_t allowed, got, both;
    int rank = note->rank;
    if (!read_cpu_list(claims->cpus, &allowed) || !read_cpu_list(note->cpus, &got))
        return proof_printf(PROOF_UNCHECKED, "the CPUs of rank %d could not be compared", rank);
    CPU_AND(&both, &allowed, &got);
    if (CPU_EQUAL(&both, &got))
        return proof_printf(PROOF_PROVEN, "every rank was confined to CPUs %s", claims->cpus);
    return proof_printf(PROOF_REFUTED, "rank %d could run on CPUs %s, but the cell was given %s",
                        rank, note->cpus, claims->cpus);
}

Proof prove_binding(const Claims *claims, const Notes *notes)
{
    return prove_by_each(claims, notes, NOTE_INIT, prove_one_binding, NO_MPI);
}

Proofs prove_claims(const Claims *claims, const Notes *notes)
{
    const struct {
        const char *name;
        bool claimed;
        Proof (*prove)(const Claims *, const Notes *);
    } kinds[] = {
        { "world", claims->ranks > 0, prove_world },
        { "library", claims->mpi_name || claims->mpi_library, prove_library },
        { "transport", claims->transport != NULL, prove_transport },
        { "device", claims->opencl_driver || claims->gpu_vendor, prove_device },
        { "binding", claims->cpus != NULL, prove_binding },
    };
    /* The labels say nothing of a spawned world's CPUs or connections. */
    Notes own = { 0 };
    FOR_EACH (note, *notes)
        if (!note->spawned || (note->kind != NOTE_INIT && note->kind != NOTE_FINALIZE))
            *LIST_ADD(own) = *note;
    Proofs proofs = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!kinds[i].claimed)
            continue;
        Proof *proof = LIST_ADD(proofs);
        *proof = kinds[i].prove(claims, kinds[i].prove == prove_world ? notes : &own);
        proof->name = g_strdup(kinds[i].name);
    }
    g_free(own.items);
    return proofs;
}
