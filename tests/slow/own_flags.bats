#!/usr/bin/env bats
# A project's own flags and its toolkit, where that takes many CUDA builds or a second toolkit.
# shellcheck disable=SC2016,SC2154

load ../cli/helpers

@test "explain follows a project's -G to the stage, with no experiment refused beside it" {
    fake_gpus "90 Fake A"
    printf '__global__ void k(int *v) { *v = 1; }\nint main() {}\n' >main.cu
    echo 'app: ; nvcc -G main.cu -o app' >Makefile
    cudabisect 0 explain --build make --run '! grep -q "target sm_90, debug" app' --json \
        --flags '-arch=sm_90 -no-compress' --good -DUNUSED
    expect_findings "cure without -G: exit 1"
    expect_json '.cases[0].explanation.stage' '"cicc"'
    expect_json '[.cases[0].explanation.not_done[] | select(test("own -G"))]' '[]'
}

@test "another toolkit brings its headers and libraries, to the host compiler too" {
    [ -n "${CUDABISECT_TEST_NVCCS-}" ] || skip "CUDABISECT_TEST_NVCCS names no other toolkit"
    other=${CUDABISECT_TEST_NVCCS%%:*}
    release=$("$other" --version | sed -n 's/.*release \([0-9]*\)\.\([0-9]*\),.*/\1*1000+\2*10/p')
    printf '#include <cuda_runtime_api.h>\nint of_nvcc() { return CUDART_VERSION; }\n' >a.cpp
    cat >main.cpp <<'END'
#include <cstdio>
#include <cuda_runtime_api.h>
int of_nvcc();
int main()
{
    cudaGetErrorName(cudaSuccess);
    printf("%d %d\n", of_nvcc(), CUDART_VERSION);
}
END
    cat >Makefile <<'END'
app:
	$(CUDA)/bin/nvcc -I$(CUDA)/include -c a.cpp
	g++ -I $(CUDA)/include main.cpp a.o -L$(CUDA)/lib64 -lcudart -o app
END
    cudabisect 0 cell --build "make CUDA=$(dirname "$(realpath "$(command -v nvcc)")")/.." \
        --with "nvcc=$other" --run './app && ldd app'
    expect_in "$output" "$((release)) $((release))"
    expect_in "$output" "=> $(realpath "$(dirname "$(realpath "$other")")/..")/"
}
