#!/usr/bin/env bash
# Times a sweep with a warm cache against running its distinct programs one after another.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"
# shellcheck source=bench/gpu.bash
source "$ROOT/bench/gpu.bash"

use_one_gpu 'A warm sweep'

cp "$ROOT/reproducers/"{stride_sum.cu,check.h} .
cat >sweep.yaml <<'END'
flags: -arch=sm_native
axes:
  host: [-O0, -O1, -O2, -O3]
  ptxas: [-Xptxas -O0, -Xptxas -O1, -Xptxas -O2, -Xptxas -O3]
  lines: ["", -lineinfo]
cases: [stride_sum.cu]
END

run_programs() {
    for program in programs/*; do
        "$program" || return
    done
}

sweep=("$CUDABISECT" run sweep.yaml -j "$JOBS" --cache-dir cache --json)
"${sweep[@]}" --quiet >cold.json
mkdir programs
jq -r '.cases[0].cells | unique_by(.binary)[] | "\(.flags | join(" ")) -o programs/\(.binary)"' \
    cold.json | xargs -L 1 -P "$JOBS" nvcc stride_sum.cu

heading "A warm sweep of $(jq -r '.cases[0].cells | "\(length) cells, \(unique_by(.binary) |
    length) distinct programs"' cold.json), on $gpu"
timed "${sweep[@]}"
ours=$wall
printf '  %-42s %6.2f s\n' cudabisect "$ours"

compare() {
    timed run_programs
    printf '  %-42s %6.2f s  the sweep takes %.2f times that\n' "$1" "$wall" "$(calc "$ours / $wall")"
}
compare "the programs back to back"
hold_driver
compare "the same, with the driver held open"
