#include "cross.h"

#include <string.h>

typedef struct {
    const CbKept *giver, *taker;
    const char *suffix;
} Cross;

static GPtrArray *list_files(const CbKept *kept, const char *suffix)
{
    GPtrArray *names = cb_kept_files(kept, suffix, FALSE);
    if (g_str_equal(suffix, CB_PROGRAM))
        g_ptr_array_add(names, CB_PROGRAM);
    return names;
}

gboolean cb_cross_same(const CbInquiry *inquiry, const char *suffix, gboolean *same, GError **error)
{
    const CbKept *passing = inquiry->kept[CB_PASSING];
    const CbKept *failing = inquiry->kept[CB_FAILING];
    g_autoptr(GPtrArray) passing_names = list_files(passing, suffix);
    g_autoptr(GPtrArray) failing_names = list_files(failing, suffix);
    *same = passing_names->len == failing_names->len;
    for (guint i = 0; *same && i < passing_names->len; i++) {
        g_autoptr(GBytes) one = cb_kept_read(passing, passing_names->pdata[i], error);
        g_autoptr(GBytes) other =
            one ? cb_kept_read(failing, failing_names->pdata[i], error) : NULL;
        if (!other)
            return FALSE;
        *same = g_bytes_equal(one, other);
    }
    return TRUE;
}

/* A build for several targets has "x.compute_80.ptx" where a build for one has "x.ptx". */
static char *without_target(const char *name)
{
    g_autoptr(GRegex) target = g_regex_new("\\.compute_\\w+(?=\\.)", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(target, name, -1, 0, "", 0, NULL);
}

/* The one of `names` that stands for `name`, or NULL if there is no telling. */
static const char *find_partner(const GPtrArray *names, const char *name)
{
    g_autofree char *wanted = without_target(name);
    const char *partner = NULL;
    guint n_partners = 0;
    for (guint i = 0; i < names->len; i++) {
        if (g_str_equal(names->pdata[i], name))
            return name;
        g_autofree char *found = without_target(names->pdata[i]);
        if (g_str_equal(found, wanted)) {
            partner = names->pdata[i];
            n_partners++;
        }
    }
    return n_partners == 1 ? partner : NULL;
}

/* ptxas refuses PTX that claims a newer version than its own, even if it uses nothing new. */
static GBytes *adopt_version(GBytes *given, GBytes *own)
{
    static const char directive[] = "\n.version ";
    const char *text = g_bytes_get_data(given, NULL);
    const char *old = strstr(text, directive);
    const char *new = strstr(g_bytes_get_data(own, NULL), directive);
    if (!old || !new)
        return g_bytes_ref(given);
    GString *ptx = g_string_new_len(text, old - text);
    g_string_append_len(ptx, new, (gssize)strcspn(new + 1, "\n") + 1);
    return g_string_free_to_bytes(g_string_append(ptx, strchrnul(old + 1, '\n')));
}

static gboolean hand_over(const Cross *cross, CbRemake *remake, const char *from, const char *to,
                          GError **error)
{
    g_autoptr(GBytes) given = cb_kept_read(cross->giver, from, error);
    if (!given)
        return FALSE;
    if (!g_str_has_suffix(to, ".ptx"))
        return cb_remake_put(remake, to, given, error);
    g_autoptr(GBytes) own = cb_kept_read(cross->taker, to, error);
    g_autoptr(GBytes) adopted = own ? adopt_version(given, own) : NULL;
    return adopted && cb_remake_put(remake, to, adopted, error);
}

static CbBuild *build_cross(CbBuilder *builder, const CbBuildRequest *request, void *data,
                            GError **error)
{
    const Cross *cross = data;
    if (g_str_equal(cross->suffix, CB_PROGRAM))
        return cb_kept_program(cross->giver, cross->giver->folder, cross->taker->options);

    g_autoptr(CbRemake) remake = cb_remake_new(cross->taker, builder, request->folder, error);
    if (!remake)
        return NULL;
    g_autoptr(GPtrArray) given = list_files(cross->giver, cross->suffix);
    g_autoptr(GPtrArray) wanted = list_files(cross->taker, cross->suffix);
    if (wanted->len == 0)
        return cb_kept_nothing(cross->taker, "it has no use for the other side's work files");
    for (guint i = 0; i < wanted->len; i++) {
        const char *partner = find_partner(given, wanted->pdata[i]);
        if (!partner)
            return cb_kept_nothing(cross->taker, "the two sides have different work files");
        if (!hand_over(cross, remake, partner, wanted->pdata[i], error))
            return NULL;
    }
    return cb_remake_finish(remake, NULL, error);
}

gboolean cb_cross_test(CbInquiry *inquiry, const char *suffix, CbSign signs[CB_N_SIDES],
                       GError **error)
{
    g_autofree char *label = g_strconcat("the other side's ", suffix, NULL);
    Cross crosses[CB_N_SIDES];
    CbVariant variants[CB_N_SIDES];
    CbTrial trials[CB_N_SIDES];
    for (CbSide giver = 0; giver < CB_N_SIDES; giver++) {
        crosses[giver] = (Cross){ inquiry->kept[giver], inquiry->kept[!giver], suffix };
        variants[giver] = (CbVariant){ label, build_cross, .data = &crosses[giver] };
        trials[giver] = (CbTrial){ inquiry->options[!giver], .variant = &variants[giver] };
    }
    return cb_inquiry_test(inquiry, trials, CB_N_SIDES, signs, error);
}
