/* The systems that the self-check generates, the same on every rank and in every run. */
#pragma once

#include "nonbonded/system.h"

enum { SAMPLE_COUNT = 5 };

typedef struct {
    const char *name;
    double cutoff;
    ModelKind kind;
    int sites[3];   /* of a cubic lattice, each with an atom or a molecule near it */
    double spacing; /* of the lattice */
    double vacuum;  /* added to each side of the box */
    bool unwrapped; /* atoms are moved out of the box by whole box lengths */
} Sample;

extern const Sample samples[SAMPLE_COUNT];

/* The caller frees the system. */
System sample_generate(const Sample *sample);
