/* A metric is read whole, or refused with the cause. */
#include "../../src/run/judge.h"

#include <string.h>

#define X "x: ([0-9.]+)"
#define X_MS "x: ([0-9.]+) ms"
#define NOT_PLAIN(text) "'" text "' is not a plain number"
#define MISSED(text) "'" text "' is in the number's place, and the pattern does not match it"

typedef struct {
    const char *name, *pattern, *output;
    const char *result; /* the number as %.10g prints it, the refusal, or "none" */
} Case;

static const Case cases[] = {
    { "plain", X, "x: 1250.5\n", "1250.5" },
    { "none", X, "y: 1\n\n", "none" },
    { "last-line", X, "x: 1\nx: 2\r\ndone\n", "2" },
    { "first-in-its-line", X, "x: 1 max: 2", "1" },
    { "full-stop", X, "x: 2.5.", "2.5" },
    { "unit", X, "x: 2.5ms", "2.5" },
    { "unit-that-starts-as-an-exponent", X, "x: 2eV", "2" },
    { "unit-that-starts-as-a-multiplier", X, "x: 2GB/s", "2" },

    { "exponent", X, "x: 1.001e+06", "1001000" },
    { "negative-exponent", X, "x: 9E-05", "9e-05" },
    { "only-the-exponent-matches", "([0-9.]+) ms", "took 9e-05 ms", "9e-05" },
    { "only-the-last-digit-matches", "x.*([0-9.]+)", "x: 12.5", "12.5" },
    { "fraction-left-out", "x: (\\d+)", "x: 1.75", "1.75" },
    { "whole-part-left-out", "(\\d+) ms", "1.75 ms", "1.75" },
    { "hexadecimal", X, "x: 0x1f", "31" },
    { "sign-before-the-match", "([0-9.]+) dB", "gain -3.5 dB", "-3.5" },
    { "sign-outside-the-group", "x: -?([0-9.]+)", "x: -3.5", "-3.5" },
    { "hyphen", "run-([0-9.]+)", "run-3", "3" },
    { "dots-that-lead-to-it", "x\\.+([0-9.]+)", "x....5.25", "5.25" },

    { "thousands", X, "x: 1,010.5", NOT_PLAIN("1,010.5") },
    { "thousands-before-the-match", "x.*?([0-9.]+) ms", "x 1,210.5 ms", NOT_PLAIN("1,210.5") },
    { "thousands-in-the-group", "x: (\\S+)", "x: 1,250", NOT_PLAIN("1,250") },
    { "thousands-under-a-wildcard", "x: ([0-9.]+).*ms", "x: 1,250 ms", NOT_PLAIN("1,250") },
    { "thousands-with-spaces", X, "x: 1 010.5", NOT_PLAIN("1 010.5") },
    { "thousands-with-thin-spaces", X, "x: 1\u202f010", NOT_PLAIN("1\u202f010") },
    { "thousands-with-apostrophes", X, "x: 1'010", NOT_PLAIN("1'010") },
    { "thousands-with-dots", "x: (\\d+)", "x: 1.010.500", NOT_PLAIN("1.010.500") },
    { "decimal-comma", X, "x: 1,9", NOT_PLAIN("1,9") },
    { "decimal-comma-after-dots", X, "x: 1.010,5", NOT_PLAIN("1.010,5") },
    { "minutes", X, "x: 1:30.5", NOT_PLAIN("1:30.5") },
    { "multiplier", X, "x: 1.2k items", NOT_PLAIN("1.2k") },
    { "fortran", X, "x: 1.5D+03", NOT_PLAIN("1.5D+03") },
    { "typeset-minus", "([0-9.]+) dB", "\u22123 dB", NOT_PLAIN("\u22123") },
    { "unit-in-the-group", "x: (\\S+)", "x: 12ms", NOT_PLAIN("12ms") },
    { "overflow", X, "x: 1e999", "'1e999' is not a finite number" },

    { "comma-of-a-sentence", X, "x: 1, y: 2", "1" },
    { "list-of-fractions", X, "x: 1.5,2.5", "1.5" },
    { "comma-in-the-pattern", "^1024,([0-9.]+)", "1024,150", "150" },
    { "comma-after-the-group", "^([0-9.]+),", "100,200", "100" },
    { "column", "^128\\s+([0-9.]+)", "128 256.5", "256.5" },
    { "after-a-name", "([0-9.]+) ms", "sm_90 250 ms", "250" },
    { "multiplier-in-the-pattern", "x: ([0-9.]+)K", "x: 300K", "300" },

    { "last-is-nan", X, "x: 1\nx: nan\n", MISSED("nan") },
    { "last-is-minus-inf", X_MS, "x: 1 ms\nx: -Inf ms\n", MISSED("-Inf") },
    { "last-is-nan-with-a-unit", "x=([0-9.]+)ms", "x=1ms\nx=nanms", MISSED("nan") },
    { "last-is-nan-in-the-group", "x: (\\S+)", "x: 1\nx: nan", "'nan' is not a finite number" },
    { "last-is-absent", X, "x: 1\nx: N/A", MISSED("N/A") },
    { "last-is-negative", X, "x: 1\nx: -2", MISSED("-2") },
    { "last-is-padded", X, "x: 10.5\nx:  9.5", MISSED("9.5") },
    { "last-has-an-exponent", X_MS, "x: 1 ms\nx: 9e-05 ms", MISSED("9e-05") },
    { "last-has-thousands", X_MS, "x: 1 ms\nx: 1,010.5 ms", MISSED("1,010.5") },
    { "last-is-whole", "x: (\\d+\\.\\d+)", "x: 0.5\nx: 0", MISSED("0") },
    { "nan-before-another-number", X, "x: nan max: 2", MISSED("nan") },
    { "nan-and-an-empty-group", "x: ([0-9.]*)", "x: 1\nx: nan", MISSED("nan") },
    { "nan-after-other-parentheses", "(?i)(?:a|b) [(]\\((?<x>[0-9.]+)", "a ((1\nb ((nan",
      MISSED("nan") },
    { "nan-is-out-of-date", X, "x: nan\nx: 1", "1" },
    { "word-that-starts-as-inf", X, "x: 1\nx: info", "1" },
    { "counts-and-no-label", "(\\d+\\.\\d+)", "12:30:01 run 3: 1.25\n3 tests passed", "1.25" },

    { "carriage-returns", X, "x: 1\rx: 2\rx: 3\r", "3" },
    { "backspaces", X, "x: 1\b\b\b\bx: 2", "2" },
    { "colours", "x.*?([0-9.]+)", "x: 1\nx: \033[31m-0.5\033[0m", "-0.5" },
};

static void test_case(const void *row)
{
    const Case *c = row;
    g_autoptr(GRegex) pattern = g_regex_new(c->pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(CbNumberReader) reader = cb_number_reader_new(pattern);
    CbPrintedNumber number = cb_number_reader_find(reader, c->output, strlen(c->output));
    g_autofree char *value = g_strdup_printf("%.10g", number.value);
    g_assert_cmpstr(!number.found    ? "none"
                    : number.refusal ? number.refusal
                                     : value,
                    ==, c->result);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/printed-number/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
