#!/usr/bin/env bats
# A project's test must run what cudabisect has built, and not what the user built earlier.
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    printf 'int status() {\n#ifdef BAD\nreturn 1;\n#endif\nreturn 0;\n}\n' >status.cpp
    echo 'int status(); int main() { return status(); }' >main.cpp
    printf 'app: main.cpp status.cpp\n\tnvcc $(FLAGS) main.cpp status.cpp -o app\n' >Makefile
}

@test "a test that runs the user's own program is at fault, whether that passes or fails" {
    make
    cudabisect 3 bisect --host-only --build make --run "cd $PWD && ./app" --bad -DBAD
    expect_in "$output" "it uses $PWD/app, from your own build"
    make -B FLAGS=-DBAD
    cudabisect 3 ladder --host-only --build make --run "$PWD/app"
    expect_in "$output" "it uses $PWD/app, from your own build"
    [ -x app ]
}

@test "so is one that reaches it through a script or PATH, and a resumed search knows that" {
    make
    echo "$PWD/app" >check.sh
    for test in 'sh check.sh' app; do
        PATH=$PATH:$PWD cudabisect 3 bisect --host-only --build make --run "$test" --bad -DBAD
        expect_in "$output" "it uses $PWD/app, from your own build"
    done
    leave_unfinished
    sed -i '/"type":"conclusion"/d' out/latest/journal.jsonl
    PATH=$PATH:$PWD cudabisect 3 bisect --host-only --build make --run app --bad -DBAD --resume
    expect_in "$output" "it uses $PWD/app, from your own build"
}

@test "a sweep in which CTest finds no test is not green" {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(p CUDA)' 'enable_testing()' \
        'set_source_files_properties(main.cpp status.cpp PROPERTIES LANGUAGE CUDA)' \
        'add_executable(app main.cpp status.cpp)' 'add_test(NAME solver COMMAND app)' >CMakeLists.txt
    echo '{axes: {m: [""]}, cases: [{name: right, gpu: false, cmake: ., run: ctest -R solver},
        {name: misspelt, gpu: false, cmake: ., run: ctest -R Solver}]}' >m.yaml
    cudabisect 3 run m.yaml --json
    expect_json '[.cases[].unjudged != null]' '[false,true]'
}

@test "a sound test still gets a negative answer" {
    printf 'check:\n\tnvcc main.cpp status.cpp -o other && ./other\n' >>Makefile
    for test in ./app './app 2>&1 | grep -q never' "./app $PWD && false" 'make check' true; do
        cudabisect 1 bisect --host-only --build make --run "$test" --flags -DA --bad -DB
    done
}

@test "a test is sound if it reads what the build wrote, or is a script in the user's folder" {
    echo './app 2>/dev/null && false || exit 1' >check.sh
    for test in 'test -s result.txt' '! grep -q spill result.txt' "sh $PWD/check.sh" "true work; sh check.sh"; do
        HOME=${PWD%/work} cudabisect 1 bisect --host-only --run "$test" --bad -DB \
            --build 'make && ./app && echo done >result.txt'
    done
}

@test "the test loads the library that was just built, not an older one on LD_LIBRARY_PATH" {
    printf 'app: libstatus.so\n\tg++ main.cpp -L. -lstatus -o app\nlibstatus.so: status.cpp\n\t%s\n' \
        'nvcc -shared -Xcompiler -fPIC status.cpp -o libstatus.so' >Makefile
    make
    LD_LIBRARY_PATH=$PWD cudabisect 0 bisect --host-only --json --build make --run ./app --bad -DBAD
    expect_findings "trigger -DBAD: exit 1"
    cudabisect 0 bisect --host-only --json --build make --run ./app --flags -DBAD \
        --good "LD_LIBRARY_PATH=$PWD" --bad LD_LIBRARY_PATH=.
}

@test "a stub that the project links with does not take the place of the real library" {
    g++ -shared -fPIC status.cpp -o "$TMPDIR/libstatus.so"
    LD_LIBRARY_PATH=$TMPDIR cudabisect 1 bisect --host-only --run ./app --bad -DB \
        --build 'g++ -shared -fPIC -DBAD status.cpp -o libstatus.so && nvcc main.cpp -L. -lstatus -o app'
    expect_in "$output" "passes in all"
}

@test "the only file of a build is not blamed for one that the test compiles" {
    printf 'main.o:\n\tnvcc -c main.cpp\ncheck:\n\tnvcc main.o status.cpp && ./a.out\n' >Makefile
    cudabisect 0 bisect --host-only --json --build make --run 'make check' --bad -DBAD
    expect_findings "trigger -DBAD: exit 2"
    expect_json '.cases[0].findings[0].files // []' '[]'
}
