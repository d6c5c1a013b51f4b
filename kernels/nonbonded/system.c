#include "nonbonded/system.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* SPC/E as NIST's reference calculations define it, in ångström and kelvin. */
static const double oxygen_sigma = 3.16555789;
static const double oxygen_epsilon = 78.19743111;
static const double hydrogen_charge = 0.4238;
static const double coulomb_constant = 167100.9566;
static const double alpha_times_box = 5.6;

void system_free(System *system)
{
    free(system->positions);
    system->positions = NULL;
}

/* The image nearest to the molecule's first atom. In a larger box, other images would be apart. */
static void position_in_molecule(const System *system, int atom, Vec3 position)
{
    int first = system->kind == MODEL_SPCE ? atom - atom % ATOMS_IN_WATER : atom;
    for (int axis = 0; axis < 3; axis++) {
        double own = system->positions[atom][axis];
        double boxes = round((own - system->positions[first][axis]) / system->box[axis]);
        position[axis] = own - boxes * system->box[axis];
    }
}

System system_replicate(const System *system, const int copies[3])
{
    System tiled = { .kind = system->kind };
    tiled.atom_count = system->atom_count * copies[0] * copies[1] * copies[2];
    tiled.positions = NEW(Vec3, tiled.atom_count);
    for (int axis = 0; axis < 3; axis++)
        tiled.box[axis] = system->box[axis] * copies[axis];
    for (int atom = 0; atom < tiled.atom_count; atom++) {
        Vec3 original;
        position_in_molecule(system, atom % system->atom_count, original);
        int copy = atom / system->atom_count;
        for (int axis = 0; axis < 3; axis++) {
            tiled.positions[atom][axis] = original[axis] + copy % copies[axis] * system->box[axis];
            copy /= copies[axis];
        }
    }
    return tiled;
}

bool model_for_system(const System *system, double cutoff, Model *model, Problem *problem)
{
    double side = fmin(system->box[0], fmin(system->box[1], system->box[2]));
    if (cutoff > side / 2) {
        problem_set(problem, STATUS_USAGE,
                    "the cutoff %.10g is more than half the box, whose shortest side is %.10g",
                    cutoff, side);
        return false;
    }
    if (system->kind == MODEL_SPCE)
        *model =
            (Model){ MODEL_SPCE, cutoff, oxygen_sigma, oxygen_epsilon, alpha_times_box / side };
    else
        *model = (Model){ MODEL_LJ, cutoff, .sigma = 1, .epsilon = 1 };
    return true;
}

AtomType model_atom_type(ModelKind kind, int atom)
{
    if (kind == MODEL_LJ)
        return (AtomType){ .dispersion = 1, .molecule = atom };
    bool oxygen = atom % ATOMS_IN_WATER == 0;
    return (AtomType){ .dispersion = oxygen,
                       .charge = (oxygen ? -2 : 1) * hydrogen_charge * sqrt(coulomb_constant),
                       .molecule = atom / ATOMS_IN_WATER };
}
