#include "project_snapshot.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "inline_headers.h"
#include "project_step.h"

#include <string.h>

/* The failing side is taken first, so what both sides need is copied from its build. */
typedef struct {
    const CbSides *sides;
    CbSnapshot *snapshot;
    CbWords *guilty;  /* sources, named as in CbBuild.files */
    CbWords *sources; /* their places */
    gboolean links;   /* the failure comes after the compiles */

    CbSide side;
    CbProjectFiles files;
    CbWords *commands;
    CbWords *remade;      /* the paths, in the real build, of what `commands` write or change */
    CbWords *all_sources; /* the paths of all that the build compiled */
} Taking;

static void add_command(Taking *taking, const char *const *words)
{
    g_autofree char *line = cb_shell_join(NULL, words);
    cb_words_add_once(taking->commands, line);
}

static void add_folder_of(Taking *taking, const char *place)
{
    g_autofree char *folder = g_path_get_dirname(place);
    if (!g_str_equal(folder, "."))
        add_command(taking, CB_WORDS("mkdir", "-p", folder));
}

/* A shared library is linked and loaded by other names than that of its file. */
static void add_other_names(Taking *taking, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GDir) dir = strstr(basename(path), ".so") ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *target = cb_path_real(NULL, link);
        g_autofree char *place = cb_project_files_place(&taking->files, link);
        if (g_str_equal(target, path) && !g_str_equal(link, path))
            add_command(taking, CB_WORDS("ln", "-sf", basename(path), place));
    }
}

/* Whether `input` is remade, or is a static library with a member that is. The archiver is no
 * compiler, so its calls are not recorded; a command is added that does its work again. */
static gboolean follow_input(Taking *taking, const char *input)
{
    if (g_strv_contains(cb_words_view(taking->remade), input))
        return TRUE;
    g_auto(GStrv) members = cb_library_members(input);
    g_autofree char *library = cb_project_files_place(&taking->files, input);
    gboolean changes = FALSE;
    CB_FOR_EACH (const char, object, taking->remade) {
        if (!g_strv_contains(cb_words_of(members), basename(object)))
            continue;
        g_autofree char *member = cb_project_files_place(&taking->files, object);
        add_command(taking, CB_WORDS("ar", "rs", library, member));
        changes = TRUE;
    }
    return changes;
}

static gboolean copy_texts(const Taking *taking, const CbProjectStep *step, const CbWords *paths,
                           GError **error)
{
    CB_FOR_EACH (const char, path, paths) {
        g_autofree char *text = cb_inline_headers(path, cb_words_view(step->include_dirs), error);
        if (!text || !cb_project_files_copy(&taking->files, path, text, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_step(Taking *taking, const CbProjectStep *step, GError **error)
{
    if (!copy_texts(taking, step, step->sources, error) ||
        !copy_texts(taking, step, step->headers, error))
        return FALSE;
    CB_FOR_EACH (const char, input, step->inputs) {
        if (!cb_project_files_copy(&taking->files, input, NULL, error))
            return FALSE;
        add_other_names(taking, input);
    }
    CB_FOR_EACH (const char, output, step->outputs) {
        g_autofree char *place = cb_project_files_place(&taking->files, output);
        add_folder_of(taking, place);
        add_other_names(taking, output);
        cb_words_add(taking->files.made, place);
        cb_words_add(taking->remade, output);
    }
    add_command(taking, cb_words_view(step->argv));
    return TRUE;
}

static gboolean has_outputs(const CbProjectStep *step)
{
    CB_FOR_EACH (const char, output, step->outputs)
        if (!g_file_test(output, G_FILE_TEST_EXISTS))
            return FALSE;
    return TRUE;
}

/* Where the search has named no files, it is those that did not compile, or else all. */
static void choose_guilty(Taking *taking, const CbCallRecord *record, const CbProjectStep *step)
{
    char **named = taking->sides->finding->files;
    if (taking->side == CB_FAILING && !(named && *named) && (taking->links || !has_outputs(step)))
        cb_words_add_all(taking->guilty, cb_words_of(record->files));
}

static gboolean is_guilty(const Taking *taking, const CbCallRecord *record)
{
    for (char **file = record->files; *file; file++)
        if (g_strv_contains(cb_words_view(taking->guilty), *file))
            return TRUE;
    return FALSE;
}

/* A program may load these as it runs. */
static gboolean copy_device_code(const Taking *taking, const CbProjectStep *step, GError **error)
{
    CB_FOR_EACH (const char, output, step->outputs)
        if (cb_word_matches(output, CB_WORDS("*.ptx", "*.cubin", "*.fatbin")) &&
            has_outputs(step) && !cb_project_files_copy(&taking->files, output, NULL, error))
            return FALSE;
    return TRUE;
}

static gboolean take_call(Taking *taking, const CbCallRecord *record, GError **error)
{
    /* A build that succeeds may have tried calls that it can do without. */
    if (!*record->argv || (record->diagnosis.fault && taking->files.build->status == CB_BUILD_DONE))
        return TRUE;
    g_autoptr(CbProjectStep) step = cb_project_step_new(&taking->files, record);
    choose_guilty(taking, record, step);
    CB_FOR_EACH (const char, source, step->sources)
        cb_words_add_once(taking->all_sources, source);
    gboolean needed = is_guilty(taking, record) && step->sources->len;
    for (guint i = 0; needed && i < step->sources->len; i++) {
        g_autofree char *place = cb_project_files_place(&taking->files, step->sources->pdata[i]);
        cb_words_add_once(taking->sources, place);
    }
    for (guint i = 0; taking->links && i < step->inputs->len; i++)
        needed |= follow_input(taking, step->inputs->pdata[i]);
    return needed ? add_step(taking, step, error) : copy_device_code(taking, step, error);
}

static int compare_times(const void *a, const void *b)
{
    gint64 first = (*(CbCallRecord *const *)a)->ended_us;
    gint64 second = (*(CbCallRecord *const *)b)->ended_us;
    return (first > second) - (first < second);
}

/* The flags are in the commands already, so only variables are left. */
static CbOptions *variables_of(const CbOptions *options, const CbBuild *build)
{
    CbOptions *variables = cb_options_copy(NULL);
    const char *libraries = g_environ_getenv(build->env, "LD_LIBRARY_PATH");
    CB_FOR_EACH (const CbOption, option, options)
        if (option->kind == CB_OPTION_ENV)
            g_ptr_array_add(variables, (void *)option);
    if (libraries && !cb_options_find(variables, "LD_LIBRARY_PATH"))
        g_ptr_array_add(variables, (void *)cb_option_of_env("LD_LIBRARY_PATH", libraries));
    return variables;
}

static gboolean take_build(Taking *taking, const CbBuild *build, GError **error)
{
    const CbSides *sides = taking->sides;
    CbSnapshot *snapshot = taking->snapshot;
    taking->files.build = build;
    snapshot->toolkits[taking->side] = build->toolkit;
    g_autoptr(CbOptions) variables = variables_of(sides->options[taking->side], build);
    cb_options_append(snapshot->options[taking->side], variables);

    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    for (guint i = 0; build->calls && i < build->calls->len; i++)
        g_ptr_array_add(calls, build->calls->pdata[i]);
    g_ptr_array_sort(calls, compare_times);
    CB_FOR_EACH (const CbCallRecord, record, calls)
        if (!take_call(taking, record, error))
            return FALSE;

    if (taking->side != CB_FAILING || !build->argv)
        return TRUE;
    g_autofree char *run = cb_case_run_line(sides->c);
    snapshot->run = cb_project_files_relocate(&taking->files, run, ".");
    CB_FOR_EACH (const char, source, taking->all_sources)
        if (!cb_project_files_copy_data(&taking->files, source, error))
            return FALSE;
    return cb_project_files_copy_named(&taking->files, run, build->dir, error);
}

static gboolean take_side(Taking *taking, CbSide side, GError **error)
{
    CbSnapshot *snapshot = taking->snapshot;
    g_autoptr(CbWords) commands = cb_words_new();
    g_autoptr(CbWords) made = cb_words_new();
    g_autoptr(CbWords) remade = cb_words_new();
    g_autoptr(CbWords) all_sources = cb_words_new();
    taking->all_sources = all_sources;
    taking->side = side;
    taking->commands = commands;
    taking->remade = remade;
    taking->files.made = made;
    snapshot->options[side] = cb_options_copy(NULL);
    snapshot->toolkits[side] = taking->sides->toolkits[side];

    CbTrial trial = { .options = taking->sides->options[side],
                      .alteration = &(CbAlteration){ 0 },
                      .runs = 1,
                      .build_only = TRUE,
                      .keeps_build = TRUE };
    gboolean taken = cb_runner_try(taking->sides->bisect->runner, &trial, 1, error) &&
                     take_build(taking, trial.build, error);
    snapshot->commands[side] = cb_words_copy(commands);
    return taken;
}

gboolean cb_project_snapshot_fill(CbSnapshot *snapshot, const CbSides *sides, GError **error)
{
    if (!(snapshot->root = cb_folder_make_unique(sides->folder, "snapshot", error)) ||
        !(snapshot->empty_dir = cb_folder_make_unique(sides->folder, "empty", error)))
        return FALSE;
    g_autoptr(CbWords) guilty = cb_words_new();
    g_autoptr(CbWords) sources = cb_words_new();
    cb_words_add_all(guilty, cb_words_of(sides->finding->files));
    const CbFailure *failure = sides->finding->failure;
    Taking taking = {
        .sides = sides,
        .snapshot = snapshot,
        .guilty = guilty,
        .sources = sources,
        .links = !cb_failure_is_of_build(failure) || cb_failure_is(failure, CB_FAILURE_LINK),
        .files = { .c = sides->c, .root = snapshot->root, .copied = snapshot->files },
    };
    gboolean ok = take_side(&taking, CB_FAILING, error) &&
                  (!sides->options[CB_PASSING] || take_side(&taking, CB_PASSING, error));
    snapshot->sources = cb_words_copy(sources);
    snapshot->args = g_new0(char *, 1);
    return ok;
}
