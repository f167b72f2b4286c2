#!/usr/bin/env bash
# What cudabisect itself costs: sweeps of a script that does nothing, against starting that script
# as many times from xargs.
# shellcheck source=bench/common.bash
source "${0%/*}/common.bash"

SAMPLE=10000

# write_matrix AXES: of ten values each.
write_matrix() {
    echo 'cases: [{name: nothing, script: "true", gpu: false, parallel: true}]'
    echo 'axes:'
    for ((axis = 0; axis < $1; axis++)); do
        echo "  a$axis: [$(seq -s , -f "-DA$axis=%g" 0 9)]"
    done
}

# Sets $peak_kb from the kernel's high-water mark, which is read for as long as the sweep runs.
sweep() {
    "$CUDABISECT" run sweep.yaml -j "$JOBS" --quiet &
    local name value
    while [ -e /proc/$!/exe ]; do
        while read -r name value _; do
            [ "$name" != VmHWM: ] || peak_kb=$value
        done </proc/$!/status || true
        sleep 0.05
    done
    wait $!
}

start_scripts() {
    # shellcheck disable=SC2016
    seq "$1" | xargs -n 1 -P "$JOBS" sh -c 'true "$@"' sh
}

heading "The cost of cudabisect itself, with a script that does nothing"
timed start_scripts "$SAMPLE"
each_wall=$(calc "$wall / $SAMPLE") each_cpu=$(calc "$cpu / $SAMPLE")
echo "  The figures for xargs are scaled from a sample of $SAMPLE starts."
printf '  %7s %10s %10s %16s %16s %8s\n' cells sweep xargs 'extra time/cell' 'extra CPU/cell' memory
for axes in 4 5; do
    cells=$((10 ** axes))
    write_matrix "$axes" >sweep.yaml
    bare_wall=$(calc "$each_wall * $cells") bare_cpu=$(calc "$each_cpu * $cells")
    timed sweep
    printf '  %7d %8.1f s %8.1f s %13.2f ms %13.2f ms %5.0f MB\n' "$cells" "$wall" "$bare_wall" \
        "$(calc "1000 * ($wall - $bare_wall) / $cells")" \
        "$(calc "1000 * ($cpu - $bare_cpu) / $cells")" "$(calc "$peak_kb * 1024 / 1e6")"
    walls+=("$wall") cpus+=("$cpu")
    rm -rf out
done
printf '  Ten times the cells take %.1f times as long, and %.1f times the CPU.\n' \
    "$(calc "${walls[1]} / ${walls[0]}")" "$(calc "${cpus[1]} / ${cpus[0]}")"
