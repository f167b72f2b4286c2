#!/usr/bin/env bats
# What is known of each front end: its cache, and the workaround in its terms. The compilers are
# real. The front ends are scripts that build their command lines as the real ones do.
# bats file_tags=no-sanitize
# shellcheck disable=SC2016,SC2154

load helpers

setup() {
    enter_sandbox
    unset PTXAS_OPTIONS DISABLE_PTXAS_OPT
    printf '.version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }\n' >k.ptx
}

# write_triton MINOR LEVEL: Triton 3.MINOR, with a kernel that is right only at that ptxas level.
write_triton() {
    write_script triton <<END
kernel=\${TRITON_CACHE_DIR:-.}/hash
mkdir -p "\$kernel"
[ $1 -lt 3 ] || version='"triton_version": "3.$1.0+git1a2b", '
echo '{"child_paths": {}}' >"\$kernel/__grp__k.json"
echo "{\$version\"backend_name\": \"cuda\"}" >"\$kernel/k.json"
[ $1 -ge 6 ] || PTXAS_OPTIONS=
ptxas -lineinfo \${DISABLE_PTXAS_OPT:+--opt-level 0} \$PTXAS_OPTIONS --gpu-name=sm_90 k.ptx -o "\$kernel/k.cubin"
grep -aq -e '-O $2' "\$kernel/k.cubin"
END
}

# find_workaround FLAGS COMMAND: sets $workaround, for the cure FLAGS.
find_workaround() {
    cudabisect 0 bisect --json --host-only --good "$1" -- "$2"
    workaround=$(jq -r '.cases[0].findings[0].workaround' <<<"$output")
}

# expect_workaround LINES: the workaround is that, apart from its comments.
expect_workaround() {
    [ "$(grep -v '^#' <<<"$workaround")" = "$1" ]
}

@test "Triton gets the variable that its version reads, and passes with it" {
    local minor
    for minor in 1 5 6 10; do
        write_triton "$minor" 0
        find_workaround '-Xptxas -O0' ./triton
        if ((minor < 6)); then
            expect_workaround 'export DISABLE_PTXAS_OPT=1'
        else
            expect_workaround 'export PTXAS_OPTIONS=-O0'
        fi
        sh -c "$workaround"$'\n./triton'
    done
}

@test "before Triton 3.6 no other flag has a workaround, and from then on the user's own are kept" {
    write_triton 5 1
    find_workaround '-Xptxas -O1' ./triton
    expect_workaround ''
    expect_in "$workaround" 'None is known for k-'

    write_triton 6 1
    PTXAS_OPTIONS=-v find_workaround '-Xptxas -O1' ./triton
    expect_workaround "export PTXAS_OPTIONS='-v -O1'"
}

@test "a Triton whose version is not seen gets each variable with the versions that read it" {
    write_triton 5 0
    sed -i /json/d triton
    find_workaround '-Xptxas -O0' ./triton
    expect_in "$workaround" $'from Triton 3.6 on:\nexport PTXAS_OPTIONS=-O0\n'
    expect_in "$workaround" $'3.1 to 3.5, set this instead:\nexport DISABLE_PTXAS_OPT=1'
}

@test "a kernel that may be another front end's gets no workaround in Triton's terms" {
    write_triton 6 0
    find_workaround '-Xptxas -O0' 'touch "$JAX_COMPILATION_CACHE_DIR/entry"; ./triton'
    expect_workaround -O0
}

@test "no part of a cure is given as its workaround" {
    write_triton 6 0
    find_workaround '-Xptxas -O0 SAFE=1' './triton && [ -n "$SAFE" ]'
    [ "$workaround" = null ]
}

@test "CuPy is not told to undo its own -ftz=true" {
    echo '__global__ void k(float *p) { p[0] *= p[1]; }' >k.cu
    write_script cupy <<'END'
nvcc -ptx k.cu -ftz=true -o "$CUPY_CACHE_DIR/k.ptx" && ! grep -q ftz "$CUPY_CACHE_DIR/k.ptx"
END
    find_workaround -ftz=false ./cupy
    expect_workaround ''
    expect_in "$workaround" 'CuPy puts -ftz=true after your options'
}

@test "the caches of DeepGEMM, FlashInfer, TileLang and vLLM are neither read nor written" {
    mkdir home
    write_script app <<'END'
cache=$(eval echo "\${$1:-$HOME}")
[ -e "$cache/k.cubin" ] || ptxas -arch=sm_90 k.ptx -o "$cache/k.cubin"
[ -z "$TILELANG_TMP_DIR" ] && grep -aq -e '-O 0' "$cache/k.cubin"
END
    ptxas -arch=sm_90 k.ptx -o home/k.cubin
    cp -r home before
    local name
    for name in DG_JIT_CACHE_DIR FLASHINFER_WORKSPACE_BASE TILELANG_CACHE_DIR VLLM_CACHE_ROOT; do
        HOME=$PWD/home TILELANG_TMP_DIR=$PWD/home find_workaround '-Xptxas -O0' "./app $name"
        expect_findings "cure -Xptxas -O0: exit 1"
    done
    diff -r before home
}

@test "FlashInfer finds what it has downloaded, and downloads the rest privately" {
    mkdir -p home/.cache/flashinfer/{cubins/fmha,0.5.0}
    echo prebuilt | tee home/.cache/flashinfer/{cubins/fmha/a.cubin{,.lock},0.5.0/compiled.so}
    cp -r home before
    write_script app <<'END'
cache=$FLASHINFER_WORKSPACE_BASE/.cache/flashinfer
grep -q prebuilt "$cache/cubins/fmha/a.cubin" && [ ! -e "$cache/0.5.0" ] || exit 9
: >"$cache/cubins/fmha/a.cubin.lock"
: >"$cache/cubins/fmha/b.cubin"
ptxas -arch=sm_90 k.ptx -o "$cache/k.cubin" && grep -aq -e '-O 0' "$cache/k.cubin"
END
    HOME=$PWD/home find_workaround '-Xptxas -O0' ./app
    expect_findings "cure -Xptxas -O0: exit 1"
    diff -r before home
}
