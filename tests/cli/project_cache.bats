#!/usr/bin/env bats
# A project's C and C++ files go through the stage cache.
# shellcheck disable=SC2016,SC2154
# bats file_tags=no-sanitize

load helpers

# bin/g++ is the real one, but it logs each call that compiles a source.
setup() {
    enter_sandbox
    make_marks_folder
    mkdir -p bin p/first p/second
    cat >bin/g++ <<END
#!/bin/sh
case " \$* " in *" -c main.cpp "*) echo compiled >>"$MARKS/compiles" ;; esac
exec $(command -v g++) "\$@"
END
    chmod +x bin/g++
    printf '#include "value.h"\nint main() { return VALUE; }\n' >p/main.cpp
    echo '#define VALUE 3' >p/second/value.h
    echo 'int other;' >p/other.cpp
    cat >p/Makefile <<END
app:
	nvcc -c other.cpp
	$PWD/bin/g++ -g -Ifirst -I\$(CURDIR)/second -MMD -c main.cpp -o main.o
	g++ main.o other.o -o app
END
}

teardown() {
    rm -r "$MARKS"
}

# cell STATUS COMPILES ARG...
cell() {
    : >"$MARKS/compiles"
    cudabisect "$1" cell --dir p --build make --run ./app "${@:3}"
    [ "$(wc -l <"$MARKS/compiles")" -eq "$2" ]
}

@test "a host file that no option touches is compiled once, and its dependencies still listed" {
    cell 3 1
    cell 3 0 --with '-Xptxas -O1'
    cell 0 0 --with -DOTHER --run 'cat main.d && test -e "$(grep -o "/.*value.h" main.d)"'
    expect_in "$output" "main.o: main.cpp"
    cell 3 1 --no-cache
}

@test "a host file is compiled again for an edited header, or a new one that shadows it" {
    cell 3 1
    cp -p p/second/value.h old.h
    echo '#define VALUE 4' >p/second/value.h
    touch -r old.h p/second/value.h
    cell 4 1
    echo '#define VALUE 5' >p/first/value.h
    cell 5 1
}

@test "a host compile that writes other files is left to the compiler, and an error is its own" {
    sed -i 's/-MMD/-fstack-usage/' p/Makefile
    cell 0 1 --run 'test -e main.su'
    cell 0 1 --run 'test -e main.su'
    sed -i 's/-fstack-usage//' p/Makefile
    echo 'int broken = ;' >>p/main.cpp
    cudabisect 1 cell --dir p --build make
    expect_in "$stderr" "main.cpp:3"
}
