#!/usr/bin/env bats
# NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS, from which nvcc takes flags of its own accord.
# shellcheck disable=SC2016,SC2154

load helpers

# Fails if it is optimised, and does not build without KEPT.
setup() {
    enter_sandbox
    printf 'int main() {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\nreturn sizeof KEPT != 4;\n}\n' >a.cpp
}

kept='-DKEPT="a b"'

@test "an option wins over an inherited flag, in every kind of case, and other flags stay" {
    echo '{axes: {level: [-O0, -O2]}, cases: [{sources: a.cpp, gpu: false},
        {name: script, gpu: false, script: "nvcc \"$@\" a.cpp -o $TMPDIR/a && $TMPDIR/a"},
        {name: project, gpu: false, build: nvcc a.cpp, run: ./a.out}]}' >m.yaml
    for setting in "NVCC_APPEND_FLAGS=-O0 $kept" "NVCC_PREPEND_FLAGS=$kept -Xcompiler -O2"; do
        export "${setting?}"
        cudabisect 1 run m.yaml --json
        expect_json '[.cases[] | [.cells[].verdict]] | unique' '[["pass","fail"]]'
        unset "${setting%%=*}"
    done
}

@test "the commands of a report and a bundle give the builds that were judged" {
    export NVCC_APPEND_FLAGS="-O2 $kept"
    cudabisect 0 bisect a.cpp --host-only --good -O0
    sh -c "$(sed -n 's/^ *passes  //p' <<<"$output")"
    run -1 sh -c "$(sed -n 's/^ *fails   //p' <<<"$output")"

    run "$CUDABISECT" explain a.cpp --host-only --good -O0 --bundle bundle
    [ "$(bundle/repro.sh | sed -n 's/^exit status //p' | paste -s)" = $'0\t1' ]
}

@test "a pasted command ends as it does by hand, and the flags of its variables are suspects" {
    cudabisect 0 bisect --host-only --json -- NVCC_APPEND_FLAGS="-O2 $kept" nvcc -O0 a.cpp
    expect_findings "trigger -O2: exit 1"
    NVCC_APPEND_FLAGS=-O2 cudabisect 0 bisect --host-only --json -- nvcc "$kept" -O0 a.cpp
    expect_findings "trigger -O2: exit 1"
    NVCC_APPEND_FLAGS=-O0 cudabisect 1 bisect --host-only -- nvcc "$kept" -O2 a.cpp
    cudabisect 0 bisect --host-only --good -O0 -- NVCC_APPEND_FLAGS=-O2 nvcc "$kept" a.cpp '&&' \
        NVCC_APPEND_FLAGS=-O2 ./a.out
}

@test "a comparison names such a variable if its flags have changed, and only then" {
    echo '{axes: {m: [""]}, cases: [{name: s, script: "true", gpu: false}]}' >m.yaml
    NVCC_PREPEND_FLAGS=-ccbin=/one/g++ cudabisect 0 run m.yaml
    NVCC_PREPEND_FLAGS=-ccbin=/other/g++ NVCC_APPEND_FLAGS=-DA cudabisect 0 run m.yaml --against latest
    expect_in "$output" "changed: NVCC_APPEND_FLAGS."

    jq -c 'if .type == "case" then .inputs_version = 1 | .inputs = [] else . end' out/latest/journal.jsonl >older
    mv older out/latest/journal.jsonl
    for order in "previous latest" "latest previous"; do
        cudabisect 0 diff "${order% *}" "${order#* }"
        [[ $output != *NVCC_* ]]
    done
}

@test "a run is not resumed once such a variable has changed" {
    echo '{axes: {m: ["", -DA]}, cases: [{name: s, script: "true", gpu: false}]}' >m.yaml
    cudabisect 0 run m.yaml
    leave_unfinished
    NVCC_APPEND_FLAGS=-DB cudabisect 2 run m.yaml --resume
    expect_in "$stderr" "NVCC_APPEND_FLAGS, of case 's', has changed"
    cudabisect 0 run m.yaml --resume
}
