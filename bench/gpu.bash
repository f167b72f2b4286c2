# What the benchmarks that need a GPU share.
# shellcheck shell=bash

# use_one_gpu TITLE: sets $gpu to its name, or ends the benchmark if there is none.
use_one_gpu() {
    if ! nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
        printf '\n%s: skipped, as there is no GPU.\n' "$1"
        exit
    fi
    CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}
    gpu=$(nvidia-smi -L | sed 's/^[^:]*: //; s/ (.*//; q')
    export gpu CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES%%,*}
}

# Keeps the driver open, as cudabisect does, until the benchmark ends. Programs then start sooner.
hold_driver() {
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
    nvcc holder.cpp -lcuda -o holder
    coproc ./holder
    read -r -u "${COPROC[0]}"
}
