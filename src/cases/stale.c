#include "stale.h"

#include "cudabisect/base/path.h"
#include "cudabisect/base/words.h"

#include <stdio.h>
#include <string.h>

/* The name of nvcc's host file for X.cu stays in the symbol table of all that is made from it. */
#define HOST_FILE_SUFFIX ".cudafe1.cpp"
#define HOST_FILE_PATTERN "^(?:tmpxft_[0-9a-f_]+-\\d+_)?(.*?)(?:\\.compute_\\w+)?$"

static gboolean is_binary(const char *path)
{
    char start[8] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return FALSE;
    gsize length = fread(start, 1, sizeof start, file);
    (void)fclose(file);
    return length == sizeof start &&
           (memcmp(start, "\177ELF", 4) == 0 || memcmp(start, "!<arch>\n", 8) == 0);
}

static gboolean is_device_code(const char *path)
{
    static const char *const suffixes[] = { ".ptx", ".cubin", ".fatbin", ".optixir", NULL };
    return g_strv_contains(suffixes, cb_path_suffix(path));
}

/* x.o or x.cu.o, where the project has an x.cu. */
static gboolean is_object_of(const char *path, GHashTable *stems)
{
    if (!g_str_has_suffix(path, ".o"))
        return FALSE;
    g_autofree char *stem = cb_path_stem(path);
    g_autofree char *inner = cb_path_stem(stem);
    return g_hash_table_contains(stems, cb_path_is_source(stem) ? inner : stem);
}

/* Whether it names files that end in `ending`, all the project's. A vendor's library has others. */
static gboolean is_linked_from(const char *path, const char *ending, GHashTable *stems)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return FALSE;
    g_autoptr(GRegex) host_file = g_regex_new(HOST_FILE_PATTERN, G_REGEX_RAW, 0, NULL);
    const char *at = g_mapped_file_get_contents(file);
    const char *end = at + g_mapped_file_get_length(file);
    gboolean any = FALSE;
    gsize size = strlen(ending) + 1;
    for (const char *suffix; (suffix = memmem(at, (gsize)(end - at), ending, size));
         at = suffix + size) {
        const char *start = suffix;
        while (start > at && start[-1] != '\0' && start[-1] != '/')
            start--;
        g_autofree char *name = g_strndup(start, (gsize)(suffix - start));
        g_autofree char *stem = g_regex_replace(host_file, name, -1, 0, "\\1", 0, NULL);
        if (!g_hash_table_contains(stems, stem))
            return FALSE;
        any = TRUE;
    }
    return any;
}

static gboolean is_stale(const char *binary, GHashTable *stems)
{
    if (is_object_of(binary, stems) || is_linked_from(binary, HOST_FILE_SUFFIX, stems))
        return TRUE;
    /* nvcc leaves no mark on the C++ files that it compiles, so any may have been its work. */
    return cb_word_matches(binary, CB_WORDS("*.a", "*.so")) &&
           (is_linked_from(binary, ".cpp", stems) || is_linked_from(binary, ".cc", stems) ||
            is_linked_from(binary, ".cxx", stems));
}

void cb_stale_mark(CbTree *tree)
{
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < tree->entries->len; i++) {
        const CbEntry *entry = tree->entries->pdata[i];
        if (cb_path_is_source(entry->path))
            g_hash_table_add(stems, cb_path_stem(entry->path));
    }
    for (guint i = 0; i < tree->entries->len; i++) {
        CbEntry *entry = tree->entries->pdata[i];
        if (entry->kind == CB_ENTRY_OUTER_LINK && is_object_of(entry->path, stems))
            entry->kind = CB_ENTRY_STALE;
        if (entry->kind != CB_ENTRY_FILE)
            continue;
        gboolean binary = is_binary(entry->path);
        if (binary && is_stale(entry->path, stems))
            entry->kind = CB_ENTRY_STALE;
        else if (binary || is_device_code(entry->path))
            entry->kind = CB_ENTRY_PRODUCT;
    }
}

static gboolean complains_of(const char *log, const char *path)
{
    const char *name = basename(path);
    g_autofree char *file = g_regex_escape_string(name, -1);
    g_autofree char *stem =
        cb_path_stem(g_str_has_prefix(name, "lib") ? name + strlen("lib") : name);
    g_autofree char *library = g_regex_escape_string(stem, -1);
    g_autofree char *pattern = g_strdup_printf(
        "(?:No rule to make target|cannot find|Could not open input file) \\S*(?<![\\w.-])%s\\b|"
        "(?<![\\w.-])%s'?(?:: No such file|, needed by)|cannot find -l%s\\b",
        file, file, library);
    return g_regex_match_simple(pattern, log, G_REGEX_RAW, 0);
}

const CbEntry *cb_stale_missed(const CbTree *tree, const char *mirror, const char *log)
{
    for (guint i = 0; i < tree->entries->len; i++) {
        const CbEntry *entry = tree->entries->pdata[i];
        if (entry->kind != CB_ENTRY_STALE)
            continue;
        g_autofree char *copy = cb_tree_place(tree, mirror, entry->path);
        if (!g_file_test(copy, G_FILE_TEST_EXISTS) && complains_of(log, entry->path))
            return entry;
    }
    return NULL;
}
