#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

/* Ends the program, naming the call and the error, unless the call succeeds. */
#define CL_CHECK(function, ...) opencl_check(function(__VA_ARGS__), #function)
void opencl_check(cl_int code, const char *function);
