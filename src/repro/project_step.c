#include "project_snapshot.h"

#include "cudabisect/base/path.h"

static void add_words(CbWords *argv, const char *dir, char **words)
{
    for (; *words; words++) {
        gboolean is_flag = words[1] && cb_word_matches(*words, CB_WORDS("-optf", "--options-file"));
        g_autofree char *name =
            is_flag ? g_strdup(words[1])
                    : cb_word_extract("\\A(?:@|-optf=|--options-file=)(.+)", *words);
        g_autofree char *path = name ? cb_path_resolve(dir, name) : NULL;
        g_autofree char *text = NULL;
        g_auto(GStrv) inner = NULL;
        if (!path || !g_file_get_contents(path, &text, NULL, NULL)) {
            cb_words_add(argv, *words);
            continue;
        }
        if (g_shell_parse_argv(text, NULL, &inner, NULL))
            add_words(argv, dir, inner);
        words += is_flag;
    }
}

CbProjectStep *cb_project_step_repeat(const CbSides *sides, CbSide side, const CbCallRecord *call,
                                      GError **error)
{
    g_autoptr(CbWords) argv = cb_words_new();
    add_words(argv, call->dir, call->argv);

    g_autoptr(CbWatch) watch = cb_watch_new(CB_WRITES_STOPPED);
    g_autofree const char **own = cb_options_env(sides->options[side]);
    g_autoptr(CbWords) env = cb_words_from(own);
    cb_words_add_all(env, CB_FLAG_VARIABLES); /* Unset, since the call has their flags already. */
    cb_words_add_printf(env, "TMPDIR=%s", sides->folder);
    cb_words_add(env, "CCACHE_DISABLE=1");
    g_auto(GStrv) watch_env = cb_watch_variables(watch, cb_words_view(env), error);
    cb_words_add_all(env, cb_words_of(watch_env));
    CbCommand command = { .argv = cb_words_view(argv),
                          .dir = call->dir,
                          .env = cb_words_view(env),
                          .timeout_s = sides->c->build_timeout_s };
    g_autoptr(CbProcessResult) result = watch_env ? cb_process_run(&command, error) : NULL;
    if (!result)
        return NULL;
    return CB_NEW(CbProjectStep, call, g_steal_pointer(&argv), cb_watch_take_record(watch));
}

void cb_project_step_free(CbProjectStep *step)
{
    g_ptr_array_unref(step->argv);
    cb_file_record_free(step->record);
    g_free(step);
}
