# After a driver upgrade, tests fail now and then when several programs use one GPU.
#   rankgrid run builtin:incidents/shared-gpu.yaml --repeat 8 -j 4
#
# Question: how often do they fail when they share the device, and do leases cure it?
# Answer: the table of failed runs. On the new driver the programs of `sharing` take no lease, and
#   one fails whenever they meet. The same programs in `leased` never fail.
# Look at: that table, and `queued_seconds` of a leased cell, which is the price. `gated` shows the
#   other way out, a maximum version, which gives up testing the new driver.
# Real: PoCL's one device, the programs' meeting on it, the leases, the forces and the gate.
# Injected: the refusal of a second program, by one-instance.sh, and both version numbers. So the
#   rate says how often the programs overlap here, and nothing about a real GPU.
rankgrid: 1
name: shared-gpu

axes:
  mpi: [openmpi]
  opencl:
    pocl: {env: {POCL_DEVICES: pthread}}
  driver:
    old: {facts: {version: "7.0"}}
    new: {facts: {version: "7.5"}, wrapper: "sh ${file.dir}/one-instance.sh ${cell.dir}/.."}
  gpu: [exclusive]
  program: [first, second]
  # The same two. With another axis, each comes after both of `sharing`, and not only its namesake.
  holder: [first, second]

x-forces: &forces
  build: kernels
  timeout: 3m
  command: ${build.dir}/nonbonded --backend opencl --precision single --sample half-box --steps 1

cases:
  # A case that is not over `gpu` takes no lease, and would disturb those that do.
  sharing: {<<: *forces, over: [mpi, opencl, driver, program]}
  leased:
    <<: *forces
    over: [mpi, opencl, driver, gpu, holder]
    where: driver == "new"
    after: [sharing]
  gated: {<<: *forces, over: [mpi, opencl, driver], where: driver == "new"}

gates:
  - name: driver-maximum
    when: case == "gated"
    require: driver.version <= "7.0"
    reason: newer drivers refuse a second program on one device
