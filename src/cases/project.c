#include "project.h"

#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"

#include <stdlib.h>
#include <string.h>

CbProject *cb_project_get(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    CbProject *project = g_hash_table_lookup(builder->projects, c->name);
    if (!project) {
        project = g_new0(CbProject, 1);
        g_mutex_init(&project->setup);
        g_mutex_init(&project->lock);
        project->seeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        project->outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(builder->projects, g_strdup(c->name), project);
    }
    return project;
}

void cb_project_free(CbProject *project)
{
    g_hash_table_unref(project->outputs);
    g_hash_table_unref(project->seeds);
    cb_tree_free(project->tree);
    g_mutex_clear(&project->lock);
    g_mutex_clear(&project->setup);
    g_free(project);
}

char **cb_project_files(CbProject *project)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&project->lock);
    guint count;
    g_autofree void **names = g_hash_table_get_keys_as_array(project->outputs, &count);
    qsort(names, count, sizeof *names, cb_words_compare);
    return g_strdupv((char **)names);
}

char **cb_project_outputs(CbProject *project, const char *const *files)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&project->lock);
    g_autoptr(CbWords) outputs = cb_words_new();
    for (; *files; files++) {
        const char *output = g_hash_table_lookup(project->outputs, *files);
        cb_words_add(outputs, output ? output : "");
    }
    return cb_words_copy(outputs);
}

const CbTree *cb_site_tree(CbSite *site, CbNeighbours neighbours, GError **error)
{
    const CbBuilder *builder = site->builder;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->project->setup);
    if (site->project->tree)
        return site->project->tree;

    g_autoptr(CbWords) left_out = cb_words_new();
    cb_words_add(left_out, cb_shutdown_scratch());
    cb_words_add_all(left_out, CB_WORDS(builder->cache_dir));
    if (builder->out_dir) { /* which may be the project itself */
        cb_words_add(left_out, builder->out_dir);
        cb_words_add_printf(left_out, "%s/runs", builder->out_dir);
    }
    site->project->tree =
        cb_tree_survey(site->request->c->project, neighbours, cb_words_view(left_out), error);
    return site->project->tree;
}

CbProcessResult *cb_site_run(const CbSite *site, const char *const *argv, const char *dir,
                             const char *const *more_env, GError **error)
{
    g_autoptr(CbWords) env = cb_words_new();
    cb_words_add_all(env, (const char *const *)site->env);
    cb_words_add_all(env, more_env);
    CbCommand command = { .argv = argv,
                          .dir = dir,
                          .env = cb_words_view(env),
                          .timeout_s = cb_build_time_limit(site->request) };
    return cb_process_run(&command, error);
}

/* Makes the toolkit the one that the project finds, whichever way it looks. */
static void offer_toolkit(const CbSite *site, CbWords *env)
{
    const CbToolkit *toolkit = site->build->toolkit;
    cb_words_add_printf(env, "NVCC=%s", toolkit->nvcc);
    g_autofree char *on_path = g_find_program_in_path("nvcc");
    if (g_strcmp0(on_path, toolkit->nvcc) == 0)
        return;
    g_autofree char *bin = g_path_get_dirname(toolkit->nvcc);
    cb_words_add_printf(env, "PATH=%s:%s", bin, g_getenv("PATH") ? g_getenv("PATH") : "/usr/bin");
    g_autofree char *top = cb_build_toolkit_top(toolkit);
    g_autofree char *nvvm = g_build_filename(top, "nvvm", NULL);
    if (g_file_test(nvvm, G_FILE_TEST_IS_DIR)) {
        cb_words_add_printf(env, "CUDA_HOME=%s", top);
        cb_words_add_printf(env, "CUDA_PATH=%s", top);
    }
}

static char **environment(const CbSite *site, const char *tmp)
{
    g_autoptr(CbWords) env = cb_words_new();
    offer_toolkit(site, env);
    cb_words_add_printf(env, "TMPDIR=%s", tmp);
    /* ccache would answer for the project's own flags, before the shim saw the call. */
    cb_words_add(env, "CCACHE_DISABLE=1");
    cb_words_add(env, "GIT_OPTIONAL_LOCKS=0");
    if (g_getenv("MAKELEVEL")) /* The make that runs this tool has no say in the project's. */
        cb_words_add_all(env, CB_WORDS("MAKELEVEL", "MAKEFLAGS", "MFLAGS"));
    g_autofree const char **options = cb_options_env(site->request->options);
    cb_words_add_all(env, options);
    return cb_words_copy(env);
}

static void site_clear(CbSite *site)
{
    g_free(site->work);
    g_free(site->mirror);
    g_free(site->post);
    g_strfreev(site->env);
    g_free(site->sources);
    g_free(site->root);
    g_free(site->root_as);
    g_strfreev(site->binary_dirs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CbSite, site_clear)

static gboolean clear_ground(CbSite *site, GError **error)
{
    site->work = cb_path_real(site->request->folder, "work");
    site->mirror = g_build_filename(site->work, "tree", NULL);
    site->post = g_build_filename(site->work, "post", NULL);
    g_autofree char *tmp = g_build_filename(site->work, "tmp", NULL);
    site->env = environment(site, tmp);
    g_clear_pointer(&site->build->dir, g_free);
    cb_folder_remove(site->work);
    return cb_folder_make(site->post, error) && cb_folder_make(tmp, error);
}

/* An equal share of the cores for each project that is building or waiting to. */
static guint share_of_slots(const CbSite *site)
{
    CbBuilder *builder = site->builder;
    /* The count is best taken late, when the rest of a batch has arrived. */
    cb_slots_take(builder->slots, 1, 0);
    cb_slots_give(builder->slots, 1);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&site->project->lock);
    guint building = (guint)g_atomic_int_get(&builder->n_projects_building);
    return site->project->serial ? 1 : MAX(1, cb_slots_size(builder->slots) / building);
}

/* The copy is gone by the time that the user reads of its files. */
static void name_originals(const CbSite *site, char **text)
{
    g_autofree char *before = *text;
    *text = before ? cb_word_replace(before, site->mirror, "") : NULL;
}

/* `killed` is as in cb_site_conclude(); the attempt that has none is the one after such an end. */
static gboolean attempt(CbSite blank, CbMakeFunc make, gboolean *killed, GError **error)
{
    g_auto(CbSite) site = blank;
    CbBuilder *builder = site.builder;
    g_atomic_int_inc(&builder->n_projects_building);
    gboolean alone = !killed || site.request->retry_alone;
    guint slots = alone ? cb_slots_size(builder->slots) : share_of_slots(&site);
    site.jobs = killed ? slots : 1;
    cb_slots_take(builder->slots, slots, 0);
    g_autoptr(CbProcessResult) result = clear_ground(&site, error) ? make(&site, error) : NULL;
    g_atomic_int_add(&builder->n_projects_building, -1);
    cb_slots_give(builder->slots, slots);
    if (!result || !cb_site_conclude(&site, result, killed, error))
        return FALSE;
    name_originals(&site, &site.build->log);
    name_originals(&site, &site.build->reason);
    return TRUE;
}

gboolean cb_project_needs_device_link(const CbOptions *options)
{
    return cb_options_contain(options, cb_option_from_text("-rdc=true")) ||
           cb_options_contain(options, cb_option_from_text("-dlto"));
}

char *cb_project_run_line(const CbCase *c)
{
    g_autofree char *run = g_strchomp(g_strdup(c->run));
    GString *line = g_string_new(run);
    for (char **arg = c->args; *arg; arg++)
        cb_shell_append(line, *arg);
    return g_string_free(line, FALSE);
}

char *cb_project_appended_flags(const CbCase *c, const CbOptions *options)
{
    g_autoptr(CbOptions) anchored = cb_options_anchor(options, c->dir);
    g_autofree const char **words = cb_options_words(anchored);
    return g_strjoinv(" ", (char **)words);
}

/* The program runs without the hook, which might disturb it. But a `run` such as `make check` may
 * compile more, and that must not pass for a test of options that it never had. */
static void prepare_run(const CbBuildRequest *request, CbBuild *build)
{
    g_autofree char *line = cb_project_run_line(request->c);
    build->argv = g_strdupv((char *[]){ "/bin/sh", "-c", line, NULL });
    build->env = g_environ_setenv(build->env, "TMPDIR", request->folder, FALSE);
    build->env = g_environ_setenv(build->env, "NVCC", build->toolkit->nvcc, FALSE);
    /* ctest would keep to itself the CUDA error that tells one failure from another. */
    build->env = g_environ_setenv(build->env, "CTEST_OUTPUT_ON_FAILURE", "1", FALSE);
    cb_build_find_libraries(build, request->options);

    g_autoptr(CbOptions) options = cb_options_without(request->options, CB_TRAIT_LINK_INPUT);
    g_autofree char *flags = cb_project_appended_flags(request->c, options);
    const char *before = cb_build_getenv(build, "NVCC_APPEND_FLAGS");
    g_autofree char *all = g_strjoin(" ", before ? before : "", flags, NULL);
    if (*flags)
        build->env = g_environ_setenv(build->env, "NVCC_APPEND_FLAGS", g_strchug(all), TRUE);
}

static const CbOption *find_source(const CbOptions *options)
{
    for (guint i = 0; options && i < options->len; i++) {
        const CbOption *option = cb_options_at(options, i);
        if (option->kind == CB_OPTION_FILE && !(option->traits & CB_TRAIT_LINK_INPUT))
            return option;
    }
    return NULL;
}

gboolean cb_project_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                          CbMakeFunc make, GError **error)
{
    const CbOption *source = find_source(request->options);
    if (source) {
        build->status = CB_BUILD_SKIPPED;
        build->reason = g_strdup_printf("%s cannot be added to a project's sources", source->text);
        return TRUE;
    }

    CbSite site = { builder, request, build, .project = cb_project_get(builder, request->c) };
    gboolean killed = FALSE;
    if (!attempt(site, make, &killed, error) || (killed && !attempt(site, make, NULL, error)))
        return FALSE;
    if (build->status == CB_BUILD_DONE && request->c->run)
        prepare_run(request, build);
    return TRUE;
}

/* A project is built in a copy, so its build writes none of these files. */
void cb_project_find_inputs(CbFinder *finder, const CbCase *c)
{
    g_auto(GStrv) build = cb_finder_split_command(c->build);
    g_auto(GStrv) run = cb_finder_split_command(c->run);
    cb_finder_read_flags(finder, c->project, build);
    cb_finder_add_project(finder);
    if (*build)
        cb_finder_add_file(finder, c->project, *build, CB_INPUT_FIXED);
    cb_finder_add_compiled(finder, CB_INPUT_FIXED);
    cb_finder_add_linked(finder, CB_INPUT_FIXED);
    cb_finder_add_arguments(finder, c->project, build);
    cb_finder_add_arguments(finder, c->project, run);
    cb_finder_add_arguments(finder, c->project, c->args);
}
