#!/usr/bin/env bats
# From a flag to the files that need it, and the workaround for those files.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers
load parts

# A CMake project of those files. nvcc is called on just one, which spares detecting it.
write_cmake_lists() {
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p LANGUAGES C)
file(GLOB sources f*.c)
add_custom_command(OUTPUT main.o COMMAND nvcc -c ${CMAKE_SOURCE_DIR}/main.c -o main.o)
add_executable(app main.o ${sources})
END
}

files='.cases[0].explanation.files'
workaround() {
    jq -r '.cases[0].findings[0].workaround' <<<"$output"
}

@test "one failing file of 30 is found in at most 12 mixed builds" {
    write_parts 30 17
    write_cmake_lists
    cudabisect 0 explain --cmake p --run ./app --generator Ninja --host-only --bad -DBAD --json
    expect_json "$files" '["f17.c"]'
    # Each end is built twice, then with the host's sanitizers and with zeroed variables.
    expect_json '.stats.builds - 8 <= 12' true

    workaround >>p/CMakeLists.txt
    cmake -S p -B build -G Ninja -DCMAKE_C_FLAGS=-DBAD
    [ "$(grep -c -e -UBAD build/build.ninja)" -eq 1 ]
    cmake --build build
    build/app
}

@test "CMake: a flag that is no macro is given back to the files that may keep it" {
    write_parts 4 2
    sed -i '1i #ifdef __OPTIMIZE__\n#define BAD 1\n#endif' p/f2.c
    write_cmake_lists
    cudabisect 0 bisect --cmake p --run ./app --generator Ninja --host-only --bad -O2 --json
    expect_in "$(workaround)" '# First delete -O2 from the flags of app'

    workaround >>p/CMakeLists.txt
    cmake -S p -B build -G Ninja
    [ "$(grep -c -e -O2 build/build.ninja)" -eq 2 ]
    cmake --build build
    build/app
}

@test "Make: two files that fail only together, and a workaround for them" {
    write_parts 4 1 3
    cat >p/Makefile <<'END'
app: $(patsubst %.c,%.o,$(wildcard *.c))
	cc $^ -o app
%.o: %.c
	nvcc -DBAD -c $<
END
    cudabisect 0 explain --dir p --build make --run ./app --host-only --good -DBAD=0 --json
    expect_json "$files" '["f1.c","f3.c"]'
    workaround >>p/Makefile
    make -C p
    p/app
}

# bats test_tags=sanitize
@test "sources: two files that each fail alone both get a workaround" {
    JOIN='||' write_parts 4 1 3
    cd p
    cudabisect 0 explain ./*.c --host-only --bad -DBAD --json
    expect_json "$files" '["./f1.c","./f3.c"]'
    sh -ec "$(workaround)"
    ./a.out
}

# bats test_tags=sanitize
@test "a Makefile's one command for all its sources is taken apart" {
    write_parts 3 2
    printf 'app:\n\tnvcc *.c -o app\n' >p/Makefile
    cudabisect 0 explain --dir p --build make --run ./app --host-only --bad -DBAD --json
    expect_json "$files" '["f2.c"]'
}
