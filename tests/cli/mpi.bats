#!/usr/bin/env bats
# Programs that mpirun starts. MPI and nvcc are real; the runtime and the driver are stand-ins.
# The MPI is MPICH. hangs.bats has a stand-in for Open MPI.
# shellcheck disable=SC2154,SC2030,SC2031
# bats file_tags=no-sanitize

load helpers
load explain/helpers

# k.cu has a bug of ptxas at line 3.
setup() {
    command -v mpicxx.mpich >/dev/null || skip 'needs mpicxx.mpich'
    enter_sandbox
    export CUDABISECT_CLANG=none
    stand_in_for_gpu
    mkdir project
    cc -Dmain=launch_kernels -c "$ROOT/tests/standins/runtime.c" -o launches.o
    mpicc.mpich -c "$ROOT/tests/standins/ranks.c"
    cat >project/k.cu <<'END'
__global__ void work(int *v)
{
    v[0] = max(-v[1], v[2]);
}
__global__ void other(int *v) { *v = 1; }
END
}

# explain_ranks OPTION...
explain_ranks() {
    local nvcc="$PWD/bin/nvcc -ccbin mpicxx.mpich -no-compress -cudart=none -cudadevrt=none"
    cudabisect 0 explain --json --nvcc bin/nvcc --dir project --flags -arch=sm_90 \
        --build "$nvcc k.cu $PWD/launches.o $PWD/ranks.o -o app" --good '-Xptxas -O0' \
        --run "mpirun.mpich -n 3 ./app work 'neg\.s32' '-O0|neg\.s32[^;]*;[^;]*%zero'" "$@"
    expect_answer compiler-suspected miscompile k.cu:3
    expect_json '.cases[0].findings[0].basis' '"replays"'
}

@test "the launch is that of the guilty rank, and not of one that mpirun ends in a kernel" {
    WAYS=busy explain_ranks
    expect_json "$explanation.launch | [.kernel, .rank, .difference.bytes]" '["work",1,1]'
    expect_json '.cases[0].findings[0] | [.signature, .failing.detail]' \
        '["exit 3","rank 1 has the wrong result"]'
    expect_json '.stats.runs <= 12' true
    cudabisect 0 report
    expect_in "$output" 'In launch 1 of work on rank 1,'
}

@test "ranks with no test are compared in any order, and one of their launches is recorded" {
    export RUNS=$BATS_TEST_TMPDIR/runs
    WAYS='everywhere untested' explain_ranks --compare --bundle report --bundle-launch
    expect_findings "cure -Xptxas -O0: output differs"
    expect_json "$explanation.launch.rank" 0
    expect_in "$output" 'come in another order from run to run'
    run -1 report/launch/replay.sh
    expect_in "$output" "failing.module: the result differs"
}

@test "ranks that change places only in an experiment's run do not mislead it" {
    export RUNS=$BATS_TEST_TMPDIR/runs
    WAYS='everywhere untested seldom' explain_ranks --compare
    expect_findings "cure -Xptxas -O0: output differs"
    expect_json '.notes | map(select(test("taken for chance"))) | length' 1
}
