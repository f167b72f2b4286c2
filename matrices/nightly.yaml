# Most of the reproducers, under host levels, build types, device levels and targets.
axes:
  host: ["", -O0, -O1, -O2, -O3, Debug, Release, RelWithDebInfo, MinSizeRel]
  device: ["", -Xptxas -O3, -Xptxas -O2, -Xptxas -O1, -Xptxas -O0, -lineinfo, -G]
  target:
    sass: -arch=sm_native
    ptx: -arch=compute_native
    forced-jit: {flags: -arch=sm_native, env: {CUDA_FORCE_PTX_JIT: 1}}

exclude:
  # The JIT is tried at the default level and the lowest ones.
  - device: [-Xptxas -O3, -Xptxas -O2, -lineinfo]
    target: [ptx, forced-jit]
  # Host flags leave the device code alone, so they are not crossed with the other two axes...
  - host: &host-flags [-O0, -O1, -O2, -O3, Debug, Release, RelWithDebInfo, MinSizeRel]
    device: [-Xptxas -O3, -Xptxas -O2, -Xptxas -O1, -Xptxas -O0, -lineinfo, -G]
  - host: *host-flags
    target: [ptx, forced-jit]

# ...except as people build to debug and to profile.
include:
  - {host: Debug, device: -G}
  - {host: RelWithDebInfo, device: -lineinfo}

cases:
  - ../reproducers/arch_layout.cu
  - ../reproducers/const_decl.cu
  - ../reproducers/cross_zero.cu
  - ../reproducers/debug_local_align.cu
  - ../reproducers/denormal.cu
  - ../reproducers/fast_sine.cu
  - ../reproducers/lazy_load_wait.cu
  - ../reproducers/nvvm_cluster_crash.cu # a compile error in every cell below sm_90
  - ../reproducers/nvvm_union_lane.cu
  - ../reproducers/poll_flag.cu
  - ../reproducers/soa_fault.cu
  - ../reproducers/stride_sum.cu
  - ../reproducers/three_kernels.cu
  - ../reproducers/thrust_sort.cu
  - ../reproducers/warp_reduce.cu
  - name: host_overflow
    sources: ../reproducers/host_overflow.cu
    gpu: false
  - name: random_negate
    sources: ../reproducers/random_negate.cu
    repeat: 3
  - name: register_spill
    sources: ../reproducers/register_spill.cu
    args: "100"
  - name: shared_library
    cmake: ../reproducers/shared_library
    run: ./app
  - name: device_link
    dir: ../reproducers/device_link
    build: make
    run: ./app
    flags: -lhelper # mended, so that there is a program to run
