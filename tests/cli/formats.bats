#!/usr/bin/env bats
# Report files: each is valid, and what a program printed or a user typed stays text in it.
# shellcheck disable=SC2154

load helpers

FIXTURE=$ROOT/tests/fixtures/format-1

# Two nights of a sweep whose names and output are full of markup, for all the tests to read.
setup_file() {
    export SWEPT=$BATS_FILE_TMPDIR/swept XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
    mkdir "$SWEPT" && cd "$SWEPT" || return
    write_script try.sh <<'END'
has -DB || exit 0
printf '=SUM(1) </script><img src=x> ]]> ``` \033[31m \001 \377 \357\277\277 "a", b\n'
exit 1
END
    cat >m.yaml <<'END'
axes:
  "a<b>": {"@none": "", "=1+1 | *x*": -DA}
  flags: ["", -DB]
  c: ["", -DC]
cases: [{name: "<i>&x", script: ./try.sh, gpu: false}]
END
    "$CUDABISECT" run m.yaml --quiet >/dev/null || [ $? -eq 1 ]
    "$CUDABISECT" run m.yaml --quiet --against latest --json \
        --html r.html --junit r.xml --markdown r.md --csv r.csv >r.json
    "$CUDABISECT" report >r.txt
}

xpath() {
    xmllint --xpath "$2" "$1"
}

@test "every format is valid UTF-8, with no control character but line ends" {
    for file in "$SWEPT"/r.*; do
        iconv -f UTF-8 -t UTF-8 "$file" >/dev/null
        [ "$(tr -d '\r\n\040-\377' <"$file" | wc -c)" -eq 0 ]
    done
    expect_in "$(cat "$SWEPT/r.txt")" '<img src=x> ]]>'
    expect_in "$(jq -r '.cases[0].cells[2].detail' "$SWEPT/r.json")" '=SUM(1) </script>'
}

@test "JUnit has a test for each cell, under a name of its own" {
    local xml=$SWEPT/r.xml
    xmllint --noout "$xml"
    [ "$(xpath "$xml" 'concat(count(//testcase), " ", count(//failure), " ", /*/@failures)')" = '8 4 4' ]
    [ "$(xpath "$xml" 'count(//testcase[@name = preceding::testcase/@name])')" = 0 ]
    [ "$(xpath "$xml" 'string(//testcase[3]/@classname)')" = '<i>&x' ]
    expect_in "$(xpath "$xml" 'string(//testcase[3]/system-out)')" '</script><img src=x> ]]>'

    cudabisect 0 report "$FIXTURE" --junit r.xml
    [ "$(xpath r.xml 'concat(count(//skipped), " ", sum(//testsuite/@skipped))')" = '3 3' ]
    expect_in "$(xpath r.xml 'string(//testsuite[2]//failure/@message)')" 'flaky'
}

@test "CSV has a row for each cell, and no formula" {
    run cat "$SWEPT/r.csv"
    [ "${#lines[@]}" -eq 9 ]
    expect_in "${lines[0]}" 'case,a<b>,axis flags,c,flags,verdict,signature,'
    expect_in "${lines[7]}" "<i>&x,'=1+1 | *x*,'-DB,,'-DA -DB,fail,exit 1,"
    expect_in "${lines[7]}" ",\"'=SUM(1) "
    expect_in "${lines[7]}" '""a"", b",'
    run -1 grep -E '(^|,)"?[-=+@]' "$SWEPT/r.csv"
}

@test "Markdown holds no markup but its own" {
    local text
    # shellcheck disable=SC2016
    text=$(sed '/^```$/,/^```$/d' "$SWEPT/r.md")
    expect_in "$text" '| &lt;i&gt;&amp;x | passes as it is. Triggered by -DB. |'
    # shellcheck disable=SC2016
    expect_in "$text" '&lt;img src=x&gt; \]\]&gt; \`\`\`'
    [[ $text != *'<'* ]]
}

@test "a report file that cannot be written is refused before the sweep" {
    cp "$SWEPT"/{m.yaml,try.sh} .
    mkdir folder
    for path in folder m.yaml/r.html ""; do
        cudabisect 2 run m.yaml --html "$path"
        expect_in "$stderr" '--html: '
    done
    cudabisect 2 run m.yaml --html same --csv same
    expect_in "$stderr" '--html and --csv both name same'
    [ ! -e out ]
}

@test "a report file is replaced whole or not at all" {
    echo before >r.html
    # shellcheck disable=SC2016
    run -3 sh -c 'ulimit -f 4; "$0" report "$1" --html r.html >/dev/null' "$CUDABISECT" "$FIXTURE"
    expect_in "$output" 'cannot write r.html'
    [ "$(cat r.html)" = before ]
    [ "$(ls -A)" = r.html ]
}

@test "report files go into new folders, through links, and to standard output" {
    touch target.md
    ln -s target.md link.md
    echo before >printed
    "$CUDABISECT" report "$FIXTURE" --junit new/folder/r.xml --markdown link.md --csv /dev/stdout \
        >>printed
    [ -s new/folder/r.xml ]
    [ -L link.md ]
    [ -s target.md ]
    expect_in "$(head -n 2 printed)" $'before\ncase,ptxas,'
    expect_in "$(cat printed)" 'Cured by -G'
}

@test "no report is written to a file named -" {
    cudabisect 2 report "$FIXTURE" --csv -
    expect_in "$stderr" /dev/stdout
    [ ! -e - ]
}
