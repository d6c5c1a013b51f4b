#include "runner/evidence/device_proof.h"

#include "runner/evidence/device_use.h"

/* Whose device a note names. The later says more. */
typedef enum { OWNER_NOBODY, OWNER_OTHER_RANK, OWNER_UNKNOWN, OWNER_ITSELF } Owner;

/* What follows "GPU-" or "MIG-". */
static const char *uuid_digits(const char *uuid)
{
    const char *dash = uuid ? strchr(uuid, '-') : NULL;
    return dash ? dash + 1 : "";
}

/* PCI addresses that differ at most in their function. */
static bool same_card(const char *one, const char *other)
{
    return g_ascii_strncasecmp(one, other, strcspn(one, ".")) == 0;
}

/* Drivers before release 470 name a MIG instance otherwise than a program sees it. Some of AMD's
 * cards have no UUID, and their address tells them apart but for its function. */
static ProofStatus same_gpu(const Device *device, const Note *note)
{
    const char *given = uuid_digits(device->uuid), *used = uuid_digits(note->uuid);
    if (*given && strlen(given) == strlen(used))
        return g_ascii_strcasecmp(given, used) == 0 ? PROOF_PROVEN : PROOF_REFUTED;
    if (!device->pci || !*note->pci)
        return PROOF_UNCHECKED;
    return same_card(device->pci, note->pci) ? PROOF_PROVEN : PROOF_REFUTED;
}

static bool is_for(const DeviceClaim *claim, const Note *note)
{
    return claim->rank == ANY_RANK || claim->rank == note->rank || note->spawned;
}

static Owner owner_of(const Claims *claims, const Note *note)
{
    Owner owner = OWNER_NOBODY;
    FOR_EACH (claim, claims->devices) {
        ProofStatus status = same_gpu(claim->device, note);
        if (status == PROOF_PROVEN && is_for(claim, note))
            return OWNER_ITSELF;
        if (status != PROOF_REFUTED)
            owner = MAX(owner, status == PROOF_PROVEN ? OWNER_OTHER_RANK : OWNER_UNKNOWN);
    }
    return owner;
}

static char *describe_used(const Note *note)
{
    const char *identity = *note->uuid ? note->uuid : note->pci;
    return *identity ? g_strdup_printf("%s (%s)", note->name, identity) : g_strdup(note->name);
}

/* Those of the note's rank, or with NULL all of the cell's. */
static char *describe_given(const Claims *claims, const Note *note)
{
    Texts names = { 0 };
    GString *text = g_string_new(NULL);
    FOR_EACH (claim, claims->devices) {
        const Device *device = claim->device;
        g_autofree char *name =
            device->uuid ? g_strdup(device->uuid) : g_strdup_printf("device %u", device->index);
        if ((note && !is_for(claim, note)) || texts_have(&names, name))
            continue;
        g_string_append_printf(text, "%s%s", names.len > 0 ? "," : "", name);
        texts_add(&names, name);
    }
    texts_clear(&names);
    return g_string_free(text, FALSE);
}

static Proof describe_stray(ProofStatus status, const Claims *claims, const Note *note)
{
    g_autofree char *used = describe_used(note), *given = describe_given(claims, NULL);
    return proof_printf(status, "rank %d used %s, and the cell was given %s", note->rank, used,
                        given);
}

static Proof describe_borrower(const Claims *claims, const Notes *notes, const Note *note)
{
    g_autofree char *used = describe_used(note), *given = describe_given(claims, note);
    g_autofree char *doubt = device_use_doubt(notes, note->rank);
    if (doubt)
        return proof_printf(PROOF_UNCHECKED,
                            "rank %d was seen to use only %s, which is another "
                            "rank's; %s",
                            note->rank, used, doubt);
    return proof_printf(PROOF_REFUTED,
                        "rank %d used only %s, which is another rank's, and not its own %s; a "
                        "program must open ${device} where it sees several, as under "
                        "'gpus: {visible: all}'%s",
                        note->rank, used, given,
                        claims->devices.items[0].device->maskable
                            ? "; with 'visible: own', device 0 is the rank's own"
                            : "");
}

/* Refuted by a device that is not the cell's, and by a rank that used only other ranks'. Its
 * evidence is NULL if no rank was seen to use a device. */
static Proof prove_own_devices(const Claims *claims, const Notes *notes)
{
    const Note *own = NULL, *unknown = NULL;
    g_autoptr(GHashTable) at_home = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) borrowed = g_ptr_array_new();
    FOR_EACH (note, *notes) {
        if (note->kind != NOTE_GPU)
            continue;
        Owner owner = owner_of(claims, note);
        if (owner == OWNER_NOBODY)
            return describe_stray(PROOF_REFUTED, claims, note);
        if (owner == OWNER_OTHER_RANK)
            g_ptr_array_add(borrowed, note);
        else
            g_hash_table_add(at_home, GINT_TO_POINTER(note->rank));
        own = !own && owner == OWNER_ITSELF ? note : own;
        unknown = owner == OWNER_UNKNOWN ? note : unknown;
    }
    /* Beside its own, a rank may open its peers' devices to reach their memory. */
    for (guint i = 0; i < borrowed->len; i++) {
        const Note *note = borrowed->pdata[i];
        if (!g_hash_table_contains(at_home, GINT_TO_POINTER(note->rank)))
            return describe_borrower(claims, notes, note);
    }
    if (unknown)
        return describe_stray(PROOF_UNCHECKED, claims, unknown);
    g_autofree char *used = own ? describe_used(own) : NULL;
    return own ? proof_printf(PROOF_PROVEN, "the program used %s", used) : (Proof){ 0 };
}

static bool are_partitions(const char *one, const char *other)
{
    return one && other && same_card(one, other) && g_ascii_strcasecmp(one, other) != 0;
}

static bool has_partitions(const Claims *claims)
{
    FOR_EACH (one, claims->devices)
        FOR_EACH (other, claims->devices)
            if (are_partitions(one->device->pci, other->device->pci))
                return true;
    return false;
}

Proof prove_gpus(const Claims *claims, const Notes *notes)
{
    Proof proof = prove_own_devices(claims, notes);
    if (proof.status == PROOF_PROVEN && has_partitions(claims)) {
        g_autofree char *used = proof.evidence;
        return proof_printf(PROOF_UNCHECKED, "%s, whose partitions cannot be told apart", used);
    }
    return proof.evidence
               ? proof
               : proof_printf(PROOF_UNCHECKED, "no rank was seen to use a device through %s",
                              claims->gpu_vendor->api_title);
}
