#!/usr/bin/env bats
# Two real toolkits are fetched from conda-forge, moved elsewhere, and used.

load ../cli/helpers

setup_file() {
    command -v micromamba || command -v mamba || command -v conda ||
        skip "there is no micromamba, mamba or conda"
    XDG_DATA_HOME=$BATS_FILE_TMPDIR/first "$CUDABISECT" toolkit add 12.8 13.2
    mv "$BATS_FILE_TMPDIR/first" "$BATS_FILE_TMPDIR/data"
    export XDG_DATA_HOME=$BATS_FILE_TMPDIR/data
}

@test "the crash of cicc is found to come with 13.2" {
    cudabisect 0 ladder "$ROOT/reproducers/nvvm_cluster_crash.cu" --flags -arch=sm_90 \
        --toolkits 12.8,13.2 --json
    expect_json '.cases[0].ladders | map(.tool)' '["ptxas","cicc","cuda"]'
    expect_json '.cases[0].ladders[2].summary |
        test("^builds with 12.8.*; fails with 13.2.*, the newest tried$")' true
}

@test "an old ptxas assembles the PTX of a new toolkit" {
    echo '__global__ void k(int *p) { *p = 1; } int main() {}' >k.cu
    cat >m.yaml <<'END'
flags: cuda=13.2 ptxas=12.8
axes: {target: [-arch=sm_90, -arch=sm_121]}
cases: [{name: k, sources: [k.cu], gpu: false}]
END
    cudabisect 0 run m.yaml --json
    expect_json '[.cases[0].cells[].verdict]' '["pass","skipped"]'
}
