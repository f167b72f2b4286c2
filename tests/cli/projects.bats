#!/usr/bin/env bats
# `build` and `cmake` cases, with the real Make, Ninja, CMake and nvcc. Most sources are C++, which
# nvcc compiles ten times faster than CUDA.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers

verdicts='[.cases[0].cells[] | .signature // .verdict]'
findings='[.cases[0].findings[].flags]'

setup() {
    enter_sandbox
    make_marks_folder
}

teardown() {
    rm -r "$MARKS"
}

# A Make project in p/ whose program fails with MODE=2. COMPILER and FLAGS go into its Makefile.
make_project() {
    mkdir -p p
    echo 'int main() { return MODE == 2; }' >p/main.cpp
    printf 'app: main.o\n\tg++ main.o -o app\nmain.o: main.cpp\n\t%s -DMODE=1 %s -c main.cpp\n' \
        "$1" "${2-}" >p/Makefile
}

# matrix VALUES [BUILD]
matrix() {
    printf 'axes: {a: %s}\ncases: [{name: c, dir: p, build: "%s", run: ./app, gpu: false}]\n' \
        "$1" "${2-make}" >m.yaml
}

listing() {
    find "$@" -printf '%p %s %T@\n' | sort
}

@test "options win over the project's own, however it finds nvcc" {
    matrix '["", -DMODE=2]'
    for nvcc in nvcc '$(NVCC)' "$(command -v nvcc)" '$(dir $(realpath $(shell command -v nvcc)))nvcc' \
        'NVCC_APPEND_FLAGS=-DMODE=1 nvcc'; do
        make_project "$nvcc"
        cudabisect 1 run m.yaml --json
        expect_json "$verdicts" '["pass","exit 1"]'
        expect_json "$findings" '[["-DMODE=2"]]'
    done
}

@test "a compiler cache does not answer in nvcc's place" {
    command -v ccache || skip "no ccache"
    make_project "ccache nvcc"
    matrix '["", -DMODE=2]'
    cudabisect 1 run m.yaml --json -j 1
    expect_json "$verdicts" '["pass","exit 1"]'
}

# bats test_tags=sanitize
@test "what an earlier build left is built again, and the user's tree is not written" {
    make_project nvcc
    mkdir elsewhere
    ln -s "$PWD/p" p/self
    ln -s ../elsewhere p/objects
    printf '[ -f objects/main.o ] || nvcc -DMODE=1 -c main.cpp -o objects/main.o\ng++ objects/main.o -o self/app\n' >p/build.sh
    (cd p && make && sh build.sh)
    before=$(listing p elsewhere)
    for build in make 'sh build.sh'; do
        matrix '["", -DMODE=2]' "$build"
        cudabisect 1 run m.yaml --json
        expect_json "$verdicts" '["pass","exit 1"]'
    done
    [ "$(listing p elsewhere)" = "$before" ]
}

@test "an old library of C++ files is built again, though make has no reason to" {
    mkdir p
    echo 'int main() { return MODE == 2; }' >p/main.cpp
    printf 'app: libmain.a\n\tnvcc -c none.cpp && g++ $< -o app\nlibmain.a:\n\tnvcc -DMODE=1 -c main.cpp && ar rcs $@ main.o\n' >p/Makefile
    touch p/none.cpp
    make -C p
    matrix '["", -DMODE=2]'
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","exit 1"]'
}

@test "a library of the project's that the build does not make again stops the run" {
    make_project nvcc
    echo '__global__ void k() {}' >p/kernel.cu
    nvcc -lib p/kernel.cu -o p/libkernel.a
    echo 'app: libkernel.a' >>p/Makefile
    matrix '["", -DMODE=2]'
    cudabisect 2 run m.yaml
    expect_in "$stderr" "p/libkernel.a, which an earlier build made"
}

@test "archives of one name that nvcc -lib makes of other sources have other members" {
    mkdir p
    echo 'int a() { return 0; }' >p/a.cu
    echo 'int a(); int main() { return a(); }' >p/b.cu
    cudabisect 1 bisect --json --host-only --dir p --run ./app --bad -DX \
        --build 'for s in a b; do nvcc -lib $s.cu -o x.a && ar x x.a; done; nvcc *.o -o app'
    expect_json '[.cases[0].cells[].verdict] | unique' '["pass"]'
}

@test "nvcc -lib archives all its inputs, and makes its other outputs" {
    mkdir p
    echo 'int a() { return MODE; }' >p/a.cu
    echo 'int b() { return 0; }' >p/b.cpp
    echo 'int c() { return 0; }' >p/c.cpp
    echo 'int a(), b(), c(); int main() { return a() + b() + c(); }' >p/main.cpp
    cudabisect 0 bisect --json --host-only --dir p --run ./app --good -DMODE=0 --bad -DMODE=1 \
        --build 'c++ -c c.cpp && nvcc -lib a.cu b.cpp c.o -o x.a && nvcc main.cpp x.a -o app &&
                 nvcc -lib -MD -MF b.d b.cpp -o y.a && test -s b.d'
    expect_json '.cases[0].findings[0] | [.signature, .confirmed]' '["exit 1",true]'
}

# bats test_tags=sanitize
@test "a build that no option reaches is an error" {
    matrix '["", -DMODE=2]'
    make_project g++
    cudabisect 2 run m.yaml
    expect_in "$stderr" "compiled nothing with nvcc"
    matrix '["", -DMODE=2]' 'make nothing'
    cudabisect 2 run m.yaml
    expect_in "$stderr" "No rule to make target 'nothing'"
}

@test "a build that loses nvcc's exit status does not pass by its old program" {
    make_project nvcc
    printf '#if MODE == 2\n#error two\n#endif\nint main() {}\n' >p/main.cpp
    g++ p/main.cpp -o p/app
    matrix '["", -DMODE=2]' 'nvcc -c probe.cpp; make | tee log'
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","compile error"]'
}

@test "a build that is killed gets one more try, and is never a finding" {
    make_project "@case \$\$KILL in always) kill -9 \$\$\$\$ ;; once) ! mkdir $MARKS/killed || kill -9 \$\$\$\$ ;; esac; nvcc"
    matrix '["", KILL=once, KILL=always]'
    cudabisect 0 run m.yaml --json
    expect_json "$verdicts" '["pass","pass","skipped"]'
}

# bats test_tags=sanitize
@test "a build may not compile into the user's tree" {
    make_project nvcc "-o $PWD/p/main.o"
    matrix '[""]'
    cudabisect 2 run m.yaml
    expect_in "$stderr" "outside its private folder"
    [ ! -e p/main.o ]
}

# bats test_tags=sanitize
@test "files that the project names beside it are there, and are copies" {
    make_project nvcc -I../common
    mkdir common bin
    echo '#define BAD 2' >common/bad.h
    printf '#include "bad.h"\nint main() { return MODE == BAD; }\n' >p/main.cpp
    matrix '["", -DMODE=2]' 'make && mkdir -p ../bin && cp app ../bin'
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","exit 1"]'
    [ ! -e bin/app ]
}

# bats test_tags=sanitize
@test "an option that cannot win is skipped, with the reason" {
    make_project nvcc -G
    matrix '["", -Xptxas -O2]'
    cudabisect 0 run m.yaml --json
    expect_json "$verdicts" '["pass","skipped"]'
    expect_in "$(jq -r '.cases[0].cells[1].reason' <<<"$output")" "the project's own -G"
}

@test "the order of libraries is an axis" {
    make_project nvcc
    for status in 0 1; do
        echo "int status() { return $status; }" | g++ -x c++ -c - -o "s$status.o"
        ar rcs "lib$status.a" "s$status.o"
    done
    echo 'int status(); int main() { return status(); }' >p/main.cpp
    matrix '[-L. -l0 -l1, -L. -l1 -l0]'
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","exit 1"]'
}

@test "a project's compilers keep to -j, whatever its own -j" {
    mkdir p
    write_script p/g++ <<END
mkdir "$MARKS/busy" || exit 1
sleep 0.1
rmdir "$MARKS/busy"
END
    echo 'int main() { return 0; }' >p/main.cpp
    printf 'all: a b c\n\tnvcc -c main.cpp && g++ main.o -o app\na b c:\n\t./g++ -c main.cpp\n' >p/Makefile
    matrix '["", -DX]' 'make -j8'
    cudabisect 0 run m.yaml -j 1
}

@test "what the run compiles has the options too" {
    make_project nvcc
    touch p/other.cpp
    printf 'axes: {a: ["", -DMODE=2]}\ncases: [{name: c, dir: p, build: nvcc -c other.cpp, run: make && ./app, gpu: false}]\n' >m.yaml
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","exit 1"]'
}

@test "a project's folder may have any name" {
    make_project nvcc
    mv p 'a "b" $(touch ran) `touch ran`, é'
    cudabisect 0 bisect --dir a\ * --build make --run ./app --host-only --bad -DMODE=2 --json
    expect_json "$findings" '[["-DMODE=2"]]'
    [ -z "$(find "$BATS_TEST_TMPDIR" -name ran)" ]
}

@test "a build that hangs in a compiler is ended, with all that it started" {
    make_project nvcc
    write_script nvcc <<END
has -DHANG && ! has --dryrun && echo \$\$ >>"$MARKS/pids" && exec sleep 600
exec "$(command -v nvcc)" "\$@"
END
    matrix '[-DHANG]'
    cudabisect 1 run m.yaml --json --nvcc ./nvcc --no-cache --build-timeout 1
    expect_json "$verdicts" '["build timeout"]'
    [ -s "$MARKS/pids" ]
    while read -r pid; do [ ! -e "/proc/$pid/cwd" ]; done <"$MARKS/pids"
}

@test "device_link names the library that its device link lacks" {
    cudabisect 1 run "$ROOT/matrices/device-link.yaml" --json
    expect_json '[.cases[0].findings[] | [.kind, .flags, .signature, .ran]]' \
        '[["cure",["-lhelper"],"link error",false]]'
}

@test "a ptxas ladder on a project compiles to PTX once" {
    mkdir p
    printf '__global__ void k(int *v) { *v = 1; }\nint main() { return 0; }\n' >p/main.cu
    printf 'app:\n\tnvcc -lineinfo -I$(CURDIR) $(CURDIR)/main.cu -o app\n' >p/Makefile
    matrix '["", -Xptxas -O1, -Xptxas -O0]'
    cudabisect 0 run m.yaml --verbose
    [ "$(grep -c 'ran cicc' <<<"$stderr")" -eq 1 ]
    [ "$(grep -c 'ran ptxas' <<<"$stderr")" -eq 3 ]
}

# bats test_tags=sanitize
@test "CMake: a build type is taken apart, for C++ files too, and compilers are detected once" {
    mkdir p
    cat >p/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.18)
project(p LANGUAGES CXX CUDA)
if(EXISTS \${CMAKE_BINARY_DIR}/CMakeFiles/\${CMAKE_VERSION}/CompilerIdCUDA)
  file(APPEND $MARKS/detected "once\n")
endif()
add_library(work SHARED work.cu)
target_include_directories(work PRIVATE .)
add_executable(app main.cpp)
target_link_libraries(app work)
target_compile_definitions(app PRIVATE \$<\$<CONFIG:Debug>:CHECKED>)
enable_testing()
add_test(NAME app COMMAND app)
END
    echo 'int work() { return 0; }' >p/work.cu
    cat >p/main.cpp <<'END'
int work();
int main()
{
#if defined NDEBUG || defined CHECKED
    return 1;
#endif
    return work();
}
END
    cat >m.yaml <<'END'
axes: {build: ["", Debug, Release]}
cases: [{name: c, cmake: p, run: ctest, gpu: false}]
END
    before=$(listing p)
    cudabisect 1 run m.yaml --json
    expect_json "$findings" '[["-DNDEBUG"],["CMAKE_BUILD_TYPE:STRING=Debug"]]'
    [ "$(cat "$MARKS/detected")" = once ]
    [ "$(listing p)" = "$before" ]
}

@test "CMake with Ninja: a device link, a target, and a project that writes among its sources" {
    mkdir p
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p LANGUAGES CUDA)
file(WRITE ${CMAKE_SOURCE_DIR}/answer.h "#define ANSWER ${ANSWER}\n")
add_executable(app main.cu)
add_executable(broken EXCLUDE_FROM_ALL broken.cu)
END
    echo broken >p/broken.cu
    cat >p/main.cu <<'END'
#include "answer.h"
__global__ void k() {}
int main()
{
#if defined __CUDACC_RDC__ && __CUDA_ARCH_LIST__ == 800
    return ANSWER;
#endif
}
END
    cat >m.yaml <<'END'
flags: -arch=sm_80
axes: {link: ["", -rdc=true]}
cases:
  - {name: c, cmake: p, generator: Ninja, configure: [-DANSWER=42, -DCMAKE_CUDA_ARCHITECTURES=90],
     target: app, run: ./app, gpu: false}
END
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","exit 42"]'
    [ ! -e p/answer.h ]
}

@test "CMake: -cudart chooses the runtime, though the host compiler links" {
    mkdir p
    printf 'cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\nadd_executable(app main.cu)\n' \
        >p/CMakeLists.txt
    echo 'int main() { int version; return cudaRuntimeGetVersion(&version) < 0; }' >p/main.cu
    cat >m.yaml <<'END'
axes: {runtime: ["", -cudart shared]}
cases:
  - {name: c, cmake: p, gpu: false,
     run: "readelf -d app | grep -q NEEDED.*libcudart && ./app"}
END
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["exit 1","pass"]'
}

# bats test_tags=sanitize
@test "CMake: a generator with a folder for each build type is refused" {
    mkdir p
    touch p/CMakeLists.txt
    CMAKE_GENERATOR='Ninja Multi-Config' cudabisect 2 bisect --cmake p --host-only --bad Release
    expect_in "$stderr" "use the generator Ninja"
}

@test "CMake: what the build makes among or beside the sources is made in a copy" {
    mkdir -p p/lib lib
    echo 'int main() { return 0; }' >p/main.cpp
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/lib)
add_library(main main.cpp)
add_custom_command(TARGET main POST_BUILD COMMAND cp $<TARGET_FILE:main> ${CMAKE_SOURCE_DIR}/../lib)
END
    before=$(listing p lib)
    cudabisect 2 bisect --cmake p --host-only --bad -DX -j 1
    expect_in "$stderr" "Built target main"
    [ "$(listing p lib)" = "$before" ]
}
