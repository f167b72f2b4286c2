#include "cudabisect/options/paths.h"

#include "cudabisect/base/path.h"
#include "cudabisect/options/variables.h"
#include "flags.h"

#include <string.h>

/* An options file can name itself, each time by a longer path. */
enum { MAX_OPTIONS_FILES = 1000 };

/* The flags of nvcc, gcc, clang and ld that take a path, of which the first that starts a word
 * counts; and the variables that hold paths with colons between. */
static const struct {
    CbPathKind kind;
    const char *flags[7], *variables[4];
} path_names[] = {
    { CB_PATH_INCLUDE_DIR,
      { "-I", "-isystem", "-iquote", "-idirafter", "--include-directory-after",
        "--include-directory" },
      { "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH" } },
    { CB_PATH_HEADER, { "-include", "--include", "-imacros" }, { NULL } },
    { CB_PATH_LIBRARY_DIR,
      { "-L", "--library-path", "-rpath-link", "-rpath", "--rpath" },
      { "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH" } },
    { CB_PATH_LIBRARY, { "-l", "--library" }, { NULL } },
    { CB_PATH_FILE,
      { "-T", "--script", "--version-script", "--dynamic-list", "-specs", "-fplugin=" },
      { NULL } },
    { CB_PATH_OPTIONS_FILE, { "-optf", "--options-file", "@" }, { NULL } },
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
    gboolean is_name = kind == CB_PATH_HEADER || kind == CB_PATH_LIBRARY;
    g_autofree char *path = is_name ? g_strdup(typed) : cb_path_resolve(dir, typed);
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

/* What follows the path flag that starts `word`, or NULL if none does. */
static const char *skip_path_flag(const char *word, CbPathKind *kind)
{
    for (gsize i = 0; i < G_N_ELEMENTS(path_names); i++) {
        *kind = path_names[i].kind;
        for (const char *const *flag = path_names[i].flags; *flag; flag++)
            if (g_str_has_prefix(word, *flag))
                return word + strlen(*flag);
    }
    return NULL;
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
    for (char **word = plain; *word; word++) {
        CbPathKind kind;
        const char *value = skip_path_flag(*word, &kind);
        if (value) {
            gboolean for_host = **word == '@';
            if (!*value && word[1])
                value = *++word;
            const char *path = add(paths, kind, *value == '=' ? value + 1 : value, dir);
            if (path && kind == CB_PATH_OPTIONS_FILE)
                read_options_file(paths, path, for_host, dir);
        } else if (g_str_has_prefix(*word, "-D")) {
            add_macro(paths, *word, dir);
        } else if (cb_word_matches(*word, CB_WORDS("*.o", "*.a", "*.so", "*.so.*", "*.ld"))) {
            add(paths, CB_PATH_FILE, *word, dir);
        }
    }
}

/* An empty item stands for the current folder. */
static void add_list(CbPaths *paths, CbPathKind kind, const char *list, const char *dir)
{
    g_auto(GStrv) items = g_strsplit(list, ":", -1);
    for (char **item = items; *item; item++)
        add(paths, kind, *item, dir);
}

static void add_variable(CbPaths *paths, const char *name, const char *value, const char *dir)
{
    if (g_strv_contains(flag_variables, name))
        add_command(paths, value, dir);
    for (gsize i = 0; i < G_N_ELEMENTS(path_names); i++)
        if (g_strv_contains(path_names[i].variables, name))
            add_list(paths, path_names[i].kind, value, dir);
}

void cb_paths_add_options(CbPaths *paths, const CbOptions *options, const char *dir)
{
    CB_FOR_EACH (const CbOption, option, options) {
        if (option->kind == CB_OPTION_FILE)
            add(paths, option->traits & CB_TRAIT_LINK_INPUT ? CB_PATH_FILE : CB_PATH_SOURCE,
                option->value, dir);
        else if (option->kind == CB_OPTION_ENV && g_str_equal(option->name, "LD_PRELOAD"))
            add_list(paths, CB_PATH_FILE, option->value, dir);
        else if (option->kind == CB_OPTION_ENV)
            add_variable(paths, option->name, option->value, dir);
    }
    /* All at once, since a tool's flag and its value can be two options. */
    g_autofree const char **words = cb_options_plain_words(options);
    cb_paths_add_words(paths, words, dir);
}

void cb_paths_add_inherited(CbPaths *paths, const char *dir)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_getenv(*name))
            add_variable(paths, *name, g_getenv(*name), dir);
}
