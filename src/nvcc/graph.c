#include "graph.h"

#include <string.h>

/* Rough shares of a build's time, by CbNvccStageKind. Any other step counts as 1.
 * cudafe++ is overrated, since each of its runs holds up more builds than one of cicc does. */
static const int stage_costs[] = {
    [CB_NVCC_PREPROCESS] = 10, [CB_NVCC_CUDAFE] = 35,  [CB_NVCC_CICC] = 25,  [CB_NVCC_PTXAS] = 3,
    [CB_NVCC_FATBINARY] = 1,   [CB_NVCC_COMPILE] = 25, [CB_NVCC_NVLINK] = 1, [CB_NVCC_LINK] = 7,
};

typedef struct {
    CbGraph *graph;
    CbShortcuts shortcuts;
    GHashTable *latest; /* name to CbFile */
    CbFile *libraries;  /* once something has needed it */
    GHashTable *wanted; /* if it stops at the cubins: their names and those of what leads to them */
} Builder;

static void step_free(void *data)
{
    CbStep *step = data;
    g_strfreev(step->argv);
    g_ptr_array_unref(step->inputs);
    g_ptr_array_unref(step->outputs);
    g_ptr_array_unref(step->readers);
    g_clear_pointer(&step->result, cb_step_result_unref);
    g_free(step);
}

static void file_free(void *file)
{
    g_free(((CbFile *)file)->name);
    g_free(file);
}

void cb_graph_free(CbGraph *graph)
{
    g_ptr_array_unref(graph->steps);
    g_ptr_array_unref(graph->files);
    g_ptr_array_unref(graph->products);
    g_ptr_array_unref(graph->intermediates);
    g_free(graph);
}

gboolean cb_step_runs(const CbStep *step, CbNvccStageKind kind)
{
    return step->kind == CB_STEP_STAGE && step->stage->kind == kind;
}

/* Takes `argv`. */
static CbStep *add_step(Builder *builder, CbStepKind kind, const CbNvccStage *stage, char **argv)
{
    CbStep *step = g_new0(CbStep, 1);
    step->kind = kind;
    step->stage = stage;
    step->argv = argv;
    step->inputs = g_ptr_array_new();
    step->outputs = g_ptr_array_new();
    step->readers = g_ptr_array_new();
    step->order = builder->graph->steps->len;
    g_ptr_array_add(builder->graph->steps, step);
    return step;
}

static CbFile *add_output(Builder *builder, CbStep *step, const char *name)
{
    CbFile *file = CB_NEW(CbFile, .name = g_strdup(name), .maker = step);
    g_ptr_array_add(builder->graph->files, file);
    g_ptr_array_add(step->outputs, file);
    if (name)
        g_hash_table_replace(builder->latest, file->name, file);
    return file;
}

/* `file` is NULL for a digest that only a cached step needs. */
static void add_input(CbStep *step, CbFile *file)
{
    if (!file)
        return;
    file->needed = TRUE;
    step->missing++;
    g_ptr_array_add(step->inputs, file);
    g_ptr_array_add(file->maker->readers, step);
}

static gboolean is_wanted(const Builder *builder, const char *name)
{
    return builder->wanted && g_hash_table_contains(builder->wanted, name);
}

/* Adds the file that the build plan has in place of `name`, if it has one. `made` is the stage's
 * own, or NULL if the stage is not run. */
static CbFile *add_replacement(Builder *builder, const CbNvccStage *stage, const char *name,
                               CbFile *made)
{
    const CbNvccCall *call = builder->graph->call;
    const char *replacement = cb_plan_replacement(call->plan, call->id, name);
    if (!replacement)
        return made;
    CbStep *replace = add_step(builder, CB_STEP_REPLACE, stage, NULL);
    replace->replacement = replacement;
    add_input(replace, made);
    return add_output(builder, replace, name);
}

/* Adds an output that nvcc's dry run names. Returns the file that later stages get for it. */
static CbFile *add_intermediate(Builder *builder, CbStep *step, const char *name)
{
    CbFile *file = add_replacement(builder, step->stage, name, add_output(builder, step, name));
    file->needed |= is_wanted(builder, name);
    g_ptr_array_add(builder->graph->intermediates, file);
    return file;
}

static CbFile *stage_input(const Builder *builder, const CbNvccStage *stage, guint index)
{
    return g_hash_table_lookup(builder->latest, stage->inputs->pdata[index]);
}

static void add_stage_inputs(const Builder *builder, CbStep *step)
{
    for (guint i = 0; i < step->stage->inputs->len; i++)
        add_input(step, stage_input(builder, step->stage, i));
}

/* A host stage's words but those that match `dropped`, with `mode` for -c, writing `output`. */
static char **host_command(const CbNvccStage *stage, const char *const *dropped, const char *mode,
                           const char *output)
{
    CbWords *words = cb_words_from(CB_WORDS(stage->argv[0]));
    for (char **word = stage->argv + 1; *word; word++) {
        if (g_str_equal(word[-1], "-o"))
            cb_words_add_printf(words, CB_STAGE_DIR "%s", output);
        else if (mode && g_str_equal(*word, "-c"))
            cb_words_add(words, mode);
        else if (!dropped || !cb_word_matches(*word, dropped))
            cb_words_add(words, *word);
    }
    return cb_words_finish(words);
}

/* A stage's tool, those of its words that match `kept`, and then `rest`. */
static char **short_command(const CbNvccStage *stage, const char *const *kept,
                            const char *const *rest)
{
    CbWords *words = cb_words_from(CB_WORDS(stage->argv[0]));
    for (char **word = stage->argv + 1; *word; word++)
        if (cb_word_matches(*word, kept))
            cb_words_add(words, *word);
    cb_words_add_all(words, rest);
    return cb_words_finish(words);
}

static CbFile *add_tools(Builder *builder, const CbNvccStage *stage)
{
    if (!builder->graph->cached)
        return NULL;
    const char *language = cb_words_value(cb_words_of(stage->argv), "-x");
    char **argv = short_command(stage, CB_WORDS("-m*=native", "-fuse-ld=*"),
                                CB_WORDS("-x", language ? language : "c++"));
    return add_output(builder, add_step(builder, CB_STEP_TOOLS, stage, argv), NULL);
}

/* The link is the last stage, but nvlink reads the same libraries before it. */
static CbFile *add_libraries(Builder *builder)
{
    if (!builder->libraries && builder->graph->cached) {
        const GPtrArray *stages = builder->graph->dryrun->stages;
        const CbNvccStage *link = stages->pdata[stages->len - 1];
        char **argv =
            host_command(link, CB_WORDS(CB_STAGE_DIR "*", "-D?*", "-O[0-3]"), NULL, "trial");
        CbStep *step = add_step(builder, CB_STEP_LIBRARIES, link, argv);
        builder->libraries = add_output(builder, step, NULL);
    }
    return builder->libraries;
}

static char *output_name(const CbNvccStage *stage)
{
    return stage->product ? g_path_get_basename(stage->product)
                          : g_strdup(stage->outputs->pdata[0]);
}

static void note_product(Builder *builder, const CbNvccStage *stage, CbFile *file)
{
    CbGraph *graph = builder->graph;
    if (!stage->product)
        return;
    file->needed = TRUE;
    graph->output = graph->output ? graph->output : stage->product;
    g_ptr_array_add(graph->products, file);
}

static void add_split(Builder *builder, const CbNvccStage *stage, CbFile *whole)
{
    CbStep *step = add_step(builder, CB_STEP_SPLIT, stage, NULL);
    step->shortcut = CB_SHORTCUT_PATCH_OBJECTS;
    add_input(step, whole);
    g_autofree char *name = g_strconcat(whole->name, ".blank", NULL);
    CbFile *c_file = add_output(builder, step, whole->name);
    c_file->placeholder = add_output(builder, step, name);
    c_file->fatbin = add_output(builder, step, NULL);
}

/* Patches into `unpatched` the fatbin of each of `holders`, CbFile, that has one. */
static CbFile *add_patch(Builder *builder, CbFile *unpatched, const GPtrArray *holders)
{
    CbStep *step = add_step(builder, CB_STEP_PATCH, unpatched->maker->stage, NULL);
    step->shortcut = unpatched->maker->shortcut;
    add_input(step, unpatched);
    CB_FOR_EACH (const CbFile, holder, holders) {
        if (holder->fatbin) {
            add_input(step, holder->placeholder);
            add_input(step, holder->fatbin);
        }
    }
    return add_output(builder, step, unpatched->name);
}

static void add_device_stage(Builder *builder, const CbNvccStage *stage)
{
    CbFile *libraries = stage->kind == CB_NVCC_NVLINK ? add_libraries(builder) : NULL;
    CbStep *step = add_step(builder, CB_STEP_STAGE, stage, g_strdupv(stage->argv));
    add_stage_inputs(builder, step);
    add_input(step, libraries);
    for (guint i = 0; i < stage->outputs->len; i++) {
        CbFile *file = add_intermediate(builder, step, stage->outputs->pdata[i]);
        if ((builder->shortcuts & CB_SHORTCUT_PATCH_OBJECTS) &&
            g_str_has_suffix(file->name, ".fatbin.c"))
            add_split(builder, stage, file);
    }
}

static void add_preprocess(Builder *builder, const CbNvccStage *stage)
{
    CbStep *step = add_step(builder, CB_STEP_PREPROCESS, stage, g_strdupv(stage->argv));
    add_stage_inputs(builder, step);
    add_intermediate(builder, step, stage->outputs->pdata[0]);
    add_output(builder, step, NULL);
}

/* The host compile in `mode`, -c or -S, after the scan of its headers. */
static CbFile *add_compiler(Builder *builder, const CbNvccStage *stage, const char *mode,
                            const char *output, CbFile *tools)
{
    CbFile *headers = NULL;
    if (builder->graph->cached) {
        g_auto(GStrv) own = host_command(stage, NULL, "-E", "headers.ii");
        char **argv =
            cb_words_concat(cb_words_of(own), cb_words_of(builder->graph->dryrun->scan_flags));
        CbStep *scan = add_step(builder, CB_STEP_HEADERS, stage, argv);
        add_stage_inputs(builder, scan);
        headers = add_output(builder, scan, NULL);
    }
    CbStep *step = add_step(builder, CB_STEP_STAGE, stage, host_command(stage, NULL, mode, output));
    add_stage_inputs(builder, step);
    add_input(step, headers);
    add_input(step, tools);
    return add_output(builder, step, output);
}

/* Compiles to assembly without the fatbin, assembles with its placeholder, then patches. */
static CbFile *add_patched_compile(Builder *builder, const CbNvccStage *stage, const char *name,
                                   const CbFile *c_file, CbFile *tools)
{
    g_autofree char *assembly_path = g_strconcat(CB_STAGE_DIR, name, ".s", NULL);
    g_autofree char *object_path = g_strconcat(CB_STAGE_DIR, name, NULL);
    CbFile *assembly =
        add_compiler(builder, stage, "-S", assembly_path + strlen(CB_STAGE_DIR), tools);

    char **argv = short_command(stage, CB_WORDS("-[gm]*", "-w"),
                                CB_WORDS("-c", assembly_path, "-o", object_path));
    CbStep *step = add_step(builder, CB_STEP_STAGE, stage, argv);
    step->shortcut = CB_SHORTCUT_PATCH_OBJECTS;
    add_input(step, assembly);
    add_input(step, c_file->placeholder);
    add_input(step, tools);
    CbFile *unpatched = add_output(builder, step, name);

    CbFile *object = add_patch(builder, unpatched, assembly->maker->inputs);
    object->unpatched = unpatched;
    object->placeholder = c_file->placeholder;
    object->fatbin = c_file->fatbin;
    return object;
}

static void add_compile(Builder *builder, const CbNvccStage *stage)
{
    const CbFile *c_file = NULL;
    for (guint i = 0; i < stage->inputs->len; i++)
        if (stage_input(builder, stage, i)->fatbin)
            c_file = stage_input(builder, stage, i);

    g_autofree char *name = output_name(stage);
    CbFile *tools = add_tools(builder, stage);
    note_product(builder, stage,
                 c_file ? add_patched_compile(builder, stage, name, c_file, tools)
                        : add_compiler(builder, stage, "-c", name, tools));
}

static void add_link(Builder *builder, const CbNvccStage *stage)
{
    CbFile *tools = add_tools(builder, stage);
    CbFile *libraries = add_libraries(builder);
    g_autofree char *name = output_name(stage);
    char **argv = host_command(stage, CB_WORDS("-D?*"), NULL, name);
    CbStep *step = add_step(builder, CB_STEP_STAGE, stage, argv);
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    for (guint i = 0; i < stage->inputs->len; i++) {
        CbFile *object = stage_input(builder, stage, i);
        if ((builder->shortcuts & CB_SHORTCUT_PATCH_PROGRAM) && object->unpatched) {
            step->shortcut = CB_SHORTCUT_PATCH_PROGRAM;
            g_ptr_array_add(holders, object);
            object = object->unpatched;
        }
        add_input(step, object);
    }
    add_input(step, tools);
    add_input(step, libraries);
    CbFile *program = add_output(builder, step, name);
    note_product(builder, stage, holders->len > 0 ? add_patch(builder, program, holders) : program);
}

/* Only GCC is known to make the same object by way of -S. A sanitizer records line numbers of
 * x.fatbin.c, which splitting it changes. */
static CbShortcuts possible_shortcuts(const CbDryrun *dryrun)
{
    gboolean cuda = FALSE;
    CB_FOR_EACH (const CbNvccStage, stage, dryrun->stages) {
        const char *const *argv = cb_words_of(stage->argv);
        if (cb_words_find(argv, CB_WORDS("--clang*", "--pgc*", "--icc*", "-fsanitize=*")))
            return 0;
        cuda |= stage->kind == CB_NVCC_CUDAFE;
    }
    return cuda ? CB_SHORTCUTS_ALL : 0;
}

/* Whether the stage makes a wanted file that the build plan does not replace. */
static gboolean must_run(const Builder *builder, const CbNvccStage *stage)
{
    const CbNvccCall *call = builder->graph->call;
    CB_FOR_EACH (const char, name, stage->outputs)
        if (is_wanted(builder, name) && !cb_plan_replacement(call->plan, call->id, name))
            return TRUE;
    return !builder->wanted;
}

static void find_wanted(const Builder *builder)
{
    const GPtrArray *stages = builder->graph->dryrun->stages;
    guint before_link = 0;
    while (before_link < stages->len &&
           ((CbNvccStage *)stages->pdata[before_link])->kind != CB_NVCC_NVLINK)
        before_link++;
    for (guint i = before_link; i-- > 0;) {
        const CbNvccStage *stage = stages->pdata[i];
        CB_FOR_EACH (char, name, stage->outputs)
            if (cb_word_matches(name, CB_WORDS("*.ptx", "*.cubin", "*.fatbin.c")))
                g_hash_table_add(builder->wanted, name);
        for (guint j = 0; j < stage->inputs->len && must_run(builder, stage); j++)
            g_hash_table_add(builder->wanted, stage->inputs->pdata[j]);
    }
}

/* What the stage would read is still made, since the list of a step's outputs is in its key. */
static void leave_out(Builder *builder, const CbNvccStage *stage)
{
    for (guint i = 0; i < stage->inputs->len; i++)
        if (stage_input(builder, stage, i))
            stage_input(builder, stage, i)->needed = TRUE;
    CB_FOR_EACH (const char, name, stage->outputs)
        if (is_wanted(builder, name))
            g_ptr_array_add(builder->graph->intermediates,
                            add_replacement(builder, stage, name, NULL));
}

/* Drops the outputs that nothing reads, and works out the priorities. */
static void finish_steps(CbGraph *graph)
{
    for (guint i = graph->steps->len; i-- > 0;) {
        CbStep *step = graph->steps->pdata[i];
        for (guint j = step->outputs->len; step->kind == CB_STEP_STAGE && j-- > 0;)
            if (!((CbFile *)step->outputs->pdata[j])->needed)
                g_ptr_array_remove_index(step->outputs, j);

        for (guint j = 0; j < step->readers->len; j++)
            step->priority = MAX(step->priority, ((CbStep *)step->readers->pdata[j])->priority);
        gboolean assembles = step->shortcut == CB_SHORTCUT_PATCH_OBJECTS;
        gboolean costly = step->kind == CB_STEP_PREPROCESS || step->kind == CB_STEP_STAGE;
        step->priority += costly && !assembles ? stage_costs[step->stage->kind] : 1;
    }
}

CbGraph *cb_graph_new(const CbDryrun *dryrun, const CbNvccCall *call, gboolean cached,
                      CbShortcuts shortcuts)
{
    CbGraph *graph = g_new0(CbGraph, 1);
    graph->dryrun = dryrun;
    graph->call = call;
    graph->cached = cached;
    graph->intermediates = g_ptr_array_new();
    graph->steps = g_ptr_array_new_with_free_func(step_free);
    graph->files = g_ptr_array_new_with_free_func(file_free);
    graph->products = g_ptr_array_new();

    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    shortcuts &= possible_shortcuts(dryrun);
    Builder builder = { .graph = graph, .shortcuts = shortcuts, .latest = latest };
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    if (call->stops_at_cubin) {
        builder.wanted = wanted;
        find_wanted(&builder);
    }
    CB_FOR_EACH (const CbNvccStage, stage, dryrun->stages) {
        if (!must_run(&builder, stage))
            leave_out(&builder, stage);
        else if (stage->kind == CB_NVCC_PREPROCESS)
            add_preprocess(&builder, stage);
        else if (stage->kind == CB_NVCC_COMPILE)
            add_compile(&builder, stage);
        else if (stage->kind == CB_NVCC_LINK)
            add_link(&builder, stage);
        else
            add_device_stage(&builder, stage);
    }
    finish_steps(graph);
    return graph;
}
