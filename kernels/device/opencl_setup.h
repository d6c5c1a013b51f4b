/* Finding an OpenCL device, and building the kernels for it. */
#pragma once

#include "device/device.h"
#include "device/opencl_check.h"

/* Devices are numbered across all the platforms that the ICD loader offers. Reports the device and
 * fills in its limits. Returns NULL, with a skip as the problem, if it is missing or unfit. */
cl_device_id opencl_choose(int index, bool double_precision, Device *limits, Problem *problem);

/* The caller releases the program. */
cl_program opencl_build(cl_context context, cl_device_id id, bool double_precision);
