/* Times a program as it is, and with the driver's hook watching and comparing its launches.
 *
 * usage: launches PTX FAILING PASSING      two builds of one source, and their PTX */
#include "cudabisect/base/bytes.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/process.h"
#include "cudabisect/base/shutdown.h"
#include "cudabisect/base/words.h"
#include "cudabisect/replay/hook.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 5, N_WAYS = 3 };

static void require(const void *result, const GError *error)
{
    if (result)
        return;
    g_printerr("launches: %s\n", error ? error->message : "no launch was seen");
    cb_shutdown_finish();
    exit(EXIT_FAILURE);
}

/* Runs `program` with `plan`, unless that is NULL, and then sets `report`. */
static double run(const char *program, const CbHookPlan *plan, CbHookReport **report)
{
    GError *error = NULL;
    g_autofree char *folder = cb_folder_make_unique(cb_shutdown_scratch(), "hook", &error);
    require(folder, error);
    g_auto(GStrv) env = plan ? cb_hook_prepare(plan, folder, NULL, &error) : g_new0(char *, 1);
    require(env, error);
    CbCommand command = { CB_WORDS(program), .env = cb_words_of(env) };
    g_autoptr(CbProcessResult) result = cb_process_run(&command, &error);
    require(result, error);
    *report = cb_hook_read(folder, &error);
    require(*report, error);
    return result->seconds;
}

static GBytes *read_image(const char *program, guint64 *launches)
{
    g_autoptr(CbHookPlan) plan = cb_hook_plan_new(&(CbHookLimits){ .keeps_images = true });
    g_autoptr(CbHookReport) report = NULL;
    run(program, plan, &report);
    GBytes *image = NULL;
    CB_FOR_EACH (const CbHookEntry, module, report->modules) {
        g_autofree char *path = module->launches ? cb_hook_image(report, module->module) : NULL;
        if (path && !image) {
            image = cb_bytes_load(path, NULL);
            *launches = module->launches;
        }
    }
    require(image, NULL);
    return image;
}

int main(int argc, char **argv)
{
    GError *error = NULL;
    g_autofree char *ptx = NULL;
    if (argc != 4 || !g_file_get_contents(argv[1], &ptx, NULL, &error) ||
        !cb_shutdown_prepare(&error)) {
        g_printerr("launches: %s\n",
                   error ? error->message : "usage: launches PTX FAILING PASSING");
        return EXIT_FAILURE;
    }
    guint64 launches = 0;
    g_autoptr(GBytes) own = read_image(argv[2], &launches);
    g_autoptr(GBytes) other = read_image(argv[3], &launches);
    g_autoptr(CbHookPlan) watching = cb_hook_plan_new(NULL);
    g_autoptr(CbHookPlan) comparing = cb_hook_plan_new(NULL);
    cb_hook_plan_add(comparing, &(CbHookRule){ cb_hook_digest(own), CB_HOOK_COMPARE, .ptx = ptx,
                                               .images[CB_HOOK_OTHER] = other });

    const CbHookPlan *plans[N_WAYS] = { NULL, watching, comparing };
    const char *const names[N_WAYS] = { "as it is", "watched", "early launches compared" };
    double fastest_s[N_WAYS] = { G_MAXDOUBLE, G_MAXDOUBLE, G_MAXDOUBLE };
    for (guint i = 0; i < ROUNDS * N_WAYS; i++) {
        g_autoptr(CbHookReport) report = NULL;
        double seconds = run(argv[2], plans[i % N_WAYS], &report);
        fastest_s[i % N_WAYS] = MIN(fastest_s[i % N_WAYS], seconds);
    }
    printf("  %" G_GUINT64_FORMAT " launches; the fastest of %d runs\n", launches, ROUNDS);
    for (guint i = 0; i < N_WAYS; i++)
        printf("  %-24s %6.3f s %6.3f\n", names[i], fastest_s[i], fastest_s[i] / fastest_s[0]);
    cb_shutdown_finish();
    return EXIT_SUCCESS;
}
