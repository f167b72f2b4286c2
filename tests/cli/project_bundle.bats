#!/usr/bin/env bats
# The bundle of a project, which must work with the project gone.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers

# A program in p/ that exits 3 if status.cpp is compiled with -DBAD.
write_sources() {
    mkdir -p p/src p/include/deep
    cat >p/src/main.cpp <<'END'
#include <stdio.h>
int status(), innocent();
int main(int argc, char **argv) { return argc > 1 && fopen(argv[1], "r") ? status() + innocent() : 9; }
END
    echo 'int innocent() { return 0; }' >p/src/innocent.cpp
    cat >p/src/status.cpp <<'END'
#ifdef NEVER
#include "deep/once.h"
#endif
/*
#include "guarded.h"
*/
#include <guarded.h>
#include "deep/once.h"
int status() { return value(); }
END
    printf '#ifndef GUARDED\n#define GUARDED\n#include "deep/once.h"\n#endif\n' >p/include/guarded.h
    cat >p/include/deep/once.h <<'END'
#pragma once
#include "../guarded.h"
#ifdef BAD
static int value() { return 3; }
#else
static int value() { return 0; }
#endif
END
    echo data >p/input.txt
}

# expect_bundle PASSING FAILING ARG...: with the project gone, each side of repro.sh ends so.
expect_bundle() {
    cudabisect 0 explain --host-only --bundle report --json "${@:3}"
    expect_json '[.cases[0].explanation.not_done[] | select(startswith("Bundle"))]' '[]'
    rm -r p
    mv report moved
    run -0 moved/repro.sh
    [ "$(grep -E '^(exit status|it builds|the build failed)' <<<"$output")" = "$1"$'\n'"$2" ]
}

@test "Make: the guilty file stands alone, and takes its place in a static library" {
    write_sources
    printf '#include <stdio.h>\nint innocent() { return !fopen("table.txt", "r"); }\n' >p/src/innocent.cpp
    touch p/table.txt p/private.txt
    cat >p/Makefile <<'END'
app: obj/main.o libparts.a
	g++ obj/main.o -L. -lparts -o app
libparts.a: obj/status.o obj/innocent.o
	ar rcs $@ $^
obj/%.o: src/%.cpp
	mkdir -p obj && nvcc -I$(CURDIR)/include -MD -c $< -o $@
END
    expect_bundle 'exit status 0' 'exit status 3' --dir p --build make --run './app input.txt' --bad -DBAD
    [ "$(cd moved/sources && find . -type f | sort | xargs)" = \
        './include/deep/once.h ./include/guarded.h ./input.txt ./libparts.a ./obj/main.o ./src/status.cpp ./table.txt' ]
    expect_in "$output" '/failing/include -MD -c src/status.cpp -o obj/status.o -DBAD'
}

@test "CMake: a C++ file in a shared library, tested by ctest" {
    write_sources
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_library(parts SHARED src/status.cpp src/innocent.cpp)
set_target_properties(parts PROPERTIES VERSION 1.2 SOVERSION 1)
target_include_directories(parts PRIVATE include)
add_executable(app src/main.cpp)
target_link_libraries(app parts)
add_custom_target(device ALL nvcc -c ${CMAKE_SOURCE_DIR}/src/innocent.cpp)
enable_testing()
add_test(NAME check COMMAND app ${CMAKE_SOURCE_DIR}/input.txt)
END
    expect_bundle 'exit status 0' 'exit status 8' --cmake p --run ctest --bad -DBAD
    [ "$(cd moved/sources && find . -name '*.cpp')" = ./src/status.cpp ]
}

@test "CMake: a test of a subfolder starts among the sources, in a script that has absolute paths" {
    write_sources
    mkdir p/tests
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_executable(app src/main.cpp src/status.cpp src/innocent.cpp)
target_include_directories(app PRIVATE include)
add_custom_target(device ALL nvcc -c ${CMAKE_SOURCE_DIR}/src/innocent.cpp)
enable_testing()
add_subdirectory(tests)
END
    cat >p/tests/CMakeLists.txt <<'END'
configure_file(check.sh.in check.sh @ONLY)
add_test(NAME check COMMAND sh ${CMAKE_CURRENT_BINARY_DIR}/check.sh
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
END
    echo 'exec "@CMAKE_BINARY_DIR@/app" ../input.txt' >p/tests/check.sh.in
    expect_bundle 'exit status 0' 'exit status 8' --cmake p --run ctest --bad -DBAD
    mkdir 'a&b|c'
    TMPDIR="$PWD/a&b|c" run -0 moved/repro.sh
    expect_in "$output" '100% tests passed'
}

@test "a compile error needs only its file" {
    write_sources
    printf '#ifdef BAD\n#error bad\n#endif\n' >>p/include/guarded.h
    printf 'app: main.o status.o innocent.o\n\tg++ $^ -o app\n%%.o: src/%%.cpp\n\tnvcc -Iinclude -c $<\n' >p/Makefile
    expect_bundle 'it builds' 'the build failed with exit status 1' --dir p --build make --run './app input.txt' --bad -DBAD
    [ "$(cd moved/sources && find . -type f | sort | xargs)" = \
        './include/deep/once.h ./include/guarded.h ./src/status.cpp' ]
}
