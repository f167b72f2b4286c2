# What the tests share that explain a kernel. nvcc is real; the runtime and the driver are stand-ins.
# shellcheck shell=bash disable=SC2154,SC2016

explanation='.cases[0].explanation'

setup_file() {
    export RUNTIME=$BATS_FILE_TMPDIR/runtime.o
    cc -c "$ROOT/tests/standins/runtime.c" -o "$RUNTIME"
}

# A GPU whose compute-sanitizer reports nothing, for bin/nvcc and programs that link runtime.o.
stand_in_for_gpu() {
    fake_gpus '90 Fake A'
    mkdir -p bin
    printf '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift 2; done\n%s\nexec "$@"\n' \
        'echo "========= ERROR SUMMARY: 0 errors" >&2' >bin/compute-sanitizer
    printf '#!/bin/sh\nexec %q "$@"\n' "$(command -v nvcc)" >bin/nvcc
    chmod +x bin/*
    cp "$RUNTIME" .
}

# explain_kernel FAILS PASSES OPTION...: explains k.cu, whose kernel `work` fails as runtime.c says.
explain_kernel() {
    stand_in_for_gpu
    cudabisect 0 explain --json --nvcc bin/nvcc k.cu --args "work '$1' '$2'" "${@:3}" \
        --flags 'runtime.o -arch=compute_90 -no-compress -cudart=none -cudadevrt=none'
}

# expect_answer CLASS CAUSE PLACES: the places are those of its lines, as FILE:LINE.
expect_answer() {
    jq "$explanation | .evidence, .not_done" <<<"$output" # shown if the test fails
    expect_json "$explanation | [.class, .cause, (.lines // [] | map(\"\(.file):\(.line)\") | join(\" \"))]" \
        "[\"$1\",\"$2\",\"$3\"]"
}

# expect_summary START: how the answer's first sentence starts, which shows whether it is certain.
expect_summary() {
    expect_json "$explanation | .certain == (.summary | test(\"^(Likely|Cannot)\") | not)" true
    expect_json "$explanation.summary[:${#1}]" "\"$1\""
}
