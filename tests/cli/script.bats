#!/usr/bin/env bats
# How a script gets its flags, and the control that keeps a broken test from blaming them.
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    write_script t.sh <<<'if has -DBAD; then echo WRONG; exit 1; fi; echo PASS'
}

# search STATUS SCRIPT
search() {
    cudabisect "$1" bisect --host-only --json --script "$2" --bad '-lineinfo -DBAD -DFINE'
}

@test "the flags reach the test once, however the script ends" {
    local script
    for script in './t.sh "$@" | grep -q PASS' $'./t.sh "$@" >$TMPDIR/o\ngrep -q PASS $TMPDIR/o' \
        $'if ./t.sh "$@"; then exit 0; else exit 1\nfi' './t.sh # the test' $'./t.sh;\n' \
        'try() { ./t.sh "$@"; }; try' 'echo "$@" >>log; ./t.sh'; do
        search 0 "$script"
        expect_findings "trigger -DBAD: exit 1"
    done
    run -1 sh -c "$(jq -r '.cases[0].cells[] | select(.flags == ["-DBAD"]) | .command' <<<"$output")"
}

@test "a script that the flags cannot reach is refused with the cause" {
    search 2 'if ./t.sh; then exit 0; else exit 1; fi'
    expect_in "$stderr" "ends in 'fi', which cannot take the flags"
    search 2 './t.sh | grep -q PASS'
    expect_in "$stderr" "ends in 'grep -q PASS'"
    search 2 './t.sh "$@" &'
    expect_in "$stderr" "ends in '&'"
    search 3 './t.sh || exit 1'
    expect_in "$output" "the flags reached nothing"
}

@test "a script needs no arguments where only the environment is varied" {
    cudabisect 0 bisect --host-only --json --script 'if [ "$E" ]; then exit 1; fi' --bad E=1
    expect_findings "trigger E=1: exit 1"
}

@test "a syntax error is bad input, and nothing is run" {
    search 2 $'touch ran\nif ./t.sh "$@"; then'
    expect_in "$stderr" "the script has a syntax error"
    echo 'cases: [{name: a, script: touch ran, gpu: false}, {name: b, script: ./t.sh &&}]' >m.yaml
    cudabisect 2 run m.yaml
    expect_in "$stderr" "case 'b': the script has a syntax error"
    [ ! -e ran ]
}

@test "a test that any option flips is at fault, in every command" {
    local body command
    for body in '[ $# -eq 0 ]' '[ $# -ne 0 ]'; do
        write_script t.sh <<<"$body"
        for command in bisect ladder explain; do
            cudabisect 3 "$command" --host-only --json --script ./t.sh
            expect_json '.cases[0] | [.findings, .suspects]' '[[],[]]'
            expect_in "$output" "the test is at fault"
        done
    done
}

@test "a sweep whose test is at fault is unjudged, and breaks no night" {
    echo '{axes: {m: ["", -DA, -DB]}, cases: [{name: one, script: ./t.sh, gpu: false}]}' >m.yaml
    cudabisect 0 run m.yaml
    write_script t.sh <<<'[ $# -eq 0 ]'
    cudabisect 3 run m.yaml --against latest
    cudabisect 3 run m.yaml
    expect_in "$output" "the test is at fault"
}

@test "a program that fails once it has left a file behind blames no flag" {
    printf '#include <stdio.h>\nint main() { return !fopen("lock", "wx"); }\n' >a.cpp
    cudabisect 1 bisect a.cpp --host-only --json --bad -O2
    expect_findings ""
}

@test "the control guards a case of sources too" {
    printf '#if defined A || defined CUDABISECT_CONTROL\n#error no\n#endif\n' >a.cpp
    cudabisect 3 bisect --json -- nvcc -c -DA a.cpp
    expect_findings ""
    expect_in "$output" "the test is at fault, since it fails (compile error)"
}

@test "the control costs one run, and is no cell" {
    search 0 'echo "$*" >>log; ./t.sh'
    [ "$(grep -c CUDABISECT_CONTROL log)" -eq 1 ]
    [[ $output != *CUDABISECT_CONTROL* ]]
}

@test "a test that breaks on a second word is at fault" {
    printf 'test:\n\t@true $(FLAGS)\n' >Makefile
    local script
    for script in 'make FLAGS="$@"' 'f() { [ $# -le 1 ]; }; f' '[ $# -le 2 ]'; do
        search 3 "$script"
        expect_findings ""
        expect_in "$output" "the test is at fault"
    done
    for script in 'make FLAGS="$@"' 'for word do [ "${word#-X}" = "$word" ] || exit 1; done'; do
        cudabisect 3 ladder --host-only --script "$script"
        expect_in "$output" "the test is at fault"
    done
}

@test "a script that would lose flags, or give them to its program, is refused" {
    search 2 "bash -c './t.sh \"\$@\"'"
    expect_in "$stderr" "would lose the first flag"
    search 0 "bash -c './t.sh \"\$@\"' bash \"\$@\""
    expect_findings "trigger -DBAD: exit 1"
    echo 'int main() {}' >a.cpp
    search 2 '$NVCC a.cpp -o $TMPDIR/a && $TMPDIR/a'
    expect_in "$stderr" "calls nvcc without the flags"
}

@test "flags that a function or another shell does not use reached nothing" {
    local script
    for script in 'f() { ./t.sh -DBAD; }; f' "sh -c './t.sh'"; do
        search 3 "$script"
        expect_in "$output" "the flags reached nothing"
    done
}
