# OpenCL tests pass on one rank and crash on two, inside the driver. A minimum version was required.
#   rankgrid run builtin:incidents/opencl-event-crash.yaml --audit-gates
#
# Question: is it our bug or the driver's?
# Answer: ours. The reported code fails on two ranks with every vendor's driver, and the mended code
#   passes with all. Oclgrind crashes, and the others name the mistake: CL_INVALID_EVENT_WAIT_LIST.
# Look at: the causes, which lead to one call, and the audit. The gate is not enough, since the new
#   driver crashes in the same way. It is also too strict, since the mended code runs on the old.
# Real: the drivers and what each does with the mistake, the backtrace, the gate and its audit.
# Injected: the NULL event of the reported code, on two ranks, and both version numbers. Oclgrind
#   plays the old driver as well as the new.
rankgrid: 1
name: opencl-event-crash

axes:
  mpi: [openmpi]
  opencl:
    oclgrind: {icd: /usr/lib/oclgrind/liboclgrind-rt-icd.so}   # from Debian's package oclgrind
    pocl:
    rusticl:
    intel-opencl: {conda: "${env.RANKGRID_STACKS:-~/.cache/rankgrid-stacks}/intel-opencl"}
  driver:
    old: {facts: {version: "6.5"}}
    new: {facts: {version: "7.0"}}
  code:
    reported:
      wrapper: [sh, -c, '[ $RANKGRID_SIZE = 1 ] || set -- "$@" --inject null-event; exec "$@"', sh]
    mended:
  ranks: [1, 2]

exclude:
  - driver == "old" and opencl != "oclgrind"
  - code == "mended" and ranks == 1

cases:
  forces:
    build: kernels
    timeout: 3m
    command: ${build.dir}/nonbonded --backend opencl --precision single --sample half-box --steps 1

gates:
  - name: driver-minimum
    when: ranks >= 2
    require: driver.version >= "7.0"
    reason: older drivers crash when the copy-back waits for the other queue's event
