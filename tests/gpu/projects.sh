#!/bin/sh
# The reproducers that are projects fail where they are known to, and the right flag is blamed.
set -eu
. tests/gpu/lib/checks.sh

# failing NAME CASE: the build types in which that case failed, each with its signature.
failing() {
    for cell in 0 1 2 3; do
        at=cases.$2.cells.$cell
        [ "$(field "$1" "$at.verdict")" = pass ] ||
            echo "$(field "$1" "$at.settings.build") $(field "$1" "$at.signature")"
    done
}

start device-link run matrices/device-link.yaml
start device-link-sources bisect reproducers/device_link/main.cu reproducers/device_link/helper.cu \
    --flags -arch=sm_native --good -rdc=true
if command -v cmake >/dev/null; then
    start shared-library run matrices/shared-library.yaml
fi
finish

expect_status device-link 1
expect_findings device-link <<EOF
device_link cure -lhelper
EOF
expect_field device-link cases.0.findings.0.ran true
expect_field device-link-sources cases.0.findings.0.flags -rdc=true
expect_field device-link-sources cases.0.findings.0.ran true

if ! command -v cmake >/dev/null; then
    skip "shared_library fails in one build type" "no cmake"
    exit
fi
expect_status shared-library 1
expect_equal "shared_library fails only in Debug" \
    "$(failing shared-library 0)" "Debug cudaErrorMissingConfiguration"
expect_equal "with the defaults before toolkit 13, it fails only in MinSizeRel" \
    "$(failing shared-library 1)" "MinSizeRel cudaErrorMissingConfiguration"
expect_findings shared-library <<EOF
shared_library trigger without -O3
shared_library_before_13 trigger -O1
EOF
