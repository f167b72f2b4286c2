#include "guard.h"

#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* What a call would change. */
typedef struct {
    char path[PATH_MAX]; /* free of links, but for its last name */
    bool exists;
    struct stat status;
} Target;

/* Takes the links and ".." out of the folders of the path `absolute`. */
static bool resolve_folder(char absolute[PATH_MAX])
{
    size_t length = strlen(absolute);
    while (length > 1 && absolute[length - 1] == '/')
        absolute[--length] = '\0';
    char name[NAME_MAX + 1];
    char *last = strrchr(absolute, '/') + 1;
    if (snprintf(name, sizeof name, "%s", last) >= (int)sizeof name)
        return false;
    *last = '\0';
    int folder = open(absolute, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool resolved = folder >= 0 && cb_absolute_path(absolute, folder, name);
    close(folder);
    return resolved;
}

/* Follows a link even to a file that is yet to be made. False if no call on `path` can succeed. */
static bool find_target(Target *target, const char *absolute, bool follows_link)
{
    (void)snprintf(target->path, PATH_MAX, "%s", absolute);
    for (int links = 0; links < MAX_LINKS && resolve_folder(target->path); links++) {
        target->exists = lstat(target->path, &target->status) == 0;
        if (!follows_link || !target->exists || !S_ISLNK(target->status.st_mode))
            return true;

        char text[PATH_MAX];
        ssize_t length = readlink(target->path, text, sizeof text);
        char *place = length > 0 && *text == '/' ? target->path : strrchr(target->path, '/') + 1;
        if (length <= 0 || place + length >= target->path + PATH_MAX)
            return false;
        *(char *)mempcpy(place, text, (size_t)length) = '\0';
    }
    return false;
}

static bool changes_nothing(const Target *target, unsigned change)
{
    if (!(change & (target->exists ? CB_CHANGES_EXISTING : CB_MAKES_NEW)))
        return true;
    /* What is written to a terminal, a device or a pipe is in no file. */
    return target->exists && (change & CB_FOLLOWS_LINK) && !(change & CB_ONLY_METADATA) &&
           !S_ISREG(target->status.st_mode);
}

/* `rest` is the path below the folder that the rule is for. */
static bool only_adds(const Target *target, const char *rest, unsigned change)
{
    if (strstr(rest, "/."))
        return true;
    return strrchr(rest, '/') == rest &&
           (!target->exists || (change & CB_ONLY_APPENDS) || cb_original_was_absent(target->path));
}

/* `named` is the path as the program gave it. One that leaves a private folder through a link was
 * meant for a private file. */
static CbEvent decide(const Target *target, const char *named, unsigned change)
{
    const char *rest;
    CbWriteRule rule = cb_rule_for(target->path, &rest);
    if (rule == CB_WRITES_FREE)
        return CB_EVENT_WRITTEN;
    if (rule == CB_WRITES_STOPPED ||
        (rule == CB_WRITES_ONLY_ADDED && !only_adds(target, rest, change)))
        return CB_EVENT_STOPPED;

    bool through_link = cb_rule_for(named, &rest) == CB_WRITES_FREE && !cb_watch_is_system(named);
    bool replaces_code =
        target->exists && cb_file_is_binary(target->path) && !cb_original_was_absent(target->path);
    if (rule != CB_WRITES_SAVED && (through_link || replaces_code))
        return CB_EVENT_STOPPED;
    return cb_original_save(target->path, target->exists ? &target->status : NULL)
               ? CB_EVENT_SAVED
               : CB_EVENT_STOPPED;
}

/* Returns the event that it has recorded, or 0. */
static CbEvent check(Target *target, int dir, const char *path, unsigned change)
{
    char named[PATH_MAX];
    if (!path || !*path || !cb_absolute_path(named, dir, path) ||
        !find_target(target, named, change & CB_FOLLOWS_LINK) || changes_nothing(target, change))
        return 0;
    CbEvent event = decide(target, named, change);
    /* Python does without its own compiled files. It may keep those of installed packages. */
    if (event != CB_EVENT_WRITTEN && strstr(target->path, "/__pycache__"))
        return cb_watch_is_installed(target->path) ? 0 : CB_EVENT_STOPPED;
    cb_record_event(event, target->path);
    return event;
}

/* EROFS is what a program that can do without a cache expects, and it then goes on. */
static bool conclude(bool allowed)
{
    cb_watching_end();
    if (!allowed)
        errno = EROFS;
    return allowed;
}

bool cb_guard_allows(int dir, const char *path, unsigned change)
{
    Target target;
    return !cb_watching_begin() || conclude(check(&target, dir, path, change) != CB_EVENT_STOPPED);
}

bool cb_guard_allows_rename(int from_dir, const char *from, int to_dir, const char *to)
{
    if (!cb_watching_begin())
        return true;
    Target target;
    CbEvent left = check(&target, from_dir, from, CB_CHANGES_EXISTING);
    if (!left || left == CB_EVENT_STOPPED)
        return conclude(!left);
    bool is_folder = S_ISDIR(target.status.st_mode);
    /* With no copy of what moves, neither name can be put back without losing it. */
    bool has_no_copy = left == CB_EVENT_SAVED && !cb_original_was_absent(target.path) &&
                       (is_folder || cb_original_is_unsaved(target.path));
    if (has_no_copy)
        cb_original_mark(target.path, CB_ORIGINAL_UNSAVED);

    CbEvent arrived = check(&target, to_dir, to, CB_CHANGES_EXISTING | CB_MAKES_NEW);
    if (!arrived || arrived == CB_EVENT_STOPPED)
        return conclude(!arrived);
    if (has_no_copy)
        cb_original_mark(target.path, CB_ORIGINAL_UNSAVED);
    if (is_folder)
        cb_record_event(CB_EVENT_MOVED_IN, target.path);
    return conclude(true);
}

bool cb_guard_protects(int dir, const char *path)
{
    if (!cb_watching_begin())
        return false;
    char named[PATH_MAX];
    Target target;
    const char *rest;
    bool protects = cb_absolute_path(named, dir, path) && find_target(&target, named, true) &&
                    cb_rule_for(target.path, &rest) != CB_WRITES_FREE;
    cb_watching_end();
    return protects;
}

void cb_guard_made(const char *path)
{
    if (!cb_watching_begin())
        return;
    Target target;
    const char *rest;
    if (cb_absolute_path(target.path, AT_FDCWD, path) && resolve_folder(target.path)) {
        bool is_free = cb_rule_for(target.path, &rest) == CB_WRITES_FREE;
        if (!is_free)
            cb_original_save(target.path, NULL);
        cb_record_event(is_free ? CB_EVENT_WRITTEN : CB_EVENT_SAVED, target.path);
    }
    cb_watching_end();
}
