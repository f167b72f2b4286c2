#!/usr/bin/env bats
# A pasted nvcc command, and the options that describe a case on the command line.
# shellcheck disable=SC2016,SC2154

load helpers

@test "a mode that makes no program is tested by building in that mode" {
    echo garbage >junk.ptx
    cudabisect 1 ladder --json -- nvcc -cubin -arch=sm_90 junk.ptx
    expect_json '.cases[0].baseline.signature' '"compile error"'
    expect_json '[.cases[0].cells[] | select(.verdict == "pass")]' '[]'

    printf 'int missing();\n#ifdef B\nint api() { return missing(); }\n#endif\n' >lib.cpp
    cudabisect 0 bisect --json -- nvcc -shared -Xcompiler -fPIC -DB -Xlinker --no-undefined lib.cpp -o lib.so
    expect_in "$(jq -c '.cases[0].findings[0] | [.flags, .signature]' <<<"$output")" '"-DB"'
    expect_json '.cases[0].findings[0].signature' '"link error"'

    printf '#ifdef B\n#error no\n#endif\n' >k.inc
    echo 'int other;' >other.inc
    cudabisect 0 bisect --json -- nvcc -x c++ -DB -c other.inc k.inc
    expect_findings "trigger -DB: compile error"
    [ -z "$(find . -name '*.o' -o -name '*.so' -o -name '*.cubin')" ]
}

@test "an option that the mode does not take is invalid, and no finding" {
    echo '__global__ void k() {}' >k.cu
    cudabisect 2 bisect --bad -arch=compute_90 -- nvcc -cubin k.cu
    expect_in "$stderr" "virtual compute architecture"
}

@test "nvcc's own level wins over -Xcompiler's, and an option under test over both" {
    printf 'int main() {\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n}\n' >a.cpp
    cudabisect 0 bisect --host-only --json -- nvcc -O3 -Xcompiler -O0 a.cpp
    expect_findings "trigger -O3: exit 1"
    cudabisect 0 bisect --host-only --json --good '-Xcompiler -O0' -- nvcc -O3 -Xcompiler -O1 a.cpp
    expect_findings "cure -Xcompiler -O0: exit 1"
}

@test "words for a tool that repeat all reach it, and each pair is one option" {
    printf 'void f() { int unused; }\nvoid g() { int set; set = 1; }\n' >w.cu
    cudabisect 0 bisect --json -- nvcc -c w.cu -Xcudafe --diag_error -Xcudafe 177 -Xcudafe --diag_error -Xcudafe 550
    expect_findings "trigger -Xcudafe --diag_error,177: compile error; trigger -Xcudafe --diag_error,550: compile error"

    echo 'int f() { int unused; return 0; }' >w.cpp
    cudabisect 0 bisect --json -- nvcc -c w.cpp -Xcompiler -Werror=unused,-fPIC -Xcompiler -Werror=unused
    expect_findings "trigger -Xcompiler -Werror=unused: compile error"
}

@test "a line may change folder first and run the program last, quoted or as words" {
    mkdir 'my build'
    cat >a.cpp <<'END'
#include <stdlib.h>
int main(int argc, char **argv) { return getenv("BAD") && argc == 2 ? atoi(argv[1]) : 0; }
END
    cudabisect 0 bisect --host-only --json -- "cd 'my build' && BAD=1 nvcc ../a.cpp && BAD=1 ./a.out 7"
    expect_findings "trigger BAD=1: exit 7"
    cudabisect 0 bisect --host-only --json -- cd 'my build' '&&' nvcc ../a.cpp -o app '&&' BAD=1 ./app 8
    expect_findings "trigger BAD=1: exit 8"
    cudabisect 2 bisect -- nvcc a.cpp '&&' ./a.out '|' grep PASS
    expect_in "$stderr" "does not carry out: '|'"
}

@test "--rel, --abs and --ignore compare the output, with their allowance" {
    write_script t.sh <<'END'
has -DNEAR && echo 100.5 || echo 100
has -DTIMED && echo "time 2" || echo "time 1"
has -DDATED && echo "day 2" || echo "day 1"
END
    cudabisect 0 bisect --host-only --json --script ./t.sh --bad -DNEAR --rel 0.001
    expect_findings "trigger -DNEAR: output differs"
    cudabisect 1 bisect --host-only --script ./t.sh --bad -DNEAR --rel 0.01
    cudabisect 0 bisect --host-only --script ./t.sh --bad -DNEAR --abs 0.01
    cudabisect 1 bisect --host-only --script ./t.sh --bad -DNEAR --abs 1
    cudabisect 0 bisect --host-only --json --script ./t.sh --bad '-DNEAR -DTIMED -DDATED' --ignore ^time --ignore ^day
    expect_findings "trigger -DNEAR: output differs"
}

@test "a bad tolerance or pattern is refused" {
    local value
    for value in -1 nan inf 1% 0,5 ''; do
        cudabisect 2 ladder --script true --rel "$value"
        expect_in "$stderr" "--rel takes a number"
    done
    cudabisect 2 explain --script true --abs x
    expect_in "$stderr" "--abs takes a number"
    cudabisect 2 bisect --script true --ignore '('
    expect_in "$stderr" "'(' is not a regular expression"
    cudabisect 2 bisect --script true --ignore ''
    expect_in "$stderr" "would ignore every line"
}

@test "a library that the host compiler is told to make is built, and not run" {
    printf '#ifdef BAD\n#error no\n#endif\nint u(); int f() { return u(); }\n' >u.cpp
    cudabisect 0 bisect --host-only --json --bad -DBAD -- nvcc -Xcompiler -fPIC,-shared u.cpp -o libu.so
    expect_findings "trigger -DBAD: compile error"
}

@test "flags are invalid only if they are so for the language of the sources" {
    printf '#ifdef BAD\n#error no\n#endif\n' | tee b.c >b.cpp
    local source
    for source in b.cpp b.c; do
        cudabisect 0 bisect --json --bad -DBAD -- nvcc -Xcompiler -nostdinc -c "$source"
        expect_findings "trigger -DBAD: compile error"
    done
    cudabisect 2 bisect --bad '-Xcompiler -fbogus' -- nvcc -c b.cpp
}

@test "a program that always fails is said to have been in a private folder" {
    echo 'int main() { return 1; }' >a.cpp
    cudabisect 1 bisect --host-only --json --bad -O2 -- 'nvcc a.cpp -o app && ./app'
    expect_in "$output" "built in a private folder"
}
