/* Atoms in a periodic box, and the model by which they interact. */
#pragma once

#include "common/report.h"

#include <stdbool.h>

enum { MOST_ATOMS = 50000000, ATOMS_IN_WATER = 3 };

typedef enum { MODEL_LJ, MODEL_SPCE } ModelKind;

typedef double Vec3[3];

/* In water each molecule is an oxygen and then its two hydrogens. */
typedef struct {
    ModelKind kind;
    Vec3 box;
    int atom_count;
    Vec3 *positions; /* anywhere, inside the box or not */
} System;

typedef struct {
    ModelKind kind;
    double cutoff;
    double sigma, epsilon;
    double alpha; /* Ewald's splitting parameter */
} Model;

typedef struct {
    double dispersion; /* 1 for a Lennard-Jones site, otherwise 0 */
    double charge;     /* scaled so that the product of two, over a distance, is an energy */
    int molecule;      /* pairs within one molecule are excluded */
} AtomType;

/* Sums over pairs. The virial is that of r times the force. */
typedef enum { TERM_DISPERSION, TERM_REAL_SPACE, TERM_VIRIAL, TERM_COUNT } Term;

void system_free(System *system);

/* Copies of the system side by side. Atom i of the result is a copy of atom i % atom_count. */
System system_replicate(const System *system, const int copies[3]);

/* Fails if the cutoff would reach two images of one atom. */
bool model_for_system(const System *system, double cutoff, Model *model, Problem *problem);
AtomType model_atom_type(ModelKind kind, int atom);
