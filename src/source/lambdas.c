#include "cudabisect/source/source.h"

#define POINTER "cudabisect_data"

/* The token after __attribute__((name)), which is how clang spells __host__ and __device__; or
 * `token` if that is not there. */
static const CbToken *skip_attribute(const CbToken *token, const CbToken *end, const char *name)
{
    enum { NAME_AT = 3, LENGTH = 6 };
    gboolean is_there = end - token > LENGTH && cb_token_is(token, "__attribute__") &&
                        cb_token_is(token + NAME_AT, name);
    return is_there ? token + LENGTH : token;
}

static gboolean is_for_both_sides(const CbToken *token, const CbToken *end)
{
    const CbToken *device = skip_attribute(token, end, "host");
    const CbToken *host = skip_attribute(token, end, "device");
    return (device > token && skip_attribute(device, end, "device") > device) ||
           (host > token && skip_attribute(host, end, "host") > host);
}

/* Two brackets start an attribute, as in [[noreturn]] __host__ __device__ void stop(). */
static gboolean starts_lambda(const CbToken *token, const CbToken *end)
{
    return cb_token_is(token, "[") && is_for_both_sides(cb_token_skip(token, end), end) &&
           !cb_token_is(token + 1, "[");
}

static void insert(CbEdits *edits, const char *text, const char *at, const char *words)
{
    cb_edits_add(edits, (gsize)(at - text), (gsize)(at - text), g_strdup(words), NULL);
}

/* `open` is the bracket of its captures. Returns the token after the lambda. */
static const CbToken *pad(CbEdits *edits, const char *text, const CbToken *open, const CbToken *end)
{
    const CbToken *close = cb_token_skip(open, end) - 1, *body = close + 1;
    while (body < end && !cb_token_is(body, "{"))
        body = cb_token_skip(body, end);
    if (body == end)
        return end;
    const CbToken *last = cb_token_skip(body, end) - 1;

    /* Captures are laid out in the order in which they are listed, or else first used. */
    insert(edits, text, open->start, "({ void *" POINTER " = 0; ");
    if (!cb_token_is(open + 1, "="))
        insert(edits, text, close->start, close == open + 1 ? POINTER : ", " POINTER);
    insert(edits, text, last->start, "(void)" POINTER "; ");
    insert(edits, text, last->start + last->length, "; })");
    return last + 1;
}

char *cb_lambdas_pad(const char *text)
{
    g_autoptr(GArray) tokens = cb_tokens_read(text);
    g_autoptr(CbEdits) edits = cb_edits_new();
    const CbToken *token = (const CbToken *)(void *)tokens->data;
    for (const CbToken *end = tokens->len > 0 ? token + tokens->len : token; token < end;)
        token = starts_lambda(token, end) ? pad(edits, text, token, end) : token + 1;
    return cb_edits_apply(edits, text, NULL);
}
