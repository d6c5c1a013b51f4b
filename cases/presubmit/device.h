#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Sets each charge's energy with those before it. Returns 0, or the error of CUDA or OpenCL. */
int device_energies(float *energies, int count);

#ifdef __cplusplus
}
#endif
