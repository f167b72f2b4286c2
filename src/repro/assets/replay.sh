#!/bin/sh
# Runs the recorded launch with the kernel of each module that is named, or else with those of the
# two sides. It needs a C compiler and a GPU. See the start of replay.c for compute-sanitizer.
set -u
here=$(dirname "$0")
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

[ $# -gt 0 ] || set -- "$here/passing.module" "$here/failing.module"
cc -O2 "$here/replay.c" -o "$work/replay" -ldl -lm && "$work/replay" "$here/recording" "$@"
