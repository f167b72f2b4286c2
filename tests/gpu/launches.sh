#!/bin/sh
# `explain` finds a late launch, and follows pointers, pools, threads and streams. Where a launch cannot
# be replayed, it says why and still finds the line.
set -eu
. tests/gpu/lib/checks.sh

explanation=cases.0.explanation

start late_step explain tests/gpu/explain/late_step.cu --flags -arch=sm_90 --good '-Xptxas -O0'
for way in pool pinned captured nodes; do
    start $way explain tests/gpu/explain/ways.cu --flags -arch=sm_90 --good '-Xptxas -O0' --args $way
done
start pointer explain tests/gpu/explain/ways.cu --flags '-arch=sm_90 -DTHROUGH_POINTER' \
    --good '-Xptxas -O0' --args pool
finish

for name in late_step pool pinned captured nodes pointer; do
    expect_field $name $explanation.kernels overshoot
    expect_field $name $explanation.class compiler-suspected
    expect_match $name $explanation.lines.0.text 'max.max.-'
done
expect_few_runs late_step
expect_field late_step $explanation.launch.number 1401
expect_field late_step $explanation.launch.difference.argument 4
expect_few_runs pool
expect_match pinned $explanation.evidence "No launch is replayed, since it can reach the host's memory"
expect_match captured $explanation.evidence 'No launch is replayed, since it is launched in a graph'
expect_match nodes $explanation.evidence 'No launch is replayed, since it is launched in a graph'
expect_match pointer $explanation.evidence 'cannot be replaced: it uses pointers to functions'
