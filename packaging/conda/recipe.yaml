# From the top of the checkout: rattler-build build --recipe packaging/conda --output-dir build/conda
package:
  name: rankgrid
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - >-
      meson setup build-conda ${MESON_ARGS} --wrap-mode=nodownload
      -Dopencl=enabled -Dnvcc=disabled -Dtests=disabled
    - ninja -C build-conda -j "${CPU_COUNT}" product
    - meson install -C build-conda --no-rebuild

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - meson
    - ninja
    - pkg-config
    - python
  host:
    - elfutils
    - glib
    - jansson
    - libhwloc
    - liblzma-devel  # libdw.pc names it
    - libxml2-devel
    - ocl-icd
    - opencl-headers
    - yaml
    - zlib
  # No MPI and no OpenCL loader: rankgrid tests those that the user has, and they must not be hidden.
  ignore_run_exports:
    from_package:
      - liblzma-devel
      - ocl-icd

tests:
  - script: rankgrid run packaging/check.yaml
    files:
      source: [packaging/check.yaml]
    requirements:
      run: ["${{ compiler('c') }}"]

about:
  summary: Test harness for GPU and MPI software
  description: >
    rankgrid runs tests over a matrix of MPI stacks, GPU drivers, rank counts and
    transports, and says which rank failed, on which line, under which conditions.
