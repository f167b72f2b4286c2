#include "inquiry.h"

#include "cudabisect/folder.h"
#include "cudabisect/shutdown.h"
#include "cudabisect/words.h"

/* Where all of a kernel differs, the failing side's code is at the end of the diff. */
enum { HEAD_LINES = 20, TAIL_LINES = 45 };

enum { MAX_LISTING_BYTES = 1 << 30 };

CbInquiry *cb_inquiry_new(CbHunt *hunt, CbFinding *finding, gboolean flips, GError **error)
{
    char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "explain", error);
    if (!folder)
        return NULL;
    CbSubject *subject = hunt->subject;
    CbInquiry *inquiry = g_new(CbInquiry, 1);
    *inquiry = (CbInquiry){
        .hunt = hunt,
        .c = cb_subject_case(subject),
        .finding = finding,
        .failure = cb_subject_outcome(subject, finding->failing),
        .options[CB_PASSING] = flips ? cb_subject_options(subject, finding->passing) : NULL,
        .options[CB_FAILING] = cb_subject_options(subject, finding->failing),
        .folder = folder,
        .kernels = g_ptr_array_new_with_free_func(g_free),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .facts.signature = finding->signature,
        .facts.build_fails = cb_build_owns_signature(finding->signature),
        .facts.flips = flips,
        .facts.confirmed = finding->confirmed,
        .explanation = cb_explanation_new(),
    };
    inquiry->toolkit = cb_builder_toolkit(cb_lab_builder(cb_subject_lab(subject)), inquiry->c,
                                          inquiry->options[CB_FAILING], NULL);
    return inquiry;
}

void cb_inquiry_free(CbInquiry *inquiry)
{
    for (CbSide side = 0; side < CB_N_SIDES; side++) {
        g_clear_pointer(&inquiry->options[side], g_ptr_array_unref);
        cb_kept_free(inquiry->kept[side]);
    }
    cb_folder_remove(inquiry->folder);
    g_free(inquiry->folder);
    g_free(inquiry->why_not_kept);
    g_ptr_array_unref(inquiry->kernels);
    g_hash_table_unref(inquiry->files);
    cb_explanation_free(inquiry->explanation);
    g_free(inquiry);
}

const char *cb_side_name(CbSide side)
{
    return side == CB_PASSING ? "passing" : "failing";
}

CbOptions *cb_inquiry_changes(const CbHunt *hunt, const CbFinding *finding)
{
    g_autoptr(CbOptions) passing = cb_subject_options(hunt->subject, finding->passing);
    g_autoptr(CbOptions) failing = cb_subject_options(hunt->subject, finding->failing);
    const CbOptions *sides[] = { passing, failing };
    CbOptions *changes = cb_options_copy(NULL);
    for (CbSide side = 0; side < CB_N_SIDES; side++)
        for (guint i = 0; i < sides[side]->len; i++)
            if (!cb_options_contain(sides[!side], cb_options_at(sides[side], i)))
                g_ptr_array_add(changes, sides[side]->pdata[i]);
    return changes;
}

static void append(char ***list, char *sentence)
{
    guint length = g_strv_length(*list);
    *list = g_renew(char *, *list, length + 2);
    (*list)[length] = sentence;
    (*list)[length + 1] = NULL;
}

void cb_inquiry_say(CbInquiry *inquiry, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *sentence = g_strdup_vprintf(format, values);
    va_end(values);
    g_info("%s: %s", inquiry->c->name, sentence);
    append(&inquiry->explanation->evidence, sentence);
}

void cb_inquiry_advise(CbInquiry *inquiry, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    append(&inquiry->explanation->advice, g_strdup_vprintf(format, values));
    va_end(values);
}

gboolean cb_inquiry_skip(CbInquiry *inquiry, const char *step, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *reason = g_strdup_vprintf(format, values);
    va_end(values);
    append(&inquiry->explanation->not_done,
           g_strdup_printf("%s: %s%s", step, reason, g_str_has_suffix(reason, ".") ? "" : "."));
    return TRUE;
}

void cb_inquiry_exhibit(CbInquiry *inquiry, const char *title, const char *file, const char *text)
{
    g_hash_table_insert(inquiry->files, g_strdup(file), g_strdup(text));

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    guint n_lines = g_strv_length(lines);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (guint i = 0; i < n_lines; i++) {
        if (i < HEAD_LINES || i + TAIL_LINES >= n_lines)
            g_string_append_printf(shown, "%s%s", lines[i], lines[i + 1] ? "\n" : "");
        else if (i == HEAD_LINES)
            g_string_append_printf(shown, "[... a bundle has all %u lines, in %s]\n", n_lines - 1,
                                   file);
    }
    cb_explanation_add_exhibit(inquiry->explanation, title, shown->str);
}

gboolean cb_inquiry_test(CbInquiry *inquiry, CbTrial *trials, guint n_trials, CbSign *signs,
                         GError **error)
{
    return cb_hunt_test_all(inquiry->hunt, inquiry->finding, trials, n_trials, signs, error);
}

CbOptions *cb_inquiry_layer(const CbInquiry *inquiry, const CbOptions *base, const char *flags)
{
    g_autoptr(CbOptions) over = cb_options_parse(flags, inquiry->c->dir, NULL);
    g_assert(over);
    return cb_space_layer(inquiry->hunt->space, base, over);
}

gboolean cb_inquiry_probe(CbInquiry *inquiry, const CbOptions *base, const char *flags,
                          CbSign *sign, GError **error)
{
    g_autoptr(CbOptions) options = cb_inquiry_layer(inquiry, base, flags);
    CbTrial trial = { .options = options };
    *sign = CB_SIGN_UNKNOWN;
    return cb_space_excludes(inquiry->hunt->space, options) ||
           cb_inquiry_test(inquiry, &trial, 1, sign, error);
}

CbProcessResult *cb_inquiry_nvcc(const CbInquiry *inquiry, const CbCase *c,
                                 const CbOptions *options, const char *const *mode, GError **error)
{
    CbBuilder *builder = cb_lab_builder(cb_subject_lab(inquiry->hunt->subject));
    const CbToolkit *toolkit = cb_builder_toolkit(builder, c, options, error);
    g_auto(GStrv) args = toolkit ? cb_builder_arguments(builder, c, options, error) : NULL;
    if (!args)
        return NULL;
    g_auto(GStrv) start = cb_words_concat(CB_WORDS(toolkit->nvcc), mode);
    g_auto(GStrv) argv = cb_words_concat((const char *const *)start, (const char *const *)args);
    g_autofree const char **own_env = cb_options_env(options);
    g_autofree char *tmpdir = g_strconcat("TMPDIR=", inquiry->folder, NULL);
    g_auto(GStrv) env = cb_words_concat(own_env, CB_WORDS(tmpdir));
    CbCommand command = {
        .argv = (const char *const *)argv,
        .dir = c->dir,
        .env = (const char *const *)env,
        .timeout_s = c->build_timeout_s,
        .keep_bytes = MAX_LISTING_BYTES,
    };
    return cb_process_run(&command, error);
}

char *cb_demangle(const char *name, gboolean in_full, GError **error)
{
    CbCommand command = { .argv = in_full ? CB_WORDS("c++filt", name)
                                          : CB_WORDS("c++filt", "--no-params", name) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, error);
    if (!result)
        return NULL;
    return cb_process_succeeded(result) ? g_strchomp(g_strdup(result->out->str)) : g_strdup(name);
}

guint cb_inquiry_sm(const CbInquiry *inquiry)
{
    const CbGpu *gpu = cb_subject_gpu(inquiry->hunt->subject);
    return gpu ? gpu->sm : G_MAXUINT;
}
