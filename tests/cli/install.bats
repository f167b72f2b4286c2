#!/usr/bin/env bats
# What `make install` and `make dist` deliver.
# bats file_tags=no-sanitize

load helpers

setup_file() {
    export STAGE="$BATS_FILE_TMPDIR/a stage"
    export SHARE=$STAGE/opt/cb/share
    make -C "$ROOT" install DESTDIR="$STAGE" PREFIX=/opt/cb
}

setup() {
    enter_sandbox
    PATH=$STAGE/opt/cb/bin:$PATH
}

commands() {
    "$CUDABISECT" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p' | sort
}

options_of() {
    "$CUDABISECT" "$1" --help | grep -oP '^ +(-., )?\K--[a-z-]+' | sort
}

# offered_by_SHELL LINE: the words that the installed completion offers at the end of LINE.
offered_by_bash() {
    bash -s "$SHARE/bash-completion/completions/cudabisect" "$1" <<'EOF'
. "$1"
read -ra COMP_WORDS <<<"$2"
[[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_cudabisect cudabisect "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\n' "${COMPREPLY[@]}"
EOF
}

offered_by_zsh() {
    timeout 60 zsh -f "$ROOT/tests/cli/complete.zsh" "$SHARE/zsh/site-functions" "$1"
}

offered_by_fish() {
    # shellcheck disable=SC2016 # fish's variables
    HOME=$PWD fish -c 'source $argv[1]; complete -C $argv[2]' \
        "$SHARE/fish/vendor_completions.d/cudabisect.fish" "$1" | cut -f 1
}

check_completion() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
    local shell=$1 name
    offered() { "offered_by_$shell" "$1" | sed 's/=$//' | sort -u; }

    diff <(commands) <(offered 'cudabisect ' | grep -v '^-')
    for name in $(commands); do
        diff <(options_of "$name") <(offered "cudabisect $name --")
    done
    diff <(printf '%s\n' clean info) <(offered 'cudabisect cache ')
    mkdir -p out/runs/20270104T020000Z-3fa2
    offered 'cudabisect diff 2' | grep -qx 20270104T020000Z-3fa2
    offered 'cudabisect run --against l' | grep -qx latest
}

@test "bash completes each command and option" {
    check_completion bash
}

@test "zsh completes each command and option" {
    check_completion zsh
}

@test "fish completes each command and option" {
    check_completion fish
}

@test "the man page has an entry for each command and option, and for no other" {
    sed 's/\\-/-/g' "$SHARE/man/man1/cudabisect.1" >page
    entries() { sed -n "/^.SH $1/,/^.SH/p" page | sed -n '/^.TP/{n;p}'; }
    diff <(commands) <(entries COMMANDS | awk '{ print $2 }' | sort)
    diff <(for name in $(commands); do options_of "$name"; done | sort -u) \
        <(entries OPTIONS | grep -oE -e '--[a-z-]+' | sort -u)
}

@test "each command's help has its common options on the first screen, and an example" {
    for name in $(commands); do
        cudabisect 0 "$name" --help
        expect_in "$output" $'Example:\n  cudabisect '"$name"
        [ "$(sed '/^Options:/,$ { /^$/Q }' <<<"$output" | wc -l)" -le 24 ]
        [ "$(wc -L <<<"$output")" -le 100 ]
    done
}

@test "a command's help lists no option that it refuses or ignores" {
    local name options
    while read -r name options; do
        run -1 grep -xE -e "--($options)" <(options_of "$name")
    done <<'END'
cell gpus|repeat|compare.*|rel|abs|ignore|mask
plan out|verbose
report verbose
diff quiet|verbose
cache quiet|verbose
doctor verbose
toolkit verbose
init verbose
END
    cudabisect 0 cell --script true --host-only --compare --rel 0.1
    cudabisect 0 cache info --quiet --verbose
}

@test "the installed matrices and reproducers are those of the checkout" {
    diff -r -x out "$ROOT/matrices" "$SHARE/cudabisect/matrices"
    diff -r -x out "$ROOT/reproducers" "$SHARE/cudabisect/reproducers"
}

@test "uninstall removes what install wrote, and nothing else" {
    make -C "$ROOT" install PREFIX="$PWD/a prefix"
    touch "a prefix/share/cudabisect/matrices/mine.yaml"
    make -C "$ROOT" uninstall PREFIX="$PWD/a prefix"
    [ "$(find . -type f)" = "./a prefix/share/cudabisect/matrices/mine.yaml" ]
}

@test "the tarball holds an installation, and its own libraries with their licences" {
    tar -xzf "$ROOT/$(cd "$ROOT" && make dist | tail -n 1)" --strip-components=1
    diff <(cd "$STAGE/opt/cb" && find . -type f | sort) \
        <(find . -type f ! -path './lib/*' ! -path '*/licences/*' | sort)
    [ "$(bin/cudabisect --version)" = "$("$CUDABISECT" --version)" ]

    ldd bin/cudabisect >"$TMPDIR/libraries"
    for name in libglib-2.0 libyaml-0 libcjson; do
        grep -q "$name.* => $PWD/" "$TMPDIR/libraries"
    done
    for library in lib/cudabisect/*; do
        grep -q "${library##*/} => $PWD/" "$TMPDIR/libraries"
        name=${library##*/}
        grep -rqi copyright "share/doc/cudabisect/licences/${name%%.so*}"
    done
    [ ! -e lib/cudabisect/libc.so.6 ]
}

@test "setup installs the tools of the tests only for the goals that need them" {
    groups_for() { make -n -C "$ROOT" "$@" | sed -n 's/^src.install.setup "[^"]*"//p' | xargs; }
    [ "$(groups_for setup demo)" = "" ]
    [ "$(groups_for setup test)" = "test" ]
    [ "$(groups_for setup)" = "test lint" ]
}

@test "setup names the missing packages where there is no apt" {
    mkdir bin
    ln -s "$(command -v cat)" "$(command -v cc)" "$(command -v g++)" bin
    run -1 env PATH="$PWD/bin" "$ROOT/src/install/setup" toolkit
    expect_in "$output" "packages: pkg-config libglib2.0-dev libyaml-dev libcjson-dev"
}

@test "setup does not install a toolkit over a folder that is there" {
    mkdir bin toolkit
    ln -s "$(command -v cat)" "$(command -v cc)" "$(command -v g++)" "$(command -v pkg-config)" bin
    write_script bin/conda <<<': >created'
    run -1 env PATH="$PWD/bin" "$ROOT/src/install/setup" toolkit
    expect_in "$output" "toolkit is in the way"
    [ ! -e created ]
}
