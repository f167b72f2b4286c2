#!/usr/bin/env bats
# `diff` and `run --against`: what changed since last night.
# shellcheck disable=SC2154

load helpers

setup() {
    enter_sandbox
    cat >m.yaml <<'END'
axes:
  build: ["", Debug, Release]
  debug: ["", -lineinfo]
cases: [{name: one, script: ./try.sh, gpu: false}]
END
}

# night STATUS BODY [ARG...]: sweeps with BODY as the script.
night() {
    write_script try.sh <<<"$2"
    cudabisect "$1" run m.yaml "${@:3}"
}

@test "new failures are summed up by their minimal flags" {
    night 0 true --out old
    night 1 '! has -DNDEBUG'
    cudabisect 1 diff old/latest latest
    expect_in "$output" '2 cells newly fail'
    expect_in "$output" 'one  with -DNDEBUG (2 cells): pass -> fail (exit 1)'

    cudabisect 1 diff old/latest latest --json
    expect_json '[.schema, .fixed, .changed, (.broken | length)]' '[1,[],[],2]'
    expect_json '.broken[0] | [.case, .settings, .old, .new]' \
        '["one",{"build":"Release","debug":""},{"verdict":"pass","signature":null},{"verdict":"fail","signature":"exit 1"}]'
    expect_json '.summary[0] | [.kind, .flags, .cells]' '["broken",["-DNDEBUG"],2]'

    cudabisect 0 diff latest old/latest --json
    expect_json '[(.fixed | length), .summary[0].flags]' '[2,["-DNDEBUG"]]'
}

@test "another signature is a change, not a new failure" {
    night 1 '! has -g' --out old
    night 0 '! has -g || exit 3' --against old/latest --json
    expect_json '[.diff.changed[] | [.old.signature, .new.signature]] | unique' '[["exit 1","exit 3"]]'
}

@test "a cell that could not be judged is not fixed" {
    night 1 '! has -g' --out old
    night 3 '! has -g || exit 125' --against old/latest --json
    expect_json '.diff | [.fixed, (.unjudged | length)]' '[[],2]'
    cudabisect 3 diff old/latest latest
    expect_in "$output" 'No longer judged'
}

@test "reordering, respelling and extending the matrix breaks nothing" {
    night 1 '! has -lineinfo'
    cat >m.yaml <<'END'
axes:
  lines: {off: "", on: --generate-line-info}
  type: ["", Release, MinSizeRel, Debug]
cases: [{name: one, script: ./try.sh, gpu: false}]
END
    cudabisect 0 run m.yaml --against latest --json
    expect_json '.diff | [.broken, .counts.compared, (.added | length)]' '[[],6,1]'
}

@test "--against latest works from the first night on, in every format" {
    night 0 '! has -g' --against latest
    expect_in "$output" 'nothing to compare with'
    night 0 '! has -g' --against latest --json
    expect_json '[.command, .diff.broken, .diff.environment]' '["run",[],{}]'
    night 1 false --against latest --markdown summary.md
    expect_in "$output" 'as it is (4 cells): pass -> fail (exit 1)'
    expect_in "$(cat summary.md)" '### Newly failing'
}

@test "changes of toolkit, driver, GPU and sources are listed" {
    local old=$ROOT/tests/fixtures/format-1
    mkdir new
    sed -e '1s/13.0.88/13.2.51/; 1s/580.178/590.1/; 1s/H100/H200/' \
        -e 's|\(/project/norm.cu","\)[0-9a-f]*|\1other|' "$old/journal.jsonl" >new/journal.jsonl
    cudabisect 0 diff "$old" new --json
    expect_json '.environment | [.nvcc.new, .driver.old, .gpus.new, .sources, .host_compiler]' \
        '["13.2.51","580.178.04",["NVIDIA H200"],["/project/norm.cu"],null]'
}

@test "bad input is refused" {
    local old=$ROOT/tests/fixtures/format-1
    mkdir built
    sed '1s/}$/,"build_only":true}/' "$old/journal.jsonl" >built/journal.jsonl
    cudabisect 2 diff "$old" built
    expect_in "$stderr" --build-only
    cudabisect 2 diff "$old"
    expect_in "$stderr" 'two runs'
    cudabisect 2 diff "$old" nowhere
    expect_in "$stderr" "there is no run 'nowhere'"
    cudabisect 2 diff "$old" "$old" --case nrom
    expect_in "$stderr" "has no case 'nrom'"
}
