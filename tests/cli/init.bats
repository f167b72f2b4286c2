#!/usr/bin/env bats
# shellcheck disable=SC2154

load helpers

@test "init prints a matrix that loads, with one case and the GPU's own target" {
    touch main.cu kernels.cu
    cudabisect 0 init main.cu kernels.cu
    expect_in "$output" "flags: -arch=sm_native"
    echo "$output" >m.yaml
    cudabisect 0 plan m.yaml --json
    expect_json '[.cases[] | .name, (.cells | length)]' '["main",30]'
    expect_in "$(jq -r '.cases[0].cells[0].command' <<<"$output")" "main.cu kernels.cu"
}

@test "each setting that init leaves as a comment works when it is switched on" {
    touch main.cu
    "$CUDABISECT" init main.cu | sed -E 's/^( *)# ( *(- \{|[a-z]+:))/\1\2/' >m.yaml
    cudabisect 0 plan m.yaml --json
    expect_json '.cases[0].cells | length' 54
}

@test "init -o makes paths relative to the new file, whatever they hold" {
    mkdir -p "src" "deep/er"
    ln -s deep/er link
    touch "src/it's [é], #1.cu"
    cudabisect 0 init "src/it's [é], #1.cu" -o link/m.yaml
    expect_in "$(cat link/m.yaml)" "[\"../../src/it's [é], #1.cu\"]"
    cudabisect 0 plan link/m.yaml --json
    expect_json '.cases[0].name' "\"it's [é], #1\""
}

@test "init never overwrites" {
    touch main.cu
    echo precious >m.yaml
    cudabisect 2 init main.cu -o m.yaml
    expect_in "$stderr" "m.yaml exists"
    [ "$(cat m.yaml)" = precious ]
}

@test "init refuses what would not load, and writes nothing" {
    touch main.cu $'caf\xe9.cu'
    cudabisect 2 init -o m.yaml
    cudabisect 2 init main.cu missing.cu -o m.yaml
    expect_in "$stderr" "missing.cu"
    cudabisect 2 init $'caf\xe9.cu' -o m.yaml
    cudabisect 2 init main.cu m.yaml
    expect_in "$stderr" "with -o"
    cudabisect 2 init main.cu -o nowhere/m.yaml
    [ ! -e m.yaml ]
}

@test "init -o - prints" {
    touch main.cu
    cudabisect 0 init main.cu -o -
    expect_in "$output" "sources: [main.cu]"
    [ ! -e - ]
}

@test "a source that is given as a matrix leads to init" {
    echo 'int main() { puts("a: b: c"); }' >main.cu
    cudabisect 2 run main.cu
    expect_in "$stderr" "main.cu is a source, not a matrix"
}
