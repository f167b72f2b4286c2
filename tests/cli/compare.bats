#!/usr/bin/env bats
# Judging a program that has no test by what it prints and writes.
# shellcheck disable=SC2154,SC2016

load helpers

detail='.cases[0].findings[0].failing.detail'

# search STATUS OPTION...: bisects the script ./try.
search() {
    cudabisect "$1" bisect --json --host-only --script ./try "${@:2}"
}

# app.cpp writes its energy, which -DBAD changes, to the file that it is given.
write_app() {
    cat >app.cpp <<'END'
extern "C" { void *fopen(const char *, const char *); int fputs(const char *, void *); }
int main(int, char **argv)
{
#ifdef BAD
    fputs("step 1\nenergy 7.5\n", fopen(argv[1], "a"));
#else
    fputs("step 1\nenergy 1.5\n", fopen(argv[1], "a"));
#endif
}
END
}

@test "--mask leaves out part of a line, where --ignore would hide the result" {
    write_script try <<<'has -DBAD && e=7.5 || e=1.5; echo "wall $$ energy $e wall $$"'
    search 0 --bad '-DX -DBAD' --mask 'wall [0-9]+'
    expect_findings "trigger -DBAD: output differs"
    expect_json "$detail"' | test("energy 7.5 wall [0-9]+\" where the baseline has \"wall")' true
    search 1 --bad -DX --mask 'wall [0-9]+'

    search 2 --bad -DBAD --ignore 'wall [0-9]+'
    expect_in "$stderr" "nothing to compare, since all of the baseline's output is ignored or masked"
    search 2 --mask '('
    expect_in "$stderr" "--mask: '(' is not a regular expression"
    search 2 --mask ''
}

@test "a comparison of nothing is refused, and the file of results is named" {
    write_script try <<<'echo 1.5 >energy.txt'
    search 2 --bad -DBAD --compare
    expect_in "$stderr" "nothing to compare, since the baseline prints nothing"
    expect_in "$stderr" "it writes energy.txt"

    echo 'an earlier run' >other.txt
    search 2 --bad -DBAD --compare-file other.txt
    expect_in "$stderr" "the baseline did not write other.txt"
    [ "$(<other.txt)" = 'an earlier run' ]
    mkdir results
    search 2 --bad -DBAD --compare-file results
    expect_in "$stderr" "not an ordinary file"

    write_script try <<<': >energy.txt'
    search 2 --bad -DBAD --compare-file energy.txt
    expect_in "$stderr" "output and files are empty"
    cudabisect 2 bisect --build true --compare --bad -DBAD
    expect_in "$stderr" "give the test with --run"
}

@test "a file is compared as text within the tolerance, or else byte for byte" {
    write_script try <<'END'
mkdir -p results
has -DNEAR && e=1.5000001 || e=1.5
has -DFAR && e=7.5
has -DSILENT || echo "wall $$ energy $e" >results/e.txt
if has -DBIT; then printf '\0 1.50'; else printf '\0 1.5 '; fi >results/e.bin
END
    cat >m.yaml <<'END'
axes: {d: ["", -DNEAR, -DFAR, -DBIT, -DSILENT]}
cases:
  - script: ./try
    gpu: false
    compare: {rel: 1e-6, mask: 'wall \d+', files: [results/e.txt, results/e.bin, ./results/e.bin]}
END
    cudabisect 1 run m.yaml --json
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass","fail","fail","fail"]'
    expect_json '.cases[0].cells[2].detail | test("^line 1 of results/e.txt is .*energy 7.5")' true
    expect_json '.notes | map(test("^results/e.bin is not text, .* with no tolerance"))' '[true]'
    expect_json '[.cases[0].cells[3, 4].detail]' \
        "[\"results/e.bin has 0x30 at offset 5 where the baseline's has 0x20\",\"it did not write results/e.txt\"]"
}

@test "a large file is compared to its last byte" {
    # The text fills a whole number of pages, and ends in a digit.
    write_script try <<'END'
has -DBAD && last=2 || last=1
{ yes 1234567 | head -c 1048575; printf $last; } >big.txt
END
    search 0 --bad -DBAD --compare-file big.txt
    expect_json "$detail" '"line 131072 of big.txt is \"12345672\" where the baseline has \"12345671\""'
}

@test "runs and commands that share a file never read each other's, and yours is left as it was" {
    write_script try <<<'echo start >>e.txt; sleep 0.01; has -DBAD && echo 7.5 >>e.txt; true'
    echo mine >e.txt
    local before name
    before=$(stat -c '%i %y' e.txt)
    {
        echo 'axes: {d: ["", -DA, -DB, -DBAD]}'
        echo 'cases:'
        for name in a b; do
            echo "- {name: $name, script: ./try, gpu: false, parallel: true, compare: {files: e.txt}}"
        done
    } >m.yaml
    "$CUDABISECT" run m.yaml -j 4 --case a --out other --json >other.json 3>&- &
    cudabisect 1 run m.yaml -j 4 --json
    wait $! || true
    local verdicts='[.cases[] | [.cells[].verdict]] | unique'
    expect_json "[($verdicts), .notes]" '[[["pass","pass","pass","fail"]],[]]'
    output=$(<other.json) expect_json "$verdicts" '[["pass","pass","pass","fail"]]'
    [ "$(<e.txt) $(stat -c '%i %y' e.txt)" = "mine $before" ]
    [ -z "$(find . -name '.cudabisect*')" ]
}

@test "your file is moved back even if cudabisect is killed" {
    write_script try <<<'echo theirs >e.txt; touch started; sleep 60'
    echo mine >e.txt
    "$CUDABISECT" bisect --host-only --script ./try --compare-file e.txt 2>/dev/null 3>&- &
    await test -e started
    kill -9 $!
    await grep -q mine e.txt
    await test ! -e .cudabisect-saved-e.txt
}

# bats test_tags=no-sanitize
@test "a program restarts from your file in every run, and in its bundle" {
    cat >app.cpp <<'END'
#include <cstdio>
int main()
{
    int step;
    FILE *file = fopen("state.txt", "r+");
    if (!file || fscanf(file, "%d", &step) != 1 || step != 40)
        return 1;
    rewind(file);
#ifdef BAD
    step++;
#endif
#ifndef IDLE
    fprintf(file, "%d\n", step + 1);
#endif
}
END
    echo 40 >state.txt
    ln state.txt other-name.txt
    local before command=(--json --host-only app.cpp --compare-file state.txt)
    before=$(stat -c '%i %h %a %y' state.txt)
    cudabisect 3 bisect "${command[@]}" --bad -DBAD --max-runs 1
    cudabisect 0 bisect "${command[@]}" --bad -DBAD --resume
    [[ $stderr != *afresh* ]]
    expect_json "$detail" '"line 1 of state.txt is \"42\" where the baseline has \"41\""'
    cudabisect 0 bisect "${command[@]}" --bad -DIDLE
    expect_json "$detail" '"it did not write state.txt"'
    cudabisect 0 explain "${command[@]}" --bad -DBAD --bundle bug
    [ "$(bug/repro.sh | grep '^[0-9]* 3 .*state.txt$' | sort -u | wc -l)" -eq 2 ]
    [ "$(<state.txt) $(stat -c '%i %h %a %y' state.txt)" = "40 $before" ]
}

@test "a run that writes what your file holds has written it, and one that leaves it has not" {
    write_script try <<<'has -DBAD || echo 1.5 >e.txt'
    echo 1.5 >e.txt
    search 0 --bad -DBAD --compare-file e.txt
    expect_json "$detail" '"it did not write e.txt"'
}

@test "your file outlasts a test that removes its folder, even if cudabisect is killed" {
    write_script try <<'END'
rm -rf results
has -DSLOW && touch started && sleep 60
mkdir results
has -DBAD && echo 7.5 >results/e.txt || echo 1.5 >results/e.txt
END
    mkdir results
    echo mine >results/e.txt
    search 0 --bad -DBAD --compare-file results/e.txt
    [ "$(ls -A results) $(<results/e.txt)" = 'e.txt mine' ]

    "$CUDABISECT" bisect --host-only --script ./try --flags -DSLOW --compare-file results/e.txt \
        2>/dev/null 3>&- &
    await test -e started
    kill -9 $!
    await grep -qs mine results/e.txt
}

@test "a resumed search compares the file with the good end's again" {
    write_script try <<<'has -DBAD && echo 7.5 >e.txt || echo 1.5 >e.txt'
    search 0 --bad '-DX -DBAD' --compare-file e.txt
    sed -i '/"conclusion"/,$d' out/latest/journal.jsonl
    search 0 --bad '-DX -DBAD' --compare-file e.txt --resume
    expect_findings "trigger -DBAD: output differs"
    [[ $stderr != *afresh* ]]
}

# bats test_tags=no-sanitize
@test "explain compares the file of a program, and its bundle shows the difference" {
    write_app
    mkdir results
    cudabisect 0 explain --json --host-only app.cpp --args "$PWD/results/e.txt" --bad -DBAD \
        --compare-file "$PWD/results/e.txt" --bundle bug
    expect_findings "trigger -DBAD: output differs"
    expect_json '.cases[0].explanation | [.cause, [.not_done[] | select(test("^Bundle"))]]' '["macro",[]]'
    expect_in "$(<bug/failing.log)" 'energy 7.5'
    [ "$(bug/repro.sh | grep '^[0-9]* 18 .*e.txt$' | sort -u | wc -l)" -eq 2 ]
    [ -z "$(ls -A results)" ]
}

# bats test_tags=no-sanitize
@test "a project's file is named from its build folder, in its bundle too" {
    mkdir project
    (cd project && write_app && mv app.cpp app.cu)
    printf 'cmake_minimum_required(VERSION 3.18)\nproject(p CUDA)\nadd_executable(app app.cu)\n' \
        >project/CMakeLists.txt
    sed -i '1c #include <cstdio>' project/app.cu
    cudabisect 0 explain --json --host-only --cmake project --run './app e.txt' --bad -DBAD \
        --compare-file e.txt --bundle bug
    expect_findings "trigger -DBAD: output differs"
    expect_json '[.cases[0].explanation.not_done[] | select(test("^Bundle"))]' '[]'
    [ "$(bug/repro.sh | grep '^[0-9]* 18 .*e.txt$' | sort -u | wc -l)" -eq 2 ]
}

# The lines of ./try change places in each run from number $1 on.
write_ranks() {
    write_script try <<END
echo >>count
has -DBAD && e=7.5 || e=1.5
n=\$(wc -l <count)
if [ \$n -ge $1 ] && [ \$((n % 3)) -ne 0 ]; then order='1 0'; else order='0 1'; fi
for rank in \$order; do echo "rank \$rank energy \$e"; done
END
}

@test "output that differs from itself only in order is compared in any order" {
    write_ranks 2
    search 0 --bad '-DX -DBAD' --compare
    expect_findings "trigger -DBAD: output differs"
    expect_json "$detail"' | test("rank 0 energy 7.5.*rank 0 energy 1.5")' true
    expect_json '.notes | map(test("compared in any order"))' '[true]'
}

@test "a flag is not blamed for an order that the baseline shows only later" {
    write_ranks 4
    search 1 --bad -DX --compare
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass"]'
}

@test "an order that only a flag changes is a difference" {
    write_script try <<<'if has -DBAD; then printf "2\n1\n"; else printf "1\n2\n"; fi'
    search 0 --bad -DBAD --compare
    expect_findings "trigger -DBAD: output differs"
}

# write_orders CONDITION: the lines of ./try change places if it holds. In it, $n counts the runs
# with the same flags. Each run adds its flags to the file "runs".
write_orders() {
    write_script try <<END
echo "\$flags" >>runs
n=\$(grep -cxF -e "\$flags" runs)
if $1; then printf '2\n1\n'; else printf '1\n2\n'; fi
END
}

@test "another order that only a flag brings is found, though it comes and goes" {
    write_orders 'has -DBAD && [ $((n % 2)) -eq 0 ]'
    search 0 --bad -DBAD --compare
    expect_findings "trigger -DBAD: output differs"
}

@test "an order that comes and goes is no failure if the baseline shows it late" {
    write_orders '{ has -DX && [ $((n % 2)) -eq 0 ]; } || [ $n -eq 15 ]'
    search 1 --bad -DX --compare
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass"]'
}

@test "another order in one run of a set is chance, though the baseline never shows it" {
    write_orders 'has -DX && [ $n -eq 1 ]'
    search 1 --bad -DX --compare
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass"]'
    expect_json '.notes | map(test("With -DX, .* taken for chance"))' '[true]'
}

@test "the baseline is run again before a set fails for its order" {
    write_orders 'has -DX || [ $n -eq 7 ]'
    search 1 --bad -DX --compare
    expect_json '[.cases[0].cells[].verdict]' '["pass","pass"]'
    expect_json '.notes | map(test("compared in any order"))' '[true]'
}

@test "the runs that check an order keep to --max-runs, and no set fails before they are made" {
    write_orders 'has -DBAD'
    search 0 --bad -DBAD --compare --max-runs 17
    expect_findings "trigger -DBAD: output differs"
    rm runs
    search 3 --bad -DBAD --compare --max-runs 5
    expect_json '[.cases[0].cells[].verdict]' '["pass"]'
    [ "$(wc -l <runs)" -eq 5 ]
}

# bats test_tags=no-sanitize
@test "explain finds the flag and the cause of an order that follows a flag in a project" {
    mkdir project
    printf '#include <cstdio>\n#ifdef BAD\n#define LINES "2\\n1"\n#else\n#define LINES "1\\n2"\n#endif\n%s\n' \
        'int main() { puts(LINES); }' >project/app.cu
    cudabisect 0 explain --json --host-only --dir project --build 'nvcc app.cu -o app' --run ./app \
        --bad -DBAD --compare
    expect_findings "trigger -DBAD: output differs"
    expect_json '.cases[0].explanation.cause' '"macro"'
}
