/* Which options reach the compilers that a program calls, and how a call of ptxas is read. */
#include "cudabisect/options/reach.h"
#include "cudabisect/matrix/pasted.h"

typedef struct {
    const char *option;
    CbTools reached; /* the tools that take it, each by itself */
} ReachCase;

static const ReachCase reach_cases[] = {
    { "-Xptxas -O0", CB_TOOL_PTXAS | CB_TOOL_NVCC },
    { "-fmad=false", CB_TOOL_PTXAS | CB_TOOL_NVRTC | CB_TOOL_NVCC },
    { "-G", CB_TOOL_NVRTC | CB_TOOL_NVCC },
    { "-Xcicc -O0", CB_TOOL_NVCC },
    { "-arch=sm_90", CB_TOOL_NVCC },
    { "-rdc=true", 0 },
    { "-cudart=shared", 0 },
    { "CUDA_LAUNCH_BLOCKING=1", CB_TOOL_PTXAS | CB_TOOL_NVRTC | CB_TOOL_NVCC },
};

static void test_reach(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(reach_cases); i++) {
        CbTools reached = 0;
        for (guint tool = CB_TOOL_PTXAS; tool <= CB_TOOL_NVCC; tool <<= 1)
            reached |=
                cb_option_reaches(cb_option_from_text(reach_cases[i].option), tool) ? tool : 0;
        g_assert_cmphex(reached, ==, reach_cases[i].reached);
    }
}

static void test_for_ptxas(void)
{
    g_autoptr(CbOptions) options =
        cb_options_parse("-G -fmad=false -Xptxas -O1 -maxrregcount=32 A=1", NULL, NULL);
    g_autoptr(CbOptions) forwarded = cb_options_for_ptxas(options);
    g_autofree const char **pairs = cb_options_plain_words(forwarded);
    g_autoptr(CbWords) flags = cb_words_new();
    cb_words_add_ptxas_flags(flags, pairs);
    g_autofree char *line = g_strjoinv(" ", (char **)cb_words_view(flags));
    g_assert_cmpstr(line, ==, "-fmad=false -O1 -maxrregcount=32");
}

/* The output may exist already, and an input may have any name. */
static void test_ptxas_call(void)
{
    const char *const *words = CB_WORDS("-v", "--opt-level", "0", "--gpu-name=sm_90a", "zero", "-o",
                                        "/dev/null", "-optf", "full");
    g_autoptr(CbPtxasCall) call = cb_ptxas_call_parse(words, "/dev");
    g_assert_cmpuint(call->inputs->len, ==, 1);
    g_assert_cmpstr(call->inputs->pdata[0], ==, "zero");
    g_assert_cmpstr(call->output, ==, "/dev/null");
    g_assert_cmpstr(call->target, ==, "sm_90a");
    g_autoptr(CbWords) forwarded = cb_ptxas_call_forward(call);
    g_assert_cmpstr(forwarded->pdata[1], ==, "-v,--opt-level,0,-optf,full");
}

static void test_pasted_command(void)
{
    const char *const *words =
        CB_WORDS("cd", "a b", "&&", "X=1 2", "pytest", "tests/test_a.py::one", "-k", "a=b or $c");
    g_assert_false(cb_pasted_is_nvcc(words));
    g_assert_true(cb_pasted_is_nvcc(CB_WORDS("cd x && A=1 ccache /opt/nvcc a.cu")));
    g_autoptr(CbCase) c = cb_pasted_read_other(words, "/", NULL, NULL, NULL);
    g_assert_cmpstr(c->name, ==, "test_a");
    g_assert_cmpstr(c->command, ==,
                    "cd 'a b' && X='1 2' pytest tests/test_a.py::one -k 'a=b or $c'");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reach/each-tool-takes-its-own-options", test_reach);
    g_test_add_func("/reach/gives-ptxas-its-own-spelling", test_for_ptxas);
    g_test_add_func("/reach/reads-a-call-of-ptxas", test_ptxas_call);
    g_test_add_func("/reach/quotes-a-pasted-command-again", test_pasted_command);
    return g_test_run();
}
