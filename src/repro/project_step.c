#include "project_step.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/path.h"

#include <string.h>

typedef enum {
    ROLE_NONE,
    ROLE_DROPPED,
    ROLE_RESPONSE_FILE,
    ROLE_INCLUDE_DIR,
    ROLE_SYSTEM_DIR,
    ROLE_HEADER,
    ROLE_LIBRARY_DIR,
    ROLE_LIBRARY,
    ROLE_OUTPUT,
    ROLE_OUTPUT_DIR,
} Role;

/* The flags of nvcc, gcc and clang whose value is, or leads to, a file. */
static const struct {
    const char *name;
    Role role;
    gboolean joins; /* its value may follow with nothing between */
} path_flags[] = {
    { "-MF", ROLE_DROPPED, TRUE },
    { "-MT", ROLE_DROPPED, TRUE },
    { "-MQ", ROLE_DROPPED, TRUE },
    { "--dependency-output", ROLE_DROPPED, FALSE },
    { "@", ROLE_RESPONSE_FILE, TRUE },
    { "-optf", ROLE_RESPONSE_FILE, FALSE },
    { "--options-file", ROLE_RESPONSE_FILE, FALSE },
    { "-I", ROLE_INCLUDE_DIR, TRUE },
    { "--include-path", ROLE_INCLUDE_DIR, FALSE },
    { "-iquote", ROLE_INCLUDE_DIR, TRUE },
    { "-isystem", ROLE_SYSTEM_DIR, TRUE },
    { "--system-include", ROLE_SYSTEM_DIR, FALSE },
    { "-include", ROLE_HEADER, FALSE },
    { "--pre-include", ROLE_HEADER, FALSE },
    { "-L", ROLE_LIBRARY_DIR, TRUE },
    { "--library-path", ROLE_LIBRARY_DIR, FALSE },
    { "-l", ROLE_LIBRARY, TRUE },
    { "--library", ROLE_LIBRARY, FALSE },
    { "-o", ROLE_OUTPUT, FALSE },
    { "--output-file", ROLE_OUTPUT, FALSE },
    { "-odir", ROLE_OUTPUT_DIR, FALSE },
    { "--output-directory", ROLE_OUTPUT_DIR, FALSE },
};

/* These only list dependencies for the build system. */
static const char *const dependency_flags[] = {
    "-MD", "-MMD", "-MP", "--generate-*dependencies-with-compile", "-Wl,--dependency-file*", NULL,
};

typedef struct {
    const CbProjectFiles *files;
    const CbCallRecord *record;
    CbProjectStep *step;
    CbWords *library_dirs, *libraries;
    char *output_dir; /* where the compiler puts the outputs that it names by itself */
} Reader;

char **cb_library_members(const char *path)
{
    CbCommand command = { .argv = CB_WORDS("ar", "t", path) };
    g_autoptr(CbProcessResult) result =
        g_str_has_suffix(path, ".a") ? cb_process_run(&command, NULL) : NULL;
    return cb_words_extract("^(.+)$", result ? result->out->str : "", -1);
}

/* A thin archive, as Meson makes, holds only the paths of its members. */
static gboolean is_thin_archive(const char *path)
{
    static const char magic[] = "!<thin>";
    g_autoptr(GBytes) bytes = g_str_has_suffix(path, ".a") ? cb_bytes_read(path, NULL) : NULL;
    return bytes && g_bytes_get_size(bytes) > strlen(magic) &&
           memcmp(g_bytes_get_data(bytes, NULL), magic, strlen(magic)) == 0;
}

static void add_place(Reader *reader, const char *flag, const char *path)
{
    cb_words_add_all(reader->step->argv, CB_WORDS(flag));
    g_ptr_array_add(reader->step->argv, cb_project_files_place(reader->files, path));
}

static gboolean is_users_file(const Reader *reader, const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           cb_project_files_is_users(reader->files, path);
}

/* Adds `word`, which follows `before`, to `words`; by its place if it names a file of the user's.
 */
static void add_word(Reader *reader, const char *before, const char *word, CbWords *words)
{
    CbProjectStep *step = reader->step;
    g_autofree char *path = cb_path_real(reader->record->dir, word);
    gboolean only_a_name =
        cb_word_matches(before, CB_WORDS("-ccbin", "--compiler-bindir", "*-soname", "-h", "*-Map"));
    if (*word == '-' || only_a_name || !is_users_file(reader, path)) {
        g_ptr_array_add(words, cb_project_files_relocate(reader->files, word, "."));
    } else if (is_thin_archive(path)) {
        g_auto(GStrv) members = cb_library_members(path);
        for (char **member = members; *member; member++)
            add_word(reader, word, *member, words);
    } else {
        cb_words_add(cb_path_is_source(path) ? step->sources : step->inputs, path);
        g_ptr_array_add(words, cb_project_files_place(reader->files, path));
    }
}

/* A list for the linker, as in "-Wl,--whole-archive,libx.a", may name files too. */
static void read_word(Reader *reader, const char *word)
{
    CbWords *argv = reader->step->argv;
    g_autofree char *prefix = cb_word_extract("\\A(-Wl,|-Xlinker=|--linker-options=)", word);
    if (!prefix) {
        add_word(reader, argv->pdata[argv->len - 1], word, argv);
        return;
    }
    g_auto(GStrv) items = g_strsplit(word + strlen(prefix), ",", -1);
    g_autoptr(CbWords) moved = cb_words_new();
    for (guint i = 0; items[i]; i++)
        add_word(reader, i ? items[i - 1] : argv->pdata[argv->len - 1], items[i], moved);
    g_autofree char *list = g_strjoinv(",", (char **)cb_words_view(moved));
    cb_words_add_printf(argv, "%s%s", prefix, list);
}

static void read_words(Reader *reader, const char *const *words);

static gboolean read_response_file(Reader *reader, const char *path)
{
    g_autofree char *text = NULL;
    g_auto(GStrv) words = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return FALSE;
    if (g_shell_parse_argv(text, NULL, &words, NULL))
        read_words(reader, cb_words_of(words));
    return TRUE;
}

/* Returns FALSE if the flag is to stay as it was written. */
static gboolean read_path_flag(Reader *reader, Role role, const char *flag, const char *value)
{
    CbProjectStep *step = reader->step;
    g_autofree char *path = cb_path_real(reader->record->dir, value);
    gboolean inside = cb_project_files_is_inside(reader->files, path);
    gboolean users = cb_project_files_is_users(reader->files, path);
    switch (role) {
    case ROLE_RESPONSE_FILE:
        return read_response_file(reader, path);
    case ROLE_INCLUDE_DIR:
    case ROLE_SYSTEM_DIR:
        if (role == ROLE_INCLUDE_DIR ? users : inside)
            cb_words_add(step->include_dirs, path);
        return inside;
    case ROLE_HEADER:
        if (!is_users_file(reader, path))
            return FALSE;
        cb_words_add(step->headers, path);
        break;
    case ROLE_LIBRARY_DIR:
        if (!inside)
            return FALSE;
        cb_words_add(reader->library_dirs, path);
        break;
    case ROLE_LIBRARY:
        cb_words_add(reader->libraries, value);
        return FALSE;
    case ROLE_OUTPUT:
        cb_words_add(step->outputs, path);
        break;
    case ROLE_OUTPUT_DIR:
        g_free(reader->output_dir);
        reader->output_dir = g_steal_pointer(&path);
        return TRUE;
    default:
        return TRUE;
    }
    add_place(reader, flag, path);
    return TRUE;
}

/* Reads the first of `words`, with its value if it takes one. Returns how many it has read. */
static guint read_argument(Reader *reader, const char *const *words)
{
    for (guint i = 0; i < G_N_ELEMENTS(path_flags); i++) {
        const char *name = path_flags[i].name;
        const char *rest = g_str_has_prefix(*words, name) ? *words + strlen(name) : NULL;
        if (!rest || (*rest ? *rest != '=' && !path_flags[i].joins : !words[1]))
            continue;
        const char *value = *rest ? rest + (*rest == '=') : words[1];
        if (!read_path_flag(reader, path_flags[i].role, name, value))
            cb_words_add_all(reader->step->argv, CB_WORDS(*words, *rest ? NULL : value));
        return *rest ? 1 : 2;
    }
    if (!cb_word_matches(*words, dependency_flags))
        read_word(reader, *words);
    return 1;
}

static void read_words(Reader *reader, const char *const *words)
{
    while (*words)
        words += read_argument(reader, words);
}

static void find_libraries(const Reader *reader)
{
    static const char *const suffixes[] = { ".so", ".a" };
    CB_FOR_EACH (const char, library, reader->libraries) {
        CB_FOR_EACH (const char, folder, reader->library_dirs) {
            for (guint i = 0; i < G_N_ELEMENTS(suffixes); i++) {
                g_autofree char *name = g_strconcat("lib", library, suffixes[i], NULL);
                if (cb_path_exists(folder, name))
                    g_ptr_array_add(reader->step->inputs, cb_path_real(folder, name));
            }
        }
    }
}

/* With no -o, a link makes a.out, and any other call a file for each source. */
static void name_outputs(Reader *reader)
{
    static const struct {
        const char *flags[7], *suffix;
    } modes[] = {
        { { "-c", "--compile", "-dc", "--device-c", "-dw", "--device-w" }, "o" },
        { { "-ptx", "--ptx" }, "ptx" },
        { { "-cubin", "--cubin" }, "cubin" },
        { { "-fatbin", "--fatbin" }, "fatbin" },
    };
    CbProjectStep *step = reader->step;
    for (guint i = 0; i < G_N_ELEMENTS(modes) && !step->outputs->len; i++) {
        if (!cb_words_find(cb_words_view(step->argv), modes[i].flags))
            continue;
        CB_FOR_EACH (const char, source, step->sources) {
            g_autofree char *stem = cb_path_stem(source);
            cb_words_add_printf(step->outputs, "%s/%s.%s", reader->output_dir, stem,
                                modes[i].suffix);
        }
    }
    if (!step->outputs->len)
        cb_words_add_printf(step->outputs, "%s/a.out", reader->output_dir);
    if (step->outputs->len == 1)
        add_place(reader, "-o", step->outputs->pdata[0]);
    else if (*reader->record->nvcc)
        add_place(reader, "-odir", reader->output_dir);
}

CbProjectStep *cb_project_step_new(const CbProjectFiles *files, const CbCallRecord *record)
{
    CbProjectStep *step = g_new(CbProjectStep, 1);
    *step = (CbProjectStep){ cb_words_new(), cb_words_new(), cb_words_new(),
                             cb_words_new(), cb_words_new(), cb_words_new() };
    g_autoptr(CbWords) library_dirs = cb_words_new();
    g_autoptr(CbWords) libraries = cb_words_new();
    Reader reader = { files, record, step, library_dirs, libraries, g_strdup(record->dir) };
    cb_words_add(step->argv, *record->nvcc ? "nvcc" : record->argv[0]);
    read_words(&reader, cb_words_of(record->argv) + 1);
    find_libraries(&reader);
    if (!step->outputs->len)
        name_outputs(&reader);
    g_free(reader.output_dir);
    return step;
}

void cb_project_step_free(CbProjectStep *step)
{
    g_ptr_array_unref(step->argv);
    g_ptr_array_unref(step->sources);
    g_ptr_array_unref(step->headers);
    g_ptr_array_unref(step->inputs);
    g_ptr_array_unref(step->outputs);
    g_ptr_array_unref(step->include_dirs);
    g_free(step);
}
