#define CL_TARGET_OPENCL_VERSION 120
#include "device.h"

#include <CL/cl.h>
#include <stdlib.h>

static const char *source = "kernel void add_pairs(global float *energies) {"
                            "    float sum = 0;"
                            "    for (int distance = 1; distance <= get_global_id(0); distance++)"
                            "        sum += 1.0f / distance;"
                            "    energies[get_global_id(0)] = sum;"
                            "}";

/* A call that fails leaves a null handle, which makes the later ones fail too. */
int device_energies(float *energies, int count)
{
    enum { MOST_DEVICES = 64 };
    const char *assigned = getenv("RANKGRID_DEVICE");
    unsigned long index = assigned ? strtoul(assigned, NULL, 10) % MOST_DEVICES : 0;
    size_t items = (size_t)count, bytes = items * sizeof *energies;
    cl_platform_id platform = NULL;
    cl_device_id devices[MOST_DEVICES] = { NULL };
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, NULL);
    cl_context context = clCreateContext(NULL, 1, &devices[index], NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, devices[index], 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add_pairs", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    cl_int error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
    if (error == CL_SUCCESS)
        error = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, energies, 0, NULL, NULL);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return error;
}
