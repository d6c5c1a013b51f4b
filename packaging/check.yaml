# What a package's build runs on what it has installed. It needs a C compiler, and no MPI.
rankgrid: 1
name: package

builds:
  crash:
    command:
      - sh
      - -c
      - echo 'int main(void) { return *(volatile int *)0; }' | ${env.CC:-cc} -g -x c - -o crash

cases:
  passes: {command: "true"}
  crashes: {build: crash, command: "${build.dir}/crash"}

# Only the supervisor, the observer and the unwinder together can name the frame.
known:
  - name: on-purpose
    when: case == "crashes"
    cause: signal
    frame: main
    reason: the program reads address 0
