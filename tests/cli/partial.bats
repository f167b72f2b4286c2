#!/usr/bin/env bats
# Partial builds, of a project or of the build that the user has. nvcc is real; the runtime and the
# driver are stand-ins.
# shellcheck disable=SC2154,SC2030,SC2031,SC2016
# bats file_tags=no-sanitize

load helpers
load explain/helpers
load parts

# k.cu has a bug of ptxas at line 3. The kernel of idle.cu is never launched.
setup() {
    enter_sandbox
    export CUDABISECT_CLANG=none
    stand_in_for_gpu
    mkdir p
    printf '__global__ void work(int *v)\n{\n    v[0] = max(-v[1], v[2]);\n}\n' >p/k.cu
    echo '__global__ void other(int *v) { *v = 1; }' >p/other.cu
    echo '__global__ void idle(int *v) { *v = 3; }' >p/idle.cu
    NVCC="$PWD/bin/nvcc -arch=sm_90 -no-compress -cudart=none -cudadevrt=none"
    BUILD="for f in k other idle; do $NVCC -c \$f.cu; done; $NVCC k.o other.o idle.o $RUNTIME -o app"
    ARGS="work 'neg\.s32' '-O0|, debug|neg\.s32[^;]*;[^;]*%zero'"
}

# build_it [COMPILER]: builds p in place, with a database that says COMPILER did.
build_it() {
    (cd p && sh -c "$BUILD")
    printf '%s\n' k other idle | jq -R --arg dir "$PWD/p" --arg cc "${1:-$NVCC}" \
        '{directory: $dir, file: "\(.).cu", command: "\($cc) -o \(.).o -c \(.).cu"}' |
        jq -s . >p/compile_commands.json
}

# existing STATUS COMMAND OPTION...
existing() {
    cudabisect "$1" "$2" p/compile_commands.json --nvcc bin/nvcc --run "p/app $ARGS" "${@:3}"
}

# How often a source's device code was compiled for a set, by what --verbose said.
count_compiles() {
    grep -c "compiled the device code of .*$1" <<<"$stderr" || true
}

# bats test_tags=sanitize
@test "an existing build gets its line, with no build and none of its files changed" {
    build_it
    find p -type f -exec cksum {} + | sort >before
    existing 0 explain --json --verbose --good -G
    expect_answer compiler-suspected miscompile p/k.cu:3
    expect_json '[.stats.builds, .stats.runs <= 12]' '[0,true]'
    expect_json '.cases[0].findings[0] | [.flags, .because, .files, .basis]' \
        '[["-G"],["-Xptxas -O0"],["p/k.cu"],"replays"]'
    [ "$(count_compiles idle.cu)" = 0 ]
    [ "$(count_compiles other.cu)" = 2 ] # once for each side
    find p -type f -exec cksum {} + | sort | diff before -

    run -0 sh -c "$(jq -r '.cases[0].findings[0].passing.run_command' <<<"$output")"
}

@test "an existing build is explained though no launch is replayed" {
    build_it
    ARGS="work neg '^$'"
    existing 1 explain --json --good -G
    expect_json "$explanation.class" '"unknown"'
}

@test "the explanation of an existing build is resumed with the sources that were launched" {
    build_it
    existing 3 explain --json --good -G --max-runs 3
    existing 0 explain --json --good -G --resume
    expect_answer compiler-suspected miscompile p/k.cu:3
    expect_json '[.stats.builds, .stats.runs <= 12, .cases[0].findings[0].basis]' '[0,true,"replays"]'
}

# test.sh runs its arguments, and notes each run in which the innocent file was built with -G.
write_test() {
    write_script test.sh <<'END'
for module in "$CUDABISECT_PARTIAL"/*.module; do
    grep -aqs ', debug' "$module" && grep -aq other "$module" && echo >>"$MARKS/slow"
done
exec "$@"
END
}

teardown() {
    rm -rf "${MARKS:-}"
}

@test "a project is built once, and only its guilty kernel ever runs under -G" {
    make_marks_folder
    write_test
    cudabisect 0 explain --json --verbose --nvcc bin/nvcc --dir p --build "$BUILD" \
        --run "$PWD/test.sh ./app $ARGS" --good -G
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json '[.stats.builds, .stats.runs <= 12, .cases[0].findings[0].files]' '[1,true,["k.cu"]]'
    [ "$(count_compiles idle.cu)" = 0 ]
    [ "$(count_compiles other.cu)" = 2 ]
    [ ! -e "$MARKS/slow" ]
}

@test "with no hint, other cures compile the guilty file alone, and are run only if they replay well" {
    cudabisect 0 explain --json --verbose --nvcc bin/nvcc --dir p --build "$BUILD" --run "./app $ARGS"
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json '[.stats.builds, ([.cases[0].findings[].flags[]] | sort)]' '[1,["-G","-Xptxas -O0"]]'
    expect_json '[.cases[0].cells[] | select(.runs > 0)] | length' 3
    [ "$(count_compiles other.cu)" -le 2 ]
}

@test "with no hint, -Xcicc -O0 takes the place of a -G that cannot run" {
    write_script test.sh <<'END'
grep -aqs ', debug' "$CUDABISECT_PARTIAL"/* "$CUDABISECT_HOOK"/* && exit 7
exec "$@"
END
    cudabisect 0 explain --json --nvcc bin/nvcc --dir p --build "$BUILD" \
        --run "$PWD/test.sh ./app work 'neg\.s32' retval0"
    expect_json '[.stats.builds, (.cases[0] | any(.findings[]; .flags == ["-Xcicc -O0"]), .explanation.kernels)]' \
        '[1,true,["work"]]'
}

@test "of several wrong kernels in an existing build, one is replayed" {
    printf '%s\n' 'template <int N> __global__ void work(int *v)' '{' '    v[N] = max(-v[1], v[2]);' '}' >p/k.cu
    printf 'template __global__ void work<%s>(int *);\n' 3 4 5 >>p/k.cu
    build_it
    existing 0 explain --json --good -G -j 8
    expect_answer compiler-suspected miscompile p/k.cu:3
    expect_json '[.cases[0].findings[0].basis, .stats.runs <= 12]' '["replays",true]'
}

@test "a comparison of output runs all kernels under -G only for the good end's own results" {
    build_it
    make_marks_folder
    write_test
    cudabisect 0 explain p/compile_commands.json --json --nvcc bin/nvcc --compare --good -G \
        --run "./test.sh p/app $ARGS; echo energy \$?"
    expect_answer compiler-suspected miscompile p/k.cu:3
    expect_json '.stats.runs <= 12' true
    [ "$(wc -l <"$MARKS/slow")" = 2 ]
}

@test "a database's compiler may be a wrapper, or lack its launcher" {
    printf '#!/bin/sh\nshift\nexec %s "$@"\n' "$NVCC" >bin/wrapper
    chmod +x bin/wrapper
    build_it "$PWD/bin/wrapper --its-own-option"
    existing 0 cell --with '-Xptxas -O0'
    existing 1 cell --with -lineinfo

    jq --arg cc "c++ -std=gnu++17 -Wall -fPIC ${NVCC#* }" \
        'map(.command = "\($cc) -o \(.file | rtrimstr(".cu")).o -c \(.file)")' p/compile_commands.json >db
    mv db p/compile_commands.json
    existing 0 cell --with '-Xptxas -O0'
}

@test "a kernel keeps its name in an unnamed namespace within another" {
    sed -i -e '1i namespace v2 { namespace {' -e '$a } }' p/k.cu
    build_it
    existing 0 cell --with '-Xptxas -O0'
}

@test "an existing build: what cannot be tried is refused, and a negative says what it left out" {
    echo '#include "k.h"' >>p/k.cu
    touch p/k.h
    build_it
    existing 1 bisect --good -lineinfo
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" 'Options for the host, macros and targets do not reach'
    existing 3 bisect --good -DNDEBUG
    expect_in "$output" 'does not reach an existing build'
    cudabisect 2 bisect p/compile_commands.json --run false --good -G
    expect_in "$stderr" 'launch no kernel'

    touch -d '+1 hour' p/k.h
    existing 2 bisect --good -G
    expect_in "$stderr" 'p/k.h has changed since'
}

@test "--only keeps options from the other sources of an existing build" {
    build_it
    existing 0 cell --with '-Xptxas -O0' --only ./p/k.cu
    existing 1 cell --with '-Xptxas -O0' --only 'o*.cu'
    existing 2 cell --only nowhere.cu
    expect_in "$stderr" "--only 'nowhere.cu' matches no source"
}

@test "--only keeps options from the other sources of a project, and from loose ones" {
    write_parts 3 1 2
    mkdir p/lib
    mv p/f2.c p/lib
    local loose=(p/main.c p/f1.c p/lib/f2.c --host-only)
    local project=(--dir p --build 'nvcc -cudart=none main.c f1.c lib/f2.c' --run ./a.out --host-only)
    cudabisect 1 cell "${project[@]}" --with -DBAD --only 'f1.*' --only lib/
    cudabisect 0 cell "${project[@]}" --with -DBAD --only p/lib
    cudabisect 2 cell "${project[@]}" --only f9.c
    expect_in "$stderr" "--only 'f9.c' matches no source"

    # Those of --flags reach all, and the report's command does the same again.
    cudabisect 0 bisect "${loose[@]}" --json --flags -DBAD=1 --good -DBAD=0 --only f2.c
    expect_json '.cases[0].findings[0].files' '["p/lib/f2.c"]'
    local failing passing
    failing=$(jq -r '.cases[0].findings[0].failing.command' <<<"$output")
    passing=$(jq -r '.cases[0].findings[0].passing.command' <<<"$output")
    run -1 sh -c "$failing"
    run -0 sh -c "$passing"
    cudabisect 1 bisect "${loose[@]}" --bad -DBAD --only f2.c
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" 'only the sources that --only names'
}

@test "edits of a kernel with floating point that only round in another way take no runs" {
    cat >p/k.cu <<'END'
__global__ void work(float *__restrict__ a,
                     float *__restrict__ b,
                     const float *__restrict__ in, const float *other)
{
    float before = *in, unset;
    *a = unset = other[0] * other[1] + before;
    *b = *in > before ? 0.75F : unset;
}
END
    ARGS="work . 0f3F400000"
    build_it
    ROUNDS_IF='fma\.rn\.f32' existing 0 explain --json --good -G -j 4
    expect_answer program restrict 'p/k.cu:1 p/k.cu:3'
    expect_json '.stats.runs <= 12' true
}

# seconds_in PATTERN: the time that progress gives where the pattern has TIME.
seconds_in() {
    sed -nE "s/.*${1/TIME/([0-9][0-9. mins]* s)}.*/\\1/p" <<<"$stderr" |
        awk '{ print $2 == "min" ? 60 * $1 + $3 : $1 }'
}

@test "the estimate adds six compiles of the launched files, once one has been timed" {
    build_it
    local hint of_runs compile whole
    for hint in --good=-G --json; do
        existing 0 explain "$hint"
        of_runs=$(seconds_in 'runs, in TIME, and 6 compiles')
        compile=$(seconds_in 'launched files took TIME')
        whole=$(seconds_in 'Estimate: TIME in all')
        jq -en "$whole - $of_runs - 6 * $compile | fabs < 2 + $compile"
    done
}
