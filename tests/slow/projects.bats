#!/usr/bin/env bats
# Projects at full size, and with other toolkits.
# shellcheck disable=SC2016,SC2154

load ../cli/helpers
load ../cli/parts

@test "Make: two of 30 files that fail only together, and a workaround for them" {
    write_parts 30 4 23
    cat >p/Makefile <<'END'
app: $(patsubst %.c,%.o,$(wildcard *.c))
	cc $^ -o app
%.o: %.c
	nvcc $(NVCCFLAGS) -c $<
END
    cudabisect 0 explain --dir p --build 'make -j' --run ./app --host-only --bad -DBAD --no-cache --json
    expect_json '.cases[0].explanation.files' '["f23.c","f4.c"]'
    { echo 'NVCCFLAGS = -DBAD'; jq -r '.cases[0].findings[0].workaround' <<<"$output"; } >>p/Makefile
    make -C p
    p/app
}

@test "another toolkit replaces the one that a project names" {
    [ -n "${CUDABISECT_TEST_NVCCS-}" ] || skip "CUDABISECT_TEST_NVCCS names no other toolkit"
    mkdir p
    cat >p/main.cu <<END
int main() { return __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ != OURS; }
END
    ours=$(nvcc --version | sed -n 's/.*release \([0-9]*\)\.\([0-9]*\),.*/\1*100+\2/p')
    printf 'app:\n\t%s main.cu -o app\n' "$(command -v nvcc)" >p/Makefile
    printf 'cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\nadd_executable(app main.cu)\n' >p/CMakeLists.txt
    cat >m.yaml <<END
flags: -DOURS=$((ours))
axes: {toolkit: ["", "nvcc=${CUDABISECT_TEST_NVCCS%%:*}"]}
cases:
  - {name: make, dir: p, build: make, run: ./app, gpu: false}
  - {name: cmake, cmake: p, run: ./app, gpu: false}
END
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[].cells[].verdict]' '["pass","fail","pass","fail"]'
}

@test "CMake: the workaround for a flag of nvcc's cures a CUDA file with a C++ suffix" {
    mkdir p
    echo 'int status(); int main() { return status(); }' >p/main.cpp
    printf 'int status()\n{\n#ifdef __CUDACC_DEBUG__\n    return 0;\n#endif\n    return 1;\n}\n' >p/status.cpp
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX CUDA)
set_source_files_properties(status.cpp PROPERTIES LANGUAGE CUDA)
add_executable(app main.cpp status.cpp)
END
    cudabisect 0 bisect --cmake p --run ./app --host-only --good -G --json
    expect_json '.cases[0].findings[0].files' '["status.cpp"]'
    jq -r '.cases[0].findings[0].workaround' <<<"$output" >>p/CMakeLists.txt
    cmake -S p -B build
    cmake --build build
    build/app
}

@test "CMake: a fetched file is named by its place in the build folder, and ctest shows its error" {
    mkdir p dep
    echo 'add_library(dep dep.cpp)' >dep/CMakeLists.txt
    printf '#include <cstdio>\nint dep()\n{\n#ifndef CURE\n    return puts("cudaErrorIllegalAddress");\n#endif\n    return 0;\n}\n' >dep/dep.cpp
    tar -cf p/dep.tar dep
    echo 'int dep(); int main() { return dep() != 0; }' >p/main.cpp
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX CUDA)
include(FetchContent)
FetchContent_Declare(My_Dep URL ${CMAKE_SOURCE_DIR}/dep.tar)
FetchContent_MakeAvailable(My_Dep)
set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
add_executable(app main.cpp)
target_link_libraries(app dep)
enable_testing()
add_test(NAME app COMMAND app)
END
    cudabisect 0 bisect --cmake p --run ctest --host-only --good -DCURE --json
    expect_findings "cure -DCURE: cudaErrorIllegalAddress"
    expect_json '.cases[0].findings[0].files' '["${CMAKE_BINARY_DIR}/_deps/my_dep-src/dep.cpp"]'
    expect_in "$(jq -r '.cases[0].findings[0].workaround' <<<"$output")" 'SOURCE "${CMAKE_BINARY_DIR}/_deps/'
}

@test "--reduce shrinks the guilty file of a project, and its headers" {
    mkdir p
    echo 'int status(); int main() { return status(); }' >p/main.cpp
    printf 'int unused(int x) { return x * 2; }\nint also_unused;\n' >p/extra.h
    printf '#include "extra.h"\nint status()\n{\n#ifdef BAD\nreturn 3;\n#endif\nreturn 0;\n}\n' >p/status.cpp
    printf 'app: main.o status.o\n\tg++ $^ -o app\n%%.o: %%.cpp\n\tnvcc -c $<\n' >p/Makefile
    cudabisect 0 explain --dir p --build make --run ./app --host-only --bad -DBAD --reduce \
        --reduce-timeout 60 --bundle report
    rm -r p
    grep -q BAD report/reduced/sources/status.cpp
    run -1 grep -r unused report/reduced/sources
    run -0 report/reduced/repro.sh
    [ "$(grep '^exit status' <<<"$output" | xargs)" = 'exit status 0 exit status 3' ]
}

@test "Meson, with its own CUDA support: the printed commands, and a bundle through a thin archive" {
    mkdir p
    echo 'int status(); int main() { return status(); }' >p/main.cpp
    printf '__global__ void k() {}\nint status()\n{\n#ifdef BAD\nreturn 3;\n#endif\nreturn 0;\n}\n' >p/status.cu
    cat >p/meson.build <<'END'
project('p', 'cpp', 'cuda')
executable('app', 'main.cpp', link_with: static_library('parts', 'status.cu'))
END
    cudabisect 0 explain --dir p --build 'meson setup b && ninja -C b' --run b/app --host-only \
        --bad -DBAD --bundle report --json
    finding=$(jq '.cases[0].findings[0]' <<<"$output")
    expect_json '.cases[0].findings[0].files' '["status.cu"]'
    [[ $stderr != *meson-private* ]]
    run -0 sh -c "$(jq -r .passing.run_command <<<"$finding")"
    run -3 sh -c "$(jq -r .failing.run_command <<<"$finding")"
    rm -r p
    run -0 report/repro.sh
    [ "$(grep '^exit status' <<<"$output" | xargs)" = 'exit status 0 exit status 3' ]
}
