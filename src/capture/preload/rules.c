#include "guard.h"

#include "record.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Landlock's interface, which the headers of older systems lack. */
enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446 };
enum { ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };
enum { WRITE_FILE = 1 << 1, REMOVE_OR_MAKE = 0x1ff << 4, REFER = 1 << 13, TRUNCATE = 1 << 14 };

typedef struct __attribute__((packed)) {
    uint64_t allowed;
    int32_t folder;
} PathBeneath;

typedef struct {
    CbWriteRule kind;
    const char *folder; /* does not end in a zero byte */
    size_t length;
} Rule;

/* Reads the rule at `text`, which may be NULL, and moves past it. */
static bool read_rule(const char **text, Rule *rule)
{
    const char *end = *text ? strstr(*text, CB_WATCH_RULE_END) : NULL;
    if (!end)
        return false;
    *rule = (Rule){ (CbWriteRule)(*text)[0], *text + 1, (size_t)(end - *text - 1) };
    *text = end + strlen(CB_WATCH_RULE_END);
    return true;
}

CbWriteRule cb_rule_for(const char *path, const char **rest)
{
    Rule innermost = { .kind = CB_WRITES_FREE }, rule;
    for (const char *text = cb_start_value(CB_WATCH_RULES_VARIABLE); read_rule(&text, &rule);)
        if (rule.length >= innermost.length && strncmp(path, rule.folder, rule.length) == 0 &&
            (path[rule.length] == '/' || !path[rule.length]))
            innermost = rule;
    *rest = path + innermost.length;
    return innermost.kind;
}

static void allow_writes(long ruleset, const Rule *rule, uint64_t rights)
{
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s/", (int)rule->length, rule->folder);
    PathBeneath beneath = { rights, open(folder, O_PATH | O_CLOEXEC) };
    syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, &beneath, 0);
    close(beneath.folder);
}

/* Landlock can only allow folders, so it stops no write below one that is allowed. Its first
 * version lets no file move to another folder, which few builds can do without. */
__attribute__((constructor(101))) static void have_kernel_stop_writes(void)
{
    if (!getenv(CB_WATCH_LANDLOCK_VARIABLE) || !cb_watching_begin())
        return;
    unsetenv(CB_WATCH_LANDLOCK_VARIABLE);
    long version = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    uint64_t rights = WRITE_FILE | REMOVE_OR_MAKE | REFER | (version >= 3 ? TRUNCATE : 0);
    long ruleset = version >= 2 ? syscall(CREATE_RULESET, &rights, sizeof rights, 0) : -1;
    if (ruleset >= 0) {
        Rule rule;
        for (const char *text = cb_start_value(CB_WATCH_RULES_VARIABLE); read_rule(&text, &rule);)
            if (rule.kind != CB_WRITES_STOPPED)
                allow_writes(ruleset, &rule, rights);
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        syscall(RESTRICT_SELF, ruleset, 0);
        close((int)ruleset);
    }
    cb_watching_end();
}
