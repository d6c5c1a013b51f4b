/* The body of a CpuKernel. The file that includes it first defines:
 *
 *   Real, Vector, LANES   a vector has LANES reals: four j atoms against one i atom, or two
 *   TARGET                the attribute that allows the instruction set
 *   spread(reals)         the four reals of a cluster, repeated to fill a vector
 *   subtract(reals, v)    the reverse: takes every lane from its one of the four reals
 *   square_root(v)
 *   KERNEL_NAME
 *
 * It counts on -O3 to unroll the short loops and keep their arrays in registers. */
#include "nonbonded/cpu_kernel.h"

#define INLINE static inline __attribute__((always_inline)) TARGET

enum {
    PASSES = CLUSTER_SIZE * CLUSTER_SIZE / LANES,
    LANE_MASKS = 1 << LANES,
    EWALD_TERMS = sizeof(Real) == sizeof(float) ? EWALD_TERMS_SINGLE : EWALD_TERMS_DOUBLE,
};

/* Forces are summed in this unit, which saves the inner loop a multiplication. */
static const double force_unit = 48;

typedef Real Triples[3][CLUSTER_SIZE];
typedef Real Properties[2][CLUSTER_SIZE];

typedef struct {
    /* For each mask, the squared cutoff, or zero in the lanes left out: one comparison then applies
     * the cutoff, the exclusions and the padding. */
    Vector limits[LANE_MASKS];
    Real sigma2, epsilon, series_scale;
    Real energy_series[EWALD_TERMS], virial_series[EWALD_TERMS];
} Constants;

typedef struct {
    Vector position[3], force[3];
    Vector dispersion, charge;
} Atoms;

typedef struct {
    Vector limit, apart[3], r2;
    Vector inverse2; /* of r2, or zero for a pair that does not count */
    Vector scale;    /* the force over the distance */
} Pairs;

/* The Lennard-Jones energy and virial both follow from the sums of the two powers. */
typedef struct {
    Vector sixth, twelfth, real_space, coulomb_virial;
} Sums;

INLINE Vector keep_below(Vector value, Vector r2, Vector limit)
{
    __typeof__(r2 < limit) inside = r2 < limit;
    return (Vector)((__typeof__(inside))value & inside);
}

/* Clenshaw's recurrence. */
INLINE Vector sum_series(const Real *series, Vector x)
{
    Vector later = { 0 };
    Vector last = { 0 };
    for (int term = EWALD_TERMS - 1; term > 0; term--) {
        Vector next = (x + x) * later + (series[term] - last);
        last = later;
        later = next;
    }
    return x * later + (series[0] - last);
}

/* Returns the pairs' virial. */
INLINE Vector add_coulomb(const Constants *constants, Vector charges, const Pairs *pairs,
                          Sums *sums)
{
    Vector inverse = square_root(pairs->inverse2);
    Vector x = keep_below(pairs->r2, pairs->r2, pairs->limit) * constants->series_scale - 1;
    charges = keep_below(charges, pairs->r2, pairs->limit);
    Vector virial = charges * (inverse - sum_series(constants->virial_series, x));
    sums->real_space += charges * (inverse - sum_series(constants->energy_series, x));
    sums->coulomb_virial += virial;
    return virial;
}

INLINE void measure(const Atoms *i, const Atoms *j, Pairs *pairs)
{
    Vector *apart = pairs->apart;
    for (int axis = 0; axis < 3; axis++)
        apart[axis] = i->position[axis] - j->position[axis];
    pairs->r2 = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2];
    pairs->inverse2 = keep_below(1 / pairs->r2, pairs->r2, pairs->limit);
}

/* Without water, sigma and epsilon are 1. */
INLINE void weigh(const Constants *constants, bool water, const Atoms *i, const Atoms *j,
                  Pairs *pairs, Sums *sums)
{
    Vector inverse2 = pairs->inverse2;
    Vector s2 = water ? constants->sigma2 * inverse2 : inverse2;
    Vector s6 = water ? s2 * s2 * s2 * i->dispersion * j->dispersion : s2 * s2 * s2;
    sums->sixth += s6;
    sums->twelfth += s6 * s6;
    pairs->scale = s6 * inverse2 * (s6 - (Real)0.5);
    if (water)
        pairs->scale = pairs->scale * constants->epsilon +
                       add_coulomb(constants, i->charge * j->charge, pairs, sums) * inverse2 *
                           (Real)(1 / force_unit);
}

INLINE void push(const Pairs *pairs, Atoms *i, Atoms *j)
{
    for (int axis = 0; axis < 3; axis++) {
        i->force[axis] += pairs->scale * pairs->apart[axis];
        j->force[axis] += pairs->scale * pairs->apart[axis];
    }
}

/* The lane of the row's cluster that a vector's lane holds in a pass. */
static inline int row_lane(int pass, int lane)
{
    return (pass * LANES + lane) / CLUSTER_SIZE;
}

INLINE Vector spread_row(const Real *reals, int pass)
{
    Vector vector = { 0 };
    for (int lane = 0; lane < LANES; lane++)
        vector[lane] = reals[row_lane(pass, lane)];
    return vector;
}

INLINE double sum_lanes(Vector vector, int first, int count)
{
    Real sum = 0;
    for (int lane = first; lane < first + count; lane++)
        sum += vector[lane];
    return sum;
}

INLINE void load_row(const CpuInput *input, bool water, int row, Atoms own[PASSES])
{
    Triples *positions = input->positions;
    Properties *properties = input->properties;
    for (int pass = 0; pass < PASSES; pass++) {
        for (int axis = 0; axis < 3; axis++) {
            own[pass].position[axis] = spread_row(positions[row][axis], pass);
            own[pass].force[axis] = (Vector){ 0 };
        }
        if (water) {
            own[pass].dispersion = spread_row(properties[row][0], pass);
            own[pass].charge = spread_row(properties[row][1], pass);
        }
    }
}

INLINE void store_row(const Atoms own[PASSES], Triples forces)
{
    for (int pass = 0; pass < PASSES; pass++)
        for (int axis = 0; axis < 3; axis++)
            for (int lane = 0; lane < LANES; lane += CLUSTER_SIZE)
                forces[axis][row_lane(pass, lane)] +=
                    (Real)sum_lanes(own[pass].force[axis], lane, CLUSTER_SIZE);
}

INLINE void add_entry(const CpuInput *input, const Constants *constants, bool water,
                      PairEntry entry, Atoms own[PASSES], Triples *forces, Sums *sums)
{
    Triples *positions = input->positions;
    Properties *properties = input->properties;
    Atoms other = { 0 };
    for (int axis = 0; axis < 3; axis++)
        other.position[axis] = spread(positions[entry.cluster][axis]);
    if (water) {
        other.dispersion = spread(properties[entry.cluster][0]);
        other.charge = spread(properties[entry.cluster][1]);
    }
    /* Stage by stage over all the passes: one pass alone is a long chain of waits for results. */
    Pairs pairs[PASSES];
    for (int pass = 0; pass < PASSES; pass++) {
        pairs[pass].limit = constants->limits[(entry.mask >> (pass * LANES)) & (LANE_MASKS - 1)];
        measure(&own[pass], &other, &pairs[pass]);
    }
    for (int pass = 0; pass < PASSES; pass++)
        weigh(constants, water, &own[pass], &other, &pairs[pass], sums);
    for (int pass = 0; pass < PASSES; pass++)
        push(&pairs[pass], &own[pass], &other);
    for (int axis = 0; axis < 3; axis++)
        subtract(forces[entry.cluster][axis], other.force[axis]);
}

INLINE void add_terms(const Sums *sums, double epsilon, double terms[TERM_COUNT])
{
    double sixth = epsilon * sum_lanes(sums->sixth, 0, LANES);
    double twelfth = epsilon * sum_lanes(sums->twelfth, 0, LANES);
    terms[TERM_DISPERSION] += 4 * (twelfth - sixth);
    terms[TERM_REAL_SPACE] += sum_lanes(sums->real_space, 0, LANES);
    terms[TERM_VIRIAL] += 48 * twelfth - 24 * sixth + sum_lanes(sums->coulomb_virial, 0, LANES);
}

INLINE void add_rows_of(const CpuInput *input, const Constants *constants, bool water,
                        const PairList *list, ClusterRange range, Triples *forces,
                        double terms[TERM_COUNT])
{
    for (int row = range.first; row < range.end; row++) {
        const PairEntry *entry = list->entries + list->row_starts[row];
        const PairEntry *end = list->entries + list->row_starts[row + 1];
        if (entry == end)
            continue;
        Atoms own[PASSES];
        Sums sums = { 0 };
        load_row(input, water, row, own);
        for (; entry < end; entry++)
            add_entry(input, constants, water, *entry, own, forces, &sums);
        store_row(own, forces[row]);
        add_terms(&sums, input->model.epsilon, terms);
    }
}

static void set_constants(const CpuInput *input, Constants *constants)
{
    double cutoff2 = input->model.cutoff * input->model.cutoff;
    for (int mask = 0; mask < LANE_MASKS; mask++)
        for (int lane = 0; lane < LANES; lane++)
            constants->limits[mask][lane] = (Real)(mask >> lane & 1 ? cutoff2 : 0);
    constants->sigma2 = (Real)(input->model.sigma * input->model.sigma);
    constants->epsilon = (Real)input->model.epsilon;
    constants->series_scale = (Real)(2 / cutoff2);
    for (int term = 0; term < EWALD_TERMS; term++) {
        constants->energy_series[term] = (Real)input->ewald.energy[term];
        constants->virial_series[term] = (Real)input->ewald.virial[term];
    }
}

static TARGET void add_rows(const CpuInput *input, const PairList *list, ClusterRange range,
                            void *forces, double terms[TERM_COUNT])
{
    Constants constants;
    set_constants(input, &constants);
    /* Two copies of the loop, so that plain Lennard-Jones pays nothing for charges. */
    if (input->model.kind == MODEL_SPCE)
        add_rows_of(input, &constants, true, list, range, forces, terms);
    else
        add_rows_of(input, &constants, false, list, range, forces, terms);
}

static void set_properties(CpuInput *input, const AtomType *types, ClusterRange range)
{
    Properties *properties = input->properties;
    for (int slot = range.first * CLUSTER_SIZE; slot < range.end * CLUSTER_SIZE; slot++) {
        properties[slot / CLUSTER_SIZE][0][slot % CLUSTER_SIZE] = (Real)types[slot].dispersion;
        properties[slot / CLUSTER_SIZE][1][slot % CLUSTER_SIZE] = (Real)types[slot].charge;
    }
}

static TARGET void set_positions(CpuInput *input, Vec3 *positions, ClusterRange range)
{
    Triples *packed = input->positions;
    for (int cluster = range.first; cluster < range.end; cluster++)
        for (int lane = 0; lane < CLUSTER_SIZE; lane++)
            for (int axis = 0; axis < 3; axis++)
                packed[cluster][axis][lane] = (Real)positions[cluster * CLUSTER_SIZE + lane][axis];
}

static TARGET void take_forces(void *const *thread_forces, int threads, Vec3 *forces,
                               ClusterRange range)
{
    for (int cluster = range.first; cluster < range.end; cluster++) {
        double sum[3][CLUSTER_SIZE] = { { 0 } };
        for (int thread = 0; thread < threads; thread++) {
            Triples *part = thread_forces[thread];
            for (int axis = 0; axis < 3; axis++) {
                for (int lane = 0; lane < CLUSTER_SIZE; lane++) {
                    sum[axis][lane] += part[cluster][axis][lane];
                    part[cluster][axis][lane] = 0;
                }
            }
        }
        for (int lane = 0; lane < CLUSTER_SIZE; lane++)
            for (int axis = 0; axis < 3; axis++)
                forces[cluster * CLUSTER_SIZE + lane][axis] = force_unit * sum[axis][lane];
    }
}

const CpuKernel KERNEL_NAME = { sizeof(Real), set_properties, set_positions, add_rows,
                                take_forces };
