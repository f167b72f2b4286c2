#!/bin/sh
# With no hint but the target, `bisect` finds the known flips of each single-file reproducer. The
# catalogue is wider than what was measured with plain nvcc, so it may find more.
set -eu
. tests/gpu/lib/checks.sh

known_flips() {
    cat <<EOF
arch_layout cure -arch=compute_80
cross_zero cure -fmad=false
cross_zero cure -Xptxas -O0
cross_zero cure -G
debug_local_align trigger -Xcicc -O1
debug_local_align trigger -Xcicc -O0
debug_local_align trigger -G
denormal trigger -use_fast_math because -ftz=true
fast_sine trigger -use_fast_math
host_overflow trigger -O2
lazy_load_wait cure CUDA_MODULE_LOADING=EAGER
nvvm_union_lane cure -Xcicc -O0
nvvm_union_lane cure -G
poll_flag cure -Xptxas -O1
poll_flag cure -Xptxas -O0
poll_flag cure -G
random_negate cure -Xptxas -O0
random_negate cure -Xcicc -O0
random_negate cure -G
soa_fault cure -Xcicc -O0
soa_fault cure -G
three_kernels cure -Xptxas -O0
three_kernels cure -Xcicc -O1
three_kernels cure -G
warp_reduce cure -Xcicc -O0
warp_reduce cure -G
EOF
}

# The two slowest go first. $CASES narrows the list.
all='thrust_sort random_negate arch_layout const_decl cross_zero debug_local_align denormal
     fast_sine host_overflow lazy_load_wait nvvm_cluster_crash nvvm_union_lane poll_flag soa_fault
     stride_sum three_kernels warp_reduce'
for name in ${CASES:-$all}; do
    start "$name" bisect "reproducers/$name.cu" --flags -arch=sm_90
done
finish

for name in ${CASES:-$all}; do
    case $name in
    const_decl | stride_sum | thrust_sort)
        expect_status "$name" 1
        expect_findings "$name" </dev/null
        ;;
    nvvm_cluster_crash)
        # It uses clusters, which older targets lack. Nothing else breaks it.
        expect_equal "$name is broken only by older targets" \
            "$(findings <"$RESULTS/$name/fields" | grep -vE ' trigger -arch=[a-z]+_[78].$')" ""
        ;;
    *)
        expect_status "$name" 0
        known_flips | grep "^$name " | expect_among_findings "$name"
        ;;
    esac
    [ "$name" = host_overflow ] || expect_verdicts "$name"
done
