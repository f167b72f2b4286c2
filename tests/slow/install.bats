#!/usr/bin/env bats
# A fresh clone installs and packs a program that runs the demo once the clone is gone.

load ../cli/helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    git clone --quiet "$ROOT" clone
    make -C clone -j"$(nproc)" install dist PREFIX="$PWD/installed here"
    git -C clone status --porcelain >changes
    mkdir "unpacked here"
    tar -xzf clone/out/cudabisect-*.tar.gz -C "unpacked here" --strip-components=1
    rm -rf clone
}

run_demo_of() {
    local prefix=$BATS_FILE_TMPDIR/$1
    CUDABISECT=$prefix/bin/cudabisect "$ROOT/tests/demo" "$prefix/share/cudabisect/matrices/demo.yaml"
}

@test "building, installing and packing leave the clone clean" {
    diff /dev/null "$BATS_FILE_TMPDIR/changes"
}

@test "the installed program runs the demo" {
    run_demo_of "installed here"
}

@test "the unpacked program runs the demo" {
    run_demo_of "unpacked here"
}
