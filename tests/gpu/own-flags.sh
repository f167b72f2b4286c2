#!/bin/sh
# `explain` follows a failure that a project's own flag brings, down to its cause.
set -eu
. tests/gpu/lib/checks.sh

# explain_own REPRODUCER FLAG: explains a Make project that compiles the reproducer with that flag.
# The good end changes nothing, so the flag has to be found among the project's own.
explain_own() {
    project=$RESULTS/$1-project
    mkdir "$project"
    cp "reproducers/$1.cu" reproducers/check.h "$project"
    printf 'app: ; nvcc %s %s.cu -o app\n' "$2" "$1" >"$project/Makefile"
    start "$1" explain --build make --dir "$project" --run ./app --flags -arch=sm_90 --good -DUNUSED
}

explain_own denormal --use_fast_math
explain_own debug_local_align -G
finish

expect_status denormal 0
expect_field denormal cases.0.findings.0.without -use_fast_math
expect_field denormal cases.0.explanation.class numerics
expect_field denormal cases.0.explanation.cause ftz

expect_status debug_local_align 0
expect_field debug_local_align cases.0.findings.0.without -G
expect_field debug_local_align cases.0.explanation.kernels sum_rows
