#include "cudabisect/options/paths.h"

#include "cudabisect/base/path.h"
#include "flags.h"

#include <string.h>

/* An options file can name itself, each time by a longer path. */
enum { MAX_OPTIONS_FILES = 1000 };

#define NO_PATH CB_N_PATH_KINDS

/* The flags of nvcc, gcc, clang and ld that take a value. The first that starts a word counts. */
static const struct {
    CbPathKind kind;
    gboolean shapes_source;
    const char *flags[10];
} valued[] = {
    { CB_PATH_INCLUDE_DIR,
      TRUE,
      { "-I", "-isystem", "-iquote", "-idirafter", "--include-directory-after",
        "--include-directory" } },
    { CB_PATH_HEADER, TRUE, { "-include", "--include", "-imacros" } },
    { NO_PATH, TRUE, { "-D", "-U" } },
    { CB_PATH_LIBRARY_DIR, FALSE, { "-L", "--library-path", "-rpath-link", "-rpath", "--rpath" } },
    { CB_PATH_FILE,
      FALSE,
      { "-T", "--script", "--version-script", "--dynamic-list", "-specs", "-fplugin=" } },
    { CB_PATH_OPTIONS_FILE, FALSE, { "-optf", "--options-file", "@" } },
    { NO_PATH, FALSE, { "-l", "--library", "-o", "-x", "-MT", "-MF", "-MQ", "-mllvm" } },
};

/* Variables that nvcc takes flags from. */
static const char *const flag_variables[] = {
    CB_PREPEND_VARIABLE, CB_APPEND_VARIABLE, "INCLUDES", "SYSTEM_INCLUDES", "LIBRARIES", NULL,
};

CbPaths *cb_paths_new(void)
{
    CbPaths *paths = g_new(CbPaths, 1);
    for (guint kind = 0; kind < CB_N_PATH_KINDS; kind++)
        paths->of[kind] = cb_words_new();
    return paths;
}

void cb_paths_free(CbPaths *paths)
{
    for (guint kind = 0; kind < CB_N_PATH_KINDS; kind++)
        g_ptr_array_unref(paths->of[kind]);
    g_free(paths);
}

static void add_command(CbPaths *paths, const char *command, const char *dir)
{
    g_auto(GStrv) words = NULL;
    if (g_shell_parse_argv(command, NULL, &words, NULL))
        cb_paths_add_words(paths, cb_words_of(words), dir);
}

/* Returns the path as it is listed, or NULL if it was there already. */
static const char *add(CbPaths *paths, CbPathKind kind, const char *typed, const char *dir)
{
    g_autofree char *path = kind == CB_PATH_HEADER ? g_strdup(typed) : cb_path_resolve(dir, typed);
    if (g_ptr_array_find_with_equal_func(paths->of[kind], path, g_str_equal, NULL))
        return NULL;
    g_ptr_array_add(paths->of[kind], path);
    return g_steal_pointer(&path);
}

/* The host compiler reads an @FILE much as a shell would; -optf has rules of its own. */
static void read_options_file(CbPaths *paths, const char *path, gboolean for_host, const char *dir)
{
    g_autofree char *text = NULL;
    if (paths->of[CB_PATH_OPTIONS_FILE]->len >= MAX_OPTIONS_FILES ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    if (for_host) {
        add_command(paths, text, dir);
    } else {
        g_autoptr(CbWords) words = cb_quoting_read_file(text);
        cb_paths_add_words(paths, cb_words_view(words), dir);
    }
}

/* Adds a word for the host compiler to `plain`, without any -Wl, or -Xlinker that passes it on. */
static void unwrap_host_word(const char *word, CbWords *plain)
{
    if (g_str_has_prefix(word, "-Wl,") || g_str_has_prefix(word, "-Wp,")) {
        g_auto(GStrv) items = g_strsplit(word, ",", -1);
        cb_words_add_all(plain, cb_words_of(items) + 1);
    } else if (!g_strv_contains(CB_WORDS("-Xlinker", "-Xpreprocessor", "-Xclang"), word)) {
        cb_words_add(plain, word);
    }
}

/* Adds the list that is the value of nvcc's `flag` to `plain`, as the tool gets it. */
static void unwrap_list(const CbFlag *flag, const char *list, CbWords *plain)
{
    const CbForwarder *forwarder = cb_flag_forwarder(flag);
    if (!forwarder && !(flag->traits & CB_TRAIT_LINK_INPUT))
        return;
    g_autoptr(CbWords) items = cb_words_new();
    cb_quoting_read(forwarder ? forwarder->quoting : &cb_quoting_path, list, items);
    CB_FOR_EACH (const char, item, items) {
        if (forwarder && forwarder->tool_flags)
            unwrap_host_word(item, plain);
        else
            g_ptr_array_add(plain, g_strconcat(flag->name, item, NULL));
    }
}

/* nvcc's arguments as the tools get them: "-Xlinker -L,lib" is "-L" and "lib". */
static char **unwrap(const char *const *words)
{
    CbWords *plain = g_ptr_array_new();
    for (; *words; words++) {
        const char *value;
        const CbFlag *flag = cb_flag_find(cb_nvcc_flags, *words, &value);
        if (!flag)
            unwrap_host_word(*words, plain);
        else if ((flag->syntax & CB_SYNTAX_VALUE) && (value || words[1]))
            unwrap_list(flag, value ? value : *++words, plain);
    }
    return cb_words_finish(plain);
}

CbHostArgument cb_host_argument(const char *const *words)
{
    for (gsize i = 0; i < G_N_ELEMENTS(valued); i++) {
        for (const char *const *flag = valued[i].flags; *flag; flag++) {
            gboolean apart = g_str_equal(*words, *flag) && words[1];
            if (g_str_has_prefix(*words, *flag))
                return (CbHostArgument){ 1 + apart, apart ? words[1] : *words + strlen(*flag),
                                         valued[i].kind, valued[i].shapes_source };
        }
    }
    /* -Xlinker and its like pass the next word on. */
    return (CbHostArgument){ 1 + (g_str_has_prefix(*words, "-X") && words[1]), .kind = NO_PATH };
}

/* -DCONFIG="config.h" is there for an #include CONFIG. */
static void add_macro(CbPaths *paths, const char *definition, const char *dir)
{
    const char *value = strchr(definition, '=');
    if (!value || !cb_word_matches(value, CB_WORDS("=[\"<]*.h[\">]", "=[\"<]*.hpp[\">]",
                                                   "=[\"<]*.cuh[\">]", "=[\"<]*.in[cl][\">]")))
        return;
    g_autofree char *name = g_strndup(value + strlen("=<"), strlen(value) - strlen("=<>"));
    add(paths, CB_PATH_HEADER, name, dir);
}

void cb_paths_add_words(CbPaths *paths, const char *const *words, const char *dir)
{
    g_auto(GStrv) plain = unwrap(words);
    for (const char *const *word = cb_words_of(plain); *word;) {
        CbHostArgument argument = cb_host_argument(word);
        if (argument.kind != NO_PATH) {
            const char *path =
                add(paths, argument.kind, argument.value + (*argument.value == '='), dir);
            if (path && argument.kind == CB_PATH_OPTIONS_FILE)
                read_options_file(paths, path, **word == '@', dir);
        } else if (g_str_has_prefix(*word, "-D")) {
            add_macro(paths, argument.value, dir);
        } else if (!argument.value &&
                   cb_word_matches(*word, CB_WORDS("*.o", "*.a", "*.so", "*.so.*", "*.ld"))) {
            add(paths, CB_PATH_FILE, *word, dir);
        }
        word += argument.n_words;
    }
}

static void add_list(CbPaths *paths, CbPathKind kind, const char *list, const char *dir)
{
    g_auto(GStrv) items = g_strsplit(list, ":", -1);
    for (char **item = items; *item; item++)
        add(paths, kind, *item, dir);
}

void cb_paths_add_options(CbPaths *paths, const CbOptions *options, const char *dir)
{
    CB_FOR_EACH (const CbOption, option, options) {
        if (option->kind == CB_OPTION_FILE)
            add(paths, option->traits & CB_TRAIT_LINK_INPUT ? CB_PATH_FILE : CB_PATH_SOURCE,
                option->value, dir);
        else if (option->kind == CB_OPTION_ENV && g_str_equal(option->name, "LD_PRELOAD"))
            add_list(paths, CB_PATH_FILE, option->value, dir);
        else if (option->kind == CB_OPTION_ENV && g_strv_contains(flag_variables, option->name))
            add_command(paths, option->value, dir);
    }
    /* All at once, since a tool's flag and its value can be two options. */
    g_autofree const char **words = cb_options_plain_words(options);
    cb_paths_add_words(paths, words, dir);
}
