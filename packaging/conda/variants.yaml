# The glibc of RHEL 8.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
c_compiler: [gcc]
c_compiler_version: ["14"]
