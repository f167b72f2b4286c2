#!/usr/bin/env bats
# The HTML report, in a real browser. It is slow to start, so one test makes all of page/checks.js.
# bats file_tags=no-sanitize

load helpers

# Two nights of 40 cases. The last two fail: one always with -DA, one first with -DB, then with -DC.
sweep_two_nights() {
    write_script try.sh <<'END'
has -DOWN_FLAG && has "$(cat out/guilty)" || exit 0
echo '</script><img src=x>'
exit 7
END
    write_script steady.sh <<<'! has -DA'
    {
        echo 'axes: {"a<b>": ["", -DA], b: ["", -DB], c: ["", -DC]}'
        echo 'cases:'
        for i in {1..38}; do
            echo "  - {name: passes_$i$([ "$i" -gt 1 ] || printf '_with_a_long_name%.0s' {1..6})," \
                'script: "true", gpu: false}'
        done
        echo '  - {name: steady, script: ./steady.sh, gpu: false}'
        echo '  - {name: "<i>&flips", script: ./try.sh, flags: -DOWN_FLAG, gpu: false}'
    } >m.yaml
    mkdir out
    echo -DB >out/guilty
    cudabisect 1 run m.yaml
    echo -DC >out/guilty
    cudabisect 1 run m.yaml --against latest --html night.html
    cudabisect 0 report --html again.html
}

@test "the page works from a file, by mouse and by keyboard, on a desk and on a phone" {
    local browser name
    browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) ||
        skip 'needs Chromium'
    sweep_two_nights
    run -1 grep -E 'https?:|<link|<img' night.html
    node "$BATS_TEST_DIRNAME/page/write-runs.js"
    for name in squares logs explained; do
        cudabisect 0 report "./$name" --html "$name.html"
    done
    timeout 300 node "$BATS_TEST_DIRNAME/page/checks.js" "$browser"
}
