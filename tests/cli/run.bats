#!/usr/bin/env bats
# `run`: cells, verdicts and findings.
# shellcheck disable=SC2016,SC2154

load helpers

# script_matrix [CASE_KEYS]: m.yaml, with the axes on standard input and one case that runs ./try.sh.
script_matrix() {
    { cat; echo "cases: [{name: try, script: ./try.sh, gpu: false${1:+, $1}}]"; } >m.yaml
}

# bats test_tags=no-sanitize
@test "a real sweep finds the host level, and its commands show both sides" {
    cp "$ROOT"/reproducers/{host_overflow.cu,check.h} .
    cat >m.yaml <<'END'
axes:
  build: ["", RelWithDebInfo]
  device: ["", -G -Xptxas -O2]
cases: [{sources: host_overflow.cu, name: overflow, gpu: false}]
END
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].cells[].verdict]' '["pass","invalid","fail","invalid"]'
    expect_findings "trigger -O2: exit 1"
    expect_json '.cases[0].findings[0] | [.confirmed, .ran]' '[true,true]'
    expect_json '[.complete, (.environment.nvcc | test("^[0-9]+[.][0-9]+[.][0-9]+$"))]' '[true,true]'

    cudabisect 0 report
    expect_in "$output" "affect only the host code"
    passes=$(sed -n 's/^ *passes  *//p' <<<"$output")
    fails=$(sed -n 's/^ *fails  *//p' <<<"$output")
    run -0 sh -c "$passes"
    run -1 sh -c "$fails"
}

@test "with no GPU a GPU case is built and skipped, and a failed build is still a finding" {
    printf '#ifdef BROKEN\n#error broken\n#endif\nint main() {}\n' >a.cu
    printf 'axes: {d: ["", -DFINE]}\ncases: [a.cu]\n' >m.yaml
    cudabisect 3 run m.yaml --json
    expect_json '[.cases[0].cells[] | [.verdict, (.reason | test("no GPU"))]]' \
        '[["skipped",true],["skipped",true]]'
    cudabisect 0 run m.yaml --json --build-only
    expect_json '[.build_only, .cases[0].cells[].verdict]' '[true,"pass","pass"]'

    printf 'axes: {d: ["", -DFINE -DBROKEN]}\ncases: [a.cu]\n' >m.yaml
    cudabisect 1 run m.yaml --json
    expect_findings "trigger -DBROKEN: compile error"
    expect_json '.cases[0].findings[0].ran' false
}

@test "cells that build the same bytes share a run, unless their environment differs" {
    printf '#include <cstdio>\nint main() { fputs("x", fopen("runs", "a")); }\n' >a.cu
    printf 'axes: {d: ["", -DA, -DB], e: ["", E=1]}\ncases: [{name: a, sources: a.cu, gpu: false}]\n' >m.yaml
    cudabisect 0 run m.yaml --json
    expect_json '[.stats.runs, ([.cases[0].cells[].runs] | unique)]' '[2,[1]]'
    [ "$(cat runs)" = xx ]
}

@test "a flag that nvcc refuses in every cell is bad input, with its place" {
    echo 'int main() {}' >a.cu
    printf 'axes: {o: ["", -O2]}\nflags: -lineinfoo\ncases: [a.cu]\n' >m.yaml
    cudabisect 2 run m.yaml
    expect_in "$stderr" "m.yaml:2:8: the baseline"
    expect_in "$stderr" "did you mean -lineinfo?"
}

@test "a sweep in which nothing fails runs each cell once, in matrix order" {
    write_script try.sh <<<'echo "$* $E" >>runs'
    script_matrix <<<'axes: {a: ["", -DA], b: {off: {}, on: {env: {E: 1}}}}'
    cudabisect 0 run m.yaml --json
    expect_json '[.cases[0].cells[].settings]' \
        '[{"a":"","b":"off"},{"a":"","b":"on"},{"a":"-DA","b":"off"},{"a":"-DA","b":"on"}]'
    [ "$(sort -u runs | wc -l) $(wc -l <runs)" = "4 4" ]
    cudabisect 0 run m.yaml --json --repeat 3
    expect_json '[.cases[0].cells[].runs]' '[3,3,3,3]'
}

@test "every minimal cure is found, mildest first, and no superset" {
    write_script try.sh <<<'has "-Xptxas -O1" || has "-Xptxas -O0" || has -G'
    script_matrix <<<'axes: {d: ["", -G], p: ["", -Xptxas -O0, -Xptxas -O1, -Xptxas -O2], x: ["", -DX]}'
    cudabisect 1 run m.yaml --json
    expect_findings "cure -Xptxas -O1: exit 1; cure -Xptxas -O0: exit 1; cure -G: exit 1"
    expect_json '.cases[0].findings[2].because' '["-Xptxas -O0"]'
}

@test "findings go below presets, and below fast math" {
    write_script try.sh <<'END'
if has -DNDEBUG && has -g; then exit 5; fi
! has -use_fast_math && ! has -ftz=true
END
    script_matrix <<<'axes: {b: ["", Debug, Release, RelWithDebInfo], m: ["", --use_fast_math]}'
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].findings[] | [(.flags | sort), .because, .signature]] | sort' \
        '[[["-DNDEBUG","-g"],[],"exit 5"],[["-use_fast_math"],["-ftz=true"],"exit 1"]]'
}

@test "flags that fail alone in one way, and together in another" {
    write_script try.sh <<<'has -DA && has -DB && exit 2; ! has -DA && ! has -DB'
    script_matrix <<<'axes: {a: ["", -DA], b: ["", -DB]}'
    cudabisect 1 run m.yaml --json
    expect_findings "trigger -DA: exit 1; trigger -DB: exit 1; trigger -DA -DB: exit 2"
}

@test "when every cell fails alike, no flag is blamed" {
    write_script try.sh <<<'echo "CUDA error: invalid device function"'
    script_matrix <<<'axes: {o: ["", -O2, -G]}'
    cudabisect 1 run m.yaml
    expect_in "$output" "fails in all 3 cells (cudaErrorInvalidDeviceFunction): no flag here matters"
}

@test "a search never enters an excluded combination" {
    write_script try.sh <<<'echo "$*" >>runs; ! has -DC'
    script_matrix <<'END'
axes: {a: ["", -DA], b: ["", -DB], c: ["", -DC]}
exclude: [{a: "", c: -DC}]
END
    cudabisect 1 run m.yaml --json
    run -1 grep -E '^(-DB )?-DC$' runs
    cudabisect 0 report --json
    expect_findings "trigger -DA -DC: exit 1"
}

@test "a baseline that passed by luck blames no trigger" {
    write_script try.sh <<'END'
has -G && exit 0
echo >>runs
[ $(($(wc -l <runs) % 3)) -ne 0 ]
END
    script_matrix <<<'axes: {a: ["", -DA, -DB, -DC], g: ["", -G]}'
    cudabisect 1 run m.yaml --json
    expect_json '.cases[0].baseline.verdict' '"flaky"'
    expect_findings "cure -G: exit 1"
}

@test "a cover of a million cells finds a failing pair" {
    write_script try.sh <<<'! { has -DA3=2 && has -DA8=3; }'
    for i in 0 1 2 3 4 5 6 7 8 9; do
        echo "  a$i: ['', -DA$i=1, -DA$i=2, -DA$i=3]"
    done | sed '1i axes:' | script_matrix
    cudabisect 2 run m.yaml
    expect_in "$stderr" "--cover 2"
    cudabisect 1 run m.yaml --cover 2 --json
    expect_json '.cases[0].cells | length <= 40' true
    expect_findings "trigger -DA3=2 -DA8=3: exit 1"
}

@test "expectations decide the verdict" {
    write_script try.sh <<'END'
has -DSKIP && exit 125
has -DCRASH && kill -SEGV $$
has -DNAMED && echo cudaErrorIllegalAddress
has -DABSENT && echo "no CUDA-capable device is detected"
has -DIMAGE && echo cudaErrorNoKernelImageForDevice
has -DQUIET || echo PASS
END
    axes='axes: {d: ["", -DSKIP, -DCRASH, -DNAMED, -DABSENT, -DIMAGE, -DQUIET]}'
    script_matrix 'expect: {stdout: "^PASS$"}' <<<"$axes"
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].cells[] | .signature // .verdict]' \
        '["pass","skipped","SIGSEGV","cudaErrorIllegalAddress","skipped","skipped","output differs"]'
    script_matrix 'expect: {cuda_errors: ignore}' <<<'axes: {d: ["", -DNAMED]}'
    cudabisect 0 run m.yaml
}

@test "a script that cannot start is bad input" {
    script_matrix <<<'axes: {d: ["", -DA]}'
    cudabisect 2 run m.yaml
    expect_in "$stderr" "cannot run './try.sh' (exit 127)"
    write_script try.sh <<<'if true; then'
    cudabisect 2 run m.yaml
    expect_in "$stderr" "yntax error"
}

@test "runs of a case that is not parallel never overlap" {
    write_script try.sh <<<'mkdir busy || exit 9; sleep 0.02; rmdir busy'
    script_matrix <<<'axes: {a: ["", -DA, -DB], b: ["", -DC, -DD]}'
    cudabisect 0 run m.yaml -j8
}

@test "a failure that goes away when the program runs alone is no flag's" {
    # The runs with -DA and -DB wait for each other, so one of them reads the other's file.
    write_script try.sh <<'END'
has -DBAD && exit 1
has -DA || has -DB || exit 0
echo $$ >scratch
echo >>arrived
until [ "$(wc -l <arrived)" -ge 2 ]; do sleep 0.01; done
[ "$(cat scratch)" = $$ ]
END
    script_matrix 'parallel: true' <<<'axes: {d: ["", -DA, -DB, -DBAD]}'
    cudabisect 1 run m.yaml -j4 --json
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass","pass","fail"]'
    expect_findings "trigger -DBAD: exit 1"
    cudabisect 0 report
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" "failed (exit 1) while another program ran"

    rm arrived
    echo 'cases: [{name: a, script: ./try.sh -DA, gpu: false}, {name: b, script: ./try.sh -DB, gpu: false}]' >m.yaml
    cudabisect 0 run m.yaml -j4
}

@test "a failure that comes and goes alone as well is counted" {
    write_script try.sh <<'END'
has -DA || has -DB || exit 0
echo >>"runs$1"
until [ -e runs-DA ] && [ -e runs-DB ]; do sleep 0.01; done
has -DB || [ $(($(wc -l <runs-DA) % 3)) -ne 1 ]
END
    script_matrix 'parallel: true' <<<'axes: {d: ["", -DA, -DB]}'
    cudabisect 1 run m.yaml -j4 --json
    expect_findings "trigger -DA: exit 1"
}

@test "a program may print its own path, though each build has another" {
    printf '#include <cstdio>\nint main(int, char **argv) { printf("[%%s] %%d\\n", argv[0], N); }\n' >a.cpp
    cudabisect 0 bisect a.cpp --host-only --compare --good -DN=1 --bad '-DN=2 -DX' --json
    expect_findings "trigger -DN=2: output differs"
    [[ $stderr != *DISAGREE* ]]
}

@test "a program that prints when it was built blames neither a flag nor the cache" {
    printf '#include <cstdio>\nint main() { puts("built at " __TIME__); }\n' >a.cpp
    cudabisect 3 bisect a.cpp --host-only --compare --bad -DX
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" "between two builds of the same flags"
    [[ $output$stderr != *DISAGREE* && $output != *Triggered* ]]

    printf 'axes: {d: ["", -DA]}\ncases: [{sources: a.cu, gpu: false, compare: true}]\n' >m.yaml
    cp a.cpp a.cu
    cudabisect 1 run m.yaml --json
    expect_json '.cases[0] | [.findings, [.cells[].verdict]]' '[[],["flaky","skipped"]]'
}

@test "output is compared with the baseline's, within the tolerance" {
    write_script try.sh <<'END'
echo "elapsed $$"
if has -DNEAR; then echo "sum 1.0000001"; elif has -DFAR; then echo "sum 1.1"; else echo "sum 1"; fi
END
    script_matrix 'compare: {rel: 1e-6, ignore: "^elapsed"}' <<<'axes: {d: ["", -DNEAR, -DFAR]}'
    cudabisect 1 run m.yaml --json
    expect_findings "trigger -DFAR: output differs"
    cudabisect 0 report
    expect_in "$output" 'line 2 is "sum 1.1" where the baseline has "sum 1"'

    script_matrix 'compare: true' <<<'axes: {d: ["", -DFAR]}'
    cudabisect 1 run m.yaml --json
    expect_findings ""
    cudabisect 0 report
    expect_in "$output" "differs from itself"
}

@test "with no output from the baseline, nothing passes the comparison" {
    write_script try.sh <<<'has -DA || exit 125'
    script_matrix 'compare: true' <<<'axes: {d: ["", -DA]}'
    cudabisect 3 run m.yaml --json
    expect_json '[.cases[0].cells[].verdict]' '["skipped","skipped"]'
}

@test "--against latest passes over a run of other cases" {
    write_script try.sh <<<'[ ! -e broken ]'
    echo 'cases: [{name: a, script: "true", gpu: false}, {name: b, script: ./try.sh, gpu: false}]' >m.yaml
    cudabisect 0 run m.yaml
    cudabisect 0 run m.yaml --case a
    touch broken
    cudabisect 1 run m.yaml --against latest --json
    expect_json '[.diff.broken[].case]' '["b"]'
}

@test "plan lists cells and commands, and neither builds nor stores" {
    echo 'not a program' >a.cu
    printf 'flags: -O1\naxes: {o: ["", Release]}\ncases: [a.cu]\n' >m.yaml
    cudabisect 0 plan m.yaml --json
    expect_json '[.cases[0].cells[] | [.command, has("verdict")]]' \
        '[["nvcc -O1 a.cu",false],["nvcc -O3 -DNDEBUG a.cu",false]]'
    [ ! -e out ]
}

@test "misuse is named" {
    cudabisect 2 sweep
    expect_in "$stderr" "'sweep' is not a command"
    cudabisect 2 run
    cudabisect 2 run m.yaml -j 0
    expect_in "$stderr" "-j takes a whole number"
    write_script try.sh </dev/null
    script_matrix </dev/null
    cudabisect 2 run m.yaml --shard 3/2
    cudabisect 2 run m.yaml --cover 3
    cudabisect 2 run m.yaml --case nobody
    cudabisect 2 run m.yaml --nvcc /no/such/nvcc
    [ ! -e out/runs ]
}

@test "--build-only skips a script in a sweep, and refuses a search that could build nothing" {
    printf 'axes: {d: ["", -DA]}\ncases: [{name: s, script: touch ran}]\n' >m.yaml
    cudabisect 3 run m.yaml --build-only --json
    expect_json '[.cases[0].cells[] | [.verdict, .reason]] | unique' \
        '[["skipped","the case cannot be built without being run"]]'
    local command
    for command in bisect ladder explain cell; do
        cudabisect 2 "$command" --build-only -- touch ran
        expect_in "$stderr" "--build-only: this command compiles only as it runs"
        [ -z "$output" ]
    done
    cudabisect 2 ladder m.yaml --build-only
    expect_in "$stderr" "--build-only: this script compiles only as it runs"
    [ ! -e ran ]
}
