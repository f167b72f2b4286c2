#!/usr/bin/env bats
# Programs that are already built. The toolkit is real and the driver is a stand-in, in which the
# kernel `step` gives a wrong result if ptxas has optimised it.
# bats file_tags=no-sanitize
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    fake_gpus "90 Fake A"
    cat >k.cu <<'END'
extern "C" __global__ void bystander(int *out) { *out = 1; }
extern "C" __global__ void step(int *out)
{
    int x = 1;
#pragma unroll
    for (int i = 0; i < 24; i++)
        asm volatile("mad.lo.s32 %0, %0, %0, 7;" : "+r"(x));
    *out = x;
}
END
    TEST='./app embedded "" | grep -qx "80 0"'
}

# build_app NVCC_FLAG...
build_app() {
    nvcc -fatbin "$@" k.cu -o k.fatbin
    printf '.section .rodata,"a"\n.balign 8\n.globl embedded_image\nembedded_image: .incbin "%s"\n' \
        k.fatbin >image.s
    cc -Wa,--noexecstack "$ROOT/tests/standins/launcher.c" image.s "$LD_LIBRARY_PATH/libcuda.so.1" \
        -pthread -ldl -o app
    rm k.fatbin
}

@test "ladder finds the level with no source and no build, and cell repeats a set" {
    build_app -arch=sm_90
    rm k.cu
    cudabisect 0 ladder --json -- "$TEST"
    expect_findings "cure -Xptxas -O0: exit 1"
    expect_json .stats.builds 0
    cudabisect 1 cell -- "$TEST"
    cudabisect 0 cell --with '-Xptxas -O0' -- "$TEST"
}

@test "explain names the kernel, whatever other GPUs the program was built for" {
    build_app -lineinfo -gencode 'arch=compute_90,code=[sm_90,compute_90]' \
        -gencode arch=compute_80,code=compute_80 -gencode arch=compute_100,code=compute_100
    cudabisect 0 explain --json --good '-Xptxas -O0' -- "$TEST"
    expect_json '.cases[0].explanation | [.stage, .kernels]' '["ptxas",["step"]]'
    expect_json '.cases[0].explanation.not_done | any(test("JIT"))' false
    expect_json '.cases[0].explanation.files | map(.[:7])' '["module-"]'
}

@test "explain gives the line that -lineinfo has recorded, though the source is not here" {
    cat >k.cu <<'END'
#line 7 "/gone/cuda-12.4/targets/x86_64-linux/include/next.hpp"
__device__ __forceinline__ void next(int &x) { asm volatile("mad.lo.s32 %0, %0, %0, 7;" : "+r"(x)); }
#line 1 "/gone/k.cu"
extern "C" __global__ void bystander(int *out) { *out = 1; }
extern "C" __global__ void step(int *out)
{
    int x = 1;
#pragma unroll
    for (int i = 0; i < 24; i++) next(x);
    *out = x;
}
END
    build_app -arch=sm_90 -lineinfo
    mkdir bin
    write_script bin/compute-sanitizer <<'END'
while [ "${1#--}" != "$1" ]; do shift 2; done
echo "========= ERROR SUMMARY: 0 errors" >&2
exec "$@"
END
    PATH=$PWD/bin:$PATH cudabisect 0 explain --json --good '-Xptxas -O0' -- "$TEST"
    expect_json '.cases[0].explanation.lines | map([.file, .line, .text])' '[["/gone/k.cu",6,""]]'
    cudabisect 0 report latest
    expect_in "$output" ' at /gone/k.cu:6, in step.'
    expect_in "$output" 'It still fails when every load and store in the PTX is volatile.'
    expect_in "$output" 'Cured by -Xptxas -O0 (otherwise exit 1)'
    expect_in "$output" 'Build the source of those modules again with -Xptxas -O0.'
}

@test "memcheck runs on the replay, unless the program loads a framework with a pool" {
    build_app -arch=sm_90 -lineinfo
    mkdir bin
    write_script bin/compute-sanitizer <<END
echo "\$*" >>"$BATS_TEST_TMPDIR/watched"
while [ "\${1#--}" != "\$1" ]; do shift 2; done
echo "========= ERROR SUMMARY: 0 errors" >&2
exec "\$@"
END
    PATH=$PWD/bin:$PATH cudabisect 0 explain --json --good '-Xptxas -O0' -- "$TEST"
    expect_in "$(grep memcheck ../watched)" --sanitize
    run -1 grep embedded ../watched

    echo 'int pool;' | cc -x c -shared - -o libc10.so
    PATH=$PWD/bin:$PATH cudabisect 0 explain --good '-Xptxas -O0' -- \
        "LD_PRELOAD=\$LD_PRELOAD:$PWD/libc10.so $TEST"
    expect_in "$(grep memcheck ../watched)" embedded
}

@test "the flags that the program was built with are kept, and are suspects" {
    build_app -arch=sm_90 -Xptxas -O0
    cudabisect 1 bisect --bad -fmad=false -- "$TEST"
    expect_in "$output" "passes in all"
    cudabisect 0 bisect --json --bad '-Xptxas -O3' -- "$TEST"
    expect_findings "trigger -Xptxas -O3: exit 1"
}

@test "a program with no PTX for the GPU is refused, with the flag that embeds it" {
    build_app -gencode arch=compute_90,code=sm_90 -gencode arch=compute_100,code=compute_100
    cudabisect 2 ladder -- "$TEST"
    expect_in "$stderr" "hold no PTX for this GPU"
    expect_in "$stderr" "code=compute_XX"
}

@test "no flag is blamed if the PTX, assembled again as it was, does not fail" {
    nvcc -cubin -arch=sm_90 k.cu -o wrong.cubin
    echo 'extern "C" __global__ void bystander() {} extern "C" __global__ void step(float *x) { *x = tanf(*x); }' >other.cu
    nvcc -ptx -arch=sm_90 other.cu
    fatbinary --create=mixed --64 --image3=kind=elf,sm=90,file=wrong.cubin --image3=kind=ptx,sm=90,file=other.ptx
    nvcc() { cp mixed k.fatbin; }
    build_app
    cudabisect 3 ladder -- "$TEST"
    expect_in "$output" "the program's PTX is assembled again. That alone made the difference"
}

@test "a command's own compiles are searched first, and then its prebuilt modules" {
    build_app -arch=sm_90
    echo '__global__ void other() {}' | nvcc -x cu -ptx -arch=sm_90 - -o other.ptx
    cudabisect 0 bisect --json --good '-Xptxas -O0' -- "ptxas -arch=sm_90 other.ptx -o /dev/null; $TEST"
    expect_findings "cure -Xptxas -O0 CUDABISECT_MODULES=1: exit 1"
}

@test "a negative answer says how many modules no option reached" {
    build_app -gencode arch=compute_90,code=sm_90
    mv app prebuilt
    build_app -arch=sm_90
    cudabisect 1 bisect --bad -fmad=false -- './prebuilt embedded "" && ./app embedded ""'
    expect_in "$output" "No option reached 1 of the 2 GPU modules that ran. They are prebuilt, in prebuilt."

    printf '#include <stdlib.h>\nint main(void) { return !!system("./prebuilt embedded x"); }\n' >main.c
    cudabisect 1 bisect main.c --bad -DX
    expect_in "$output" "No option reached 1 of the 1 GPU modules"
}

@test "--compare-launches judges a program that has no test, built or not" {
    build_app -arch=sm_90
    cudabisect 1 bisect --good '-Xptxas -O0' -- ./app embedded x
    cudabisect 0 explain --json --compare-launches --good '-Xptxas -O0' -- ./app embedded x
    expect_findings "cure -Xptxas -O0: launch differs"
    expect_json '.cases[0].explanation | [.kernels, .launch.number]' '[["step"],1]'

    echo '{axes: {p: [-Xptxas -O0, -Xptxas -O0 -lineinfo, ""]},
        cases: [{command: "date +%N; ./app embedded x", compare: {launches: true}}]}' >m.yaml
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].cells[] | .signature // .verdict]' '["pass","pass","launch differs"]'
    expect_in "$output" "launch 1 of step gives another result"
}

@test "--compare-launches clears no flag where nothing was compared" {
    build_app -arch=sm_90
    cudabisect 3 bisect --compare-launches --good '-Xptxas -O0' -- ./app embedded managed
    expect_in "$output" "a kernel could not be compared, since it"
    cudabisect 2 bisect --compare-launches --script true --bad -DX
    expect_in "$stderr" "launches cannot be compared for a script"
}
