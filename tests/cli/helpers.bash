# What the command-line tests share. Each test starts in an empty folder of its own, with a private
# cache and no GPU in sight. A file with a setup() of its own calls enter_sandbox first.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
CUDABISECT=${CUDABISECT:-$ROOT/out/bin/cudabisect}

enter_sandbox() {
    export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache TMPDIR=$BATS_TEST_TMPDIR/tmp
    export CUDA_VISIBLE_DEVICES=
    mkdir -p "$BATS_TEST_TMPDIR/work" "$TMPDIR"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    enter_sandbox
}

# cudabisect STATUS ARG...: runs the program, which must exit with STATUS. Sets $output and $stderr.
# shellcheck disable=SC2154
cudabisect() {
    local want=$1
    shift
    run --separate-stderr "$CUDABISECT" "$@"
    [ "$status" -eq "$want" ] && return
    printf 'exit %s, not %s\n%s\n%s\n' "$status" "$want" "$output" "$stderr"
    return 1
}

# expect_json FILTER VALUE: jq's compact result for $output is VALUE.
expect_json() {
    local got
    got=$(jq -c "$1" <<<"$output")
    [ "$got" = "$2" ] && return
    printf '%s\n  is   %s\n  want %s\n' "$1" "$got" "$2"
    return 1
}

# expect_in TEXT PART
expect_in() {
    [[ $1 == *"$2"* ]] && return
    printf 'no "%s" in:\n%s\n' "$2" "$1"
    return 1
}

# write_script FILE: a stand-in for a build and its run, whose body comes on standard input. In it,
# `has FLAG` tells whether the cell has that flag, as in `has "-Xptxas -O1"`.
write_script() {
    {
        cat <<'END'
#!/bin/sh
flags=" $* "
has() { case $flags in *" $1 "*) return 0 ;; *) return 1 ;; esac; }
END
        cat
    } >"$1"
    chmod +x "$1"
}

# A build may not write beside its project, so a test's build leaves its marks in $MARKS. The test
# file's teardown() removes it.
make_marks_folder() {
    MARKS=$(mktemp -d -p /var/tmp)
    export MARKS
}

# Makes the latest run look as if it had been killed just before its end.
leave_unfinished() {
    sed -i '$d' out/latest/journal.jsonl
}

# await COMMAND...: waits, for at most a minute, until the command succeeds.
await() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" && return
        sleep 0.05
    done
    echo "gave up waiting for: $*"
    return 1
}

# fake_gpus LIST: stands in for the driver, with GPUs such as "90 Fake A,80 Fake B". GPU N dies when
# $FAKE_GPU_STATE/dead-N is made. Programs get no CUDA from it: they must make no CUDA call.
fake_gpus() {
    local driver=$BATS_FILE_TMPDIR/driver
    mkdir -p "$driver"
    [ -e "$driver/libcuda.so.1" ] ||
        cc -shared -fPIC -o "$driver/libcuda.so.1" "$ROOT/tests/standins/libcuda.c"
    export LD_LIBRARY_PATH=$driver FAKE_GPUS=$1 FAKE_GPU_STATE=$BATS_TEST_TMPDIR
    unset CUDA_VISIBLE_DEVICES
}

# expect_findings LIST: the first case's findings, each as "KIND FLAGS[ without FLAGS]: SIGNATURE",
# in order and separated by "; ".
expect_findings() {
    expect_json '[.cases[0].findings[] | ([.kind] + .flags +
        (if .without == [] then [] else ["without"] + .without end) | join(" ")) + ": " + .signature]
        | join("; ")' "\"$1\""
}
