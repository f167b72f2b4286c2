# A sweep of script cases, for tests that run it in pieces and hold the result against a plain run.
# shellcheck shell=bash

# Writes m.yaml: 3 cases of 12 cells, with a joint trigger, a second failure, cures and a control.
# Each run of the case `joint` adds its flags to ./calls; while ./hold exists, those with -DC
# put their process id in ./held and wait.
write_sweep() {
    write_script joint.sh <<'END'
echo "$*" >>calls
if has -DC && [ -e hold ]; then
    echo $$ >held
    tries=0
    while [ -e hold ] && [ $((tries += 1)) -lt 1200 ]; do sleep 0.05; done
fi
if has -DA && has "-Xptxas -O1"; then exit 1; fi
if has -DC; then exit 4; fi
END
    write_script cured.sh <<<'has -DB || has "-Xptxas -O1"'
    write_script fine.sh <<<'exit 0'
    cat >m.yaml <<'END'
axes:
  macro: ["", -DA -DIDLE, -DB, -DC]
  ptxas: ["", -Xptxas -O2, -Xptxas -O1]
cases:
  - {name: joint, script: ./joint.sh, gpu: false}
  - {name: cured, script: ./cured.sh, gpu: false}
  - {name: fine, script: ./fine.sh, gpu: false}
END
}

# What must not depend on how the sweep was run: all but counts of runs, and times.
ANSWERS='[.complete, (.cases[] | {name, baseline, suspects,
    findings: [.findings[] | {kind, flags, without, because, signature, confirmed}],
    cells: [.cells[] | {settings, flags, verdict, signature}]})]'

# Runs the sweep plainly, in a folder of its own, and keeps its answers for the tests of this file.
record_plain_run() (
    export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache CUDA_VISIBLE_DEVICES=
    cd "$BATS_FILE_TMPDIR" || return
    write_sweep
    "$CUDABISECT" run m.yaml --json --quiet | jq "$ANSWERS" >answers
    [ "$(jq -c '[.[1:][] | [.findings[].flags | sort] | sort]' answers)" = \
        '[[["-DA","-Xptxas -O1"],["-DC"]],[["-DB"],["-Xptxas -O1"]],[]]' ]
)

expect_plain_answers() {
    jq "$ANSWERS" <<<"$output" | diff -u "$BATS_FILE_TMPDIR/answers" -
}

# start_tool ARG...: runs the program in the background, with its id in $tool.
start_tool() {
    "$CUDABISECT" "$@" >tool.out 2>tool.err 3>&- &
    tool=$!
}

# await_tool STATUS: the program that was started must end with STATUS. Sets $output and $stderr.
await_tool() {
    local got=0
    wait "$tool" || got=$?
    tool=
    output=$(cat tool.out) stderr=$(cat tool.err)
    [ "$got" -eq "$1" ] && return
    printf 'exit %s, not %s\n%s\n%s\n' "$got" "$1" "$output" "$stderr"
    return 1
}

# For teardown(), after a test that failed halfway.
stop_tool() {
    [ -z "${tool-}" ] || kill -KILL "$tool" || true
}
