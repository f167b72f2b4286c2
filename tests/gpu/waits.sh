#!/bin/sh
# `explain` names the wait that a bulk copy or a wgmma lacks, and tells the order of floating-point
# atomics from a race.
set -eu
. tests/gpu/lib/checks.sh

explanation=cases.0.explanation
folder=tests/gpu/explain

for name in wrong_parity unawaited_load pending_store order_of_sums race_beside_sums; do
    start $name explain $folder/$name.cu --flags -arch=sm_90 --good -G
done
# Unoptimised, ptxas waits after each wgmma.
cure='-Xptxas -O0'
start pending_wgmma explain $folder/pending_wgmma.cu --flags -arch=sm_90a --good "$cure"
start unawaited_wgmma explain $folder/pending_wgmma.cu --flags '-arch=sm_90a -DNO_WAIT' --good "$cure"
finish

has_line() {
    for i in 0 1 2; do field "$1" "$explanation.lines.$i.text"; done | grep -qE -e "$2"
}

# expect NAME CLASS CAUSE LINE EVIDENCE: the last two are patterns.
expect() {
    expect_status "$1" 0
    expect_field "$1" $explanation.class "$2"
    expect_field "$1" $explanation.cause "$3"
    check "$1 has $4 among its first lines" has_line "$1" "$4"
    expect_match "$1" $explanation.evidence "$5"
}

expect wrong_parity program race 'waitForPhase.&barrier, 1' 'mbarrier.try_wait.* waits longer'
expect unawaited_load program race 'loadBulk.tile' 'cp.async.bulk.* is given time to end'
expect pending_store program race 'wait_group.read 1' 'waits for all bulk copies'
expect pending_wgmma program race 'wait_group.sync.aligned 1' 'waits for all wgmma'
expect unawaited_wgmma program race 'multiply.sums' 'is followed by wgmma.wait_group 0'
expect order_of_sums numerics sum-order atomicAdd 'nothing but the order of floating-point atomics'
expect race_beside_sums program race 'weights.lane' 'verdict changes when'
