#!/bin/sh
# C-Vise's test. It leaves a copy of the candidate in a new folder beside this script, names that
# folder in the pipe `queue`, and waits for cudabisect to write the verdict.
set -eu
here=${0%/*}
box=$(mktemp -d "$here/box-XXXXXX")
cp ./*.cpp "$box"
mkfifo "$box/verdict"
exec 3<>"$box/verdict"
echo "${box##*/}" >"$here/queue"
read -r verdict <&3
[ "$verdict" = yes ]
