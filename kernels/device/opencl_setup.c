#include "device/opencl_setup.h"

#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 64, MOST_DEVICES = 256 };

#define DEVICE_SOURCE(...) #__VA_ARGS__
static const char kernel_source[] =
#include "device/kernel_source.h"
    ;

static const char dialect[] = "#define KERNEL __kernel\n"
                              "#define GLOBAL __global\n"
                              "#define ITEM get_global_id(0)\n"
                              "typedef ulong Index;\n";
static const char in_single[] = "typedef float Real;\n";
static const char in_double[] = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                                "typedef double Real;\n";

static cl_uint list_devices(cl_device_id devices[MOST_DEVICES])
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR)
        return 0;
    opencl_check(code, "clGetPlatformIDs");
    cl_uint count = 0;
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS && count < MOST_DEVICES; i++) {
        cl_uint found = 0;
        code = clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count,
                              devices + count, &found);
        if (code == CL_DEVICE_NOT_FOUND)
            continue;
        opencl_check(code, "clGetDeviceIDs");
        count += found;
    }
    return count < MOST_DEVICES ? count : MOST_DEVICES;
}

static char *device_text(cl_device_id id, cl_device_info what)
{
    size_t size = 0;
    CL_CHECK(clGetDeviceInfo, id, what, 0, NULL, &size);
    char *text = NEW(char, size + 1);
    CL_CHECK(clGetDeviceInfo, id, what, size, text, NULL);
    return text;
}

static bool has_extension(cl_device_id id, const char *name)
{
    char *extensions = device_text(id, CL_DEVICE_EXTENSIONS);
    bool found = strstr(extensions, name) != NULL;
    free(extensions);
    return found;
}

static void report_device(cl_device_id id, int index)
{
    cl_platform_id platform = NULL;
    char platform_name[256] = "";
    CL_CHECK(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    CL_CHECK(clGetPlatformInfo, platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name,
             NULL);
    char *name = device_text(id, CL_DEVICE_NAME);
    char *version = device_text(id, CL_DRIVER_VERSION);
    report_saw("device", "%d %s", index, name);
    report_saw("driver", "%s %s", platform_name, version);
    free(name);
    free(version);
}

static void read_limits(cl_device_id id, Device *limits)
{
    cl_ulong largest = 0;
    CL_CHECK(clGetDeviceInfo, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
    limits->largest_buffer = largest;
    cl_bool watchdog = CL_FALSE;
    if (has_extension(id, "cl_nv_device_attribute_query"))
        CL_CHECK(clGetDeviceInfo, id, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV, sizeof watchdog, &watchdog,
                 NULL);
    limits->has_watchdog = watchdog;
}

cl_device_id opencl_choose(int index, bool double_precision, Device *limits, Problem *problem)
{
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = list_devices(devices);
    if ((cl_uint)index >= count) {
        problem_set(problem, STATUS_SKIP, "no OpenCL device %d: found %u", index, count);
        return NULL;
    }
    cl_device_id id = devices[index];
    report_device(id, index);
    if (double_precision && !has_extension(id, "cl_khr_fp64")) {
        problem_set(problem, STATUS_SKIP,
                    "OpenCL device %d has no double precision; use --precision single", index);
        return NULL;
    }
    read_limits(id, limits);
    return id;
}

static void print_build_log(cl_program program, cl_device_id id)
{
    size_t size = 0;
    if (clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS)
        return;
    char *log = NEW(char, size + 1);
    if (clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
        fprintf(stderr, "%s\n", log);
    free(log);
}

cl_program opencl_build(cl_context context, cl_device_id id, bool double_precision)
{
    const char *parts[] = { double_precision ? in_double : in_single, dialect, kernel_source };
    cl_int code = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, COUNT_OF(parts), parts, NULL, &code);
    opencl_check(code, "clCreateProgramWithSource");
    code = clBuildProgram(program, 1, &id, "", NULL, NULL);
    if (code != CL_SUCCESS)
        print_build_log(program, id);
    opencl_check(code, "clBuildProgram");
    return program;
}
