#!/usr/bin/env bats
# An answer that no flag matters, or that nothing newly fails, needs grounds.
# shellcheck disable=SC2016,SC2154

load helpers

@test "a night on which a case cannot be judged is not green, whatever the night before" {
    write_script try.sh <<<'exit 125'
    echo '{axes: {m: ["", -DA]}, cases: [{name: fine, script: "true", gpu: false},
        {name: lost, script: ./try.sh, gpu: false}]}' >m.yaml
    cudabisect 3 run m.yaml --against latest
    cudabisect 3 run m.yaml --against latest
    expect_in "$output" "The new run could not judge lost."
    cudabisect 3 diff latest latest
    cudabisect 0 diff latest latest --case fine
    cudabisect 0 run m.yaml --against latest --case fine
}

@test "a cell that fails to build does not hide that the GPU is gone" {
    printf '#ifdef A\n#error no\n#endif\nint main() {}\n' >a.cpp
    echo '{axes: {m: ["", -DA]}, cases: [a.cpp]}' >m.yaml
    cudabisect 1 run m.yaml
    cudabisect 3 run m.yaml --against latest
}

# by_chance SEED: writes try.sh, which fails with -DBAD, and otherwise in 8 runs of 100. Which runs
# those are follows from SEED; with an odd one, the first is among them.
by_chance() {
    write_script try.sh <<END
has -DBAD && exit 1
[ -e state ] || { echo $1 >state; [ \$(($1 % 2)) -eq 0 ]; exit; }
read -r state <state
state=\$(((state * 1103515245 + 12345) % 2147483648))
echo \$state >state
[ \$((state / 65536 % 100)) -ge 8 ]
END
    rm -f state
}

@test "a flag that makes a rare failure certain is found" {
    local seed
    for seed in 1 2 3 4 5 6; do
        by_chance "$seed"
        cudabisect 0 bisect --host-only --json --script ./try.sh --bad '-DA -DBAD -DC'
        expect_findings "trigger -DBAD: exit 1"
    done
    by_chance 1
    cudabisect 0 bisect --host-only --script ./try.sh --bad '-DA -DBAD'
    expect_in "$output" "Made much more frequent by -DBAD."
}

@test "so it is in a sweep, and in a pasted command" {
    by_chance 1
    echo '{axes: {m: ["", -DBAD]}, cases: [{name: one, script: ./try.sh, gpu: false}]}' >m.yaml
    cudabisect 1 run m.yaml --json
    expect_findings "trigger -DBAD: exit 1"

    printf '#include <stdio.h>\nint main() {\n#ifndef BAD\nreturn !!fopen("warm", "wx");\n#endif\nreturn 1; }\n' >a.cpp
    cudabisect 0 bisect --host-only --json -- nvcc -DBAD a.cpp
    expect_findings "trigger -DBAD: exit 1"
}

@test "a flag that makes a certain failure rare matters, though it is no cure" {
    by_chance 1
    cudabisect 1 bisect --host-only --script ./try.sh --flags -DBAD --good '-DA -UBAD'
    [[ $output != *"no flag here matters"* ]]
    expect_in "$output" "fails less often"
}

@test "no flag matters after five runs of each end, and the answer says what was not tried" {
    cudabisect 1 bisect --host-only --script false --bad '-DA -DB'
    expect_in "$output" "no flag here matters"
    expect_in "$output" "Only the options in which the two ends differ were tried."
    expect_in "$output" " 10 runs in "
    cudabisect 1 bisect --host-only --script false
    expect_in "$output" "Not tried: most sets of three or more options"
    cudabisect 1 bisect --host-only --script false --flags -DA --bad -DA
    expect_in "$output" "no flag was tried"
}

@test "a set that was skipped may be the one that matters" {
    write_script try.sh <<<'has -G && exit 125; exit 1'
    cudabisect 1 bisect --host-only --script ./try.sh
    [[ $output != *"no flag here matters"* ]]
}

@test "ladder does not clear levels that it could not judge" {
    write_script try.sh <<<'case $* in *-Xptxas\ -O[123]*) exit 125 ;; esac; exit 1'
    cudabisect 3 ladder --host-only --script ./try.sh
    expect_in "$output" "3 of the 8 levels could not be judged"
    expect_in "$output" "ptxas: fails at -Xptxas -O0; -Xptxas -O3, -Xptxas -O2, -Xptxas -O1 could not"
    [[ $output != *"no ptxas level matters"* && $output != *"no level here matters"* ]]
}

@test "an error that no option touches costs a few builds" {
    echo '#include <no_such_header.h>' >header.cu
    cudabisect 1 bisect --host-only --json header.cu
    expect_json '.cases[0].notes[0] | startswith("No option of the catalogue touches")' true
    expect_json '.stats.builds < 10' true

    echo 'int f(); int main() { return f(); }' >link.cpp
    cudabisect 1 bisect --host-only --json link.cpp
    expect_json '.stats.builds < 20' true
}

@test "a missing header that an option leaves out is still cured" {
    local condition
    for condition in '-DNDEBUG:!defined NDEBUG || defined __OPTIMIZE__' '-O3:!defined __OPTIMIZE__'; do
        printf '#if %s\n#include <no_such_header.h>\n#endif\n' "${condition#*:}" >a.cpp
        cudabisect 0 bisect --json -- nvcc -c a.cpp
        expect_json "any(.cases[0].findings[]; [.kind, .flags] == [\"cure\", [\"${condition%%:*}\"]])" true
    done
}

@test "a difference of rate that new runs do not repeat was luck, and leaves no suspect" {
    write_script try.sh <<'END'
echo >>"calls$#"
n=$(wc -l <"calls$#")
if [ "$n" -gt 10 ]; then [ $((n % 2)) -eq 0 ]; else [ $# -eq 0 ] && [ "$n" -gt 1 ]; fi
END
    cudabisect 1 bisect --host-only --json --script ./try.sh --bad -DA
    expect_json '.cases[0] | [.findings, .suspects]' '[[],[]]'
}

@test "after lost nights, a cell is compared with the last night that judged it" {
    write_script try.sh <<<'[ ! -e gone ] || exit 125; ! has -DB && ! { has -DC && [ -e new ]; }'
    echo '{axes: {m: ["", -DB, -DC]}, cases: [{name: t, script: ./try.sh, gpu: false}]}' >m.yaml
    cudabisect 0 run m.yaml --against latest
    touch gone
    cudabisect 3 run m.yaml --against latest
    cudabisect 3 run m.yaml --against latest
    rm gone
    cudabisect 0 run m.yaml --against latest
    touch gone new
    cudabisect 3 run m.yaml --against latest
    rm gone
    cudabisect 1 run m.yaml --against latest
    expect_in "$output" "pass -> fail"
}

@test "ladder says that it ran each level once, and clears none that differs from the baseline" {
    cudabisect 1 ladder --host-only --json --script false
    expect_in "$output" "no level here matters. Some sets were run only once, and may not always fail."
    write_script try.sh <<<'! has -Xptxas'
    cudabisect 0 ladder --host-only --script ./try.sh
    expect_in "$output" "fails at every ptxas level, though not as it is"
}

@test "a slow set is not repeated as often as the quick ones" {
    write_script try.sh <<<'if has -DSLOW; then sleep 2; fi'
    printf '%s\n' 'cases: [{script: ./try.sh, gpu: false}]' \
        'axes: {a: ["", -DA, -DB, -DC, -DD, -DSLOW]}' >m.yaml
    cudabisect 1 bisect m.yaml --json
    expect_json '[.cases[0].cells[] | select(.flags == ["-DSLOW"]) | .runs]' '[1]'
    expect_in "$output" 'Some sets were given only 1 run.'
}

@test "a script that builds only once clears no flag" {
    echo 'int main() {}' >a.cpp
    printf 'app:\n\tnvcc $(FLAGS) a.cpp -o app\n' >Makefile
    cudabisect 3 bisect --host-only --bad -O2 \
        --script '[ -e stamp ] || { nvcc "$@" a.cpp -o "$TMPDIR/app" && touch stamp; }'
    expect_in "$output" "compiled more in its first run than in any other"
    # The program is removed after each run, so make builds it again.
    cudabisect 1 bisect --host-only --script 'make FLAGS="$*" && ./app' --bad -O2
}

@test "a redirection among a program's arguments is refused, unless it is quoted" {
    echo 'int main() {}' >a.cpp
    for args in '< in.txt' '-n 3 2>log' '| tail'; do
        cudabisect 2 bisect a.cpp --host-only --args "$args"
        expect_in "$stderr" "no shell reads these arguments"
    done
    echo '{axes: {m: [""]}, cases: [{sources: a.cpp, gpu: false, args: <in.txt}]}' >m.yaml
    cudabisect 2 run m.yaml
    expect_in "$stderr" "m.yaml:1:"
    cudabisect 1 bisect a.cpp --host-only --bad -w --args "'<' \\> vector<int> 'a | b'"
}
