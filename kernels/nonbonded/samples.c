#include "nonbonded/samples.h"

#include "common/memory.h"

#include <math.h>
#include <stdint.h>

const Sample samples[SAMPLE_COUNT] = {
    /* Density 0.8442. */
    { "liquid", 2.5, MODEL_LJ, { 10, 10, 10 }, 1.058078 },
    /* On many ranks its domains are thinner than the cutoff. */
    { "oblong", 2.5, MODEL_LJ, { 5, 13, 7 }, 1.1, .unwrapped = true },
    /* Leaves domains and halos empty. */
    { "droplet", 3, MODEL_LJ, { 3, 3, 3 }, 1.1, .vacuum = 30 },
    /* The cutoff is exactly half the box. */
    { "half-box", 2.5, MODEL_LJ, { 4, 4, 4 }, 1.25 },
    { "water", 9, MODEL_SPCE, { 6, 6, 7 }, 3.2, .unwrapped = true },
};

/* From -1 to 1, by Knuth's 64-bit linear congruential generator. */
static double next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ldexp((double)(*state >> 11), -52) - 1;
}

/* Bonds of 1 Å at the tetrahedral angle, in a direction and a plane chosen at random. */
static void add_hydrogens(Vec3 *molecule, uint64_t *state)
{
    double polar = acos(next_random(state));
    double azimuth = M_PI * next_random(state);
    Vec3 bisector = { sin(polar) * cos(azimuth), sin(polar) * sin(azimuth), cos(polar) };
    Vec3 across = { -sin(azimuth), cos(azimuth), 0 };
    for (int axis = 0; axis < 3; axis++) {
        double middle = molecule[0][axis] + sqrt(1.0 / 3) * bisector[axis];
        molecule[1][axis] = middle + sqrt(2.0 / 3) * across[axis];
        molecule[2][axis] = middle - sqrt(2.0 / 3) * across[axis];
    }
}

static void place_near_site(const Sample *sample, int site, Vec3 position, uint64_t *state)
{
    for (int axis = 0; axis < 3; axis++) {
        double place = site % sample->sites[axis] + 0.5 + 0.1 * next_random(state);
        position[axis] = place * sample->spacing + sample->vacuum / 5;
        site /= sample->sites[axis];
    }
}

System sample_generate(const Sample *sample)
{
    int site_count = sample->sites[0] * sample->sites[1] * sample->sites[2];
    int atoms_each = sample->kind == MODEL_SPCE ? ATOMS_IN_WATER : 1;
    System system = { .kind = sample->kind, .atom_count = site_count * atoms_each };
    system.positions = NEW(Vec3, system.atom_count);
    for (int axis = 0; axis < 3; axis++)
        system.box[axis] = sample->sites[axis] * sample->spacing + sample->vacuum;

    uint64_t state = 1;
    for (int atom = 0; atom < system.atom_count; atom += atoms_each) {
        place_near_site(sample, atom / atoms_each, system.positions[atom], &state);
        if (sample->kind == MODEL_SPCE)
            add_hydrogens(&system.positions[atom], &state);
    }
    for (int atom = 0; sample->unwrapped && atom < system.atom_count; atom++)
        for (int axis = 0; axis < 3; axis++)
            system.positions[atom][axis] += round(2 * next_random(&state)) * system.box[axis];
    return system;
}
