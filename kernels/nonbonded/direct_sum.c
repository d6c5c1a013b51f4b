#include "nonbonded/direct_sum.h"

#include <float.h>
#include <math.h>

/* OpenCL allows erfc 16 units in the last place; as many again cover the rest and the sums. */
static const double epsilons_in_a_pair = 32;
/* The steepest term, the repulsive force, goes as this power of the distance. */
static const double steepest_power = 13;
static const double closest_in_sigmas = 0.01;

typedef struct {
    double terms[TERM_COUNT];
    double
        sizes[TERM_COUNT]; /* the same before anything cancels, which is what errors scale with */
} Pair;

Rounding rounding_for(const System *system, double epsilon, double extent)
{
    double farthest = extent;
    for (int atom = 0; atom < system->atom_count; atom++)
        for (int axis = 0; axis < 3; axis++)
            farthest = fmax(farthest, fabs(system->positions[atom][axis]));
    /* Both ends of a distance are rounded along three axes: once to the back end's precision, and a
     * few times as doubles while they are wrapped into the box and shifted. */
    return (Rounding){
        .arithmetic = epsilons_in_a_pair * epsilon + sqrt(system->atom_count) * DBL_EPSILON,
        .distance = sqrt(3) * (epsilon * extent + 4 * DBL_EPSILON * farthest),
    };
}

static Pair pair_at(const Model *model, AtomType a, AtomType b, double r)
{
    double strength = 4 * model->epsilon * a.dispersion * b.dispersion;
    double attraction = strength * pow(model->sigma / r, 6);
    double repulsion = strength * pow(model->sigma / r, 12);
    double coulomb = a.charge * b.charge / r;
    double x = model->alpha * r;
    double coulomb_virial = coulomb * (erfc(x) + M_2_SQRTPI * x * exp(-x * x));
    return (Pair){
        .terms = { repulsion - attraction, coulomb * erfc(x),
                   12 * repulsion - 6 * attraction + coulomb_virial },
        .sizes = { repulsion + attraction, fabs(coulomb),
                   12 * repulsion + 6 * attraction + fabs(coulomb) },
    };
}

static void add_pair(Expected *sum, const Pair *pair, const Vec3 apart, double r)
{
    for (int axis = 0; axis < 3; axis++)
        sum->force[axis] += pair->terms[TERM_VIRIAL] * apart[axis] / (r * r);
    for (int term = 0; term < TERM_COUNT; term++)
        sum->terms[term] += pair->terms[term] / 2;
    sum->neighbours++;
}

static void add_tolerance(Expected *sum, const Pair *pair, double relative_error, double r)
{
    sum->force_tolerance += relative_error * pair->sizes[TERM_VIRIAL] / r;
    for (int term = 0; term < TERM_COUNT; term++)
        sum->term_tolerances[term] += relative_error * pair->sizes[term] / 2;
}

/* The squared distance, or some part of it that is already out of reach. */
static double nearest_image(const System *system, int atom, int other, double reach, Vec3 apart)
{
    double r2 = 0;
    for (int axis = 0; axis < 3 && r2 <= reach * reach; axis++) {
        double along = system->positions[atom][axis] - system->positions[other][axis];
        apart[axis] = along - system->box[axis] * rint(along / system->box[axis]);
        r2 += apart[axis] * apart[axis];
    }
    return r2;
}

Expected direct_sum(const System *system, const Model *model, Rounding rounding, int atom)
{
    Expected sum = { .overlap = -1 };
    AtomType type = model_atom_type(model->kind, atom);
    double blur = rounding.distance + rounding.arithmetic * model->cutoff;
    double reach = model->cutoff + blur;
    for (int other = 0; other < system->atom_count; other++) {
        Vec3 apart = { 0 };
        double r2 = nearest_image(system, atom, other, reach, apart);
        if (r2 > reach * reach)
            continue;
        AtomType other_type = model_atom_type(model->kind, other);
        if (other_type.molecule == type.molecule)
            continue;
        double r = sqrt(r2);
        if (r < closest_in_sigmas * model->sigma)
            sum.overlap = other;
        Pair pair = pair_at(model, type, other_type, r);
        if (r < model->cutoff)
            add_pair(&sum, &pair, apart, r);
        add_tolerance(&sum, &pair, rounding.arithmetic + steepest_power * rounding.distance / r, r);
        /* The potential is cut, not shifted: a pair on the edge may rightly be in or out. */
        if (r > model->cutoff - blur)
            add_tolerance(&sum, &pair, 1, r);
    }
    return sum;
}
