#include "judge.h"

#include <string.h>

#define RUNTIME_PREFIX "cudaError"
#define DRIVER_PREFIX "CUDA_ERROR_"

/* How much of a line is read on each side of a message, to tell whether CUDA is its source. */
enum { CONTEXT_BYTES = 400 };

/* The driver's names that are not the runtime's in capitals. */
static const struct {
    const char *driver, *name;
} aliases[] = {
    { "OUT_OF_MEMORY", "MemoryAllocation" },
    { "NOT_INITIALIZED", "InitializationError" },
    { "DEVICE_UNAVAILABLE", "DevicesUnavailable" },
    { "INVALID_IMAGE", "InvalidKernelImage" },
    { "NO_BINARY_FOR_GPU", "NoKernelImageForDevice" },
    { "INVALID_HANDLE", "InvalidResourceHandle" },
    { "NOT_FOUND", "SymbolNotFound" },
    { "LAUNCH_FAILED", "LaunchFailure" },
    { "CONTEXT_ALREADY_IN_USE", "DeviceAlreadyInUse" },
    { "INVALID_CONTEXT", "DeviceUninitialized" },
    { "DEINITIALIZED", "CudartUnloading" },
    { "MAP_FAILED", "MapBufferObjectFailed" },
    { "UNMAP_FAILED", "UnmapBufferObjectFailed" },
    { "PRIMARY_CONTEXT_ACTIVE", "SetOnActiveProcess" },
};

/* Every status but those that are no error, and the names that programs give their own macros. */
#define ANY_ERROR "(?!SUCCESS|OK$|CHECK|STRING|TO_|RUNTIME_IN_PROGRESS)[A-Z][A-Z0-9_]+$"

/* A library's error is a word of `prefix` and then what the regular expression `rest` matches. */
static const struct {
    const char *prefix, *rest;
} libraries[] = {
    { "CU", "^(?:BLAS|DNN|DSS|RAND|SOLVER|SPARSE|STATEVEC|TENSOR|TENSORNET)_STATUS_" ANY_ERROR },
    { "CUFFT_", "^(?:INVALID|NOT|MISSING|INCOMPLETE|UNALIGNED)_|^NO_WORKSPACE$|"
                "_(?:FAILED|FAILURE)$|^(?:INTERNAL|PARSE|LICENSE)_ERROR$" },
    { "CUPTI_ERROR_", "^" ANY_ERROR },
    { "NPP_", "^(?!NO_|CHECK_)(?:\\w+_)?ERROR$" },
    { "NV", "^(?:(?:RTC|JITLINK|FATBIN|PTXCOMPILE|VM)_ERROR|JPEG_STATUS)_" ANY_ERROR },
    { "nccl", "^(?:(?:UnhandledCuda|System|Internal|Remote)Error|Invalid(?:Argument|Usage))$" },
};

/* The start of a word, which may follow a terminal's colour code. */
#define WORD "(?:\\b|(?<=\\dm))"

/* What shows that a line reports on a CUDA call. A path such as /usr/local/cuda does not. */
static const char cuda_context[] =
    WORD "cu(?:da)?[A-Z][a-z]|"                                  /* cudaMalloc, cuInit */
         "(?i:(?<![/.-])" WORD "cuda(?:rt)?(?![\\w/.-])|"        /* CUDA: */
         "(?:cuda|gpu)[ _]?(?:err|assert|check|call|fail|safe)|" /* GPUassert, CUDA_CHECK */
         "check_?cuda|kernel (?:launch|fail|error)|launch (?:fail|error)|"
         "\\.cuh?(?:[:(]| at line )\\d)"; /* a.cu:12 */

/* The ends of the text before a message that make it part of a sentence, and those that introduce
 * a quotation although they are words. */
static const char sentence_before[] = "(?<!\\d)[A-Za-z]$|[A-Za-z] $";
static const char introduction[] = "(?i)(?:cuda|error|failed|failure|returned|with|assert) $";

/* The same for the text after it: any word, but a file's name, a call, or one that leads to a
 * place. */
static const char sentence_after[] =
    "^(?:\\w| (?!(?:at|in|on|from|when|while|during|after|file|line|code)\\b|cu(?:da)?[A-Z])"
    "[A-Za-z]++(?![\\w/(]|[.-]\\w))";

/* Each pattern is compiled once, since a program may print millions of harmless lines. */
static gboolean matches(const char *pattern, const char *from, const char *to)
{
    static GMutex lock;
    static GHashTable *compiled;
    g_mutex_lock(&lock);
    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_hash_table_insert(compiled, (gpointer)pattern, regex);
    }
    g_mutex_unlock(&lock);
    return g_regex_match_full(regex, from, to - from, 0, 0, NULL, NULL);
}

static CbCudaMention mention_of(const CbRuntimeError *error, const char *at)
{
    return (CbCudaMention){ cb_intern_printf(RUNTIME_PREFIX "%s", error->name), at, error->kind };
}

/* The error that `word`, a name less its prefix, stands for in either API; or NULL. The table
 * decides, since programs also print names of their own, such as cudaErrorCheck. */
static const CbRuntimeError *look_up(const char *word)
{
    for (guint i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(word, aliases[i].driver))
            word = aliases[i].name;

    g_auto(GStrv) parts = g_strsplit(word, "_", -1);
    g_autofree char *joined = g_strjoinv("", parts);
    for (const CbRuntimeError *error = cb_runtime_errors; error->name; error++)
        if (g_ascii_strcasecmp(error->name, joined) == 0)
            return error;
    return NULL;
}

/* A search of the text from `start` to `end`. Each function below may find an earlier `first`. */
typedef struct {
    const char *start, *end;
    CbCudaMention first;
    gsize first_length; /* of a message; where one starts with another, the longer counts */
} Search;

/* The next `needle` that starts no later than the first mention so far, or NULL. */
static const char *next_match(const Search *search, const char *from, const char *needle)
{
    const char *at = memmem(from, (gsize)(search->end - from), needle, strlen(needle));
    return at && at <= search->first.at ? at : NULL;
}

static const char *end_of_word(const Search *search, const char *at)
{
    while (at < search->end && (g_ascii_isalnum(*at) || *at == '_'))
        at++;
    return at;
}

/* A name may follow a terminal's colour code, or an escape such as the \n of a quoted message. */
static gboolean starts_word(const Search *search, const char *at)
{
    const char *from = at - MIN(at - search->start, 2);
    return !matches("\\w\\z", from, at) || matches("[\\d[]m|\\\\[nrt]", from, at);
}

static void find_name(Search *search, const char *prefix)
{
    for (const char *at = search->start; (at = next_match(search, at, prefix));) {
        const char *rest = at + strlen(prefix);
        const char *end = end_of_word(search, rest);
        g_autofree char *word = g_strndup(rest, (gsize)(end - rest));
        const CbRuntimeError *error = look_up(word);
        if (error && starts_word(search, at))
            search->first = mention_of(error, at);
        at = end;
    }
}

/* A library does not say whether the GPU is to blame, so each of its errors counts as a fault. */
static void find_status(Search *search, const char *prefix, const char *pattern)
{
    for (const char *at = search->start; (at = next_match(search, at, prefix));) {
        const char *rest = at + strlen(prefix);
        const char *end = end_of_word(search, rest);
        if (matches(pattern, rest, end) && starts_word(search, at)) {
            g_autofree char *name = g_strndup(at, (gsize)(end - at));
            search->first = (CbCudaMention){ cb_intern(name), at, CB_CUDA_FAULT };
        }
        at = end;
    }
}

/* Whether the message of `error`, found at `at`, comes from CUDA and is not the program's words. */
static gboolean is_quoted(const Search *search, const CbRuntimeError *error, const char *at)
{
    if (error->wording == CB_WORDING_UNIQUE)
        return TRUE;
    const char *after = at + strlen(error->message);
    const char *from = at;
    while (from > search->start && at - from < CONTEXT_BYTES && from[-1] != '\n')
        from--;
    const char *to = after;
    while (to < search->end && to - after < CONTEXT_BYTES && *to != '\n')
        to++;

    gboolean in_sentence = matches(sentence_before, from, at);
    if (error->wording == CB_WORDING_PHRASE && !in_sentence)
        return TRUE;
    return (!in_sentence || matches(introduction, from, at)) &&
           !matches(sentence_after, after, to) && matches(cuda_context, from, to);
}

static void find_message(Search *search, const CbRuntimeError *error)
{
    gsize length = strlen(error->message);
    for (const char *at = search->start; (at = next_match(search, at, error->message)); at++) {
        if ((at < search->first.at || length > search->first_length) &&
            is_quoted(search, error, at)) {
            search->first = mention_of(error, at);
            search->first_length = length;
        }
    }
}

CbCudaMention cb_cuda_error_find(const char *text, gsize length)
{
    Search search = { .start = text, .end = text + length, .first.at = text + length };
    find_name(&search, RUNTIME_PREFIX);
    find_name(&search, DRIVER_PREFIX);
    for (guint i = 0; i < G_N_ELEMENTS(libraries); i++)
        find_status(&search, libraries[i].prefix, libraries[i].rest);
    for (const CbRuntimeError *error = cb_runtime_errors; error->name; error++)
        if (error->message)
            find_message(&search, error);
    return search.first;
}
