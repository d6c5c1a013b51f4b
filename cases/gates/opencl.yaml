# OpenCL drivers. Use with
#   include: [builtin:gates/opencl.yaml]
rankgrid: 1

gates:
  # Source: a report from the field of OpenCL tests that crashed on two ranks with the driver of
  # CUDA 6.5 and passed with that of CUDA 7.0, which NVIDIA's release notes give as 346.46. It has
  # not been reproduced by this project.
  - name: nvidia-opencl-needs-cuda-7.0
    when: opencl.vendor =~ "NVIDIA"
    require: opencl.driver_version >= "346.46"
    reason: NVIDIA's OpenCL needs the driver of CUDA 7.0; that of CUDA 6.5 is not enough

  # Source: `nonbonded --strict --backend opencl` on rusticl 22.3.6. No other release has been
  # measured, so none is held back. Tag a case `clfinish` if it waits for results with clFinish.
  - name: rusticl-clfinish
    when: opencl.platform == "rusticl" and "clfinish" in tags
    require: opencl.driver_version != "22.3.6"
    reason: clFinish can return before the queue's work is done
