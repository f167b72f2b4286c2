#!/usr/bin/env bats
# The commands that a report prints for a project, and a case from compile_commands.json. The
# sources are C++, which nvcc compiles ten times faster than CUDA.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers

# A program in p/ that exits 7 if it is optimised.
write_program() {
    mkdir -p p
    printf 'int main()\n{\n#ifdef __OPTIMIZE__\n    return 7;\n#endif\n}\n' >p/main.cpp
}

# expect_commands ARG...: with these arguments bisect finds the cure -O0, and prints true commands.
expect_commands() {
    cudabisect 0 bisect --host-only --good -O0 "$@"
    report=$output
    local before
    before=$(find p -printf '%p %T@\n')
    run -0 sh -c "$(sed -n 's/^    passes  //p' <<<"$report")"
    run -7 sh -c "$(sed -n 's/^    fails   //p' <<<"$report")"
    [ "$(find p -printf '%p %T@\n')" = "$before" ]
}

@test "Make: the printed commands and the workaround win over the project's -Xcompiler -O3" {
    write_program
    echo 'int other;' >p/other.cpp
    printf 'app: main.o other.o\n\tg++ $^ -o app\n%%.o: %%.cpp\n\tnvcc -Xcompiler -O3 -c $<\n' >p/Makefile
    expect_commands --dir p --build make --run ./app
    expect_in "$report" "cell --dir p --build make --with -O0 --run ./app"$'\n'
    sed -n 's/^      \(main.o: \)/\1/p' <<<"$report" >>p/Makefile
    make -C p
    p/app
}

@test "Make: the printed commands remove a flag of the project's, and reach the host compiler" {
    write_program
    echo 'int other;' >p/other.cpp
    printf 'app:\n\tnvcc -c other.cpp\n\tg++ -O2 -c main.cpp\n\tg++ main.o other.o -o app\n' >p/Makefile
    expect_commands --dir p --build make --run ./app --host-flags
    expect_in "$report" "Compile main.cpp with -O0"

    printf 'app:\n\tnvcc -O2 main.cpp -o app\n' >p/Makefile
    cudabisect 0 bisect --dir p --build make --run ./app --host-only --json
    finding=$(jq '.cases[0].findings[] | select(.without == ["-O2"] and .flags == [])' <<<"$output")
    run -0 sh -ec "$(jq -r '.passing | .command, .run_command' <<<"$finding")"
    run -0 sh -c "$(jq -r .failing.command <<<"$finding")"
    run -7 sh -c "$(jq -r .failing.run_command <<<"$finding")"
}

@test "CMake: the printed commands win over the user's CMAKE_CXX_FLAGS, with both generators" {
    write_program
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_executable(app main.cpp)
add_custom_target(device ALL nvcc -c ${CMAKE_SOURCE_DIR}/other.cpp)
END
    echo 'int other;' >p/other.cpp
    for generator in 'Unix Makefiles' Ninja; do
        expect_commands --cmake p --generator "$generator" --configure "'-DCMAKE_CXX_FLAGS=-w -O2'" --run ./app
    done
}

@test "Meson: the printed commands reproduce, and the workaround is in words" {
    write_program
    echo 'int other;' >p/other.cpp
    cat >p/meson.build <<'END'
project('p')
custom_target(output: 'app', input: ['main.cpp', 'other.cpp'], build_by_default: true,
              command: ['nvcc', '-O2', '@INPUT@', '-o', '@OUTPUT@'])
END
    expect_commands --dir p --build 'meson setup b && ninja -C b' --run b/app
    expect_in "$report" "Compile main.cpp with -O0"
    [[ $report != *Makefile* ]]
}

@test "Meson: a build folder that is configured already is built and tested in the copy" {
    write_program
    cat >p/meson.build <<'END'
project('p')
app = custom_target(output: 'app', input: 'main.cpp', build_by_default: true,
                    command: ['nvcc', get_option('level'), '@INPUT@', '-o', '@OUTPUT@'])
test('app', find_program('sh'), args: ['-c', app.full_path()], depends: app)
END
    echo "option('level', type: 'string', value: '-O0')" >p/meson_options.txt
    meson setup -Dlevel=-O2 p/build p
    ninja -C p/build
    local before test
    before=$(find p -printf '%p %T@\n')
    for test in 'meson test -C build' 'ninja -C build test'; do
        cudabisect 0 cell --dir p --build 'ninja -C build' --run "$test" --with -O0
        cudabisect 1 cell --dir p --build 'ninja -C build' --run "$test"
        expect_in "$output" 'exit status 7'
    done
    [ "$(find p -printf '%p %T@\n')" = "$before" ]

    touch p/meson.build
    expect_commands --dir p --build 'meson compile -C build' --run build/app
    cudabisect 0 cell --dir p/build --build ninja --run 'meson test' --with -O0
}

@test "cell shows a program's output and a failed build's log, and sets variables for both" {
    mkdir p
    echo 'int main() { return VALUE; }' >p/main.cpp
    cudabisect 5 cell --dir p --build 'nvcc -DVALUE=1 main.cpp' --with -DVALUE=5 --with "A=it's so" \
        --run 'echo "$A"; ./a.out'
    [ "$output" = "it's so" ]
    cudabisect 1 cell --dir p --build 'nvcc main.cpp' --run ./a.out
    expect_in "$stderr" "VALUE"
    expect_in "$stderr" "the build failed: compile error"
    cudabisect 0 cell --dir p --build 'nvcc -c main.cpp' --with -DVALUE=0
    cudabisect 0 cell --dir p --build 'nvcc -c main.cpp' --with -DVALUE=0 --run false --build-only
    [ ! -e out ]
}

@test "a printed command names the tool so that a shell finds it, and the compiler that was chosen" {
    mkdir p bin
    ln -s "$CUDABISECT" bin/cudabisect
    echo 'cases: [{name: c, dir: p, build: make, run: ./app, args: [a b]}]' >m.yaml
    PATH=$PWD/bin:$PATH cudabisect 0 plan m.yaml --nvcc nvcc --json
    expect_json '.cases[0].cells[0].command' '"cudabisect cell --dir p --build make --nvcc nvcc"'
    eval "set -- $(jq -r '.cases[0].cells[0].run_command' <<<"$output")"
    [ "${*:7}" = "--nvcc nvcc --run ./app 'a b'" ]
    cudabisect 2 cell m.yaml
    expect_in "$stderr" "plan m.yaml"
}

# A database in build/ for src/k.cpp, which does not compile with -DBAD.
write_database() {
    mkdir -p build src other
    printf '#ifdef BAD\n#error bad\n#endif\n' >src/k.cpp
    echo '-I"../src" -DBAD' >build/flags.rsp
    cat >build/compile_commands.json <<END
[{"directory": "$PWD/build", "file": "../other/k.cpp", "arguments": ["g++", "-c", "../other/k.cpp"]},
 {"directory": "$PWD/build", "file": "$PWD/src/k.cpp", $1}]
END
}

@test "compile_commands.json: the flags of one file's command are searched" {
    for command in '"command": "nvcc -DNAME=\\\"a\\\" --options-file flags.rsp -c ../src/k.cpp -o dir/k.o"' \
        '"arguments": ["nvcc", "-DFINE", "-DBAD", "-c", "../src/k.cpp"]'; do
        write_database "$command"
        cudabisect 0 bisect build/compile_commands.json --file src/k.cpp --json
        expect_findings "trigger -DBAD: compile error"
        [ "$(ls build)" = $'compile_commands.json\nflags.rsp' ]
    done
}

@test "compile_commands.json: what cannot be found is named" {
    write_database '"command": "nvcc -c ../src/k.cpp"'
    refuses() {
        cudabisect 2 bisect "${@:2}"
        expect_in "$stderr" "$1"
    }
    refuses "exactly one compile_commands.json" build/compile_commands.json
    refuses "exactly one compile_commands.json" src/k.cpp --file src/k.cpp
    refuses "'k.cpp' could be" build/compile_commands.json --file k.cpp
    refuses "no command for 'k.h'" build/compile_commands.json --file k.h
    refuses "is not compiled by nvcc" build/compile_commands.json --file other/k.cpp
    printf '[\n{"file": }]' >broken.json
    refuses "broken.json:2:" broken.json --file k.cpp
    echo '[{"file": "k.cpp"}]' >broken.json
    refuses "entry 1 needs" broken.json --file k.cpp
}

@test "CMake: the workaround takes a build type's macro from one file" {
    mkdir p
    printf 'int main()\n{\n#ifdef NDEBUG\n    return 7;\n#endif\n}\n' >p/main.cu
    echo 'int other;' >p/other.cpp
    printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(p CXX CUDA)' \
        'add_executable(app main.cu other.cpp)' >p/CMakeLists.txt
    cudabisect 0 bisect --host-only --cmake p --run ./app --bad Release
    sed -n 's/^      \(set_property\)/\1/p' <<<"$output" >workaround
    run -7 "$CUDABISECT" cell --cmake p --flags Release --run ./app
    cat workaround >>p/CMakeLists.txt
    cmake -S p -B build -DCMAKE_BUILD_TYPE=Release
    cmake --build build
    build/app

    cudabisect 2 cell --cmake p --with Release --run ./app
    expect_in "$stderr" 'use --flags Release'
}
