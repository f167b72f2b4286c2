# What the benchmarks share. They work in a scratch folder, with $JOBS jobs (default: all cores).
# shellcheck shell=bash

set -euo pipefail
export LC_ALL=C

ROOT=$(cd "${BASH_SOURCE[0]%/*}/.." && pwd)
CUDABISECT=${CUDABISECT:-$ROOT/out/bin/cudabisect}
JOBS=${JOBS:-$(nproc)}
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH"

# timed COMMAND...: sets $wall and $cpu, in seconds. The command's output is shown only if it fails.
timed() {
    local TIMEFORMAT='%R %U %S' user system
    if ! { time "$@" >"$SCRATCH/output" 2>&1; } 2>"$SCRATCH/times"; then
        echo "failed: $*"
        tail -n 20 "$SCRATCH/output"
        exit 1
    fi
    read -r wall user system <"$SCRATCH/times"
    cpu=$(calc "$user + $system")
    export wall cpu
}

calc() {
    awk "BEGIN { print ($1) }"
}

# heading TEXT
heading() {
    printf '\n%s\n-j %s on %s\n' "$1" "$JOBS" "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo)"
}
