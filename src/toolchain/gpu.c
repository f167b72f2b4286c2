#include "cudabisect/toolchain/gpu.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"

enum { ANSWER_TIMEOUT_S = 120 };

static void free_gpu(gpointer data)
{
    CbGpu *gpu = data;
    g_free(gpu->name);
    g_free(gpu->id);
    g_free(gpu);
}

CbGpus *cb_gpus_none(const char *reason)
{
    return CB_NEW(CbGpus, .devices = g_ptr_array_new_with_free_func(free_gpu),
                  .absence = g_strdup(reason));
}

void cb_gpus_free(CbGpus *gpus)
{
    g_ptr_array_unref(gpus->devices);
    g_free(gpus->driver);
    g_free(gpus->absence);
    g_free(gpus);
}

/* Runs a task of driver.c with `env` as in CbCommand. */
static CbProcessResult *ask_driver(const char *task, const char *const *env, double timeout_s,
                                   GError **error)
{
    CbCommand command = {
        .argv = CB_WORDS("/proc/self/exe", CB_GPU_COMMAND, task),
        .env = env,
        .timeout_s = timeout_s,
    };
    return cb_process_run(&command, error);
}

static const char *describe_failure(CbProcessResult *result)
{
    if (result->timed_out)
        return "the driver does not answer";
    return result->signal ? "the driver crashes" : g_strstrip(result->out->str);
}

/* The driver numbers devices by their position in CUDA_VISIBLE_DEVICES, where that is set. */
static char *id_of(guint ordinal, const char *const *env)
{
    const char *visible =
        env ? g_environ_getenv((char **)env, CB_GPU_VISIBLE) : g_getenv(CB_GPU_VISIBLE);
    g_auto(GStrv) ids = g_strsplit(visible ? visible : "", ",", -1);
    return ordinal < g_strv_length(ids) ? g_strdup(g_strstrip(ids[ordinal]))
                                        : g_strdup_printf("%u", ordinal);
}

/* Sets `chosen[n]` for each number n in `choice`. */
static gboolean read_choice(const char *choice, guint count, gboolean *chosen, GError **error)
{
    g_auto(GStrv) numbers = g_strsplit(choice, ",", -1);
    for (char **number = numbers; *number; number++) {
        guint64 ordinal;
        if (!g_ascii_string_to_unsigned(g_strstrip(*number), 10, 0, G_MAXUINT, &ordinal, NULL) ||
            ordinal >= count)
            return cb_fail(error, CB_ERROR_INPUT,
                           "--gpus: there is no GPU '%s' among the %u that can be seen\n"
                           "hint: 'cudabisect doctor' lists them, numbered from 0",
                           *number, count);
        chosen[ordinal] = TRUE;
    }
    return TRUE;
}

static CbGpus *list_gpus(const char *const *env, const char *choice, GError **error)
{
    g_autoptr(CbProcessResult) result = ask_driver("list", env, ANSWER_TIMEOUT_S, error);
    if (!result)
        return NULL;
    if (!cb_process_succeeded(result))
        return cb_gpus_none(describe_failure(result));

    g_auto(GStrv) lines = g_strsplit(g_strstrip(result->out->str), "\n", -1);
    guint count = *lines ? g_strv_length(lines) - 1 : 0;
    g_autofree gboolean *chosen = g_new0(gboolean, count + 1);
    if (choice && !read_choice(choice, count, chosen, error))
        return NULL;

    CbGpus *gpus = cb_gpus_none(NULL);
    gpus->driver = g_strdup(lines[0]);
    for (guint ordinal = 0; ordinal < count; ordinal++) {
        if (choice && !chosen[ordinal])
            continue;
        char *name;
        guint sm = (guint)g_ascii_strtoull(lines[ordinal + 1], &name, 10);
        g_ptr_array_add(gpus->devices,
                        CB_NEW(CbGpu, g_strdup(g_strstrip(name)), id_of(ordinal, env), sm));
    }
    if (!gpus->devices->len)
        gpus->absence = g_strdup("no device is visible");
    return gpus;
}

CbGpus *cb_gpus_find(const char *choice, GError **error)
{
    return list_gpus(NULL, choice, error);
}

CbGpus *cb_gpus_seen_with(const char *const *env, GError **error)
{
    return list_gpus(env, NULL, error);
}

/* A number names a GPU only in the order in which the tool listed them. */
char **cb_gpu_environment(const CbGpu *gpu)
{
    const char *order = g_getenv(CB_GPU_ORDER);
    char **env = g_new0(char *, 3);
    env[0] = g_strconcat(CB_GPU_VISIBLE "=", gpu->id, NULL);
    env[1] = order ? g_strconcat(CB_GPU_ORDER "=", order, NULL) : g_strdup(CB_GPU_ORDER);
    return env;
}

gboolean cb_gpu_check(const CbGpu *gpu, GError **error)
{
    g_auto(GStrv) env = cb_gpu_environment(gpu);
    g_autoptr(CbProcessResult) result =
        ask_driver("check", cb_words_of(env), ANSWER_TIMEOUT_S, error);
    return result && (cb_process_succeeded(result) ||
                      cb_fail(error, CB_ERROR_SYSTEM, "GPU %s (%s) does not work: %s", gpu->id,
                              gpu->name, describe_failure(result)));
}

gboolean cb_gpus_keep_working(CbGpus *gpus, GError **error)
{
    for (guint i = gpus->devices->len; i-- > 0;) {
        g_autoptr(GError) fault = NULL;
        if (cb_gpu_check(gpus->devices->pdata[i], &fault))
            continue;
        if (!cb_shutdown_check(error))
            return FALSE;
        g_ptr_array_remove_index(gpus->devices, i);
        if (gpus->devices->len)
            g_message("%s; going on without it", fault->message);
        else
            gpus->absence = g_strdup(fault->message);
    }
    return TRUE;
}

static gpointer hold(gpointer selection)
{
    g_autoptr(CbProcessResult) result = ask_driver("hold", CB_WORDS(selection), 0, NULL);
    return NULL;
}

void cb_gpus_hold(const CbGpus *gpus)
{
    g_autoptr(GString) selection = g_string_new(CB_GPU_VISIBLE "=");
    for (guint i = 0; i < gpus->devices->len; i++) {
        const CbGpu *gpu = gpus->devices->pdata[i];
        g_string_append_printf(selection, "%s%s", i ? "," : "", gpu->id);
    }
    if (gpus->devices->len)
        g_thread_unref(g_thread_new("driver", hold, (gpointer)cb_intern(selection->str)));
}
