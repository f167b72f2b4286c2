#!/usr/bin/env bats
# `explain` with no GPU. The compiler is the real nvcc, but for cases that are scripts.
# shellcheck disable=SC2016,SC2154

load helpers

explanation='.cases[0].explanation'

# expect_said LIST PART: one sentence of the explanation's LIST holds PART.
expect_said() {
    expect_in "$(jq -r "$explanation.$1[]" <<<"$output")" "$2"
}

# A script that fails unless ptxas is held back, on a GPU whose compute-sanitizer is the stand-in on
# standard input. In that, `say LINE` prints as the sanitizer does, and "$@" is the program.
sanitize_with() {
    fake_gpus '90 Fake A'
    write_script try.sh <<<'has "-Xptxas -O0" || [ "$SANITIZER" = "${PASSES_UNDER-none}" ]'
    mkdir bin
    printf '#!/bin/sh\nexec %q "$@"\n' "$(command -v nvcc)" >bin/nvcc
    {
        cat <<'END'
#!/bin/sh
say() { echo "========= $*" >&2; }
export SANITIZER=$2
while [ "${1#--}" != "$1" ]; do shift 2; done
END
        cat
    } >bin/compute-sanitizer
    chmod +x bin/*
    cudabisect 0 explain --json --nvcc bin/nvcc --script ./try.sh --good '-Xptxas -O0'
}

@test "the finding that acts latest is narrowed" {
    write_script try.sh <<<'has -G || has "-Xcicc -O1" || has "-Xptxas -O0"'
    cudabisect 0 explain --json --host-only --script ./try.sh
    expect_json ".cases[0] | .findings[.explanation.finding].flags" '["-Xptxas -O0"]'
    expect_json "$explanation | [.stage, .files, .kernels, .pass, .sanitizer, .class]" \
        '["ptxas",null,null,null,null,"unknown"]'
    expect_said evidence 'the "passing side" is the one with -Xptxas -O0, and the "failing side" is'
    expect_said not_done 'Kernel: the case builds itself'
}

@test "an option for cicc that hides a bug in ptxas does not blame cicc" {
    fake_gpus '90 Fake A'
    write_script try.sh <<<'has "-Xcicc -O1" || has "-Xptxas -O0"'
    cudabisect 0 explain --json --script ./try.sh --good '-Xcicc -O1'
    expect_json "$explanation.stage" '"ptxas"'
}

@test "a failure that -fmad=false cures is numerics, though -Xptxas -O0 cures it too" {
    fake_gpus '90 Fake A'
    write_script try.sh <<<'has -fmad=false || has "-Xptxas -O0"'
    cudabisect 0 explain --json --script ./try.sh --good '-Xptxas -O0'
    expect_json "$explanation.class" '"numerics"'
}

@test "with no flip, a well-known error still gets its usual causes" {
    write_script try.sh <<<'echo cudaErrorMissingConfiguration'
    cudabisect 1 explain --json --host-only --script ./try.sh --good -G
    expect_json "$explanation | [.finding, .stage, .class]" '[null,null,"unknown"]'
    expect_said evidence 'usual causes of a missing configuration'
}

@test "a program that passes has nothing to explain" {
    cudabisect 1 explain --json --host-only --script true --bad -G --bundle report
    expect_json "$explanation" null
    [ ! -e report ]
}

@test "clean sanitizers are no evidence against the compiler, and an API error is no memory bug" {
    sanitize_with <<'END'
say 'Program hit error 1 on CUDA API call to cudaMemcpy.'
say 'ERROR SUMMARY: 1 error'
"$@"
END
    expect_json "$explanation | [.class, .sanitizer]" '["unknown","clean"]'
    expect_said not_done 'Hiding values from ptxas: the case builds itself'
}

@test "a sanitizer's finding blames the program, at its line" {
    sanitize_with <<'END'
if [ "$SANITIZER" = initcheck ]; then
    say 'Uninitialized __global__ memory read of size 4 bytes'
    say '    at sum(int *)+0x70 in sum.cu:12'
fi
say 'ERROR SUMMARY: 0 errors'
"$@"
END
    expect_json "$explanation | [.class, .sanitizer]" \
        '["program","initcheck: Uninitialized __global__ memory read of size 4 bytes at sum.cu:12"]'
}

@test "a bad access of Tensor Memory is a fault of the program" {
    sanitize_with <<'END'
say 'Invalid Tensor Memory read of size 4 bytes'
say '    at mma(int *)+0x70 in mma.cu:7'
say 'ERROR SUMMARY: 1 error'
"$@"
END
    expect_json "$explanation | [.class, .cause]" '["program","out-of-bounds"]'
}

@test "a bad access that the passing side does not make, from the same PTX, may be ptxas's" {
    sanitize_with <<'END'
case $* in
*-O0*) ;;
*) say 'Invalid __global__ read of size 4 bytes' ;;
esac
say 'ERROR SUMMARY: 0 errors'
"$@"
END
    expect_said evidence 'On the passing side, memcheck reports nothing.'
    expect_json "$explanation | [.class, .certain]" '["unknown",false]'
    expect_said evidence 'wrong code may be what makes it'
}

@test "a bad access is not tied to the failure if the passing side could not be watched" {
    sanitize_with <<'END'
case $* in
*-O0*) say 'Error: Device not supported.' ;;
*) say 'Invalid __global__ read of size 4 bytes' ;;
esac
say 'ERROR SUMMARY: 1 error'
"$@"
END
    expect_said not_done 'memcheck: on the passing side, Error: Device not supported.'
    expect_json "$explanation | [.class, .certain]" '["unknown",false]'
}

@test "a wgmma that is out of sequence is a fault of the program" {
    sanitize_with <<'END'
if [ "$SANITIZER" = synccheck ]; then
    say 'Warpgroup MMA sequence error detected. Mismatching PC'
    say '    at __uninitialized_fill(int *)+0x70 in mma.cu:7'
fi
say 'ERROR SUMMARY: 0 errors'
"$@"
END
    expect_json "$explanation | [.class, .certain, .cause]" '["program",false,"barrier"]'
}

@test "a sanitizer that lost track of the barriers is not clean" {
    sanitize_with <<'END'
[ "$SANITIZER" != racecheck ] || say 'Warning: Detected overflow of tracked cuda::barrier structures.'
say 'ERROR SUMMARY: 0 errors'
"$@"
END
    expect_json "$explanation.sanitizer" null
    expect_said evidence 'compute-sanitizer (memcheck, initcheck, synccheck), which reports nothing'
    expect_said not_done 'racecheck: Warning: Detected overflow'
}

@test "the sanitizers run without PyTorch's pool, and a report alone is only likely" {
    sanitize_with <<'END'
[ "${PYTORCH_NO_CUDA_MEMORY_CACHING-}" != 1 ] || say 'Invalid __global__ read of size 4 bytes'
say 'ERROR SUMMARY: 0 errors'
"$@"
END
    expect_json "$explanation | [.class, .certain, .cause]" '["program",false,"out-of-bounds"]'
}

@test "a failure that comes and goes under a sanitizer is a doubt" {
    sanitize_with <<END
say 'ERROR SUMMARY: 0 errors'
mkdir "$PWD/\$SANITIZER" 2>/dev/null || "\$@"
END
    expect_said evidence 'One build has both passed and failed.'
    expect_said evidence 'The failure comes and goes'
}

@test "where the environment and a flag both cure, the flag is explained" {
    write_script try.sh <<<'has "-Xptxas -O0" || [ "${CUDA_MODULE_LOADING-}" = EAGER ]'
    cudabisect 0 explain --json --host-only --script ./try.sh
    expect_json ".cases[0] | [(.findings | length), .explanation.stage]" '[2,"ptxas"]'
}

@test "a pass under a sanitizer clears nothing" {
    PASSES_UNDER=racecheck sanitize_with <<<'say "ERROR SUMMARY: 0 errors"; "$@"'
    expect_json "$explanation | [.class, .sanitizer]" '["unknown",null]'
    expect_said evidence 'passes under racecheck'
}

@test "a sanitizer that refuses the device is not clean" {
    sanitize_with <<<'say "Error: Device not supported."; say "ERROR SUMMARY: 1 error"; exit 1'
    expect_json "$explanation | [.class, .sanitizer]" '["unknown",null]'
    expect_said not_done 'memcheck: Error: Device not supported.'
}

# bats test_tags=no-sanitize
@test "an unresolved device function is the build's fault" {
    cp -R "$ROOT"/reproducers/{device_link,check.h} .
    cudabisect 0 explain --json device_link/{main,helper}.cu --good -rdc=true
    expect_json "$explanation | [.stage, .class, .certain]" '["ptxas","build",true]'
    expect_said evidence 'usual causes of an unresolved device symbol'
}

@test "a bundle shows both sides once the originals are gone, and holds nothing else" {
    mkdir -p "it's here"/{src,inc,lib,unused}
    echo '#include "../lib/deep.h"' >"it's here/inc/my limits.h"
    echo '#define LIMIT (1 << 30)' >"it's here/lib/deep.h"
    echo 'secret' >"it's here/unused/notes.h"
    echo 'data' >"it's here/input.txt"
    cat >"it's here/src/grow.cpp" <<'END'
#include "my limits.h"
#include <stdio.h>
#include <stdlib.h>
int main(int, char **argv) {
    volatile int v = LIMIT;
    int n = v;
    if (n <= 0) return 1;
    int twice = n * 2;
    printf("%s|%s|%s\n", fopen(argv[1], "r") ? "opened" : "lost", argv[2], getenv("NOTE"));
    return twice < 0 ? 0 : 3;
}
END
    cd "it's here"
    PRIVATE=hunter2 cudabisect 0 explain --json --host-only src/grow.cpp --bad -O2 --out ../out \
        --flags "-isystem \"$PWD/inc\" -Iunused 'NOTE=\$(touch x);'" \
        --args "\"$PWD/input.txt\" '\`touch x\`'" --bundle ../report
    expect_json "$explanation | [.stage, .files, .class]" '["host",["src/grow.cpp"],"program"]'
    expect_json "$explanation.not_done | map(select(startswith(\"Bundle\")))" '[]'
    cd "$BATS_TEST_TMPDIR/work"
    rm -r "it's here"

    run -0 report/repro.sh
    [ "$(grep -c -F 'opened|`touch x`|$(touch x);' <<<"$output")" -eq 2 ]
    [ "$(sed -n 's/^exit status //p' <<<"$output" | paste -s)" = $'0\t3' ]
    [ "$(cd report/sources && find . -type f | sort | paste -s -d :)" = \
        './inc/my limits.h:./input.txt:./lib/deep.h:./src/grow.cpp' ]
    grep -q 'exit status 3' report/failing.log
    grep -q 'nvcc [0-9]' report/versions.txt
    run -1 grep -r hunter2 report
    shellcheck -e SC2016,SC2317 report/repro.sh
}

@test "--bundle refuses a folder that is in use, before any work" {
    mkdir report
    touch report/mine
    cudabisect 2 explain --host-only --script false --bundle report
    expect_in "$stderr" 'is not empty'
    cudabisect 2 explain --host-only --script false --bundle report/mine/below
    expect_in "$stderr" 'is not a folder'
    [ ! -e out ]
}

write_padded() {
    {
        printf '// caf\351, in Latin-1\n'
        printf 'int pad%d(int x) { return x + 1; }\n' {1..60}
        printf 'int main() {\n#ifdef BUG\nreturn 3;\n#endif\n}\n'
    } >padded.cpp
}

# put_cvise: a cvise on PATH, whose body comes on standard input. The real one is $real.
put_cvise() {
    local real
    real=$(command -v cvise)
    mkdir -p bin
    printf '#!/bin/sh\nreal=%q\n%s\n' "$real" "$(cat)" >bin/cvise
    chmod +x bin/cvise
    PATH=$PWD/bin:$PATH
}

@test "--reduce shrinks a padded case, keeps the flip, and leaves the source alone" {
    write_padded
    cp padded.cpp before
    # All its passes take minutes, and the first is enough here.
    put_cvise <<'END'
echo '{"first": [{"pass": "lines", "arg": "0"}], "main": [], "last": []}' >first.json
case $* in *first.json*) exec "$real" "$@" ;; esac
END
    cudabisect 0 explain --host-only padded.cpp --bad -DBUG --reduce --bundle report
    cmp padded.cpp before
    [ "$(wc -l <report/reduced/sources/padded.cpp)" -lt 15 ]
    cmp {report,out/latest}/reduced/sources/padded.cpp
    [ "$(report/reduced/repro.sh | sed -n 's/^exit status //p' | paste -s)" = $'0\t3' ]
    [ -z "$(ls "$TMPDIR")" ]
}

@test "--reduce takes only candidates that keep both sides, and stops in time" {
    write_padded
    put_cvise <<'END'
try() { printf "$1" >0.cpp && "$PWD/interesting.sh"; }
try 'int main() { return 3; }\n'
try 'int main() {\n#ifdef BUG\nreturn 4;\n#endif\n}\n'
try 'int main() {\n#ifdef BUG\nreturn 1 + 2;\n#endif\n}\n'
try 'int main() {}\n' || true
END
    cudabisect 0 explain --json --host-only padded.cpp --bad -DBUG --reduce
    grep -q 'return 1 + 2' out/latest/reduced/sources/padded.cpp

    put_cvise <<<'exec sleep 600'
    cudabisect 0 explain --json --host-only padded.cpp --bad -DBUG --reduce --reduce-timeout 0.1
    expect_said not_done 'nothing to leave out in its time'
}
