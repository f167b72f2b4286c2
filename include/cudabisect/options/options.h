/* What nvcc options mean: their spellings, and which replaces which. */
#ifndef CUDABISECT_OPTIONS_OPTIONS_H
#define CUDABISECT_OPTIONS_OPTIONS_H

#include "cudabisect/base/words.h"

typedef enum {
    CB_OPTION_FLAG,       /* -G, -DN=4, -Xptxas -O1 */
    CB_OPTION_FILE,       /* a source, object or library named among the flags */
    CB_OPTION_ENV,        /* NAME=value, set for the build and for the run */
    CB_OPTION_COMPILER,   /* nvcc=PATH or cuda=VERSION: a whole toolkit */
    CB_OPTION_PTXAS,      /* ptxas=PATH or ptxas=VERSION: only the assembler is another */
    CB_OPTION_BUILD_TYPE, /* CMAKE_BUILD_TYPE:STRING=Debug: a preset, beyond its flags */
    CB_OPTION_CMAKE,      /* USE_FAST:BOOL=ON: any other variable of CMake's cache */
    CB_OPTION_REMOVAL,    /* without=-G: takes that flag out of a project's own compiler calls */
    CB_OPTION_HOST_FLAGS, /* CB_HOST_FLAGS */
} CbOptionKind;

/* The option by which a project's C and C++ compilers get those with CB_TRAIT_ANY_LANGUAGE. */
#define CB_HOST_FLAGS "host_flags=true"

/* In the order of the toolchain. */
typedef enum {
    CB_STAGE_PREPROCESSOR,
    CB_STAGE_HOST,
    CB_STAGE_CICC,
    CB_STAGE_PTXAS,
    CB_STAGE_LINK,
    CB_STAGE_JIT,
    CB_STAGE_RUNTIME,
} CbStage;

typedef enum {
    CB_TRAIT_TARGET = 1 << 0,       /* -arch, -code, -gencode */
    CB_TRAIT_NUMERIC = 1 << 1,      /* changes floating-point results by design */
    CB_TRAIT_HOST_LEVEL = 1 << 2,   /* -On, which does not optimise device code */
    CB_TRAIT_ANY_LANGUAGE = 1 << 3, /* -D, -U, -O, -g: a C compiler takes it too */
    CB_TRAIT_LINK_INPUT = 1 << 4,   /* -l, -L, objects and archives */
    CB_TRAIT_PREREQUISITE = 1 << 5, /* -I, -l, -std: says what the program is, not how to tune it */
    CB_TRAIT_OUTPUT = 1 << 6,       /* -o, -c, -MD, -run: says what nvcc is to make, or where */
    CB_TRAIT_PATH = 1 << 7,         /* its value is a path */
    CB_TRAIT_MODE = 1 << 8, /* -c, -ptx, -shared: an OUTPUT flag by which no program is made */
} CbTrait;

/* One flag, file, variable or compiler that a build can be given. Options are interned: equal
 * options are one pointer, valid for the life of the process and safe to share between threads. */
typedef struct CbOption {
    CbOptionKind kind;
    const char *text;         /* the one spelling that is reported, unquoted: "-Xptxas -O1" */
    const char *const *words; /* nvcc's arguments for it; empty unless a flag or a file */
    const char *name;         /* "-Xptxas", "-D", "CUDA_MODULE_LOADING", "nvcc"; "" for a file */
    const char *value;        /* "-O1", "N=4", "EAGER", a path; NULL if it takes none */
    const char *setting;      /* interned; options that share it replace each other; or NULL */
    CbStage stage;            /* the first stage whose work it changes */
    CbTrait traits;
    guint cost; /* how invasive it is to ship with: lower is milder */

    const struct CbOption *removes; /* the flag of a removal; NULL for any other kind */

    /* nvcc hands its arguments to a shell, so `words` has escapes wherever that would act on them.
     * These are the same without, as a person would write them: for a script. */
    const char *const *plain_words;
} CbOption;

/* An ordered list of `const CbOption *`, which owns none of them. Functions that return one return
 * a new one, which the caller unrefs. Where they take one, NULL is the empty list. */
typedef GPtrArray CbOptions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbOptions, g_ptr_array_unref)

static inline const CbOption *cb_options_at(const CbOptions *options, guint i)
{
    return options->pdata[i];
}

/* Splits `text` as a shell would, expanding nothing, and reads the words as one value: presets
 * become their flags and a build type, and the list is reduced as by
 * cb_options_layer(). A bare word must be a file under `dir`. Paths stay as typed. Options with
 * CB_TRAIT_OUTPUT are refused. Errors are CB_ERROR_INPUT, and name the word but not its place. */
CbOptions *cb_options_parse(const char *text, const char *dir, GError **error);

/* The two halves of cb_options_parse(). On an error `*bad_word`, unless NULL, is the index of the
 * word where the faulty option starts. */
char **cb_options_split(const char *text, GError **error);
CbOptions *cb_options_parse_words(const char *const *words, const char *dir, guint *bad_word,
                                  GError **error);

/* Reads the arguments of a real nvcc command, without nvcc itself. Every bare word is a file,
 * options files are read (under `dir`), and nothing is dropped: pass the result through
 * cb_options_layer() to drop what is overridden. -dc is read as -rdc=true -c. */
CbOptions *cb_options_parse_command(const char *const *words, const char *dir, GError **error);

/* The option whose `text` this is. Never fails: unknown text is a flag that replaces nothing. */
const CbOption *cb_option_from_text(const char *text);

CbOptions *cb_options_from_texts(const char *const *texts);
const CbOption *cb_option_of_env(const char *name, const char *value);

/* `name` ends in its type, as "USE_FAST:BOOL" does. */
const CbOption *cb_option_of_cmake(const char *name, const char *value);

/* Whether it is the build type or another of CMake's variables, which only CMake can be given. */
gboolean cb_option_is_for_cmake(const CbOption *option);

/* Whether it leaves the host's code, and the names in the device's, as they are. */
gboolean cb_option_changes_only_kernels(const CbOption *option);

const CbOption *cb_option_of_compiler(const char *nvcc);
const CbOption *cb_option_of_cuda(const char *version);
const CbOption *cb_option_of_ptxas(const char *version_or_path);

/* Whether `text` is a version of CUDA: 12, 12.8 or 12.8.93. */
gboolean cb_is_version(const char *text);

/* Whether it is cuda= or ptxas=. What such a toolkit refuses to build is skipped. */
gboolean cb_option_swaps_toolkit(const CbOption *option);
const CbOption *cb_option_of_removal(const CbOption *flag);

/* The flags of the preset that `type` names, such as "Release"; none for another name, or NULL. */
CbOptions *cb_options_of_preset(const char *type);

/* For a flag that nvcc refuses, the name of nvcc's that it may be a misspelling of; or NULL. */
const char *cb_option_suggest(const CbOption *option);

/* Whether, in "OPTION,WORD", the flag `word` could be meant for the same tool as `option`. */
gboolean cb_option_may_share_list(const CbOption *option, const char *word);

/* `base`, then `over`. An option of `over` replaces those of `base` that have its setting, that
 * it removes, or that equal it unless it is a link input. Within one list, an option is dropped
 * only for a later one of the same flag and setting: -O3 and "-Xcompiler -O0" both stay, and nvcc
 * decides between them. */
CbOptions *cb_options_layer(const CbOptions *base, const CbOptions *over);

/* The same in place, for `options` that came from cb_options_layer(). */
void cb_options_override(CbOptions *options, const CbOptions *over);

CbOptions *cb_options_copy(const CbOptions *options);
void cb_options_append(CbOptions *options, const CbOptions *more); /* replaces nothing */
gboolean cb_options_contain(const CbOptions *options, const CbOption *option);

/* Those that have any of `traits`, and those that have none. */
CbOptions *cb_options_with(const CbOptions *options, CbTrait traits);
CbOptions *cb_options_without(const CbOptions *options, CbTrait traits);

/* The last option whose `name` this is, or NULL. */
const CbOption *cb_options_find(const CbOptions *options, const char *name);

/* The value of the last option of `kind`, or NULL. */
const char *cb_options_value_of(const CbOptions *options, CbOptionKind kind);

/* With sm_native and compute_native replaced by target `sm` (90). */
CbOptions *cb_options_resolve_native(const CbOptions *options, guint sm);

/* With relative paths made absolute under `dir`, for an nvcc that starts elsewhere. */
CbOptions *cb_options_absolute(const CbOptions *options, const char *dir);

/* Equal for lists that mean the same: order counts only where it counts for nvcc. The caller frees
 * it. Not stable between releases, so never stored. */
char *cb_options_key(const CbOptions *options);

/* NULL-terminated lists of interned strings; the caller frees the list alone, with g_free(). */
const char **cb_options_texts(const CbOptions *options);
const char **cb_options_words(const CbOptions *options); /* nvcc's arguments */
const char **cb_options_plain_words(const CbOptions *options);
const char **cb_options_env(const CbOptions *options); /* NAME=value */

/* Adds nvcc's arguments for `options` to `words`. */
void cb_words_add_options(CbWords *words, const CbOptions *options);

/* The texts of the options, joined by spaces. The caller frees it. */
char *cb_options_join(const CbOptions *options);

/* The options that `option` stands for, as -use_fast_math stands for -ftz=true; often none. */
CbOptions *cb_option_parts(const CbOption *option);

/* Whether nvcc is known to refuse these together, or to ignore one of them. This only saves builds:
 * options are reported as invalid only once nvcc has refused them. */
gboolean cb_options_conflict(const CbOptions *options);

/* Whether a program built so has any machine code, and whether a GPU of target `sm` would run it
 * through the driver's JIT. `default_sm` is the target that nvcc takes when given none. */
gboolean cb_options_make_machine_code(const CbOptions *options);
gboolean cb_options_need_jit(const CbOptions *options, guint sm, guint default_sm);

/* All that is compiled for one virtual architecture. */
typedef struct {
    const char *arch;   /* interned: "90a" */
    const char *name;   /* interned: "sm_90a", or "compute_90" if there is only PTX */
    guint sm;           /* 90 */
    CbOptions *options; /* ask for it alone */
} CbTarget;

/* The targets (CbTarget) that `options` name by number, the oldest first. `sms` (guint, ascending)
 * are those of -arch=all. */
GArray *cb_options_targets(const CbOptions *options, const GArray *sms);

/* The option that asks for target `sm` with `suffix`, which is "", "a" or "f". With a suffix it is
 * a -gencode, since -arch=sm_90a also makes PTX for plain compute_90. */
const CbOption *cb_option_of_target(guint sm, const char *suffix);

/* Whether target `i` of `sms` is the first of its generation, as 80 and 90 are. */
gboolean cb_target_starts_generation(const GArray *sms, guint i);

/* "ptxas", as in JSON. */
const char *cb_stage_name(CbStage stage);

/* ---- split.c: Splits shell text into words and commands. See also cb_options_split(). */

/* A new list of `words`, which a shell has split already. A shell does not split at a no-break
 * space, so this does, where one comes before a flag or at either end of a word. */
char **cb_split_shell_words(const char *const *words);

/* Fails with CB_ERROR_INPUT if `text`, a program's arguments, has an unquoted redirection or pipe.
 * The program would get it as an argument. */
gboolean cb_split_check_arguments(const char *text, GError **error);

/* The commands of a shell line that "&&" joins, each a list of words, without those that are just
 * ":". A single word is the text of the line; several have been through a shell already. Any other
 * syntax than quotes, comments and "&&" is CB_ERROR_INPUT. The caller unrefs the array. */
GPtrArray *cb_split_commands(const char *const *words, GError **error);

/* ---- catalogue.c: The options worth trying when the user names none. */

/* Alternatives for one setting. Not every toolkit accepts every one. */
typedef struct {
    const char *name;          /* "ptxas" and "cicc" hold the levels, from -O3 down to -O0 */
    const char *const *values; /* for cb_options_parse(); may hold sm_native and compute_native */
} CbCatalogueEntry;

/* Ends with an entry whose name is NULL. Targets older than the GPU's depend on the toolkit, and
 * are for the caller to add to the entry "target". */
extern const CbCatalogueEntry cb_catalogue[];

/* The values of the catalogue that are tried first, in this order: for a program that fails, and
 * for one that passes. Each list ends with NULL. */
extern const char *const cb_likeliest_cures[];
extern const char *const cb_likeliest_triggers[];

/* ---- own_flags.c: Options that act on a project's own flags, which are those that its build files
 * pass. */

/* Makes `options` take each of `flags` out of every compiler call, by adding removals to it. */
void cb_options_add_removals(CbOptions *options, const CbOptions *flags);

/* Whether a call that gets `options` loses the project's flag `own`: one of them removes it, or has
 * its setting, or is -G where `own` is -lineinfo. */
gboolean cb_options_displace(const CbOptions *options, const CbOption *own);

/* The texts of those of `own` that `options` have a removal for. The caller frees the list. */
const char **cb_options_removed_texts(const CbOptions *options, const CbOptions *own);

/* Restates a change, given as the options that it adds and drops, in terms of flags: to add the
 * removal of a flag is to drop that flag, and to drop the removal is to add it. */
void cb_options_restate_removals(CbOptions *added, CbOptions *dropped);

/* The first of `own` that `options` neither displace nor can work beside, or NULL. */
const CbOption *cb_options_find_obstacle(const CbOptions *options, const CbOptions *own);

/* ---- changes.c: The difference between two lists of options, as changes that can be made one by
 * one. */

/* A change adds one option (replacing those of its setting), removes one that nothing replaces, or
 * puts the options that both lists have in their new order. Changes have the ids 0 to count - 1,
 * cheapest first. Below, `ids` is an ascending GArray of guint, and NULL means all. */
typedef struct CbChanges CbChanges;

CbChanges *cb_changes_new(const CbOptions *from, const CbOptions *to);
void cb_changes_free(CbChanges *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CbChanges, cb_changes_free)

guint cb_changes_count(const CbChanges *changes);

/* `from` with those changes made. With all of them, it has the cb_options_key() of `to`. */
CbOptions *cb_changes_apply(const CbChanges *changes, const GArray *ids);

/* What those changes add, or move, and what they remove. */
CbOptions *cb_changes_added(const CbChanges *changes, const GArray *ids);
CbOptions *cb_changes_removed(const CbChanges *changes, const GArray *ids);

/* Whether change `id` is also one of `other`, which must start from the same list. */
gboolean cb_changes_shared(const CbChanges *changes, guint id, const CbChanges *other);

/* Whether every change of `part` is one of `whole`. */
gboolean cb_changes_within(const CbChanges *part, const CbChanges *whole);

/* ---- variables.c: The variables from which nvcc takes more flags, to put before and after those
 * of its command. */

#define CB_PREPEND_VARIABLE "NVCC_PREPEND_FLAGS"
#define CB_APPEND_VARIABLE "NVCC_APPEND_FLAGS"
#define CB_FLAG_VARIABLES CB_WORDS(CB_PREPEND_VARIABLE, CB_APPEND_VARIABLE)

/* Adds to `words` the arguments that nvcc reads from such a variable. `value` may be NULL. */
void cb_variable_add_words(CbWords *words, const char *value);

/* The variable `name` of this process as an option, less the flags that `options` replace. NULL if
 * they replace none, or set that variable themselves. Options files are under `dir`. */
const CbOption *cb_variable_trim(const char *name, const CbOptions *options, const char *dir);

/* `options` and both trimmed variables, so that no inherited flag can win over an option. */
CbOptions *cb_options_trim_variables(const CbOptions *options, const char *dir);

#endif
