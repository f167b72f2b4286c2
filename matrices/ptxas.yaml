# The ladder of device optimisation levels. nvcc's own -O reaches only the host code; ptxas and cicc
# are at -O3 unless they are told otherwise.
flags: -arch=sm_native
axes:
  level: ["", -Xptxas -O2, -Xptxas -O1, -Xptxas -O0, -Xcicc -O1, -Xcicc -O0, -G]
cases:
  - ../reproducers/poll_flag.cu       # hidden from -Xptxas -O1 down
  - ../reproducers/three_kernels.cu   # hidden at -Xptxas -O0
  - ../reproducers/nvvm_union_lane.cu # hidden by no ptxas level
  - ../reproducers/warp_reduce.cu     # a race, which the lowest cicc level hides
  - ../reproducers/stride_sum.cu      # right at every level
