#!/usr/bin/env bats
# A bundle is sent away: what it takes, what it leaves out, and what the answer says of both.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers

explanation='.cases[0].explanation'

# write_main [CODE]: p/main.cpp, which runs CODE, and then exits 3 if it is compiled with -DBAD.
write_main() {
    mkdir -p p
    cat >p/main.cpp <<END
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv)
{
${1-}
#ifdef BAD
    return 3;
#endif
}
END
}

write_makefile() {
    printf 'app: main.cpp\n\tnvcc main.cpp -o app\n' >p/Makefile
}

# bundle ARG...: starts in p/, and writes report/, which must behave as the case does.
bundle() {
    cd p || return
    cudabisect 0 explain --host-only --bad -DBAD --bundle ../report --out ../out --json "$@"
    cd ..
    expect_json "[$explanation.not_done[] | select(startswith(\"Bundle\"))]" '[]'
}

expect_sources() {
    diff <(cd report/sources && find . -type f -printf '%P\n' | LC_ALL=C sort) <(printf '%s\n' "$@")
}

# expect_repro STATUSES: how the sides end, with the case gone.
expect_repro() {
    rm -r p
    run -0 report/repro.sh
    [ "$(sed -n 's/^exit status //p' <<<"$output" | xargs)" = "$1" ]
}

@test "sources: it takes the headers and data that either side opens, and no others" {
    write_main '
#define NAME "by_macro.h"
#include NAME
#ifdef BAD
#include "failing.h"
#else
#include "passing.h"
    if (!fopen("tables/own.bin", "r")) return 9;
#endif
#if 0
#include "never.h"
#endif
    if (!fopen(argv[1] + 8, "r") || !fopen(argv[2] + 8, "r")) return 9;'
    mkdir p/tables
    touch p/{by_macro,failing,passing,never}.h p/{in.json,far.json,unopened.csv,tables/{own,other}.bin}
    bundle main.cpp --args "--input=in.json --input=$PWD/p/far.json unopened.csv"
    expect_sources by_macro.h failing.h far.json in.json main.cpp passing.h tables/own.bin
    expect_repro '0 3'
}

@test "a script's comment brings in nothing, and hidden and private files are left out and named" {
    write_main
    write_makefile
    mkdir p/keys p/.config p/closed
    echo TOKEN=classified | tee p/{.env,.config/a,.config/b,keys/key,closed/file,customers.csv}
    chmod 600 p/keys/key
    chmod 700 p/closed
    ln -s .env p/settings
    echo 'cat customers.csv' >p/deploy.sh
    write_script p/test.sh <<'END'
. ./.env
cat keys/key closed/file .config/a .config/b settings >/dev/null
# Once this passes, run deploy.sh on customers.csv.
./app
END
    bundle --build make --run ./test.sh
    expect_json "$explanation.left_out" '[".config/",".env","closed/file","keys/key"]'
    expect_in "$(jq "$explanation.advice" <<<"$output")" 'left out of its copy: .config/, .env, closed'
    grep -qx -e '- keys/key' report/report.txt
    expect_sources main.cpp test.sh
    run -1 grep -r classified report
    expect_repro '0 3'
}

@test "a private file that the program needs is left out too, and the answer says what that does" {
    write_main 'if (!fopen(argv[1], "r")) return 9;'
    echo classified >p/key
    chmod 600 p/key
    cd p
    cudabisect 0 explain --host-only main.cpp --args key --bad -DBAD --bundle report --json
    expect_json "$explanation.left_out" '["key"]'
    expect_in "$(jq "$explanation.not_done" <<<"$output")" 'its failing side does not behave as'
    expect_sources main.cpp
}

@test "where the umask closes every file, none counts as private" {
    umask 077
    write_main 'if (!fopen("input", "r")) return 9;'
    touch p/input
    bundle main.cpp
    expect_json "$explanation.left_out" '[]'
    expect_sources input main.cpp
}

@test "each file that is not a source is listed with its size, in JSON, in text and in a stored run" {
    write_main 'char name[9]; for (int i = 0; i < 60; i++) sprintf(name, "d%02d", i), fopen(name, "r");'
    for i in {00..59}; do echo "data $i" >"p/d$i"; done
    bundle main.cpp
    (cd report && find . -type f ! -name main.cpp -printf '%s %P\n' | sort) >files
    grep -qx '8 sources/d59' files
    diff files <(jq -r "$explanation.bundled[] | \"\(.size) \(.path)\"" <<<"$output" | sort)
    listed=$(jq -c "$explanation | [.bundled, .left_out]" <<<"$output")
    cudabisect 0 report latest --json
    expect_json "$explanation | [.bundled, .left_out]" "$listed"

    cd p
    cudabisect 0 explain --host-only main.cpp --bad -DBAD --bundle second
    diff <(cd second && find . -type f ! -name main.cpp -printf '%s %P\n' | sort) \
        <(sed -n 's/^ *\([0-9]*\) bytes  /\1 /p' <<<"$output" | sort)
}

@test "a large file is never held in memory" {
    write_main 'if (!fopen("large", "r")) return 9; system("grep VmHWM /proc/$TOOL/status");'
    cd p
    truncate -s 300M large
    sh -c 'TOOL=$$ exec "$@"' sh "$CUDABISECT" explain --host-only main.cpp --bad -DBAD --bundle report
    cmp large report/sources/large
    # The run that wrote this log came after all the copying.
    [ "$(awk '/^VmHWM/ { print $2 }' report/failing.log)" -lt $((150 << 10)) ]
}

@test "no value of a variable leaks through a generated file, an object, a command or a log" {
    write_main '
#include "fresh.h"
#include "stale.h"
    extern const char *other;
    printf("%s %s %s %s\n", FRESH, STALE, GIVEN, other);'
    echo 'const char *other = GIVEN;' >p/other.cpp
    echo '#define STALE "hf_earlier"' >p/stale.h
    cat >p/Makefile <<'END'
app: main.o other.o
	g++ $^ -o app
%.o: %.cpp fresh.h
	nvcc -DGIVEN='"$(DATABASE)"' -DON_$(NVARCH) -I$(TOOLS)/$(MODULE) -c $<
fresh.h:
	echo '#define FRESH "$(PASSWORD)"' >$@
END
    mkdir -p tools/blas/3.1
    DATABASE=db://me:pw@host PASSWORD=swordfish HF_TOKEN=hf_earlier NVARCH=$(uname -m) \
        TOOLS=$PWD/tools MODULE=blas/3.1 bundle --build make --run ./app
    expect_in "$(jq "$explanation.advice" <<<"$output")" 'variables: DATABASE, HF_TOKEN, PASSWORD.'
    expect_sources fresh.h main.cpp other.o stale.h
    run -1 grep -r -e me:pw -e swordfish -e hf_earlier report
    grep -q hf_earlier p/stale.h
    expect_repro '0 3'
    expect_in "$output" 'XXXXXXXXX XXXXXXXXXX XXXXXXXXXXXXXXX XXXXXXXXXXXXXXX'
    expect_in "$output" "-DON_$(uname -m) -I$PWD/tools/blas/3.1"
}

@test "a value is found wherever it lies in a long file, and in the log of a script" {
    write_main 'if (!fopen("long", "r")) return 9;'
    yes hf_repeated | head -c 5M >p/long
    HF_TOKEN=hf_repeated bundle main.cpp
    cmp report/sources/long <(sed s/hf_repeated/XXXXXXXXXXX/ p/long)

    write_script try <<<'echo "using $HF_TOKEN"; ! has -DBAD'
    HF_TOKEN=hf_repeated cudabisect 0 explain --host-only --script ./try --bad -DBAD --bundle second
    grep -q 'using XXXXXXXXXXX' second/failing.log
    run -1 grep -r hf_repeated second
}

@test "CTest: the program and the data of a test that never ran stay behind" {
    write_main 'if (!fopen(argv[1], "r")) return 9;'
    echo 'int main() {}' >p/other.cpp
    touch p/{ran,never,configured}.txt
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
add_executable(app main.cpp)
add_executable(other other.cpp)
add_custom_target(device ALL nvcc -c ${CMAKE_SOURCE_DIR}/other.cpp)
configure_file(configured.txt copied.txt)
enable_testing()
add_test(NAME ran COMMAND app ${CMAKE_SOURCE_DIR}/ran.txt)
add_test(NAME never COMMAND other ${CMAKE_SOURCE_DIR}/never.txt copied.txt)
END
    bundle --cmake . --run 'ctest -R ran'
    expect_sources cmake-build/CTestTestfile.cmake main.cpp ran.txt
    expect_repro '0 8'
}

@test "make as the test: it needs its prerequisites to be there, but their contents stay behind" {
    write_main
    echo 'int classified;' >p/other.cpp
    printf 'app: main.o other.o\n\tg++ $^ -o app\n%%.o: %%.cpp\n\tnvcc -c $<\ncheck: app\n\t./app\n' >p/Makefile
    bundle --build make --run 'make check'
    expect_sources Makefile main.cpp other.o
    expect_repro '0 2'
}
