/* Lists of options: which option replaces which, and the lists as words. */
#include "option.h"

#include <string.h>

static guint length_of(const CbOptions *options)
{
    return options ? options->len : 0;
}

static gboolean is_for_tool(const CbOption *option)
{
    return g_str_has_prefix(option->name, "-X");
}

/* Within one list, an option is dropped only if nvcc is sure to do the same without it. -Xtool
 * words may be the value of the word before, or add to an earlier one. nvcc puts them before its
 * own flags whatever their order, but passes on nothing for -O0. */
static gboolean makes_needless(const CbOption *later, const CbOption *earlier)
{
    if (cb_option_group(later) != CB_GROUP_NONE || cb_option_group(earlier) != CB_GROUP_NONE ||
        later->setting != earlier->setting)
        return FALSE;
    if (later->traits & CB_TRAIT_TARGET)
        return later == earlier ||
               (later->name == earlier->name && g_str_equal(later->name, "-arch"));
    return is_for_tool(later) == is_for_tool(earlier);
}

/* `later` is of a list that is layered over that of `earlier`. */
static gboolean replaces(const CbOption *later, const CbOption *earlier)
{
    if (later->removes == earlier)
        return TRUE;
    if (later->setting)
        return later->setting == earlier->setting;
    return later == earlier && cb_option_group(later) == CB_GROUP_TOOLS;
}

static gboolean any_of(const CbOptions *options, guint from,
                       gboolean (*overrides)(const CbOption *, const CbOption *),
                       const CbOption *earlier)
{
    for (guint i = from; i < length_of(options); i++) {
        if (overrides(cb_options_at(options, i), earlier))
            return TRUE;
    }
    return FALSE;
}

/* Whether `option` is an include path that is among the first `n` of `options`. */
static gboolean is_searched_already(const CbOption *option, CbOptions *options, guint n)
{
    guint index;
    return cb_option_group(option) == CB_GROUP_HEADERS &&
           g_ptr_array_find(options, option, &index) && index < n;
}

void cb_options_override(CbOptions *options, const CbOptions *over)
{
    guint kept = 0;
    CB_FOR_EACH (CbOption, option, options)
        if (!any_of(over, 0, replaces, option))
            options->pdata[kept++] = option;
    g_ptr_array_set_size(options, (int)kept);

    for (guint i = 0; i < length_of(over); i++) {
        const CbOption *option = cb_options_at(over, i);
        if (!any_of(over, i + 1, makes_needless, option) &&
            !is_searched_already(option, options, kept))
            g_ptr_array_add(options, (void *)option);
    }
}

CbOptions *cb_options_layer(const CbOptions *base, const CbOptions *over)
{
    CbOptions *layered = g_ptr_array_sized_new(length_of(base) + length_of(over));
    cb_options_override(layered, base);
    cb_options_override(layered, over);
    return layered;
}

static CbOptions *filter(const CbOptions *options, CbTrait traits, gboolean wanted)
{
    CbOptions *kept = g_ptr_array_sized_new(length_of(options));
    CB_FOR_EACH (const CbOption, option, options)
        if (((option->traits & traits) != 0) == wanted)
            g_ptr_array_add(kept, (void *)option);
    return kept;
}

CbOptions *cb_options_with(const CbOptions *options, CbTrait traits)
{
    return filter(options, traits, TRUE);
}

CbOptions *cb_options_without(const CbOptions *options, CbTrait traits)
{
    return filter(options, traits, FALSE);
}

CbOptions *cb_options_copy(const CbOptions *options)
{
    return cb_options_without(options, 0);
}

void cb_options_append(CbOptions *options, const CbOptions *more)
{
    CB_FOR_EACH (const CbOption, option, more)
        g_ptr_array_add(options, (void *)option);
}

gboolean cb_options_contain(const CbOptions *options, const CbOption *option)
{
    return options && g_ptr_array_find((GPtrArray *)options, option, NULL);
}

const char *cb_options_value_of(const CbOptions *options, CbOptionKind kind)
{
    for (guint i = length_of(options); i-- > 0;) {
        if (cb_options_at(options, i)->kind == kind)
            return cb_options_at(options, i)->value;
    }
    return NULL;
}

CbOptions *cb_options_absolute(const CbOptions *options, const char *dir)
{
    CbOptions *absolute = cb_options_copy(options);
    for (guint i = 0; i < absolute->len; i++)
        absolute->pdata[i] = (void *)cb_option_absolute(absolute->pdata[i], dir);
    return absolute;
}

static int compare_for_key(const void *at_a, const void *at_b)
{
    const CbOption *a = *(const CbOption *const *)at_a, *b = *(const CbOption *const *)at_b;
    CbGroup group = cb_option_group(a);
    if (group != cb_option_group(b))
        return group < cb_option_group(b) ? -1 : 1;
    return group == CB_GROUP_NONE ? strcmp(a->text, b->text) : 0;
}

char *cb_options_key(const CbOptions *options)
{
    g_autoptr(CbOptions) sorted = cb_options_copy(options);
    g_ptr_array_sort(sorted, compare_for_key); /* stable */
    g_autofree const char **texts = cb_options_texts(sorted);
    return g_strjoinv("\x1f", (char **)texts);
}

const char **cb_options_texts(const CbOptions *options)
{
    const char **texts = g_new0(const char *, length_of(options) + 1);
    for (guint i = 0; i < length_of(options); i++)
        texts[i] = cb_options_at(options, i)->text;
    return texts;
}

static const char **list_words(const CbOptions *options, gboolean plain)
{
    GPtrArray *list = g_ptr_array_new();
    CB_FOR_EACH (const CbOption, option, options)
        for (const char *const *word = plain ? option->plain_words : option->words; *word; word++)
            g_ptr_array_add(list, (void *)*word);
    return (const char **)cb_words_finish(list);
}

const char **cb_options_words(const CbOptions *options)
{
    return list_words(options, FALSE);
}

const char **cb_options_plain_words(const CbOptions *options)
{
    return list_words(options, TRUE);
}

const char **cb_options_env(const CbOptions *options)
{
    GPtrArray *list = g_ptr_array_new();
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_ENV)
            g_ptr_array_add(list, (void *)option->text);
    return (const char **)cb_words_finish(list);
}

void cb_words_add_options(CbWords *words, const CbOptions *options)
{
    CB_FOR_EACH (const CbOption, option, options)
        cb_words_add_all(words, option->words);
}

char *cb_options_join(const CbOptions *options)
{
    g_autofree const char **texts = cb_options_texts(options);
    return g_strjoinv(" ", (char **)texts);
}

/* The last option of that name, or NULL. */
const CbOption *cb_options_find(const CbOptions *options, const char *name)
{
    for (guint i = options->len; i-- > 0;)
        if (g_str_equal(cb_options_at(options, i)->name, name))
            return cb_options_at(options, i);
    return NULL;
}
