# A program of many small files, for the tests that search for the files that fail.
# shellcheck shell=bash

# write_parts COUNT NUMBER...: p/main.c and COUNT - 1 more files. The program fails when all the
# numbered ones are built with -DBAD; or, with JOIN='||', when any of them is.
write_parts() {
    local count=$1 i test=
    shift
    mkdir -p p
    for ((i = 1; i < count; i++)); do
        printf '#ifndef BAD\n#define BAD 0\n#endif\nint f%d = BAD;\n' "$i" >"p/f$i.c"
    done
    for i; do
        echo "extern int f$i;"
        test+="${test:+${JOIN:-&&}}f$i"
    done >p/main.c
    echo "int main(void) { return $test; }" >>p/main.c
}
