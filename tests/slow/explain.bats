#!/usr/bin/env bats
# The steps of `explain` that take many real builds. tests/cli/explain/runtime.cpp plays the GPU.
# shellcheck disable=SC2154

load ../cli/helpers

explanation='.cases[0].explanation'

# explain_kernels KERNEL TEXT OPTION...: kernels.cu fails if KERNEL runs from PTX that holds TEXT.
explain_kernels() {
    c++ -c "$ROOT/tests/cli/explain/runtime.cpp"
    cudabisect 0 explain --json --host-only kernels.cu --args "$1 $2" "${@:3}" \
        --flags 'runtime.o -arch=compute_90 -no-compress -cudart=none -cudadevrt=none'
}

@test "the guilty kernel is found by swapping, and told from its overload" {
    cat >kernels.cu <<'END'
__device__ float own;
__global__ void first(float *v) { own = v[0] * v[1]; }
__global__ void scale(float *v) { v[0] *= v[1]; }
__global__ void scale(double *v) { v[0] *= v[1]; }
template <class T> __global__ void last(T *v) { v[0] *= v[1]; }
template __global__ void last(float *);
END
    explain_kernels scalePf mul.ftz --bad -ftz=true --bundle report
    expect_json "$explanation | [.stage, .kernels, .pass, .class]" \
        '["cicc",["scale(float*)"],null,"numerics"]'
    grep -q '^+ mul.ftz.f32' report/ptx.diff
}

# A project whose program fails if `scale` flushes denormals.
write_project() {
    mkdir project
    c++ -c "$ROOT/tests/cli/explain/runtime.cpp" -o runtime.o
    printf '__global__ void %s(float *v) { v[0] *= v[1]; }\n' first scale last >project/kernels.cu
    echo '__global__ void other(float *v) { v[0] *= v[1]; }' >project/other.cu
    flags='-arch=compute_90 -no-compress -cudart=none -cudadevrt=none'
}

expect_scale_by_crossing() {
    expect_json "$explanation | [.stage, .files, .kernels]" '["cicc",["kernels.cu"],["scale"]]'
    expect_in "$output" "The failing side's PTX fails with the passing side's ptxas and host code"
}

@test "stages are crossed and kernels swapped in a Makefile, with or without the cache" {
    write_project
    printf 'app: kernels.o other.o\n\tnvcc %s $^ %s -o $@\n%%.o: %%.cu\n\tnvcc %s -c $<\n' \
        "$flags" "$PWD/runtime.o" "$flags" >project/Makefile
    for cache in --cache-dir=cache --no-cache; do
        cudabisect 0 explain --json --host-only --build make --dir project "$cache" \
            --run './app scale mul.ftz' --bad -ftz=true
        expect_scale_by_crossing
    done
}

@test "stages are crossed and kernels swapped in a CMake project, which links with g++" {
    write_project
    cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(p CXX CUDA)
add_executable(app kernels.cu other.cu $PWD/runtime.o)
set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 90-virtual CUDA_RUNTIME_LIBRARY None)
target_compile_options(app PRIVATE -no-compress)
file(WRITE \${CMAKE_BINARY_DIR}/tool.cpp "int main() {}")
add_executable(tool \${CMAKE_BINARY_DIR}/tool.cpp)
END
    cudabisect 0 explain --json --host-only --cmake project --run './app scale mul.ftz' --bad -ftz=true
    expect_scale_by_crossing
}

@test "kernels that share a variable are not swapped one by one" {
    cat >kernels.cu <<'END'
__device__ float shared;
__global__ void put(float *v) { shared = v[0] * v[1]; }
__global__ void get(float *v) { v[0] *= shared; }
__global__ void apart(float *v) { v[0] *= v[1]; }
END
    explain_kernels get mul.ftz --bad -ftz=true
    expect_json "$explanation.kernels" null
    expect_in "$output" 'Kernel: it is among put, get, which share variables'
}

@test "the first pass that brings the failure is named" {
    cat >kernels.cu <<'END'
__global__ void triangle(int *out) {
    int sum = 0;
    for (int i = 1; i <= 1000; i++) sum += i;
    *out = sum;
}
END
    explain_kernels triangle 500500 --good '-Xcicc -O0' --bundle report
    expect_json "$explanation | [.stage, .kernels, .pass]" \
        '["cicc",["triangle"],"Induction Variable Simplification"]'
    grep -q '^+.*500500' report/pass.diff
}

# Sets $nvcc to one whose cicc crashes on nvvm_cluster_crash.cu.
find_crashing_nvcc() {
    local nvccs
    IFS=: read -ra nvccs <<<"${CUDABISECT_TEST_NVCCS-}"
    for nvcc in "${nvccs[@]}" ''; do
        [ -n "$nvcc" ] || skip "CUDABISECT_TEST_NVCCS names no nvcc 13.2"
        [[ $("$nvcc" --version) != *'release 13.2,'* ]] || break
    done
}

@test "a crash that the stage cache saw is not compiled again to learn the tool" {
    find_crashing_nvcc
    write_script nvcc <<<"has -v && touch '$PWD/asked'; exec '$nvcc' \"\$@\""
    cp "$ROOT"/reproducers/{nvvm_cluster_crash.cu,check.h} .
    printf 'axes: {a: [-arch=sm_90]}\ncases: [nvvm_cluster_crash.cu]\n' >m.yaml
    cudabisect 1 run m.yaml --json --nvcc ./nvcc --build-only
    expect_json '[.cases[0].cells[].signature]' '["cicc crashed"]'
    [ ! -e asked ]
}

@test "a crash in cicc is a compiler's crash, and its bundle shows it" {
    find_crashing_nvcc
    cudabisect 0 explain --json --nvcc "$nvcc" "$ROOT/reproducers/nvvm_cluster_crash.cu" \
        --flags -arch=sm_90 --good '-Xcicc -O1' --bundle report
    expect_json "$explanation | [.stage, .class]" '["cicc","compiler-crash"]'
    run -0 report/repro.sh
    expect_in "$output" 'it builds'
    expect_in "$output" 'the build failed with exit status 139'
}

@test "--reduce shrinks a padded CUDA source to under a quarter, with the flip intact" {
    {
        printf 'int pad%d(int x)\n{\n    return x + 1;\n}\n' {1..50}
        cat "$ROOT/reproducers/host_overflow.cu"
    } >padded.cu
    cudabisect 0 explain --host-only padded.cu --bad -O2 --reduce
    [ "$(wc -l <out/latest/reduced/sources/padded.cu)" -lt $(($(wc -l <padded.cu) / 4)) ]
    [ "$(out/latest/reduced/repro.sh | sed -n 's/^exit status //p' | paste -s)" = $'0\t1' ]
}
