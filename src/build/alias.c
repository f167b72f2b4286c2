#include "alias.h"

#include "cudabisect/error.h"
#include "cudabisect/shell.h"
#include "path.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static gboolean needs_alias(const char *file, const char *real)
{
    return strpbrk(file, "$`") || strpbrk(real, "$`") || strchr(basename(file), ',');
}

/* nvcc would take a leading dash for an option, and gcc a leading '@' for a file of them. */
static char *plain_name(const char *file)
{
    return g_strconcat(*file == '-' || *file == '@' ? "./" : "", file, NULL);
}

static char *alias_name(const char *real)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, real, -1);
    char *name = g_strdup_printf("%.8s-%s", digest, basename(real));
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".+-", '_');
}

static gboolean make_alias(const char *alias, const char *real, GError **error)
{
    if (!cb_path_is_source(real))
        return symlink(real, alias) == 0 || errno == EEXIST || cb_fail_errno(error, "make", alias);
    g_autofree char *text = g_strdup_printf("#include \"%s\"\n", real);
    return g_file_test(alias, G_FILE_TEST_EXISTS) || g_file_set_contents(alias, text, -1, error);
}

char *cb_alias_name(const char *dir, const char *file, const char *scratch, GError **error)
{
    g_autofree char *real = cb_path_real(dir, file);
    if (strpbrk(file, "\"\n") || strpbrk(real, "\"\n")) {
        cb_fail(error, CB_ERROR_INPUT,
                "cannot build %s: nvcc cannot take a path with a double quote or a line break\n"
                "hint: rename the file or its folder",
                real);
        return NULL;
    }
    if (!needs_alias(file, real))
        return plain_name(file);
    g_autofree char *name = alias_name(real);
    g_autofree char *alias = g_build_filename(scratch, name, NULL);
    return make_alias(alias, real, error) ? g_steal_pointer(&alias) : NULL;
}

void cb_alias_paste(const char *dir, const char *file, GString *preamble, GString *line)
{
    g_autofree char *real = cb_path_real(dir, file);
    if (!needs_alias(file, real)) {
        g_autofree char *name = plain_name(file);
        cb_shell_append(line, name);
        return;
    }
    g_autofree char *name = alias_name(real);
    gboolean source = cb_path_is_source(real);
    if (!preamble->len)
        g_string_append(preamble, "tmp=$(mktemp -d) &&");
    g_string_append(preamble, source ? " printf '#include \"%s\"\\n'" : " ln -s");
    cb_shell_append(preamble, real);
    g_string_append_printf(preamble, " %s\"$tmp/%s\" &&", source ? ">" : "", name);
    g_string_append_printf(line, " \"$tmp/%s\"", name);
}
