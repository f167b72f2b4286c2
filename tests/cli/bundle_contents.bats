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

@test "no value leaks from a hidden or private file that the build or the test reads" {
    write_main '
#include "made.h"
    puts(A " " B " " C " " D " " E);'
    echo 'token = "from_code"' >p/.site.py
    printf 'API_TOKEN=dotenv123 # ours\nexport HOST_ID = rack-17b\nREAL=double\n' >p/.env
    echo '{"login": "j.doe-77", "n": 1}' >p/account.json
    echo bare0token >p/key
    chmod 600 p/account.json p/key
    cat >p/Makefile <<'END'
include .env
app: main.cpp
	echo "$(REAL) x; const char *y = \"$$(cat key)\";" >made.h
	echo "#define E \"$$(cut -d\" -f4 account.json)\"" >>made.h
	echo "const char *$$(cat .site.py);" >>made.h
	nvcc -DA='"$(strip $(API_TOKEN))"' -DB='"$(HOST_ID)"' -DC='"$(SMTP_PASS)"' -DD='"$(LOGIN)"' $< -o $@
END
    SMTP_PASS=correcthorse LOGIN=battery bundle --build make --run ./app
    expect_in "$(jq "$explanation.advice" <<<"$output")" ': .env, .site.py, LOGIN, SMTP_PASS, account.json, key.'
    run -1 grep -r -e dotenv -e rack- -e j.doe -e bare0 -e horse -e battery -e from_code report
    expect_repro '0 3'

    echo HF_TOKEN=hf_sourced >.env
    write_script try <<<'. ./.env; echo "using $HF_TOKEN"; ! has -DBAD'
    cudabisect 0 explain --host-only --script ./try --bad -DBAD --bundle second
    grep -q 'using XXXXXXXXXX$' second/failing.log
}

@test "a value is found however it is escaped, and its string still compiles" {
    write_main '
#include "made.h"
    puts(A B C);'
    cat >p/make.py <<'END'
import json, os, subprocess
a, b, c = (json.dumps(os.environ[name]) for name in ("A_PASSWORD", "B_VALUE", "C_SECRET"))
open("made.h", "w").write(f"#define A {a}\n#define C {c}\n")
subprocess.run(["nvcc", "-c", "main.cpp", "-DB=" + b], check=True)
subprocess.run(["nvcc", "main.o", "-o", "app"], check=True)
END
    A_PASSWORD='s3cr3t"pw\x9"' B_VALUE="one h1dden" C_SECRET=$'first-line\nsecond-line' \
        bundle --build 'python3 make.py' --run ./app
    grep -qF '#define A "XXXXXX\"XX\\XX\""' report/sources/made.h
    run -1 grep -r -e s3cr3t -e h1dden -e first-line -e second-line report
    expect_repro '0 3'
}

@test "the user's own sources and data are sent as they are, and still link with the objects" {
    write_main 'int n = 0; fscanf(fopen("in.txt", "r"), "%d", &n);
    extern int heat_solver(const char *);
    if (n != 424242 || heat_solver("length") != 1000000) return 9;'
    echo 'int heat_solver(const char *key) { return *key == 108 ? 1000000 : 0; }' >p/other.cpp
    echo 424242 run-2f9a >p/in.txt
    printf 'app: main.o other.o\n\tg++ $^ -o app\n%%.o: %%.cpp\n\tnvcc -c $<\n' >p/Makefile
    MAX_TOKENS=100000 PROJECT=heat_solver JOB=424242 RUN=run-2f9a SORT_KEY=length \
        bundle --build make --run ./app
    expect_in "$(jq "$explanation.advice" <<<"$output")" 'sent as they are: PROJECT, RUN, SORT_KEY.'
    cmp {p,report/sources}/main.cpp
    cmp {p,report/sources}/in.txt
    expect_repro '0 3'
}

@test "an absolute path in a generated header leads into the bundle" {
    write_main '
#include "config.h"
    if (!fopen(DATA "/a.txt", "r")) return 9;'
    touch p/a.txt
    cat >p/Makefile <<'END'
app: main.cpp
	echo '#define DATA "$(CURDIR)"' >config.h
	nvcc main.cpp -o app
END
    bundle --build make --run ./app
    mv report from-make

    echo '#define DATA "@CMAKE_SOURCE_DIR@"' >p/config.h.in
    cat >p/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(p CXX)
configure_file(config.h.in config.h)
add_custom_target(device ALL nvcc -I${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/main.cpp -o app)
END
    bundle --cmake . --run ./app
    expect_repro '0 3'
    run -0 from-make/repro.sh
    [ "$(sed -n 's/^exit status //p' <<<"$output" | xargs)" = '0 3' ]
}

@test "where the copy opens an original by a path in a source or an object, the answer says so" {
    write_main "if (!fopen(\"$PWD/p/a.txt\", \"r\")) return 9;"
    cd p
    touch a.txt
    cudabisect 0 explain --host-only main.cpp --bad -DBAD --bundle ../first --json
    expect_in "$(jq "$explanation.not_done" <<<"$output")" "failing side opens $PWD/a.txt outside"

    (cd .. && write_main 'extern const char *name; if (!fopen(name, "r")) return 9;')
    echo 'const char *name = NAME;' >other.cpp
    cat >Makefile <<'END'
app: main.o other.o
	g++ $^ -o app
%.o: %.cpp
	nvcc -DNAME='"$(CURDIR)/a.txt"' -c $<
END
    cudabisect 0 explain --host-only --build make --run ./app --bad -DBAD --bundle ../second --json
    expect_in "$(jq "$explanation.not_done" <<<"$output")" 'Bundle: its failing side'
}

@test "the answer gives the command that adds hidden headers, and the bundle then works" {
    write_main '
#include "dep.h"
#include "far.h"'
    printf 'app: main.cpp\n\tnvcc -I$(CURDIR)/.deps/dep -I%s main.cpp -o app\n' "$PWD/.far" >p/Makefile
    mkdir -p p/.deps/dep .far
    touch p/.deps/dep/{dep.h,unused.h} .far/far.h
    for words in "main.cpp --flags=-I.deps/dep --flags=-I../.far" '--build make --run ./app'; do
        # shellcheck disable=SC2086
        (cd p && "$CUDABISECT" explain --host-only $words --bad -DBAD --bundle ../report) >answer
        grep '^ *(cd ' answer >add.sh
        [ -z "$(find report -name '*.h')" ]
        sh add.sh
        [ "$(find report -name '*.h' -printf '%f\n' | sort | xargs)" = 'dep.h far.h' ]
        mv p gone
        run -0 report/repro.sh
        expect_in "$output" 'exit status 3'
        mv gone p
        rm -r report
    done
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
