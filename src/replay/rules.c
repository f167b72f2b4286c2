#include "cudabisect/replay/hook.h"

#include "cudabisect/base/words.h"
#include "cudabisect/ptx/ptx.h"

#include <string.h>

/* Text in a definition that is an obstacle for each kernel that uses the definition. The first
 * counts only if the kernel does reach the host's memory: it may then talk to the host as it runs.
 */
static const struct {
    CbObstacle obstacle;
    const char *pattern;
} signs[] = {
    { CB_OBSTACLE_HOST_MEMORY, "\\.(volatile|sys|mmio)\\b" },
    { CB_OBSTACLE_PEERS, "\\smultimem\\.|nccl(Dev)?Kernel|nvshmem" },
    { CB_OBSTACLE_TEXTURES, "\\s(tex|tld4|txq|suld|sust|sured|suq)\\." },
    { CB_OBSTACLE_HEAP, "\\s(malloc|free|__nv_aligned_device_malloc\\w*),\\s*\\(" },
    { CB_OBSTACLE_MANAGED_VARIABLES, "\\.attribute\\(\\.managed" },
    { CB_OBSTACLE_CHILD_KERNELS, "\\s(__cudaCDP2|cuda)LaunchDevice|\\scudaGraphLaunch," },
};

static const char *const reasons[CB_N_OBSTACLES] = {
    [CB_OBSTACLE_NONE] = "nothing is in the way",
    [CB_OBSTACLE_BUDGET] = "the time for comparing launches was used up",
    [CB_OBSTACLE_SIZE] = "it can reach more memory than there is room to save",
    [CB_OBSTACLE_DRIVER] = "the driver does not run the kernel that saves its memory",
    [CB_OBSTACLE_HOST_MEMORY] = "it can reach the host's memory",
    [CB_OBSTACLE_MANAGED_MEMORY] = "it can reach managed memory",
    [CB_OBSTACLE_PEERS] = "it shares memory with another GPU or process",
    [CB_OBSTACLE_TEXTURES] = "it uses textures or surfaces",
    [CB_OBSTACLE_HEAP] = "its module allocates memory in device code",
    [CB_OBSTACLE_OTHER_FAILS] = "the other build's kernel faults, hangs or is refused in its place",
    [CB_OBSTACLE_GRAPH] = "it is launched in a graph, or while one is being captured",
    [CB_OBSTACLE_OLD_DRIVER] = "the driver is older than CUDA 12.4",
    [CB_OBSTACLE_MISMATCH] = "the other build has no kernel with its name, arguments and variables",
    [CB_OBSTACLE_MANAGED_VARIABLES] = "it uses __managed__ variables",
    [CB_OBSTACLE_FUNCTION_POINTERS] = "it uses pointers to functions, or virtual functions",
    [CB_OBSTACLE_CHILD_KERNELS] = "it launches other kernels",
};

const char *cb_obstacle_describe(CbObstacle obstacle)
{
    return reasons[obstacle];
}

/* What all the definitions of one name have to say. */
typedef struct {
    CbObstacle obstacle; /* the worst */
    gboolean is_function;
    gboolean uses_addresses; /* of functions: its code takes one, or calls through one */
    char letter;             /* of a variable */
} Facts;

/* A function's address leads into the module that took it, and is of no use to another. */
static gboolean takes_function_address(const CbPtxSymbol *symbol, GHashTable *facts)
{
    const char *value = strchr(symbol->text, '=');
    g_auto(GStrv) names = symbol->kind == CB_PTX_VARIABLE
                              ? cb_words_extract("([A-Za-z_$][\\w$]*)", value ? value : "", -1)
                              : cb_words_extract("\\smov\\.[ub]64\\s+%\\w+,\\s*([A-Za-z_$][\\w$]*)",
                                                 symbol->text, -1);
    for (char **name = names; *name; name++) {
        const Facts *named = g_hash_table_lookup(facts, *name);
        if (named && named->is_function)
            return TRUE;
    }
    return FALSE;
}

/* Maps each name to its Facts. */
static GHashTable *gather_facts(const GPtrArray *symbols)
{
    GHashTable *all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols) {
        Facts *facts = g_new0(Facts, 1);
        facts->is_function = symbol->kind == CB_PTX_FUNCTION;
        if (symbol->kind == CB_PTX_VARIABLE)
            facts->letter = strstr(symbol->text, ".const") ? CB_HOOK_CONSTANT : CB_HOOK_WRITABLE;
        g_hash_table_insert(all, symbol->name, facts);
    }
    for (guint i = 0; i < G_N_ELEMENTS(signs); i++) {
        g_autoptr(GRegex) sign =
            g_regex_new(signs[i].pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
        CB_FOR_EACH (const CbPtxSymbol, symbol, symbols)
            if (g_regex_match(sign, symbol->text, 0, NULL))
                ((Facts *)g_hash_table_lookup(all, symbol->name))->obstacle = signs[i].obstacle;
    }
    CB_FOR_EACH (const CbPtxSymbol, symbol, symbols) {
        Facts *facts = g_hash_table_lookup(all, symbol->name);
        if (symbol->kind != CB_PTX_VARIABLE)
            facts->uses_addresses |= strstr(symbol->text, ".callprototype") ||
                                     strstr(symbol->text, ".calltargets") ||
                                     takes_function_address(symbol, all);
        else if (takes_function_address(symbol, all))
            facts->obstacle = MAX(facts->obstacle, CB_OBSTACLE_FUNCTION_POINTERS);
    }
    return all;
}

/* The definitions of some PTX. */
typedef struct {
    GPtrArray *symbols;
    GHashTable *facts; /* Facts, by name */
    GHashTable *uses;  /* as from cb_ptx_reachable_by_kernel() */
} Code;

static Code read_code(const char *ptx)
{
    GPtrArray *symbols = cb_ptx_read(ptx);
    return (Code){ symbols, gather_facts(symbols), cb_ptx_reachable_by_kernel(symbols) };
}

static void clear_code(Code *code)
{
    g_clear_pointer(&code->uses, g_hash_table_unref);
    g_clear_pointer(&code->facts, g_hash_table_unref);
    g_clear_pointer(&code->symbols, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Code, clear_code)

/* Whether the kernel's code takes or calls a function's address. TRUE if `code` lacks the kernel.
 */
static gboolean may_use_addresses(const Code *code, const char *kernel)
{
    GHashTable *used = g_hash_table_lookup(code->uses, kernel);
    if (!used)
        return TRUE;
    CB_FOR_EACH_ENTRY (name, unused, used)
        if (((const Facts *)g_hash_table_lookup(code->facts, name))->uses_addresses)
            return TRUE;
    return FALSE;
}

/* Whether addresses of functions may enter or leave the kernel. Under -G, libcu++'s atomics call
 * through a pointer that stays within the thread. The own kernel shows that, by having none. `own`
 * starts as zero, and is read when it is first needed. */
static gboolean may_share_addresses(const CbHookRule *rule, const Code *all, Code *own,
                                    const char *kernel)
{
    if (!may_use_addresses(all, kernel))
        return FALSE;
    if (!own->symbols) {
        g_autofree char *ptx = g_strndup(rule->ptx, rule->own_length);
        *own = read_code(ptx);
    }
    return may_use_addresses(own, kernel);
}

/* The hook does not see the device's heap, and any kernel may be given a pointer into it. With -G a
 * module keeps functions that no kernel calls, such as Thrust's allocators, and those do not count.
 */
static CbObstacle find_module_obstacle(const Code *code)
{
    CB_FOR_EACH_ENTRY (kernel, used, code->uses)
        CB_FOR_EACH_ENTRY (name, unused, used)
            if (((const Facts *)g_hash_table_lookup(code->facts, name))->obstacle ==
                CB_OBSTACLE_HEAP)
                return CB_OBSTACLE_HEAP;
    return CB_OBSTACLE_NONE;
}

/* In order, so that equal rules have equal text. */
static GList *list_names(GHashTable *names)
{
    return g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)strcmp);
}

GBytes *cb_rules_write(const CbHookRule *rule)
{
    g_auto(Code) all = read_code(rule->ptx), own = { 0 };
    CbObstacle for_all = find_module_obstacle(&all);
    g_autoptr(GList) kernels = rule->kernels ? NULL : list_names(all.uses);
    for (const char *const *name = rule->kernels; name && *name; name++)
        kernels = g_list_insert_sorted(kernels, (char *)*name, (GCompareFunc)strcmp);
    for (const char *const *name = rule->cured; name && *name; name++)
        kernels = g_list_append(kernels, (char *)*name);

    GString *text = g_string_new("\n");
    for (const GList *kernel = kernels; kernel; kernel = kernel->next) {
        GHashTable *used = g_hash_table_lookup(all.uses, kernel->data);
        g_autoptr(GList) names = used ? list_names(used) : NULL;
        g_autoptr(GString) variables = g_string_new(NULL);
        CbObstacle obstacle = used ? for_all : CB_OBSTACLE_MISMATCH;
        if (used && may_share_addresses(rule, &all, &own, kernel->data))
            obstacle = MAX(obstacle, CB_OBSTACLE_FUNCTION_POINTERS);
        for (const GList *name = names; name; name = name->next) {
            const Facts *known = g_hash_table_lookup(all.facts, name->data);
            obstacle = MAX(obstacle, known->obstacle);
            if (known->letter)
                g_string_append_printf(variables, " %c%s", known->letter, (char *)name->data);
        }
        gboolean is_cured = rule->cured && g_strv_contains(rule->cured, kernel->data);
        g_string_append_printf(text, "%s %d %d %" G_GUINT64_FORMAT "%s\n", (char *)kernel->data,
                               is_cured ? CB_HOOK_CURE : rule->action, obstacle, rule->launch,
                               variables->str);
    }
    return g_string_free_to_bytes(text);
}
