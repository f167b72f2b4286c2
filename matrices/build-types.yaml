# CMake's four build types. They change only the host code and NDEBUG: Debug is -g, not -G, so it
# neither hides nor shows a bug in a kernel.
flags: -arch=sm_native
axes:
  build: ["", Debug, Release, RelWithDebInfo, MinSizeRel]
  device: ["", -G]
cases:
  - name: host_overflow                 # fails in each optimised build type
    sources: ../reproducers/host_overflow.cu
    gpu: false
  - ../reproducers/soa_fault.cu         # hidden by -G
  - ../reproducers/debug_local_align.cu # shown by -G
