/* cudabisect toolkit: lists, adds and removes toolkits. */
#include "cli.h"
#include "cudabisect/base/json.h"
#include "cudabisect/toolchain/installed.h"

#include <stdio.h>

static char **wanted_toolkits;
static gboolean fetch;

const GOptionEntry cb_cli_toolkit_entries[] = {
    { "toolkits", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wanted_toolkits,
      "Also try these CUDA versions: 12.4,12.8 or 12.0..13.2 or all", "VERSIONS" },
    { "fetch", 0, 0, G_OPTION_ARG_NONE, &fetch, "With --toolkits: download those that are missing",
      NULL },
    { 0 },
};

static char **parse_terms(char **words, GError **error)
{
    g_autofree char *text = g_strjoinv(",", words);
    return cb_versions_parse(text, error);
}

static gboolean check_here(const char *term, GError **error)
{
    g_autoptr(CbWords) whole = cb_installed_select(CB_TOOLKIT_NVCC, CB_WORDS(term));
    g_autoptr(CbWords) assemblers = cb_installed_select(CB_TOOLKIT_PTXAS, CB_WORDS(term));
    if (whole->len > 0 || assemblers->len > 0)
        return TRUE;
    if (fetch)
        return cb_fail(error, CB_ERROR_SYSTEM, "--toolkits: %s could not be fetched", term);
    return cb_fail(
        error, CB_ERROR_INPUT,
        "--toolkits: '%s' matches no installed toolkit\n"
        "hint: add --fetch to download it; `cudabisect toolkit list` shows what is installed",
        term);
}

gboolean cb_cli_toolkits_prepare(char ***terms, GError **error)
{
    *terms = NULL;
    if (!wanted_toolkits)
        return !fetch || cb_fail(error, CB_ERROR_INPUT, "--fetch needs --toolkits");
    if (!(*terms = parse_terms(wanted_toolkits, error)))
        return cb_fail_prefixed(error, "--toolkits: ");
    g_autoptr(CbWords) failed = cb_words_new();
    CbFetchRequest request = { cb_words_of(*terms), CB_TOOLKIT_NVCC, .any_copy_serves = TRUE };
    if (fetch && !cb_fetch_add(&request, failed, error))
        return FALSE;
    for (char **term = *terms; *term; term++)
        if (!check_here(*term, error))
            return FALSE;
    return TRUE;
}

static void add_path(cJSON *object, const char *name, const char *path)
{
    g_autofree char *text = path ? g_utf8_make_valid(path, -1) : NULL;
    cJSON_AddItemToObject(object, name, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

static void print_json(void)
{
    g_autoptr(cJSON) document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "schema", 1);
    cJSON *toolkits = cJSON_AddArrayToObject(document, "toolkits");
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all()) {
        cJSON *item = cb_json_append_object(toolkits);
        cJSON_AddStringToObject(item, "version", installed->version);
        for (CbTool tool = 0; tool < CB_N_TOOLS; tool++)
            add_path(item, cb_tool_name(tool), installed->tools[tool]);
        cJSON_AddBoolToObject(item, "added", installed->added);
    }
    g_autofree char *text = cJSON_Print(document);
    puts(text);
}

static void print_table(void)
{
    CB_FOR_EACH (const CbInstalled, installed, cb_installed_all())
        printf("%-9s %-10s %s%s\n", installed->version, installed->added ? "added" : "installed",
               installed->folder, installed->tools[CB_TOOLKIT_NVCC] ? "" : " (only ptxas)");
    if (cb_installed_all()->len == 0)
        puts("No toolkit was found. `cudabisect toolkit add VERSION` fetches one.");
}

static gboolean add(const char *const *terms, CbTool tool, GError **error)
{
    g_autoptr(CbWords) failed = cb_words_new();
    if (!cb_fetch_add(&(CbFetchRequest){ .terms = terms, .tool = tool }, failed, error))
        return FALSE;
    g_autofree char *list = cb_versions_join(failed);
    return failed->len == 0 || cb_fail(error, CB_ERROR_SYSTEM, "not added: %s", list);
}

static gboolean carry_out(char **operands, gboolean only_ptxas, GError **error)
{
    const char *verb = operands[0] ? operands[0] : "";
    gboolean adds = g_str_equal(verb, "add");
    if (only_ptxas && !adds)
        return cb_fail(error, CB_ERROR_INPUT, "--only-ptxas is for `toolkit add`");
    if (g_str_equal(verb, "list") && !operands[1])
        return TRUE;
    if (!(adds || g_str_equal(verb, "remove")) || !operands[1])
        return cb_fail(error, CB_ERROR_INPUT,
                       "toolkit takes `list`, `add VERSIONS...` or `remove VERSIONS...`");
    g_auto(GStrv) terms = parse_terms(operands + 1, error);
    if (!terms)
        return FALSE;
    return adds ? add(cb_words_of(terms), only_ptxas ? CB_TOOLKIT_PTXAS : CB_TOOLKIT_NVCC, error)
                : cb_fetch_remove(cb_words_of(terms), error);
}

CbExit cb_cli_toolkit(char **argv, GError **error)
{
    gboolean only_ptxas = FALSE;
    const GOptionEntry entries[] = {
        { "only-ptxas", 0, 0, G_OPTION_ARG_NONE, &only_ptxas,
          "With add: download only ptxas, which is smaller", NULL },
        { 0 },
    };
    const CbUsage usage = {
        .operands = "list | add VERSIONS... | remove VERSIONS...",
        .summary = "List the CUDA toolkits on this machine, download more from conda-forge, or\n"
                   "remove those that you downloaded. VERSIONS is a version (12.8), a list\n"
                   "(12.4,12.8), a range (12.0..13.2) or 'all'.",
        .example = "cudabisect toolkit add 12.4 12.8",
        .takes = CB_TAKES_JSON,
        .entries = { entries },
    };
    g_autoptr(CbArgs) args = cb_args_parse(argv, &usage, error);
    if (!args || !carry_out(args->operands, only_ptxas, error))
        return CB_EXIT_INPUT;
    if (args->json)
        print_json();
    else
        print_table();
    return CB_EXIT_YES;
}
