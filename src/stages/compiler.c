#include "cudabisect/compiler.h"

struct CbCompiler {
    CbSlots *slots;
};

CbCompiler *cb_compiler_new(CbSlots *slots, const char *cache_dir, GError **error)
{
    (void)cache_dir;
    (void)error;
    CbCompiler *compiler = g_new0(CbCompiler, 1);
    compiler->slots = slots;
    return compiler;
}

void cb_compiler_free(CbCompiler *compiler)
{
    g_free(compiler);
}

CbSlots *cb_compiler_slots(CbCompiler *compiler)
{
    return compiler->slots;
}

static void add_words(GPtrArray *list, const char *const *words)
{
    for (; words && *words; words++)
        g_ptr_array_add(list, (char *)*words);
}

CbProcessResult *cb_compiler_run(CbCompiler *compiler, const CbNvccCall *call, gboolean *staged,
                                 GError **error)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, (char *)call->nvcc);
    add_words(argv, call->args);
    g_ptr_array_add(argv, NULL);

    /* An nvcc that is killed leaves its temporary files behind. */
    g_autofree char *tmpdir = g_strconcat("TMPDIR=", call->scratch, NULL);
    g_autoptr(GPtrArray) env = g_ptr_array_new();
    add_words(env, call->env);
    g_ptr_array_add(env, tmpdir);
    g_ptr_array_add(env, NULL);

    CbCommand command = {
        .argv = (const char *const *)argv->pdata,
        .dir = call->dir,
        .env = (const char *const *)env->pdata,
        .timeout_s = call->timeout_s,
    };
    guint count = call->alone ? cb_slots_size(compiler->slots) : 1;
    cb_slots_take(compiler->slots, count, 0);
    CbProcessResult *result = cb_process_run(&command, error);
    cb_slots_give(compiler->slots, count);
    if (staged)
        *staged = FALSE;
    return result;
}
