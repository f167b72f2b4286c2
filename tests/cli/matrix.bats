#!/usr/bin/env bats
# The matrix as a user meets it. tests/unit/matrix.c has a row for each form and each mistake.
# shellcheck disable=SC2016,SC2154

load helpers

cells_of() {
    "$CUDABISECT" plan "$1" --json | jq -c '[.cases[] | .name, (.cells[] | .settings, .flags)]'
}

@test "a matrix gives the same cells however it was saved, and wherever it is read from" {
    mkdir "é dir"
    cd "é dir"
    touch a.cu
    printf -- '---\n# é\naxes:\n  build: ["", Release]\ncases: "*.cu"\n...\n' >clean.yaml
    sed 's/$/\r/' clean.yaml >crlf.yaml
    { printf '\xef\xbb\xbf' && cat crlf.yaml; } >bom.yaml
    iconv -f utf-8 -t utf-16le bom.yaml >utf16.yaml
    echo '{"axes": {"build": [null, "Release"]}, "cases": ["a.cu"]}' >m.json
    want='["a",{"build":""},[],{"build":"Release"},["-O3","-DNDEBUG"]]'
    [ "$(cells_of <(cat clean.yaml))" = "$want" ]
    cd "$BATS_TEST_TMPDIR/work"
    for file in clean.yaml crlf.yaml bom.yaml utf16.yaml m.json; do
        [ "$(cells_of "é dir/$file")" = "$want" ]
    done
}

@test "a bad matrix is refused with its place, before anything is built or stored" {
    printf 'cases:\n  - script: touch ran\n  - {script: x, timeuot: 1}\n' >m.yaml
    cudabisect 2 run m.yaml --json
    [ -z "$output" ]
    expect_in "$stderr" "m.yaml:3:17: unknown key 'timeuot'"
    expect_in "$stderr" "hint: did you mean 'timeout'?"
    [ "$(ls)" = m.yaml ]
}

@test "a file that is missing, a folder or endless is bad input" {
    cudabisect 2 plan missing.yaml
    expect_in "$stderr" "missing.yaml: cannot read"
    cudabisect 2 plan .
    cudabisect 2 plan <(yes '# more')
    expect_in "$stderr" "larger than 4 MiB"
}

@test "a matrix too large to sweep says what to do, and that works" {
    {
        echo 'cases: {script: "true", gpu: false, parallel: true}'
        echo 'axes:'
        for axis in {1..10}; do
            echo "  a$axis: ['', -DA$axis=1, -DA$axis=2, -DA$axis=3]"
        done
    } >m.yaml
    cudabisect 2 run m.yaml
    expect_in "$stderr" "1048576 cells"
    expect_in "$stderr" "--cover 2"
    cudabisect 0 run m.yaml --cover 2 --json
    expect_json '.cases[0].cells | length <= 40' true
}

# bats test_tags=no-sanitize
@test "the real nvcc hands flags to its tools as text" {
    mkdir 'a $(touch ran) `touch ran`; b,c' "it's"
    echo '#define FIRST 1' >'a $(touch ran) `touch ran`; b,c/first.h'
    echo '#define SECOND 2' >"it's/second.h"
    cat >show.cu <<'END'
#include <cstdio>
#include "first.h"
#include "second.h"
int main() { printf("%s|%s|%d\n", MACRO, HOST, FIRST + SECOND); }
END
    cat >m.yaml <<'END'
flags:
  - >-
    '-DMACRO="$(touch ran) `touch ran`; a,b"'
    '-Ia $(touch ran) `touch ran`; b\,c' "-Iit's" "-Lit's"
    -Xcompiler "-DHOST='\"\$HOME;\`touch ran\`\"'"
    -Xlinker '-rpath,$ORIGIN/;touch\ ran'
    -forward-unknown-to-host-compiler '-Wl,-rpath,$(touch ran)'
cases:
  - sources: show.cu
    gpu: false
    expect: {stdout: '^\$\(touch ran\) `touch ran`; a,b\|\$HOME;`touch ran`\|3$'}
END
    cudabisect 0 run m.yaml --no-cache
    cudabisect 0 run m.yaml
    [ -z "$(find "$BATS_TEST_TMPDIR" -name ran)" ]
}

@test "a script gets the flags as they were typed" {
    write_script try.sh <<<'printf "%s\n" "$@" >got'
    cat >m.yaml <<'END'
flags: >-
  '-DX=$(touch ran) "a b"' -Xptxas=-O1
cases: {script: ./try.sh, gpu: false}
END
    cudabisect 0 run m.yaml
    [ "$(cat got)" = $'-DX=$(touch ran) "a b"\n-Xptxas\n-O1' ]
    [ ! -e ran ]
}

@test "a no-break space parts two flags on the command line too" {
    write_script try.sh <<<'! has -DBAD'
    cudabisect 0 bisect --script ./try.sh --host-only --bad $'-DA\xc2\xa0-DBAD' --json
    expect_json '.cases[0].findings[0].flags' '["-DBAD"]'

    printf '#ifdef BAD\n#error bad\n#endif\n' >a.c
    cudabisect 0 bisect --json -- nvcc -c $'-DA\xc2\xa0-DBAD' a.c
    expect_json '.cases[0].findings[0] | .flags + .without' '["-DBAD"]'
}
