#!/usr/bin/env bats
# The stage cache against plain nvcc, byte for byte, over every pair of the catalogue's options.

load ../cli/helpers

compare_with() {
    make -C "$ROOT" out/tests/identity
    cd "$ROOT" || return
    NVCC=$1 out/tests/identity -m slow
}

@test "both paths give the same programs with the nvcc on PATH" {
    command -v nvcc || skip "there is no nvcc"
    compare_with nvcc
}

@test "and with other toolkits" {
    [ -n "${CUDABISECT_TEST_NVCCS-}" ] || skip "\$CUDABISECT_TEST_NVCCS names no other toolkit"
    IFS=: read -ra toolkits <<<"$CUDABISECT_TEST_NVCCS"
    for nvcc in "${toolkits[@]}"; do
        compare_with "$nvcc"
    done
}
