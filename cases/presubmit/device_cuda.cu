#include "device.h"

__global__ static void add_pairs(float *energies)
{
    float sum = 0;
    for (unsigned distance = 1; distance <= blockIdx.x; distance++)
        sum += 1.0f / distance;
    energies[blockIdx.x] = sum;
}

int device_energies(float *energies, int count)
{
    float *on_device = nullptr;
    cudaError_t error = cudaMalloc(&on_device, count * sizeof *energies);
    if (error)
        return error;
    add_pairs<<<count, 1>>>(on_device);
    error = cudaGetLastError();
    if (!error)
        error = cudaMemcpy(energies, on_device, count * sizeof *energies, cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    return error;
}
