/* A `cmake` case: configured and built in a fresh build folder for each cell. */
#include "project.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"

#include <string.h>

/* The entries that CMake's detection makes, and that it would miss once it skips that. */
#define DETECTED_PATTERN                                                                           \
    "^CMAKE_(?:(?!HOME|TOOLCHAIN|PROJECT)\\w+:FILEPATH|[A-Z]+_COMPILER:\\w+|CUDA_ARCHITECTURES:"   \
    "STRING|"                                                                                      \
    "(?:PLATFORM_INFO_INITIALIZED|EXECUTABLE_FORMAT|UNAME|HAVE_\\w+):INTERNAL)=.*$"

/* Replaces each cell's private folder in module ids and debug records. */
#define MAPPED_FOLDER "/cudabisect"

/* FetchContent would download each dependency again. */
static void reuse_downloads(const char *detection, GString *cache)
{
    g_autofree char *deps = g_build_filename(detection, "_deps", NULL);
    g_autoptr(CbWords) sources = cb_folder_list(deps, "*-src", NULL);
    CB_FOR_EACH (const char, path, sources) {
        const char *name = basename(path);
        g_autofree char *content = g_ascii_strup(name, (gssize)(strlen(name) - strlen("-src")));
        g_string_append_printf(cache, "FETCHCONTENT_SOURCE_DIR_%s:PATH=%s\n", content, path);
    }
}

static gboolean copy_cache_entries(const char *detection, const char *folder, GError **error)
{
    g_autofree char *text = cb_folder_read(detection, "CMakeCache.txt", error);
    if (!text)
        return FALSE;
    g_autoptr(GString) cache = g_string_new(NULL);
    g_autoptr(GPtrArray) entries = cb_words_match(DETECTED_PATTERN, text);
    CB_FOR_EACH (char *, entry, entries)
        g_string_append_printf(cache, "%s\n", entry[0]);
    reuse_downloads(detection, cache);
    return cb_folder_write(folder, "CMakeCache.txt", cache->str, error);
}

static gboolean copy_scripts(const char *from, const char *to, GError **error)
{
    g_autoptr(CbWords) scripts = cb_folder_list(from, "*.cmake", error);
    if (!scripts || !cb_folder_make(to, error))
        return FALSE;
    CB_FOR_EACH (const char, script, scripts) {
        g_autofree char *text = cb_folder_read(from, basename(script), error);
        if (!text || !cb_folder_write(to, basename(script), text, error))
            return FALSE;
    }
    return TRUE;
}

/* Copies CMake's compiler detection from the configured folder `detection`, which must last, into
 * the empty `folder`. Nothing is copied that a project or a build type decides. */
static gboolean copy_detection(const char *detection, const char *folder, GError **error)
{
    g_autofree char *files = g_build_filename(detection, "CMakeFiles", NULL);
    g_autoptr(GDir) dir = g_dir_open(files, 0, error);
    if (!dir)
        return FALSE;
    /* The findings are in a folder that is named for CMake's version. */
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *from = g_build_filename(files, name, NULL);
        g_autofree char *to = g_build_filename(folder, "CMakeFiles", name, NULL);
        if (cb_path_exists(from, "CMakeSystem.cmake") && !copy_scripts(from, to, error))
            return FALSE;
    }
    return copy_cache_entries(detection, folder, error);
}

/* All the arguments for configuring, but the two folders. What a cell sets comes after the user's
 * own. */
static void add_settings(CbWords *args, const CbCase *c, const CbOptions *options, const char *nvcc)
{
    if (c->generator)
        cb_words_add_all(args, CB_WORDS("-G", c->generator));
    cb_words_add_all(args, cb_words_of(c->configure));
    CB_FOR_EACH (const CbOption, option, options)
        if (cb_option_is_for_cmake(option))
            cb_words_add_printf(args, "-D%s", option->text);
    if (nvcc)
        cb_words_add_printf(args, "-DCMAKE_CUDA_COMPILER=%s", nvcc);
    if (cb_project_needs_device_link(options))
        cb_words_add(args, "-DCMAKE_CUDA_SEPARABLE_COMPILATION=ON");
}

/* Whether any of `settings` may name a file by its path from `dir`. */
static gboolean has_relative_path(const CbWords *settings, const char *dir)
{
    CB_FOR_EACH (const char, setting, settings) {
        const char *text = g_str_has_prefix(setting, "-C") ? setting + strlen("-C") : setting;
        g_auto(GStrv) parts = g_strsplit_set(text, "=;", -1);
        for (char **part = parts; *part; part++)
            if (**part && !g_path_is_absolute(*part) && cb_path_exists(dir, *part))
                return TRUE;
    }
    return FALSE;
}

/* CMake starts in the build folder if it can, since a project's probes may write where it starts,
 * as a compiler does its a.out. */
static CbProcessResult *configure(const CbProjectBuild *state, const char *sources,
                                  const char *folder, GError **error)
{
    const CbBuildRequest *request = state->request;
    gboolean chosen = cb_builder_names_nvcc(state->builder, request->options);
    g_autoptr(CbWords) settings = cb_words_new();
    add_settings(settings, request->c, request->options,
                 chosen ? state->build->toolkit->nvcc : NULL);
    g_auto(GStrv) args =
        cb_words_concat(CB_WORDS("cmake", "--no-warn-unused-cli", "-S", sources, "-B", folder),
                        cb_words_view(settings));
    const char *dir = has_relative_path(settings, request->c->dir) ? request->c->dir : folder;
    return cb_folder_make(folder, error) ? cb_project_run(state, cb_words_of(args), dir, error)
                                         : NULL;
}

/* Where CMake is to read the sources: in place, or else in a copy that this makes under
 * `copy_root`. nvcc would have a shell expand some characters of a path. */
static char *place_sources(const CbTree *tree, const char *copy_root, GError **error)
{
    if (!tree->is_written && !strpbrk(tree->root, "$`\""))
        return g_strdup(tree->root);
    return cb_tree_copy(tree, copy_root, error) ? cb_tree_copy_path(tree, copy_root, tree->root)
                                                : NULL;
}

/* What it finds may be among the sources, so a copy of them has to last as long as `home`. */
static CbProcessResult *detect_compilers(CbProjectBuild *state, const char *home,
                                         const char *detection, GError **error)
{
    g_autofree char *copy_root = g_build_filename(home, "tree", NULL);
    g_autofree char *sources = place_sources(state->build->tree, copy_root, error);
    return sources ? configure(state, sources, detection, error) : NULL;
}

/* The cache names the compiler even where CMake has failed to use it. */
static gboolean has_chosen_clang(const char *detection)
{
    g_autofree char *cache = cb_folder_read(detection, "CMakeCache.txt", NULL);
    g_autofree char *compiler = cb_word_extract("^CMAKE_CUDA_COMPILER:\\w+=([^;\\n]+)", cache);
    return compiler && cb_clang_compiles_cuda(CB_WORDS(compiler, "-xcuda"));
}

/* Compilers are detected anew for another nvcc, or for a variable that may choose one. */
static char *detection_key(const CbProjectBuild *state)
{
    GString *key = g_string_new(state->build->toolkit->nvcc);
    g_autofree const char **env = cb_options_env(state->request->options);
    for (const char **variable = env; *variable; variable++)
        if (!g_regex_match_simple("^CUDA_(?!PATH|HOME)|^CUDABISECT_", *variable, G_REGEX_RAW, 0))
            g_string_append_printf(key, "\n%s", *variable);
    CB_FOR_EACH (const CbOption, option, state->request->options)
        if (option->kind == CB_OPTION_CMAKE)
            g_string_append_printf(key, "\n%s", option->text);
    return g_string_free(key, FALSE);
}

/* Gives `folder` CMake's compiler detection, after configuring once if this toolchain has none
 * yet. A failed result is that configure's. */
static CbProcessResult *apply_detection(CbProjectBuild *state, const char *folder, GError **error)
{
    CbProject *project = state->project;
    g_autofree char *key = detection_key(state);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&project->setup);
    if (!g_hash_table_contains(project->detections, key)) {
        g_autofree char *home = cb_folder_make_unique(state->builder->scratch, "detection", error);
        g_autofree char *detection = home ? cb_path_real(home, "build") : NULL;
        g_autoptr(CbProcessResult) result =
            home ? detect_compilers(state, home, detection, error) : NULL;
        if (result && has_chosen_clang(detection))
            return cb_fail_null(error, CB_ERROR_INPUT, "%s: " CB_CLANG_REFUSAL,
                                state->request->c->name);
        if (!result || !cb_process_succeeded(result)) {
            if (home)
                cb_folder_remove(home);
            return g_steal_pointer(&result);
        }
        g_hash_table_insert(project->detections, g_strdup(key), g_steal_pointer(&detection));
    }
    const char *detection = g_hash_table_lookup(project->detections, key);
    state->binary_dirs = cb_words_concat(CB_WORDS(folder, detection), NULL);
    return copy_detection(detection, folder, error) ? cb_process_result_new() : NULL;
}

static CbProcessResult *set_up(CbProjectBuild *state, const char *folder, GError **error)
{
    state->build->sources = place_sources(state->build->tree, state->build->copy_root, error);
    if (!state->build->sources || !cb_folder_make(folder, error))
        return NULL;
    g_autoptr(CbProcessResult) detected = apply_detection(state, folder, error);
    if (!detected || !cb_process_succeeded(detected))
        return g_steal_pointer(&detected);
    state->build->root = g_strdup(state->build->work);
    state->build->root_as = g_strdup(MAPPED_FOLDER);
    return configure(state, state->build->sources, folder, error);
}

/* CMake passes the flags of the cell's build type itself, before those of a target or a file, which
 * may undo them. So the wrapper adds none of them, and only removes those that `options` lack. */
static void adapt_options(const CbBuildRequest *request, CbOptions *options)
{
    const char *type = cb_options_value_of(request->options, CB_OPTION_BUILD_TYPE);
    g_autoptr(CbOptions) of_type = cb_options_of_preset(type);
    g_autoptr(CbOptions) lacking = cb_options_copy(NULL);
    CB_FOR_EACH (const CbOption, flag, of_type)
        if (!g_ptr_array_remove(options, (void *)flag))
            g_ptr_array_add(lacking, (void *)flag);
    cb_options_add_removals(options, lacking);
    g_ptr_array_add(options, (void *)cb_option_from_text(CB_HOST_FLAGS));
}

/* Such a generator has a folder for each build type, so that `run` would miss the program in some
 * cells, and that would pass for a failure. The cache tells, whatever chose the generator. */
static gboolean check_generator(const CbCase *c, const char *folder, GError **error)
{
    g_autofree char *cache = cb_folder_read(folder, "CMakeCache.txt", error);
    if (!cache)
        return FALSE;
    return !strstr(cache, "\nCMAKE_GENERATOR:INTERNAL=Ninja Multi-Config") ||
           cb_fail(error, CB_ERROR_INPUT,
                   "%s: Ninja Multi-Config puts the programs of each build type in another "
                   "folder\nhint: use the generator Ninja; each cell has its own build folder",
                   c->name);
}

static guint count_lines(const char *folder, const char *name, const char *pattern)
{
    g_autofree char *text = cb_folder_read(folder, name, NULL);
    g_autoptr(GPtrArray) lines = cb_words_match(pattern, text ? text : "");
    return lines->len;
}

/* The objects of all targets, by Ninja's rules or by the lists for `make clean`. */
static guint count_objects(const char *folder)
{
    guint count = count_lines(folder, "build.ninja", "^build .*\\.o: (?:C|CXX|CUDA)_COMPILER");
    g_autofree char *text = cb_folder_read(folder, "CMakeFiles/TargetDirectories.txt", NULL);
    g_autoptr(GPtrArray) targets = cb_words_match("^.+$", text ? text : "");
    CB_FOR_EACH (char *, target, targets)
        count += count_lines(target[0], "cmake_clean.cmake", "\\.(?:c|cc|cpp|cxx|cu)\\.o\"$");
    return count;
}

static CbProcessResult *configure_and_build(CbProjectBuild *state, GError **error)
{
    state->adapt_options = adapt_options;
    state->build->dir = g_build_filename(state->build->work, "build", NULL);
    const char *folder = state->build->dir;
    g_autoptr(CbProcessResult) configured = set_up(state, folder, error);
    if (!configured || !cb_process_succeeded(configured) || state->request->only_configures ||
        cb_project_has_missed_write(state))
        return g_steal_pointer(&configured);
    if (!check_generator(state->request->c, folder, error))
        return NULL;
    g_autoptr(CbWords) args = cb_words_from(CB_WORDS("cmake", "--build", folder, "--parallel"));
    cb_words_add_printf(args, "%u", state->jobs);
    if (state->request->c->target)
        cb_words_add_all(args, CB_WORDS("--target", state->request->c->target));
    else
        g_atomic_int_compare_and_exchange(&state->project->n_files, 0, (gint)count_objects(folder));
    return cb_project_run_captured(state, cb_words_view(args), folder, error);
}

static gboolean cmake_build(CbBuilder *builder, const CbBuildRequest *request, CbBuild *build,
                            GError **error)
{
    g_autofree char *cmake = g_find_program_in_path("cmake");
    if (!cmake)
        return cb_fail(error, CB_ERROR_SYSTEM, "%s: there is no cmake on PATH", request->c->name);
    if (request->plan && request->plan->options &&
        cb_project_needs_device_link(request->options) !=
            cb_project_needs_device_link(request->plan->options))
        return cb_build_skip(build, "CMake has separable compilation for whole targets only");
    return cb_project_build(builder, request, build, configure_and_build, error);
}

const CbKind cb_kind_cmake = {
    .traits = { .copies_tree = TRUE },
    .build = cmake_build,
    .command = cb_project_command,
    .read_run = cb_project_read_run,
    .check_writes = cb_project_check_test_writes,
    .list_sources = cb_project_files,
    .workaround = cb_workaround_for_cmake,
};

const char *cb_build_original_path(const char *path)
{
    static const char copy[] = MAPPED_FOLDER "/tree";
    return cb_path_below(copy, path) ? path + strlen(copy) : path;
}
