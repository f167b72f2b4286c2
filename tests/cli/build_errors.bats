#!/usr/bin/env bats
# Programs that do not build: the cure, how many builds it takes, and what is no cure.
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    export XDG_DATA_HOME=$BATS_TEST_TMPDIR/data
    echo '__global__ void k(float *p) { *p = 1; }' >k.cu
}

SM75='-gencode=arch=compute_75,code=sm_75'
SM80='-gencode=arch=compute_80,code=sm_80'
SM90='-gencode=arch=compute_90,code=sm_90'
BIG='__global__ void big(double *p) { __shared__ double t[8192]; t[threadIdx.x] = *p; *p = t[7]; }'

# with_asm INSTRUCTION: k.cu has it on line 2.
with_asm() {
    printf '__global__ void k() {\n    asm volatile("%s;");\n}\n' "$1" >k.cu
}

# expect_cure FINDINGS: as expect_findings, within 12 builds.
expect_cure() {
    expect_findings "$1"
    expect_json '[.stats.builds, 12] | max' 12
}

expect_note() {
    expect_in "$(jq -r '.cases[0].notes[]' <<<"$output")" "$1"
}

expect_targets() {
    expect_json '.cases[0].ladders[0].summary' "\"$1\""
}

# expect_answer SUMMARY ADVICE: the first sentence of explain, and the start of its fix.
expect_answer() {
    expect_json '.cases[0].explanation.summary' "\"$1\""
    expect_json '.cases[0].explanation | .evidence - [.summary] == .evidence' true
    expect_in "$(jq -r '.cases[0].explanation.advice[0]' <<<"$output")" "$2"
}

# add_toolkit VERSION: the real nvcc under that version. It also takes sm_70, and defines OLD.
add_toolkit() {
    mkdir -p "$XDG_DATA_HOME/cudabisect/toolkits/$1/bin"
    write_script "$XDG_DATA_HOME/cudabisect/toolkits/$1/bin/nvcc" <<END
has --version && exec echo "Cuda compilation tools, release ${1%.*}, V$1"
for word; do shift; set -- "\$@" "\$(printf '%s\n' "\$word" | sed 's/_70/_86/g')"; done
exec '$(command -v nvcc)' -DOLD "\$@"
END
}

# ---- What is no cure

@test "-rdc and -dlto, which leave a limit to the device link, are no cures" {
    echo "$BIG" >k.cu
    cudabisect 1 bisect --json -- nvcc -arch=sm_80 -c k.cu
    expect_cure ""
    expect_note "big(double*) needs 65536 bytes of shared memory, and the limit is 49152"
    for flag in -rdc=true -dlto -arch=compute_80; do
        cudabisect 1 bisect --json --good "$flag" -- nvcc -arch=sm_80 -c k.cu
        expect_findings ""
        expect_note "A set that builds is no cure"
    done
}

@test "a macro that leaves the kernel out is no cure" {
    printf '#ifndef NDEBUG\n%s\n#endif\n' "$BIG" >k.cu
    cudabisect 1 bisect --json -- nvcc -cubin k.cu
    expect_cure ""
    expect_note "with -DNDEBUG, the kernel big is left out"

    printf '#if defined A || defined B\nint x = y;\n#endif\n#ifdef C\n__global__ void c() {}\n#endif\n' >k.cu
    cudabisect 0 bisect --json -- nvcc -DA -DB -DC -ptx k.cu
    expect_findings "cure without -DA -DB: compile error"

    printf '#ifdef FP8\n__global__ void scale() { undeclared(); }\n#endif\n' >k.cu
    cudabisect 1 bisect --json --good without=-DFP8 --build 'nvcc -DFP8 -c k.cu'
    expect_findings ""
    expect_note "without -DFP8, the kernel scale is left out"
}

@test "a macro that keeps the kernel is a cure" {
    printf '#include <cassert>\n__global__ void k() { assert(undeclared); }\n' >k.cu
    cudabisect 0 bisect --json -- nvcc -ptx k.cu
    expect_cure "cure -DNDEBUG: compile error"
}

@test "a pasted device link does not blame its target" {
    echo '__device__ int f(); __global__ void k(int *p) { *p = f(); }' >k.cu
    nvcc -arch=sm_80 -dc k.cu
    cudabisect 1 explain --json -- nvcc -arch=sm_80 -dlink k.o -o link.o
    expect_findings ""
    expect_answer "It does not build: Undefined reference to 'f()' in 'k.o'." "The file that defines it"
}

# ---- What the diagnostic suggests

@test "a newer standard of C++ is the cure, and explain gives the line and the fix" {
    printf '#if __cplusplus < 201703L\n#error requires C++17\n#endif\n' >k.cu
    cudabisect 0 explain --json -- nvcc -O3 -std=c++14 -c k.cu
    expect_cure "cure -std=c++17: compile error"
    expect_answer "It does not build at k.cu:2: requires C++17." "Build with -std=c++17."
    cudabisect 0 report
    expect_in "$output" ">    2 | #error requires C++17"
}

@test "each target is built alone, and the cure says which it gives up" {
    with_asm barrier.cluster.arrive
    cudabisect 0 explain --json -- nvcc "$SM75" "$SM80" "$SM90" -fatbin k.cu
    expect_cure "cure without -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80: compile error"
    expect_targets "builds for sm_90; not for sm_75, sm_80"
    expect_note "The cure gives up the targets sm_75, sm_80."
    expect_answer "It does not build at k.cu:2: Feature 'barrier.cluster.arrive' requires .target sm_90 or higher." \
        '#if __CUDA_ARCH__'
}

@test "a project is told where its targets are set, and of an error behind the first" {
    with_asm cp.async.commit_group
    printf 'ARCHS = 75 80\nall:\n\tnvcc $(foreach a,$(ARCHS),-gencode arch=compute_$a,code=sm_$a) -c k.cu\n' >Makefile
    cudabisect 0 bisect --json --build make
    expect_cure "cure -gencode arch=compute_80,code=sm_80: compile error"
    expect_note "The project's targets are set at Makefile:1."

    printf '\tg++ -shared k.o -labsent\n' >>Makefile
    cudabisect 1 bisect --json --build make
    expect_cure ""
    expect_targets "compiles for sm_80; not for sm_75"
    expect_note "code=sm_80, but the build then stops at another: /usr/bin/ld: cannot find -labsent"
}

@test "the a and f targets are tried, each as a -gencode" {
    with_asm wgmma.fence.sync.aligned
    cudabisect 0 bisect --json -- nvcc -arch=sm_90a -fatbin k.cu
    expect_cure "cure -gencode arch=compute_90a,code=sm_90a: compile error"
    expect_note "The cure gives up the PTX for compute_90"

    with_asm tcgen05.fence::before_thread_sync
    cudabisect 0 bisect --json -- nvcc -cubin k.cu
    expect_cure "cure -gencode arch=compute_100f,code=sm_100f: compile error"
    expect_note "The cure gives up nvcc's default target"
}

@test "ladder --targets has the a and f targets" {
    printf '#if defined __CUDA_ARCH__ && !defined __CUDA_ARCH_FEAT_SM90_ALL\n#error no\n#endif\n' >k.cu
    cudabisect 0 ladder --json --targets --build-only -- nvcc -ptx k.cu
    expect_in "$(jq -r '.cases[0].ladders[0].summary' <<<"$output")" "to sm_90; builds with sm_90a; fails from sm_100 "
    expect_in "$output" '"sm_100f"'
}

@test "a kernel over a limit is named, with its number and the limit" {
    echo "$BIG" >k.cu
    cudabisect 0 explain --json -- nvcc -arch=sm_90 -cubin k.cu
    expect_cure "cure -gencode arch=compute_90a,code=sm_90a: compile error"
    expect_answer "It does not build at k.cu:1: big(double*) needs 65536 bytes of shared memory, and the limit is 49152." \
        "Or make its __shared__ arrays smaller"
    expect_json '.cases[0].notes | map(select(startswith("Over a limit")))' '[]'

    printf '__constant__ int few[9], table[20000];\n__global__ void k(int *p) { *p = table[*p] + few[*p]; }\n' >k.cu
    cudabisect 1 explain --json -- nvcc -cubin k.cu
    expect_answer "It does not build at k.cu:2: the file needs 80036 bytes of constant memory, and the limit is 65536; its largest array is table, with 80000." \
        "Declare the largest __constant__ arrays __device__"

    echo 'struct B { char c[40000]; }; __global__ void k(B b) {}' >k.cu
    cudabisect 1 explain --json -- nvcc -ptx k.cu
    expect_answer "It does not build at k.cu:1: k(B) needs 40000 bytes of parameters, and the limit is 32764." \
        "pass a pointer"
}

@test "too few registers are blamed on their limit, and not on the warning" {
    cat >k.cu <<'END'
__global__ void k(double *p, int n) {
    double r[24];
    for (int i = 0; i < 24; i++) r[i] = p[i];
    while (n--)
#pragma unroll
        for (int i = 0; i < 24; i++) r[i] *= r[(i + 3) % 24];
    for (int i = 0; i < 24; i++) p[i] = r[i];
}
END
    cudabisect 0 explain --json -- nvcc -cubin k.cu -maxrregcount=24 -Xptxas=-warn-spills,-Werror
    expect_cure "trigger -maxrregcount=24: compile error"
    expect_json '.cases[0].explanation | [.kernels, .lines[0].line]' '[["k(double*, int)"],1]'

    echo 'extern __device__ void f(); __global__ void __launch_bounds__(1024, 2) k() { f(); }' >main.cu
    echo 'int main() {}' >>main.cu
    sed -i 's/__global__ void k/__device__ void g/' k.cu
    echo '__device__ double *p; __device__ int n; __device__ void f() { g(p, n); }' >>k.cu
    cudabisect 0 explain --json --build-only main.cu k.cu --flags '-arch=sm_80 -rdc=true'
    expect_cure "cure -maxrregcount=32: link error"
    expect_in "$(jq -r '.cases[0].explanation.summary' <<<"$output")" "k() needs "
    expect_in "$output" " registers, and the limit is 32."
}

@test "a link error gets the line of the warning that names its cure, and no other advice" {
    echo 'template <class T> __global__ void scale(T *p) {} template __global__ void scale(int *);' >k.cu
    printf 'template <class T> __global__ void scale(T *p);\nint main() { scale<int><<<1, 1>>>(0); }\n' >main.cu
    cudabisect 0 explain --json --build-only main.cu k.cu
    expect_findings "cure -static-global-template-stub=false: link error"
    expect_json '.cases[0].explanation | [.lines[0].file, .advice[0]]' \
        '["main.cu","Build with -static-global-template-stub=false."]'
}

@test "another toolkit is tried before a target is given up, and before giving up" {
    add_toolkit 12.4.1
    cudabisect 0 bisect --json --no-cache -- nvcc -gencode=arch=compute_70,code=sm_70 "$SM80" -fatbin k.cu
    expect_cure "cure cuda=12.4.1: compile error"
    printf '#ifndef OLD\n#error removed\n#endif\n' >k.cu
    cudabisect 0 bisect --json --no-cache -- nvcc -ptx k.cu
    expect_cure "cure cuda=12.4.1: compile error"
}

# ---- The user's own flags

@test "two flags that must both go are found beside one that is needed" {
    printf 'int width = WIDTH;\n#if defined A || defined B\n#error no\n#endif\n' >k.cu
    cudabisect 0 bisect --json -- nvcc -DA -DB -DWIDTH=4 -ptx k.cu
    expect_cure "cure without -DA -DB: compile error"
}

@test "warnings with which no program builds are narrowed" {
    cudabisect 0 bisect --json -- nvcc -O2 -Xcompiler=-Wall,-Wpedantic,-Werror -c k.cu
    expect_cure "trigger -Xcompiler -Wpedantic -Xcompiler -Werror: compile error"
}

@test "a flag's place is the file that the user wrote" {
    printf '#ifdef FAST\n#error no\n#endif\n' >k.cu
    mkdir build
    echo 'command = nvcc -DFAST' >build/build.ninja
    printf 'import subprocess\nsubprocess.run(["nvcc", "-DFAST", "-c", "k.cu"], check=True)\n' >setup.py
    cudabisect 0 bisect --json --build 'python3 setup.py'
    expect_cure "cure without -DFAST: compile error"
    expect_note "-DFAST is the project's own flag: see setup.py:2."
}

# ---- Timeouts and limits

@test "a build that times out names the tool that was running" {
    mkdir -p kit
    cp "$(command -v sleep)" kit/ptxas
    write_script nvcc <<END
if has k.cu && ! has --dryrun; then
    has -DFAST || '$PWD/kit/ptxas' 600
    for word; do [ "\$last" != -o ] || echo made >"\$word"; last=\$word; done
    exit 0
fi
exec '$(command -v nvcc)' "\$@"
END
    cudabisect 0 explain --json --nvcc ./nvcc --no-cache --build-timeout 2 --good -DFAST -- nvcc -cubin k.cu
    expect_json '.cases[0].explanation.stage' '"ptxas"'
    expect_answer "It does not build: the build ran out of time in ptxas." "Build with -DFAST."
}

@test "a relative limit is measured against the command's own target" {
    printf '__global__ void k(int *p) {\n#if __CUDA_ARCH__ >= 900\nvolatile int a[64]; a[*p] = 1; *p = a[1];\n#else\nvolatile int a[4]; a[*p] = 1; *p = a[1];\n#endif\n}\n' >k.cu
    cudabisect 1 bisect --json --limit 'stack<=1.5x' -- nvcc -arch=sm_90 -O2 -cubin k.cu
    expect_findings ""
    expect_json '[.cases[0].cells[].verdict] | unique' '["pass"]'
}

# ---- No nvcc

@test "clang as the CUDA compiler gets one answer in every form" {
    local clang='clang++ -x cuda -nocudainc -nocudalib --cuda-host-only -c k.cu' form
    echo 'int x;' >k.cu
    write_script build.sh <<<"$clang -o \$TMPDIR/k.o"
    printf '# Not for nvcc.\nset -e\n  clang++ "$@" \\\n    k.cu -o app\n./app\n' >lines.sh
    printf '[{"directory": "%s", "file": "k.cu", "command": "%s"}]' "$PWD" "$clang" >compile_commands.json
    printf 'cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\n' >CMakeLists.txt
    while read -r form; do
        eval "cudabisect 2 $form"
        expect_in "$stderr" "clang is the CUDA compiler here, and its flags are not searched"
        expect_in "$stderr" "cudabisect explain -- ./app"
    done <<END
bisect -- $clang
ladder -- sh -c '$clang'
bisect k.cu --nvcc clang++
bisect --build '$clang'
bisect --script '$clang'
explain --script ./build.sh --host-only
bisect --script ./build.sh
ladder --script 'sh lines.sh'
explain -- ./build.sh
bisect compile_commands.json --file k.cu
explain compile_commands.json --run ./app
bisect --cmake . --configure -DCMAKE_CUDA_COMPILER=clang++
END

    echo '$NVCC "$@" k.cu' >>build.sh
    cudabisect 3 bisect --script ./build.sh
    expect_in "$output" "no GPU"
}

@test "a build or a script that never calls nvcc is not searched, or blamed on host code" {
    echo 'int x;' >k.c
    cudabisect 3 bisect --json --build 'gcc -c k.c && echo "ptxas fatal : no" && false'
    expect_cure ""
    expect_in "$output" "the build fails before it calls nvcc"

    write_script t.sh <<<'! has -O0'
    cudabisect 0 explain --json --host-only --script ./t.sh --good -O2 --bad -O0
    expect_json '.cases[0].explanation | [.class, .stage]' '["unknown",null]'
    expect_in "$output" "The script never called nvcc"
}
