#include "cudabisect/nvcc/command.h"

#include "cudabisect/base/path.h"

/* One word, or a flag and its value. */
typedef struct {
    char *words[3];
    CbOptions *options; /* none if it could not be read */
} Group;

/* The first row that the call has a flag of decides. */
static const struct {
    CbNvccMode mode;
    const char *names[7];
} modes[] = {
    { CB_MODE_QUERY, { "-V", "-h", "-code-ls", "-arch-ls" } },
    { CB_MODE_LISTING, { "-E", "-M", "-MM", "-dryrun", "-clean" } },
    { CB_MODE_OBJECT, { "-c" } },
    { CB_MODE_LINK, { "-dlink" } },
    { CB_MODE_CODE, { "-ptx", "-cubin", "-fatbin", "-cuda", "-optix-ir", "-ltoir" } },
    { CB_MODE_ARCHIVE, { "-lib" } },
};

static void group_free(void *data)
{
    Group *group = data;
    g_free(group->words[0]);
    g_free(group->words[1]);
    g_ptr_array_unref(group->options);
    g_free(group);
}

static Group *read_group(const char *const *words, const char *dir)
{
    Group *group = g_new0(Group, 1);
    group->words[0] = g_strdup(words[0]);
    group->options = cb_options_parse_command(cb_words_of(group->words), dir, NULL);
    if (!group->options && words[0][0] == '-' && words[1]) {
        group->words[1] = g_strdup(words[1]);
        group->options = cb_options_parse_command(cb_words_of(group->words), dir, NULL);
    }
    if (!group->options)
        group->options = cb_options_copy(NULL);
    return group;
}

static CbNvccMode mode_of(const CbNvccCommand *call)
{
    for (guint i = 0; i < G_N_ELEMENTS(modes); i++)
        for (const char *const *name = modes[i].names; *name; name++)
            if (cb_options_find(call->options, *name))
                return modes[i].mode;
    return CB_MODE_LINK;
}

static gboolean is_source(const CbNvccCommand *call, const CbOption *option)
{
    return option->kind == CB_OPTION_FILE &&
           (cb_path_is_source(option->value) || cb_options_find(call->options, "-x"));
}

CbNvccCommand *cb_nvcc_command_parse(const char *const *words, const char *dir)
{
    CbNvccCommand *call = g_new0(CbNvccCommand, 1);
    call->options = cb_options_copy(NULL);
    call->sources = cb_words_new();
    call->groups = g_ptr_array_new_with_free_func(group_free);
    while (*words) {
        Group *group = read_group(words, dir);
        g_ptr_array_add(call->groups, group);
        cb_options_append(call->options, group->options);
        words += g_strv_length(group->words);
    }
    call->mode = call->groups->len ? mode_of(call) : CB_MODE_QUERY;
    CB_FOR_EACH (const CbOption, option, call->options)
        if (is_source(call, option))
            cb_words_add(call->sources, option->value);
    return call;
}

void cb_nvcc_command_free(CbNvccCommand *call)
{
    g_ptr_array_unref(call->groups);
    g_ptr_array_unref(call->sources);
    g_ptr_array_unref(call->options);
    g_free(call);
}

CbOptions *cb_nvcc_command_tuning(const CbNvccCommand *call, const CbOptions *options)
{
    CbOptions *tuning =
        cb_options_without(call->options, CB_TRAIT_OUTPUT | CB_TRAIT_PATH | CB_TRAIT_LINK_INPUT);
    for (guint i = tuning->len; i-- > 0;)
        if (cb_options_displace(options, cb_options_at(tuning, i)))
            g_ptr_array_remove_index(tuning, i);
    return tuning;
}

const CbOption *cb_nvcc_command_obstacle(const CbNvccCommand *call, const CbOptions *options)
{
    g_autoptr(CbOptions) own = cb_nvcc_command_tuning(call, options);
    return cb_options_find_obstacle(options, own);
}

typedef struct {
    const CbNvccCommand *call;
    const CbOptions *options;
    const char *source;         /* the only one to compile, or NULL */
    const char *const *objects; /* those that are yet to replace sources, or NULL */
    CbWords *args;
} Rewriting;

gboolean cb_nvcc_command_joins_inputs(const CbNvccCommand *call)
{
    return call->mode == CB_MODE_LINK || call->mode == CB_MODE_ARCHIVE;
}

static gboolean stays(const Rewriting *rewriting, const CbOption *own)
{
    if (cb_options_displace(rewriting->options, own))
        return FALSE;
    if (rewriting->objects)
        return !is_source(rewriting->call, own) && !g_str_equal(own->name, "-x");
    if (!rewriting->source)
        return TRUE;
    if (own->kind == CB_OPTION_FILE)
        return g_str_equal(own->value, rewriting->source);
    return !cb_nvcc_command_joins_inputs(rewriting->call) ||
           !(own->traits & (CB_TRAIT_OUTPUT | CB_TRAIT_LINK_INPUT));
}

static void rewrite_group(Rewriting *rewriting, const Group *group)
{
    gboolean whole = TRUE;
    CB_FOR_EACH (const CbOption, option, group->options)
        whole = whole && stays(rewriting, option);
    if (whole) {
        cb_words_add_all(rewriting->args, cb_words_of(group->words));
        return;
    }
    CB_FOR_EACH (const CbOption, own, group->options) {
        if (stays(rewriting, own))
            cb_words_add_all(rewriting->args, own->words);
        else if (rewriting->objects && is_source(rewriting->call, own))
            cb_words_add(rewriting->args, *rewriting->objects++);
    }
}

static CbWords *rewrite(Rewriting rewriting)
{
    rewriting.args = cb_words_new();
    for (guint i = 0; i < rewriting.call->groups->len; i++)
        rewrite_group(&rewriting, rewriting.call->groups->pdata[i]);
    gboolean links = rewriting.call->mode == CB_MODE_LINK && !rewriting.source;
    g_autoptr(CbOptions) added =
        cb_options_without(rewriting.options, links ? 0 : CB_TRAIT_LINK_INPUT);
    cb_words_add_options(rewriting.args, added);
    return rewriting.args;
}

CbWords *cb_nvcc_command_rewrite(const CbNvccCommand *call, const CbOptions *options)
{
    return rewrite((Rewriting){ .call = call, .options = options });
}

CbWords *cb_nvcc_command_rewrite_source(const CbNvccCommand *call, const CbOptions *options,
                                        const char *source, const char *object)
{
    CbWords *args = rewrite((Rewriting){ .call = call, .options = options, .source = source });
    if (cb_nvcc_command_joins_inputs(call))
        cb_words_add_all(args, CB_WORDS("-c", "-o", object));
    return args;
}

CbWords *cb_nvcc_command_rewrite_link(const CbNvccCommand *call, const CbOptions *options,
                                      const char *const *objects)
{
    return rewrite((Rewriting){ .call = call, .options = options, .objects = objects });
}

gboolean cb_nvcc_command_split(const char *const *sources, const CbBuildPlan *plan,
                               const CbOptions *options, const char *prefix, CbSplitRunner runner)
{
    g_autoptr(CbWords) objects = cb_words_new();
    for (guint i = 0; sources[i]; i++) {
        cb_words_add_printf(objects, "%s%u.o", prefix, i);
        if (!runner.compile(runner.data, i, cb_plan_options_for(plan, sources[i], options),
                            objects->pdata[i]))
            return FALSE;
    }
    return !runner.link || runner.link(runner.data, cb_words_view(objects));
}
