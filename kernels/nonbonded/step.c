#include "nonbonded/step.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* Each step moves the whole system, by up to this many cutoffs. The answer stays the same, yet
 * positions left over from an earlier step no longer fit the others. */
static const double largest_drift = 0.1;

static double drift_at(const Share *share, int step)
{
    return largest_drift * share->work.model.cutoff * sin(step);
}

static void find_home_atoms(Share *share, const System *system, int rank)
{
    Vec3 wrapped;
    for (int atom = 0; atom < system->atom_count; atom++)
        share->home_count +=
            domains_wrap(&share->domains, system->positions[atom], wrapped) == rank;
    share->home_atoms = NEW(int, share->home_count);
    share->home_positions = NEW(Vec3, share->home_count);
    for (int atom = 0, found = 0; found < share->home_count; atom++)
        if (domains_wrap(&share->domains, system->positions[atom], share->home_positions[found]) ==
            rank)
            share->home_atoms[found++] = atom;
}

static void start_sending_positions(Share *share, double drift)
{
    Halo *halo = &share->halo;
    for (int i = 0; i < halo->lent.total; i++) {
        const Export *export = &halo->exports[i];
        for (int axis = 0; axis < 3; axis++)
            halo->lent.vectors[i][axis] =
                share->home_positions[export->atom][axis] + export->shift[axis] + drift;
    }
    halo_start_positions(halo);
}

/* Gives atoms their slots, from `first_slot` on, and their types. */
static int *take_slots(Work *work, const Clusters *clusters, int first_slot, const int *atoms,
                       int count)
{
    int *slots = NEW(int, count);
    for (int i = 0; i < count; i++) {
        slots[i] = first_slot + clusters->slots[i];
        work->types[slots[i]] = model_atom_type(work->model.kind, atoms[i]);
    }
    return slots;
}

static void build_lists(Share *share, const System *system, double range)
{
    Work *work = &share->work;
    const Halo *halo = &share->halo;
    /* Columns this wide make clusters that are about cubes, which waste the fewest lanes. */
    double volume = system->box[0] * system->box[1] * system->box[2];
    double width = fmin(cbrt(CLUSTER_SIZE * volume / system->atom_count), range);
    Clusters home = clusters_new(system->kind, share->home_positions, share->home_atoms,
                                 share->home_count, width);
    Clusters borrowed = clusters_new(system->kind, halo->borrowed.vectors, halo->borrowed_atoms,
                                     halo->borrowed.total, width);
    work->local = pair_list_new(&home, &home, range);
    work->nonlocal = pair_list_new(&home, &borrowed, range);
    work->home_clusters = home.count;
    work->all_clusters = home.count + borrowed.count;

    int slot_count = work->all_clusters * CLUSTER_SIZE;
    work->types = NEW(AtomType, slot_count);
    work->positions = NEW(Vec3, slot_count);
    work->forces = NEW(Vec3, slot_count);
    share->home_slots = take_slots(work, &home, 0, share->home_atoms, share->home_count);
    share->halo_slots = take_slots(work, &borrowed, home.count * CLUSTER_SIZE, halo->borrowed_atoms,
                                   halo->borrowed.total);
    clusters_free(&home);
    clusters_free(&borrowed);
}

Share share_new(const Job *job, const System *system, const Model *model, double range)
{
    Share share = { .domains = domains_split(system->box, job->size), .work.model = *model };
    domains_centre(&share.domains, job->rank, share.centre);
    for (int axis = 0; axis < 3; axis++)
        share.extent = fmax(share.extent, system->box[axis] / share.domains.counts[axis] / 2);
    share.extent += (1 + largest_drift) * model->cutoff;

    find_home_atoms(&share, system, job->rank);
    int export_count = 0;
    Export *exports = domains_exports(&share.domains, job->rank, share.home_positions,
                                      share.home_count, range, &export_count);
    share.halo = halo_new(job, exports, export_count, share.home_atoms);
    start_sending_positions(&share, 0);
    halo_wait(&share.halo);
    build_lists(&share, system, range);
    return share;
}

void share_free(Share *share)
{
    free(share->home_atoms);
    free(share->home_positions);
    free(share->home_slots);
    free(share->halo_slots);
    halo_free(&share->halo);
    free(share->work.types);
    free(share->work.positions);
    free(share->work.forces);
    pair_list_free(&share->work.local);
    pair_list_free(&share->work.nonlocal);
}

static void place(Share *share, Vec3 *positions, const int *slots, int count, double drift)
{
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            share->work.positions[slots[i]][axis] =
                positions[i][axis] + drift - share->centre[axis];
}

static void start_returning_forces(Share *share)
{
    Halo *halo = &share->halo;
    for (int i = 0; i < halo->borrowed.total; i++)
        for (int axis = 0; axis < 3; axis++)
            halo->borrowed.vectors[i][axis] = share->work.forces[share->halo_slots[i]][axis];
    halo_start_forces(halo);
}

static void add_returned_forces(Share *share)
{
    const Halo *halo = &share->halo;
    for (int i = 0; i < halo->lent.total; i++)
        for (int axis = 0; axis < 3; axis++)
            share->work.forces[share->home_slots[halo->exports[i].atom]][axis] +=
                halo->lent.vectors[i][axis];
}

double step_compute(Share *share, Backend *backend, int step)
{
    Work *work = &share->work;
    Halo *halo = &share->halo;
    double drift = drift_at(share, step);
    double seconds = 0;

    start_sending_positions(share, drift);
    place(share, share->home_positions, share->home_slots, share->home_count, drift);
    TIMED(seconds, backend->start_local(backend, work));
    halo_wait(halo);

    place(share, halo->borrowed.vectors, share->halo_slots, halo->borrowed.total, 0);
    TIMED(seconds, backend->start_nonlocal(backend, work));
    TIMED(seconds, backend->finish_nonlocal(backend, work));

    start_returning_forces(share);
    TIMED(seconds, backend->finish_local(backend, work));
    halo_wait(halo);
    add_returned_forces(share);
    return seconds;
}
