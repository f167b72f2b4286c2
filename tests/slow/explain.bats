#!/usr/bin/env bats
# The steps of `explain` that need another toolkit, or take minutes.
# shellcheck disable=SC2154

load ../cli/helpers

explanation='.cases[0].explanation'

# Sets $nvcc to one whose cicc crashes on nvvm_cluster_crash.cu.
find_crashing_nvcc() {
    local nvccs
    IFS=: read -ra nvccs <<<"${CUDABISECT_TEST_NVCCS-}"
    for nvcc in "${nvccs[@]}" ''; do
        [ -n "$nvcc" ] || skip "CUDABISECT_TEST_NVCCS names no nvcc 13.2"
        [[ $("$nvcc" --version) != *'release 13.2,'* ]] || break
    done
}

@test "a crash that the stage cache saw is not compiled again to learn the tool" {
    find_crashing_nvcc
    write_script nvcc <<<"has -v && touch '$PWD/asked'; exec '$nvcc' \"\$@\""
    cp "$ROOT"/reproducers/{nvvm_cluster_crash.cu,check.h} .
    printf 'axes: {a: [-arch=sm_90]}\ncases: [nvvm_cluster_crash.cu]\n' >m.yaml
    cudabisect 1 run m.yaml --json --nvcc ./nvcc --build-only
    expect_json '[.cases[0].cells[].signature]' '["cicc crashed"]'
    [ ! -e asked ]
}

@test "a crash in cicc is a compiler's crash, and its bundle shows it" {
    find_crashing_nvcc
    cudabisect 0 explain --json --nvcc "$nvcc" "$ROOT/reproducers/nvvm_cluster_crash.cu" \
        --flags -arch=sm_90 --good '-Xcicc -O1' --bundle report
    expect_json "$explanation | [.stage, .class]" '["cicc","compiler-crash"]'
    run -0 report/repro.sh
    expect_in "$output" 'it builds'
    expect_in "$output" 'the build failed with exit status 139'
}

@test "--reduce shrinks a padded CUDA source to under a quarter, with the flip intact" {
    {
        printf 'int pad%d(int x)\n{\n    return x + 1;\n}\n' {1..50}
        cat "$ROOT/reproducers/host_overflow.cu"
    } >padded.cu
    cudabisect 0 explain --host-only padded.cu --bad -O2 --reduce
    [ "$(wc -l <out/latest/reduced/sources/padded.cu)" -lt $(($(wc -l <padded.cu) / 4)) ]
    [ "$(out/latest/reduced/repro.sh | sed -n 's/^exit status //p' | paste -s)" = $'0\t1' ]
}
