#!/bin/sh
# `explain` names the known stage, kernel, pass and class of each reproducer.
set -eu
. tests/gpu/lib/checks.sh
. tests/gpu/lib/flips.sh

# These get no hint, so they test the search as well.
searched='nvvm_union_lane const_decl soa_fault debug_local_align cross_zero'
for name in $searched; do
    start "$name" explain "reproducers/$name.cu" --flags -arch=sm_90
done
start three_kernels explain reproducers/three_kernels.cu --flags -arch=sm_90 --good '-Xptxas -O0' \
    --bundle "$RESULTS/three_kernels/bundle"
start warp_reduce explain reproducers/warp_reduce.cu --flags -arch=sm_90 --good '-Xcicc -O0'
start denormal explain reproducers/denormal.cu --flags -arch=sm_90 --bad -use_fast_math
start lazy_load_wait explain reproducers/lazy_load_wait.cu --flags -arch=sm_90 \
    --good CUDA_MODULE_LOADING=EAGER
finish

for name in $searched; do
    expect_known_flips "$name"
done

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

expect const_decl class unknown
check "const_decl gets the usual causes" grep -q 'usual causes' "$RESULTS/const_decl/answer.json"
