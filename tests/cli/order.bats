#!/usr/bin/env bats
# How `explain` finds a missing wait, a stack overflow, a name with two definitions and type punning.
# shellcheck disable=SC2154
# bats file_tags=no-sanitize

load helpers
load explain/helpers

# explain_streams: explains a program for the stand-in driver, whose main() has the body on standard
# input, from line 6 on.
explain_streams() {
    stand_in_for_gpu
    echo 'inline void fill(int *word, long stream) { cuMemsetD32Async(word, 1, 1, stream); }' >fill.h
    cat >a.cpp <<END
#include <stddef.h>
extern "C" int cuMemsetD32Async(int *, int, size_t, long), cuStreamSynchronize(long), cuStreamBeginCapture_v2(long, int);
#include "fill.h"
int a, b, c;
int main() {
$(cat)
}
END
    cudabisect 0 explain --json --nvcc bin/nvcc a.cpp --good -DWAITS \
        --flags "-cudart=none -cudadevrt=none -L$LD_LIBRARY_PATH -l:libcuda.so.1"
}

@test "the call that needs a wait is named, and not an earlier one whose wait cures by luck" {
    explain_streams <<'END'
    fill(&a, 7);
    cuMemsetD32Async(&b, 1, 1, 7);
    fill(&c, 8);
#ifdef WAITS
    cuStreamSynchronize(7);
#endif
    return !b;
END
    expect_answer program stream-order 'a.cpp:7 fill.h:1 a.cpp:8'
    expect_summary "Your program's bug: a missing wait for an asynchronous call at a.cpp:7."
    expect_in "$output" "put off until just before the driver's call of cuMemsetD32Async at fill.h:1."
}

@test "the call that comes too soon is found, though it is in a loop's next round" {
    explain_streams <<'END'
    for (int round = 0; round < 2; round++) {
        cuMemsetD32Async(&a, 1, 1, 8);
        cuMemsetD32Async(&a, 2, 1, 8);
        if (round == 1)
            return !b;
        cuMemsetD32Async(&b, 1, 1, 7);
        cuMemsetD32Async(&c, 1, 1, 9);
#ifdef WAITS
        cuStreamSynchronize(7);
#endif
    }
END
    expect_answer program stream-order 'a.cpp:11 a.cpp:8'
}

@test "a missing wait between two branches of a captured graph is found" {
    explain_streams <<'END'
#ifdef WAITS
    return 0;
#endif
    cuStreamBeginCapture_v2(7, 0);
    cuMemsetD32Async(&b, 1, 1, 7);
    cuMemsetD32Async(&c, 1, 1, 8);
    return !b;
END
    expect_answer program stream-order 'a.cpp:10 a.cpp:11'
}

@test "a failure that no wait cures is not put down to the order of streams" {
    explain_streams <<'END'
    fill(&a, 7);
#ifndef WAITS
    return 1;
#endif
END
    expect_json "$explanation.cause" '"macro"'
}

write_recursion() {
    cat >k.cu <<'END'
__device__ int walk(const int *next, int i)
{
    return i < 0 ? 0 : next[i] / walk(next, next[i]);
}
__global__ void work(int *v) { *v = walk(v, 0); }
END
}

@test "a kernel's stack overflow has the recursive call, the depth and the limit" {
    write_recursion
    BODY=deep CUDABISECT_CLANG=none explain_kernel entry -O0 --good '-Xptxas -O0'
    expect_answer program stack-overflow k.cu:3
    local summary
    summary=$(jq -r "$explanation.summary" <<<"$output")
    [[ $summary =~ calls\ of\ ([0-9]+)\ bytes\ go\ about\ ([0-9]+)\ deep,\ and\ the\ limit\ of\ 1024 ]]
    local bytes=$((BASH_REMATCH[1] * BASH_REMATCH[2]))
    ((bytes >= 3950 && bytes <= 4400))
}

@test "recursion is not blamed for a fault that a larger stack leaves" {
    write_recursion
    BODY=faults CUDABISECT_CLANG=none explain_kernel entry -O0 --good '-Xptxas -O0'
    expect_json "$explanation.cause != \"stack-overflow\"" true
    expect_in "$output" 'still fails with 16384 bytes of stack'
}

@test "the host's stack overflow has its line and the limit" {
    cat >a.cpp <<'END'
long sum(long n, long total) { return n ? sum(n - 1, total + n) : total; }
int main(int argc, char **) { return sum(argc * 1000000L, 0) < 0; }
END
    ulimit -S -s 8192
    cudabisect 0 explain --json --host-only a.cpp --good -O2
    expect_answer program stack-overflow a.cpp:1
    expect_in "$output" 'and the limit is 8388608.'
}

@test "a name with two definitions has both places, and a harmless one is passed over" {
    cat >a.cpp <<'END'
inline int unused() { return 1; }
struct Tile { static int edge(int n) { return n / 8; } };
int coarse(int n) { return Tile::edge(n); }
END
    cat >b.cu <<'END'
inline int unused() { return 2; }
int coarse(int);
struct Tile { static int edge(int count) { return count / 2; } };
int main() { return coarse(16) != 2 || Tile::edge(16) != 8; }
END
    cudabisect 0 explain --json --host-only a.cpp b.cu --good -O2
    expect_answer program odr 'a.cpp:2 b.cu:3'
    expect_json "$explanation | [.stage, .files]" '["host",["a.cpp","b.cu"]]'
    expect_summary "Your program's bug: a name with two different definitions at a.cpp:2: Tile::edge is also defined at b.cu:3."
}

@test "a program that passes only while the linker keeps one of two definitions has both" {
    printf 'inline int edge() { return 8; }\nint other();\n%s\n' \
        'int main() { return edge() != other(); }' >a.cpp
    printf 'inline int edge() { return 2; }\nint other() { return edge(); }\n' >b.cpp
    cudabisect 0 explain --json --host-only a.cpp b.cpp --bad -O2
    expect_answer program odr 'a.cpp:1 b.cpp:1'
    expect_in "$output" 'the passing side fails too'
}

@test "a project's header that means something else in each source is a second definition" {
    mkdir project
    echo 'inline int blocks(int n) { return n / BLOCK; }' >project/grid.h
    printf 'const int BLOCK = 8;\n#include "grid.h"\nint coarse() { return blocks(16); }\n' >project/a.cpp
    printf 'enum { BLOCK = 2 };\n#include "grid.h"\nint coarse();\n%s\n' \
        'int main() { return coarse() != 2 || blocks(16) != 8; }' >project/b.cpp
    cudabisect 0 explain --json --host-only --dir project --build 'nvcc a.cpp b.cpp -o app' \
        --run ./app --good -O2
    expect_answer program odr grid.h:1
    expect_in "$output" 'blocks is not the same in a.cpp as in b.cpp'
}

@test "a struct that a macro changes in one source alone is a second definition" {
    printf 'struct Params {\n#ifdef COUNTS\n    long calls;\n#endif\n    int n; };\n' >params.h
    printf '#include "params.h"\nint get(const Params &p) { return p.n; }\n' >a.cpp
    printf '#ifndef NDEBUG\n#define COUNTS\n#endif\n#include "params.h"\n%s\n' \
        'int get(const Params &); int main() { Params p = {}; p.n = 2; return get(p) != 2; }' >b.cpp
    cudabisect 0 explain --json --host-only a.cpp b.cpp --good -DNDEBUG
    expect_answer program odr 'params.h:1 params.h:5 params.h:3'
}

write_punning() {
    cat >"$1" <<'END'
int bits(float f) { return *(int *)&f; }
__attribute__((noinline)) int clear(int *count, void *same)
{
    *count = 1;
    *static_cast<float *>(same) = 0;
    return *count;
}
int main() { int x; return clear(&x, (void *)&x) + bits(0); }
END
}

@test "type punning that gcc does not warn of has its cast, and a harmless one is passed over" {
    write_punning a.cu
    cudabisect 0 explain --json --host-only a.cu --bad -O2
    expect_answer program type-punning a.cu:5
}

@test "in a source that is not CUDA, the casts that gcc does not warn of come after the others" {
    write_punning a.cpp
    cudabisect 0 explain --json --host-only a.cpp --bad -O2
    expect_answer program type-punning 'a.cpp:1 a.cpp:5'
}

@test "a function that needs the flag and has no cast gets its caller's, and its own accesses" {
    cat >a.cu <<'END'
int bits(float f) { return *(int *)&f; }
__attribute__((noinline)) int clear(int *count, float *same)
{
    *count = 1;
    *same = 0;
    return *count;
}
int main() { int x; void *p = &x; return clear(&x, (float *)p); }
END
    cudabisect 0 explain --json --host-only a.cu --bad -O2
    expect_answer program type-punning 'a.cu:8 a.cu:4 a.cu:5 a.cu:6'
}

@test "an array of the host's that is set in part has its declaration, though gcc does not warn" {
    cat >a.cu <<'END'
__attribute__((noipa)) void fill(int *v, int n) { while (n--) v[n] = 1; }
__attribute__((noipa)) int sum(int *v, int n) { return n ? *v + sum(v + 1, n - 1) : 0; }
__attribute__((noipa)) void soil() { int all[64]; fill(all, 64); }
__attribute__((noipa)) int half() { int some[8]; fill(some, 4); return sum(some, 8); }
int main() {
#ifndef NDEBUG
    soil();
#else
    return 0;
#endif
    return half() != 4;
}
END
    cudabisect 0 explain --json --host-only a.cu --good -DNDEBUG
    expect_answer program uninitialised a.cu:4
}

@test "a host loop that polls a plain variable is a race" {
    cat >a.cu <<'END'
#include <signal.h>
#include <unistd.h>
int done;
int main(int argc, char **) {
    for (int i = 0; i < 3; i++) argc += i;
    signal(SIGALRM, [](int) { done = 1; });
    ualarm(300000, 0);
    unsigned long rounds = 0;
    while (!done && rounds < 1UL << 40) rounds++;
    return rounds == 1UL << 40;
}
END
    cudabisect 0 explain --json --host-only a.cu --bad -O2
    expect_answer program race a.cu:9
}

@test "once a host option flips it, explain leaves out the options for device code, and says so" {
    write_script try.sh <<'END'
echo "$*" >>"$BATS_TEST_TMPDIR/tried"
has -O3 || has -O2
END
    cudabisect 0 explain --json --host-only --script ./try.sh
    expect_findings 'cure -O3: exit 1'
    expect_in "$output" 'An option for host code changes the verdict, so the rest were not tried'
    run ! grep -e -maxrregcount "$BATS_TEST_TMPDIR/tried"
}
