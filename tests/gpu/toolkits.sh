#!/bin/sh
# Two known bugs are dated by version. It needs these, which may be brought from another machine:
#
#     cudabisect toolkit add 13.2
#     cudabisect toolkit add --only-ptxas 12.2 12.4 12.6 12.8
set -eu
. tests/gpu/lib/checks.sh

here=$("$CUDABISECT" toolkit list)
for version in 12.2 12.4 12.6 12.8 13.2; do
    if ! echo "$here" | grep -q "^$version\."; then
        skip "toolkits by version" "there is no $version here"
        exit
    fi
done

start ptxas ladder reproducers/three_kernels.cu --flags -arch=sm_native --toolkits 12.0..13.2
start cuda explain reproducers/nvvm_union_lane.cu --flags -arch=sm_90 --good '-Xcicc -O0' \
    --toolkits 13.0,13.2
finish

expect_status ptxas 0
expect_field ptxas cases.0.ladders.3.tool ptxas
expect_match ptxas cases.0.ladders.3.summary \
    '^passes up to 12\.4\.[0-9]+; fails from 12\.6\.[0-9]+ to 13\.2\.[0-9]+, the newest tried$'
expect_match ptxas cases.0.ladders.3.rungs.4.verdict '^fail$'

expect_status cuda 0
expect_field cuda cases.0.ladders.0.tool cuda
expect_match cuda cases.0.ladders.0.summary 'fixed in 13\.2\.'
expect_match cuda cases.0.explanation.fixed_in '^13\.2\.'
