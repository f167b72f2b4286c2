#!/bin/sh
# A spill and a slow-down are each traced to their flag, and an unchanged program raises no alarm.
# Needs the GPU to itself.
set -eu
. tests/gpu/lib/checks.sh

start limits run matrices/limits.yaml
finish
expect_status limits 1
expect_findings limits <<EOF
register_spill trigger -maxrregcount=32
register_spill trigger -G
EOF
expect_field limits cases.0.cells.1.verdict pass
expect_field limits cases.0.cells.2.signature 'limit spills'
expect_match limits cases.0.cells.2.detail 'bytes in mix_all\(unsigned int\*, int\)'
expect_field limits cases.0.cells.3.signature 'limit time'
expect_match limits cases.0.cells.3.detail 'x \([0-9.]+ to [0-9.]+\) the baseline'
grep -E '^(cases\.0\.cells\.[0-9]+\.(flags|detail|reason|metrics\.)|stats\.)' \
    "$RESULTS/limits/fields" | sed 's/^/# /'

cat >"$RESULTS/unchanged.yaml" <<EOF
flags: -arch=sm_native
axes: {device: ["", -lineinfo]}
metrics: {kernel_ms: "kernel: ([0-9.]+) ms"}
limits: [spills <= 0, time <= 2x, kernel_ms <= 1.2x]
cases: ["$ROOT/reproducers/register_spill.cu"]
EOF
statuses='' changes=''
for night in 1 2 3 4 5 6 7 8 9 10; do
    start unchanged run "$RESULTS/unchanged.yaml" --against latest
    finish
    cp "$RESULTS/unchanged/answer.json" "$RESULTS/unchanged/night-$night.json"
    statuses="$statuses$(cat "$RESULTS/unchanged/status") $(field unchanged cases.0.cells.1.verdict),"
    changes="$changes$(grep '^diff\.metrics\.' "$RESULTS/unchanged/fields" || true)"
    echo "# night $night: $(field unchanged stats.runs) runs," \
        "$(field unchanged cases.0.cells.1.metrics.time) s," \
        "$(field unchanged cases.0.cells.1.metrics.kernel_ms) ms"
done
expect_equal "ten sweeps of an unchanged program pass" "$statuses" \
    "0 pass,0 pass,0 pass,0 pass,0 pass,0 pass,0 pass,0 pass,0 pass,0 pass,"
expect_equal "none of them reports a number that changed" "$changes" ""
