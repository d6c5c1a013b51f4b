typedef double Real;
#define KERNEL_NAME cpu_generic_double
#include "nonbonded/cpu_generic.h"
