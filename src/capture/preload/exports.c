#include "exports.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The start of a DT_GNU_HASH table. The buckets follow the filter, and the chains the buckets. */
typedef struct {
    uint32_t n_buckets, first_symbol, filter_words, filter_shift;
    Elf64_Xword filter[];
} HashTable;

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

static Elf64_Sym *find_symbol(const struct link_map *library, const HashTable *hash,
                              const char *name)
{
    Elf64_Sym *symbols = find_table(library, DT_SYMTAB);
    const char *names = find_table(library, DT_STRTAB);
    const uint32_t *buckets = (const uint32_t *)(hash->filter + hash->filter_words);
    const uint32_t *chains = buckets + hash->n_buckets;
    for (uint32_t bucket = 0; symbols && names && bucket < hash->n_buckets; bucket++) {
        bool ended = buckets[bucket] == 0;
        for (uint32_t i = buckets[bucket]; !ended; i++) {
            if (strcmp(names + symbols[i].st_name, name) == 0)
                return &symbols[i];
            ended = chains[i - hash->first_symbol] & 1;
        }
    }
    return NULL;
}

/* That of the segment which holds `address`. A library's first segment starts with its headers. */
static int protection_at(const struct link_map *library, uintptr_t address)
{
    const Elf64_Ehdr *header = pointer_to(library->l_addr);
    const Elf64_Phdr *segments = pointer_to(library->l_addr + header->e_phoff);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD &&
            address - library->l_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_READ;
}

bool cb_export_replace(const struct link_map *library, const char *name, uintptr_t replacement,
                       uintptr_t *real)
{
    const HashTable *hash = find_table(library, DT_GNU_HASH);
    if (!hash) {
        errno = ELIBBAD;
        return false;
    }
    Elf64_Sym *symbol = find_symbol(library, hash, name);
    *real = symbol ? library->l_addr + symbol->st_value : 0;
    if (!symbol || !replacement)
        return true;

    uintptr_t address = (uintptr_t)&symbol->st_value;
    size_t page_size = (size_t)getpagesize();
    void *page = pointer_to(address - address % page_size);
    if (mprotect(page, page_size, PROT_READ | PROT_WRITE) < 0)
        return false;
    symbol->st_value = replacement - library->l_addr;
    return mprotect(page, page_size, protection_at(library, address)) == 0;
}
