#!/bin/sh
# `explain` names the wait or fence that a bulk copy or a wgmma lacks, tells the order of
# floating-point atomics from a race, and finds the access that races.
set -eu
. tests/gpu/lib/checks.sh

explanation=cases.0.explanation
folder=tests/gpu/explain

# explain NAME PROGRAM FLAGS GOOD
explain() {
    start "$1" explain "$folder/$2.cu" --flags "$3" --good "$4"
}

for name in wrong_parity pending_store unfenced_load; do
    explain $name $name -arch=sm_90 -G
done
explain unawaited_load wrong_parity '-arch=sm_90 -DNO_WAIT' -G
explain unawaited_store pending_store '-arch=sm_90 -DNO_WAIT' -G
# Unoptimised, ptxas waits after each wgmma.
explain pending_wgmma pending_wgmma -arch=sm_90a '-Xptxas -O0'
explain predicated_wgmma pending_wgmma '-arch=sm_90a -DPREDICATED' '-Xptxas -O0'
explain unawaited_wgmma pending_wgmma '-arch=sm_90a -DNO_WAIT' '-Xptxas -O0'
types='FLOAT DOUBLE HALF2'
for kind in $types CACHE_HINT LIBCUDACXX; do
    explain "order_of_$kind" order_of_sums "-arch=sm_90 -D$kind" -G
done
for kind in $types; do
    explain "race_beside_$kind" race_beside_sums "-arch=sm_90 -D$kind" -G
done
explain fused_race fused_race -arch=sm_90 -G
explain unreported_race fused_race '-arch=sm_90 -DGLOBAL_MEMORY' -G
explain late_reset late_reset -arch=sm_90 -G
# Linked code cannot be replayed.
explain linked_sums order_of_sums '-arch=sm_90 -rdc=true' -G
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
expect unawaited_store program race 'storeBulk.out' 'is followed by cp.async.bulk.wait_group 0'
expect unfenced_load program race __syncthreads 'follows a fence.proxy.async'
expect predicated_wgmma program race 'waitIf.gridDim' 'waits for all wgmma'
expect pending_wgmma program race 'wait_group.sync.aligned 1' 'waits for all wgmma'
expect unawaited_wgmma program race 'multiply.sums' 'is followed by wgmma.wait_group 0'
for kind in $types CACHE_HINT LIBCUDACXX; do
    expect "order_of_$kind" numerics sum-order 'add.total' 'nothing but the order of floating-point atomics'
done
for kind in $types; do
    expect "race_beside_$kind" program race 'weights.lane' 'verdict changes when'
done
for name in fused_race unreported_race; do
    expect $name program race 'weights.(lane|follow)' 'a cure must also end alike in each replay'
    expect_match $name $explanation.lines.0.text 'weights.(lane|follow)'
done
check "unreported_race is not cleared by a silent racecheck" \
    grep -q 'racecheck: it reports nothing, but a result that varies' \
    "$RESULTS/unreported_race/answer.json"
expect late_reset program race 'totals.{1,3}threadIdx' 'all warps are delayed'
expect_field linked_sums $explanation.class unknown
expect_match linked_sums $explanation.evidence 'may differ only in the order'
