#!/usr/bin/env bats
# An answer that no flag matters, or that nothing newly fails, needs grounds.
# shellcheck disable=SC2016,SC2154

load helpers

@test "a night on which a case cannot be judged is not green, whatever the night before" {
    write_script try.sh <<<'exit 125'
    echo '{axes: {m: ["", -DA]}, cases: [{name: fine, script: "true", gpu: false},
        {name: lost, script: ./try.sh, gpu: false}]}' >m.yaml
    cudabisect 3 run m.yaml --against latest
    cudabisect 3 run m.yaml --against latest
    expect_in "$output" "The new run could not judge lost."
    cudabisect 0 run m.yaml --against latest --case fine
}

@test "a cell that fails to build does not hide that the GPU is gone" {
    printf '#ifdef A\n#error no\n#endif\nint main() {}\n' >a.cpp
    echo '{axes: {m: ["", -DA]}, cases: [a.cpp]}' >m.yaml
    cudabisect 1 run m.yaml
    cudabisect 3 run m.yaml --against latest
}
