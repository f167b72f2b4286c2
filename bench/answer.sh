#!/usr/bin/env bash
# Times a search with no hint and a cold cache: to its first confirmed finding, and to its end.
# Compares that with as many runs of the program, back to back.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"
# shellcheck source=bench/gpu.bash
source "$ROOT/bench/gpu.bash"

use_one_gpu 'The time to an answer'
cp "$ROOT/reproducers/"{three_kernels.cu,check.h} .
declare -A first_s whole_s runs

# Prints how long it took for a confirmed finding to come on standard input.
time_first_finding() {
    local began=$EPOCHREALTIME
    grep -q -m 1 ': confirmed: '
    calc "$EPOCHREALTIME - $began"
    cat >/dev/null
}

search() {
    XDG_CACHE_HOME=$SCRATCH/$1-cache CUDA_CACHE_PATH=$SCRATCH/$1-jit \
        "$CUDABISECT" "$1" three_kernels.cu --flags -arch=sm_native -j "$JOBS" --json \
        2>&1 >"$1.json" | time_first_finding >"$1.first"
}

run_program() {
    for _ in $(seq "$1"); do
        ./program
    done
}

heading "The time to an answer for three_kernels.cu with a cold cache, on $gpu"
for command in bisect explain; do
    timed search "$command"
    first_s[$command]=$(<"$command.first")
    whole_s[$command]=$wall
    runs[$command]=$(jq .stats.runs "$command.json")
done

nvcc -arch=native -Xptxas -O0 three_kernels.cu -o program
hold_driver
printf '  %-8s %14s %9s %5s %15s %6s\n' '' 'first finding' 'in all' runs 'the runs alone' ratio
for command in bisect explain; do
    timed run_program "${runs[$command]}"
    printf '  %-8s %12.1f s %7.1f s %5d %13.1f s %6.2f\n' "$command" "${first_s[$command]}" \
        "${whole_s[$command]}" "${runs[$command]}" "$wall" "$(calc "${whole_s[$command]} / $wall")"
done
jq -r '"  " + .cases[0].explanation.summary' explain.json
