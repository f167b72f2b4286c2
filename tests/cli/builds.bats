#!/usr/bin/env bats
# Building `sources` cases, and whose fault it is when that fails.
# shellcheck disable=SC2016,SC2154

load helpers

# stand_in <BODY: ./nvcc is the real one, but for what the body does first. `has` is as in a script.
stand_in() {
    { cat; echo "exec '$(command -v nvcc)' \"\$@\""; } | write_script nvcc
}

# matrix VALUES: one host-only source, and one axis.
matrix() {
    [ -e main.cpp ] || echo 'int main() { return 0; }' >main.cpp
    printf 'axes: {a: %s}\ncases: [{name: c, sources: [main.cpp], gpu: false}]\n' "$1" >m.yaml
}

verdicts='[.cases[0].cells[] | .signature // .verdict]'

@test "a failed build is the source's fault or the flags'" {
    cat >main.cpp <<'END'
#ifdef BROKEN
#error broken
#endif
#ifdef UNLINKED
int missing();
int main() { return missing(); }
#else
int main() { return 0; }
#endif
END
    matrix '["", -DBROKEN, -DUNLINKED, --bogus]'
    cudabisect 1 run m.yaml --json
    expect_json "$verdicts" '["pass","compile error","link error","invalid"]'
    expect_in "$(jq -r '.cases[0].cells[3].reason' <<<"$output")" "--bogus"
}

@test "a crash names the stage, even when nvcc does not" {
    stand_in <<'END'
if has -DCRASH && has main.cpp; then
    has -v && echo '#$ "$CICC_PATH/cicc" --c++17' >&2
    exit 139
fi
END
    matrix '["", -DCRASH]'
    cudabisect 1 run m.yaml --json --nvcc ./nvcc --no-cache
    expect_json "$verdicts" '["pass","cicc crashed"]'
}

@test "a killed compiler gets one more try, and is never a finding" {
    stand_in <<END
has -DALWAYS && kill -9 \$\$
has -DONCE && mkdir "$PWD/killed" 2>/dev/null && kill -9 \$\$
END
    matrix '["", -DONCE, -DALWAYS]'
    cudabisect 0 run m.yaml --json --nvcc ./nvcc --no-cache
    expect_json "$verdicts" '["pass","pass","skipped"]'
    expect_json '.cases[0].findings' '[]'
}

@test "a full disk stops the sweep" {
    stand_in <<'END'
has -DFULL && echo 'cc1plus: fatal error: closing x.s: No space left on device' >&2 && exit 1
END
    matrix '["", -DFULL]'
    cudabisect 3 run m.yaml --nvcc ./nvcc --no-cache
    expect_in "$output$stderr" "disk space"
}

@test "a toolchain that builds nothing is not blamed on a flag" {
    stand_in <<'END'
has -o && ! has --dryrun && echo 'sh: 1: cicc: not found' >&2 && exit 127
END
    matrix '["", -O2]'
    cudabisect 3 run m.yaml --nvcc ./nvcc --no-cache
    expect_in "$output$stderr" "cannot build an empty program"
}

# bats test_tags=no-sanitize
@test "names stay names, in the build and in the command to paste" {
    local folder='a "b" $(touch ran) `touch ran`, é'
    mkdir "$folder"
    cd "$folder"
    echo '#define STATUS 0' >local.h
    printf '#include "local.h"\n__global__ void k() {}\nint f();\nint main() { return STATUS + f(); }\n' \
        >'$(touch ran),x.cu'
    echo 'int f() { return 0; }' >"./-it's.cpp"
    cat >m.yaml <<'END'
flags: -lineinfo
cases: [{name: c, sources: ["$(touch ran),x.cu", "-it's.cpp"], gpu: false}]
END
    cudabisect 0 run m.yaml --json
    expect_json "$verdicts" '["pass"]'
    sh -c "$(jq -r '.cases[0].cells[0].command' <<<"$output")"
    ./a.out
    [ -z "$(find "$BATS_TEST_TMPDIR" -name ran)" ]
}

# The system's loader may know a real libcudart.so, so this toolkit's has a function of its own.
@test "a program finds the toolkit's shared runtime" {
    mkdir -p kit/bin kit/lib
    (cd kit/bin && stand_in </dev/null)
    printf 'int %s(void) { return 0; }\n' only_in_kit __cudaRegisterFatBinary{,End} \
        __cudaUnregisterFatBinary | cc -x c -shared -fPIC - -o kit/lib/libcudart.so
    echo 'extern "C" int only_in_kit(); int main() { return only_in_kit(); }' >main.cpp
    matrix '[-Lkit/lib -cudart shared]'
    cudabisect 0 run m.yaml --json --nvcc kit/bin/nvcc
    expect_json "$verdicts" '["pass"]'
}
