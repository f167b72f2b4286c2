#!/usr/bin/env bats
# The bundled matrices and reproducers, and the shell helpers that check them on a GPU.

load helpers

reproducers() {
    find "$ROOT/reproducers" -mindepth 1 -maxdepth 1 \( -name '*.cu' -o -type d \) -printf '%f\n' |
        sed 's/\.cu$//' | sort
}

@test "each bundled matrix can be planned, and each reproducer is in one" {
    for matrix in "$ROOT"/matrices/*.yaml; do
        cudabisect 0 plan "$matrix" --json
        expect_json '[.cases[].cells | length > 1] | all' true
        jq -r '.cases[].name' <<<"$output" >>names
    done
    run -1 grep -vFxf names <(reproducers)
}

@test "the nightly matrix has each value of each axis" {
    cudabisect 0 plan "$ROOT/matrices/nightly.yaml" --json
    expect_json '[.cases[0].cells[].settings] | [map(.host), map(.device), map(.target)]
        | map(unique | length)' '[9,7,3]'
    expect_json '.cases[0].cells | length' 25
}

@test "the index lists each reproducer" {
    diff <(reproducers) <(grep -oP '^\| \[`\K\w+' "$ROOT/reproducers/README.md" | sort)
}

@test "the shell's reading of JSON agrees with jq's" {
    # shellcheck source=tests/gpu/lib/json.sh
    . "$ROOT/tests/gpu/lib/json.sh"
    write_script try <<'EOF'
! has -use_fast_math && ! has -ftz=true
EOF
    cat >matrix.yaml <<'EOF'
axes: {math: ["", -use_fast_math], "odd ]{,\"": ["", "-DA=[:]"]}
cases: [{name: one, script: ./try, gpu: false}, {name: two, script: "true", gpu: false}]
EOF
    cudabisect 1 run matrix.yaml --json
    diff <(fields <<<"$output" | cells) <(jq -r '.cases[] | .name as $name | .cells[]
        | [$name, (.flags | join(" ")), .verdict, .signature] | @tsv' <<<"$output")
    [ "$(fields <<<"$output" | findings)" = "one trigger -use_fast_math because -ftz=true" ]
}

@test "the GPU tests skip, with the reason, where the GPU is of another kind" {
    mkdir bin
    write_script bin/nvidia-smi <<<'echo 8.6'
    PATH=$PWD/bin:$PATH run -0 "$ROOT/tests/gpu/run" matrices bisect
    expect_in "${lines[0]}" "H100 or H200"
    [ "${lines[1]}" = "0 passed, 0 failed, 2 skipped" ]
}

@test "the test runner counts passes, failures, skips and crashes" {
    write_script mixed <<<'printf "ok 1 a\nok 2 b # SKIP why\nnot ok 3 c\n"; exit 1'
    write_script crashes <<<'echo "ok 1 d"; exit 70'
    TEST_SKIPS=fail run -1 "$ROOT/tests/run" logs ./mixed ./crashes
    [[ ${lines[-1]} == "2 passed, 3 failed"* ]]
    TEST_SKIPS='' run -1 "$ROOT/tests/run" logs ./mixed ./crashes
    [ "${lines[-1]}" = "2 passed, 2 failed, 1 skipped" ]
    expect_in "$output" "skipped: b: why"
}
