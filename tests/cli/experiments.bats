#!/usr/bin/env bats
# The experiments of `explain` that rebuild with the real nvcc: crossing stages, replacing kernels
# and bisecting passes.
# shellcheck disable=SC2154,SC2030,SC2031
# bats file_tags=no-sanitize

load helpers
load explain/helpers

ptx_only='-arch=compute_90 -no-compress -cudart=none -cudadevrt=none'

setup() {
    enter_sandbox
    stand_in_for_gpu
}

# explain_kernels KERNEL TEXT OPTION...: kernels.cu fails if KERNEL runs from PTX that holds TEXT.
explain_kernels() {
    cudabisect 0 explain --json --nvcc bin/nvcc kernels.cu --args "$1 $2" "${@:3}" \
        --flags "runtime.o $ptx_only"
}

@test "the failing kernel is found by replacing it, and told from its overload" {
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
    printf '__global__ void %s(float *v) { v[0] *= v[1]; }\n' first scale >project/kernels.cu
}

expect_scale_by_crossing() {
    expect_json "$explanation | [.stage, .files, .kernels]" '["cicc",["kernels.cu"],["scale"]]'
    expect_in "$output" "The failing side's PTX fails with the passing side's ptxas and host code"
}

# bats test_tags=sanitize
@test "stages are crossed and kernels replaced in a Makefile with two CUDA files" {
    write_project
    echo '__global__ void other(float *v) { v[0] *= v[1]; }' >project/other.cu
    printf 'app: kernels.o other.o\n\tnvcc %s $^ %s -o $@\n%%.o: %%.cu\n\tnvcc %s -c $<\n' \
        "$ptx_only" "$RUNTIME" "$ptx_only" >project/Makefile
    cudabisect 0 explain --json --nvcc bin/nvcc --build make --dir project \
        --run './app scale mul.ftz' --bad -ftz=true
    expect_scale_by_crossing
}

@test "stages are crossed and kernels replaced in a CMake project, which links with g++" {
    write_project
    cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(p CXX CUDA)
add_executable(app kernels.cu $RUNTIME)
set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 90-virtual CUDA_RUNTIME_LIBRARY None)
target_compile_options(app PRIVATE -no-compress)
file(WRITE \${CMAKE_BINARY_DIR}/tool.cpp "int main() {}")
add_executable(tool \${CMAKE_BINARY_DIR}/tool.cpp)
END
    cudabisect 0 explain --json --nvcc bin/nvcc --cmake project \
        --run './app scale mul.ftz' --bad -ftz=true
    expect_scale_by_crossing
}

@test "kernels that share a variable are told apart; the experiments need no cache" {
    cat >kernels.cu <<'END'
__device__ float shared;
__global__ void put(float *v) { shared = v[0] * v[1]; }
__global__ void get(float *v) { v[0] *= shared; }
__global__ void apart(float *v) { v[0] *= v[1]; }
END
    explain_kernels get mul.ftz --bad -ftz=true --no-cache
    expect_json "$explanation | [.stage, .kernels]" '["cicc",["get"]]'
    expect_in "$output" "The failing side's PTX fails with the passing side's ptxas and host code"
}

# bats test_tags=sanitize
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
