typedef float Real;
#define KERNEL_NAME cpu_generic_single
#include "nonbonded/cpu_generic.h"
