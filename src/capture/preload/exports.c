#include "exports.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The start of a DT_GNU_HASH table. The buckets follow the filter, and the chains the buckets. */
typedef struct {
    uint32_t n_buckets, first_symbol, filter_words, filter_shift;
    Elf64_Xword filter[];
} GnuHashTable;

static void *pointer_to(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* The dynamic linker makes these addresses absolute only if the section can be written. */
static void *find_table(const struct link_map *library, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return pointer_to(address < library->l_addr ? address + library->l_addr : address);
    }
    return NULL;
}

/* A library has one or both kinds of hash table. The last chain of a GNU one ends at the last
 * symbol, with an odd value. */
static uint32_t count_symbols(const struct link_map *library)
{
    const uint32_t *plain = find_table(library, DT_HASH);
    const GnuHashTable *gnu = find_table(library, DT_GNU_HASH);
    if (plain || !gnu)
        return plain ? plain[1] : 0;
    const uint32_t *buckets = (const uint32_t *)(gnu->filter + gnu->filter_words);
    const uint32_t *chains = buckets + gnu->n_buckets;
    uint32_t last = 0;
    for (const uint32_t *bucket = buckets; bucket < chains; bucket++)
        last = *bucket > last ? *bucket : last;
    while (last && !(chains[last - gnu->first_symbol] & 1))
        last++;
    return last + 1;
}

static Elf64_Sym *find_symbol(const struct link_map *library, const char *name)
{
    Elf64_Sym *symbols = find_table(library, DT_SYMTAB);
    const char *names = find_table(library, DT_STRTAB);
    for (uint32_t i = symbols && names ? count_symbols(library) : 0; i-- > 0;)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}

/* The PROT_ flags of the segment that holds `address`, or -1. The headers are read from the file,
 * since patchelf may have moved them to where they are not mapped. */
static int protection_at(const struct link_map *library, uintptr_t address)
{
    int fd = open(library->l_name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int protection = -1;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    bool readable = pread(fd, &header, sizeof header, 0) == sizeof header;
    for (size_t i = 0; readable && i < header.e_phnum; i++) {
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        readable = pread(fd, &segment, sizeof segment, offset) == sizeof segment;
        if (readable && segment.p_type == PT_LOAD &&
            address - library->l_addr - segment.p_vaddr < segment.p_memsz)
            protection = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment.p_flags & PF_X ? PROT_EXEC : 0);
    }
    close(fd);
    return protection;
}

bool cb_export_replace(const struct link_map *library, const char *name, uintptr_t replacement,
                       uintptr_t *real)
{
    Elf64_Sym *symbol = find_symbol(library, name);
    *real = symbol ? library->l_addr + symbol->st_value : 0;
    if (!symbol || !replacement)
        return true;

    uintptr_t address = (uintptr_t)&symbol->st_value;
    size_t page_size = (size_t)getpagesize();
    void *page = pointer_to(address - address % page_size);
    int protection = protection_at(library, address);
    if (protection < 0 || mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0)
        return false;
    symbol->st_value = replacement - library->l_addr;
    return mprotect(page, page_size, protection) == 0;
}
