#include "snapshot.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/intern.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/toolchain/tool_output.h"
#include "project_snapshot.h"

#include <string.h>

/* The files that the case needs, by their absolute paths with no "." or "..". */
typedef struct {
    const CbCase *c;
    GHashTable *files;
    char *root;
} Needed;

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

static void widen_root(Needed *needed, const char *folder)
{
    if (!needed->root)
        needed->root = g_strdup(folder);
    while (!is_within(folder, needed->root))
        *strrchr(needed->root, '/') = '\0';
}

static void add_file(Needed *needed, const char *path)
{
    char *file = tidy_path(needed->c->dir, path);
    g_autofree char *folder = tidy_path(file, "..");
    widen_root(needed, folder);
    g_hash_table_add(needed->files, file);
}

/* A header that is included by way of ".." needs the folder where that way turns. */
static void add_header(Needed *needed, const char *path)
{
    add_file(needed, path);
    const char *turn = g_strrstr(path, "/../");
    if (turn) {
        g_autofree char *way = g_strndup(path, (gsize)(turn - path) + strlen("/.."));
        g_autofree char *folder = tidy_path(needed->c->dir, way);
        widen_root(needed, folder);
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
    CB_FOR_EACH (const CbOption, option, options) {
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
static CbProcessResult *list_headers(const CbSides *sides, const char *source,
                                     const CbOptions *options, GError **error)
{
    CbBuilder *builder = sides->bisect->builder;
    CbCase alone = *sides->c;
    alone.sources = (char **)CB_WORDS(source);
    g_autoptr(CbOptions) scan = scan_options(options);
    const CbToolkit *toolkit = cb_builder_toolkit(builder, &alone, scan, error);
    g_auto(GStrv) own = toolkit ? cb_builder_arguments(builder, &alone, scan, error) : NULL;
    if (!own)
        return NULL;
    g_auto(GStrv) args = cb_words_concat(CB_WORDS("-MM"), cb_words_of(own));
    g_autofree const char **env = cb_options_env(scan);
    CbNvccCall call = { .nvcc = toolkit->nvcc,
                        .args = cb_words_of(args),
                        .dir = alone.dir,
                        .env = env,
                        .scratch = sides->folder,
                        .timeout_s = alone.build_timeout_s,
                        .plain = TRUE };
    return cb_compiler_run(cb_builder_compiler(builder), &call, NULL, error);
}

/* A source that cannot be preprocessed adds no headers, and the copy is then seen not to build. */
static gboolean add_source(Needed *needed, const CbSides *sides, const char *source,
                           const CbOptions *options, GError **error)
{
    add_file(needed, source);
    g_autoptr(CbProcessResult) result = list_headers(sides, source, options, error);
    if (!result)
        return FALSE;
    g_auto(GStrv) listed = cb_tool_output_dependencies(result->out->str);
    for (char **path = listed; *path; path++)
        if (!is_toolkits(*path, cb_words_of(listed)) && is_file(needed->c, *path) &&
            !is_within(*path, cb_shutdown_scratch()))
            add_header(needed, *path);
    return TRUE;
}

/* The path in an anchored option, if a needed file is in it or is it. */
static char *needed_path(const Needed *needed, const CbOption *option)
{
    const char *start = strchr(option->text, '/');
    if (!start || !(option->traits & CB_TRAIT_PATH) || option->kind == CB_OPTION_COMPILER ||
        (option->kind == CB_OPTION_FLAG && option->stage != CB_STAGE_PREPROCESSOR))
        return NULL;
    g_autofree char *path = tidy_path(NULL, start);
    GHashTableIter files;
    g_hash_table_iter_init(&files, needed->files);
    for (void *file; g_hash_table_iter_next(&files, &file, NULL);)
        if (is_within(file, path))
            return g_steal_pointer(&path);
    return NULL;
}

static gboolean add_side(Needed *needed, const CbSides *sides, const CbOptions *options,
                         GError **error)
{
    for (char **source = needed->c->sources; *source; source++)
        if (!add_source(needed, sides, *source, options, error))
            return FALSE;
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_FILE &&
            !add_source(needed, sides, option->value, options, error))
            return FALSE;
    g_autoptr(CbOptions) anchored = cb_options_absolute(options, needed->c->dir);
    for (guint i = 0; i < anchored->len; i++) {
        g_autofree char *path = needed_path(needed, cb_options_at(anchored, i));
        if (path && !g_hash_table_contains(needed->files, path))
            widen_root(needed, path);
    }
    return TRUE;
}

static char *relocate(const Needed *needed, const char *path)
{
    g_autofree char *tidy = tidy_path(needed->c->dir, path);
    const char *rest = tidy + strlen(needed->root);
    return *rest && rest[1] != '-' ? g_strdup(rest + 1) : g_strconcat(".", rest, NULL);
}

static CbOptions *relocate_options(const Needed *needed, const CbOptions *options)
{
    g_autoptr(CbOptions) anchored = cb_options_absolute(options, needed->c->dir);
    CbOptions *moved = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, option, anchored) {
        g_autofree char *path = needed_path(needed, option);
        if (path) {
            g_autofree char *place = relocate(needed, path);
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

static char **relocate_words(const Needed *needed, char **words)
{
    GPtrArray *moved = g_ptr_array_new();
    for (; *words; words++)
        g_ptr_array_add(moved,
                        is_file(needed->c, *words) ? relocate(needed, *words) : g_strdup(*words));
    return cb_words_finish(moved);
}

static void lay_out(CbSnapshot *snapshot, const Needed *needed, const CbSides *sides)
{
    snapshot->root = g_strconcat(needed->root, "/", NULL);
    GHashTableIter files;
    g_hash_table_iter_init(&files, needed->files);
    for (void *file; g_hash_table_iter_next(&files, &file, NULL);)
        g_ptr_array_add(snapshot->files, relocate(needed, file));
    snapshot->sources = relocate_words(needed, needed->c->sources);
    snapshot->args = relocate_words(needed, needed->c->args);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        snapshot->toolkits[side] = sides->toolkits[side];
        if (sides->options[side])
            snapshot->options[side] = relocate_options(needed, sides->options[side]);
    }
}

static gboolean fill_from_sources(CbSnapshot *snapshot, const CbSides *sides, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Needed needed = { sides->c, files, NULL };
    for (char **word = sides->c->args; *word; word++)
        if (is_file(sides->c, *word))
            add_file(&needed, *word);
    gboolean ok = TRUE;
    for (CbSide side = 0; ok && side < CB_N_SIDES; side++)
        ok = !sides->options[side] || add_side(&needed, sides, sides->options[side], error);
    if (ok)
        lay_out(snapshot, &needed, sides);
    g_free(needed.root);
    return ok;
}

gboolean cb_snapshot_suits(const CbCase *c)
{
    return cb_case_traits(c)->has_loose_sources || cb_case_traits(c)->copies_tree;
}

CbSnapshot *cb_snapshot_new(const CbSides *sides, GError **error)
{
    g_autoptr(CbSnapshot) snapshot = g_new0(CbSnapshot, 1);
    snapshot->files = cb_words_new();
    gboolean filled = cb_case_traits(sides->c)->has_loose_sources
                          ? fill_from_sources(snapshot, sides, error)
                          : cb_project_snapshot_fill(snapshot, sides, error);
    return filled ? g_steal_pointer(&snapshot) : NULL;
}

void cb_snapshot_free(CbSnapshot *snapshot)
{
    g_free(snapshot->root);
    g_ptr_array_unref(snapshot->files);
    g_strfreev(snapshot->sources);
    g_strfreev(snapshot->args);
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_clear_pointer(&snapshot->options[side], g_ptr_array_unref);
        g_strfreev(snapshot->commands[side]);
    }
    g_free(snapshot->run);
    g_free(snapshot->empty_dir);
    g_free(snapshot);
}

gboolean cb_snapshot_copy(const CbSnapshot *snapshot, const char *folder, GError **error)
{
    if (!cb_folder_make(folder, error))
        return FALSE;
    for (guint i = 0; i < snapshot->files->len; i++) {
        g_autofree char *from = g_build_filename(snapshot->root, snapshot->files->pdata[i], NULL);
        g_autofree char *to = g_build_filename(folder, snapshot->files->pdata[i], NULL);
        g_autofree char *parent = g_path_get_dirname(to);
        g_autoptr(GBytes) contents = cb_bytes_read(from, error);
        if (!contents || !cb_folder_make(parent, error) ||
            !cb_bytes_write(to, contents, g_file_test(from, G_FILE_TEST_IS_EXECUTABLE), error))
            return FALSE;
    }
    return TRUE;
}

/* The commands become a `build` case, so that a failed one is diagnosed as it was in the project.
 * It copies the files by itself, since a project's copy leaves out old objects. It also compiles an
 * empty file, since a build in which nvcc compiles nothing is refused. The result is interned. */
static const char *build_text(const CbSnapshot *snapshot, CbSide side, const char *folder)
{
    g_autofree char *contents = g_strconcat(folder, "/.", NULL);
    g_autofree char *copying = cb_shell_join(NULL, CB_WORDS("cp", "-R", contents, "."));
    g_autofree char *nvcc = cb_shell_join(NULL, CB_WORDS(snapshot->toolkits[side]->nvcc));
    g_autofree char *commands = g_strjoinv("\n", snapshot->commands[side]);
    g_autofree char *text = g_strdup_printf("set -e\nnvcc() { %s \"$@\"; }\n"
                                            ": >empty.c\nnvcc -c empty.c\n%s\n%s",
                                            nvcc, copying, commands);
    return cb_intern(text);
}

CbCase cb_snapshot_case(const CbSnapshot *snapshot, const CbCase *c, CbSide side,
                        const char *folder)
{
    CbCase copy = *c;
    copy.args = snapshot->args;
    if (!snapshot->commands[side]) {
        copy.dir = (char *)folder;
        copy.sources = snapshot->sources;
        return copy;
    }
    g_autofree char *name = g_strconcat(c->name, ", copied", NULL);
    copy.name = (char *)cb_intern(name);
    copy.kind = CB_CASE_BUILD;
    copy.project = snapshot->empty_dir;
    copy.build = (char *)build_text(snapshot, side, folder);
    copy.run = snapshot->run;
    return copy;
}
