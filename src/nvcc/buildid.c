#include "buildid.h"

#include <elf.h>
#include <string.h>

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
