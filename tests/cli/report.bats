#!/usr/bin/env bats
# `report`: stored runs shown again, alone or as the shards of one sweep.
# shellcheck disable=SC2154

load helpers

FIXTURE=$ROOT/tests/fixtures/format-1

write_matrix() {
    write_script try.sh <<<'! has -DB'
    cat >m.yaml <<'END'
axes: {a: ["", -DA], b: ["", -DB], c: ["", -DC]}
cases: [{name: one, script: ./try.sh, gpu: false}]
END
}

@test "a run stored in format 1 opens whole" {
    cudabisect 0 report "$FIXTURE" --json
    expect_json '[.schema, .run, .command, .complete]' '[1,"20270104T020000Z-3fa2","run",true]'
    expect_json .environment \
        '{"nvcc":"13.0.88","host_compiler":"gcc 13.3.0","driver":"580.178.04","gpus":["NVIDIA H100"]}'
    expect_json .stats '{"builds":14,"runs":62,"replays":0,"seconds":13.75}'
    expect_json '.notes[1]' '"A note about the whole run."'
    expect_json '[.cases[] | [.name, .baseline.verdict, ([.cells[].verdict] | join(" "))]]' \
        '[["solver","fail","fail pass pass invalid pass pass"],["norm","pass","pass pass skipped flaky fail skipped"],["clock","pass","pass"]]'
    expect_json '.cases[1].cells[3] | [.settings, .flags, .signature, .runs, .failures, .detail]' \
        '[{"math":"-use_fast_math","target":"sass"},["-DCHECK","-use_fast_math","-arch=sm_90"],"output differs",20,7,"line 1: 0, not 1e-39"]'
    expect_json '.cases[1].cells[2].reason' '"it holds no code for this GPU"'
    expect_json '[.cases[1].findings[] | [.kind, .flags, .without, .because, .confirmed, .confidence]]' \
        '[["trigger",["-use_fast_math"],[],["-ftz=true"],true,0.9983],["trigger",[],["-DCHECK"],[],false,0.99]]'
    expect_json '[.cases[1].suspects, .cases[2].unjudged]' \
        '[["-lineinfo"],"its output differs from run to run"]'
    expect_json '.cases[0].findings[0] | [.files, .workaround, .passing.command, .failing.runs]' \
        '[["solver.cu"],"solver.o: NVCCFLAGS += -Xptxas -O1","nvcc -arch=sm_90 -Xptxas -O1 solver.cu -o solver",8]'
    expect_json '.cases[0].ladders[0] | [.tool, [.rungs[].verdict]]' '["ptxas",["fail","pass","pass"]]'
    expect_json '.cases[0].explanation | [.finding, .stage, .kernels, .pass, .class, .exhibits[0].title]' \
        '[0,"ptxas",["relax(float*, int)"],"Global Value Numbering","compiler-suspected","Registers"]'
    expect_in "$(cat "$(jq -r '.cases[0].cells[0].log' <<<"$output")")" 'mismatch at 17'
}

@test "a run stored in format 1 as shards opens whole" {
    cudabisect 0 report "$FIXTURE-shards" --json
    expect_json '[.complete, .build_only, .shards]' '[true,true,{"count":2,"index":null,"missing":[]}]'
    expect_in "$(jq -r '.notes[]' <<<"$output")" '--cover 2'
    expect_json '[.cases[0].cells[].verdict]' '["pass","fail","pass","fail"]'
    expect_json '[.cases[0].findings[] | [.flags, .signature]]' '[[["-DB"],"compile error"]]'
    expect_in "$(cat "$(jq -r '.cases[0].cells[3].log' <<<"$output")")" 'B is not supported'
}

@test "the text starts with the JIT, and gives sentences and commands" {
    cudabisect 0 report "$FIXTURE"
    expect_in "${lines[0]}" "clock ran through the driver's JIT"
    expect_in "${lines[0]}" -arch=sm_native
    expect_in "$output" 'solver  fails as it is (exit 1). Cured by -Xptxas -O1 (and -O0), or by -G.'
    expect_in "$output" 'passes  nvcc -arch=sm_90 -G solver.cu -o solver && ./solver'
    expect_in "$output" 'in 6 of 20 runs with the change, and in 0 of 21 without it (flaky; 99.8%'
    expect_in "$output" 'ptxas: hidden at -Xptxas -O1 and below'
    [[ $output != *$'\e'* ]]
}

@test "a terminal gets colour, unless NO_COLOR is set" {
    export CUDABISECT FIXTURE TERM=xterm
    # shellcheck disable=SC2016
    local command='"$CUDABISECT" report "$FIXTURE"'
    expect_in "$(NO_COLOR='' script -qec "$command" /dev/null)" $'\e[1;31mFAIL'
    [[ $(NO_COLOR=1 script -qec "$command" /dev/null) != *$'\e'* ]]
}

@test "a run is named by its id, its folder or latest, and is shown as it first was" {
    write_matrix
    cudabisect 1 run m.yaml --json
    local first=$output id
    id=$(jq -r .run <<<"$first")
    for name in "" latest "$id" "out/runs/$id/" out/latest; do
        cudabisect 0 report ${name:+"$name"} --json
        [ "$output" = "$first" ]
    done
    cudabisect 2 report out
    expect_in "$stderr" "its latest run is $(realpath "out/runs/$id")"
}

@test "previous is the run of the same matrix before the latest, and --list lists all" {
    cudabisect 0 report --list --json
    expect_json .runs '[]'
    write_matrix
    cudabisect 1 run m.yaml --json
    local first
    first=$(jq .run <<<"$output")
    cudabisect 2 report previous
    expect_in "$stderr" 'there is no previous run'
    cudabisect 0 bisect --host-only --script ./try.sh --bad -DB
    cudabisect 0 run m.yaml --against previous --json
    expect_json .diff.old "$first"
    cudabisect 0 diff previous latest --json
    expect_json .old "$first"

    cudabisect 0 report --list --json
    expect_json '[.runs[] | [.name, .command, .state]]' \
        '[["latest","run","complete"],[null,"bisect","complete"],["previous","run","complete"]]'
    sed -i '$d' out/latest/journal.jsonl
    cudabisect 0 report --list
    expect_in "${lines[0]}" 'latest    run      m.yaml: (unfinished) one passes as it is.'
    expect_in "${lines[1]}" 'bisect   script passes as it is. Triggered by -DB.'
    cudabisect 2 report --list --html r.html

    cp -r "$FIXTURE" previous
    cudabisect 0 report previous --json
    expect_json .run '"20270104T020000Z-3fa2"'
}

@test "the commands of a finding can be pasted" {
    write_matrix
    cudabisect 1 run m.yaml
    local good bad
    good=$(sed -n 's/^    passes  //p' <<<"$output")
    bad=$(sed -n 's/^    fails   //p' <<<"$output")
    [ -n "$good" ]
    sh -c "$good"
    [[ $output != *"    log "* ]] # the script prints nothing
    run -1 sh -c "$bad"
}

@test "--case narrows a report" {
    cudabisect 0 report "$FIXTURE" --case norm --json
    expect_json '[.cases[].name]' '["norm"]'
    cudabisect 2 report "$FIXTURE" --case nrom
    expect_in "$stderr" "no case 'nrom'"
    expect_in "$stderr" "did you mean 'norm'?"
}

@test "what is not a run, or is of a newer format, is refused" {
    cudabisect 2 report
    expect_in "$stderr" 'holds no run'
    cudabisect 2 report yesterday
    expect_in "$stderr" "there is no run 'yesterday'"
    mkdir newer
    sed '1s/"format":1/"format":2/' "$FIXTURE/journal.jsonl" >newer/journal.jsonl
    cudabisect 2 report newer
    expect_in "$stderr" 'journal.jsonl:1: this run is stored in format 2'
}

@test "a damaged record is named, and the rest is shown" {
    mkdir damaged
    sed '2s/text/te"xt/; 20s/type/ty"pe/' "$FIXTURE/journal.jsonl" >damaged/journal.jsonl
    cudabisect 0 report damaged --json
    expect_json '[.complete, (.cases | length)]' '[false,3]'
    expect_in "$(jq -r .stopped <<<"$output")" 'journal.jsonl:20: a record is damaged'
    expect_in "$(jq -r '.notes[]' <<<"$output")" 'journal.jsonl:2: a record is damaged'
}

@test "shards merge into the cells and findings of a plain run" {
    write_matrix
    local gist='[.cases[] | [.cells[] | [.settings, .verdict]], [.findings[] | [.kind, .flags]]]'
    cudabisect 1 run m.yaml --json
    local whole
    whole=$(jq -c "$gist" <<<"$output")
    for shard in 1 2 3; do
        run "$CUDABISECT" run m.yaml --shard "$shard/3" --out "$shard"
    done
    cudabisect 0 report 3/latest 1/latest 2/latest --json
    expect_json "$gist" "$whole"
    expect_json .complete true

    cudabisect 0 report 3/latest 1/latest --json
    expect_json '[.complete, .shards.missing]' '[false,[2]]'
    cudabisect 0 report 3/latest 1/latest
    expect_in "$output" 'shard 2 of 3 is missing'

    cudabisect 0 report 2/latest --json
    expect_json '[.complete, .shards]' '[false,{"count":3,"index":2,"missing":[1,3]}]'
    cudabisect 0 report --out 2
    expect_in "$output" 'shards 1, 3 of 3 are missing'
    run --separate-stderr "$CUDABISECT" run m.yaml --shard 1/1 --out only --json
    local alone=$output
    cudabisect 0 report --out only --json
    [ "$output" = "$alone" ]

    cudabisect 2 report 1/latest 1/latest
    expect_in "$stderr" 'both are shard 1'
    cudabisect 2 report 1/latest latest
    expect_in "$stderr" 'is not a shard'
}

@test "a closed or full standard output is an error, and report files are still written" {
    # shellcheck disable=SC2016
    for redirect in '>&-' '>/dev/full'; do
        rm -f cells.csv
        run -3 sh -c '"$0" report "$1" --csv cells.csv '"$redirect" "$CUDABISECT" "$FIXTURE"
        expect_in "$output" 'cannot write to standard output'
        [ "$(wc -l <cells.csv)" -eq 14 ]
    done
}

@test "an out/latest of the user's is left alone, and latest still names the run" {
    echo '{axes: {a: [""]}, cases: [{script: "true", gpu: false}]}' | tee m.yaml >other.yaml
    local make before first
    for make in 'echo 900 >latest' 'mkdir latest' 'ln -s runs/step900 latest' 'ln -s gone latest'; do
        rm -rf out
        mkdir -p out/runs/step900
        (cd out && eval "$make")
        before=$(ls -ldi out/latest)
        cudabisect 0 run m.yaml --json
        first=$(jq -r .run <<<"$output")
        cudabisect 0 run m.yaml --against latest --json
        expect_json .diff.old "\"$first\""

        sed -i '$d' "out/runs/$first/journal.jsonl"
        cudabisect 0 run other.yaml
        cudabisect 0 run m.yaml --resume --keep-runs 1
        cudabisect 0 report --json
        expect_json .run "\"$first\""
        cudabisect 0 report --list
        [ "${#lines[@]}" -eq 3 ]
        [ "$(ls -ldi out/latest)" = "$before" ]
    done
}
