/* AMD's GPUs, under ROCm. */
#include "base/strv.h"
#include "runner/gpu/vendor.h"

static const char *const lost_device_signs[] = {
    "no ROCm-capable device is detected",
    "Memory access fault by GPU",
    "HW Exception by GPU",
    "hipErrorNoDevice",
    "hipErrorLaunchTimeOut",
    "hipErrorLaunchFailure",
    "hipErrorECCNotCorrectable",
    "hipErrorUnknown",
    "HSA_STATUS_ERROR",
    NULL,
};

/*
 * ROCR_VISIBLE_DEVICES holds for every program, OpenMP's too. HIP's and OpenCL's own variables
 * count within what that shows, so inherited values of them would now mean other devices.
 */
static void add_mask(const GPtrArray *devices, GPtrArray *variables)
{
    g_autoptr(GString) entries = g_string_new(NULL);
    g_autoptr(GString) numbers = g_string_new(NULL);
    bool has_cuda_mask = false;
    for (unsigned i = 0; i < devices->len; i++) {
        const Device *device = devices->pdata[i];
        g_string_append_printf(entries, "%s%s", i ? "," : "", device->mask_entry);
        g_string_append_printf(numbers, "%s%u", i ? "," : "", i);
        has_cuda_mask |= device->has_cuda_mask;
    }
    g_ptr_array_add(variables, g_strconcat("ROCR_VISIBLE_DEVICES=", entries->str, NULL));
    g_ptr_array_add(variables, g_strconcat("HIP_VISIBLE_DEVICES=", numbers->str, NULL));
    g_ptr_array_add(variables, g_strconcat("GPU_DEVICE_ORDINAL=", numbers->str, NULL));
    /* HIP's variable wins, but some Python programs refuse to start unless the two agree. */
    if (has_cuda_mask)
        g_ptr_array_add(variables, g_strconcat("CUDA_VISIBLE_DEVICES=", numbers->str, NULL));
}

const GpuVendor vendor_amd = {
    .name = "amd",
    .title = "AMD",
    .api = DEVICE_API_HIP,
    .api_title = "HIP",
    .driver_fact = "gpu.driver_version",
    .mask_variables = WORDS("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
    .add_mask = add_mask,
    .control_file = "/dev/kfd",
    /* The image has its own ROCm, which the host's libraries from Apptainer's --rocm can break. */
    .device_files = WORDS("/dev/kfd", "/dev/dri"),
    .run_variables = WORDS("ROCR_", "ROCM_", "HIP_", "HSA_", "AMD_", "RCCL_", "GPU_DEVICE_ORDINAL"),
    .own_variables = WORDS("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"),
    .build_variables =
        WORDS("ROCM_PATH=", "HIP_PATH=", "HIP_PLATFORM=", "HIP_CLANG_PATH=", "HIPCC_"),
    .lost_device_signs = lost_device_signs,
    .libraries = WORDS("libamdhip64", "libhsa-runtime", "libhsakmt", "libamd_comgr"),
    .call_prefixes = WORDS("hip"),
    .errors = amd_errors,
    .assertion_pattern = "(?<!\\S)(\\S+?):(\\d+): (.*): ()()Device-side assertion `(.*)' failed",
};
