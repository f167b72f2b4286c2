#!/bin/sh
# The reproducers that are projects fail where they are known to, and the right flag is blamed.
# `explain` crosses stages and replaces kernels in a project as it does in loose sources.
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

# explain_project NAME OPTION...: three_kernels.cu, in a project that both make and CMake can build.
explain_project() {
    name=$1
    shift
    start "$name" explain "$@" --run ./app --flags -arch=sm_90 --good '-Xptxas -O0'
}

expect_overshoot() {
    expect_status "$1" 0
    expect_field "$1" cases.0.explanation.stage ptxas
    expect_few_runs "$1"
    expect_field "$1" cases.0.explanation.kernels overshoot
}

project=$RESULTS/project
mkdir "$project"
cp reproducers/three_kernels.cu reproducers/check.h "$project"
cat >"$project/Makefile" <<'EOF'
app: three_kernels.o ; nvcc $^ -o $@
%.o: %.cu ; nvcc -c $<
EOF
cat >"$project/CMakeLists.txt" <<'EOF'
cmake_minimum_required(VERSION 3.18)
project(three_kernels CUDA)
add_executable(app three_kernels.cu)
EOF

explain_project explain-make --build make --dir "$project"
explain_project archive --dir "$project" \
    --build 'nvcc -lib three_kernels.cu -o k.a && nvcc k.a -o app'
start no-hint explain --build make --dir "$project" --run ./app --flags -arch=sm_90
nvcc -arch=sm_90 reproducers/three_kernels.cu -o "$project/old"
start own-build bisect --build make --dir "$project" --run "$project/old" --flags -arch=sm_90 \
    --good '-Xptxas -O0'
start device-link run matrices/device-link.yaml
start device-link-sources bisect reproducers/device_link/main.cu reproducers/device_link/helper.cu \
    --flags -arch=sm_native --good -rdc=true
if command -v cmake >/dev/null; then
    explain_project explain-cmake --cmake "$project"
    start shared-library run matrices/shared-library.yaml
fi
finish

expect_overshoot explain-make
expect_overshoot archive
expect_field archive stats.builds 1
expect_field no-hint cases.0.explanation.kernels overshoot
expect_match no-hint cases.0.explanation.lines.0.text 'max.max.-'
expect_status own-build 3
expect_match own-build cases.0.unjudged 'uses nothing that was built'
expect_status device-link 1
expect_findings device-link <<EOF
device_link cure -lhelper
EOF
expect_field device-link cases.0.findings.0.ran true
expect_field device-link-sources cases.0.findings.0.flags -rdc=true
expect_field device-link-sources cases.0.findings.0.ran true

if ! command -v cmake >/dev/null; then
    skip "explain names the kernel in a CMake project" "no cmake"
    skip "shared_library fails in one build type" "no cmake"
    exit
fi
expect_overshoot explain-cmake
expect_status shared-library 1
expect_equal "shared_library fails only in Debug" \
    "$(failing shared-library 0)" "Debug cudaErrorMissingConfiguration"
expect_equal "with the defaults before toolkit 13, it fails only in MinSizeRel" \
    "$(failing shared-library 1)" "MinSizeRel cudaErrorMissingConfiguration"
expect_findings shared-library <<EOF
shared_library trigger without -O3
shared_library_before_13 trigger -O1
EOF
