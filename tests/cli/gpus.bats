#!/usr/bin/env bats
# Several GPUs and dying ones, played by a stand-in for the driver; and `doctor`.
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    cat >m.yaml <<'END'
flags: -arch=sm_native
axes: {a: ["", -DA, -DB, -DC], b: ["", -DD, -DE]}
cases: [{name: one, script: ./try.sh one, parallel: true}, {name: two, script: ./try.sh two, parallel: true}]
END
    write_script try.sh <<'END'
mkdir "busy$CUDA_VISIBLE_DEVICES" || exit 9
echo "$1 $2 $CUDA_VISIBLE_DEVICES" >>used
sleep 0.02
rmdir "busy$CUDA_VISIBLE_DEVICES"
END
}

used() {
    cut -d' ' -f"$1" used | sort -u | paste -sd,
}

@test "each GPU runs one program at a time, and all are used" {
    fake_gpus "90 Fake,90 Fake,90 Fake"
    cudabisect 0 run m.yaml -j8 --json
    expect_json '.environment.gpus' '["Fake","Fake","Fake"]'
    [ "$(used 3)" = 0,1,2 ]
}

@test "--gpus chooses among those that CUDA_VISIBLE_DEVICES leaves" {
    fake_gpus "90 Fake,90 Fake,90 Fake"
    CUDA_VISIBLE_DEVICES=2,1 cudabisect 0 run m.yaml -j8 --gpus 0
    [ "$(used 3)" = 2 ]
    CUDA_VISIBLE_DEVICES=2,1 cudabisect 2 run m.yaml --gpus 2
    expect_in "$stderr" "there is no GPU '2'"
}

@test "a case keeps to one model, whose number is its native target" {
    fake_gpus "90 Fake A,80 Fake B"
    cudabisect 0 run m.yaml -j8 --json
    [ "$(used 1-3)" = "one -arch=sm_90 0,two -arch=sm_80 1" ]
    expect_json '[.cases[] | [.cells[].gpu] | unique]' '[["Fake A"],["Fake B"]]'
}

# own_env_matrix ENV: one case with that environment, which writes down the GPU that it sees.
own_env_matrix() {
    fake_gpus "90 Fake A,80 Fake B"
    write_script try.sh <<<'"$CUDABISECT" __gpu list | sed -n 2p >seen'
    export CUDABISECT
    echo "cases: [{name: one, script: ./try.sh, env: {$1}}]" >m.yaml
}

@test "a case's CUDA_DEVICE_ORDER does not move it to another GPU" {
    own_env_matrix "CUDA_DEVICE_ORDER: PCI_BUS_ID"
    cudabisect 0 run m.yaml --json --gpus 0
    expect_json '.cases[0].cells[0].gpu' '"Fake A"'
    [ "$(cat seen)" = "90 Fake A" ]

    own_env_matrix "CUDA_DEVICE_ORDER: FASTEST_FIRST"
    CUDA_DEVICE_ORDER=PCI_BUS_ID cudabisect 0 run m.yaml --json --gpus 0
    expect_json '.cases[0].cells[0].gpu' '"Fake B"'
    [ "$(cat seen)" = "80 Fake B" ]
}

@test "a case that chooses its own GPU is reported on that one" {
    own_env_matrix "CUDA_VISIBLE_DEVICES: '0,1', CUDA_DEVICE_ORDER: PCI_BUS_ID"
    cudabisect 0 run m.yaml --json
    expect_json '.cases[0].cells[0].gpu' '"Fake B"'
    [ "$(cat seen)" = "80 Fake B" ]
    cudabisect 2 run m.yaml --gpus 0
    expect_in "$stderr" "chooses a GPU (Fake B) that this run does not use"
}

@test "either variable forces the JIT, in a cell or inherited" {
    fake_gpus "90 Fake"
    echo 'int main() {}' >a.cpp
    cat >m.yaml <<'END'
flags: -arch=sm_native
axes: {e: ["", CUDA_FORCE_JIT=1, CUDA_FORCE_PTX_JIT=0]}
cases: [a.cpp]
END
    cudabisect 0 run m.yaml --json
    expect_json '[.cases[0].cells[].jit]' '[false,true,false]'
    CUDA_FORCE_PTX_JIT=1 cudabisect 0 run m.yaml --json
    expect_json '[.cases[0].cells[].jit]' '[true,true,false]'
}

@test "a GPU that dies stops the sweep, and no flag is blamed" {
    fake_gpus "90 Fake"
    write_script try.sh <<'END'
has -DB && touch "$FAKE_GPU_STATE/dead-0"
[ ! -e "$FAKE_GPU_STATE/dead-0" ] || echo cudaErrorLaunchFailure
END
    cudabisect 3 run m.yaml --json --case one
    expect_in "$stderr" "GPU 0 (Fake) does not work"
    expect_json '[.complete, .cases[0].findings, ([.cases[0].cells[].failures] | add)]' '[false,[],0]'
}

@test "a GPU that is dead from the start is left out" {
    fake_gpus "90 Fake,90 Fake"
    touch "$FAKE_GPU_STATE/dead-0"
    cudabisect 0 run m.yaml
    [ "$(used 3)" = 1 ]
    touch "$FAKE_GPU_STATE/dead-1"
    cudabisect 3 run m.yaml --json
    expect_json '[.cases[].cells[].verdict] | unique' '["skipped"]'
}

@test "a program with no machine code for the GPU is said to run through the JIT" {
    fake_gpus "100 Fake"
    echo 'int main() {}' >a.cpp
    echo 'cases: [a.cpp]' >m.yaml
    cudabisect 0 run m.yaml
    expect_in "${lines[0]}" JIT
    expect_in "$output" "-arch=sm_native"
}

@test "doctor lists the toolkit and the GPUs" {
    fake_gpus "90 Fake A,80 Fake B"
    touch "$FAKE_GPU_STATE/dead-1"
    cudabisect 0 doctor --json
    expect_json '[.checks[] | select(.name | test("nvcc|host|GPU")) | [.name, .ok]]' \
        '[["nvcc",true],["host compiler",true],["GPU 0",true],["GPU 1",false]]'
}

@test "doctor exits 3 when nothing can be built, and says what to do" {
    NVCC_CCBIN=/no/such/g++ cudabisect 3 doctor
    expect_in "$output" "fix: install a g++"
    cudabisect 3 doctor --nvcc /no/such/nvcc
}
