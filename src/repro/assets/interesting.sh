#!/bin/sh
# C-Vise's test. It leaves a copy of the candidate in a new folder beside this script, names that
# folder in the pipe `queue`, and waits for cudabisect to write the verdict.
set -eu
here=${0%/*}
folder=$(mktemp -d "$here/try-XXXXXX")
cp ./*.cpp "$folder"
mkfifo "$folder/verdict"
exec 3<>"$folder/verdict"
echo "${folder##*/}" >"$here/queue"
read -r verdict <&3
[ "$verdict" = yes ]
