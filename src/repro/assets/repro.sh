#!/bin/sh
# Builds and runs each side of the failure from the files in sources/, in a temporary folder. It
# needs nothing but nvcc and, to run kernels, a GPU. The commands are at the end.
set -u
here=$(cd "$(dirname "$0")" && pwd) || exit
export here
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

nvcc() {
    printf '$ nvcc %s\n' "$*"
    command "$compiler" "$@" 2>&1 && return
    echo "the build failed with exit status $?"
    return 1
}

# step COMMAND...: a part of the build that is not nvcc's.
step() {
    printf '$ %s\n' "$*"
    "$@" 2>&1 && return
    echo "the build failed with exit status $?"
    return 1
}

# run TIMES COMMAND...
run() {
    times=$1
    shift
    while [ "$times" -gt 0 ]; do
        printf '$ %s\n' "$*"
        "$@" 2>&1 </dev/null
        echo "exit status $?"
        times=$((times - 1))
    done
}

# side FUNCTION NVCC EXPECTED: where NVCC is missing, the one on PATH stands in.
side() {
    printf '== The %s side; expected: %s\n' "$1" "$3"
    compiler=$2
    [ -x "$compiler" ] || compiler=${2##*/}
    command "$compiler" --version | grep release
    cp -R "$here/sources" "$work/$1" || exit
    (cd "$work/$1" && "$1")
    echo
}
