/* A `cmake` case: configured and built in a fresh build folder for each cell. */
#include "project.h"

#include "cmake_detection.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/folder.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shell.h"
#include "cudabisect/capture/host.h"
#include "workaround.h"

#include <string.h>

/* What a build type's flags are set to, since a cell brings those as options of their own. It
 * changes nothing; but an empty list breaks the projects that pass it unquoted to string(). */
#define NO_FLAGS "-UCUDABISECT"

/* In module ids and debug records, for the private folder of each cell. */
#define NOMINAL_FOLDER "/cudabisect"

/* How a project has its build, as opposed to its configuring, write outside the build folder. */
#define STRAY_OUTPUT                                                                               \
    "add_custom_(?:command|target)|ExternalProject_Add|"                                           \
    "OUTPUT_(?:DIRECTORY|PATH)\\w*\\s++(?!\"?\\$\\{\\w*BINARY_DIR\\})"

/* All the arguments for configuring, but the two folders. The user's own may set the flags of a
 * build type, but not what a cell has set. */
static void add_settings(CbWords *args, const CbCase *c, const CbOptions *options, const char *nvcc)
{
    if (c->generator)
        cb_words_add_all(args, CB_WORDS("-G", c->generator));
    const char *type = cb_options_value_of(options, CB_OPTION_BUILD_TYPE);
    g_autofree char *suffix = type ? g_ascii_strup(type, -1) : NULL;
    static const char *const languages[] = { "C", "CXX", "CUDA" };
    for (guint i = 0; type && i < G_N_ELEMENTS(languages); i++)
        cb_words_add_printf(args, "-DCMAKE_%s_FLAGS_%s=" NO_FLAGS, languages[i], suffix);
    cb_words_add_all(args, (const char *const *)c->configure);
    if (type)
        cb_words_add_printf(args, "-DCMAKE_BUILD_TYPE=%s", type);
    if (nvcc)
        cb_words_add_printf(args, "-DCMAKE_CUDA_COMPILER=%s", nvcc);
    if (cb_project_needs_device_link(options))
        cb_words_add(args, "-DCMAKE_CUDA_SEPARABLE_COMPILATION=ON");
}

static CbProcessResult *configure(const CbSite *site, const char *sources, const char *folder,
                                  GError **error)
{
    const CbBuildRequest *request = site->request;
    gboolean chosen =
        site->builder->nvcc || cb_options_value_of(request->options, CB_OPTION_COMPILER);
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_all(args, (const char *[]){ "cmake", "--no-warn-unused-cli", "-S", sources, "-B",
                                             folder, NULL });
    add_settings(args, request->c, request->options, chosen ? site->build->toolkit->nvcc : NULL);
    return cb_site_run(site, cb_words_view(args), request->c->dir, NULL, error);
}

static gboolean may_build_among_sources(const CbTree *tree)
{
    for (guint i = 0; i < tree->entries->len; i++) {
        const CbEntry *entry = tree->entries->pdata[i];
        g_autofree char *text = NULL;
        if (cb_path_is_cmake(entry->path) && g_file_get_contents(entry->path, &text, NULL, NULL) &&
            g_regex_match_simple(STRAY_OUTPUT, text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

/* Configures a copy of the project, which also shows whether that writes among the sources. */
static CbProcessResult *grow_seed(CbSite *site, const char *home, const char *seed, GError **error)
{
    CbProject *project = site->project;
    g_autofree char *mirror = g_build_filename(home, "tree", NULL);
    g_autofree char *sources = cb_tree_place(project->tree, mirror, project->tree->root);
    if (!cb_tree_copy(project->tree, mirror, error))
        return NULL;
    guint64 before = cb_tree_fingerprint(mirror);
    CbProcessResult *result = configure(site, sources, seed, error);
    if (!project->writes_sources &&
        (cb_tree_fingerprint(mirror) != before || may_build_among_sources(project->tree))) {
        g_info("%s: the project may write among its sources, so each cell gets a copy of them",
               site->request->c->name);
        project->writes_sources = TRUE;
    }
    return result;
}

/* Compilers are detected anew for another nvcc, or for a variable that may choose one. */
static char *seed_key(const CbSite *site)
{
    GString *key = g_string_new(site->build->toolkit->nvcc);
    g_autofree const char **env = cb_options_env(site->request->options);
    for (const char **variable = env; *variable; variable++)
        if (!g_regex_match_simple("^CUDA_(?!PATH|HOME)", *variable, G_REGEX_RAW, 0))
            g_string_append_printf(key, "\n%s", *variable);
    return g_string_free(key, FALSE);
}

/* Plants the project's seed in `folder`, once it has grown one. A result that is no success is that
 * of the first configuring. Sets `copy` if the sources have to be copied. */
static CbProcessResult *sow(CbSite *site, const char *folder, gboolean *copy, GError **error)
{
    CbProject *project = site->project;
    g_autofree char *key = seed_key(site);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&project->setup);
    if (!g_hash_table_contains(project->seeds, key)) {
        g_autofree char *home = cb_folder_make_unique(site->builder->scratch, "seed", error);
        g_autofree char *seed = home ? cb_path_real(home, "build") : NULL;
        g_autoptr(CbProcessResult) result = home ? grow_seed(site, home, seed, error) : NULL;
        if (!result || !cb_process_succeeded(result)) {
            if (home)
                cb_folder_remove(home);
            return g_steal_pointer(&result);
        }
        g_hash_table_insert(project->seeds, g_strdup(key), g_steal_pointer(&seed));
    }
    *copy = project->writes_sources || strpbrk(project->tree->root, "$`\"");
    const char *seed = g_hash_table_lookup(project->seeds, key);
    site->binary_dirs = cb_words_concat(CB_WORDS(folder, seed), NULL);
    return cb_seed_plant(seed, folder, error) ? cb_process_result_new() : NULL;
}

static CbProcessResult *set_up(CbSite *site, const char *folder, GError **error)
{
    const CbTree *tree = cb_site_tree(site, CB_NEIGHBOURS_LINKED, error);
    if (!tree || !cb_folder_make(folder, error))
        return NULL;
    gboolean copy = FALSE;
    g_autoptr(CbProcessResult) sown = sow(site, folder, &copy, error);
    if (!sown || !cb_process_succeeded(sown))
        return g_steal_pointer(&sown);
    if (copy && !cb_tree_copy(tree, site->mirror, error))
        return NULL;
    site->sources = copy ? cb_tree_place(tree, site->mirror, tree->root) : g_strdup(tree->root);
    site->root = g_strdup(site->work);
    site->root_as = g_strdup(NOMINAL_FOLDER);
    return configure(site, site->sources, folder, error);
}

static CbProcessResult *make_fresh(CbSite *site, GError **error)
{
    site->build->dir = g_build_filename(site->work, "build", NULL);
    const char *folder = site->build->dir;
    g_autoptr(CbProcessResult) configured = set_up(site, folder, error);
    if (!configured || !cb_process_succeeded(configured))
        return g_steal_pointer(&configured);
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_all(args, CB_WORDS("cmake", "--build", folder, "--parallel"));
    cb_words_add_printf(args, "%u", site->jobs);
    if (site->request->c->target)
        cb_words_add_all(args, CB_WORDS("--target", site->request->c->target));
    return cb_site_intercept(site, cb_words_view(args), folder, error);
}

/* Such a generator has a folder for each build type, so that `run` would miss the program in some
 * cells, and that would pass for a failure. */
static gboolean is_multi_config(const CbCase *c, const CbBuild *build)
{
    const char *generator = c->generator ? c->generator : cb_build_getenv(build, "CMAKE_GENERATOR");
    const char *const *multi = CB_WORDS("*Ninja Multi-Config");
    return cb_words_find(CB_WORDS(generator), multi) ||
           cb_words_find((const char *const *)c->configure, multi);
}

static gboolean cmake_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                            GError **error)
{
    g_autofree char *cmake = g_find_program_in_path("cmake");
    if (!cmake)
        return cb_fail(error, CB_ERROR_SYSTEM, "%s: there is no cmake on PATH", request->c->name);
    if (is_multi_config(request->c, build))
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: Ninja Multi-Config puts the programs of each build type in another "
                       "folder\nhint: use the generator Ninja; each cell has its own build folder",
                       request->c->name);
    if (request->plan && request->plan->options &&
        cb_project_needs_device_link(request->options) !=
            cb_project_needs_device_link(request->plan->options)) {
        build->status = CB_BUILD_SKIPPED;
        build->reason = g_strdup("CMake has separable compilation for whole targets only");
        return TRUE;
    }
    return cb_project_build(builder, request, build, make_fresh, error);
}

static void add_host_flags(CbWords *args, const CbOptions *options)
{
    g_autoptr(CbWords) words = cb_words_new();
    cb_host_add_compile_options(words, options);
    g_autofree char *flags = cb_shell_join(NULL, cb_words_view(words));
    if (*flags) {
        cb_words_add_printf(args, "-DCMAKE_C_FLAGS=%s", flags);
        cb_words_add_printf(args, "-DCMAKE_CXX_FLAGS=%s", flags);
    }
}

static char *cmake_command(const CbCase *c, const CbOptions *options, const char *nvcc)
{
    g_autofree const char **variables = cb_options_env(options);
    g_autoptr(CbWords) args = cb_words_new();
    cb_words_add_all(args, CB_WORDS("cmake", "-S", c->project));
    add_host_flags(args, options);
    add_settings(args, c, options, nvcc);
    g_autofree char *configuring = cb_shell_join(variables, cb_words_view(args));

    g_autoptr(CbWords) env = cb_words_new();
    cb_words_add_all(env, variables);
    g_autofree char *flags = cb_project_appended_flags(c, options);
    if (*flags)
        cb_words_add_printf(env, "NVCC_APPEND_FLAGS=%s", flags);
    g_autofree char *building = cb_shell_join(cb_words_view(env), CB_WORDS("cmake", "--build"));

    GString *line = g_string_new(NULL);
    g_string_printf(line, "build=$(mktemp -d) && %s -B \"$build\" && %s \"$build\"", configuring,
                    building);
    if (c->target) {
        cb_shell_append(line, "--target");
        cb_shell_append(line, c->target);
    }
    return g_string_free(line, FALSE);
}

static char *cmake_run_command(const CbCase *c, const CbOptions *options)
{
    if (!c->run)
        return NULL;
    g_autofree const char **env = cb_options_env(options);
    g_autofree char *run = cb_project_run_line(c);
    g_autofree char *line = cb_shell_join(env, CB_WORDS("sh", "-c", run));
    return g_strdup_printf("(cd \"$build\" && %s)", line);
}

const CbKind cb_kind_cmake = {
    .traits = { .started_by_shell = TRUE, .copies_tree = TRUE },
    .find_inputs = cb_project_find_inputs,
    .build = cmake_build,
    .command = cmake_command,
    .run_command = cmake_run_command,
    .workaround = cb_remedy_for_cmake,
};
