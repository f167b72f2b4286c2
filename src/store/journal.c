#include "cudabisect/store/journal.h"

#include "cudabisect/base/error.h"
#include "cudabisect/base/path.h"
#include "records.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The journal is synced this often, since a cluster node that dies loses its page cache. */
enum { SYNC_INTERVAL_US = G_USEC_PER_SEC };

struct CbJournal {
    char *folder, *path;
    int fd;
    GMutex lock; /* guards the file and the members below */
    int failure; /* the errno of the write that failed, or 0 */
    gint64 synced_at_us;
};

static CbJournal *journal_new(const char *folder)
{
    CbJournal *journal = g_new0(CbJournal, 1);
    journal->folder = g_strdup(folder);
    journal->path = g_build_filename(folder, CB_JOURNAL_FILE, NULL);
    journal->fd = -1;
    journal->synced_at_us = g_get_monotonic_time();
    g_mutex_init(&journal->lock);
    return journal;
}

void cb_journal_free(CbJournal *journal)
{
    if (journal->fd >= 0)
        close(journal->fd);
    g_mutex_clear(&journal->lock);
    g_free(journal->folder);
    g_free(journal->path);
    g_free(journal);
}

const char *cb_journal_folder(const CbJournal *journal)
{
    return journal->folder;
}

static gboolean write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, length));
        if (written < 0)
            return FALSE;
        bytes += written;
        length -= (size_t)written;
    }
    return TRUE;
}

/* Takes `record`. NFS may report a full disk only when the file is synced. */
static gboolean append(CbJournal *journal, cJSON *record, gboolean sync, GError **error)
{
    char *line = cJSON_PrintUnformatted(record);
    cJSON_Delete(record);
    size_t length = strlen(line);
    line[length] = '\n';

    g_mutex_lock(&journal->lock);
    if (!journal->failure && !write_all(journal->fd, line, length + 1))
        journal->failure = errno;
    if (!journal->failure &&
        (sync || g_get_monotonic_time() - journal->synced_at_us > SYNC_INTERVAL_US)) {
        if (TEMP_FAILURE_RETRY(fdatasync(journal->fd)) != 0 && errno != EINVAL)
            journal->failure = errno;
        journal->synced_at_us = g_get_monotonic_time();
    }
    int failure = journal->failure;
    g_mutex_unlock(&journal->lock);

    cJSON_free(line);
    errno = failure;
    return !failure || cb_fail_errno(error, "write", journal->path);
}

static gboolean put(CbJournal *journal, cJSON *record, GError **error)
{
    return append(journal, record, FALSE, error);
}

/* The kernel drops the lock when the process ends. Some cluster file systems are mounted without
 * locks; there the journal is written without one. */
static gboolean open_locked(CbJournal *journal, const char *path, int flags, GError **error)
{
    journal->fd = open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0666);
    if (journal->fd < 0)
        return cb_fail_errno(error, "open", path);
    if (flock(journal->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return cb_fail(error, CB_ERROR_INPUT,
                       "%s: another cudabisect is still writing this run\n"
                       "hint: wait for it, or stop it",
                       journal->folder);
    return TRUE;
}

gboolean cb_journal_in_use(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, CB_JOURNAL_FILE, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    gboolean locked = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(fd);
    return locked;
}

/* The journal gets its name only once it has its header, so that no reader sees it without. */
static gboolean write_header(CbJournal *journal, const char *temporary, const CbRunHeader *header,
                             GError **error)
{
    if (g_file_test(journal->path, G_FILE_TEST_EXISTS))
        return cb_fail(error, CB_ERROR_INPUT, "%s already holds a run", journal->folder);
    if (ftruncate(journal->fd, 0) != 0)
        return cb_fail_errno(error, "write", temporary);
    g_autofree char *id = g_path_get_basename(journal->folder);
    return put(journal, cb_record_from_header(id, header), error) &&
           (rename(temporary, journal->path) == 0 || cb_fail_errno(error, "write", journal->path));
}

CbJournal *cb_journal_create(const char *folder, const CbRunHeader *header, GError **error)
{
    g_autoptr(CbJournal) journal = journal_new(folder);
    g_autofree char *temporary = g_strconcat(journal->path, ".new", NULL);
    if (!open_locked(journal, temporary, O_CREAT, error))
        return NULL;
    if (!write_header(journal, temporary, header, error)) {
        unlink(temporary);
        return NULL;
    }
    return g_steal_pointer(&journal);
}

static gboolean drop_torn_line(int fd)
{
    char block[4096];
    off_t end = lseek(fd, 0, SEEK_END);
    while (end > 0) {
        off_t start = MAX(0, end - (off_t)sizeof block);
        ssize_t length = pread(fd, block, (size_t)(end - start), start);
        if (length < 0)
            return FALSE;
        const char *newline = memrchr(block, '\n', (size_t)length);
        if (newline)
            return ftruncate(fd, start + (newline - block) + 1) == 0;
        end = start;
    }
    return end == 0;
}

CbJournal *cb_journal_reopen(const char *folder, GError **error)
{
    /* Never add to a file that this release cannot read. */
    g_autoptr(CbRun) run = cb_run_peek(folder, error);
    if (!run)
        return NULL;
    g_autoptr(CbJournal) journal = journal_new(folder);
    if (!open_locked(journal, journal->path, 0, error))
        return NULL;
    if (!drop_torn_line(journal->fd))
        return cb_fail_errno_null(error, "write", journal->path);
    return put(journal, cb_record_new("resume", NULL), error) ? g_steal_pointer(&journal) : NULL;
}

gboolean cb_journal_add_note(CbJournal *journal, const char *note, GError **error)
{
    cJSON *record = cb_record_new("note", NULL);
    cb_field_add_text(record, "text", note);
    return put(journal, record, error);
}

gboolean cb_journal_add_case(CbJournal *journal, const char *name, const char *dir,
                             const GArray *axes, GHashTable *inputs, GError **error)
{
    return put(journal, cb_record_from_case(name, dir, axes, inputs), error);
}

gboolean cb_journal_add_opened(CbJournal *journal, const char *name, GHashTable *inputs,
                               GError **error)
{
    return put(journal, cb_record_from_opened(name, inputs), error);
}

gboolean cb_journal_add_written(CbJournal *journal, const char *name, const char *path,
                                GError **error)
{
    cJSON *record = cb_record_new("written", name);
    cb_field_add_text(record, "path", path);
    return put(journal, record, error);
}

gboolean cb_journal_put_doubt(CbJournal *journal, const char *name, const char *doubt,
                              GError **error)
{
    cJSON *record = cb_record_new("doubt", name);
    cb_field_add_text(record, "text", doubt);
    return put(journal, record, error);
}

gboolean cb_journal_put_outcome(CbJournal *journal, const char *name, const CbOutcome *outcome,
                                GError **error)
{
    return put(journal, cb_record_from_outcome(name, outcome), error);
}

gboolean cb_journal_put_cell(CbJournal *journal, const char *name, const CbCell *cell, guint n_axes,
                             GError **error)
{
    return put(journal, cb_record_from_cell(name, cell, n_axes), error);
}

gboolean cb_journal_put_baseline(CbJournal *journal, const char *name, const CbOutcome *baseline,
                                 GError **error)
{
    cJSON *record = cb_record_new("baseline", name);
    cJSON_AddNumberToObject(record, "outcome", baseline->id);
    return put(journal, record, error);
}

gboolean cb_journal_put_conclusion(CbJournal *journal, const char *name,
                                   const CbConclusion *conclusion, GError **error)
{
    return put(journal, cb_record_from_conclusion(name, conclusion), error);
}

gboolean cb_journal_put_log(CbJournal *journal, const char *name, CbOutcome *outcome,
                            const char *text, GError **error)
{
    /* Logs are named by content: thousands of cells that fail alike share one file. */
    g_autofree char *stem =
        g_strcanon(g_strndup(name, 64), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *log = g_strdup_printf("logs/%s-%.16s.log", stem, digest);
    g_autofree char *path = g_build_filename(journal->folder, log, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *logs = g_path_get_dirname(path);
        if (!cb_folder_make(logs, error) || !g_file_set_contents(path, text, -1, error))
            return FALSE;
    }
    outcome->log = cb_intern(log);
    return TRUE;
}

char *cb_outcome_to_text(const CbOutcome *outcome)
{
    CbOutcome first = *outcome;
    first.id = 0;
    g_autoptr(cJSON) record = cb_record_from_outcome(NULL, &first);
    return cJSON_PrintUnformatted(record);
}

CbOutcome *cb_outcome_from_text(const char *text)
{
    g_autoptr(cJSON) record = cJSON_Parse(text);
    return record ? cb_record_to_outcome(record) : NULL;
}

static gboolean remove_experiments(const char *folder)
{
    g_autofree char *experiments = g_build_filename(folder, CB_EXPERIMENTS_FOLDER, NULL);
    return cb_folder_remove_matching(experiments, "^[0-9a-f]{64}$");
}

gboolean cb_journal_remove(const char *folder)
{
    g_autofree char *logs = g_build_filename(folder, "logs", NULL);
    return g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ||
           (cb_folder_remove_matching(logs, "^[\\w-]*-[0-9a-f]{16}\\.log$") &&
            remove_experiments(folder) && cb_folder_remove_matching(folder, "^journal\\.jsonl$"));
}

gboolean cb_journal_finish(CbJournal *journal, const CbRunStats *stats, const char *stopped,
                           GError **error)
{
    if (!stopped)
        remove_experiments(journal->folder);
    return append(journal, cb_record_from_finish(stats, stopped), TRUE, error);
}
