# shellcheck shell=sh
# What the GPU tests share. A test starts all its commands, waits, and then checks their answers:
#
#     . tests/gpu/lib/checks.sh
#     start denormal explain reproducers/denormal.cu --flags -arch=sm_90
#     finish
#     expect_status denormal 0
#     expect_field denormal cases.0.explanation.class numerics
#
# tests/gpu/run starts it in the checkout, with $CUDABISECT, $ROOT and its own folder $RESULTS. A
# command called NAME leaves its runs, its answer.json and its log in $RESULTS/NAME.
#
# Descriptor 9 is a pipe that all the tests share. It holds a line for each command that may start.

# shellcheck source=tests/gpu/lib/json.sh
. "$ROOT/tests/gpu/lib/json.sh"

started_jobs=
trap 'kill $started_jobs 2>/dev/null; wait; exit 1' INT TERM

run_job() {
    folder=$RESULTS/$1 subcommand=$2 began=$(date +%s) status=0
    shift 2
    "$CUDABISECT" "$subcommand" --json --out "$folder" "$@" >"$folder/answer.json" 2>"$folder/log" 9>&- &
    trap 'kill $!; wait' TERM
    wait $! || status=$?
    echo "$status" >"$folder/status"
    fields <"$folder/answer.json" >"$folder/fields"
    echo "# $(($(date +%s) - began)) s, exit $status: cudabisect $subcommand $*" >&2
}

# start NAME COMMAND ARGS...: runs `cudabisect COMMAND --json ARGS...` in the background.
start() {
    mkdir -p "$RESULTS/$1"
    read -r _ <&9
    (
        trap 'echo >&9' EXIT
        run_job "$@"
    ) &
    started_jobs="$started_jobs $!"
}

finish() {
    wait
    started_jobs=
}

# skip DESCRIPTION REASON
skip() {
    echo "ok - $1 # skip $2"
}

# check DESCRIPTION COMMAND...
check() {
    description=$1
    shift
    if "$@"; then echo "ok - $description"; else echo "not ok - $description"; fi
}

# expect_equal DESCRIPTION GOT WANTED
expect_equal() {
    check "$1" [ "$2" = "$3" ]
    [ "$2" = "$3" ] || printf 'wanted:\n%s\ngot:\n%s\n' "$3" "$2" | sed 's/^/#   /'
}

# field NAME PATH: prints a value of the answer, such as cases.0.findings.0.flags.
field() {
    awk -F '\t' -v path="$2" '$1 == path { print $2 }' "$RESULTS/$1/fields"
}

# expect_status NAME STATUS
expect_status() {
    expect_equal "$1 exits with $2" "$(cat "$RESULTS/$1/status")" "$2"
    [ "$(cat "$RESULTS/$1/status")" = "$2" ] || tail -n 5 "$RESULTS/$1/log" | sed 's/^/#   /'
}

# expect_field NAME PATH VALUE
expect_field() {
    expect_equal "$1 has $2 = $3" "$(field "$1" "$2")" "$3"
}

# expect_match NAME PATH REGEX
expect_match() {
    if field "$1" "$2" | grep -qE -e "$3"; then
        echo "ok - $1 has $2 like $3"
    else
        expect_equal "$1 has $2 like $3" "$(field "$1" "$2")" "text that matches $3"
    fi
}

# expect_few_runs NAME [MORE]: replays have left `explain` at most 12 runs of the whole program, and
# MORE, as the two whose logs go into a bundle.
expect_few_runs() {
    allowed=$((12 + ${2:-0}))
    expect_field "$1" cases.0.findings.0.basis replays
    check "$1 takes $(field "$1" stats.runs) runs, of $allowed allowed" \
        [ "$(field "$1" stats.runs)" -le $allowed ]
}

# expect_findings NAME <LINES: it found these, in the form of findings(), and nothing else. A line
# with no "because" matches a finding with any.
expect_findings() {
    wanted=$(sort)
    expect_equal "$1 has just the known findings" "$(findings_like "$1" "$wanted")" "$wanted"
}

# expect_among_findings NAME <LINES: it found these, and may have found more.
expect_among_findings() {
    wanted=$(sort)
    expect_equal "$1 has the known findings" \
        "$(findings_like "$1" "$wanted" | grep -Fx -e "$wanted")" "$wanted"
}

findings_like() {
    findings <"$RESULTS/$1/fields" | WANTED=$2 awk '
        !index("\n" ENVIRON["WANTED"] "\n", "\n" $0 "\n") && !/unconfirmed$/ { sub(/ because .*/, "") }
        { print }' | sort
}

# expect_verdicts NAME: each of its cells that verdicts.tsv knows, and that is not flaky, agrees.
expect_verdicts() {
    expect_equal "$1 agrees with the known verdicts" \
        "$(cells <"$RESULTS/$1/fields" | awk -F '\t' -f "$ROOT/tests/gpu/lib/verdicts.awk" \
            "$ROOT/tests/gpu/verdicts.tsv" -)" ""
}
