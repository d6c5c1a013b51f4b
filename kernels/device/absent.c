/* Stands in for the back ends that this build lacks. */
#include "device/device.h"

#ifndef HAVE_OPENCL
Device *opencl_open(int index, bool double_precision, Problem *problem)
{
    (void)index;
    (void)double_precision;
    problem_set(problem, STATUS_SKIP, "built without OpenCL: no headers or no ICD loader");
    return NULL;
}
#endif

#ifndef HAVE_CUDA
Device *cuda_open(int index, bool double_precision, Problem *problem)
{
    (void)index;
    (void)double_precision;
    problem_set(problem, STATUS_SKIP, "built without CUDA: no nvcc was given");
    return NULL;
}
#endif
