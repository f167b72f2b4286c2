#include "builder.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/matrix/pasted.h"

#include <sys/stat.h>

enum { LARGEST_SCRIPT_BYTES = 1 << 20 };

/* The builder's lock guards it. */
typedef struct {
    gboolean sought[CB_N_REACHES];
    char *doubt;
    CbJournal *journal; /* or NULL */
    gboolean any_compile, any_clang;

    /* How much the first build compiled, and its environment options; then how many later builds
     * had the same options, and the most that one of them compiled. */
    guint first_compiles;
    char *first_env;
    guint n_later, most_later_compiles;
} Reach;

void cb_reach_free(void *data)
{
    Reach *reach = data;
    g_free(reach->doubt);
    g_free(reach->first_env);
    g_free(reach);
}

static Reach *reach_of(CbBuilder *builder, const CbCase *c)
{
    if (!g_hash_table_contains(builder->reaches, c->name))
        g_hash_table_insert(builder->reaches, g_strdup(c->name), g_new0(Reach, 1));
    return g_hash_table_lookup(builder->reaches, c->name);
}

gboolean cb_reach_wants_doubt(CbBuilder *builder, const CbBuildRequest *request, CbReachOf of)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Reach *reach = reach_of(builder, request->c);
    gboolean wants = !request->plan && !reach->sought[of];
    reach->sought[of] |= wants;
    return wants;
}

void cb_builder_store_doubt(CbBuilder *builder, const CbCase *c, CbJournal *journal,
                            const char *earlier)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Reach *reach = reach_of(builder, c);
    reach->journal = journal;
    reach->doubt = g_strdup(earlier);
}

gboolean cb_reach_add_doubt(CbBuilder *builder, const CbCase *c, char *doubt, GError **error)
{
    g_autofree char *given = doubt;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Reach *reach = reach_of(builder, c);
    if (!given || reach->doubt)
        return TRUE;
    reach->doubt = g_steal_pointer(&given);
    return !reach->journal || cb_journal_put_doubt(reach->journal, c->name, doubt, error);
}

/* An environment variable may make a program compile fewer kernels, so a build counts only if its
 * variables are those of the first. */
void cb_reach_add_compiles(CbBuilder *builder, const CbBuildRequest *request, guint n_compiles)
{
    g_autofree const char **variables = cb_options_env(request->options);
    g_autofree char *env = g_strjoinv("\n", (char **)variables);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    Reach *reach = reach_of(builder, request->c);
    reach->any_compile |= n_compiles > 0;
    if (!reach->first_env) {
        reach->first_compiles = n_compiles;
        reach->first_env = g_steal_pointer(&env);
    } else if (g_str_equal(env, reach->first_env)) {
        reach->n_later++;
        reach->most_later_compiles = MAX(reach->most_later_compiles, n_compiles);
    }
}

const char *cb_builder_doubt(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    const Reach *reach = reach_of(builder, c);
    if (reach->doubt || reach->n_later == 0 || reach->most_later_compiles >= reach->first_compiles)
        return reach->doubt;
    return "it compiled more in its first run than in any other, so it may have a cache of its "
           "own; put that under $TMPDIR, or use --build if it runs make";
}

gboolean cb_builder_saw_no_compile(CbBuilder *builder, const CbCase *c)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    const Reach *reach = reach_of(builder, c);
    return reach->first_env && !reach->any_compile;
}

void cb_reach_add_clang(CbBuilder *builder, const CbCase *c, const CbFileRecord *record)
{
    if (!cb_file_record_find_program(record, CB_WORDS("clang*")))
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    CB_FOR_EACH (const CbFileUse, file, record->files)
        reach_of(builder, c)->any_clang |=
            cb_word_matches(file->path, CB_WORDS("*.cu", "*/__clang_cuda_runtime_wrapper.h"));
}

/* The shell text of `c`, and that of the shell scripts which it names. */
static char *read_scripts(const CbCase *c)
{
    GString *all = g_string_new(cb_case_shell_text(c));
    g_auto(GStrv) words = NULL;
    g_shell_parse_argv(all->str, NULL, &words, NULL);
    for (char **word = words; word && *word; word++) {
        g_autofree char *path = cb_path_resolve(c->dir, *word);
        g_autofree char *text = NULL;
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size <= LARGEST_SCRIPT_BYTES &&
            g_file_get_contents(path, &text, NULL, NULL) &&
            (g_str_has_prefix(text, "#!") || g_str_has_suffix(path, ".sh")))
            g_string_append_printf(all, "\n%s", text);
    }
    return g_string_free(all, FALSE);
}

/* With no GPU a script is not run, but its own words may tell. */
static gboolean names_only_clang(const CbCase *c)
{
    g_autofree char *text = read_scripts(c);
    g_autofree char *code = cb_word_substitute(text, "^\\s*#.*|\\\\\n", "");
    if (strcasestr(code, "nvcc"))
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(code, "\n", -1);
    for (char **line = lines; *line; line++)
        if (cb_pasted_is_clang(CB_WORDS(*line)))
            return TRUE;
    return FALSE;
}

gboolean cb_builder_require_nvcc(CbBuilder *builder, const CbCase *c, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&builder->lock);
    const Reach *reach = reach_of(builder, c);
    gboolean is_unseen = !reach->first_env && cb_case_traits(c)->builds_as_it_runs;
    gboolean has_clang = reach->any_clang || (is_unseen && names_only_clang(c));
    return reach->any_compile || !has_clang ||
           cb_fail(error, CB_ERROR_INPUT, "%s: " CB_CLANG_REFUSAL, c->name);
}
