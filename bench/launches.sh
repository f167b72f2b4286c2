#!/usr/bin/env bash
# Times `explain` with a hint and a cold cache, and the driver's hook on a program of many launches.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"
# shellcheck source=bench/gpu.bash
source "$ROOT/bench/gpu.bash"

use_one_gpu 'Launches'
cp "$ROOT/reproducers/"{three_kernels.cu,check.h} "$ROOT/tests/gpu/explain/late_step.cu" .

nvcc -arch="$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | sed -n '1s/\(.*\)\./sm_\1/p')" -lineinfo late_step.cu -o app

# explain NAME ARGUMENT...
explain() {
    XDG_CACHE_HOME=$SCRATCH/$1-cache CUDA_CACHE_PATH=$SCRATCH/$1-jit \
        "$CUDABISECT" explain --good '-Xptxas -O0' -j "$JOBS" "${@:2}" >"$1.txt"
}

row() {
    timed explain "$@"
    printf '  %-17s %5.1f s  %s\n' "$1" "$wall" \
        "$(tr -s ' \n' ' ' <"$1.txt" | grep -oE '[0-9]+ builds and [0-9]+ runs(, with [0-9]+ replays)?')"
}

heading "explain --good '-Xptxas -O0' with a cold cache, on $gpu"
row three_kernels.cu three_kernels.cu --flags -arch=sm_native
row late_step.cu late_step.cu --flags -arch=sm_native
row 'late_step, built' -- ./app

heading "The hook's cost for late_step.cu with 4,000 steps, on $gpu"
build() {
    nvcc -arch=native -DSTEPS=4000 late_step.cu "$@"
}
build -ptx -o late_step.ptx &
build -o failing &
build -Xptxas -O0 -o passing
wait
hold_driver
"$BENCH_BIN/launches" late_step.ptx ./failing ./passing
