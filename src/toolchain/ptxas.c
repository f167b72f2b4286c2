#include "cudabisect/toolchain/ptxas.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/toolchain/installed.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { QUERY_TIMEOUT_S = 120 };

/* It follows the lines that set `ptxas` and `newest`. awk fails where it changed nothing. */
static const char script_body[] =
    "copies=$(mktemp -d) || exit\n"
    "n=0\n"
    "for word; do\n"
    "    shift\n"
    "    case $word in *.ptx)\n"
    "        n=$((n + 1))\n"
    "        copy=$copies/$n/${word##*/}\n"
    "        [ -f \"$word\" ] && mkdir \"$copies/$n\" && awk -v newest=\"$newest\" '\n"
    "            $1 == \".version\" && $2 + 0 > newest + 0 { $2 = newest; lowered = 1 }\n"
    "            { print }\n"
    "            END { exit !lowered }' <\"$word\" >\"$copy\" && word=$copy\n"
    "    esac\n"
    "    set -- \"$@\" \"$word\"\n"
    "done\n"
    "\"$ptxas\" \"$@\"\n"
    "status=$?\n"
    "rm -r \"$copies\"\n"
    "exit $status\n";

static GMutex lock;
static GHashTable *assemblers; /* CbPtxas, by its interned path */
static GHashTable *compilers;  /* the interned path of an nvcc, by its real one's and a script's */

static char *output_of(const char *const *argv, GError **error)
{
    CbCommand command = { .argv = argv, .timeout_s = QUERY_TIMEOUT_S };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    return result ? cb_process_text(result) : NULL;
}

char *cb_ptxas_folder(void)
{
    g_autofree char *cache = cb_path_resolve(NULL, g_get_user_cache_dir());
    return g_build_filename(cache, "cudabisect", "ptxas", NULL);
}

/* Makes a folder that is named after `text` and the program `path` as it is now. The stage cache
 * tells programs apart by their paths, so a program that was replaced has to get a new one. */
static char *make_folder_for(const char *path, const char *text, GError **error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return cb_fail_errno_null(error, "read", path);
    GChecksum *sum = cb_digest_start("ptxas");
    cb_digest_add_all(sum, CB_WORDS(path, text));
    cb_digest_add_number(sum, status.st_size);
    cb_digest_add_number(sum, status.st_mtime);
    CbDigest digest = cb_digest_finish(sum);
    g_autofree char *all = cb_ptxas_folder();
    g_autofree char *folder = g_strdup_printf("%s/%.16s", all, digest.hex);
    return cb_folder_make(folder, error) ? g_steal_pointer(&folder) : NULL;
}

/* The script appears whole and executable, or not at all: another process may be running it. */
static char *write_script(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = make_folder_for(path, text, error);
    if (!folder)
        return NULL;
    g_autofree char *script = g_build_filename(folder, "ptxas", NULL);
    if (g_file_test(script, G_FILE_TEST_IS_EXECUTABLE))
        return g_steal_pointer(&script);
    g_autofree char *draft = g_strdup_printf("%s.%s.%d", script, g_get_host_name(), getpid());
    if (!g_file_set_contents(draft, text, -1, error))
        return NULL;
    if (chmod(draft, S_IRWXU) < 0 || rename(draft, script) < 0)
        return cb_fail_errno_null(error, "write", script);
    return g_steal_pointer(&script);
}

static CbPtxas *examine(const char *path, GError **error)
{
    /* It names the newest PTX that it accepts when it refuses a newer one. */
    g_autofree char *refusal = output_of(CB_WORDS(path, "-ias", ".version 99.0"), error);
    if (!refusal)
        return NULL;
    g_autofree char *newest = cb_word_extract("current version is '([\\d.]+)'", refusal);
    g_autofree char *version = cb_tool_version(path);
    if (!version || !newest)
        return cb_fail_null(error, CB_ERROR_INPUT, "%s is not ptxas: it does not report its %s",
                            path, version ? "version of PTX" : "release");

    g_autofree char *quoted = g_shell_quote(path);
    g_autofree char *text =
        g_strdup_printf("#!/bin/sh\nptxas=%s\nnewest=%s\n%s", quoted, newest, script_body);
    char *script = write_script(path, text, error);
    if (!script)
        return NULL;
    return CB_NEW(CbPtxas, g_strdup(path), g_steal_pointer(&version), script);
}

static const char *find_ptxas(const char *name, const char *dir, GError **error)
{
    if (cb_is_version(name))
        return cb_intern(cb_installed_find(CB_TOOLKIT_PTXAS, name, error));
    g_autofree char *wanted = strchr(name, '/') ? cb_path_resolve(dir, name) : g_strdup(name);
    g_autofree char *found = g_find_program_in_path(wanted);
    if (!found)
        return cb_fail_null(error, CB_ERROR_INPUT,
                            "there is no ptxas at '%s'\n"
                            "hint: name a version or the program, as in /usr/local/cuda/bin/ptxas",
                            wanted);
    g_autofree char *path = cb_path_resolve(NULL, found);
    return cb_intern(path);
}

const CbPtxas *cb_ptxas_get(const char *name, const char *dir, GError **error)
{
    const char *path = find_ptxas(name, dir, error);
    if (!path)
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!assemblers)
        assemblers = g_hash_table_new(NULL, NULL);
    CbPtxas *ptxas = g_hash_table_lookup(assemblers, path);
    if (!ptxas && (ptxas = examine(path, error)))
        g_hash_table_insert(assemblers, (gpointer)path, ptxas);
    return ptxas;
}

static char *dry_run(const char *nvcc, GError **error)
{
    return output_of(CB_WORDS(nvcc, "--dryrun", "-c", "x.cu"), error);
}

/* The commands of a dry run, without its variables and the names of its temporary files. */
static char *commands_of(const char *dryrun)
{
    return cb_word_substitute(dryrun, "^#\\$ \\w+=.*\n|tmpxft_\\w+", "");
}

/* Makes the folder `to`, with a link to each thing in `from` whose name is not in `except`. */
static gboolean link_contents(const char *from, const char *to, const char *const *except,
                              GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(from, 0, error);
    if (!dir || !cb_folder_make(to, error))
        return FALSE;
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *target = g_build_filename(from, name, NULL);
        g_autofree char *link = g_build_filename(to, name, NULL);
        if (!g_strv_contains(except, name) && symlink(target, link) < 0 && errno != EEXIST)
            return cb_fail_errno(error, "make", link);
    }
    return TRUE;
}

/* Makes FOLDER/bin/nvcc, a link to the nvcc in `bin`, and returns it. */
static char *link_nvcc(const char *bin, const CbPtxas *ptxas, GError **error)
{
    g_autofree char *real = g_build_filename(bin, "nvcc", NULL);
    g_autofree char *settings = cb_folder_read(bin, "nvcc.profile", error);
    if (!settings)
        return NULL;
    /* In a profile, += puts the value first. */
    g_autofree char *scripts = g_path_get_dirname(ptxas->script);
    g_autofree char *text = g_strdup_printf("_HERE_ = %s\n_THERE_ = %s\n%s\nPATH += %s:\n", bin,
                                            bin, settings, scripts);
    g_autofree char *folder = make_folder_for(real, text, error);
    if (!folder)
        return NULL;

    /* nvcc looks for some things around itself whatever the profile says: crt and ../targets. */
    g_autofree char *top = g_build_filename(bin, "..", NULL);
    g_autofree char *own_bin = g_build_filename(folder, "bin", NULL);
    g_autofree char *nvcc = g_build_filename(own_bin, "nvcc", NULL);
    gboolean made = link_contents(top, folder, CB_WORDS("bin"), error) &&
                    link_contents(bin, own_bin, CB_WORDS("ptxas", "nvcc.profile"), error) &&
                    cb_folder_write(own_bin, "nvcc.profile", text, error);
    return made ? g_steal_pointer(&nvcc) : NULL;
}

/* `nvcc` may be a script that starts the real one. The link leaves that script out, so the two are
 * checked to run the same commands. */
static const char *make_nvcc(const char *nvcc, const CbPtxas *ptxas, GError **error)
{
    g_autofree char *before = dry_run(nvcc, error);
    if (!before)
        return NULL;
    g_auto(GStrv) bins = cb_words_extract("^#\\$ _HERE_=(.*)$", before, -1);
    if (!bins[0])
        return cb_fail_null(error, CB_ERROR_INPUT, "cannot give %s another ptxas: %s", nvcc,
                            g_strstrip(before));
    g_autofree char *bin = cb_path_resolve(NULL, bins[g_strv_length(bins) - 1]);
    g_autofree char *link = link_nvcc(bin, ptxas, error);
    g_autofree char *after = link ? dry_run(link, error) : NULL;
    if (!after)
        return NULL;
    g_autofree char *expected = commands_of(before);
    g_autofree char *commands = commands_of(after);
    if (!g_str_equal(commands, expected))
        return cb_fail_null(
            error, CB_ERROR_INPUT,
            "cannot give %s another ptxas: it is a wrapper that does more than start %s/nvcc\n"
            "hint: name the real nvcc with --nvcc",
            nvcc, bin);
    return cb_intern(link);
}

const char *cb_ptxas_nvcc(const char *nvcc, const CbOptions *options, const char *dir,
                          GError **error)
{
    const char *name = cb_options_value_of(options, CB_OPTION_PTXAS);
    if (!name)
        return nvcc;
    const CbPtxas *ptxas = cb_ptxas_get(name, dir, error);
    if (!ptxas)
        return NULL;
    g_autofree char *key = g_strjoin("\n", nvcc, ptxas->script, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!compilers)
        compilers = g_hash_table_new(NULL, NULL);
    const char *made = g_hash_table_lookup(compilers, cb_intern(key));
    if (!made && (made = make_nvcc(nvcc, ptxas, error)))
        g_hash_table_insert(compilers, (gpointer)cb_intern(key), (gpointer)made);
    return made;
}
