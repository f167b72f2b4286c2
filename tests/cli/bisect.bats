#!/usr/bin/env bats
# `bisect` and `ladder`. Awkward bugs are played by scripts; pasted commands meet the real nvcc.
# shellcheck disable=SC2016,SC2154

load helpers

# search STATUS COMMAND ARG...: on ./try.sh
search() {
    cudabisect "$1" "$2" --script ./try.sh --host-only --json "${@:3}"
}

# A script's line that fails on each Nth call.
every() {
    echo "echo >>calls; [ \$((\$(wc -l <calls) % $1)) -ne 0 ]"
}

@test "options that fail only together, beside a cause of their own" {
    write_script try.sh <<<'! has -DE && ! { has -DB && has -DG; }'
    search 0 bisect --bad '-DA -DB -DC -DD -DE -DF -DG -DH'
    expect_findings "trigger -DE: exit 1; trigger -DB -DG: exit 1"
}

@test "a flip that comes from removing an option" {
    write_script try.sh <<<'has -DSAFE'
    search 0 bisect --good '-DSAFE -DA' --bad '-DB'
    expect_findings "trigger without -DSAFE: exit 1"
}

@test "the answer names the flags of --good, where they are the baseline's" {
    write_script try.sh <<<'! has -DB'
    cudabisect 0 bisect --script ./try.sh --host-only --flags -DALWAYS --good -DA --bad -DB
    expect_in "$output" "script  passes with -DA. Triggered by -DB."
    cudabisect 0 report
    expect_in "$output" "script  passes with -DA. Triggered by -DB."
    cudabisect 0 bisect --script ./try.sh --host-only --flags -DALWAYS --bad -DB
    expect_in "$output" "script  passes as it is. Triggered by -DB."
    cudabisect 0 bisect --script ./try.sh --host-only --flags -DB --good without=-DB
    expect_in "$output" "script  fails as it is (exit 1)."
}

@test "one option in place of another, where neither or both cannot be judged" {
    write_script try.sh <<<'[ $# -eq 1 ] || exit 125; has -DX'
    search 0 bisect --good -DX --bad -DY
    expect_findings "trigger -DY without -DX: exit 1"
}

@test "the starting flags are never blamed" {
    write_script try.sh <<<'! has -O2'
    search 0 bisect --flags -O2 --good -O0 --bad -DA
    expect_findings "trigger without -O0: exit 1"
}

@test "an option that masks another does not hide it" {
    write_script try.sh <<<'has -DMASK && ! has -DUNMASK || ! has -DBUG'
    search 0 bisect --bad '-DMASK -DUNMASK -DBUG -DX'
    expect_findings "trigger -DBUG: exit 1"
}

@test "another failure on the way is a finding of its own" {
    write_script try.sh <<'END'
if has -DC && has -DD; then exit 3; fi
if has -DA; then kill -ABRT $$; fi
END
    search 0 bisect --bad '-DA -DB -DC -DD'
    expect_findings "trigger -DA: SIGABRT; trigger -DC -DD: exit 3"
}

@test "sets that cannot be judged are gone around, or leave suspects" {
    write_script try.sh <<<'has -DA && ! has -DD && exit 125; ! has -DC'
    search 0 bisect --bad '-DA -DB -DC -DD'
    expect_findings "trigger -DC: exit 1"

    write_script try.sh <<<'[ $# -eq 1 ] && exit 125; [ $# -eq 0 ]'
    search 3 bisect --bad '-DA -DB'
    expect_json '.cases[0] | [.findings, .suspects]' '[[],["-DA","-DB"]]'
}

@test "with only a good end, the cure within it" {
    write_script try.sh <<<'has "-Xptxas -O0"'
    search 0 bisect --good '-g -Xptxas=-O0,-v -lineinfo'
    expect_findings "cure -Xptxas -O0: exit 1"
}

@test "a bad end gets 30 runs before there is no flip" {
    write_script try.sh </dev/null
    search 1 bisect --bad -DA
    expect_json '[.cases[0].cells[] | select(.flags == ["-DA"]) | .runs]' '[30]'
}

@test "a flaky trigger is found, with its confidence" {
    write_script try.sh <<<"has -DC || exit 0; $(every 5)"
    search 0 bisect --bad '-DA -DB -DC -DD -DE'
    expect_findings "trigger -DC: exit 1"
    expect_json '.cases[0].findings[0].confidence | . > 0.999 and . < 1' true
}

@test "a failure that no flag touches blames none, however flaky" {
    write_script try.sh <<<"$(every 4)"
    search 1 bisect --bad '-DA -DB -DC'
    expect_findings ""
    search 1 bisect
    expect_findings ""
}

@test "a flag that only makes a failure rare is no cure" {
    write_script try.sh <<<"has -G || has -DA || exit 1; $(every 12)"
    search 1 bisect --good '-G -DA'
    expect_findings ""
}

@test "one bug that fails in many ways is one finding" {
    write_script try.sh <<<'has -DB || exit 0; echo >>calls; exit $(($(wc -l <calls) % 7 + 1))'
    search 0 bisect --bad '-DA -DB -DC'
    expect_json '[.cases[0].findings[].flags]' '[["-DB"]]'
}

@test "a failure that comes only after the time limit is still found" {
    write_script try.sh <<<'if has -DB; then sleep 0.55; exit 1; fi'
    search 0 bisect --bad '-DA -DB' --timeout 0.5
    expect_findings "trigger -DB: exit 1"
}

@test "a hang is a finding, and slowness is not" {
    write_script try.sh <<<'if has -DHANG; then sleep 60; fi'
    search 0 bisect --bad -DHANG --timeout 0.5
    expect_findings "trigger -DHANG: timeout"

    write_script try.sh <<<'if has -DSLOW; then sleep 1.1; fi'
    search 1 bisect --bad -DSLOW --timeout 1
    expect_in "$output" "slow, not hung"

    write_script try.sh <<<'has -DSLOW && sleep 1.1'
    search 3 bisect --good -DSLOW --timeout 1
    expect_json '.cases[0] | [.findings, .suspects]' '[[],["-DSLOW"]]'
}

@test "no kernel image is a failure at the user's bad end" {
    write_script try.sh <<<'if has -arch=sm_80; then echo cudaErrorNoKernelImageForDevice; fi'
    search 0 bisect --bad '-arch=sm_80 -O2'
    expect_findings "trigger -arch=sm_80: cudaErrorNoKernelImageForDevice"
}

@test "the catalogue lists every cure, the least invasive first" {
    write_script try.sh <<<'has -G || has -fmad=false || has "-Xptxas -O0" || [ "$CUDA_LAUNCH_BLOCKING" ]'
    search 0 bisect
    expect_json '[.cases[0].findings[].flags[]] | [sort, .[-1]]' \
        '[["-G","-Xptxas -O0","-fmad=false","CUDA_LAUNCH_BLOCKING=1"],"-G"]'
}

@test "the catalogue finds a pair when no flag acts alone" {
    write_script try.sh <<<'! { has -rdc=true && has -DNDEBUG; }'
    search 0 bisect
    expect_json '[.cases[0].findings[].flags | sort]' '[["-DNDEBUG","-rdc=true"]]'
}

@test "a matrix is searched without being swept, and toolkits need no order" {
    for name in old middle new; do
        mkdir "$name"
        printf '#!/bin/sh\nexec %s "$@"\n' "$(command -v nvcc)" >"$name/nvcc"
        chmod +x "$name/nvcc"
    done
    write_script try.sh <<<'case $NVCC in */middle/*) exit 1 ;; esac; ! { has -DA7=1 && has -DA11=2; }'
    {
        echo 'axes:'
        echo '  toolkit: [nvcc=old/nvcc, nvcc=middle/nvcc, nvcc=new/nvcc]'
        for i in $(seq 20); do echo "  a$i: ['', -DA$i=1, -DA$i=2]"; done
        echo 'cases: [{name: try, script: ./try.sh, gpu: false}]'
    } >m.yaml
    cudabisect 0 bisect m.yaml --json
    expect_json '[.cases[0].findings[].flags | sort] | sort' '[["-DA11=2","-DA7=1"],["nvcc=middle/nvcc"]]'
    expect_json '.cases[0].cells | length < 150' true
}

@test "--compare takes the good end as right" {
    write_script try.sh <<<'if has -fmad=false; then echo 0; else echo nan; fi'
    search 0 bisect --compare --good '-fmad=false -g'
    expect_findings "cure -fmad=false: output differs"
    write_script try.sh <<<'echo "took $$ ns, #$$"'
    search 3 bisect --compare --bad -O2
}

@test "a pasted command keeps what it needs to build, and blames the rest" {
    mkdir include
    echo '#define LIMIT SIZE' >include/limit.h
    cat >a.cpp <<'END'
#include "limit.h"
int main() {
#ifdef NDEBUG
    return LIMIT;
#endif
}
END
    cudabisect 0 bisect --host-only --json -- nvcc -Iinclude -DSIZE=7 -DNDEBUG a.cpp -o app -lm
    expect_findings "trigger -DNDEBUG: exit 7"
    [ ! -e app ]
    expect_json '[.cases[0].cells[].signature] | unique' '[null,"exit 7"]'
    expect_in "$output" "kept in every build: -Iinclude -DSIZE=7 -lm."
    cudabisect 0 report
    expect_in "$output" "passes without the command's optional flags. Triggered by -DNDEBUG."
}

@test "a pasted command keeps what it needs to run, and each of its failures is found" {
    cat >a.cpp <<'END'
#include <stdlib.h>
int main() { return !getenv("CONFIG") ? 1 : getenv("A") ? 2 : getenv("B") ? 3 : 0; }
END
    cudabisect 0 bisect --host-only --json -- A=1 CONFIG=1 B=1 nvcc a.cpp
    expect_findings "trigger A=1: exit 2; trigger B=1: exit 3"
    cudabisect 1 bisect --host-only --json -- CONFIG=1 nvcc a.cpp
    expect_json '.cases[0].baseline.verdict' '"pass"'
}

@test "a pasted command that only compiles is judged by that" {
    printf '#ifdef B\n#error no\n#endif\n' >a.cpp
    cudabisect 0 bisect --json -- 'nvcc -c -DA -DB a.cpp'
    expect_findings "trigger -DB: compile error"

    printf '#if defined B || !defined A\n#error no\n#endif\n' >a.cpp
    cudabisect 0 bisect --json -- nvcc -c -DA -DB a.cpp
    expect_findings "cure without -DB: compile error"
}

@test "a pasted command that fails without its options gets a cure from the catalogue" {
    printf 'int main() {\n#ifndef NDEBUG\nreturn 1;\n#endif\n}\n' >a.cpp
    cudabisect 0 bisect --host-only --json -- nvcc -DA a.cpp
    expect_findings "cure -DNDEBUG: exit 1"
}

@test "a search that cannot be judged, or is misused, says so" {
    write_script try.sh </dev/null
    cudabisect 3 bisect --script ./try.sh --bad -O2
    expect_in "$output" "no GPU"
    expect_in "$output" "--host-only"
    cudabisect 2 bisect
    cudabisect 2 bisect missing.cu
    expect_in "$stderr" "there is no source file 'missing.cu'"
    cudabisect 2 bisect --script ./try.sh --bad 'O2'
    expect_in "$stderr" "--bad: "
    cudabisect 2 bisect --script ./try.sh --run ./app
    cudabisect 2 bisect -- gcc a.c
    cudabisect 2 bisect a.cu -O3
    expect_in "$stderr" "nvcc's flags go in --flags"
}

@test "ladder names the level that hides a failure" {
    write_script try.sh <<<'has "-Xptxas -O1" || has "-Xptxas -O0"'
    cudabisect 0 ladder --script ./try.sh --host-only
    expect_in "$output" "at -Xptxas -O1 and below"
    expect_in "${output,,}" "no cicc level matters"
}

@test "ladder says when levels are not monotone, or do not matter" {
    write_script try.sh <<<'! has "-Xcicc -O2"'
    cudabisect 0 ladder --script ./try.sh --host-only
    expect_in "${output,,}" "not monotone: fails at -xcicc -o2"
    write_script try.sh <<<'exit 1'
    search 1 ladder
}

@test "ladder repeats its passes before it says that every level passes" {
    write_script try.sh <<<"has '-Xcicc -O0' || exit 0; $(every 3)"
    search 0 ladder
    expect_findings "trigger -Xcicc -O0: exit 1"
}

@test "ladder repeats each level of a flaky failure" {
    write_script try.sh <<<"has '-Xptxas -O0' && exit 0; $(every 3)"
    search 0 ladder
    expect_findings "cure -Xptxas -O0: exit 1"
    expect_in "$output" "hidden at -Xptxas -O0 only"
}
