/* The device calls through OpenCL 1.2. A buffer is a cl_mem. */
#include "common/memory.h"
#include "device/opencl_setup.h"

#include <stdlib.h>

typedef struct {
    Device device;
    cl_context context;
    cl_program program;
    cl_kernel kernels[KERNEL_COUNT];
    size_t group_sizes[KERNEL_COUNT];
    cl_command_queue queues[QUEUE_COUNT];
    cl_event marks[QUEUE_COUNT];
} OpenCl;

static const char *const kernel_names[KERNEL_COUNT] = { "pair_forces", "number_words" };

static cl_command_queue queue_of(Device *device, Queue queue)
{
    return ((OpenCl *)device)->queues[queue];
}

static void opencl_close(Device *device)
{
    OpenCl *opencl = (OpenCl *)device;
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        if (opencl->marks[queue])
            CL_CHECK(clReleaseEvent, opencl->marks[queue]);
        CL_CHECK(clReleaseCommandQueue, opencl->queues[queue]);
    }
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        CL_CHECK(clReleaseKernel, opencl->kernels[kernel]);
    CL_CHECK(clReleaseProgram, opencl->program);
    CL_CHECK(clReleaseContext, opencl->context);
    free(opencl);
}

static cl_mem create_buffer(Device *device, cl_mem_flags flags, size_t bytes)
{
    cl_int code = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(((OpenCl *)device)->context, flags, bytes, NULL, &code);
    opencl_check(code, "clCreateBuffer");
    return buffer;
}

static void *opencl_allocate(Device *device, size_t bytes)
{
    return create_buffer(device, CL_MEM_READ_WRITE, bytes);
}

static void opencl_release(Device *device, void *buffer)
{
    (void)device;
    CL_CHECK(clReleaseMemObject, buffer);
}

/* OpenCL has no call for pinned memory; a mapped host buffer is how drivers give it. */
static Pinned opencl_pin(Device *device, size_t bytes)
{
    cl_mem buffer = create_buffer(device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
    cl_int code = CL_SUCCESS;
    void *data = clEnqueueMapBuffer(queue_of(device, QUEUE_LOCAL), buffer, CL_TRUE,
                                    CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, &code);
    opencl_check(code, "clEnqueueMapBuffer");
    return (Pinned){ .data = data, .handle = buffer };
}

static void opencl_unpin(Device *device, Pinned pinned)
{
    cl_command_queue queue = queue_of(device, QUEUE_LOCAL);
    CL_CHECK(clEnqueueUnmapMemObject, queue, pinned.handle, pinned.data, 0, NULL, NULL);
    CL_CHECK(clFinish, queue);
    CL_CHECK(clReleaseMemObject, pinned.handle);
}

static void opencl_upload(Device *device, Queue queue, void *buffer, size_t offset, size_t bytes,
                          const void *from)
{
    CL_CHECK(clEnqueueWriteBuffer, queue_of(device, queue), buffer, CL_FALSE, offset, bytes, from,
             0, NULL, NULL);
}

static void opencl_download(Device *device, Queue queue, void *buffer, size_t offset, size_t bytes,
                            void *to)
{
    CL_CHECK(clEnqueueReadBuffer, queue_of(device, queue), buffer, CL_FALSE, offset, bytes, to, 0,
             NULL, NULL);
}

static void opencl_poison(Device *device, Queue queue, void *buffer, size_t bytes)
{
    static const cl_uint ones = CL_UINT_MAX;
    CL_CHECK(clEnqueueFillBuffer, queue_of(device, queue), buffer, &ones, sizeof ones, 0, bytes, 0,
             NULL, NULL);
}

static void opencl_launch(Device *device, Queue queue, const Launch *launch)
{
    OpenCl *opencl = (OpenCl *)device;
    cl_kernel kernel = opencl->kernels[launch->kernel];
    CL_CHECK(clSetKernelArg, kernel, 0, sizeof launch->first, &launch->first);
    CL_CHECK(clSetKernelArg, kernel, 1, sizeof launch->end, &launch->end);
    for (int i = 0; i < launch->buffer_count; i++)
        CL_CHECK(clSetKernelArg, kernel, (cl_uint)(2 + i), sizeof(cl_mem), &launch->buffers[i]);
    size_t group = opencl->group_sizes[launch->kernel];
    size_t items = (launch->end - launch->first + group - 1) / group * group;
    CL_CHECK(clEnqueueNDRangeKernel, opencl->queues[queue], kernel, 1, NULL, &items, &group, 0,
             NULL, NULL);
}

static void *opencl_mark(Device *device, Queue queue)
{
    OpenCl *opencl = (OpenCl *)device;
    if (opencl->marks[queue])
        CL_CHECK(clReleaseEvent, opencl->marks[queue]);
    CL_CHECK(clEnqueueMarkerWithWaitList, opencl->queues[queue], 0, NULL, &opencl->marks[queue]);
    /* Another queue may only wait for an event that has been flushed; rusticl hangs otherwise. */
    CL_CHECK(clFlush, opencl->queues[queue]);
    return opencl->marks[queue];
}

static void opencl_wait(Device *device, Queue queue, void *event)
{
    cl_event events[] = { event };
    CL_CHECK(clEnqueueBarrierWithWaitList, queue_of(device, queue), 1, events, NULL);
}

static void opencl_flush(Device *device, Queue queue)
{
    CL_CHECK(clFlush, queue_of(device, queue));
}

/* In rusticl 22.3 clFinish does not wait for what has already been flushed. */
static void opencl_finish(Device *device, Queue queue)
{
    cl_event last = NULL;
    CL_CHECK(clEnqueueMarkerWithWaitList, queue_of(device, queue), 0, NULL, &last);
    CL_CHECK(clFlush, queue_of(device, queue));
    if (device->strict)
        CL_CHECK(clFinish, queue_of(device, queue));
    else
        CL_CHECK(clWaitForEvents, 1, &last);
    cl_int status = CL_COMPLETE;
    CL_CHECK(clGetEventInfo, last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status > CL_COMPLETE)
        report_fatal("%s returned before the queue's work was done",
                     device->strict ? "clFinish" : "clWaitForEvents");
    opencl_check(status, "a queued command");
    CL_CHECK(clReleaseEvent, last);
}

static const DeviceCalls opencl_calls = {
    opencl_close,  opencl_allocate, opencl_release, opencl_pin,    opencl_unpin,
    opencl_upload, opencl_download, opencl_poison,  opencl_launch, opencl_mark,
    opencl_wait,   opencl_flush,    opencl_finish,
};

static void create_kernels(OpenCl *opencl, cl_device_id id)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        cl_int code = CL_SUCCESS;
        opencl->kernels[i] = clCreateKernel(opencl->program, kernel_names[i], &code);
        opencl_check(code, "clCreateKernel");
        size_t most = 0;
        CL_CHECK(clGetKernelWorkGroupInfo, opencl->kernels[i], id, CL_KERNEL_WORK_GROUP_SIZE,
                 sizeof most, &most, NULL);
        opencl->group_sizes[i] = most < WORK_GROUP_SIZE ? most : WORK_GROUP_SIZE;
    }
}

Device *opencl_open(int index, bool double_precision, Problem *problem)
{
    Device device = { .calls = &opencl_calls };
    cl_device_id id = opencl_choose(index, double_precision, &device, problem);
    if (!id)
        return NULL;
    OpenCl *opencl = NEW(OpenCl, 1);
    opencl->device = device;
    cl_int code = CL_SUCCESS;
    opencl->context = clCreateContext(NULL, 1, &id, NULL, NULL, &code);
    opencl_check(code, "clCreateContext");
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        opencl->queues[queue] = clCreateCommandQueue(opencl->context, id, 0, &code);
        opencl_check(code, "clCreateCommandQueue");
    }
    opencl->program = opencl_build(opencl->context, id, double_precision);
    create_kernels(opencl, id);
    return &opencl->device;
}
