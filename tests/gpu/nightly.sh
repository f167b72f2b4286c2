#!/bin/sh
# The nightly matrix gives the known verdicts and flips. The other scripts check those flips too,
# so only $FULL sweeps every case.
set -eu
. tests/gpu/lib/checks.sh

if [ -n "${FULL-}" ]; then
    swept=.
    start nightly run matrices/nightly.yaml
else
    swept='^three_kernels '
    start nightly run matrices/nightly.yaml --case three_kernels --case thrust_sort
fi
finish

expect_status nightly 1
expect_verdicts nightly
grep "$swept" <<EOF | expect_among_findings nightly
cross_zero cure -Xptxas -O0
cross_zero cure -G
debug_local_align trigger -G
host_overflow trigger -O1
host_overflow trigger -O2
host_overflow trigger -O3
nvvm_union_lane cure -G
poll_flag cure -Xptxas -O1
poll_flag cure -Xptxas -O0
poll_flag cure -G
random_negate cure -Xptxas -O0
random_negate cure -G
soa_fault cure -G
three_kernels cure -Xptxas -O0
three_kernels cure -G
warp_reduce cure -G
EOF
expect_equal "no flag is blamed where none matters" \
    "$(findings <"$RESULTS/nightly/fields" | grep -E '^(const_decl|stride_sum|thrust_sort) ')" ""
