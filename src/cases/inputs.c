/* Notices a change to the files that a case is made of. */
#include "cudabisect/cases/inputs.h"

#include "builder.h"
#include "cudabisect/base/error.h"
#include "cudabisect/base/intern.h"

#include <stdio.h>
#include <sys/stat.h>

enum { LARGE_FILE_BYTES = 1 << 20 };

typedef struct {
    CbInputFile *file;
    const char *digest; /* interned */
    struct stat seen;
} Input;

struct CbInputs {
    const CbCase *c;
    CbJournal *journal; /* or NULL */
    GMutex lock;
    GPtrArray *files; /* CbInputFile */
    GArray *watched;  /* Input */
};

/* Interned; NULL if the file cannot be read. */
static const char *read_digest(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar block[1 << 16];
    while (!feof(file) && !ferror(file))
        g_checksum_update(sum, block, (gssize)fread(block, 1, sizeof block, file));
    const char *digest = ferror(file) ? NULL : cb_intern(g_checksum_get_string(sum));
    (void)fclose(file);
    return digest;
}

/* A library can have hundreds of megabytes and be part of every case, so it is read only once. */
static const char *digest_of(const char *path, const struct stat *status)
{
    static GMutex lock;
    static GHashTable *digests;
    if (status->st_size < LARGE_FILE_BYTES)
        return read_digest(path);

    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!digests)
        digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *version = g_strdup_printf(
        "%llu %llu %lld.%ld", (unsigned long long)status->st_dev,
        (unsigned long long)status->st_ino, (long long)status->st_ctime, status->st_ctim.tv_nsec);
    const char *digest = g_hash_table_lookup(digests, version);
    if (!digest) {
        digest = read_digest(path);
        g_hash_table_insert(digests, g_steal_pointer(&version), (gpointer)digest);
    }
    return digest;
}

GPtrArray *cb_inputs_find(const CbCase *c, const CbOptions *options, const char *out_dir)
{
    return cb_finder_collect(c, options, out_dir, cb_kind_of(c)->find_inputs);
}

CbInputs *cb_inputs_new(const CbCase *c, const CbOptions *options, const char *out_dir)
{
    CbInputs *inputs = g_new0(CbInputs, 1);
    g_mutex_init(&inputs->lock);
    inputs->c = c;
    inputs->files = cb_inputs_find(c, options, out_dir);
    inputs->watched = g_array_new(FALSE, FALSE, sizeof(Input));
    CB_FOR_EACH (CbInputFile, file, inputs->files) {
        Input input = { .file = file };
        if (input.file->role != CB_INPUT_UNWATCHED && stat(input.file->path, &input.seen) == 0)
            input.digest = digest_of(input.file->path, &input.seen);
        if (input.digest)
            g_array_append_val(inputs->watched, input);
    }
    return inputs;
}

void cb_inputs_free(CbInputs *inputs)
{
    g_array_unref(inputs->watched);
    g_ptr_array_unref(inputs->files);
    g_mutex_clear(&inputs->lock);
    g_free(inputs);
}

GHashTable *cb_inputs_digests(const CbInputs *inputs)
{
    GHashTable *digests = g_hash_table_new(g_str_hash, g_str_equal);
    CB_FOR_EACH_STRUCT (const Input, input, inputs->watched)
        g_hash_table_insert(digests, (gpointer)cb_intern(input->file->name),
                            (gpointer)input->digest);
    return digests;
}

void cb_inputs_set_journal(CbInputs *inputs, CbJournal *journal)
{
    inputs->journal = journal;
}

typedef enum { UNTOUCHED, TOUCHED, CHANGED } State;

/* Every write updates the change time, so the file is read again only if that differs. */
static State check_state(Input *input)
{
    struct stat now;
    if (stat(input->file->path, &now) < 0)
        return CHANGED;
    if (now.st_ino == input->seen.st_ino && now.st_size == input->seen.st_size &&
        now.st_ctim.tv_sec == input->seen.st_ctim.tv_sec &&
        now.st_ctim.tv_nsec == input->seen.st_ctim.tv_nsec)
        return UNTOUCHED;
    if (digest_of(input->file->path, &now) != input->digest)
        return CHANGED;
    input->seen = now;
    return TOUCHED;
}

/* It may have been the user who wrote the file, so the report says what was assumed. */
static gboolean treat_as_output(const CbInputs *inputs, CbInputFile *file, GError **error)
{
    file->role = CB_INPUT_UNWATCHED;
    g_autofree char *note =
        g_strdup_printf("%s changed while the script of case '%s' ran. It is assumed to be an "
                        "output of the script, and is no longer watched for changes.",
                        file->name, inputs->c->name);
    return !inputs->journal ||
           (cb_journal_add_written(inputs->journal, inputs->c->name, file->name, error) &&
            cb_journal_add_note(inputs->journal, note, error));
}

static gboolean check_one(const CbInputs *inputs, Input *input, gboolean after_script,
                          GError **error)
{
    CbInputFile *file = input->file;
    if (file->role == CB_INPUT_UNWATCHED)
        return TRUE;
    State state = check_state(input);
    if (file->role == CB_INPUT_UNDECIDED && state != UNTOUCHED)
        file->role = CB_INPUT_MAYBE_OUTPUT;
    else if (file->role == CB_INPUT_UNDECIDED && after_script)
        file->role = CB_INPUT_FIXED;

    if (state != CHANGED)
        return TRUE;
    if (file->role == CB_INPUT_MAYBE_OUTPUT)
        return treat_as_output(inputs, file, error);
    return cb_fail(error, CB_ERROR_SYSTEM,
                   "%s changed during the run, so results from here on could not be compared with "
                   "those so far\n"
                   "hint: start again, and do not change the file until the run ends%s",
                   file->path,
                   inputs->c->script ? "; if the script writes it, let it write in $TMPDIR" : "");
}

static gboolean check_all(CbInputs *inputs, gboolean after_script, GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&inputs->lock);
    CB_FOR_EACH_STRUCT (Input, input, inputs->watched)
        if (!check_one(inputs, input, after_script, error))
            return FALSE;
    return TRUE;
}

gboolean cb_inputs_check(CbInputs *inputs, GError **error)
{
    return check_all(inputs, FALSE, error);
}

gboolean cb_inputs_check_after_script(CbInputs *inputs, GError **error)
{
    return check_all(inputs, TRUE, error);
}
