# Machine code from ptxas, against PTX that the driver compiles as it loads the program.
axes:
  target:
    sass: -arch=sm_native
    ptx: -arch=compute_native
    forced-jit: {flags: -arch=sm_native, env: {CUDA_FORCE_PTX_JIT: 1}}
    ampere-ptx: -arch=compute_80 # skipped on an older GPU
    turing-ptx: -arch=compute_75
  loading: ["", CUDA_MODULE_LOADING=EAGER]
cases:
  - ../reproducers/arch_layout.cu    # right only for targets below 9.0
  - ../reproducers/lazy_load_wait.cu # right only with eager loading
  - ../reproducers/three_kernels.cu  # the driver's JIT has the same bug as ptxas
