#!/usr/bin/env bash
# Times a sweep with a warm cache against running its distinct programs one after another.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"

if ! nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
    printf '\nA warm sweep on a GPU: skipped, as there is none.\n'
    exit
fi
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}
CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES%%,*}

cp "$ROOT/reproducers/"{stride_sum.cu,check.h} .
cat >sweep.yaml <<'END'
flags: -arch=sm_native
axes:
  host: [-O0, -O1, -O2, -O3]
  ptxas: [-Xptxas -O0, -Xptxas -O1, -Xptxas -O2, -Xptxas -O3]
  lines: ["", -lineinfo]
cases: [stride_sum.cu]
END

# Keeps the driver open, as cudabisect does, until its standard input ends.
cat >holder.cpp <<'END'
#include <cstdio>
#include <cuda.h>
int main()
{
    std::printf("%d\n", cuInit(0));
    std::fflush(stdout);
    return std::getchar() != EOF;
}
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
nvcc holder.cpp -lcuda -o holder

heading "A warm sweep of $(jq -r '.cases[0].cells | "\(length) cells, \(unique_by(.binary) |
    length) distinct programs"' cold.json), on $(nvidia-smi -L | sed 's/^[^:]*: //; s/ (.*//; q')"
timed "${sweep[@]}"
ours=$wall
printf '  %-42s %6.2f s\n' cudabisect "$ours"

compare() {
    timed run_programs
    printf '  %-42s %6.2f s  the sweep takes %.2f times that\n' "$1" "$wall" "$(calc "$ours / $wall")"
}
compare "the programs back to back"
coproc ./holder
read -r -u "${COPROC[0]}"
compare "the same, with the driver held open"
