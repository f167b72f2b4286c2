#include "snapshot.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "tool_output.h"

#include <string.h>

/* What is found out before the root is known. Paths are absolute and tidy. */
typedef struct {
    const CbCase *c;
    GHashTable *files;
    char *root;
} Survey;

/* Drops "." and "..", but follows no link, so that each file keeps the name it is included by. */
static char *tidy_path(const char *dir, const char *path)
{
    g_autofree char *absolute = cb_path_resolve(dir, path);
    g_auto(GStrv) parts = g_strsplit(absolute, "/", -1);
    GString *tidy = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, "..") && tidy->len > 0)
            g_string_truncate(tidy, (gsize)(strrchr(tidy->str, '/') - tidy->str));
        else if (**part && !g_str_equal(*part, ".") && !g_str_equal(*part, ".."))
            g_string_append_printf(tidy, "/%s", *part);
    }
    return g_string_free(tidy, FALSE);
}

/* The root folder is "" here. */
static gboolean is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

static void widen_root(Survey *survey, const char *folder)
{
    if (!survey->root)
        survey->root = g_strdup(folder);
    while (!is_within(folder, survey->root))
        *strrchr(survey->root, '/') = '\0';
}

static void add_file(Survey *survey, const char *path)
{
    char *file = tidy_path(survey->c->dir, path);
    g_autofree char *folder = tidy_path(file, "..");
    widen_root(survey, folder);
    g_hash_table_add(survey->files, file);
}

/* A header that is included by way of ".." needs the folder where that way turns. */
static void add_header(Survey *survey, const char *path)
{
    add_file(survey, path);
    const char *turn = g_strrstr(path, "/../");
    if (turn) {
        g_autofree char *way = g_strndup(path, (gsize)(turn - path) + strlen("/.."));
        g_autofree char *folder = tidy_path(survey->c->dir, way);
        widen_root(survey, folder);
    }
}

static gboolean is_file(const CbCase *c, const char *word)
{
    g_autofree char *path = cb_path_resolve(c->dir, word);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* The user's own "system" headers are as much the user's as the rest. */
static CbOptions *scan_options(const CbOptions *options)
{
    CbOptions *scan = cb_options_copy(NULL);
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (g_str_equal(option->name, "-isystem")) {
            g_autofree char *text = g_strconcat("-I", option->value, NULL);
            option = cb_option_from_text(text);
        }
        if (option->kind != CB_OPTION_FILE)
            g_ptr_array_add(scan, (void *)option);
    }
    return scan;
}

/* nvcc names the toolkit's headers by way of its own folder: "/opt/cuda/bin/../include/cuda.h". */
static gboolean is_toolkits(const char *path, const char *const *listed)
{
    const char *runtime = cb_words_find(listed, CB_WORDS("*/cuda_runtime.h"));
    return runtime ? strncmp(path, runtime, strlen(runtime) - strlen("cuda_runtime.h")) == 0
                   : strstr(path, "/bin/../") != NULL;
}

/* Runs `nvcc -MM` on one source. */
static CbProcessResult *list_headers(const CbExplainState *state, const char *source,
                                     const CbOptions *options, GError **error)
{
    CbBuilder *builder = cb_executor_builder(cb_runner_executor(state->bisect->runner));
    CbCase alone = *state->c;
    alone.sources = (char **)CB_WORDS(source);
    g_autoptr(CbOptions) scan = scan_options(options);
    const CbToolkit *toolkit = cb_builder_toolkit(builder, &alone, scan, error);
    g_auto(GStrv) own = toolkit ? cb_builder_arguments(builder, &alone, scan, error) : NULL;
    if (!own)
        return NULL;
    g_auto(GStrv) args = cb_words_concat(CB_WORDS("-MM"), (const char *const *)own);
    g_autofree const char **env = cb_options_env(scan);
    CbNvccCall call = { .nvcc = toolkit->nvcc,
                        .args = (const char *const *)args,
                        .dir = alone.dir,
                        .env = env,
                        .scratch = state->folder,
                        .timeout_s = alone.build_timeout_s,
                        .plain = TRUE };
    return cb_compiler_run(cb_builder_compiler(builder), &call, NULL, error);
}

/* A source that cannot be preprocessed adds no headers, and the copy is then seen not to build. */
static gboolean add_source(Survey *survey, const CbExplainState *state, const char *source,
                           const CbOptions *options, GError **error)
{
    add_file(survey, source);
    g_autoptr(CbProcessResult) result = list_headers(state, source, options, error);
    if (!result)
        return FALSE;
    g_auto(GStrv) listed = cb_tool_output_dependencies(result->out->str);
    for (char **path = listed; *path; path++)
        if (!is_toolkits(*path, (const char *const *)listed) && is_file(survey->c, *path) &&
            !is_within(*path, cb_shutdown_scratch()))
            add_header(survey, *path);
    return TRUE;
}

/* The path in an anchored option, if a file of the survey is in it or is it. */
static char *surveyed_path(const Survey *survey, const CbOption *option)
{
    const char *start = strchr(option->text, '/');
    if (!start || !(option->traits & CB_TRAIT_PATH) || option->kind == CB_OPTION_COMPILER ||
        (option->kind == CB_OPTION_FLAG && option->stage != CB_STAGE_PREPROCESSOR))
        return NULL;
    g_autofree char *path = tidy_path(NULL, start);
    GHashTableIter files;
    g_hash_table_iter_init(&files, survey->files);
    for (void *file; g_hash_table_iter_next(&files, &file, NULL);)
        if (is_within(file, path))
            return g_steal_pointer(&path);
    return NULL;
}

static gboolean survey_side(Survey *survey, const CbExplainState *state, const CbOptions *options,
                            GError **error)
{
    for (char **source = survey->c->sources; *source; source++)
        if (!add_source(survey, state, *source, options, error))
            return FALSE;
    for (guint i = 0; i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_FILE &&
            !add_source(survey, state, option->value, options, error))
            return FALSE;
    }
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, survey->c->dir);
    for (guint i = 0; i < anchored->len; i++) {
        g_autofree char *path = surveyed_path(survey, cb_options_at(anchored, i));
        if (path && !g_hash_table_contains(survey->files, path))
            widen_root(survey, path);
    }
    return TRUE;
}

static char *relocate(const Survey *survey, const char *path)
{
    g_autofree char *tidy = tidy_path(survey->c->dir, path);
    const char *rest = tidy + strlen(survey->root);
    return *rest && rest[1] != '-' ? g_strdup(rest + 1) : g_strconcat(".", rest, NULL);
}

static CbOptions *relocate_options(const Survey *survey, const CbOptions *options)
{
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, survey->c->dir);
    CbOptions *moved = cb_options_copy(NULL);
    for (guint i = 0; i < anchored->len; i++) {
        const CbOption *option = cb_options_at(anchored, i);
        g_autofree char *path = surveyed_path(survey, option);
        if (path) {
            g_autofree char *place = relocate(survey, path);
            g_autofree char *text =
                g_strdup_printf("%.*s%s", (int)strcspn(option->text, "/"), option->text, place);
            option = cb_option_from_text(text);
        } else if (g_strv_contains(CB_WORDS("-I", "-isystem"), option->name)) {
            continue;
        }
        g_ptr_array_add(moved, (void *)option);
    }
    return moved;
}

static char **relocate_words(const Survey *survey, char **words)
{
    GPtrArray *moved = g_ptr_array_new();
    for (; *words; words++)
        g_ptr_array_add(moved,
                        is_file(survey->c, *words) ? relocate(survey, *words) : g_strdup(*words));
    return cb_words_finish(moved);
}

static CbSnapshot *conclude(const Survey *survey, const CbExplainState *state)
{
    CbSnapshot *snapshot = g_new0(CbSnapshot, 1);
    snapshot->root = g_strconcat(survey->root, "/", NULL);
    snapshot->files = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter files;
    g_hash_table_iter_init(&files, survey->files);
    for (void *file; g_hash_table_iter_next(&files, &file, NULL);)
        g_ptr_array_add(snapshot->files, relocate(survey, file));
    snapshot->sources = relocate_words(survey, survey->c->sources);
    snapshot->args = relocate_words(survey, survey->c->args);
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        if (state->options[side])
            snapshot->options[side] = relocate_options(survey, state->options[side]);
    return snapshot;
}

CbSnapshot *cb_snapshot_new(const CbExplainState *state, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Survey survey = { state->c, files, NULL };
    for (char **word = state->c->args; *word; word++)
        if (is_file(state->c, *word))
            add_file(&survey, *word);
    gboolean ok = TRUE;
    for (CbSide side = 0; ok && side < CB_N_SIDES; side++)
        ok = !state->options[side] || survey_side(&survey, state, state->options[side], error);
    CbSnapshot *snapshot = ok ? conclude(&survey, state) : NULL;
    g_free(survey.root);
    return snapshot;
}

void cb_snapshot_free(CbSnapshot *snapshot)
{
    g_free(snapshot->root);
    g_ptr_array_unref(snapshot->files);
    g_strfreev(snapshot->sources);
    g_strfreev(snapshot->args);
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        g_clear_pointer(&snapshot->options[side], g_ptr_array_unref);
    g_free(snapshot);
}

gboolean cb_snapshot_copy(const CbSnapshot *snapshot, const char *folder, GError **error)
{
    for (guint i = 0; i < snapshot->files->len; i++) {
        g_autofree char *from = g_build_filename(snapshot->root, snapshot->files->pdata[i], NULL);
        g_autofree char *to = g_build_filename(folder, snapshot->files->pdata[i], NULL);
        g_autofree char *parent = g_path_get_dirname(to);
        g_autofree char *contents = NULL;
        gsize size;
        if (!g_file_get_contents(from, &contents, &size, error) || !cb_folder_make(parent, error) ||
            !g_file_set_contents(to, contents, (gssize)size, error))
            return FALSE;
    }
    return TRUE;
}

CbCase cb_snapshot_case(const CbSnapshot *snapshot, const CbCase *c, const char *folder)
{
    CbCase copy = *c;
    copy.dir = (char *)folder;
    copy.sources = snapshot->sources;
    copy.args = snapshot->args;
    return copy;
}
