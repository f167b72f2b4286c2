#!/usr/bin/env bats
# How `explain` gets from the kernel to the cause and the line. nvcc and clang are real;
# the stand-in driver is the GPU, and a kernel fails or passes by what the PTX holds.
# shellcheck disable=SC2154,SC2030,SC2031,SC2016
# bats file_tags=no-sanitize

load helpers
load explain/helpers

need_clang() {
    command -v clang++-22 >/dev/null || skip "clang-22 is not installed"
}

# with_hash FILE: writes standard input to FILE, after two lines with an overflow that does no harm.
with_hash() {
    cat >"$1" <<'END'
int hash(const char *s) { int h = 7; while (*s) h = h * 1000003 + *s++; return h; }
volatile int id = hash("some long name");
END
    cat >>"$1"
}

# bats test_tags=sanitize
@test "an opaque value finds the instruction, its line and its call, and a harmless overflow is passed over" {
    need_clang
    cat >clamp.h <<'END'
__device__ inline int lower(int a, int b)
{
    return max(-a, b);
}
END
    cat >k.cu <<'END'
#include "clamp.h"
__global__ void work(const int *__restrict__ in, int *out)
{
    out[1] = in[2] * 12345;
    out[0] = lower(in[0], in[1]);
}
END
    export SAY_IF=ubsan_handle SAY='cudabisect-ubsan: k.cu:4: signed integer overflow in a multiplication'
    explain_kernel 'neg\.s32' '-O0|neg\.s32[^;]*;[^;]*%zero' --good '-Xptxas -O0' --bundle report
    expect_answer compiler-suspected miscompile 'clamp.h:3 k.cu:5'
    expect_json "$explanation.lines[0] | [.text, .instruction[:7]]" '["return max(-a, b);","neg.s32"]'
    expect_in "$output" 'UBSan reports at k.cu:4'

    cudabisect 0 report latest
    expect_in "$output" 'wrong code at clamp.h:3, in work.'
    expect_in "$output" '>    3 |     return max(-a, b);'
}

@test "a harmless overflow does not hide a later report of an index out of bounds" {
    need_clang
    printf '__global__ void work(int *v)\n{\n    v[0] = max(-v[1], v[2]);\n    v[3] = 1;\n}\n' >k.cu
    export SAY_IF=ubsan_handle SAY='cudabisect-ubsan: k.cu:3: signed integer overflow in a negation
cudabisect-ubsan: k.cu:3: signed integer overflow in a negation
cudabisect-ubsan: k.cu:4: an array index out of bounds
cudabisect-ubsan: k.cu:3: a shift out of range'
    explain_kernel 'neg\.s32' '-O0|neg\.s32[^;]*;[^;]*%zero' --good '-Xptxas -O0'
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'UBSan reports at k.cu:4: an array index out of bounds'
    expect_in "$output" '"k.cu:3: signed integer overflow in a negation; a shift out of range\nk.cu:4: an array index out of bounds\n"'
}

@test "an opaque value that goes into a shuffle is no evidence against ptxas" {
    echo '__global__ void work(int *v) { v[0] = __shfl_down_sync(~0u, -v[1], 1); }' >k.cu
    CUDABISECT_CLANG=none explain_kernel 'neg\.s32' '-O0|neg\.s32[^;]*;[^;]*%zero' --good '-Xptxas -O0'
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'but at a shuffle'
    expect_in "$output" 'The failing kernel has no floating-point instructions.'
}

@test "a macro that only hides a failure of optimised code is not blamed" {
    printf '__global__ void work(int *v)\n{\n#ifndef CAREFUL\n    *v = -*v;\n#endif\n}\n' >k.cu
    explain_kernel 'neg\.s32' debug --good -DCAREFUL
    expect_json "$explanation | [.stage, .class]" '["preprocessor","unknown"]'
    expect_in "$output" 'The failing side also passes with -G.'
}

@test "an assertion is only likely the cause if the case cannot be judged with -G" {
    cat >k.cu <<'END'
#include <cassert>
__global__ void work(int *v) { assert(*v > 0); }
#ifdef __CUDACC_DEBUG__
#error
#endif
END
    export SAY_IF=__assertfail SAY="k.cu:2: void work(int *): Assertion \`*v > 0\` failed."
    explain_kernel __assertfail '^$' --good -DNDEBUG
    expect_answer program macro k.cu:2
    expect_summary Likely
    expect_in "$output" 'Assertions: the case cannot be judged with -G'
}

@test "the driver's JIT gets the PTX for the target with its suffix" {
    stand_in_for_gpu
    mkdir project
    echo '__global__ void work(int *v) { *v = 1; }' >project/k.cu
    # It fails if the object has optimised machine code, and passes with PTX for sm_90a alone.
    cat >project/run.sh <<'END'
grep -qa sm_90a k.o || exit 5
! grep -qa -- '-arch sm_90a' k.o || grep -qa -- '-O 0' k.o
END
    cudabisect 0 explain --json --nvcc bin/nvcc --dir project --run 'sh run.sh' --good '-Xptxas -O0' \
        --build "$PWD/bin/nvcc -gencode arch=compute_90a,code=sm_90a -no-compress -c k.cu"
    expect_in "$output" "Assembled by the driver's JIT instead of ptxas, the same PTX passes."
}

@test "a load with a cache hint is made volatile too" {
    cat >k.cu <<'END'
__global__ void work(int *v, long policy)
{
    int n;
    asm volatile("ld.global.L2::cache_hint.b32 %0, [%1], %2;" : "=r"(n) : "l"(v), "l"(policy) : "memory");
    v[1] = n;
}
END
    CUDABISECT_CLANG=none explain_kernel cache_hint -O0 --good '-Xptxas -O0'
    expect_json "$explanation.lines[0].instruction[:24]" '"ld.global.L2::cache_hint"'
    expect_in "$output" 'at k.cu:4 is volatile.'
}

@test "a race within a warp is proven by a wait on the line that racecheck reports" {
    cat >k.cu <<'END'
__global__ void work(int *v)
{
    __shared__ int s[64];
    s[threadIdx.x] = v[threadIdx.x];
    for (int i = 16; i > 0; i /= 2)
        s[threadIdx.x] += s[threadIdx.x + i];
    *v = s[0];
}
END
    export CUDABISECT_CLANG=none SAY_IF=ld.shared
    local report='========= Warning: Race reported between Write access at work(int *)+0x10 in k.cu'
    SAY=$report:6 explain_kernel '\.shared' ', debug|bar\.warp\.sync' --good -G
    expect_answer program race k.cu:6
    expect_summary "Your program's bug"
    expect_in "$output" 'at k.cu:6 is followed by __syncwarp()'

    SAY=$report:6 explain_kernel '\.shared' ', debug' --good -G
    expect_summary Likely
}

@test "the false __restrict__ is singled out, in a template" {
    cat >k.cu <<'END'
template <class T> __global__ void work(T *out,
                                        const T *__restrict__ in,
                                        const T *other)
{
    *out = *in + *other;
}
template __global__ void work(int *, const int *, const int *);
END
    CUDABISECT_CLANG=none explain_kernel 'ld\.global\.nc' '^$' --good -G
    expect_answer program restrict k.cu:2
    expect_summary "Your program's bug"
    expect_in "$output" 'UBSan: there is no clang'
}

@test "a variable that is read before it is set is found from the passing side" {
    cat >k.cu <<'END'
struct Pair { int a, b; };
__global__ void work(int *out, float *scaled)
{
    int fine;
    Pair sums;
    fine = out[1];
    sums.a += fine;
    out[0] = sums.a;
    out[2] = sums.b;
    *scaled *= 3;
}
END
    local zero='mov\.[ub]32[^;]*, 0;'
    explain_kernel '-16843010|mul\.ftz' "$zero" --bad -ftz=true
    expect_answer program uninitialised k.cu:5
    expect_summary "Your program's bug"

    # Setting the variable cures nothing, though the result depends on it.
    explain_kernel '-16843010|mul\.ftz' '^$' --bad -ftz=true
    expect_summary 'Cannot tell whose bug it is. The experiments disagree.'

    # It is the edit that breaks the passing side, whatever the value.
    explain_kernel "-16843010|$zero|mul\.ftz" '^$' --bad -ftz=true
    expect_answer numerics ftz k.cu:10
    expect_summary Likely
}

@test "clang's kernel takes a lambda as nvcc lays it out" {
    need_clang
    cat >k.cu <<'END'
template <class F> __global__ void work(F f, int *v) { f(v); }
void launch(int n, int *v)
{
    work<<<1, 1>>>([=] __host__ __device__(int *p) { *p = -*p + n; }, v);
}
END
    export SAY_IF=ubsan_handle SAY='cudabisect-ubsan: k.cu:4: signed integer overflow in an addition'
    explain_kernel 'sub\.s32' ', debug' --good -G --flags '--extended-lambda -lstdc++'
    expect_in "$output" 'UBSan reports at k.cu:4'
}

@test "clang sees a class as nvcc does, or else its kernel is not used" {
    need_clang
    cat >k.cu <<'END'
struct View {
#ifdef __NVCC__
    long unused;
#endif
    int *p;
};
template <class F> __global__ void work(F f) { f(); }
void launch(View v) { work<<<1, 1>>>([=] __host__ __device__ { *v.p = -*v.p; }); }
END
    export SAY_IF=ubsan_handle SAY='cudabisect-ubsan: k.cu:8: signed integer overflow in a negation'
    explain_kernel 'neg\.s32' ', debug' --good -G --flags '--extended-lambda -lstdc++'
    expect_in "$output" 'UBSan reports at k.cu:8'

    # This one has no lambda, and clang can compile it only as itself.
    sed -i '7,$d' k.cu
    printf '%s\n' '__global__ void work(View v) { *v.p = -*v.p; }' \
        '#if defined __NVCC__ && defined __clang__' '#error' '#endif' >>k.cu
    explain_kernel 'neg\.s32' ', debug' --good -G
    expect_in "$output" "UBSan: clang lays out the kernel's arguments in another way"
}

@test "the false __restrict__ is singled out by compiles side by side" {
    printf '%s\n' '__global__ void work(int *__restrict__ a,' '    const int *__restrict__ b,' \
        '    int *__restrict__ c)' '{' '    *a = *b;' '    *c = 1;' '}' >k.cu
    explain_kernel 'ld\.global\.nc' ', debug' --good -G -j 4
    expect_in "$output" "is not __restrict__"
    expect_json '.stats.runs <= 12' true
}

@test "where two __restrict__ must go, the one that no other can stand in for comes first" {
    cat >k.cu <<'END'
__global__ void work(int *__restrict__ a,
                     int *__restrict__ b,
                     int *__restrict__ c,
                     const int *__restrict__ in)
{
    int before = *in;
    *a = 1;
    *b = 2;
    *c = *in > before ? 12345 : 0;
}
END
    CUDABISECT_CLANG=none explain_kernel . 12345 --good -G -j 4
    expect_answer program restrict 'k.cu:4 k.cu:1'
    expect_in "$output" 'needed in 2 places at once'
}

@test "clang's kernel takes the place of a static one, and its UBSan report names the line" {
    need_clang
    cat >k.cu <<'END'
static __device__ int scale;
namespace {
__global__ void work(int *v)
{
    v[0] = max(-v[1], v[2]) * scale + (v[3] + 9 > v[3]);
}
}
void host(int *v) { work<<<min(1, 2), 1>>>(v); }
END
    export SAY_IF=ubsan_handle SAY='cudabisect-ubsan: k.cu:5: signed integer overflow in a multiplication'
    explain_kernel 'ld\.global\.[^$]*\$replaced|^[^$]*$|max' 'local_depot|ubsan|debug|setp' --good -G
    expect_answer program signed-overflow k.cu:5
    expect_summary "Your program's bug"
    expect_in "$output" 'and passes with -fwrapv.'

    explain_kernel max 'local_depot|ubsan|debug' --good -G
    expect_json "$explanation | [.class, .certain, .cause]" '["program",false,null]'
    expect_in "$output" 'and still does with -fwrapv.'
}

@test "a false assumption is reported with its line" {
    need_clang
    printf '__global__ void work(int *v)\n{\n    __builtin_assume(v[0] > 0);\n    v[1] = v[0] / 4;\n}\n' >k.cu
    export SAY_IF='call[^;]*invalid_builtin' SAY='cudabisect-ubsan: k.cu:3: a false __builtin_assume()'
    explain_kernel 'shr\.u32' 'ubsan|debug|shr\.s32' --good -G
    expect_json "$explanation | [.class, .lines[0].line]" '["program",3]'
}

@test "a UBSan report about a build's copy of a project names the project's own file" {
    need_clang
    stand_in_for_gpu
    mkdir project
    echo '__global__ void work(int *v) { v[0] = max(-v[1], v[2]) + (v[3] + 9 > v[3]); }' >project/k.cu
    printf 'app: ; %s $(CURDIR)/k.cu %s -no-compress -cudart=none -cudadevrt=none -o app\n' \
        "$PWD/bin/nvcc" "$PWD/runtime.o" >project/Makefile
    # The report has the file's name as clang wrote it into the PTX, so each experiment needs a build.
    cat >project/run.sh <<'END'
unset CUDABISECT_HOOK
file=$(grep -ao '_src$moved\[[0-9]*\] = {[^}]*' app | sed 's/.*{//' |
    awk -v RS=, '{ printf "%c", $1 + 0 }')
export SAY_IF=ubsan_handle SAY="cudabisect-ubsan: $file:1: signed integer overflow in a negation"
exec ./app work max 'ubsan|debug|local_depot|setp'
END
    cudabisect 0 explain --json --nvcc bin/nvcc --build make --dir project --run 'sh run.sh' \
        --flags -arch=compute_90 --good -G
    expect_answer program signed-overflow k.cu:1
}

@test "UBSan is clean only if the checked kernel was heard from" {
    need_clang
    stand_in_for_gpu
    mkdir project
    echo '__global__ void work(int *v) { v[0] = max(-v[1], v[2]); }' >project/k.cu
    local make="$PWD/bin/nvcc k.cu $PWD/runtime.o -no-compress -cudart=none -cudadevrt=none -o app"
    local run="./app work max 'replaced|debug'"
    explain_project() {
        cudabisect 0 explain --json --nvcc bin/nvcc --build "$make" --dir project --run "$1" \
            --flags -arch=compute_90 --good -G
    }
    # The output of a replay is always seen.
    explain_project "$run >/dev/null"
    expect_json "$explanation.class" '"compiler-suspected"'
    WAYS=host explain_project "$run >/dev/null"
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" "UBSan: the checked kernel's output was not seen."
}

@test "the approximate instruction that matters is found" {
    cat >k.cu <<'END'
__global__ void work(float *v)
{
    v[0] = cosf(v[0]);
    v[1] = sinf(v[1]);
}
END
    explain_kernel 'sin\.approx' '^$' --bad -use_fast_math
    expect_answer numerics approximation k.cu:4
    expect_summary 'Floating point, not a bug'
}

@test "a multiplication in inline assembly that ptxas would fuse is found" {
    cat >k.cu <<'END'
__global__ void work(unsigned *v)
{
    asm("mul.bf16x2 %0, %0, %1;" : "+r"(v[0]) : "r"(v[1]));
}
END
    CUDABISECT_CLANG=none explain_kernel 'mul\.bf16' 'fmad' --good -fmad=false
    expect_answer numerics fma k.cu:3
}

@test "a call that fast math replaces by several instructions is found" {
    cat >k.cu <<'END'
#include <cmath>
__global__ void work(float *v)
{
    v[2] = std::exp(v[2]) + logf(2);
    v[0] = powf(v[0], v[1]);
}
END
    # Only the real pow() tests for a whole exponent, as a negative base needs.
    explain_kernel entry 'cvt\.rzi\.f32|accurate_pow' --bad -use_fast_math
    expect_answer numerics approximation k.cu:5
}

@test "floating point is only likely where no instruction accounts for it" {
    echo '__global__ void work(float *v) { v[0] = powf(v[0], v[1]); }' >k.cu
    # Only the real powf() tests for a whole exponent, as a negative base needs.
    CUDABISECT_CLANG=none explain_kernel entry 'cvt\.rzi\.f32' --bad -use_fast_math
    expect_json "$explanation | [.class, .cause, .lines]" '["numerics",null,null]'
    expect_summary 'Likely floating point'
    expect_json "$explanation | [.stage, (.evidence | any(test(\"is volatile\")))]" '["cicc",false]'
}

@test "of several asserts, the one with a side effect is named" {
    cat >a.cu <<'END'
#include <cassert>
int main()
{
    int n = 0;
    assert(n == 0);
    assert(++n);
    assert(n < 2);
    return !n;
}
END
    cudabisect 0 explain --json --host-only a.cu --bad -DNDEBUG
    expect_answer program macro a.cu:6
    expect_summary Likely
}

@test "a macro that uncovers an unset variable or an overrun is not the cause" {
    cat >a.cu <<'END'
#include <assert.h>
static bool sorted(const int *v) { int wrong = 0; for (int i = 1; i < 3; i++) wrong += v[i - 1] > v[i]; return !wrong; }
static int top(const int *v) { int most = 77; for (int i = 1; i < 3; i++) most += v[i]; return most; }
static int total(const int *v) { int sum; for (int i = 0; i < 3; i++) sum += v[i]; return sum; }
int main() {
    int v[3] = { 1, 2, 3 };
    top(v);
    assert(sorted(v));
    return total(v) != 6;
}
END
    cudabisect 0 explain --json --host-only a.cu --bad -DNDEBUG
    expect_answer program uninitialised a.cu:4
    expect_summary Likely

    cat >a.cpp <<'END'
#include <string.h>
struct { char name[4]; int spare; } job;
const char *volatile name = "solver";
int main() { strcpy(job.name, name); }
END
    cudabisect 0 explain --json --host-only a.cpp --flags -O2 --bad -D_FORTIFY_SOURCE=2
    expect_answer program out-of-bounds a.cpp:4
}

@test "a stream for each thread is not taken for an assertion" {
    cat >a.cu <<'END'
int main()
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    return 1;
#endif
}
END
    cudabisect 0 explain --json --host-only a.cu --bad '-default-stream per-thread'
    expect_answer program macro a.cu:4
    expect_summary Likely
    expect_json "$explanation.advice | any(test(\"assert\"))" false
}

@test "a side effect that only another check needs is not named, and a declaration comes last" {
    cat >a.cu <<'END'
#ifdef NDEBUG
#define CHECK(x)
#else
#define CHECK(x) if (!(x)) return 1
#endif
int main()
{
    int checks = 0, ready = 0;
#ifndef NDEBUG
    int step = 1;
#endif
    CHECK(++checks);
    CHECK(ready += step);
    CHECK(checks == 1);
    return !ready;
}
END
    cudabisect 0 explain --json --host-only a.cu --bad -DNDEBUG
    expect_answer program macro "a.cu:13 a.cu:10"
}

@test "a macro in a C++ file gets no line, and the answer says why" {
    printf '#include <cassert>\nint main() { int n = 0; assert(++n); return !n; }\n' >a.cpp
    cudabisect 0 explain --host-only a.cpp --bad -DNDEBUG
    expect_in "$output" "Macros: the line can be found only in files that nvcc compiles as CUDA"
}

# bats test_tags=sanitize
@test "an assertion that fails is named, and the flag only hides it" {
    printf '#include <cassert>\nint main(int argc, char **)\n{\n    assert(argc == 4);\n}\n' >a.cpp
    cudabisect 0 explain --json --host-only a.cpp --good -DNDEBUG
    expect_answer program macro a.cpp:4
    expect_summary "Your program's bug: an assertion that fails at a.cpp:4."
    expect_in "$output" 'an assertion fails at a.cpp:4: argc == 4.'
    expect_in "$output" 'only hide that, by removing the check'

    mkdir project
    mv a.cpp project
    cudabisect 0 explain --json --host-only --build 'nvcc -DNDEBUG a.cpp -o app' --dir project \
        --run ./app --bad without=-DNDEBUG
    expect_answer program macro a.cpp:4
    expect_in "$output" 'only hide that, by removing the check'
}

@test "an assertion of libstdc++ gives the line of the call" {
    printf '#include <vector>\nint main()\n{\n    std::vector<char> v(1);\n    v[1];\n}\n' >a.cpp
    for macro in _GLIBCXX_ASSERTIONS _GLIBCXX_DEBUG; do
        cudabisect 0 explain --json --host-only a.cpp --bad "-D$macro"
        expect_answer program macro a.cpp:5
        expect_in "$output" 'only hide that, by removing the check'
    done
    expect_in "$output" 'index 1, but container only holds 1 elements."'
}

@test "an assertion that fails in a kernel is named" {
    printf '#include <cassert>\n__global__ void work(int *v)\n{\n    assert(*v > 0);\n}\n' >k.cu
    export SAY_IF=__assertfail
    export SAY="k.cu:4: void work(int *): block: [0,0,0], thread: [1,0,0] Assertion \`*v > 0\` failed."
    explain_kernel __assertfail '^$' --good -DNDEBUG
    expect_answer program macro k.cu:4
    expect_in "$output" 'an assertion fails at k.cu:4: *v > 0.'
    expect_in "$output" 'only hide that, by removing the check'
}

@test "a flag is not said to remove an assertion that both sides may have" {
    printf '#include <cassert>\nconst int n = N;\nint main() { assert(n == 4); }\n' >a.cu
    cudabisect 0 explain --json --host-only a.cu --flags -DN=4 --bad -DN=5
    expect_answer program macro 'a.cu:3 a.cu:2'
    expect_in "$output" 'or change what it tests'

    cat >a.cpp <<'END'
#include <cassert>
#include <vector>
int main() { std::vector<int> v; assert((v.push_back(0), true)); return v[0]; }
END
    cudabisect 0 explain --json --host-only a.cpp --flags -D_GLIBCXX_ASSERTIONS --bad -DNDEBUG
    expect_in "$output" 'for an assert() with a side effect'
}

@test "the host's sanitizers name the overflow" {
    cat >grow.cpp <<'END'
int main(int argc, char **)
{
    volatile int v = argc << 30;
    int n = v;
    if (n <= 0) return 1;
    int twice = n * 2;
    return twice < 0 ? 0 : 3;
}
END
    cudabisect 0 explain --json --host-only grow.cpp --bad -O2
    expect_answer program signed-overflow grow.cpp:6
    expect_summary "Your program's bug"
    expect_in "$output" 'The failing side passes with -Xcompiler -fwrapv.'
}

@test "a harmless overflow is not certain where -fwrapv only keeps a loop from being optimised" {
    cat >a.cpp <<'END'
__attribute__((noinline)) int hash(const char *s) { int h = 7; while (*s) h = h * 31 + *s++; return h; }
__attribute__((noipa)) void step(float *__restrict__ out, const float *__restrict__ in, int row, int n)
{
    for (int i = 0; i < n; i++) out[row * n + i] = in[row * n + i] + 1;
}
float a[65];
volatile int key;
int main() { key = hash("a long kernel name"); step(a + 1, a, 0, 64); return a[64] != 64; }
END
    cudabisect 0 explain --json --host-only a.cpp --bad -O3
    expect_in "$output" 'which leave overflows undefined'
    expect_json "$explanation.certain" false
}

@test "an assertion that fails in a child, and does not end the run, is not certain" {
    cat >a.cpp <<'END'
#include <cassert>
#include <sys/wait.h>
#include <unistd.h>
int main()
{
    if (!fork()) { assert(getpid() < 0); _exit(0); }
    wait(nullptr);
#ifndef NDEBUG
    return 1;
#endif
}
END
    cudabisect 0 explain --json --host-only a.cpp --good -DNDEBUG
    expect_in "$output" 'an assertion fails at a.cpp:6'
    expect_json "$explanation.certain" false
}

@test "an overflow is only likely the cause if the case cannot be judged with -fwrapv" {
    cat >a.cpp <<'END'
volatile int v = 1 << 30;
int main() { int n = v; if (n <= 0) return 1; int twice = n * 2; return twice < 0 ? 0 : 3; }
END
    write_script try.sh <<<'! has "-Xcompiler -fwrapv" || exit 125; nvcc "$@" a.cpp -o "$TMPDIR/$$" && "$TMPDIR/$$"'
    cudabisect 0 explain --json --host-only --script ./try.sh --bad '-Xcompiler -O2'
    expect_answer program signed-overflow a.cpp:2
    expect_summary Likely
    expect_in "$output" 'the case cannot be judged with -Xcompiler -fwrapv'
}

@test "an overflow is the cause where only the optimiser makes the program pass" {
    cat >a.cpp <<'END'
volatile int v = 1 << 30;
int main() { int n = v; if (n <= 0) return 1; int twice = n * 2; return twice < 0; }
END
    cudabisect 0 explain --json --host-only a.cpp --good -O2
    expect_answer program signed-overflow a.cpp:2
    expect_in "$output" 'The passing side fails too with -Xcompiler -fwrapv.'
}

# bats test_tags=sanitize
@test "a harmless overflow in host code is passed over for type punning" {
    with_hash a.cpp <<'END'
__attribute__((noinline)) int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }
int main() { int x; return pun(&x, (float *)&x); }
END
    cudabisect 0 explain --json --host-only a.cpp --bad -O2
    expect_answer program type-punning a.cpp:4
    expect_summary Likely
    [ "$(grep -c 'overflow at a.cpp:1, but it is not the cause' <<<"$output")" -eq 1 ]
}

@test "a harmless overflow is passed over for the next report, and a decisive one comes first" {
    with_hash a.cpp <<<'int main() { volatile char c = -1; return c > 0; }'
    cudabisect 0 explain --json --host-only a.cpp --bad '-Xcompiler -funsigned-char'
    expect_json "$explanation | [.class, .cause, .lines]" '["unknown",null,null]'

    with_hash a.cpp <<<'int main() { volatile char c = -1; id = 1 << (c & 32); return c > 0; }'
    cudabisect 0 explain --json --host-only a.cpp --bad '-Xcompiler -funsigned-char'
    expect_answer program shift a.cpp:3
    expect_summary Likely

    with_hash a.cpp <<'END'
int table[200];
int main() { volatile char c = -1; id = 1 << (c & 32);
    id = table[c + 1]; return c > 0; }
END
    cudabisect 0 explain --json --host-only a.cpp --bad '-Xcompiler -funsigned-char'
    expect_answer program out-of-bounds a.cpp:5
    expect_summary Likely
}

@test "an over-read in an innocent file hides no later report, and is not blamed" {
    cat >banner.cpp <<'END'
#include <stdlib.h>
int banner(int n) { volatile int spare = ((int *)calloc(4, 4))[3 + n]; return spare & 0; }
END
    cat >a.cpp <<'END'
int banner(int);
volatile int v = 1 << 30;
int main(int c, char **) { int n = banner(c) + v; if (n <= 0) return 1; int twice = n * 2; return twice >= 0; }
END
    cudabisect 0 explain --json --host-only a.cpp banner.cpp --bad -O2
    expect_answer program signed-overflow a.cpp:3

    echo 'int banner(int); int main(int c, char **) { int n = 1; return banner(c) + __builtin_constant_p(n); }' >a.cpp
    cudabisect 0 explain --json --host-only a.cpp banner.cpp --bad -O2
    expect_summary 'Cannot tell whose bug it is. A sanitizer found undefined behaviour, but only in a file'
}

@test "the program's own runtime error is not UBSan's" {
    cat >a.cpp <<'END'
#include <stdio.h>
int main() { int n = 1; fputs("a.cpp:2:5: runtime error: division by zero\n", stderr); return __builtin_constant_p(n); }
END
    cudabisect 0 explain --json --host-only a.cpp --bad -O2
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'UBSan and ASan report nothing'
}

@test "a report from a build in a subfolder names that folder's file" {
    mkdir -p project/lib
    printf '\nint name() { return 0; }\n' >project/util.cpp
    printf 'volatile int v = 1 << 30;\nint main() { int n = v; if (n <= 0) return 1; int twice = n * 2; return twice >= 0; }\n' >project/lib/util.cpp
    cudabisect 0 explain --json --host-only --dir project --run ./app --bad -O2 \
        --build 'nvcc -c util.cpp && (cd lib && nvcc -c util.cpp) && nvcc util.o lib/util.o -o app'
    expect_answer program signed-overflow lib/util.cpp:2
}

@test "a host sanitizer that runs out of time is not clean" {
    cat >a.cpp <<'END'
#include <unistd.h>
int main()
{
#ifdef __SANITIZE_ADDRESS__
    pause();
#endif
    int n = 1;
    return __builtin_constant_p(n);
}
END
    cudabisect 0 explain --json --host-only a.cpp --bad -O2 --timeout 1
    expect_in "$output" 'Host sanitizers: the run under them ran out of time.'
}

@test "several overflows are listed as likely, unless the guilty file singles one out" {
    cat >grow.cpp <<'END'
volatile int v = 1 << 30;
int main() { int n = v; if (n <= 0) return 1; int twice = n * 2; return twice < 0 ? 0 : 3; }
END
    with_hash both.cpp <grow.cpp
    cudabisect 0 explain --json --host-only both.cpp --bad -O2
    expect_answer program signed-overflow 'both.cpp:1 both.cpp:4'
    expect_summary Likely

    with_hash hash.cpp </dev/null
    cudabisect 0 explain --json --host-only hash.cpp grow.cpp --bad -O2
    expect_answer program signed-overflow grow.cpp:2
    expect_summary "Your program's bug"
}

@test "in a project, -fwrapv reaches the guilty file whether nvcc or g++ compiles it" {
    mkdir project
    echo 'int other() { return 0; }' >project/other.cpp
    with_hash project/a.cpp <<<'int main() { int n = 1; return __builtin_constant_p(n); }'
    cudabisect 0 explain --json --host-only --dir project --run ./app --host-flags --bad -O2 \
        --build 'g++ -c other.cpp && nvcc a.cpp other.o -o app'
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'overflow at a.cpp:1, but it is not the cause'

    cat >project/a.cpp <<'END'
volatile int v = 1 << 30;
int main() { int n = v; if (n <= 0) return 1; int twice = n * 2; return twice < 0 ? 0 : 3; }
END
    cudabisect 0 explain --json --host-only --dir project --run ./app --host-flags --bad -O2 \
        --build 'g++ -c a.cpp && nvcc a.o other.cpp -o app'
    expect_answer program signed-overflow a.cpp:2
    expect_summary "Your program's bug"
    expect_in "$output" 'The failing side passes with -Xcompiler -fwrapv'
}

@test "the host's sanitizers are run where no flag matters" {
    printf 'int main(int argc, char **)\n{\n    volatile int v = 1 << 30;\n    v = v * (argc + 1);\n    return 3;\n}\n' >a.cpp
    cudabisect 1 explain --json --host-only a.cpp --good -DA
    expect_answer program signed-overflow a.cpp:4
    expect_json "$explanation.summary | startswith(\"Likely\")" true
}

@test "the host's sanitizers are not clean if their output is hidden" {
    mkdir project
    echo 'int main() { int n = 1; return __builtin_constant_p(n); }' >project/a.cpp
    cudabisect 0 explain --host-only --build 'nvcc a.cpp -o app' --dir project \
        --run './app 2>/dev/null' --bad -O2
    expect_in "$output" 'Host sanitizers: their output was not seen.'
}

@test "a flag that a warning names is tried" {
    cat >k.cu <<'END'
constexpr int twice(int x) { return 2 * x; }
__global__ void work(int *v) { *v = twice(*v); }
END
    cudabisect 0 bisect --json -- nvcc -c -arch=sm_90 k.cu
    expect_json '.cases[0].findings | map(.flags)' '[["-expt-relaxed-constexpr"]]'
}

@test "a launch that is refused on one side only is the cause, though the program prints nothing" {
    echo '__global__ void work(int *v) { *v = 1; }' >k.cu
    BODY=refused explain_kernel entry '^$' --good BODY=
    expect_answer program launch ''
    expect_in "$output" 'The launch of work is refused: 96 registers x 1024 threads is more than 65,536.'
}

@test "an asm that reads memory is blamed, though repairing a harmless one cures too" {
    cat >k.cu <<'END'
__device__ __forceinline__ unsigned count(unsigned v)
{
    asm("popc.b32 %0, %0;" : "+r"(v));
    return v;
}
__device__ __forceinline__ unsigned load(const unsigned *p)
{
    unsigned v;
    asm("ldu.u32 %0, [%1];" : "=r"(v) : "l"(p));
    return v;
}
__global__ void work(unsigned *p, unsigned v)
{
    count(v);
    load(p);
    p[1] = v;
}
END
    explain_kernel entry 'popc|ldu' --good -G
    expect_answer program inline-asm k.cu:9

    explain_kernel entry popc --good -G
    expect_json "$explanation | [.class != \"compiler-suspected\", .cause]" '[true,null]'
    expect_in "$output" "It passes once the asm 'popc.b32 %0, %0;' at k.cu:3"
}

@test "an asm that writes an output too early, or an input, is blamed for certain" {
    cat >k.cu <<'END'
__global__ void work(unsigned *v)
{
    unsigned a = v[0], sum = a;
    asm("add.u32 %0, %0, 1; xor.b32 %0, %0, %1;"
        : "+r"(sum) : "r"(a));
    v[1] = sum;
}
END
    explain_kernel 'xor\.b32 (%r[0-9]+), \1, \1' debug --good -G
    expect_answer program inline-asm k.cu:4
    expect_summary "Your program's bug: an asm statement with a wrong constraint"
    expect_in "$output" 'as an early clobber'

    sed -i 's/add.u32 %0, %0, 1; xor.b32 %0, %0, %1/not.b32 %1, %1; add.u32 %0, %1, 1/; s/sum = a/sum = 0/; s/= sum;/= sum; v[2] = a;/' k.cu
    explain_kernel 'not\.b32 (%r[0-9]+),.*8\], \1;' debug --good -G
    expect_answer program inline-asm k.cu:4
    expect_in "$output" 'writes to an input'
}

@test "read-only loads of an unrolled loop are one place, and their addresses do not accuse ptxas" {
    cat >k.cu <<'END'
__global__ void work(int *v)
{
#pragma unroll
    for (int i = 1; i < 100; i++)
        v[i] += __ldg(v + i - 1);
}
END
    CUDABISECT_CLANG=none explain_kernel 'global\.nc' '-O0|add\.s64[^;]*;[^;]*%zero' --good '-Xptxas -O0'
    expect_answer program restrict k.cu:5
    expect_json "$explanation.exhibits | map(.title)" '["The failing side'"'"'s PTX there"]'
    expect_in "$output" '\n> ld.global.nc.s32'
}

@test "the search for the places of an edit is given up where dozens are needed" {
    {
        echo '__global__ void work(int *p) {'
        for i in $(seq 40); do echo "p[$((2 * i))] = $i;"; done
        echo '}'
    } >k.cu
    explain_kernel 'st\.global' target.*debug --good -G
    expect_in "$output" 'Volatile accesses: the edit changes the result when it is made everywhere'
    expect_json "$explanation | [.class, .lines]" '["program",null]'
    expect_json '.stats.runs < 250' true
}
