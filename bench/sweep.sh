#!/usr/bin/env bash
# Builds one sweep of 192 cells with cudabisect, with plain nvcc, and with nvcc under each compiler
# cache that is installed, all from cold and with the same number of jobs.
#
# usage: bench/sweep.sh [REPRODUCER...]
#
# Slow rivals are sampled or stopped, and the output says so. With FULL=1 none is.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"

CELLS=192
SAMPLE_STRIDE=67 # has no factor in common with $CELLS, so any stretch of the walk is a fair mix
LEAST_SAMPLE=16
AFFORDABLE_SECONDS=60
LEAST_LIMIT_SECONDS=25

write_matrix() {
    cat >sweep.yaml <<END
axes:
  host: [-O0, -O1, -O2, -O3]
  ptxas: [-Xptxas -O0, -Xptxas -O1, -Xptxas -O2, -Xptxas -O3]
  lines: ["", -lineinfo]
  math: ["", -use_fast_math]
  target: [-arch=sm_90, -arch=compute_90, -arch=compute_80]
cases: [$SOURCE]
END
    "$CUDABISECT" plan sweep.yaml --json | jq -r '.cases[0].cells[].flags | join(" ")' >cells
    [ "$(wc -l <cells)" -eq "$CELLS" ]
}

# build_cell FLAG...: notes how long it took. A compiler cache takes compiles, and not links.
build_cell() {
    local started=$EPOCHREALTIME name=programs/$BASHPID
    if [ -n "$LAUNCHER" ]; then
        "$LAUNCHER" nvcc "$@" -c "$SOURCE" -o "$name.o" && nvcc "$@" "$name.o" -o "$name"
    else
        nvcc "$@" "$SOURCE" -o "$name"
    fi || exit 255
    echo "$started $EPOCHREALTIME" >>built
    rm -f "$name" "$name.o"
}
export -f build_cell

# build_cells LAUNCHER LIST LIMIT: gives up after LIMIT seconds, unless that is 0.
build_cells() {
    mkdir -p programs
    : >built
    LAUNCHER=$1 TMPDIR=$SCRATCH timeout "$3" \
        xargs -a "$2" -L 1 -P "$JOBS" bash -c 'build_cell "$@"' cell || [ $? -eq 124 ]
}

row() {
    printf '  %-20s %8.2f s  %s\n' "$@"
}

# Sets $plain. A sample is scaled by its mean time for a cell, so that the cores that idle while its
# last cells finish are not held against it.
measure_plain() {
    local count=$(((LEAST_SAMPLE + JOBS - 1) / JOBS * JOBS))
    awk -v count="$count" -v stride="$SAMPLE_STRIDE" '{ cell[NR - 1] = $0 }
        END { for (i = 0; i < count; i++) print cell[i * stride % NR] }' cells >sample
    timed build_cells '' sample 0
    plain=$(calc "$(awk '{ sum += $2 - $1 } END { print sum / NR }' built) * $CELLS / $JOBS")
    if [ -z "${FULL-}" ] && [ "$(calc "$plain > $AFFORDABLE_SECONDS")" -eq 1 ]; then
        row "plain nvcc" "$plain" "estimated from a sample of $count cells"
        return
    fi
    timed build_cells '' cells 0
    plain=$wall
    row "plain nvcc" "$plain" "all $CELLS cells"
}

# Sets $cold.
measure_cudabisect() {
    local sweep=("$CUDABISECT" run sweep.yaml --build-only -j "$JOBS" --cache-dir cache)
    rm -rf cache
    timed "${sweep[@]}"
    cold=$wall
    row "cudabisect, cold" "$wall" \
        "$(printf '%.1fx as fast as plain nvcc; %.0f s of CPU' "$(calc "$plain / $wall")" "$cpu")"
    timed "${sweep[@]}"
    row "cudabisect, warm" "$wall" \
        "$(printf "%.1f%% of plain nvcc's time" "$(calc "100 * $wall / $plain")")"
}

# The server gets a process group of its own, since its compilers go on when a sweep is stopped.
start_sccache() {
    SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1 setsid sccache >/dev/null 2>&1 &
    server=$!
    while [ ! -S "$SCCACHE_SERVER_UDS" ] && kill -0 "$server"; do sleep 0.05; done
}

stop_sccache() {
    kill -- "-$server"
    while kill -0 -- "-$server" 2>/dev/null; do sleep 0.05; done
    rm -f "$SCCACHE_SERVER_UDS"
}

# A sample would hide what a cache shares between cells, so it gets the whole sweep and a limit.
measure_cache() {
    local limit=0 count
    if ! command -v "$1" >/dev/null; then
        printf '  %-20s is not installed\n' "$1"
        return
    fi
    [ -n "${FULL-}" ] ||
        limit=$(calc "1.5 * $cold > $LEAST_LIMIT_SECONDS ? 1.5 * $cold : $LEAST_LIMIT_SECONDS")
    rm -rf rival
    [ "$1" != sccache ] || start_sccache
    timed build_cells "$1" cells "$limit"
    [ "$1" != sccache ] || stop_sccache

    count=$(wc -l <built)
    if [ "$count" -eq "$CELLS" ]; then
        row "$("$1" --version | sed 's/ version//; q')" "$wall" \
            "$(printf 'cudabisect is %.1fx as fast' "$(calc "$wall / $cold")")"
    else
        row "$("$1" --version | sed 's/ version//; q')" "$wall" "stopped, with $count cells built"
    fi
}

# Each rival has a cache, and sccache a server, of this run's own.
export CCACHE_DIR=$SCRATCH/rival SCCACHE_DIR=$SCRATCH/rival SCCACHE_CONF=$SCRATCH/none
export SCCACHE_SERVER_UDS=$SCRATCH/socket SCCACHE_IDLE_TIMEOUT=60
export SOURCE

[ $# -gt 0 ] || set -- denormal.cu thrust_sort.cu
cp "$ROOT/reproducers/check.h" .
for SOURCE; do
    cp "$ROOT/reproducers/$SOURCE" .
    heading "$SOURCE, $CELLS cells, nvcc $(nvcc --version | sed -n 's/.*, V//p')"
    write_matrix
    measure_plain
    measure_cudabisect
    measure_cache ccache
    measure_cache sccache
done
