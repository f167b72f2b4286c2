#include "cudabisect/matrix/matrix.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <string.h>

static char *folder; /* holds the files that rows name */

static CbMatrix *parse(const char *bytes, gsize length)
{
    g_autoptr(GError) error = NULL;
    CbMatrix *matrix = cb_matrix_parse("m.yaml", folder, bytes, length, &error);
    g_assert_no_error(error);
    return matrix;
}

static void append_list(GString *out, const char *before, const char *const *list)
{
    g_autofree char *joined = g_strjoinv("|", (char **)list);
    if (*list)
        g_string_append_printf(out, "%s(%s)", before, joined);
}

static void append_options(GString *out, const CbOptions *options)
{
    g_autofree const char **texts = cb_options_texts(options);
    append_list(out, "", texts);
}

/* "(FLAGS) axis: 'label'(OPTIONS) ...; case(FLAGS) of(SOURCES) with(ARGS)". Takes `matrix`. */
static void assert_reads_as(CbMatrix *matrix, const char *expected)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_options(out, matrix->flags);
    for (guint i = 0; i < matrix->axes->len; i++) {
        const CbAxis *axis = matrix->axes->pdata[i];
        g_string_append_printf(out, " %s:", axis->name);
        for (guint k = 0; k < axis->values->len; k++) {
            const CbAxisValue *value = axis->values->pdata[k];
            g_string_append_printf(out, " '%s'", value->label);
            append_options(out, value->options);
        }
    }
    for (guint i = 0; i < matrix->cases->len; i++) {
        const CbCase *c = matrix->cases->pdata[i];
        g_string_append_printf(out, "; %s", c->name);
        append_options(out, c->flags);
        append_list(out, " of", (const char *const *)c->sources);
        append_list(out, " with", (const char *const *)c->args);
    }
    g_assert_cmpstr(g_strstrip(out->str), ==, expected);
    cb_matrix_free(matrix);
}

typedef struct {
    const char *name, *yaml, *expected;
} Row;

#define CLEAN "flags: [-g]\naxes:\n  x: [\"\", -G]\ncases:\n  - a.cu\n"
#define AS_CLEAN "(-g) x: '' '-G'(-G); a of(a.cu)"
#define AS_TWO "(-DA|-DB); a of(a.cu)"
#define CASES "\ncases: a.cu\n"

static const Row readings[] = {
    { "clean", CLEAN, AS_CLEAN },
    { "crlf", "flags: -g\r\naxes:\r\n  x:\r\n    -\r\n    - -G\r\ncases: a.cu\r\n", AS_CLEAN },
    { "byte-order-mark", "\xEF\xBB\xBF" CLEAN, AS_CLEAN },
    { "markers", "%YAML 1.1\n--- # start\n" CLEAN "...\n---\n", AS_CLEAN },
    { "json",
      "{\n\t\"version\":1,\"flags\":[\"-g\"],\"axes\":{\"x\":[null,\"-G\"]},\"cases\":[\"a.cu\"]}",
      AS_CLEAN },
    { "empty-keys", "version: 1\nflags: -g\naxes: {x: [~, -G]}\nexclude:\ninclude: []" CASES,
      AS_CLEAN },
    { "one-value", "axes: {x: -G}" CASES, "x: '-G'(-G); a of(a.cu)" },
    { "compact-list", "axes: {x: [-O0,-O1,-Xptxas -O0,-G,X=1]}" CASES,
      "x: '-O0'(-O0) '-O1'(-O1) '-Xptxas -O0'(-Xptxas -O0) '-G'(-G) 'X=1'(X=1); a of(a.cu)" },
    { "flag-and-value-apart", "flags: [-Xptxas, -O1, -I, inc]" CASES,
      "(-Xptxas -O1|-Iinc); a of(a.cu)" },
    { "comma-that-is-meant", "flags: 'A=0, -g'" CASES, "(A=0,|-g); a of(a.cu)" },
    { "flags-on-two-lines", "flags: -g\n  -G" CASES, "(-g|-G); a of(a.cu)" },
    { "no-break-space", "flags: -DA\u00A0-DB" CASES, AS_TWO },
    { "continued-line", "flags: -DA\\\n  -DB" CASES, AS_TWO },
    { "continued-after-a-space", "# \u00e9\\\nflags: -DA \\ \r\n  -DB" CASES, AS_TWO },
    { "continued-in-single-quotes", "flags: '-DA\\\n  -DB'" CASES, AS_TWO },
    { "continued-in-double-quotes", "flags: \"-DA \\\n  -DB\"" CASES, AS_TWO },
    { "continued-in-a-folded-block", "flags: > # \\\n  -DA\\\n  -DB" CASES, AS_TWO },
    { "continued-in-a-literal-block", "flags: |\n  -DA\\\n  -DB" CASES, AS_TWO },
    { "escaped-space", "cases:\n- sources: a.cu\n  args: a\\ b\\\n    c\\\\\n    d",
      "; a of(a.cu) with(a b|c\\|d)" },
    { "surrogate-pair",
      "{\"cases\": {\"name\": \"\u00e9\\ud83d\\uDE00\", \"sources\": \"a.cu\",\n"
      " \"args\": [\"\\\\\\ud83d\\ude00\", '\\ud83d\\ude00']}}",
      "; \u00e9\U0001F600 of(a.cu) with(\\\U0001F600|\\ud83d\\ude00)" },
    { "text-as-typed", "axes: {x: {12.10: {env: {A: 010, b: no}}, off: }}" CASES,
      "x: '12.10'(A=010|b=no) 'off'; a of(a.cu)" },
    { "value-forms", "axes: {x: [{}, [-O2, -g], {nvcc: /n, flags: -G}]}" CASES,
      "x: '' '-O2 -g'(-O2|-g) '-G nvcc=/n'(-G|nvcc=/n); a of(a.cu)" },
    { "alias", "axes: {x: &v [-O1], y: *v}" CASES, "x: '-O1'(-O1) y: '-O1'(-O1); a of(a.cu)" },
    { "merge",
      "cases:\n- &a {name: a, sources: a.cu, flags: -G}\n- {name: b, <<: [{flags: -g}, *a]}",
      "; a(-G) of(a.cu); b(-g) of(a.cu)" },
    { "merge-keeps-the-baseline", "axes: {x: &x {p: -O1, q: -O2}, y: {<<: *x, p: -O3}}" CASES,
      "x: 'p'(-O1) 'q'(-O2) y: 'p'(-O3) 'q'(-O2); a of(a.cu)" },
    { "glob", "cases: '?.cu'", "; a of(a.cu); b of(b.cu)" },
    { "name-like-a-glob", "cases: \"sub/[\u00e9] it's.cu\"",
      "; [\u00e9] it's of(sub/[\u00e9] it's.cu)" },
    { "source-twice", "cases: {sources: [b.cu, '*.cu']}", "; b of(b.cu|a.cu)" },
    { "args", "cases: [{sources: a.cu, args: [a b, 64, '']}, {sources: b.cu, args: -n 'a b'}]",
      "; a of(a.cu) with(a b|64|); b of(b.cu) with(-n|a b)" },
    { "default-names", "cases: [script: ./try.sh -x, cmake: sub]", "; try; sub" },
};

static void test_reading(const void *data)
{
    const Row *row = data;
    assert_reads_as(parse(row->yaml, strlen(row->yaml)), row->expected);
}

static void test_utf16(void)
{
    static const char *const encodings[] = { "UTF-16LE", "UTF-16BE" };
    for (gsize i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize length;
        g_autofree char *bytes =
            g_convert("\uFEFF" CLEAN, -1, encodings[i], "UTF-8", NULL, &length, NULL);
        assert_reads_as(parse(bytes, length), AS_CLEAN);
        g_autofree char *other =
            g_convert("\uFEFFflags: -DA\\\n -DB\ncases: {name: \"\\ud83d\\ude00\", script: x}", -1,
                      encodings[i], "UTF-8", NULL, &length, NULL);
        assert_reads_as(parse(other, length), "(-DA|-DB); \U0001F600");
    }
}

/* `expected` is a pattern for what follows "m.yaml:". */
static const Row refusals[] = {
    { "empty", "# nothing\n", "1:1: the matrix is empty*" },
    { "source-file", "int main() {}\n", "1:1: this is not a matrix*" },
    { "latin-1", "flags: -g\n# caf\xE9 noir\n", "2:*UTF-8*" },
    { "tab", "axes:\n\tx: [-G]\n", "2:1: *tab*indent with spaces" },
    { "fence", "```yaml\n" CLEAN, "1:1: *Markdown fence*" },
    { "no-break-space", "flags:\u00A0-g\naxes: {}", "2:5: *no-break space*" },
    { "joined-in-double-quotes", "flags: \"-DA\\\n  -DB\"", "1:8: *joins two flags*" },
    { "half-a-surrogate-pair", "flags: \"\\ud83d\"", "1:11: *invalid Unicode*" },
    { "open-bracket", "axes:\n  x: [-G\ncases: a.cu\n", "3:*starts on line 2*close the bracket*" },
    { "bare-glob", "cases: [*.cu]", "1:10: *quote a value that starts with*" },
    { "tag", "cases:\n- script: ! grep x log", "2:11: *as a tag*" },
    { "two-documents", CLEAN "---\n" CLEAN, "7:1: a second document*" },
    { "unknown-alias", "flags: &a [*a]", "1:12: the alias*" },
    { "merge-of-text", "<<: x", "1:1: '<<' merges maps only*" },
    { "repeated-key", "axes:\n  x: [-G]\n  x: [-g]", "3:3: the key 'x' is repeated*line 2*" },
    { "unknown-key", "axis: {}", "1:1: unknown key 'axis'*did you mean 'axes'?" },
    { "unknown-case-key", "cases: {source: a.cu}", "1:9: unknown key*'sources'?" },
    { "version", "version: 2\nnew: key", "1:10: *only version 1*" },
    { "no-cases", "flags: -g", "1:1: the matrix has no cases*" },
    { "axes-as-list", "axes:\n- x: [-G]", "2:1: 'axes' must be a map*no dash*" },
    { "empty-axis", "axes:\n  fmad: []", "2:3: axis 'fmad' has no values*" },
    { "repeated-value", "axes: {x: [-G, -G]}", "1:16: *'-G' twice*" },
    { "bare-word", "flags:\n- -g\n- oops", "3:3: 'oops' is not a flag*" },
    { "dash", "axes: {x: [\u2013G]}", "1:12: *typographic dash*" },
    { "cut-gencode", "axes: {x: [-gencode arch=compute_90,code=sm_90]}", "1:12: *at the comma*" },
    { "cut-gencode-in-flags", "flags: [-gencode, arch=compute_90, code=sm_90]", "1:19: *comma*" },
    { "cut-tool", "axes: {x: ['', -Xptxas -O1,-v]}", "1:16: *\"-Xptxas -O1,-v\"*" },
    { "cut-codes", "flags: [-code=sm_80,sm_86]", "1:9: *at the comma*" },
    { "no-brackets", "axes:\n  x: -Xptxas -O1, -G", "2:6: '-O1,' ends in a comma*brackets*" },
    { "no-dashes", "axes:\n  x:\n    -O1\n    -O2\n", "3:5: YAML joins these lines*" },
    { "case-key-at-the-top", CLEAN "timeout: 5", "6:10: 'timeout' is a key of a case*" },
    { "variable", "axes: {x: [env: {A=1}]}", "1:18: 'A=1' cannot be the name*" },
    { "exclude-axis", CLEAN "exclude: {y: -G}", "6:11: there is no axis 'y'*'x'" },
    { "exclude-value", CLEAN "exclude: {x: -g}", "6:14: axis 'x' has no value '-g'*'-G'?" },
    { "exclude-nothing", CLEAN "exclude: [{}]", "6:11: *names no value*" },
    { "exclude-baseline", CLEAN "exclude: [x: -G, x: ~]", "6:18: this excludes the baseline*" },
    { "include-value", CLEAN "include: {x: -O2}", "6:14: axis 'x' has no value*" },
    { "no-file", "cases: c.cu", "1:8: there is no file 'c.cu'*" },
    { "no-match", "cases: sub/*.cpp", "1:8: no file matches*" },
    { "folder", "cases: sub", "1:8: 'sub' is a folder*" },
    { "same-name", "cases:\n- a.cu\n- {name: a, script: x}",
      "3:10: two cases have the name 'a'*line 2*" },
    { "no-kind", "cases: {name: a}", "1:8: *nothing to build*" },
    { "two-kinds", "cases: {sources: a.cu, script: x}", "1:32: *cannot have 'script'*" },
    { "no-project", "cases: {build: make, dir: none}", "1:27: there is no folder*" },
    { "no-cmakelists", "cases: {cmake: .}", "1:16: *no CMakeLists.txt*" },
    { "nothing-to-judge", "cases: {cmake: sub, compare: true}", "1:30: *has no 'run'*" },
    { "unit", "cases: {script: x, timeout: 10s}", "1:29: 'timeout' must be a number*" },
    { "negative", "cases: {script: x, timeout: -1}", "1:29: 'timeout' must be a number*" },
    { "no-repeats", "cases: {script: x, repeat: 0}", "1:28: 'repeat' must be a whole number*" },
    { "truth", "cases: {script: x, gpu: maybe}", "1:25: 'gpu' is neither true nor false*" },
    { "pattern", "cases: {script: x, expect: {stdout: (}}", "1:37: *not a regular expression*" },
    { "nesting", "flags: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "1:39: *nested more than 32 deep*" },
    { "alias-bomb",
      "a: &a [x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a]\n"
      "c: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b]\nd: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c]\n"
      "e: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d]\nf: &f [*e,*e,*e,*e,*e,*e,*e,*e,*e]\n",
      "6:*aliases expanded*" },
};

static void test_refusal(const void *data)
{
    const Row *row = data;
    g_autoptr(GError) error = NULL;
    g_assert_null(cb_matrix_parse("m.yaml", folder, row->yaml, strlen(row->yaml), &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    g_autofree char *pattern = g_strconcat("m.yaml:", row->expected, NULL);
    if (!g_pattern_match_simple(pattern, error->message))
        g_assert_cmpstr(error->message, ==, pattern);
    g_assert_nonnull(strstr(error->message, "\nhint: "));
}

static void test_long_value(void)
{
    g_autofree char *word = g_strnfill(200000, 'x');
    g_autofree char *flags = g_strconcat("flags: -D", word, NULL);
    g_autofree char *args = g_strconcat("cases: {sources: a.cu, args: ", word, "}", NULL);
    test_refusal(&(Row){ .yaml = flags, .expected = "1:8: the value is longer than 128 KiB*" });
    test_refusal(&(Row){ .yaml = args, .expected = "1:30: the value is longer than 128 KiB*" });
}

static void test_case_settings(void)
{
    static const char yaml[] =
        "cases:\n"
        "- a.cu\n"
        "- {name: s, script: x}\n"
        "- {name: c, cmake: sub, configure: -DA=1 -DB=2, generator: Ninja, target: app, run: "
        "./app,\n"
        "   timeout: 0.5, build_timeout: 0, repeat: 5, gpu: No, parallel: false,\n"
        "   expect: {exit: 3, stdout: ^PASS, cuda_errors: ignore},\n"
        "   compare: {rel: 1e-6, abs: 2, ignore: ^elapsed}}\n"
        "- {name: b, build: make}\n";
    g_autoptr(CbMatrix) matrix = parse(yaml, strlen(yaml));
    const CbCase *plain = matrix->cases->pdata[0], *script = matrix->cases->pdata[1];
    const CbCase *cmake = matrix->cases->pdata[2], *build = matrix->cases->pdata[3];
    g_assert_true(plain->gpu && plain->parallel && !plain->compare.enabled);
    g_assert_true(plain->timeout_s == 60 && plain->build_timeout_s == 1800 && plain->repeat == 1);
    g_assert_true(script->kind == CB_CASE_SCRIPT && !script->parallel);

    g_assert_true(cmake->kind == CB_CASE_CMAKE && g_str_has_suffix(cmake->project, "/sub"));
    g_assert_cmpstr(cmake->configure[1], ==, "-DB=2");
    g_assert_cmpstr(cmake->generator, ==, "Ninja");
    g_assert_cmpstr(cmake->target, ==, "app");
    g_assert_true(cmake->timeout_s == 0.5 && cmake->build_timeout_s == 0 && cmake->repeat == 5);
    g_assert_true(!cmake->gpu && !cmake->parallel && cmake->ignore_cuda_errors);
    g_assert_cmpint(cmake->expect_exit, ==, 3);
    g_assert_true(g_regex_match(cmake->expect_stdout, "PASS \xFF", 0, NULL));
    g_assert_true(cmake->compare.enabled && cmake->compare.rel == 1e-6 && cmake->compare.abs == 2);
    g_assert_cmpuint(cmake->compare.ignore->len, ==, 1);

    g_assert_true(build->kind == CB_CASE_BUILD && !build->run);
    g_assert_cmpstr(build->build, ==, "make");
}

static void test_places(void)
{
    g_autoptr(CbMatrix) matrix = parse(CLEAN, strlen(CLEAN));
    g_assert_cmpstr(cb_matrix_place_of(matrix, cb_option_from_text("-g")), ==, "m.yaml:1:8");
    g_assert_cmpstr(cb_matrix_place_of(matrix, cb_option_from_text("-G")), ==, "m.yaml:3:11");
    g_assert_null(cb_matrix_place_of(matrix, cb_option_from_text("-O2")));
}

static void test_selection(void)
{
    static const char yaml[] = "cases: [a.cu, b.cu]";
    CbMatrix *matrix = parse(yaml, strlen(yaml));
    g_autoptr(GError) error = NULL;
    g_assert_false(cb_matrix_select_cases(matrix, (const char *[]){ "a", "c", NULL }, &error));
    g_assert_error(error, CB_ERROR, CB_ERROR_INPUT);
    g_assert_true(cb_matrix_select_cases(matrix, (const char *[]){ "b", NULL }, NULL));
    assert_reads_as(matrix, "; b of(b.cu)");
}

static void add_rows(const char *group, const Row *rows, gsize n, GTestDataFunc test)
{
    for (gsize i = 0; i < n; i++) {
        g_autofree char *path = g_strdup_printf("/matrix/%s/%s", group, rows[i].name);
        g_test_add_data_func(path, &rows[i], test);
    }
}

int main(int argc, char **argv)
{
    static const char *const files[] = { "a.cu", "b.cu", "sub/CMakeLists.txt",
                                         "sub/[\u00e9] it's.cu" };
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("matrix [*]-XXXXXX", NULL);
    g_autofree char *sub = g_build_filename(folder, "sub", NULL);
    g_assert_true(cb_folder_make(sub, NULL));
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL);
        g_assert_true(g_file_set_contents(path, "", 0, NULL));
    }

    add_rows("reads", readings, G_N_ELEMENTS(readings), test_reading);
    add_rows("refuses", refusals, G_N_ELEMENTS(refusals), test_refusal);
    g_test_add_func("/matrix/reads/utf-16", test_utf16);
    g_test_add_func("/matrix/refuses/long-value", test_long_value);
    g_test_add_func("/matrix/case-settings", test_case_settings);
    g_test_add_func("/matrix/places-of-options", test_places);
    g_test_add_func("/matrix/selects-cases", test_selection);
    int status = g_test_run();
    cb_folder_remove(folder);
    g_free(folder);
    return status;
}
