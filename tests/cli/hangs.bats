#!/usr/bin/env bats
# A search waits for a set that hangs only if its answer depends on it.
# shellcheck disable=SC2154

load helpers

# It fails with -DB and hangs with -DHANG. It notes each try in `started`.
write_hanging_script() {
    write_script try.sh <<'EOF'
echo "$*" >>"$BATS_TEST_TMPDIR/started"
if has -DHANG; then sleep 600; fi
! has -DB
EOF
}

# It fails with -DSLOW, and is slow about it until it has once been waited for.
write_slow_script() {
    write_script try.sh <<'EOF'
has -DSLOW || exit 0
[ -e "$BATS_TEST_TMPDIR/waited" ] || sleep 6
touch "$BATS_TEST_TMPDIR/waited"
exit 1
EOF
}

# write_matrix VALUE...: one axis, whose baseline has no flags.
write_matrix() {
    {
        printf 'cases: [{name: c, script: ./try.sh, gpu: false}]\naxes:\n  a:\n    - ""\n'
        printf '    - %s\n' "$@"
    } >m.yaml
}

@test "a set that hangs is listed as not waited for, where there is an answer without it" {
    write_hanging_script
    write_matrix -DHANG -DB
    cudabisect 0 bisect m.yaml --timeout 500 --json
    expect_findings 'trigger -DB: exit 1'
    expect_in "$(jq -r '.cases[0].notes[]' <<<"$output")" 'Not waited for: -DHANG. It ran far longer'
    [ "$(grep -cx -e -DHANG "$BATS_TEST_TMPDIR/started")" -eq 1 ]

    cudabisect 0 report latest
    expect_in "$output" 'Not waited for: -DHANG.'
}

@test "a slow set gets the full limit where there is no answer without it" {
    write_slow_script
    write_matrix -DA -DSLOW
    cudabisect 0 bisect m.yaml --timeout 500 --json
    expect_findings 'trigger -DSLOW: exit 1'
    [[ $output != *'Not waited for'* ]]
}

@test "a sweep, and an end that the user called bad, are always waited for" {
    write_slow_script
    write_matrix -DB -DSLOW
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass","fail"]'

    rm "$BATS_TEST_TMPDIR/waited"
    cudabisect 0 bisect --host-only --script ./try.sh --bad '-DA -DSLOW' --json
    expect_findings 'trigger -DSLOW: exit 1'
}

@test "a set that was not waited for stays so when the search is resumed" {
    write_script try.sh <<'EOF'
cd "$BATS_TEST_TMPDIR"
echo "$*" >>started
if has -DHANG || { has -DB && [ -z "${GO-}" ]; }; then sleep 600; fi
! has -DB
EOF
    write_matrix -DHANG -DB
    "$CUDABISECT" bisect m.yaml --timeout 500 -j1 >/dev/null 2>&1 3>&- &
    await grep -qs '"put_aside":true' out/latest/journal.jsonl out/runs/*/journal.jsonl
    kill -TERM $!
    wait $! || true

    GO=1 cudabisect 0 bisect m.yaml --timeout 500 -j1 --resume --json
    expect_findings 'trigger -DB: exit 1'
    expect_in "$output" 'Not waited for: -DHANG.'
}

@test "a part of the cure that hangs is not waited for, with no --timeout" {
    write_script try.sh <<'EOF'
echo "$*" >>"$BATS_TEST_TMPDIR/started"
if has -lineinfo; then sleep 600; fi
has -G
EOF
    cudabisect 0 bisect --host-only --script ./try.sh --json
    expect_in "$(jq -c '[.cases[0].findings[].flags]' <<<"$output")" '["-G"]'
    expect_in "$output" 'Not waited for: -lineinfo.'
    [ "$(grep -c -e -lineinfo "$BATS_TEST_TMPDIR/started")" -eq 1 ]
    run -1 grep '"signature":"timeout"' out/latest/journal.jsonl
}

# With -DB, ./mpirun announces an abort as Open MPI 4 does. By turns it then hangs, crashes, or ends
# as it should. With `slow`, it waits for a rank that takes long to end.
write_open_mpi() {
    write_script mpirun <<'EOF'
has -DB || exit 0
printf 'MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\nwith errorcode 3.\n' >&2
if has slow; then sleep 4; exit 5; fi
echo >>aborts
case $(wc -l <aborts) in
1) kill -STOP $$ ;;
2) echo '[n:1] [ 5] libopen-rte.so.40(orte_finalize+0x5d)[0x7f]' >&2; kill -SEGV $$ ;;
esac
exit 3
EOF
}

@test "an mpirun that hangs or crashes after an abort counts with the abort's status" {
    write_open_mpi
    cudabisect 0 bisect --json --host-only --script ./mpirun --bad -DB --timeout 60
    expect_findings "trigger -DB: exit 3"
    expect_json '.cases[0].findings[0].failing | .runs == .failures' true
    expect_json '[.stats.seconds < 30, (tostring | test("SIGSEGV|SIGKILL"))]' '[true,false]'
}

@test "a script goes on after its mpirun has hung, and one whose ranks still run is left alone" {
    write_open_mpi
    cudabisect 3 bisect --json --host-only --script './mpirun -DB; ./mpirun -DB slow' --bad -DX \
        --timeout 60 --max-runs 1
    expect_json '.cases[0].cells[0].signature' '"exit 5"'
}
