#!/usr/bin/env bats
# The manual says what the program does.
# bats file_tags=no-sanitize

load helpers

@test "the examples in the docs print what they show" {
    mkdir bin
    ln -s "$CUDABISECT" bin/cudabisect
    PATH=$PWD/bin:$PATH
    local page folder failed=0
    for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
        folder=$(mktemp -d)
        cp -R "$ROOT/reproducers" "$ROOT/matrices" "$folder"
        (cd "$folder" && "$ROOT/tests/examples" "$page") || failed=1
    done
    [ "$failed" -eq 0 ]
}

@test "an example that shows a line which is not printed fails" {
    cat >page.md <<'EOF'
<!-- file words.txt -->
```text
one
```
<!-- example -->
```console
$ cat \
    words.txt; false
one
...
$ echo "status $?"
status 1
two
```
EOF
    run -1 "$ROOT/tests/examples" page.md
    [ "$(grep 'not printed' <<<"$output")" = "page.md:13: not printed: two" ]
}

# The names by which GitHub links to the headings of a page.
anchors_of() {
    # shellcheck disable=SC2016
    sed -nE '/^```/,/^```/d; s/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "each link in the docs leads to a file, and to a heading if it names one" {
    local page link file anchor target
    for page in "$ROOT/README.md" "$ROOT"/{docs,reproducers}/*.md; do
        while read -r link; do
            IFS='#' read -r file anchor <<<"$link"
            target=${page%/*}/${file:-${page##*/}}
            [ -e "$target" ] || echo "$page: $link"
            [ -z "$anchor" ] || grep -qxF -e "$anchor" <(anchors_of "$target") || echo "$page: $link"
        done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
    done >broken
    diff /dev/null broken
}
