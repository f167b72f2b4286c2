#!/usr/bin/env bats
# Nothing of the user's changes: not their tree, its neighbours, or their caches.
# bats file_tags=no-sanitize
# shellcheck disable=SC2016,SC2154

load helpers

# The project is ~/code/app, and the stored runs go elsewhere.
setup() {
    enter_sandbox
    export HOME=$PWD/home
    OUT=(--host-only --out "$BATS_TEST_TMPDIR/out")
    mkdir -p home/code/app
    cd home/code/app || return
    printf 'int main() {\n#ifdef BAD\nreturn 1;\n#endif\n}\n' >main.cpp
    echo 'extern "C" __global__ void k(int *p) { *p = 1; }' >k.cu
}

describe_home() {
    find "$HOME" \( -type d -printf '%p %m\n' \) -o -printf '%p %m %T@ %l\n' | sort
    find "$HOME" -type f -exec cksum {} + | sort
}

# leaves_home STATUS ARG...: as `cudabisect`, and the home folder is the same afterwards.
leaves_home() {
    local before
    before=$(describe_home)
    cudabisect "$1" "$2" "${OUT[@]}" "${@:3}"
    diff <(echo "$before") <(describe_home)
}

# write_cmake LINE...
write_cmake() {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(p CUDA)' 'enable_testing()' \
        'set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)' \
        'add_executable(app main.cpp)' "$@" >CMakeLists.txt
}

@test "every kind of case leaves an awkward tree and the home folder as they were" {
    mkdir ../lib "$HOME/disk" 'read only'
    ln -s "$HOME/disk" bin
    ln -s nowhere dangling
    ln -s . loop
    echo old | tee bin/app bin/notes 'read only/$x' >results.txt
    chmod +x bin/app
    chmod a-w 'read only/$x'
    echo 'int unused;' | cc -x c -c - -o ../lib/s.o
    truncate -s 17M ../lib/tables
    (cd ../lib && ar rc libs.a s.o tables)
    cat >Makefile <<'END'
all:
	nvcc main.cpp -o app
	nvcc -c main.cpp -o ../lib/m.o && ar r ../lib/libs.a ../lib/m.o
	cp app bin/ && rm results.txt bin/notes
END
    write_cmake 'get_filename_component(root ${CMAKE_CURRENT_LIST_FILE} DIRECTORY)' \
        'add_custom_command(TARGET app POST_BUILD COMMAND cp app ${root}/bin/)' \
        'add_test(NAME t COMMAND sh -c "echo new >results.txt; bin/app" WORKING_DIRECTORY ${root})'
    cat >jit.sh <<'END'
mkdir -p ~/.jit/v1 && echo app >>~/.jit/index
[ -e ~/.jit/v1/app ] || nvcc "$@" main.cpp -o ~/.jit/v1/app
~/.jit/v1/app
END
    leaves_home 0 bisect --bad -DBAD main.cpp
    leaves_home 0 bisect --bad -DBAD --build make --run bin/app
    leaves_home 0 bisect --bad -DBAD --cmake . --run ctest
    leaves_home 0 bisect --bad -DBAD --script 'sh jit.sh'
    leaves_home 0 bisect --bad -DBAD -- sh jit.sh
}

@test "a write by an absolute path is stopped and named, however the build makes it" {
    echo mine >results.txt
    local write
    for write in "rm -f $PWD/results.txt" "mv $PWD/results.txt ." "chmod 0 $PWD/results.txt" \
        "env -i /bin/sh -c ': >$PWD/results.txt'" "sed -i s/m/n/ $PWD/results.txt" \
        "ln -s $PWD/results.txt link && echo >>link" "mkdir $HOME/new" "touch $PWD/main.cpp"; do
        leaves_home 2 bisect --bad -DBAD --build "$write; nvcc main.cpp -o app" --run ./app
        expect_in "$stderr" "the build would write $HOME/"
    done
    leaves_home 2 bisect --bad -DBAD --build 'nvcc main.cpp -o app' --run "./app >$PWD/results.txt"
    expect_in "$stderr" "the test would write $PWD/results.txt"
}

@test "the kernel stops a build's program that loads no library" {
    echo mine >results.txt
    cat >static.c <<'END'
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    if (argc == 1) /* asks for Landlock's version */
        return syscall(444, NULL, 0, 1) < 2;
    return !fopen(argv[1], "w") && (perror(argv[1]), 1);
}
END
    cc -static static.c -o "$TMPDIR/static"
    if "$TMPDIR/static"; then
        leaves_home 2 bisect --bad -DBAD --run ./app \
            --build "$TMPDIR/static $PWD/results.txt && nvcc main.cpp -o app"
        expect_in "$stderr" "results.txt: Permission denied"
    else # With no Landlock, such a program must at least work.
        leaves_home 0 bisect --bad -DBAD --run ./app --build "$TMPDIR/static x && nvcc main.cpp -o app"
    fi
}

@test "a configure that writes among the sources under one build type gets a copy" {
    write_cmake 'if(CMAKE_BUILD_TYPE STREQUAL Release)' \
        'file(WRITE ${CMAKE_SOURCE_DIR}/config.h "#define BAD\n")' 'endif()'
    touch config.h
    sed -i '1i #include "config.h"' main.cpp
    leaves_home 0 bisect --cmake . --run ./app --good Debug --bad Release
}

@test "a configure that writes costs no second build, and a probe's a.out no copy" {
    write_cmake 'execute_process(COMMAND touch ${CMAKE_SOURCE_DIR}/stamp)'
    leaves_home 0 cell --cmake . --run ./app --verbose
    [ "$(grep -c 'Built target app' <<<"$stderr")" = 1 ]
    expect_in "$stderr" 'each set gets a copy'

    write_cmake 'execute_process(COMMAND c++ ${CMAKE_SOURCE_DIR}/main.cpp)'
    leaves_home 0 cell --cmake . --run ./app --verbose
    [[ $stderr != *'each set gets a copy'* ]]
}

@test "a file that CMake's options name is found from the current folder" {
    write_cmake 'if(NOT GIVEN)' 'message(FATAL_ERROR "not given")' 'endif()'
    echo 'set(GIVEN ON CACHE BOOL "")' >given.cmake
    leaves_home 0 cell --cmake . --configure '-C given.cmake' --run ./app
}

@test "a command may not replace the user's compiled code, and a script's is put back" {
    nvcc main.cpp -o app
    leaves_home 2 bisect --bad -DBAD -- sh -c 'nvcc main.cpp -o app && ./app'
    expect_in "$stderr" "it would replace $PWD/app"
    leaves_home 0 bisect --bad -DBAD --script 'nvcc "$@" main.cpp -o app && ./app'
}

@test "a cache that was never heard of keeps nothing, and the command's results stay" {
    mkdir ~/.cache
    cat >jit.sh <<'END'
echo ran >>log.txt
[ ! -e ~/.cache/odd/k.gz ] || exit 7
nvcc -cubin k.cu -o "$TMPDIR/k" && mkdir ~/.cache/new && gzip <"$TMPDIR/k" >~/.cache/new/k.gz
mv ~/.cache/new ~/.cache/odd
cat log.txt "$TMPDIR/k" >kernels.db
END
    cudabisect 1 bisect "${OUT[@]}" --bad -DBAD -- sh jit.sh
    expect_in "$output" "passes in all"
    [ -z "$(ls -A ~/.cache)" ]
    [ ! -e kernels.db ]
    [ -s log.txt ]
}

@test "a cache with a plain name is found by how it is used, and so is its stamp elsewhere" {
    cat >packed.sh <<'END'
mkdir -p ~/kernels
[ -e ~/kernels/k.gz ] || { nvcc main.cpp -o "$TMPDIR/k" && gzip <"$TMPDIR/k" >~/kernels/k.gz; }
gunzip <~/kernels/k.gz >"$TMPDIR/run" && chmod +x "$TMPDIR/run" && "$TMPDIR/run"
END
    leaves_home 0 bisect --bad -DBAD -- sh packed.sh
    leaves_home 0 bisect --bad -DBAD -- \
        '[ -e built ] || { nvcc main.cpp -o ~/program && touch built; }; ~/program'
}

@test "lines that are added to a log beside compiled code stay, whoever adds them" {
    mkdir build
    echo header >build/results.csv
    cudabisect 0 bisect "${OUT[@]}" --json --bad -DBAD \
        --script 'echo ran >>build/results.csv; nvcc "$@" main.cpp -o build/app && build/app'
    expect_json .stats.runs "$(grep -c ran build/results.csv)"
    [ ! -e build/app ]
}

@test "an object from an earlier build clears no flag" {
    nvcc -c main.cpp
    leaves_home 3 bisect --bad -DBAD --script 'nvcc "$@" main.o -o app && ./app'
    expect_in "$output" "it uses $PWD/main.o, code that was compiled earlier"
}

@test "Python's bytecode stays in the folder that the user has chosen for it" {
    PYTHONPYCACHEPREFIX=~/.bytecode cudabisect 1 bisect "${OUT[@]}" --bad -DBAD -- sh -c \
        'nvcc -c main.cpp -o "$TMPDIR/o" && mkdir -p ~/.bytecode && echo >~/.bytecode/m.pyc'
    [ -e ~/.bytecode/m.pyc ]
}

@test "compiled code is put back when the tool is killed" {
    nvcc main.cpp -o app
    local before pid
    before=$(describe_home)
    "$CUDABISECT" bisect "${OUT[@]}" --bad -DBAD 3>&- --script \
        "nvcc -g \"\$@\" main.cpp -o app && cp app new && touch $TMPDIR/built && sleep 50" &
    pid=$!
    await test -e "$TMPDIR/built"
    kill -KILL "$pid"
    is_as_before() { [ "$(describe_home)" = "$before" ]; }
    await is_as_before
}

@test "a warm cache clears no flag" {
    nvcc -cubin k.cu -o ~/warm.bin
    local test='nvcc -cubin k.cu -o "$TMPDIR/k" && cat ~/warm.bin >/dev/null'
    leaves_home 3 bisect --bad -DBAD -- sh -c "$test"
    expect_in "$output" "it uses $HOME/warm.bin, code that was compiled earlier"
    leaves_home 3 bisect --bad -DBAD --script "${test/k.cu/\"\$@\" k.cu}"
}

@test "a compile under a cleared environment gets the options" {
    local build='env -i PATH="$PATH" nvcc -c main.cpp && nvcc main.o -o app'
    leaves_home 0 bisect --json --bad -DBAD --build "$build" --run ./app
    expect_findings "trigger -DBAD: exit 1"
    leaves_home 0 bisect --json --bad -DBAD -- \
        'env -i PATH="$PATH" nvcc main.cpp -o "$TMPDIR/app" && "$TMPDIR/app"'
    expect_findings "trigger -DBAD: exit 1"
}

@test "a compile that cannot be seen clears no flag" {
    printf '#include <unistd.h>\nint main(int c, char **v) { return execve(v[1], v + 1, 0); }\n' |
        cc -x c -static - -o "$TMPDIR/server"
    echo 'int main();' >seen.cpp
    leaves_home 3 bisect --bad -DBAD --run ./app \
        --build "$TMPDIR/server /usr/bin/env PATH=/usr/bin:/bin TMPDIR=. g++ -c main.cpp && nvcc seen.cpp main.o -o app"
    expect_in "$output" "main.o was made where cudabisect could not see the compiler"

    # On another node, the library's path leads nowhere.
    cat >ranks.sh <<END
nvcc -cubin k.cu -o "\$TMPDIR/k"
$TMPDIR/server /usr/bin/env LD_PRELOAD="\${LD_PRELOAD##*:}.absent" /bin/true
END
    leaves_home 3 bisect --bad -DBAD -- sh ranks.sh
    expect_in "$output" "could not load cudabisect's library, as on another node"
}

@test "a program with large static TLS, or that looks up the next symbol, runs as it does alone" {
    cat >lib.c <<'END'
#define _GNU_SOURCE
#include <dlfcn.h>
__thread char big[2632] __attribute__((tls_model("initial-exec")));
int puts(const char *text) { return big[0] + ((int (*)(const char *))dlsym(RTLD_NEXT, "puts"))(text); }
END
    cc -shared -fPIC lib.c -o libbig.so
    echo 'int puts(const char *); int main(void) { return puts("PASS") < 0; }' | cc -x c - -x none ./libbig.so -o app
    LD_PRELOAD=$PWD/libbig.so leaves_home 1 bisect --bad -DBAD -- \
        sh -c 'nvcc -cubin k.cu -o "$TMPDIR/k" && ./app'
    expect_in "$output" "passes in all"
}

@test "the program needs no glibc function that came after 2.28" {
    # Newer systems give new versions to functions that are old, so those that are new are listed.
    run -1 grep -E 'addchdir_np|addclosefrom_np|close_range|closefrom|gettid|sigabbrev_np|pidfd_' \
        <(nm -D -u "$CUDABISECT")
}
