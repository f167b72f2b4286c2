#include "fatbin_patch.h"

#include "cudabisect/base/bytes.h"

#include <elf.h>
#include <string.h>

#define LABEL_LINE "\"fatbinData:\\n\"\n"
#define QUADS_START "\".quad "
#define QUADS_END "\\n\"\n"
#define DECLARATION "fatbinData["

enum { QUAD_DIGITS = 16, TAG_BYTES = 16 };

typedef struct {
    const char *at, *end;
} Cursor;

static gboolean skip(Cursor *cursor, const char *text)
{
    gsize length = strlen(text);
    if ((gsize)(cursor->end - cursor->at) < length || memcmp(cursor->at, text, length) != 0)
        return FALSE;
    cursor->at += length;
    return TRUE;
}

static gboolean skip_past(Cursor *cursor, const char *text)
{
    const char *found = memmem(cursor->at, (gsize)(cursor->end - cursor->at), text, strlen(text));
    if (found)
        cursor->at = found + strlen(text);
    return found != NULL;
}

static gboolean read_quad(Cursor *cursor, GByteArray *fatbin)
{
    if (!skip(cursor, "0x") || cursor->end - cursor->at < QUAD_DIGITS)
        return FALSE;
    guint64 quad = 0;
    for (guint i = 0; i < QUAD_DIGITS; i++) {
        int digit = g_ascii_xdigit_value(*cursor->at++);
        if (digit < 0)
            return FALSE;
        quad = quad << 4 | (guint)digit;
    }
    quad = GUINT64_TO_LE(quad); /* as on every host that CUDA has */
    g_byte_array_append(fatbin, (const guint8 *)&quad, sizeof quad);
    return TRUE;
}

/* Reads the .quad lines of `text`. Sets `start` to the first, and `cursor` to what follows them. */
static GBytes *read_fatbin(GBytes *text, const char **start, Cursor *cursor)
{
    gsize size;
    cursor->at = g_bytes_get_data(text, &size);
    cursor->end = cursor->at + size;
    if (size == 0 || !skip_past(cursor, LABEL_LINE))
        return NULL;
    *start = cursor->at;
    g_autoptr(GByteArray) fatbin = g_byte_array_new();
    while (skip(cursor, QUADS_START)) {
        do {
            if (!read_quad(cursor, fatbin))
                return NULL;
        } while (skip(cursor, ", ") || skip(cursor, ","));
        if (!skip(cursor, QUADS_END))
            return NULL;
    }
    return fatbin->len >= TAG_BYTES ? g_byte_array_free_to_bytes(g_steal_pointer(&fatbin)) : NULL;
}

GBytes *cb_fatbin_read(GBytes *text)
{
    const char *start;
    return read_fatbin(text, &start, &(Cursor){ 0 });
}

/* The tag has bytes that no text has, so that a program cannot spell it by chance. */
static GBytes *new_placeholder(const char *path, gsize size)
{
    CbDigest digest = cb_digest_of(path, strlen(path));
    guint8 *placeholder = g_malloc0(size);
    for (gsize i = 0; i < TAG_BYTES; i++)
        placeholder[i] = (guint8)~digest.hex[i];
    return g_bytes_new_take(placeholder, size);
}

gboolean cb_fatbin_split(GBytes *text, const char *path, CbFatbinParts *parts)
{
    const char *quads;
    Cursor cursor;
    g_autoptr(GBytes) fatbin = read_fatbin(text, &quads, &cursor);
    if (!fatbin || strpbrk(path, "\"\\?"))
        return FALSE;
    const char *start = g_bytes_get_data(text, NULL);
    g_autoptr(GString) c_file = g_string_new_len(start, quads - start);
    g_string_append_printf(c_file, "\".incbin \\\"%s\\\"\\n\"\n", path);

    const char *rest = cursor.at;
    g_autofree char *count = g_strdup_printf("%zu]", g_bytes_get_size(fatbin) / sizeof(guint64));
    if (!skip_past(&cursor, DECLARATION))
        return FALSE;
    g_string_append_len(c_file, rest, cursor.at - rest);
    if (!skip(&cursor, count))
        return FALSE;
    g_string_append_c(c_file, ']');
    g_string_append_len(c_file, cursor.at, cursor.end - cursor.at);

    parts->placeholder = new_placeholder(path, g_bytes_get_size(fatbin));
    parts->c_file = g_string_free_to_bytes(g_steal_pointer(&c_file));
    parts->fatbin = g_steal_pointer(&fatbin);
    return TRUE;
}

gboolean cb_fatbin_patch(GByteArray *file, GBytes *placeholder, GBytes *fatbin)
{
    gsize size;
    const void *wanted = g_bytes_get_data(placeholder, &size);
    guint8 *found = file->len >= size ? memmem(file->data, file->len, wanted, TAG_BYTES) : NULL;
    if (!found)
        return FALSE;
    gsize left = file->len - (gsize)(found - file->data);
    if (left < size || memcmp(found, wanted, size) != 0 ||
        memmem(found + size, left - size, wanted, TAG_BYTES))
        return FALSE;
    memcpy(found, g_bytes_get_data(fatbin, NULL), size);
    return TRUE;
}

enum { ID_BYTES = 20, ID_OFFSET = sizeof(Elf64_Nhdr) + sizeof ELF_NOTE_GNU };

typedef struct {
    guint8 *bytes;
    gsize size;
    Elf64_Ehdr header;
} Elf;

static gboolean holds(const Elf *elf, guint64 offset, guint64 size)
{
    return offset <= elf->size && size <= elf->size - offset;
}

static Elf64_Shdr section_at(const Elf *elf, guint index)
{
    Elf64_Shdr section;
    memcpy(&section, elf->bytes + elf->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

/* Checks every offset that the functions below follow. */
static gboolean open_elf(Elf *elf)
{
    Elf64_Ehdr *header = &elf->header;
    if (!holds(elf, 0, sizeof *header))
        return FALSE;
    memcpy(header, elf->bytes, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_shnum == 0 ||
        !holds(elf, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
        !holds(elf, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return FALSE;
    for (guint i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section = section_at(elf, i);
        if (section.sh_type != SHT_NOBITS && !holds(elf, section.sh_offset, section.sh_size))
            return FALSE;
    }
    return TRUE;
}

static guint8 *find_note(const Elf *elf, gsize *size)
{
    for (guint i = 0; i < elf->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(elf, i);
        Elf64_Nhdr note;
        if (section.sh_type != SHT_NOTE || section.sh_size < ID_OFFSET)
            continue;
        guint8 *start = elf->bytes + section.sh_offset;
        memcpy(&note, start, sizeof note);
        if (note.n_type == NT_GNU_BUILD_ID &&
            memcmp(start + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            *size = section.sh_size;
            return start;
        }
    }
    return NULL;
}

/* ld sums the headers without their file offsets, and the content of each section but the tables
 * of symbols and names that are not loaded. */
static void sum_program(const Elf *elf, guint8 id[ID_BYTES])
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    Elf64_Ehdr header = elf->header;
    header.e_phoff = header.e_shoff = 0;
    g_checksum_update(sum, (const guchar *)&header, sizeof header);
    g_checksum_update(sum, elf->bytes + elf->header.e_phoff,
                      (gssize)(header.e_phnum * sizeof(Elf64_Phdr)));
    for (guint i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = section_at(elf, i);
        const guint8 *content = elf->bytes + MIN(section.sh_offset, elf->size);
        gboolean is_table = section.sh_type == SHT_SYMTAB ||
                            (section.sh_type == SHT_STRTAB && !(section.sh_flags & SHF_ALLOC));
        section.sh_offset = 0;
        g_checksum_update(sum, (const guchar *)&section, sizeof section);
        if (section.sh_type != SHT_NOBITS && !is_table)
            g_checksum_update(sum, content, (gssize)section.sh_size);
    }
    g_checksum_get_digest(sum, id, &(gsize){ ID_BYTES });
}

gboolean cb_buildid_renew(GByteArray *program)
{
    Elf elf = { .bytes = program->data, .size = program->len };
    if (!open_elf(&elf))
        return FALSE;
    gsize size;
    guint8 *note = find_note(&elf, &size);
    if (!note)
        return TRUE;
    if (size != ID_OFFSET + ID_BYTES)
        return FALSE;
    guint8 id[ID_BYTES];
    guint8 start[ID_OFFSET];
    memcpy(start, note, sizeof start);
    memset(note, 0, size); /* ld has yet to write any of it */
    sum_program(&elf, id);
    memcpy(note, start, sizeof start);
    memcpy(note + ID_OFFSET, id, ID_BYTES);
    return TRUE;
}

gboolean cb_buildid_is_understood(GBytes *program)
{
    g_autoptr(GByteArray) copy = g_bytes_unref_to_array(g_bytes_ref(program));
    return cb_buildid_renew(copy) &&
           memcmp(copy->data, g_bytes_get_data(program, NULL), copy->len) == 0;
}
