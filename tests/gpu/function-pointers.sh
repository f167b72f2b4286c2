#!/bin/sh
# A pointer to a function that only the passing side's kernel has does not keep that kernel from
# being compared or replayed, however the program is given. One that both sides have does.
set -eu
. tests/gpu/lib/checks.sh

explanation=cases.0.explanation
folder=tests/gpu/explain

project=$RESULTS/sources
mkdir "$project"
cp $folder/atomic_count.cu $folder/waits.h "$project"
echo 'app: atomic_count.cu ; nvcc -arch=sm_90 $< -o $@' >"$project/Makefile"

built=$RESULTS/built
cp -R "$project" "$built"
compile='nvcc -arch=sm_90 -c atomic_count.cu -o atomic_count.o'
(cd "$built" && $compile && nvcc -arch=sm_90 atomic_count.o -o app)
cat >"$built/compile_commands.json" <<END
[{"directory": "$built", "file": "atomic_count.cu", "command": "$compile"}]
END

start file explain $folder/atomic_count.cu --flags -arch=sm_90 --good -G
start project explain --build make --dir "$project" --run ./app --good -G
start database explain "$built/compile_commands.json" --run "$built/app" --good -G
start untested explain $folder/atomic_count.cu --flags '-arch=sm_90 -DUNTESTED' --good -G \
    --compare-launches
start on_both_sides bisect $folder/ways.cu --flags '-arch=sm_90 -DTHROUGH_POINTER -DUNTESTED' \
    --good -G --args pool --compare-launches
finish

for name in file project database untested; do
    expect_status $name 0
    expect_field $name $explanation.kernels overshoot
    expect_field $name $explanation.launch.number 1
    expect_match $name $explanation.lines.0.text 'max.max.-'
    expect_match $name $explanation.evidence 'Experiments replay that launch'
done
expect_field untested cases.0.findings.0.signature 'launch differs'
expect_status on_both_sides 3
check "on_both_sides says why it is not compared" \
    grep -q 'it uses pointers to functions' "$RESULTS/on_both_sides/answer.json"
