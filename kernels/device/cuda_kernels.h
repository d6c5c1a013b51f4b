#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* The address that cudaLaunchKernel takes for a Kernel of device.h. */
const void *cuda_kernel_address(int kernel, int double_precision);

#ifdef __cplusplus
}
#endif
