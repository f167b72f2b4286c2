#!/usr/bin/env bats
# Marked memory, clang's warnings, delays and added waits. nvcc and clang are real; the stand-in
# driver is the GPU, and a kernel fails, passes or reports a mark by what the PTX holds.
# shellcheck disable=SC2154,SC2030,SC2031,SC2016
# bats file_tags=no-sanitize

load helpers
load explain/helpers

setup() {
    enter_sandbox
    command -v clang++-22 >/dev/null || skip "clang-22 is not installed"
}

# Patterns for the settings in the PTX.
marked='settings\[6\] = \{1,'
odd_warps='settings\[6\] = \{0, 0, 2863311530,'
all_warps='settings\[6\] = \{0, 0, 4294967295,'

# report_marks PATTERN KIND...: code that matches reports those kinds of mark at each of its places.
report_marks() {
    export SAY_IF=$1 SAY
    SAY=$(for kind in "${@:2}"; do seq -f 'cudabisect-mark: %g' $((8 + kind)) 8 400; done)
}

# Only nvcc's optimised code fails, so cicc is suspected unless something is found.
explain_unset_flag() {
    cat >k.cu <<'END'
__global__ void work(int *v)
{
    __shared__ int status;
    if (threadIdx.x == 7) status = -34;
    __syncthreads();
    *v = status == -34;
}
END
    explain_kernel "${1-entry}" "${2-replaced|debug}" --good -G
}

# bats test_tags=sanitize
@test "a use of unset shared memory, whose read the optimiser has removed, is the program's bug" {
    report_marks "$marked" 0 4
    explain_unset_flag
    expect_answer program uninitialised k.cu:6
    expect_summary Likely
    expect_in "$output" 'The optimiser has removed that read'
}

@test "a mark that is only copied keeps cicc from being suspected, and proves nothing" {
    report_marks "$marked" 1
    explain_unset_flag
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'The kernel copies local memory that was never set at k.cu:6.'
}

@test "data that only equals a mark is not a report" {
    report_marks __cudabisect_report_mark 0 4
    explain_unset_flag
    expect_json "$explanation.class" '"compiler-suspected"'
    expect_in "$output" 'The kernel reads no shared or local memory that was never set.'
}

@test "memory is marked where the passing side has an option that nvcc refuses beside -G" {
    cat >k.cu <<'END'
__global__ void work(int *v)
{
    __shared__ int sums[32];
    int sum = 0;
    for (int i = 1; i <= 1000; i++) sum += i;
    sums[threadIdx.x] = sum;
    *v = sums[*v];
}
END
    explain_kernel 500500 replaced --good '-Xcicc -O0'
    expect_in "$output" 'The kernel reads no shared or local memory that was never set.'
}

@test "unset memory is proven the cause if the verdict follows the mark" {
    report_marks "$marked" 0
    explain_unset_flag "$marked|st\\.global\\.u32[^;]*;[^;]*ret" 'replaced'
    expect_answer program uninitialised k.cu:6
    expect_summary "Your program's bug"
}

@test "a read of a dead frame is proven the cause if the passing side fails once that is filled" {
    report_marks "$marked" 2
    explain_unset_flag 'settings\[6\] = \{[01], 0, 0, 0, 0, 0\}|st\.global\.u32[^;]*;[^;]*ret' replaced
    expect_answer program dangling k.cu:6
    expect_summary "Your program's bug"
}

@test "clang's warning counts only if it is about the guilty code" {
    cat >k.cu <<'END'
__device__ auto unused(int n) { return [&] { return n; }; }
__device__ __forceinline__ auto gain(int factor)
{
    return [&](int x) { return x * factor; };
}
__global__ void work(int *v) { *v = gain(v[1])(v[2]); }
END
    explain_kernel entry 'replaced|debug' --good -G
    expect_answer program dangling k.cu:4
    expect_in "$output" 'clang warns at k.cu:4'
}

write_exchange() {
    cat >k.cu <<'END'
__global__ void work(int *v, int *scratch)
{
    int own = v[threadIdx.x];
    scratch[threadIdx.x] = -own;
    v[threadIdx.x] = scratch[threadIdx.x ^ 32];
}
END
}

# bats test_tags=sanitize
@test "a delay that breaks the passing side gives the last access where it matters" {
    write_exchange
    explain_kernel "-m 64 *-g|$odd_warps [01],|neg" "settings\\[6\\] = \\{(1|0, 0, ([^2]|2863311530, [23]))|-O0[^{]*entry" \
        --good '-Xptxas -O0'
    expect_answer program race k.cu:4
    expect_in "$output" "the passing side's verdict changes when odd warps are delayed at k.cu:4."
}

@test "a delay that cures only the failing side does not outweigh a sign against ptxas" {
    write_exchange
    explain_kernel neg "-O0|$all_warps|neg\\.s32[^;]*;[^;]*%zero" --good '-Xptxas -O0'
    expect_summary 'Cannot tell whose bug it is. The experiments disagree.'
}

write_gather() {
    cat >k.cu <<'END'
__global__ void work(unsigned char *order, int *scratch)
{
    int at = order[threadIdx.x];
    int value = scratch[at];
    scratch[threadIdx.x] = -value;
}
END
}

@test "a delay of some warps is tried beyond the last access where a delay of all matters" {
    write_gather
    explain_kernel neg "-O0|$all_warps 0,|$odd_warps [01]," --good '-Xptxas -O0'
    expect_answer program race k.cu:4
    expect_in "$output" "the failing side's verdict changes when odd warps are delayed at k.cu:4."
}

@test "a longer delay is tried beyond the last access where a short one matters" {
    write_gather
    explain_kernel neg "-O0|$odd_warps (0,|1, [0-9]+, 128000)" --good '-Xptxas -O0'
    expect_answer program race k.cu:4
}

@test "where timing changes the bytes but no group cures, each branch of the code is delayed alone" {
    cat >k.cu <<'END'
__global__ void work(int *v, int *scratch)
{
    if (blockIdx.x > 0) {
        scratch[blockIdx.x] = v[blockIdx.x];
        return;
    }
    int at = v[threadIdx.x];
    int value = scratch[at];
    v[threadIdx.x] = -value;
}
END
    explain_kernel neg "-O0|$all_warps [23], 4," --good '-Xptxas -O0'
    expect_in "$output" "Delaying warps or blocks changes neither side's verdict."
    BODY='varies wrong' explain_kernel neg "-O0|$all_warps [23], 4," --good '-Xptxas -O0'
    expect_answer program race k.cu:8
    BODY='varies wrong' explain_kernel neg "-O0|$all_warps [01], 1," --good '-Xptxas -O0'
    expect_answer program race k.cu:4
}

@test "a volatile access may cure only by being slower, so the line of a delay comes before it" {
    write_gather
    local cures="-O0|ld\.volatile\.global\.u8|$odd_warps [01],"
    explain_kernel neg "$cures" --good '-Xptxas -O0'
    expect_answer program race 'k.cu:4 k.cu:3'
    BODY='varies wrong' explain_kernel neg "$cures" --good '-Xptxas -O0' --no-cache
    expect_answer program race 'k.cu:4 k.cu:3'
}

@test "the wait that is too weak is named" {
    cp "$ROOT/reproducers/check.h" .
    sed '/^int main/,$d; s/void matvec/void work/' "$ROOT/reproducers/staged_matvec.cu" >k.cu
    explain_kernel 'cp\.async' "-O0|$all_warps|cp\\.async\\.wait_all" --good '-Xptxas -O0'
    expect_json "$explanation | [.class, .cause, .certain, .lines[1].text]" \
        '["program","race",true,"waitGroups<1>();"]'
    expect_in "$output" 'waits for all copies.'
}

@test "a missing wait for a bulk copy is named" {
    cp "$ROOT/tests/gpu/explain/waits.h" .
    sed '/^int main/,$d; s/void fill/void work/; /#ifndef NO_WAIT/,/#endif/d' \
        "$ROOT/tests/gpu/explain/pending_store.cu" >k.cu
    explain_kernel 'bulk_group' '-O0|bulk_group[^;]*;[^;]*commit_group;[^;]*wait_group 0' \
        --good '-Xptxas -O0'
    expect_json "$explanation | [.class, .cause, .certain]" '["program","race",false]'
    expect_in "$output" 'is followed by cp.async.bulk.wait_group 0.'
}

@test "a wait on an mbarrier that ends too soon is not taken for a missing fence" {
    cat >k.cu <<'END'
__global__ void work(int *v, unsigned to, unsigned bar)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];"
                 ::"r"(to), "l"(v), "r"(bar) : "memory");
    __syncthreads();
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%0], 0; }" ::"r"(bar) : "memory");
}
END
    explain_kernel mbarrier '-O0|try_wait[^;]*;[^;]*%slept|fence[^;]*;[^;]*bar\.sync' \
        --good '-Xptxas -O0'
    expect_answer program race k.cu:6
    expect_in "$output" 'Check its parity'
}

@test "a result that varies only with the order of floating-point atomics is not a race" {
    printf '__global__ void work(float *v)\n{\n    atomicAdd(v, v[1 + threadIdx.x]);\n}\n' >k.cu
    BODY='varies wrong' explain_kernel 'add\.f32' -O0 --good '-Xptxas -O0'
    expect_json "$explanation | [.class, .lines[0].line]" '["numerics",3]'
    expect_in "$output" 'only the order in which those are added differs'
}

@test "sums that each side always makes in an order of its own are numerics if a delay changes it" {
    printf '__global__ void work(float *v)\n{\n    atomicAdd(v, v[1 + threadIdx.x]);\n}\n' >k.cu
    explain_kernel 'add\.f32' ", debug|$odd_warps" --good -G
    expect_answer numerics sum-order k.cu:3
    expect_json "$explanation.not_done | map(select(test(\"^UBSan\")))" \
        "[\"UBSan: it reports nothing, but clang's checked kernel fails too.\"]"
    explain_kernel 'add\.f32' ', debug' --good -G
    expect_json "$explanation.class == \"numerics\"" false
}

@test "sums that cannot be replayed are put down to neither the program nor the compiler" {
    printf '__global__ void work(float *v)\n{\n    atomicAdd(v, v[1 + threadIdx.x]);\n}\n' >k.cu
    WAYS=graph explain_kernel 'atom\.global\.add\.f32' ', debug' --good -G
    expect_json "$explanation.class" '"unknown"'
    expect_in "$output" 'may differ only in the order of their floating-point atomics'
}

@test "an error of CUDA is not put down to the order of sums" {
    printf '__global__ void work(float *v)\n{\n    atomicAdd(v, v[1 + threadIdx.x]);\n}\n' >k.cu
    WAYS=graph SAY_IF='atom\.global\.add\.f32' SAY=cudaErrorIllegalAddress \
        explain_kernel 'atom\.global\.add\.f32' '^$' --good -G
    expect_in "$output" "Delaying warps or blocks changes neither side's verdict."
    expect_json "$explanation.evidence | any(test(\"order of their\"))" false
}

@test "atomics whose results are stored as a vector may give other bytes in another order" {
    cat >k.cu <<'END'
__global__ void work(float *v, float2 *before)
{
    before[threadIdx.x] = make_float2(atomicAdd(v, v[2]), atomicAdd(v + 1, v[3]));
}
END
    BODY='varies wrong' explain_kernel 'add\.f32' -O0 --good '-Xptxas -O0'
    expect_json "$explanation.class == \"numerics\"" false
}

@test "a wait for wgmma that is too weak is named, in code for sm_90a" {
    cp "$ROOT/tests/gpu/explain/waits.h" .
    sed '/^int main/,$d; s/void square/void work/' "$ROOT/tests/gpu/explain/pending_wgmma.cu" >k.cu
    stand_in_for_gpu
    cudabisect 0 explain --json --nvcc bin/nvcc k.cu --good '-Xptxas -O0' \
        --args "work mma_async '-O0|aligned 1;[^;]*commit_group[^;]*;[^;]*aligned 0'" \
        --flags 'runtime.o -arch=sm_90a -no-compress -cudart=none -cudadevrt=none'
    expect_json "$explanation | [.class, .cause]" '["program","race"]'
    expect_in "$output" 'waits for all wgmma.'
}
