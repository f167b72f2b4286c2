#include "option.h"

#include "cudabisect/base/path.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_WORDS = 4 };

/* An option, and what it was made from. Its strings are interned. */
typedef struct {
    CbOption option;
    const char *words[MAX_WORDS + 1], *plain_words[MAX_WORDS + 1];
    const CbFlag *flag, *tool_flag;
    const char *tool_value;
} Record;

/* See CbOption.cost. The first pattern that matches the text of an option counts. */
static const struct {
    const char *pattern;
    guint cost;
} costs[] = {
    { "CUDA_LAUNCH_BLOCKING=*", 14 },
    { "CUDA_FORCE_*JIT=*", 48 },
    { "-lineinfo", 15 },
    { "-g", 15 },
    { "-D*", 20 },
    { "-U*", 20 },
    { "-fmad=*", 26 },
    { "-use_fast_math", 34 },
    { "-rdc=*", 36 },
    { "-dlto", 38 },
    { "-maxrregcount=*", 39 },
    { "-O3", 40 },
    { "-O2", 41 },
    { "-O1", 42 },
    { "-O0", 43 },
    { "-Xcompiler -O3", 40 },
    { "-Xcompiler -O2", 41 },
    { "-Xcompiler -O0", 43 },
    { "-Xcompiler -O*", 42 },
    { "-Xptxas -O3", 50 },
    { "-Xptxas -O2", 52 },
    { "-Xptxas -O1", 54 },
    { "-Xptxas -O0", 56 },
    { "-Xcicc -O3", 60 },
    { "-Xcicc -O2", 62 },
    { "-Xcicc -O1", 64 },
    { "-Xcicc -O0", 66 },
    { "-Ofc=*", 70 },
    { "-G", 80 },
};

static guint cost_of(const CbOption *option)
{
    if (option->removes)
        return option->removes->cost;
    for (gsize i = 0; i < G_N_ELEMENTS(costs); i++) {
        if (fnmatch(costs[i].pattern, option->text, 0) == 0)
            return costs[i].cost;
    }
    if (option->traits & CB_TRAIT_TARGET)
        return 46;
    if (option->traits & CB_TRAIT_NUMERIC)
        return 28;

    static const guint by_kind[] = {
        [CB_OPTION_ENV] = 10,        [CB_OPTION_FLAG] = 24,     [CB_OPTION_FILE] = 24,
        [CB_OPTION_BUILD_TYPE] = 44, [CB_OPTION_COMPILER] = 90, [CB_OPTION_PTXAS] = 85,
        [CB_OPTION_HOST_FLAGS] = 24, [CB_OPTION_CMAKE] = 44,
    };
    return by_kind[option->kind];
}

static const char *intern_take(char *text)
{
    const char *interned = cb_intern(text);
    g_free(text);
    return interned;
}

static const CbOption *intern(const Record *draft)
{
    static GMutex mutex;
    static GHashTable *records; /* by text */

    g_mutex_lock(&mutex);
    if (!records)
        records = g_hash_table_new(NULL, NULL);
    Record *record = g_hash_table_lookup(records, draft->option.text);
    if (!record) {
        record = g_new(Record, 1);
        *record = *draft;
        record->option.words = record->words;
        record->option.plain_words = record->plain_words;
        record->option.cost = cost_of(&record->option);
        g_hash_table_insert(records, (void *)record->option.text, record);
    }
    g_mutex_unlock(&mutex);
    return &record->option;
}

static gboolean is_macro(const CbFlag *flag)
{
    return g_str_equal(flag->name, "-D") || g_str_equal(flag->name, "-U");
}

static const char *setting_of(const CbFlag *flag, const char *value)
{
    if (flag->traits & CB_TRAIT_TARGET)
        return cb_intern("-arch");
    if (flag->syntax & CB_SYNTAX_ADDS)
        return NULL;
    if (!is_macro(flag))
        return cb_intern(flag->name);
    /* -DX, -DX=1, -DX(a)=a and -UX all set X, by whatever way they reach the preprocessor. */
    return intern_take(g_strdup_printf("-D%.*s", (int)strcspn(value, "=("), value));
}

/* Joined to -l, the libraries "ib" and "to" would be the flags -lib and -lto. */
static gboolean joins_into_another(const CbFlag *flag, const char *value)
{
    g_autofree char *word = g_strconcat(flag->name, value, NULL);
    const char *within;
    const CbFlag *read = cb_flag_find(cb_nvcc_flags, word, &within);
    return cb_flag_alias(word) || (read && !g_str_equal(read->name, flag->name));
}

/* Fills in one word, or two if the value stands apart. */
static void spell(const CbFlag *flag, const char *value, const char **words)
{
    words[0] = cb_intern(flag->name);
    if (!value)
        return;
    if (flag->syntax & CB_SYNTAX_APART) {
        words[1] = cb_intern(value);
        return;
    }
    /* nvcc would take the = of "-D=X" for its own. */
    gboolean joined =
        (flag->syntax & CB_SYNTAX_JOINED) && value[0] != '=' && !joins_into_another(flag, value);
    words[0] = intern_take(g_strconcat(flag->name, joined ? "" : "=", value, NULL));
}

static const char *write_list(const CbQuoting *quoting, const char *const *literals,
                              gboolean for_shell)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; literals[i]; i++) {
        if (i)
            g_string_append_c(list, ',');
        cb_quoting_write(quoting, literals[i], for_shell, list);
    }
    return cb_intern(list->str);
}

static Record draft_flag(const CbFlag *flag, const char *plain_value, const char *escaped_value)
{
    Record draft = {
        .option = { .kind = CB_OPTION_FLAG, .stage = flag->stage, .traits = flag->traits },
        .flag = flag,
    };
    spell(flag, plain_value, draft.plain_words);
    spell(flag, escaped_value, draft.words);
    draft.option.name = cb_intern(flag->name);
    draft.option.text = intern_take(g_strjoinv(" ", (char **)draft.plain_words));
    return draft;
}

/* nvcc garbles a quote in -I and -L, so such a path is passed by -Xcompiler and -Xnvlink. */
static void pass_to_tools(Record *draft)
{
    const char *literals[] = { draft->option.name, draft->option.value, NULL };
    draft->words[0] = cb_intern("-Xcompiler");
    draft->words[1] = write_list(&cb_quoting_host_tool, literals, TRUE);
    if (draft->option.traits & CB_TRAIT_LINK_INPUT) {
        draft->words[2] = cb_intern("-Xnvlink");
        draft->words[3] = write_list(&cb_quoting_device_tool, literals, TRUE);
    }
}

const CbOption *cb_option_of_flag(const CbFlag *flag, const char *value)
{
    const CbForwarder *forwarder = cb_flag_forwarder(flag);
    const char *plain = value, *escaped = value;
    if (forwarder) {
        plain = write_list(forwarder->quoting, CB_WORDS(value), FALSE);
        escaped = write_list(forwarder->quoting, CB_WORDS(value), TRUE);
    } else if (value && (flag->traits & CB_TRAIT_PATH)) {
        escaped = intern_take(cb_quoting_escape(value, CB_SHELL_SPECIAL_IN_QUOTES));
    }

    Record draft = draft_flag(flag, plain, escaped);
    draft.option.value = cb_intern(value);
    draft.option.setting = setting_of(flag, value ? value : "");
    if (forwarder && value && strpbrk(value, forwarder->quoting->refused))
        pass_to_tools(&draft);
    return intern(&draft);
}

static Record draft_tool(const CbFlag *flag, const char *const *literals)
{
    const CbQuoting *quoting = cb_flag_forwarder(flag)->quoting;
    const char *plain = write_list(quoting, literals, FALSE);
    Record draft = draft_flag(flag, plain, write_list(quoting, literals, TRUE));
    draft.option.value = plain;
    if (!(flag->syntax & CB_SYNTAX_ADDS))
        draft.option.setting =
            intern_take(g_strndup(draft.option.text, strcspn(draft.option.text, "=")));
    return draft;
}

const CbOption *cb_option_of_tool_words(const CbFlag *flag, const char *const *literals)
{
    Record draft = draft_tool(flag, literals);
    return intern(&draft);
}

/* nvcc gives the tool its own flag of this name after the -Xtool words, so that one would win. */
static gboolean shares_setting_with_nvcc(const CbFlag *tool_flag)
{
    return is_macro(tool_flag) || (tool_flag->traits & CB_TRAIT_HOST_LEVEL) ||
           (tool_flag->stage == CB_STAGE_PTXAS && g_str_equal(tool_flag->name, "-maxrregcount"));
}

const CbOption *cb_option_of_tool_flag(const CbFlag *flag, const CbFlag *tool_flag,
                                       const char *value)
{
    const char *literals[3] = { NULL };
    spell(tool_flag, value, literals);
    Record draft = draft_tool(flag, literals);
    draft.tool_flag = tool_flag;
    draft.tool_value = cb_intern(value);
    draft.option.stage = tool_flag->stage;
    draft.option.traits = tool_flag->traits;

    if (tool_flag->syntax & CB_SYNTAX_ADDS)
        draft.option.setting = NULL;
    else if (shares_setting_with_nvcc(tool_flag))
        draft.option.setting = setting_of(tool_flag, value ? value : "");
    else if (!(tool_flag->syntax & CB_SYNTAX_APART))
        draft.option.setting = intern_take(g_strconcat(flag->name, " ", tool_flag->name, NULL));
    return intern(&draft);
}

/* Whether `option` is -Xtool words that may belong with the words around them. */
static gboolean is_opaque(const CbOption *option)
{
    const Record *record = (const Record *)option;
    if (record->tool_flag)
        return (record->tool_flag->syntax & CB_SYNTAX_APART) != 0;
    const CbForwarder *forwarder = record->flag ? cb_flag_forwarder(record->flag) : NULL;
    return forwarder && forwarder->tool_flags;
}

CbGroup cb_option_group(const CbOption *option)
{
    if (option->setting)
        return is_opaque(option) ? CB_GROUP_TOOLS : CB_GROUP_NONE;
    if (option->kind == CB_OPTION_FILE || (option->traits & CB_TRAIT_LINK_INPUT))
        return CB_GROUP_LINK;
    return option->traits & CB_TRAIT_PATH ? CB_GROUP_HEADERS : CB_GROUP_TOOLS;
}

/* nvcc refuses an unknown flag, or pastes it unquoted into the host compiler's command. */
const CbOption *cb_option_of_unknown(const char *word)
{
    gsize length = strcspn(word, "=");
    Record draft = {
        .option = {
            .kind = CB_OPTION_FLAG,
            .text = cb_intern(word),
            .name = intern_take(g_strndup(word, length)),
            .value = word[length] ? cb_intern(word + length + 1) : NULL,
            .stage = CB_STAGE_HOST,
        },
        .words = { intern_take(cb_quoting_escape(word, CB_SHELL_SPECIAL)) },
        .plain_words = { cb_intern(word) },
    };
    if (g_str_has_prefix(word, "-Wl,")) {
        draft.option.stage = CB_STAGE_LINK;
        draft.option.traits = CB_TRAIT_LINK_INPUT;
    }
    /* A project gives such a flag as -ffast-math straight to its host compiler. */
    const char *value;
    const CbFlag *xcompiler = cb_flag_find(cb_nvcc_flags, "-Xcompiler", &value);
    const CbFlag *host_flag = cb_flag_find(cb_flag_forwarder(xcompiler)->tool_flags, word, &value);
    if (host_flag)
        draft.option.traits |= host_flag->traits & CB_TRAIT_NUMERIC;
    return intern(&draft);
}

const CbOption *cb_option_of_file(const char *path)
{
    gboolean is_linked =
        cb_word_matches(path, CB_WORDS("*.o", "*.obj", "*.a", "*.lib", "*.so", "*.so.*"));

    /* Without the ./ a name such as A=1.cu would read as an environment variable. */
    const char *prefix = path[strcspn(path, "/=")] == '=' ? "./" : "";
    const char *text = intern_take(g_strconcat(prefix, path, NULL));
    Record draft = {
        .option = {
            .kind = CB_OPTION_FILE,
            .text = text,
            .name = cb_intern(""),
            .value = text,
            .stage = is_linked ? CB_STAGE_LINK : CB_STAGE_PREPROCESSOR,
            .traits = CB_TRAIT_PATH | CB_TRAIT_PREREQUISITE | (is_linked ? CB_TRAIT_LINK_INPUT : 0),
        },
        .words = { intern_take(cb_quoting_escape(text, CB_SHELL_SPECIAL_IN_QUOTES)) },
        .plain_words = { text },
    };
    return intern(&draft);
}

static const CbOption *of_assignment(CbOptionKind kind, const char *name, const char *value,
                                     CbStage stage)
{
    gboolean is_tool = kind == CB_OPTION_COMPILER || kind == CB_OPTION_PTXAS;
    const char *setting = kind == CB_OPTION_COMPILER ? "nvcc" : name;
    if (kind == CB_OPTION_CMAKE) /* The colon tells it from a variable of the environment. */
        setting = intern_take(g_strndup(name, strcspn(name, ":") + 1));
    Record draft = {
        .option = {
            .kind = kind,
            .text = intern_take(g_strconcat(name, "=", value, NULL)),
            .name = cb_intern(name),
            .value = cb_intern(value),
            .setting = cb_intern(setting),
            .stage = stage,
            .traits = is_tool && !cb_is_version(value) ? CB_TRAIT_PATH : 0,
        },
    };
    return intern(&draft);
}

const CbOption *cb_option_of_env(const char *name, const char *value)
{
    CbStage stage = CB_STAGE_RUNTIME;
    if (cb_word_matches(name, CB_WORDS("NVCC_*", "PTXAS_FLAGS", "INCLUDES", "CPATH")))
        stage = CB_STAGE_PREPROCESSOR;
    else if (cb_word_matches(name, CB_WORDS("CUDA_*JIT*", "CUDA_CACHE_*")))
        stage = CB_STAGE_JIT;
    return of_assignment(CB_OPTION_ENV, name, value, stage);
}

const CbOption *cb_option_of_compiler(const char *nvcc)
{
    return of_assignment(CB_OPTION_COMPILER, "nvcc", nvcc, CB_STAGE_PREPROCESSOR);
}

const CbOption *cb_option_of_cuda(const char *version)
{
    return of_assignment(CB_OPTION_COMPILER, "cuda", version, CB_STAGE_PREPROCESSOR);
}

const CbOption *cb_option_of_ptxas(const char *version_or_path)
{
    return of_assignment(CB_OPTION_PTXAS, "ptxas", version_or_path, CB_STAGE_PTXAS);
}

gboolean cb_is_version(const char *text)
{
    return g_regex_match_simple("^\\d+(?:\\.\\d+){0,2}\\z", text, G_REGEX_RAW, 0);
}

gboolean cb_option_swaps_toolkit(const CbOption *option)
{
    return option->kind == CB_OPTION_PTXAS ||
           (option->kind == CB_OPTION_COMPILER && g_str_equal(option->name, "cuda"));
}

const CbOption *cb_option_of_cmake(const char *name, const char *value)
{
    if (g_str_has_prefix(name, "CMAKE_BUILD_TYPE:"))
        return of_assignment(CB_OPTION_BUILD_TYPE, CB_BUILD_TYPE_NAME, value, CB_STAGE_HOST);
    return of_assignment(CB_OPTION_CMAKE, name, value, CB_STAGE_PREPROCESSOR);
}

/* A macro could give the two kinds of code different layouts, and the list of targets is in the
 * names of Thrust's kernels. The control's macro is one that no source tests. */
gboolean cb_option_changes_only_kernels(const CbOption *option)
{
    const CbOption *flag = option->removes ? option->removes : option;
    if (flag->kind != CB_OPTION_FLAG)
        return flag->kind == CB_OPTION_PTXAS;
    return cb_word_matches(flag->text, CB_WORDS("*-DCUDABISECT_*", "-D__CUDACC_DEBUG__")) ||
           ((flag->stage == CB_STAGE_CICC || flag->stage == CB_STAGE_PTXAS) &&
            !(flag->traits & (CB_TRAIT_TARGET | CB_TRAIT_OUTPUT)) &&
            !cb_word_matches(flag->name, CB_WORDS("-rdc", "-dlto", "-gen-opt-lto", "-ewp")));
}

gboolean cb_option_is_for_cmake(const CbOption *option)
{
    return option->kind == CB_OPTION_BUILD_TYPE || option->kind == CB_OPTION_CMAKE;
}

const CbOption *cb_option_of_host_flags(void)
{
    return of_assignment(CB_OPTION_HOST_FLAGS, "host_flags", "true", CB_STAGE_HOST);
}

/* Each is a setting by itself, so that one removal never replaces another. */
const CbOption *cb_option_of_removal(const CbOption *flag)
{
    const char *text = intern_take(g_strconcat(CB_REMOVAL_NAME "=", flag->text, NULL));
    Record draft = {
        .option = {
            .kind = CB_OPTION_REMOVAL,
            .text = text,
            .name = cb_intern(CB_REMOVAL_NAME),
            .value = flag->text,
            .setting = text,
            .stage = flag->stage,
            .removes = flag,
        },
    };
    return intern(&draft);
}

/* A name that is looked up, on the PATH or among the include folders, stays as it is. */
static const char *absolute_path(const char *flag_name, const char *path, const char *dir)
{
    const char *absolute = intern_take(cb_path_resolve(dir, path));
    if (g_strv_contains(CB_WORDS("nvcc", "ptxas", "-ccbin", "-arbin"), flag_name))
        return strchr(path, '/') ? absolute : path;
    if (g_str_equal(flag_name, "-include"))
        return g_file_test(absolute, G_FILE_TEST_EXISTS) ? absolute : path;
    return absolute;
}

/* Any word for the linker that names an existing file is taken for a path. */
static const CbOption *absolute_linker_words(const Record *record, const char *dir)
{
    g_autoptr(CbWords) literals = cb_words_new();
    cb_quoting_read(cb_flag_forwarder(record->flag)->quoting, record->option.value, literals);
    g_autoptr(CbWords) absolute = cb_words_new();
    CB_FOR_EACH (const char, literal, literals) {
        g_autofree char *path = cb_path_resolve(dir, literal);
        cb_words_add(absolute, g_file_test(path, G_FILE_TEST_EXISTS) ? path : literal);
    }
    return cb_option_of_tool_words(record->flag, cb_words_view(absolute));
}

const CbOption *cb_option_absolute(const CbOption *option, const char *dir)
{
    const Record *record = (const Record *)option;
    if (record->flag && g_str_equal(record->flag->name, "-Xlinker"))
        return absolute_linker_words(record, dir);

    const char *path = record->tool_flag ? record->tool_value : option->value;
    if (!(option->traits & CB_TRAIT_PATH) || !path)
        return option;
    if (record->flag && record->tool_flag)
        return cb_option_of_tool_flag(record->flag, record->tool_flag,
                                      absolute_path(record->tool_flag->name, path, dir));

    path = absolute_path(option->name, path, dir);
    if (record->flag)
        return cb_option_of_flag(record->flag, path);
    if (option->kind == CB_OPTION_PTXAS)
        return cb_option_of_ptxas(path);
    return option->kind == CB_OPTION_FILE ? cb_option_of_file(path) : cb_option_of_compiler(path);
}
