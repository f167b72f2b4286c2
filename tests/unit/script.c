#include "cudabisect/cases/script.h"

#include <string.h>

/* In `text`, ^ marks where the flags are to be added. */
typedef struct {
    const char *name, *text;
    CbScriptUse use;
} ScriptCase;

#define GETS CB_SCRIPT_GETS_FLAGS
#define USES CB_SCRIPT_USES_FLAGS
#define IGNORES CB_SCRIPT_IGNORES_FLAGS
#define REJECTS CB_SCRIPT_REJECTS_FLAGS
#define DROPS CB_SCRIPT_DROPS_FLAGS
#define RUNS CB_SCRIPT_RUNS_FLAGS

static const ScriptCase script_cases[] = {
    { "plain", "./t.sh -x^", GETS },
    { "comment", "./t.sh^ # it's \"$@\"", GETS },
    { "comment-lines", "# first\n./t.sh^\n\n# last", GETS },
    { "hash-in-a-word", "./t.sh a#b '#' ${#x}^", GETS },
    { "semicolon", "cd sub && ./t.sh^ ;", GETS },
    { "continued", "./t.sh \\\n  -x^ \\\n#", GETS },
    { "redirected", "./t.sh >log 2>&1^", GETS },
    { "fed-by-a-pipe", "cat in | X=1 ./t.sh^", GETS },
    { "quoted-for-another-shell", "sh -c './t.sh \"$@\" | grep -q x' sh^", GETS },
    { "escaped", "./t.sh \\$@ \"\\$1\" $$1^", GETS },
    { "function", "try() { ./t.sh \"$@\" | grep -q x; }; try^", GETS },
    { "function-of-lines", "try ()\n(\n case $1 in (a) exit;; b|c) : ;; esac\n)\ntry^", GETS },
    { "function-after-a-use", "f() { ./t.sh \"$@\"; }; ./make.sh \"$@\" && f^", GETS },
    { "logged-first", "echo \"$@\" >>log; ./t.sh^", GETS },
    { "skipped-first", "case \"$*\" in *-G*) exit 125 ;; esac; ./t.sh^", GETS },
    { "tested-first", "if [ $# = 0 ]; then exit 0; fi\n./t.sh^", GETS },
    { "added-to", "set -- -O3 \"$@\"; ./t.sh^", GETS },
    { "after-a-document", "cat >a.cu <<'E'\nit's $1 (\nE\n./t.sh^", GETS },
    { "before-a-document", "python3 - <<-E^\n\tprint(1)\n\tE", GETS },
    { "arithmetic", "./t.sh $((1 + (2 * 3)))^", GETS },
    { "lone-builtin", "true^", GETS },
    { "function-that-loops", "f() { for x do ./t.sh $x; done; }; f^", GETS },
    { "function-that-sources", "f() { . ./t.sh; }; f^", GETS },
    { "shell-with-a-file", "bash -e t.sh -c x^", GETS },
    { "shell-that-uses-$0", "sh -c './t.sh $0 \"$@\"'^", GETS },
    { "nvcc-last", "$NVCC --version && $NVCC -run a.cu -o a^", GETS },
    { "nvcc-for-a-helper", "$NVCC gen.cu -o gen && ./gen && ./t.sh^", GETS },

    { "at-the-end", "./t.sh \"$@\"", USES },
    { "piped", "./t.sh \"$@\" | ./check", USES },
    { "built-then-run", "$NVCC ${@} a.cu -o a && ./a", USES },
    { "in-a-variable", "make FLAGS=\"$*\"\n./app", USES },
    { "substituted", "out=$(./t.sh \"$@\"); ./check \"$out\"", USES },
    { "backquoted", "out=`./t.sh \"$@\"`; ./check", USES },
    { "if", "if ./t.sh \"$@\"; then exit 0; else exit 1\nfi", USES },
    { "in-a-loop", "for i in 1 2; do ./t.sh \"$@\" || exit; done; ./check", USES },
    { "loop-over-them", "for f do [ $f != -G ] || exit 1; done", USES },
    { "echoed-to-a-pipe", "echo \"$@\" | ./check", USES },
    { "looked-at", "case $* in *-G*) exit 1; esac; exit 0", USES },
    { "in-a-document", "cat >flags <<E\n$*\nE\n./t.sh", USES },
    { "given-to-a-function", "f() { ./t.sh \"$@\"; }; f \"$@\"", USES },

    { "shell-with-a-name", "bash -c './t.sh \"$@\"' bash \"$@\"", USES },
    { "in-a-shell's-text", "sh -c \"./t.sh $*\"", USES },
    { "evaluated", "eval './t.sh \"$@\"' | grep -q PASS", USES },

    { "shell-without-a-name", "bash -c './t.sh \"$@\"'", DROPS },
    { "shell-with-options", "timeout 5 /bin/bash -o pipefail -ec './t.sh $*' >log", DROPS },
    { "given-as-the-name", "sh -c './t.sh \"$@\"' \"$@\" | ./check", DROPS },
    { "splitting-the-text", "sh -c \"./t.sh $@\"", DROPS },
    { "built-without-them", "$NVCC b.cpp -o $TMPDIR/a && $TMPDIR/a", RUNS },
    { "built-as-a.out", "nvcc b.cu; timeout 5 ./a.out", RUNS },
    { "built-in-quotes", "\"${NVCC}\" -o \"$TMPDIR/a\" b.cu && \"$TMPDIR\"/a", RUNS },

    { "function-of-no-arguments", "f() { ./t.sh -DB $HOME; }; f", IGNORES },
    { "shell-of-no-arguments", "sh -c \"./t.sh -DB\"", IGNORES },
    { "named-shell-of-no-arguments", "bash -c ./t.sh bash", IGNORES },
    { "exit", "./t.sh || exit 1", IGNORES },
    { "fi", "if ./t.sh; then :; fi >log", REJECTS },
    { "done", "for i in 1 2; do ./t.sh; done", REJECTS },
    { "subshell", "(cd sub && ./t.sh)", REJECTS },
    { "grep", "./t.sh | grep -q PASS", REJECTS },
    { "function-without-them", "f() { ./t.sh \"$@\"; }; { f; }", REJECTS },
    { "assignment", "out=$(./t.sh)", REJECTS },
    { "only-a-comment", "# ./t.sh", REJECTS },
};

static char *replace_mark(const char *text, const char *replacement)
{
    g_auto(GStrv) parts = g_strsplit(text, "^", -1);
    return g_strjoinv(replacement, parts);
}

static void test_script(const void *row)
{
    const ScriptCase *c = row;
    g_autofree char *text = replace_mark(c->text, "");
    g_autofree char *expected = replace_mark(c->text, " \"$@\"");
    g_autoptr(CbScript) script = cb_script_read(text);
    g_assert_cmpint(script->use, ==, c->use);
    g_assert_cmpstr(script->text, ==, expected);
    g_assert_false(script->background);
}

/* The text is read before the shell has seen it, so it may be anything. */
static void test_any_text(void)
{
    static const char *const pieces[] = { "a",  " ",     "\n",   "\\", "'",  "\"",  "`",  "$", "$(",
                                          "${", "$@",    "(",    ")",  "{ ", "}",   ";",  "&", "|",
                                          "<<", "case ", "for ", "#",  ">",  "if ", "fi", "2" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint i = 0; i < 5000; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = g_rand_int_range(random, 0, 12); n > 0; n--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autoptr(CbScript) script = cb_script_read(text->str);
        gsize added = script->use == GETS ? strlen(" \"$@\"") : 0;
        g_assert_cmpuint(strlen(script->text), ==, strlen(g_strchomp(text->str)) + added);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(script_cases); i++) {
        g_autofree char *path = g_strconcat("/script/", script_cases[i].name, NULL);
        g_test_add_data_func(path, &script_cases[i], test_script);
    }
    g_test_add_func("/script/any-text-is-kept", test_any_text);
    return g_test_run();
}
