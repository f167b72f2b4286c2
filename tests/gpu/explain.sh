#!/bin/sh
# `explain` names the known stage, kernel, pass and class of each reproducer.
set -eu
. tests/gpu/lib/checks.sh

# The one with the most steps goes first and alone, so that its time says something.
start nvvm_union_lane explain reproducers/nvvm_union_lane.cu --flags -arch=sm_90
finish
start three_kernels explain reproducers/three_kernels.cu --flags -arch=sm_90 \
    --bundle "$RESULTS/three_kernels/bundle"
for name in const_decl soa_fault warp_reduce debug_local_align cross_zero denormal lazy_load_wait; do
    start "$name" explain "reproducers/$name.cu" --flags -arch=sm_90
done
finish

# expect NAME FIELD VALUE, expect_like NAME FIELD REGEX: of the explanation.
expect() {
    expect_field "$1" "cases.0.explanation.$2" "$3"
}
expect_like() {
    expect_match "$1" "cases.0.explanation.$2" "$3"
}

# Where compute-sanitizer refuses the GPU, no class that rests on it may be claimed.
if grep -q 'Device not supported' "$RESULTS/three_kernels/answer.json"; then
    skip "the classes that rest on compute-sanitizer" "it does not support this device"
    expect three_kernels class unknown
else
    for name in three_kernels nvvm_union_lane; do
        expect "$name" class compiler-suspected
        expect "$name" sanitizer clean
    done
    for name in soa_fault warp_reduce debug_local_align; do
        expect "$name" class program
        expect_like "$name" sanitizer " at $name\\.cu:[0-9]+"
    done
    expect_like warp_reduce sanitizer '^racecheck: '
    expect const_decl sanitizer clean
fi

expect_status three_kernels 0
expect three_kernels stage ptxas
expect three_kernels kernels overshoot
check "three_kernels has a diff of its SASS" grep -q '^+.*MNMX' "$RESULTS/three_kernels/bundle/sass.diff"
expect_equal "the bundle of three_kernels shows both sides" \
    "$("$RESULTS/three_kernels/bundle/repro.sh" | sed -n 's/^exit status //p' | paste -s -d ' ')" '0 1'

expect nvvm_union_lane stage cicc
expect nvvm_union_lane pass 'Global Value Numbering'
expect cross_zero class numerics
expect denormal class numerics
expect lazy_load_wait stage runtime

expect_status const_decl 1
expect const_decl class unknown
check "const_decl gets the usual causes" grep -q 'usual causes' "$RESULTS/const_decl/answer.json"
