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

@test "init makes a case for each source that defines main, with those that do not" {
    mkdir other
    echo 'int main() { return 0; }' >a.cu
    printf 'int\nmain(int argc, char **argv)\n{\n}\n' >b.cu
    printf '// int main() {\n/* int main() { */ const char *s = "int main() {";\nint main();\n' >util.cu
    cudabisect 0 init util.cu a.cu b.cu -o m.yaml
    cudabisect 0 plan m.yaml --json
    expect_json '[.cases[] | .name, (.cells[0].command | sub(".*sm_[0-9]+ "; ""))]' \
        '["a","a.cu util.cu","b","b.cu util.cu"]'

    cp a.cu other
    cudabisect 0 init a.cu other/a.cu -o same.yaml
    cudabisect 0 plan same.yaml --json
    expect_json '[.cases[].name]' '["a.cu","other/a.cu"]'
}

@test "init writes the case of a project, by its build file or as it is told" {
    mkdir c m empty
    touch c/CMakeLists.txt c/Makefile m/Makefile
    first_cell() {
        cudabisect 0 init "$@" -o "$((++n)).yaml"
        cudabisect 0 plan "$n.yaml" --json
        jq -r '.cases[0].cells[0] | .run_command // .command | sub(".* cell "; "")' <<<"$output" >cell
    }
    first_cell c --run 'ctest -R "a: b"'
    [ "$(cat cell)" = "--cmake c --run 'ctest -R \"a: b\"'" ]
    first_cell m
    [ "$(cat cell)" = "--dir m --build make" ]
    first_cell --build 'make all' --run ./app
    [ "$(cat cell)" = "--build 'make all' --run ./app" ]

    cudabisect 2 init empty
    expect_in "$stderr" "--build"
    cudabisect 2 init --cmake m
    cudabisect 2 init c/Makefile --run ./app
}
