#!/usr/bin/env bats
# `run --slurm`, against a real Slurm.
# shellcheck disable=SC2154 # the helpers set $stderr and $tool

load helpers
load slurm
load sweep

setup_file() {
    OBSTACLE=$(slurm_obstacle | head -n 1)
    export OBSTACLE
    [ -z "$OBSTACLE" ] || return 0
    start_slurm
    record_plain_run
}

teardown_file() {
    [ -z "${CLUSTER-}" ] || stop_slurm
}

setup() {
    [ -z "$OBSTACLE" ] || skip "$OBSTACLE"
    enter_sandbox
    write_sweep
}

teardown() {
    stop_tool
    [ -n "$OBSTACLE" ] || clear_queue
}

# The states of the tasks of the job that the program last submitted.
task_states() {
    local job
    job=$(sed -n 's/^Submitted .* job \([0-9]*\),.*/\1/p' <<<"$stderr")
    squeue --jobs="$job" --array --states=all --noheader --format=%T | sort | xargs
}

one_task_is_left() {
    [ "$(squeue --array --noheader | wc -l)" -eq 1 ]
}

@test "a sweep by Slurm gives the cells and findings of a plain run" {
    # These would hide the job from squeue, and keep sbatch from returning.
    SQUEUE_PARTITION=other SBATCH_WAIT=1 cudabisect 1 run m.yaml --slurm --json --junit r.xml
    expect_plain_answers
    [ "$(task_states)" = "COMPLETED COMPLETED" ]
    [ "$(grep -c '<testcase' r.xml)" -eq 36 ]
    [ "$(find out/runs -mindepth 1 -maxdepth 1 | wc -l)" -eq 1 ]

    cudabisect 0 report --json
    expect_plain_answers
}

@test "more shards than the site allows in an array share its tasks" {
    cudabisect 1 run m.yaml --slurm --shards 5 --json
    expect_plain_answers
    expect_in "$stderr" "5 of 5 shards"
    [ "$(task_states)" = "COMPLETED COMPLETED COMPLETED" ]
}

@test "a site with a lower limit and a controller that blinks still gets its sweep" {
    mkdir bin
    write_script bin/scontrol <<<'printf "MaxArraySize = 9\nSchedulerParameters = a,max_array_tasks=1\n"'
    write_script bin/squeue <<END
mkdir "$PWD/blinked" 2>/dev/null && echo "Socket timed out" >&2 && exit 1
exec "$(command -v squeue)" "\$@"
END
    PATH=$PWD/bin:$PATH cudabisect 0 run m.yaml --case fine --slurm --shards 2 --json
    expect_json '[.complete, (.cases[0].cells | length)]' '[true,12]'
    expect_in "$stderr" "Socket timed out"
    [ "$(task_states)" = COMPLETED ]
}

@test "paths and names reach the job as data" {
    local odd="it's \$(touch pwned) \`touch pwned\` 100%j é" out
    mkdir "$odd"
    cp fine.sh "$odd"
    jq -n --arg name "-$odd" '{axes: {macro: ["", "-DA"]},
        cases: [{name: $name, script: "./fine.sh", gpu: false}, {name: "b", script: "false"}]}' \
        >"$odd/m.yaml"
    for out in "$odd/out" "$odd/back\\slash"; do
        cudabisect 0 run "$odd/m.yaml" --slurm --shards 1 --out "$out" --case="-$odd" --json
        expect_json '[.cases[].cells[].verdict]' '["pass","pass"]'
        [ -f "$out/latest/job.log" ]
    done
    [ -z "$(find . -name pwned -o -name 'slurm-*')" ]
}

@test "the job gets the options, and the submitting host runs no compiler" {
    write_script nvcc <<END
echo "\${SLURM_JOB_ID:+in a job: \$SLURM_JOB_NAME}" >>"$PWD/callers"
exec "$(command -v nvcc)" "\$@"
END
    cat >m.yaml <<'END'
axes: {target: ["", -arch=sm_native]}
cases: [{name: fine, script: ./fine.sh, gpu: false}]
END
    cudabisect 0 run m.yaml --slurm --sbatch "--job-name 'my sweep'" --sbatch --time=5 \
        --nvcc ./nvcc --repeat 3 --timeout 2.5 -j 1 --json
    expect_json '[.cases[0].cells[].runs >= 3]' '[true,true]'
    expect_json '.cases[0].cells[1].flags[0] | test("^-arch=sm_[0-9]+$")' true
    [ "$(sort -u callers)" = "in a job: my sweep" ]
    grep -q -e '--jobs=1 --timeout=2.5' out/latest/job.sh
}

@test "a task that dies is reported, and only its shard is run again" {
    touch hold
    start_tool run m.yaml --slurm --shards 2 --json
    await test -e held
    await one_task_is_left
    scancel --user=root
    await_tool 3
    expect_json .complete false
    cudabisect 0 report
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" "which ended as CANCELLED"
    expect_in "$output" "--resume"

    rm hold
    cudabisect 2 run m.yaml --slurm --resume --shards 3
    expect_in "$stderr" "2 shards"
    cp joint.sh saved
    echo 'exit 0' >>joint.sh
    cudabisect 2 run m.yaml --slurm --resume
    expect_in "$stderr" "joint.sh"
    [[ $stderr != *Submitted* ]]
    cp saved joint.sh
    cudabisect 1 run m.yaml --slurm --resume --json
    expect_in "$stderr" "1 of 2 shards"
    expect_plain_answers
    cudabisect 0 report
    [[ $output != *CANCELLED* ]]
}

@test "an interrupt cancels the array, and a changed matrix is not resumed" {
    start_tool run m.yaml --slurm --sbatch --hold
    await grep -q 'is waiting: JobHeldUser' tool.err
    kill -INT "$tool"
    await_tool 130
    [[ $(task_states) == CANCELLED* ]]
    queue_is_empty

    echo '# changed' >>m.yaml
    cudabisect 2 run m.yaml --slurm --resume
    expect_in "$stderr" "matrix"
    queue_is_empty
}

@test "resuming takes up the job of a submitter that was killed" {
    touch hold
    start_tool run m.yaml --slurm
    await test -e held
    kill -KILL "$tool"
    await_tool 137

    start_tool run m.yaml --slurm --resume --json
    await grep -q 'submitted earlier' tool.err
    rm hold
    await_tool 1
    expect_plain_answers
    [[ $stderr != *Submitted* ]]
}

@test "bad input that only a job can see is still bad input" {
    echo '{axes: {macro: ["", -DA]}, cases: [{name: gone, script: ./gone.sh, gpu: false}]}' >m.yaml
    cudabisect 2 run m.yaml --slurm
    expect_in "$stderr" "gone.sh"
}

@test "options that Slurm or the tool cannot take are refused" {
    cudabisect 2 run m.yaml --slurm --sbatch --partition=nowhere
    expect_in "$stderr" "nvalid partition"
    cudabisect 2 run m.yaml --slurm --sbatch "--array=1-9"
    expect_in "$stderr" "--shards"
    cudabisect 2 run m.yaml --slurm --sbatch "'open"
    cudabisect 2 run m.yaml --slurm --shards 0
    cudabisect 2 run m.yaml --slurm --shard 1/2
    cudabisect 2 run m.yaml --sbatch --time=5
    expect_in "$stderr" "needs --slurm"
    cudabisect 2 run m.yaml --shards 2
    expect_in "$stderr" "--shard I/N"
    run -3 env PATH=/nowhere "$CUDABISECT" run m.yaml --slurm
    expect_in "$output" "needs sbatch"
    queue_is_empty
}
