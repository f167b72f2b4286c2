#!/usr/bin/env bats
# A sweep in shards, killed and resumed, or held against the night before.
# shellcheck disable=SC2154 # the helpers set $stderr and $tool

load helpers
load sweep

setup_file() {
    record_plain_run
}

setup() {
    enter_sandbox
    write_sweep
}

teardown() {
    stop_tool
}

# kill_halfway SIGNAL STATUS: leaves an unfinished run, whose id goes in $id.
kill_halfway() {
    touch hold
    start_tool run m.yaml -j 1
    await test -e held
    kill "-$1" "$tool"
    await_tool "$2"
    rm hold held
    id=$(basename "$(readlink out/latest)")
}

count_runs() {
    find out/runs -mindepth 1 -maxdepth 1 | wc -l
}

@test "shards from separate machines merge into the cells and findings of a plain run" {
    for shard in 1 2 3; do
        mkdir "machine$shard"
        cp m.yaml ./*.sh "machine$shard"
        (cd "machine$shard" && cudabisect 1 run m.yaml --shard "$shard/3")
    done
    cudabisect 0 report machine{3,1,2}/out/latest --json
    expect_plain_answers

    cudabisect 0 report machine{1,3}/out/latest
    expect_in "$output" "shard 2 of 3"
    cudabisect 0 report machine{1,3}/out/latest --json
    expect_json .complete false
}

@test "more shards than cells merge too" {
    echo '{axes: {macro: ["", -DC]}, cases: [{name: joint, script: ./joint.sh, gpu: false}]}' >m.yaml
    for shard in 1 2 3 4; do
        run "$CUDABISECT" run m.yaml --shard "$shard/4"
        [ "$status" -le 1 ]
    done
    cudabisect 0 report out/runs/* --json
    expect_json '[.complete, (.cases[0] | [.cells[].verdict], [.findings[].flags])]' \
        '[true,["pass","fail"],[["-DC"]]]'
}

@test "a run that is killed goes on under its id, and repeats no finished cell" {
    kill_halfway KILL 137
    cudabisect 0 report --json
    expect_json .complete false
    # No search has a use for these cells, which pass and hold no part of a finding.
    local spare='.cases[0].cells[] | select(.settings.macro == "-DB" and .verdict == "pass")'
    expect_json "[$spare] | length" 3
    rm calls

    cudabisect 1 run m.yaml --resume --json
    expect_plain_answers
    expect_json .run "\"$id\""
    [ "$(count_runs)" -eq 1 ]
    run -1 grep -e -DB calls
}

@test "a run that is interrupted keeps what it has" {
    kill_halfway INT 130
    cudabisect 1 run m.yaml --resume --json
    expect_plain_answers
}

@test "a program that is told to stop just before the tool is, as by Slurm, gets no verdict" {
    touch hold
    start_tool run m.yaml -j 1
    await test -s held
    kill "$(cat held)"
    sleep 0.1
    kill "$tool"
    await_tool 143
    rm hold
    cudabisect 1 run m.yaml --resume --json
    expect_plain_answers
}

@test "a run can be resumed from a journal that is torn in the middle of a line" {
    cudabisect 1 run m.yaml
    cp out/latest/journal.jsonl whole
    local lines keep
    lines=$(wc -l <whole)
    for keep in 1 $((lines / 3)) $((lines * 2 / 3)) $((lines - 1)); do
        head -n $((keep + 1)) whole | head -c -9 >out/latest/journal.jsonl
        cudabisect 1 run m.yaml --resume --json
        expect_plain_answers
        jq -e . out/latest/journal.jsonl >/dev/null
    done
}

@test "resuming refuses another matrix or other options, and loses nothing" {
    kill_halfway KILL 137
    cp m.yaml saved
    sed -i s/-DB/-DD/ m.yaml
    cudabisect 2 run m.yaml --resume
    expect_in "$stderr" "matrix"
    cp saved m.yaml
    cudabisect 2 run m.yaml --resume --repeat 2
    expect_in "$stderr" "options"

    cudabisect 1 run m.yaml --resume --json
    expect_plain_answers
}

@test "resuming refuses another source, header or toolkit" {
    echo '#define ANSWER 0' >answer.h
    printf '#include "answer.h"\nint main() { return ANSWER; }\n' >main.cpp
    echo '{axes: {macro: [""]}, cases: [{name: main, sources: main.cpp, gpu: false}]}' >m.yaml
    write_script nvcc <<END
[ "\$1" = --version ] && [ -e "$PWD/upgraded" ] && exec echo "Cuda compilation tools, release 99.0, V99.0.1"
exec "$(command -v nvcc)" "\$@"
END
    cudabisect 0 run m.yaml --nvcc ./nvcc
    sed -i '$d' out/latest/journal.jsonl

    for file in main.cpp answer.h; do
        cp -p "$file" saved
        sed -i 's/ANSWER 0/ANSWER 1/; s/return /return!/' "$file"
        cudabisect 2 run m.yaml --nvcc ./nvcc --resume
        expect_in "$stderr" "$file"
        cp -p saved "$file"
    done
    touch upgraded
    cudabisect 2 run m.yaml --nvcc ./nvcc --resume
    expect_in "$stderr" "99.0.1"
    rm upgraded
    cudabisect 0 run m.yaml --nvcc ./nvcc --resume
}

@test "--against tells only what is new, from the first night on" {
    run --separate-stderr "$CUDABISECT" run m.yaml --against latest
    expect_in "$output$stderr" "nothing to compare"
    [ "$status" -eq 0 ]

    write_script fine.sh <<<'! has -DIDLE'
    cudabisect 1 run m.yaml --against latest
    expect_in "$output" "-DIDLE"
    cudabisect 0 run m.yaml --against latest
}

@test "--against latest passes over unfinished runs and other matrices" {
    cudabisect 1 run m.yaml
    write_script fine.sh <<<'! has -DIDLE'
    cp m.yaml other.yaml
    cudabisect 1 run other.yaml
    kill_halfway KILL 137
    cudabisect 1 run m.yaml --resume --against latest
}

@test "--keep-runs keeps the newest runs of this matrix, after comparing with them" {
    sed -i '/name: joint/d; /name: cured/d' m.yaml
    cp m.yaml other.yaml
    cudabisect 0 run other.yaml
    local other
    other=$(readlink out/latest)
    for _ in 1 2 3; do
        cudabisect 0 run m.yaml --keep-runs 2
    done
    [ "$(count_runs)" -eq 3 ]

    write_script fine.sh <<<'! has -DIDLE'
    cudabisect 1 run m.yaml --keep-runs 1 --against latest
    [ "$(count_runs)" -eq 2 ]
    [ -d "out/$other" ]
    [ -f out/latest/journal.jsonl ]
}

@test "--keep-runs and --resume remove only what cudabisect wrote in a run's folder" {
    cudabisect 1 run m.yaml
    local old mine=(experiments/plan.txt job.sh logs/mine.log notes/why.txt report.html) name
    old=out/$(readlink out/latest)
    [ -n "$(ls "$old/logs")" ]
    mkdir "$old"/{experiments,notes}
    for name in "${mine[@]}"; do
        echo mine >"$old/$name"
    done
    leave_unfinished
    cudabisect 1 run m.yaml --resume
    cudabisect 1 run m.yaml --keep-runs 1
    diff <(printf '%s\n' "${mine[@]}") <(find "$old" -type f -printf '%P\n' | sort)
    cudabisect 0 run m.yaml --keep-runs 1 --against latest
    [ "$(count_runs)" -eq 2 ]
}
