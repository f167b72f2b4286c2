#!/usr/bin/env bats
# The stage cache: it shares what it can, and never gives a stale or a different program.
# shellcheck disable=SC2154,SC2030,SC2031
# bats file_tags=no-sanitize

load helpers

setup() {
    enter_sandbox
    command -v nvcc >/dev/null || skip "there is no nvcc"
}

# The tests use C++ wherever that will do: it builds in a fifth of CUDA's time.
# write_case SOURCE PREAMBLE [FLAGS]: a program that passes if VALUE is $WANT.
write_case() {
    cat >"$1" <<END
$2
extern "C" char *getenv(const char *) noexcept;
int main() { return VALUE != *getenv("WANT") - '0'; }
END
    printf 'flags: %s\ncases: [{name: c, sources: ["%s"], gpu: false}]\n' "${3-}" "$1" >m.yaml
}

add_ladder() {
    echo 'axes: {ptxas: [-Xptxas -O3, -Xptxas -O1, -Xptxas -O0]}' >>m.yaml
}

# gives VALUE ARG...: with no second build that could have put it right.
gives() {
    WANT=$1 cudabisect 0 run m.yaml --json --verbose "${@:2}"
    expect_json '.stats.builds == (.cases[0].cells | length)' true
}

cache_gives() {
    gives "$@"
    [[ $stderr != *"plain nvcc"* ]]
}

# ran TOOL COUNT
ran() {
    local count
    count=$(grep -c "^ran $1" <<<"$stderr") || true
    [ "$count" -eq "$2" ] && return
    printf '%s ran %s times, not %s\n%s\n' "$1" "$count" "$2" "$stderr"
    return 1
}

binaries() {
    jq -r '.cases[0].cells[].binary' <<<"$output"
}

entries() {
    find "$XDG_CACHE_HOME/cudabisect/stages" -mindepth 2 -type f
}

# rewrite FILE TEXT: with the same size and time stamp.
rewrite() {
    touch -r "$1" stamp
    echo "$2" >"$1"
    touch -r stamp "$1"
}

# make_library FILE VALUE
make_library() {
    echo "int value() { return $2; }" | g++ -x c++ -c - -o value.o
    rm -f "$1"
    ar cr "$1" value.o
    touch -d 2020-01-01 "$1"
}

# bats test_tags=sanitize
@test "a ladder shares all but ptxas and what follows, gives nvcc's bytes, and runs nothing twice" {
    write_case k.cu $'#define VALUE 1\n__global__ void k(float *v) { *v = *v * *v + 1; }'
    add_ladder
    cache_gives 1
    ran cudafe++ 1
    ran cicc 1
    ran 'gcc for k.o.s' 1
    ran ptxas 3
    cold=$(binaries)
    nvcc --keep -Xptxas -O0 k.cu -o app
    [ "$(tail -n 1 <<<"$cold")" = "$(sha256sum <app | cut -d ' ' -f 1)" ]

    sed -i '1s|$| // a comment changes no preprocessed text|' k.cu
    cache_gives 1
    ran '' 0
    [ "$(binaries)" = "$cold" ]
}

@test "a header that changes takes effect, and so does one that shadows it" {
    mkdir first second
    echo '#define VALUE 1' >second/value.h
    for source in k.cu k.cpp; do
        rm -f first/value.h
        rewrite second/value.h '#define VALUE 1'
        write_case "$source" '#include <value.h>' '-Ifirst -Isecond'
        cache_gives 1
        rewrite second/value.h '#define VALUE 2'
        cache_gives 2
        echo '#define VALUE 3' >first/value.h
        cache_gives 3
    done
}

@test "a library that changes takes effect, and so does one that shadows it" {
    mkdir first second
    write_case k.cpp $'int value();\n#define VALUE value()' '-Lsecond -lvalue'
    make_library second/libvalue.a 1
    cache_gives 1
    make_library second/libvalue.a 2
    cache_gives 2

    write_case k.cpp $'int value();\n#define VALUE value()' '-lvalue'
    export LIBRARY_PATH=$PWD/first:$PWD/second
    cache_gives 2
    make_library first/libvalue.a 3
    cache_gives 3
}

@test "the environment and nvcc's option files take effect" {
    mkdir one two
    echo '#define VALUE 1' >one/value.h
    echo '#define VALUE 2' >two/value.h
    write_case k.cpp $'#ifndef VALUE\n#include <value.h>\n#endif'
    CPATH=one cache_gives 1
    CPATH=two cache_gives 2
    NVCC_PREPEND_FLAGS=-DVALUE=3 cache_gives 3
    NVCC_APPEND_FLAGS=-DVALUE=4 cache_gives 4

    export NVCC_APPEND_FLAGS='--options-file options'
    echo -DVALUE=5 >options
    cache_gives 5
    rewrite options -DVALUE=6
    cache_gives 6
}

@test "a host compiler that changes takes effect, even behind a wrapper" {
    printf '#!/bin/sh\nexec "%s/inner" "$@"\n' "$PWD" >g++
    printf '#!/bin/sh\nexec %s "$@" -fsigned-char\n' "$(command -v g++)" >inner
    chmod +x g++ inner
    write_case k.cpp "#define VALUE ((char)200 > 0)" "-ccbin $PWD/g++"
    cache_gives 0
    sed -i s/signed/unsigned/ inner
    cache_gives 1
}

@test "a toolkit that changes takes effect" {
    here=$(nvcc --dryrun k.cu 2>&1 | sed -n 's/^#\$ _HERE_=//p')
    [ -x "$here/ptxas" ] || skip "this toolkit's programs are not in one folder"
    mkdir -p kit/bin
    find "$here/.." -mindepth 1 -maxdepth 1 ! -name bin -exec ln -s {} kit \;
    find "$here/" -mindepth 1 -maxdepth 1 ! -name nvcc ! -name ptxas -exec ln -s {} kit/bin \;
    cp "$here/nvcc" kit/bin
    printf '#!/bin/sh\nexec "%s/ptxas" "$@" -O3\n' "$here" >kit/bin/ptxas
    chmod +x kit/bin/ptxas
    write_case k.cu $'#define VALUE 1\n__global__ void k(float *v) { *v = *v * *v + 1; }'

    cache_gives 1 --nvcc kit/bin/nvcc
    before=$(binaries)
    sed -i s/-O3/-O0/ kit/bin/ptxas
    cache_gives 1 --nvcc kit/bin/nvcc
    ran cicc 0
    [ "$(binaries)" != "$before" ]
}

# bats test_tags=sanitize
@test "what the cache cannot follow goes to plain nvcc, and --verbose says why" {
    echo -DVALUE=1 >flags
    write_case k.cpp '' '-Xcompiler @flags'
    gives 1
    expect_in "$stderr" "using plain nvcc"
    expect_in "$stderr" "@flags"

    printf '\2' >byte
    write_case k.cpp 'asm(".data; byte: .incbin \"byte\"; .text"); extern char byte;' -DVALUE=byte
    gives 2
    expect_in "$stderr" "includes a file from inline assembly"

    make_library libvalue.a 3
    ar crT libthin.a value.o
    write_case k.cpp $'int value();\n#define VALUE value()' '-L. -lthin'
    gives 3
    expect_in "$stderr" "is a thin archive"
}

# bats test_tags=sanitize
@test "a failed stage is confirmed by plain nvcc once, and is not kept" {
    write_case k.cpp $'int value();\n#define VALUE value()' '-L. -lvalue'
    ar cr libvalue.a
    echo 'axes: {idle: ["", -Xcicc -O1, -Xcicc -O2]}' >>m.yaml
    cudabisect 1 run m.yaml --json --verbose
    expect_json '[.cases[0].cells[].signature] | unique' '["link error"]'
    [ "$(grep -c 'repeated with plain nvcc' <<<"$stderr")" -eq 1 ]
    make_library libvalue.a 1
    cache_gives 1
}

# bats test_tags=sanitize
@test "equal base names, a source with no external symbol, and odd paths" {
    mkdir -p "it's a dir/a" "it's a dir/b"
    cd "it's a dir"
    echo 'namespace { __global__ void k() {} }' >'a/é k.cu'
    echo 'int main() {}' >'b/é k.cu'
    echo 'cases: [{name: c, sources: [a/é k.cu, b/é k.cu], gpu: false}]' >m.yaml
    # shellcheck disable=SC2016
    cache_gives 0 --cache-dir 'a "cache", $HOME'
    ran cicc 2
}

# bats test_tags=sanitize
@test "damaged entries are made again" {
    write_case k.cpp '#define VALUE 1'
    cache_gives 1
    before=$(binaries)
    entries | while read -r entry; do
        printf X | dd of="$entry" bs=1 seek=$(($(wc -c <"$entry") / 2)) conv=notrunc status=none
    done
    cache_gives 1
    expect_in "$stderr" "is damaged"
    [ "$(binaries)" = "$before" ]
    cache_gives 1
    ran '' 0
}

@test "processes that share a cache run each stage once between them" {
    write_case k.cpp '#define VALUE 1'
    for n in 1 2 3; do
        WANT=1 "$CUDABISECT" run m.yaml --verbose --out "out$n" >/dev/null 2>"log$n" &
        processes+=($!)
    done
    for process in "${processes[@]}"; do
        wait "$process"
    done
    stderr=$(cat log1 log2 log3)
    ran 'gcc for k.o' 1
    ran 'g++ for app' 1
}

@test "kill -9 in the middle of a stage harms nothing, and holds nobody up" {
    real=$(command -v g++)
    cat >g++ <<END
#!/bin/sh
case "\$*" in *start-group*k.o*) [ -e go ] || { touch linking; sleep 600; } ;; esac
exec $real "\$@"
END
    chmod +x g++
    write_case k.cpp '#define VALUE 1' "-ccbin $PWD/g++"
    "$CUDABISECT" run m.yaml >/dev/null 2>&1 3>&- &
    await test -e linking
    kill -9 $!
    touch go
    cache_gives 1
    ran 'g++ for k.o' 0
    ran 'g++ for app' 1
}

@test "a cache that cannot be written is a notice, not a failure" {
    write_case k.cpp '#define VALUE 1'
    touch file
    cache_gives 1 --cache-dir file/cache
    expect_in "$stderr" "not being kept in the cache"
}

# bats test_tags=sanitize
@test "the size is bounded, shown and cleaned" {
    cudabisect 0 cache info --json
    expect_json '[.entries, .bytes, .limit]' '[0,0,5000000000]'

    write_case k.cpp '#define VALUE 1'
    echo 'axes: {n: [-DN=1, -DN=2, -DN=3, -DN=4, -DN=5, -DN=6]}' >>m.yaml
    export CUDABISECT_CACHE_SIZE=32KiB
    cache_gives 1
    cudabisect 0 cache info --json
    expect_json '[.entries > 0, .bytes <= .limit, .limit]' '[true,true,32768]'
    expect_json .entries "$(entries | wc -l)"

    cudabisect 0 cache clean
    expect_in "$output" Removed
    [ -z "$(entries)" ]
    gives 1 --no-cache
    [ -z "$(entries)" ]
}

# bats test_tags=sanitize
@test "bad words are refused" {
    cudabisect 2 cache
    cudabisect 2 cache purge
    expect_in "$stderr" "info or clean"
    write_case k.cpp '#define VALUE 1'
    CUDABISECT_CACHE_SIZE=lots cudabisect 2 run m.yaml
    expect_in "$stderr" "CUDABISECT_CACHE_SIZE must be a size"
}

@test "neither eviction nor clean touches the user's files in the cache's folder" {
    local digest
    digest=$(echo mine | sha256sum | cut -c -64)
    mkdir -p "mine/stages/${digest:0:2}"
    echo mine | tee mine/{notes,stages/{tally,claims,"${digest:0:2}/$digest"{,.json}}}
    find mine -type f -exec sha256sum {} + >sums
    echo 'int main() {}' >k.cpp
    cudabisect 1 bisect k.cpp --host-only --bad -DA --cache-dir mine
    CUDABISECT_CACHE_SIZE=1K cudabisect 1 bisect k.cpp --host-only --bad -DA --cache-dir mine
    cudabisect 0 cache info --cache-dir mine --json
    expect_json .entries 0
    cudabisect 1 bisect k.cpp --host-only --bad -DA --cache-dir mine
    cudabisect 0 cache clean --cache-dir mine
    [[ $output == "Removed "[1-9]* ]]
    sha256sum --check sums
}
