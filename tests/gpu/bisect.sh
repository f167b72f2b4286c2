#!/bin/sh
# With no hint but the target, `bisect` finds the known flips of each single-file reproducer.
# explain.sh makes the same search for five more. $CASES replaces the list.
set -eu
. tests/gpu/lib/checks.sh
. tests/gpu/lib/flips.sh

all='random_negate nvvm_cluster_crash host_overflow'
# matrices.sh and nightly.sh check the flips of these too, in far fewer runs.
[ -z "${FULL-}" ] || all="thrust_sort $all arch_layout denormal fast_sine lazy_load_wait poll_flag
    stride_sum three_kernels warp_reduce"

for name in ${CASES:-$all}; do
    start "$name" bisect "reproducers/$name.cu" --flags -arch=sm_90
done
finish

for name in ${CASES:-$all}; do
    expect_known_flips "$name"
done
