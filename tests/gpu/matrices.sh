#!/bin/sh
# The bundled matrices give the known verdicts, and find the known flips and no others.
set -eu
. tests/gpu/lib/checks.sh

matrices='demo ptxas build-types floating-point targets'
for matrix in $matrices; do
    # Its lazy_load_wait.cu needs two streams at once.
    [ "$matrix" != targets ] || unset CUDA_DEVICE_MAX_CONNECTIONS
    start "$matrix" run "matrices/$matrix.yaml"
done
finish

for matrix in $matrices; do
    expect_status "$matrix" 1
    expect_verdicts "$matrix"
done

expect_findings demo <<EOF
host_overflow trigger -O2
poll_flag cure -Xptxas -O1
poll_flag cure -Xptxas -O0
poll_flag cure -G
denormal trigger -use_fast_math because -ftz=true
EOF

expect_findings ptxas <<EOF
poll_flag cure -Xptxas -O1
poll_flag cure -Xptxas -O0
poll_flag cure -G
three_kernels cure -Xptxas -O0
three_kernels cure -Xcicc -O1
three_kernels cure -Xcicc -O0
three_kernels cure -G
nvvm_union_lane cure -Xcicc -O0
nvvm_union_lane cure -G
warp_reduce cure -Xcicc -O0
warp_reduce cure -G
EOF

expect_findings build-types <<EOF
host_overflow trigger -O1
host_overflow trigger -O2
host_overflow trigger -O3
soa_fault cure -G
debug_local_align trigger -G
EOF

expect_findings targets <<EOF
arch_layout cure -arch=compute_80
arch_layout cure -arch=compute_75
lazy_load_wait cure CUDA_MODULE_LOADING=EAGER
EOF

expect_findings floating-point <<EOF
denormal trigger -use_fast_math because -ftz=true
denormal trigger -ftz=true
fast_sine trigger -use_fast_math
cross_zero cure -fmad=false
EOF
check "no part of fast math is blamed for fast_sine" \
    [ "$(findings <"$RESULTS/floating-point/fields" | grep -c '^fast_sine .* because ')" -eq 0 ]
