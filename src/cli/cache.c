/* cudabisect cache: shows or empties the stage cache. */
#include "cli.h"
#include "cudabisect/base/json.h"
#include "cudabisect/nvcc/compiler.h"

#include <stdio.h>

static void print_json(const char *dir, const CbCacheUsage *usage, guint64 limit)
{
    g_autofree char *text_dir = g_utf8_make_valid(dir, -1);
    g_autoptr(cJSON) document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "schema", 1);
    cJSON_AddStringToObject(document, "dir", text_dir);
    cJSON_AddNumberToObject(document, "entries", (double)usage->entries);
    cJSON_AddNumberToObject(document, "bytes", (double)usage->bytes);
    cJSON_AddNumberToObject(document, "limit", (double)limit);
    g_autofree char *text = cJSON_Print(document);
    puts(text);
}

static gboolean show(const CbArgs *args, GError **error)
{
    CbCacheUsage usage;
    guint64 limit;
    if (!cb_cache_limit(&limit, error) || !cb_cache_measure(args->cache_dir, &usage, error))
        return FALSE;
    if (args->json) {
        print_json(args->cache_dir, &usage, limit);
        return TRUE;
    }
    g_autofree char *size = g_format_size(usage.bytes);
    g_autofree char *max_size = g_format_size(limit);
    printf("folder   %s\nentries  %" G_GUINT64_FORMAT "\nsize     %s of %s\n", args->cache_dir,
           usage.entries, size, max_size);
    return TRUE;
}

static gboolean clean(const CbArgs *args, GError **error)
{
    CbCacheUsage removed;
    if (!cb_cache_clean(args->cache_dir, &removed, error))
        return FALSE;
    if (args->json)
        return show(args, error);
    g_autofree char *size = g_format_size(removed.bytes);
    printf("Removed %" G_GUINT64_FORMAT " %s (%s) from %s\n", removed.entries,
           removed.entries == 1 ? "entry" : "entries", size, args->cache_dir);
    return TRUE;
}

CbExit cb_cli_cache(char **argv, GError **error)
{
    static const CbUsage usage = {
        .operands = "info|clean",
        .summary = "Show the size of the build cache, or empty it.\n"
                   "$CUDABISECT_CACHE_SIZE limits the size (default 5G). When the cache is full,\n"
                   "the entries that were used longest ago are deleted.",
        .example = "cudabisect cache info",
        .takes = CB_TAKES_JSON | CB_TAKES_CACHE,
        .unlisted = { "quiet" },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (!args)
        return CB_EXIT_INPUT;
    const char *verb = g_strv_length(args->operands) == 1 ? args->operands[0] : "";
    if (g_str_equal(verb, "info"))
        return show(args, error) ? CB_EXIT_YES : CB_EXIT_UNJUDGED;
    if (g_str_equal(verb, "clean"))
        return clean(args, error) ? CB_EXIT_YES : CB_EXIT_UNJUDGED;
    return cb_fail_usage(error, "cache takes one word: info or clean");
}
