#include "file_set.h"

#include "cudabisect/base/bytes.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "cudabisect/base/shutdown.h"

#include <string.h>
#include <unistd.h>

#define CMAKE_FOLDER "cmake-build"

/* What may come before an absolute path: a flag, or anything that is no part of a path. */
#define PATH_START "(?:(?<![\\w./+-])|(?<=-[A-Za-z]|-isystem|-iquote))"

enum { LARGEST_TEXT = 16 << 20 };

static void free_file(void *data)
{
    g_free(((CbTakenFile *)data)->from);
    g_free(data);
}

CbFileSet *cb_file_set_new(const CbSides *sides, GError **error)
{
    g_autofree char *parent = cb_folder_make_unique(sides->folder, "snapshot", error);
    if (!parent)
        return NULL;
    g_autofree char *stage = g_build_filename(parent, "files", NULL);
    struct stat status; /* umask() would change the mask for other threads. */
    if (mkdir(stage, 0777) != 0 || stat(stage, &status) != 0)
        return cb_fail_errno_null(error, "make", stage);
    CbFileSet *set = g_new(CbFileSet, 1);
    *set = (CbFileSet){
        .home = cb_path_real(NULL, cb_case_home(sides->c)),
        .stage = g_steal_pointer(&stage),
        .allowed = status.st_mode & 0777,
        .files = cb_table_new(free_file),
        .folders = cb_words_new(),
        .left_out = cb_words_new(),
        .examined = cb_words_new(),
        .marked = cb_words_new(),
        .closed = cb_words_new(),
        .opened = cb_table_new(NULL),
        .moved = cb_words_new(),
        .installations = cb_words_new(),
    };
    return set;
}

void cb_file_set_free(CbFileSet *set)
{
    g_free(set->home);
    g_free(set->stage);
    g_hash_table_unref(set->files);
    g_ptr_array_unref(set->folders);
    g_ptr_array_unref(set->left_out);
    g_ptr_array_unref(set->examined);
    g_ptr_array_unref(set->marked);
    g_ptr_array_unref(set->closed);
    g_hash_table_unref(set->opened);
    g_ptr_array_unref(set->moved);
    g_ptr_array_unref(set->installations);
    g_free(set);
}

gboolean cb_file_set_is_code(const char *path)
{
    return cb_path_is_source(path) ||
           cb_word_matches(path, CB_WORDS("*.h", "*.hh", "*.h[px][px]", "*.cuh", "*.in[cl]"));
}

char *cb_file_set_read_text(const char *path, gsize limit)
{
    struct stat status;
    g_autofree char *text = NULL;
    gsize size;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (gsize)status.st_size > limit ||
        !g_file_get_contents(path, &text, &size, NULL) || strlen(text) != size)
        return NULL;
    return g_steal_pointer(&text);
}

/* ---- Places */

/* Drops "." and "..", but follows no link, so that each file keeps the name it is opened by. */
static char *tidy_path(const char *dir, const char *path)
{
    g_autofree char *absolute = cb_path_resolve(dir, path);
    g_auto(GStrv) parts = g_strsplit(absolute, "/", -1);
    GString *tidy = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, "..") && tidy->len > 0)
            g_string_truncate(tidy, (gsize)(strrchr(tidy->str, '/') - tidy->str));
        else if (**part && !g_str_equal(*part, ".") && !g_str_equal(*part, ".."))
            g_string_append_printf(tidy, "/%s", *part);
    }
    return g_string_free(tidy->len ? tidy : g_string_append_c(tidy, '/'), FALSE);
}

static gboolean is_in_work(const CbBuild *build, const char *path)
{
    return build && build->work && cb_path_below(build->work, path);
}

char *cb_file_set_place(const CbFileSet *set, const CbBuild *build, const char *path)
{
    g_autofree char *tidy = tidy_path(set->home, path);
    if (!is_in_work(build, tidy))
        return g_steal_pointer(&tidy);
    gboolean in_copy = cb_path_below(build->copy_root, tidy) != NULL;
    g_autofree char *way = cb_path_relate(in_copy ? build->sources : build->work, tidy);
    if (!in_copy && cb_path_below(build->dir, tidy)) {
        g_free(way);
        way = g_build_filename(CMAKE_FOLDER, cb_path_below(build->dir, tidy), NULL);
    }
    return tidy_path(set->home, way);
}

static void widen(char *root, const char *folder)
{
    while (!cb_path_below(root, folder)) {
        char *slash = strrchr(root, '/');
        slash[slash == root] = '\0';
    }
}

char *cb_file_set_root(const CbFileSet *set)
{
    char *root = g_strdup(set->folders->len ? set->folders->pdata[0] : set->home);
    CB_FOR_EACH (const char, folder, set->folders)
        widen(root, folder);
    return root;
}

typedef struct {
    const CbFileSet *set;
    const CbBuild *build;
    const char *from, *prefix;
} Relocation;

static gboolean relocate_match(const GMatchInfo *match, GString *result, void *data)
{
    const Relocation *how = data;
    g_autofree char *path = g_match_info_fetch(match, 0);
    g_autofree char *place = cb_file_set_place(how->set, how->build, path);
    g_autofree char *way = cb_path_relate(how->from, place);
    if (g_str_has_suffix(way, "/"))
        way[strlen(way) - 1] = '\0';
    g_string_append(result, how->prefix);
    if (!*how->prefix)
        g_string_append_printf(result, "%s%s", *way == '-' ? "./" : "", way);
    else if (!g_str_equal(way, "."))
        g_string_append_printf(result, "/%s", way);
    return FALSE;
}

char *cb_file_set_relocate(const CbFileSet *set, const CbBuild *build, const char *text,
                           const char *from, const char *prefix)
{
    g_autoptr(CbWords) paths = cb_words_from(cb_words_view(set->moved));
    if (build)
        cb_words_add_all(paths, CB_WORDS(set->home, build->work, build->sources, build->dir));
    g_ptr_array_sort(paths, cb_words_compare);
    g_autoptr(GString) pattern = g_string_new(PATH_START "(?:(*FAIL)");
    for (guint i = paths->len; i-- > 0;) { /* A path comes before the folders that hold it. */
        g_autofree char *escaped = g_regex_escape_string(paths->pdata[i], -1);
        if (strstr(text, paths->pdata[i]))
            g_string_append_printf(pattern, "|%s", escaped);
    }
    g_string_append(pattern, ")(?![\\w.+-])");
    g_autoptr(GRegex) regex = g_regex_new(pattern->str, G_REGEX_RAW, 0, NULL);
    Relocation how = { set, build, from, prefix };
    return g_regex_replace_eval(regex, text, -1, 0, 0, relocate_match, &how, NULL);
}

/* ---- What must not be sent */

static gboolean is_hidden(const CbFileSet *set, const char *path)
{
    g_autofree char *way = cb_path_relate(set->home, path);
    return g_regex_match_simple("(?:^|/)\\.(?!\\./)", way, G_REGEX_RAW, 0);
}

/* Whether it, or a folder on the way to it, is closed to some of `readers`. The folders that hold
 * the case, and the user's home folder, are often closed as a whole, and say nothing of one file.
 */
static gboolean is_private(const CbFileSet *set, const char *real, mode_t readers)
{
    g_autofree char *path = g_strdup(real);
    struct stat status;
    for (mode_t wanted = readers;
         !cb_path_below(path, set->home) && !cb_path_below(path, g_get_home_dir());
         wanted = readers >> 2, *strrchr(path, '/') = '\0')
        if (stat(path, &status) == 0 && (status.st_mode & wanted) != wanted)
            return TRUE;
    return FALSE;
}

/* Who may read an ordinary file. With a umask of 077 nobody may, unless the sources show otherwise.
 */
static mode_t usual_readers(const CbFileSet *set, const CbBuild *build)
{
    g_autofree char *source =
        build->files && *build->files ? cb_path_resolve(set->home, *build->files) : NULL;
    struct stat status;
    mode_t mode = source && stat(source, &status) == 0 ? status.st_mode : 0;
    return (set->allowed | mode) & (S_IRGRP | S_IROTH);
}

static gboolean is_closed(const CbFileSet *set, const CbBuild *build, const char *original,
                          const char *place)
{
    g_autofree char *real = cb_path_real(NULL, original);
    return is_hidden(set, place) || is_hidden(set, real) ||
           is_private(set, real, usual_readers(set, build));
}

static void find_closed(CbFileSet *set, const CbBuild *build, const CbFileRecord *record)
{
    CB_FOR_EACH (const CbFileUse, file, record->files) {
        g_autofree char *original =
            file->uses & CB_USE_READ ? cb_build_users_file(build, file) : NULL;
        g_autofree char *place = original ? cb_file_set_place(set, build, original) : NULL;
        if (original && is_closed(set, build, original, place))
            cb_words_add_once(set->closed, original);
    }
}

void cb_file_set_find_closed(CbFileSet *set, const CbBuild *build)
{
    if (build->record)
        find_closed(set, build, build->record);
    if (build->run_record)
        find_closed(set, build, build->run_record);
}

/* `original` is the user's file, or NULL if a build has made it. */
static gboolean must_stay(const CbFileSet *set, const CbFileUser *user, const CbFileUse *file,
                          const char *original, const char *place)
{
    gboolean by_run = user->record == user->build->run_record;
    if (original) {
        g_autofree char *name = cb_path_relate(set->home, place);
        return !g_strv_contains(cb_words_of(user->build->files), name) &&
               !g_strv_contains(cb_words_of(user->build->files), place) &&
               is_closed(set, user->build, original, place);
    }
    /* A build keeps its own code where it likes, as libtool does in .libs. */
    mode_t readers = set->allowed & (S_IRGRP | S_IROTH);
    struct stat status;
    return by_run && !(file->uses & CB_USE_RUN) &&
           (is_hidden(set, place) ||
            (stat(file->path, &status) == 0 && (status.st_mode & readers) != readers));
}

/* ---- Taking */

static void add_folder(CbFileSet *set, const CbBuild *build, const char *path)
{
    g_autofree char *place = cb_file_set_place(set, build, path);
    cb_words_add_once(set->folders, place);
}

/* Adds the folder of `path`, and those on both sides of each ".." in it. */
static void add_folders_of(CbFileSet *set, const CbBuild *build, const char *path)
{
    for (const char *turn = path; (turn = strstr(turn, "/../")); turn += strlen("/..")) {
        g_autofree char *before = g_strndup(path, (gsize)(turn - path));
        g_autofree char *after = g_strconcat(before, "/..", NULL);
        add_folder(set, build, before);
        add_folder(set, build, after);
    }
    g_autofree char *folder = g_path_get_dirname(path);
    add_folder(set, build, folder);
}

static gboolean copy_file(const CbFileSet *set, const char *from, const char *to, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(to);
    mode_t mode = g_file_test(from, G_FILE_TEST_IS_EXECUTABLE) ? 0777 : 0666;
    unlink(to);
    return cb_folder_make(folder, error) &&
           cb_file_copy(from, to, mode & set->allowed, (struct timespec){ .tv_nsec = UTIME_NOW },
                        error);
}

/* The text of a project's script or of a file that its build has written, with CB_HOME_MARK in its
 * absolute paths; NULL if it has none, and for any other file. */
static char *relocate_text(const CbFileSet *set, const CbBuild *build, const char *path,
                           gboolean is_users)
{
    g_autofree char *text = cb_file_set_read_text(path, LARGEST_TEXT);
    if (!text || (is_users && !g_str_has_prefix(text, "#!") &&
                  !cb_word_matches(path, CB_WORDS("*.sh", "*.py", "*.cmake", "*.tcl"))))
        return NULL;
    g_autofree char *moved = cb_file_set_relocate(set, build, text, set->home, CB_HOME_MARK);
    return g_str_equal(moved, text) ? NULL : g_steal_pointer(&moved);
}

gboolean cb_file_set_detach(CbFileSet *set, const char *place, GError **error)
{
    CbTakenFile *file = g_hash_table_lookup(set->files, place);
    if (cb_path_below(set->stage, file->from))
        return TRUE;
    g_autofree char *original = file->from;
    file->from = g_build_filename(set->stage, place, NULL);
    return copy_file(set, original, file->from, error);
}

/* A file that a build has made is copied now, since it goes with the build. */
static gboolean take(CbFileSet *set, const CbFileUser *user, const char *path, gboolean is_users,
                     const char *place, GError **error)
{
    gboolean by_run = user->record == user->build->run_record;
    CbTakenFile *taken = g_hash_table_lookup(set->files, place);
    if (user->taken)
        cb_words_add_once(user->taken, place);
    if (taken) {
        taken->data &= by_run;
        return TRUE;
    }
    taken = CB_NEW(CbTakenFile, g_strdup(path), by_run, is_users);
    g_hash_table_insert(set->files, g_strdup(place), taken);
    g_autofree char *moved =
        user->build->work ? relocate_text(set, user->build, path, is_users) : NULL;
    if (is_users && !moved)
        return TRUE;
    if (moved)
        cb_words_add(set->marked, place);
    g_autoptr(GBytes) text = moved ? g_bytes_new(moved, strlen(moved)) : NULL;
    return cb_file_set_detach(set, place, error) &&
           (!text ||
            cb_bytes_write(taken->from, text, g_file_test(path, G_FILE_TEST_IS_EXECUTABLE), error));
}

/* The absolute paths in `words`, alone or as in "--input=/a", "-I/a" and "-Wl,/a,/b". */
static CbWords *find_paths(const char *const *words)
{
    CbWords *paths = cb_words_new();
    for (; *words; words++) {
        g_auto(GStrv) rests = cb_words_extract(PATH_START "(?=(/.+))", *words, -1);
        for (char **path = rests; *path; path++) {
            if (!g_file_test(*path, G_FILE_TEST_EXISTS))
                (*path)[strcspn(*path, ",:\"' ")] = '\0';
            while (g_str_has_suffix(*path, "/"))
                (*path)[strlen(*path) - 1] = '\0';
            if (**path && !cb_path_below("/usr", *path))
                cb_words_add_once(paths, *path);
        }
    }
    return paths;
}

/* The name by which `file` is reached from `path`, or NULL. From a source, so are the headers
 * beside it. gcc gives a system header its real path. */
static char *name_from(const char *path, const char *real, const CbFileUse *file)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (cb_path_below(cb_path_is_source(path) ? folder : path, file->named))
        return g_strdup(file->named);
    const char *rest = cb_path_below(real, file->path);
    return rest ? g_build_filename(path, rest, NULL) : NULL;
}

static gboolean is_installed(const CbFileSet *set, const CbFileUse *file, gboolean inside)
{
    CB_FOR_EACH (const char, folder, set->installations)
        if (cb_path_below(folder, file->path))
            return TRUE;
    return !inside && cb_word_matches(basename(file->path), CB_WORDS("*.so", "*.so.*"));
}

static gboolean add_file(CbFileSet *set, const CbFileUser *user, const CbFileUse *file,
                         const char *name, GError **error)
{
    const CbBuild *build = user->build;
    g_autofree char *place = cb_file_set_place(set, build, name);
    g_autofree char *original = cb_build_users_file(build, file);
    if (original && !g_file_test(original, G_FILE_TEST_IS_REGULAR))
        g_clear_pointer(&original, g_free);
    gboolean built = build->work && cb_path_below(cb_shutdown_scratch(), file->path) &&
                     g_file_test(file->path, G_FILE_TEST_IS_REGULAR) &&
                     (!(file->uses & CB_USE_WRITTEN) ||
                      (user->record == build->run_record &&
                       (cb_file_record_uses(build->record, file->path) & CB_USE_WRITTEN)));
    gboolean opened = (file->uses & (CB_USE_READ | CB_USE_RUN)) && (original || built);
    gboolean at_home = cb_path_below(set->home, place) && !is_hidden(set, place);

    if (user->remade && cb_words_have(user->remade, file->path)) {
        add_folders_of(set, build, name);
    } else if (opened && must_stay(set, user, file, original, place)) {
        add_folders_of(set, build, name);
        cb_words_add_once(set->left_out, place);
    } else if (opened) {
        g_hash_table_add(set->opened, g_strdup(file->path));
        add_folders_of(set, build, name);
        return take(set, user, original ? original : file->path, original != NULL, place, error);
    } else if (file->uses & CB_USE_WRITTEN) {
        g_autofree char *folder = g_path_get_dirname(file->path);
        gboolean reached = is_in_work(build, name) || cb_path_below(set->home, name);
        if (reached && !(cb_file_record_uses(user->record, folder) & CB_USE_WRITTEN))
            add_folders_of(set, build, name);
    } else if ((file->uses & CB_USE_EXAMINED) && at_home) {
        cb_words_add_once(g_file_test(name, G_FILE_TEST_IS_DIR) ? set->folders : set->examined,
                          place);
    }
    return TRUE;
}

/* A compiler has its own headers and libraries beside its bin folder. */
static void find_installations(CbFileSet *set, const CbFileUser *user)
{
    CB_FOR_EACH (const CbFileUse, file, user->record->files) {
        g_autofree char *folder =
            file->uses & CB_USE_RUN ? cb_word_extract("\\A(.+)/libexec/gcc/", file->path) : NULL;
        if (folder && !cb_path_below(folder, set->home))
            cb_words_add_once(set->installations, folder);
    }
}

gboolean cb_file_set_add(CbFileSet *set, const CbFileUser *user, GError **error)
{
    find_installations(set, user);
    g_autoptr(CbWords) paths = find_paths(user->words);
    g_autoptr(CbWords) reals = cb_words_new();
    CB_FOR_EACH (const char, path, paths)
        g_ptr_array_add(reals, cb_path_real(NULL, path));
    CB_FOR_EACH (const CbFileUse, file, user->record->files) {
        gboolean in_scratch = cb_path_below(cb_shutdown_scratch(), file->named) != NULL;
        gboolean inside = in_scratch ? is_in_work(user->build, file->named)
                                     : cb_path_below(set->home, file->named) != NULL;
        if (is_installed(set, file, inside))
            continue;
        if (inside && !add_file(set, user, file, file->named, error))
            return FALSE;
        for (guint i = 0; i < paths->len; i++) {
            const char *path = paths->pdata[i];
            g_autofree char *name = name_from(path, reals->pdata[i], file);
            if (!name || (in_scratch && !cb_path_below(cb_shutdown_scratch(), path) &&
                          g_str_equal(name, file->named)))
                continue;
            if (!add_file(set, user, file, name, error))
                return FALSE;
            g_autofree char *place = cb_file_set_place(set, user->build, name);
            gboolean has_place =
                g_hash_table_contains(set->files, place) || cb_words_have(set->left_out, place);
            if (!has_place || !cb_words_add_once(set->moved, path))
                continue;
            if (g_file_test(path, G_FILE_TEST_IS_DIR))
                add_folder(set, user->build, path);
        }
    }
    return TRUE;
}

gboolean cb_file_set_copy(const CbFileSet *set, const char *folder, gboolean with_data,
                          GError **error)
{
    g_autofree char *root = cb_file_set_root(set);
    CB_FOR_EACH (const char, place, set->folders) {
        g_autofree char *copy = g_build_filename(folder, cb_path_below(root, place), NULL);
        if (!cb_folder_make(copy, error))
            return FALSE;
    }
    CB_FOR_EACH_ENTRY (place, value, set->files) {
        const CbTakenFile *file = value;
        g_autofree char *copy = g_build_filename(folder, cb_path_below(root, place), NULL);
        if ((with_data || !file->data) && !copy_file(set, file->from, copy, error))
            return FALSE;
    }
    return cb_folder_make(folder, error);
}
