/* Keeps the hook's own memory on the GPU from one launch to the next. */
#include "hook.h"

/* The driver packs smaller allocations together, and ours would come between the program's. */
enum { UNIT = 2 << 20, MAX_KEPT_BYTES = 512 << 20 };

typedef struct Context {
    uint64_t id; /* unlike its handle, this is never given to a later context */
    CbAddress addresses[CB_N_SCRATCHES];
    uint64_t sizes[CB_N_SCRATCHES];
    struct Context *next;
} Context;

static Context *find_current(void)
{
    static Context *contexts;
    uint64_t id = 0;
    cb_cu.CtxGetId(NULL, &id);
    for (Context *context = contexts; context; context = context->next)
        if (context->id == id)
            return context;
    Context *new = cb_resize(NULL, sizeof *new);
    *new = (Context){ id, .next = contexts };
    return contexts = new;
}

static void release(Context *context, CbScratch which)
{
    if (context->sizes[which])
        cb_cu.MemFree_v2(context->addresses[which]);
    context->sizes[which] = 0;
}

CbAddress cb_scratch_get(CbScratch which, uint64_t size, bool *was_replaced)
{
    Context *context = find_current();
    *was_replaced = size >= context->sizes[which];
    if (*was_replaced) {
        release(context, which);
        size = (size / UNIT + 1) * UNIT;
        if (cb_cu.MemAlloc_v2(&context->addresses[which], size))
            return 0;
        context->sizes[which] = size;
    }
    return context->addresses[which];
}

void cb_scratch_trim(void)
{
    Context *context = find_current();
    for (CbScratch which = 0; which < CB_N_SCRATCHES; which++)
        if (context->sizes[which] > MAX_KEPT_BYTES)
            release(context, which);
}
