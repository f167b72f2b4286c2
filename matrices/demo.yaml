# A first sweep. host_overflow flips on any machine; the other three are built, and run if there is
# a GPU.
flags: -arch=sm_native
axes:
  host: ["", -O2]
  device: ["", -Xptxas -O1, -Xptxas -O0, -G]
  math: ["", -use_fast_math]
cases:
  - name: host_overflow
    sources: ../reproducers/host_overflow.cu
    gpu: false
  - ../reproducers/poll_flag.cu
  - ../reproducers/denormal.cu
  - ../reproducers/const_decl.cu
