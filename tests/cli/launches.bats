#!/usr/bin/env bats
# How `explain` compares, replaces and replays launches, and what it does where it cannot.
# shellcheck disable=SC2154,SC2030,SC2031,SC2016
# bats file_tags=no-sanitize

load helpers
load explain/helpers

basis='.cases[0].findings[0].basis'

# k.cu has a bug of ptxas at line 3, which explain_negation looks for.
setup() {
    enter_sandbox
    export CUDABISECT_CLANG=none
    cat >k.cu <<'END'
__global__ void work(int *v)
{
    v[0] = max(-v[1], v[2]);
    v[3] = v[4] + 1;
}
__global__ void other(int *v) { *v = 1; }
END
}

cure='-O0|neg\.s32[^;]*;[^;]*%zero'

explain_negation() {
    explain_kernel 'neg\.s32' "$cure" --good '-Xptxas -O0' "$@"
}

expect_negation() {
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json "$explanation.kernels" '["work"]'
}

expect_few_runs() {
    jq .stats <<<"$output" # shown if the test fails
    expect_json "[$basis, .stats.runs <= 12, .stats.replays > 16]" '["replays",true,true]'
}

# bats test_tags=sanitize
@test "the guilty launch is recorded, and replays spare the runs" {
    explain_negation
    expect_negation
    expect_few_runs
    expect_json '.cases[0].findings[0] | [.confirmed, .passing.runs, .failing.runs]' '[true,2,2]'
    expect_json "$explanation.launch | [.kernel, .number, .grid, .block]" '["work",1,[2,1,1],[1024,1,1]]'
    local difference='{"bytes":1,"argument":3,"variable":null,"offset":24,"passing":"0x00000000","failing":"0x00000064"}'
    expect_json "$explanation.launch.difference" "$difference"

    cudabisect 0 report latest --json
    expect_json "$explanation.launch.difference" "$difference"
    expect_few_runs
    cudabisect 0 report latest
    expect_in "$(tr -s ' \n' ' ' <<<"$output")" 'replays of one launch rule out luck'
}

@test "a kernel that is in no file has the line of Python that launched it" {
    mkdir site-packages
    printf 'import ufuncs\nufuncs.clamp(x)\n' | tee model.py >site-packages/ufuncs.py
    sed -i '1i #line 1 "generated"' k.cu
    cat >>k.cu <<END
#include <stdio.h>
extern "C" void *PyGILState_GetThisThreadState() { return stdout; }
extern "C" void _Py_DumpTraceback(int fd, void *)
{
    dprintf(fd, "  File \"$PWD/site-packages/ufuncs.py\", line 1 in clamp\n");
    dprintf(fd, "  File \"$PWD/model.py\", line 2 in <module>\n");
}
END
    NVCC_APPEND_FLAGS='-Xlinker --export-dynamic' explain_negation
    expect_answer compiler-suspected miscompile model.py:2
}

@test "a project takes as few runs, and gets its file and its workaround" {
    stand_in_for_gpu
    mkdir project
    mv k.cu project
    echo '__global__ void third(int *v) { *v = 3; }' >project/third.cu
    local nvcc="$PWD/bin/nvcc -no-compress -cudart=none -cudadevrt=none"
    cudabisect 0 explain --json --nvcc bin/nvcc --dir project --flags -arch=sm_90 \
        --build "$nvcc -c k.cu && $nvcc -c third.cu && $nvcc k.o third.o $RUNTIME -o app" \
        --run "./app work 'neg\.s32' '$cure'" --good '-Xptxas -O0'
    expect_negation
    expect_few_runs
    expect_json '.cases[0].findings[0] | [.files, .workaround != null]' '[["k.cu"],true]'
    expect_in "$stderr" 'Estimate: about 12 runs'
}

# Resumes `explain ARG...` after every run, until it ends.
explain_run_by_run() {
    local rounds
    for ((rounds = 0; rounds < 20; rounds++)); do
        run --separate-stderr "$CUDABISECT" explain --json --nvcc bin/nvcc --max-runs 1 --resume \
            --good '-Xptxas -O0' "$@"
        [ "$status" -eq 3 ] || break
        expect_in "$output" 'Left to do'
    done
    echo "round $rounds: exit $status: $stderr" # shown if the test fails
    [ "$status" -eq 0 ]
}

@test "an explanation that is stopped after each run repeats none, and keeps its recording" {
    stand_in_for_gpu
    explain_run_by_run k.cu --args "work 'neg\.s32' '$cure'" \
        --flags 'runtime.o -arch=compute_90 -no-compress -cudart=none -cudadevrt=none'
    expect_negation
    expect_few_runs
    [ ! -e out/latest/experiments ]
}

@test "so does that of a project" {
    stand_in_for_gpu
    mkdir project
    mv k.cu project
    explain_run_by_run --dir project --flags '-arch=sm_90 -lineinfo' --run "./app work 'neg\.s32' '$cure'" \
        --build "$PWD/bin/nvcc -no-compress -cudart=none -cudadevrt=none k.cu $RUNTIME -o app"
    expect_negation
    expect_few_runs
}

@test "a kernel in an archive that nvcc -lib makes gets its file and its line" {
    stand_in_for_gpu
    mkdir project
    mv k.cu project
    echo '__global__ void third(int *v) { *v = 3; }' >project/third.cu
    local nvcc="$PWD/bin/nvcc -no-compress -cudart=none -cudadevrt=none"
    cudabisect 0 explain --json --nvcc bin/nvcc --dir project --flags -arch=sm_90 \
        --build "$nvcc -lib third.cu k.cu -o k.a &&
                 c++ $RUNTIME -Wl,--whole-archive k.a -Wl,--no-whole-archive -o app" \
        --run "./app work 'neg\.s32' '$cure'" --good '-Xptxas -O0'
    expect_negation
    expect_json "[$basis, $explanation.files]" '["replays",["k.cu"]]'
    expect_json .stats.builds 1
}

@test "a launch that only a comparison of all would see is found" {
    WAYS=repeated BODY='late wrong' explain_negation
    expect_negation
    expect_few_runs
    expect_json "$explanation.launch.number" 6
}

@test "a late launch that faults is recorded by one more run" {
    WAYS=repeated BODY='late faults' explain_negation
    expect_negation
    expect_few_runs
    expect_json "$explanation.launch | [.number, .difference]" '[6,null]'
}

@test "a kernel that differs is not guilty unless replacing it flips the test" {
    sed -i 's/other/harmless_work/' k.cu
    echo '__global__ void harmless_work_too(int *v) { *v = 2; }' >>k.cu
    explain_negation
    expect_negation
}

# Each instance of work has the bug.
write_template() {
    printf '%s\n' 'template <int N> __global__ void work(int *v)' '{' \
        '    v[N] = max(-v[1], v[2]);' '}' >k.cu
    printf 'template __global__ void work<%s>(int *);\n' "$@" >>k.cu
}

@test "of kernels that each fail, one is replayed while the others come from the passing side" {
    write_template 3 4
    explain_negation
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json "[$basis, .stats.runs <= 14, ($explanation.kernels | sort)]" \
        '["replays",true,["work<3>","work<4>"]]'
    expect_in "$output" 'More than one kernel is wrong'
}

@test "where several kernels differ, one whose wrong launch was not compared costs no more runs" {
    write_template 3 4
    echo '__global__ void seldom_work(int *v) { v[0] = max(-v[1], v[2]); }' >>k.cu
    WAYS=repeated explain_negation
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json "[$basis, .stats.runs <= 14]" '["replays",true]'
}

@test "a fault that ends the program does not hide the next kernel that has it" {
    write_template 3 4 5
    BODY=faults explain_negation
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json "[$basis, .stats.runs <= 14]" '["replays",true]'
}

@test "kernels that each fail and cannot be compared are both named, and replaced in the program" {
    sed -i 's/other/more_work/' k.cu
    WAYS=host explain_negation
    expect_json "[$basis, ($explanation | (.kernels | sort), .launch, .lines[0].line)]" \
        '["runs",["more_work","work"],null,3]'
    expect_in "$output" 'No launch is replayed, since the failure is in several kernels.'
}

@test "a launch that cannot be run twice is replaced in the program, with no build" {
    WAYS=host explain_negation
    expect_negation
    expect_json "[$basis, $explanation.launch, .stats.replays]" '["runs",null,0]'
    expect_in "$output" "No launch is replayed, since it can reach the host's memory."
    local builds
    builds=$(jq .stats.builds <<<"$output")

    sed -i 's/^    v\[3\].*/    ((void (*)(void))v)();/' k.cu
    explain_negation
    expect_negation
    expect_in "$output" 'That one cannot be replaced: it uses pointers to functions'
    expect_json ".stats.builds > $builds" true
}

@test "of two kernels that cannot be replaced, the one that holds the curing edit is named" {
    sed -i 's/^    v\[3\].*/    ((void (*)(void))v)();/; s/\*v = 1;/((void (*)(void))v)();/' k.cu
    explain_negation
    expect_negation
    expect_in "$output" 'The edits that change the verdict are all in work.'
}

@test "a kernel that leaves a small result in the host's memory is replayed" {
    WAYS='small host' explain_negation
    expect_negation
    expect_few_runs
}

@test "a node of a graph is replaced" {
    WAYS=graph explain_negation
    expect_negation
    expect_in "$output" 'No launch is replayed, since it is launched in a graph'
}

@test "a failure that goes away when launches are compared is not put down to the compiler" {
    BODY='eager wrong' explain_negation
    expect_json "[$basis, ($explanation | .class, .kernels)]" '["runs","unknown",["work"]]'
    expect_in "$output" 'The failure depends on timing.'
}

@test "a passing kernel that reads an unset stack is still replayed" {
    UNSET_IF=-O0 explain_negation
    expect_negation
    expect_few_runs
    expect_in "$output" "though the passing side's differs from itself"
}

@test "a kernel that differs from itself is not put down to the compiler" {
    BODY='varies wrong' explain_negation
    expect_json "[$basis, ($explanation | .class, .launch.kernel)]" '["replays","unknown","work"]'
    expect_in "$output" 'gives results that differ from one another'
    expect_in "$output" 'The experiments disagree.'
    expect_json "$explanation.sanitizer" null
    expect_in "$output" 'racecheck: it reports nothing, but a result that varies does not show'
}

@test "a launch that varies is not bundled, since no bytes stand for its failure" {
    BODY='varies wrong' explain_negation --bundle report --bundle-launch
    expect_in "$output" 'it has no launch, since none was replayed that shows the failure'
}

@test "a kernel that sometimes leaves the passing side's result is not judged by replays" {
    BODY='varies wrong lucky' explain_negation
    expect_json "[$basis, $explanation.class]" '["runs","unknown"]'
    expect_in "$output" 'No launch is replayed, since the launch does not end in a replay as it did'
}

@test "a failure that comes and goes is confirmed by runs, though its launch is steady" {
    WAYS=flaky RUNS=$BATS_TEST_TMPDIR/runs explain_negation
    expect_json "[$basis, .cases[0].findings[0].failing.verdict, $explanation.class]" \
        '["runs","flaky","unknown"]'
}

@test "a cure that holds only in a replay is not believed" {
    # The first launch differs too, does no harm, and is cured at another line.
    DECOY='add\.s32[^;]*;[^;]*st\.global' explain_negation
    expect_negation
    expect_json "[$basis, .cases[0].findings[0].failing.runs >= 8]" '["runs",true]'
    expect_in "$output" 'since code that passed in a replay did not pass in the program.'
}

@test "an experiment that hangs does not get the user's time limit" {
    stand_in_for_gpu
    mkdir project
    mv k.cu project
    echo '! grep -qa ld.volatile app || exec sleep 600; exec ./app "$@"' >project/run.sh
    # With no launch in sight, each experiment is a whole build.
    cudabisect 0 explain --json --nvcc bin/nvcc --dir project --flags -arch=compute_90 --timeout 600 \
        --build "$PWD/bin/nvcc -no-compress -cudart=none -cudadevrt=none k.cu $RUNTIME -o app" \
        --run "env -u CUDABISECT_HOOK sh run.sh work 'neg\.s32' '$cure'" --good '-Xptxas -O0'
    expect_in "$output" 'Volatile accesses: the edited program fails in another way'
}

write_kernel_with_floats() {
    cat >k.cu <<'END'
__global__ void work(float *out,
                     const float *__restrict__ in, const float *other)
{
    *out = other[0] * other[1] + *in;
}
END
    export ROUNDS_IF='fma\.rn\.f32'
}

@test "experiments that only round in another way than a side take no runs of their own" {
    write_kernel_with_floats
    explain_kernel 'ld\.global\.nc' '^$' --good -G
    expect_answer program restrict k.cu:2
    expect_few_runs
}

@test "replays rule out luck for a kernel that differs from itself, if its cure does not" {
    write_kernel_with_floats
    BODY='varies wrong' explain_kernel 'ld\.global\.nc' '^$' --good -G
    expect_answer program restrict k.cu:2
    jq .stats <<<"$output" # shown if the test fails
    expect_json "[$basis, .stats.runs <= 26]" '["replays",true]'
}

@test "a lucky replay that only rounds in another way does not hide the cure" {
    write_kernel_with_floats
    unset ROUNDS_IF
    FUSED_IF='fma\.rn\.f32' BODY='varies wrong lucky' explain_kernel 'ld\.global\.nc' '^$' --good -G
    expect_answer program restrict k.cu:2
    expect_json "$basis" '"runs"'
}

@test "a cure that leaves a harmless part of the result varying is confirmed by runs" {
    write_kernel_with_floats
    BODY='varies wrong' VARIES_IF='ld\.global' explain_kernel 'ld\.global\.nc' '^$' --good -G
    expect_answer program restrict k.cu:2
    expect_json "$basis" '"runs"'
    expect_in "$output" "since an experiment's replays did not all end alike"
}

@test "where unfusing cures, another difference of the two sides does not hide that" {
    write_kernel_with_floats
    ROUNDS_IF=', debug' explain_kernel 'fma\.rn\.f32' ', debug' --good -G
    expect_answer numerics fma k.cu:4
}

@test "of many kernels that round in another way, the one that drifts furthest is tried first" {
    printf '__global__ void %s *v) { v[0] = v[1] * v[2] + v[3]; }\n' harmless_work{1,2,3}'(double' \
        'work(float' harmless_work{4,5,6}'(double' >k.cu
    ROUNDS_IF='fma\.rn\.f64' BODY=far explain_kernel 'fma\.rn\.f32' '^$' --good -G
    expect_answer numerics fma k.cu:4
    expect_few_runs
}

@test "clang is not waited for once the answer is known without it" {
    write_kernel_with_floats
    printf '#!/bin/sh\ncd %q; touch started; sleep 100; touch finished\n' "$PWD" >clang
    chmod +x clang
    CUDABISECT_CLANG=$PWD/clang ROUNDS_IF='' explain_kernel 'fma\.rn\.f32' -O0 --good '-Xptxas -O0' -j 4
    expect_answer numerics fma k.cu:4
    [ -e started ]
    [ ! -e finished ]
}

@test "with no hint, later findings rest on the same recording" {
    explain_kernel 'neg\.s32' "$cure|debug"
    expect_negation
    expect_json '[.cases[0].findings[] | select(.flags == ["-G"] or .flags == ["-Xptxas -O0"]) | .basis]' \
        '["replays","replays"]'
    expect_json '[.cases[0].cells[].flags[] | select(. == "-O3" or . == "-fmad=false")]' '[]'
    expect_in "$output" 'Those that did not cure that launch got no whole run'
}

@test "with no hint and no replay, a cure is followed only by -G, -fmad and ptxas's options" {
    WAYS=graph explain_kernel 'neg\.s32' "$cure|debug"
    expect_negation
    expect_json '[.cases[0].findings[] | select(.flags == ["-G"] or .flags == ["-Xptxas -O0"]) | .basis]' \
        '["runs","runs"]'
    expect_json '[.cases[0].cells[].flags[] | select(test("^(-O3|-ftz=true|-fmad=false|-Xptxas -O1)$"))] | sort' \
        '["-Xptxas -O1","-fmad=false"]'
    expect_in "$output" 'the parts of -G were not tried alone'
}

@test "--bundle-launch adds a launch that can be replayed alone, and is not the default" {
    explain_negation --bundle plain
    [ ! -e plain/launch ]
    cudabisect 2 explain k.cu --bundle-launch
    expect_in "$stderr" "--bundle-launch needs --bundle"

    explain_negation --bundle report --bundle-launch
    expect_in "$output" "of your program's data on the GPU"
    expect_json "$explanation.bundled | map(.path) | index(\"launch/recording\") != null" true
    mv report/launch elsewhere
    rm -r report k.cu
    run -1 elsewhere/replay.sh
    expect_in "$output" "passing.module: the result is the recorded one"
    expect_in "$output" "failing.module: the result differs"
}

@test "with --bundle-launch, --reduce tests by replay and makes no more runs for it" {
    mkdir bin
    write_script bin/cvise <<'END'
test=$PWD/interesting.sh
for file; do :; done
for edit in s/max/+/ 1,5d '$d'; do
    cp "$file" before
    sed -i "$edit" "$file"
    "$test" || cp before "$file"
done
END
    PATH=$PWD/bin:$PATH explain_negation --bundle report --bundle-launch --reduce
    [ "$(cat report/reduced/sources/k.cu)" = "$(head -n 5 k.cu)" ]
    expect_json '.stats.runs <= 16' true
    run -0 report/reduced/repro.sh
    [[ $output == *"the result is the recorded one"*"the result differs"* ]]
}

@test "--compare-launches finds the line in a program that always exits 0" {
    sed -i s/work/work_harmless/ k.cu
    explain_negation --compare-launches
    expect_answer compiler-suspected miscompile k.cu:3
    expect_findings "cure -Xptxas -O0: launch differs"
}

@test "--compare-launches passes a difference that fusing makes" {
    echo '__global__ void work_harmless(float *v) { v[0] = v[1] * v[2] + v[3]; }' >k.cu
    stand_in_for_gpu
    cudabisect 1 bisect --compare-launches --good -fmad=false k.cu --args "work 'fma\.rn'" \
        --flags 'runtime.o -arch=compute_90 -no-compress -cudart=none -cudadevrt=none'
    expect_in "$output" "passes in all"
}
