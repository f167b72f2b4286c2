#include "cudabisect/nvcc/dryrun.h"

#include "cudabisect/base/error.h"

#include <string.h>

#define LINE_MARK "#$ "
#define TEMPORARY_MARK "tmpxft_"
#define DEPFILE_MARK "-- Filter Dependencies -- > "
#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum { MAX_TEXT_BYTES = 64 << 20 };

typedef struct {
    char *name;
    const CbNvccStage *maker; /* the first stage to give its path; NULL until then */
    GPtrArray *includes;      /* Intermediate: those that its maker knew by name alone */
} Intermediate;

typedef struct {
    CbDryrun *dryrun;
    GHashTable
        *files; /* nvcc's name, such as "tmpxft_0000321b_00000000-6_x.ptx", to Intermediate */
    GHashTable *names;            /* those that are taken */
    GPtrArray *by_path, *by_name; /* Intermediate: what the current line mentions */
} Parser;

static void intermediate_free(void *data)
{
    Intermediate *file = data;
    g_free(file->name);
    g_ptr_array_unref(file->includes);
    g_free(file);
}

static void stage_free(void *data)
{
    CbNvccStage *stage = data;
    g_strfreev(stage->argv);
    g_ptr_array_unref(stage->inputs);
    g_ptr_array_unref(stage->outputs);
    g_free(stage->product);
    g_free(stage);
}

CbDryrun *cb_dryrun_new(void)
{
    return CB_NEW(CbDryrun, .stages = g_ptr_array_new_with_free_func(stage_free),
                  .env = g_new0(char *, 1), .warnings = g_strdup(""));
}

void cb_dryrun_free(CbDryrun *dryrun)
{
    if (!dryrun)
        return;
    g_ptr_array_unref(dryrun->stages);
    g_strfreev(dryrun->env);
    g_free(dryrun->warnings);
    g_free(dryrun->text);
    g_free(dryrun->depfile);
    g_strfreev(dryrun->scan_flags);
    g_free(dryrun);
}

/* Whether a shell would do no more with `line` than split it and remove its quotes. */
static gboolean is_literal(const char *line)
{
    char quote = 0;
    for (const char *c = line; *c; c++) {
        if (*c == '\\' && quote != '\'' && c[1])
            c++;
        else if (quote ? *c == quote : *c == '"' || *c == '\'')
            quote = (char)(quote ? 0 : *c);
        else if (quote != '\'' && strchr(quote ? "$`" : "$`;&|<>()*?[{~#", *c))
            return FALSE;
    }
    return TRUE;
}

/* The file that nvcc calls `temporary`, or NULL if that is no name of the known form. */
static Intermediate *find_file(Parser *parser, const char *temporary)
{
    Intermediate *file = g_hash_table_lookup(parser->files, temporary);
    if (file)
        return file;
    const char *dash = strchr(temporary, '-');
    const char *bar = dash ? dash + 1 + strspn(dash + 1, G_CSET_DIGITS) : NULL;
    if (!bar || *bar != '_' || strchr(temporary, '/') || !strchr(bar, '.') ||
        g_str_equal(bar, "_.") || g_str_equal(bar, "_.."))
        return NULL;

    /* a/x.cu and b/x.cu must not share their files, as they would under --keep. */
    file = g_new0(Intermediate, 1);
    file->name = g_strdup(bar + 1);
    for (guint n = 2; g_hash_table_contains(parser->names, file->name); n++) {
        g_free(file->name);
        file->name = g_strdup_printf("%u%s", n, bar);
    }
    file->includes = g_ptr_array_new();
    g_hash_table_add(parser->names, file->name);
    g_hash_table_insert(parser->files, g_strdup(temporary), file);
    return file;
}

/* Gives the file in `*word`, if there is one, its name under --keep, and notes the mention. The
 * name ends the word, but for the closing quote of a macro's value. */
static gboolean rename_intermediate(Parser *parser, char **word)
{
    const char *start = strstr(*word, TEMPORARY_MARK);
    if (!start)
        return TRUE;
    gsize length = strcspn(start, "\"");
    g_autofree char *before = g_strndup(*word, (gsize)(start - *word));
    g_autofree char *temporary = g_strndup(start, length);
    Intermediate *file = find_file(parser, temporary);
    gboolean by_path = g_str_has_suffix(before, CB_STAGE_DIR);
    if (!file || (!by_path && *before))
        return FALSE;

    g_ptr_array_add(by_path ? parser->by_path : parser->by_name, file);
    char *renamed = g_strconcat(before, file->name, start + length, NULL);
    g_free(*word);
    *word = renamed;
    return TRUE;
}

static gboolean classify(const char *const *argv, CbNvccStageKind *kind)
{
    static const char *const tools[] = { [CB_NVCC_CUDAFE] = "cudafe++",
                                         [CB_NVCC_CICC] = "cicc",
                                         [CB_NVCC_PTXAS] = "ptxas",
                                         [CB_NVCC_FATBINARY] = "fatbinary",
                                         [CB_NVCC_NVLINK] = "nvlink" };
    g_autofree char *tool = g_path_get_basename(argv[0]);
    if (g_str_has_prefix(tool, "ptxas-")) /* Triton has a ptxas-blackwell. */
        tool[strlen("ptxas")] = '\0';
    for (*kind = 0; *kind < G_N_ELEMENTS(tools); ++*kind)
        if (g_strcmp0(tool, tools[*kind]) == 0)
            return TRUE;
    /* A host compiler can have any name. */
    if (g_strv_contains(argv, "-E"))
        *kind = CB_NVCC_PREPROCESS;
    else if (g_strv_contains(argv, "-c"))
        *kind = CB_NVCC_COMPILE;
    else if (g_strv_contains(argv, "-Wl,--start-group"))
        *kind = CB_NVCC_LINK;
    else
        return FALSE;
    return cb_words_value(argv, "-o") != NULL;
}

/* FALSE unless an earlier stage has made the file, and all that it includes. */
static gboolean add_input(CbNvccStage *stage, const Intermediate *file)
{
    if (!file->maker || file->maker == stage)
        return FALSE;
    if (!cb_words_add_once(stage->inputs, file->name) || stage->kind != CB_NVCC_COMPILE)
        return TRUE;
    CB_FOR_EACH (const Intermediate, included, file->includes)
        if (!add_input(stage, included))
            return FALSE;
    return TRUE;
}

/* The first stage to give a file's path writes it, and later ones read it. A stage that is given a
 * bare name writes an #include of it. No position is relied on: they move between toolkits. */
static gboolean connect_files(const Parser *parser, CbNvccStage *stage)
{
    CB_FOR_EACH (Intermediate, file, parser->by_path) {
        if (!file->maker) {
            file->maker = stage;
            for (guint j = 0; j < parser->by_name->len; j++)
                g_ptr_array_add(file->includes, parser->by_name->pdata[j]);
        }
        if (file->maker != stage && !add_input(stage, file))
            return FALSE;
        /* With several targets, each nvlink writes the same registration file. */
        if (file->maker == stage ||
            (stage->kind == CB_NVCC_NVLINK && file->maker->kind == CB_NVCC_NVLINK))
            cb_words_add_once(stage->outputs, file->name);
    }
    return TRUE;
}

static char **split_command(const Parser *parser, const char *line)
{
    static const char cicc_start[] = "\"$CICC_PATH/";
    const char *cicc_path = g_environ_getenv(parser->dryrun->env, "CICC_PATH");
    g_autofree char *expanded = NULL;
    if (cicc_path && g_str_has_prefix(line, cicc_start)) {
        g_autofree char *quoted = g_shell_quote(cicc_path);
        line = expanded = g_strconcat(quoted, "\"/", line + strlen(cicc_start), NULL);
    }
    char **argv = NULL;
    return is_literal(line) && g_shell_parse_argv(line, NULL, &argv, NULL) ? argv : NULL;
}

static gboolean parse_command(Parser *parser, const char *line)
{
    g_auto(GStrv) argv = split_command(parser, line);
    CbNvccStageKind kind;
    if (!argv || !classify(cb_words_of(argv), &kind))
        return FALSE;
    g_ptr_array_set_size(parser->by_path, 0);
    g_ptr_array_set_size(parser->by_name, 0);
    for (char **word = argv + 1; *word; word++)
        if (!rename_intermediate(parser, word))
            return FALSE;

    CbNvccStage *stage = g_new0(CbNvccStage, 1);
    stage->kind = kind;
    stage->inputs = cb_words_new();
    stage->outputs = cb_words_new();
    const char *output = cb_words_value(cb_words_of(argv), "-o");
    if (output && !g_str_has_prefix(output, CB_STAGE_DIR))
        stage->product = g_strdup(output);
    stage->argv = g_steal_pointer(&argv);
    g_ptr_array_add(parser->dryrun->stages, stage);
    return connect_files(parser, stage);
}

static gboolean parse_line(Parser *parser, const char *line)
{
    CbDryrun *dryrun = parser->dryrun;
    if (!g_str_has_prefix(line, LINE_MARK)) {
        g_autofree char *earlier = dryrun->warnings;
        dryrun->warnings = g_strconcat(earlier, line, *line ? "\n" : "", NULL);
        /* Anything else is the rest of a line that had a line break in it. */
        return !*line || g_str_has_prefix(line, "nvcc warning");
    }
    line += strlen(LINE_MARK);

    gsize name_length = strspn(line, NAME_LETTERS);
    if (name_length > 0 && line[name_length] == '=') {
        g_autofree char *name = g_strndup(line, name_length);
        dryrun->env = g_environ_setenv(dryrun->env, name, line + name_length + 1, TRUE);
        return dryrun->stages->len == 0;
    }
    if (g_str_has_prefix(line, DEPFILE_MARK)) {
        if (dryrun->depfile)
            return FALSE;
        dryrun->depfile = g_strdup(line + strlen(DEPFILE_MARK));
        return TRUE;
    }
    return g_str_has_prefix(line, "rm " CB_STAGE_DIR) || parse_command(parser, line);
}

CbDryrun *cb_dryrun_parse(const char *text, const char *tmpdir, GError **error)
{
    g_autoptr(CbDryrun) dryrun = cb_dryrun_new();
    g_autoptr(GHashTable) files = cb_table_new(intermediate_free);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) by_path = g_ptr_array_new();
    g_autoptr(GPtrArray) by_name = g_ptr_array_new();
    Parser parser = { dryrun, files, names, by_path, by_name };

    g_autofree char *prefix = g_strconcat(tmpdir, "/" TEMPORARY_MARK, NULL);
    dryrun->text =
        tmpdir ? cb_word_replace(text, prefix, CB_STAGE_DIR TEMPORARY_MARK) : g_strdup(text);
    g_auto(GStrv) lines = g_strsplit(dryrun->text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!parse_line(&parser, *line))
            return cb_fail_null(error, CB_ERROR_INPUT,
                                "this line of nvcc --dryrun is not understood: %s", *line);
    }
    if (dryrun->stages->len == 0)
        return cb_fail_null(error, CB_ERROR_INPUT, "nvcc --dryrun lists no stages");
    return g_steal_pointer(&dryrun);
}

CbProcessResult *cb_nvcc_run(const CbNvccCall *call, gboolean dryrun, GError **error)
{
    /* An nvcc that is killed leaves its temporary files behind. */
    g_autofree char *tmpdir = g_strconcat("TMPDIR=", call->scratch, NULL);
    g_auto(GStrv) argv =
        cb_words_concat(CB_WORDS(call->nvcc, dryrun ? "--dryrun" : NULL), call->args);
    g_auto(GStrv) added = cb_words_concat(CB_WORDS(tmpdir), cb_words_of(call->watch_env));
    g_auto(GStrv) env = cb_words_concat(call->env, cb_words_of(added));
    CbCommand command = {
        .argv = cb_words_of(argv),
        .dir = call->dir,
        .env = cb_words_of(env),
        .timeout_s = call->timeout_s,
        .keep_bytes = dryrun ? MAX_TEXT_BYTES : 0,
    };
    return cb_process_run(&command, error);
}

CbDryrun *cb_dryrun_ask(const CbNvccCall *call, GError **error)
{
    g_autoptr(CbProcessResult) result = cb_nvcc_run(call, TRUE, error);
    if (!result)
        return NULL;
    if (!cb_process_succeeded(result) || result->out->len > 0 || result->err->len >= MAX_TEXT_BYTES)
        return cb_fail_null(error, CB_ERROR_INPUT,
                            "nvcc --dryrun gives no usable list of stages for this command");
    return cb_dryrun_parse(result->err->str, call->scratch, error);
}

CbProcessResult *cb_dryrun_run(const CbDryrun *dryrun, CbCommand command, const char *folder,
                               GError **error)
{
    g_autofree char *tmpdir = g_strconcat("TMPDIR=", folder, NULL);
    g_auto(GStrv) added = cb_words_concat(cb_words_of(dryrun->env), CB_WORDS(tmpdir));
    g_auto(GStrv) env = cb_words_concat(command.env, cb_words_of(added));
    g_auto(GStrv) argv =
        cb_words_concat(CB_WORDS("/bin/sh", "-c", "exec \"$@\" 9<\"$TMPDIR\"", "sh"), command.argv);
    command.argv = cb_words_of(argv);
    command.env = cb_words_of(env);
    return cb_process_run(&command, error);
}
