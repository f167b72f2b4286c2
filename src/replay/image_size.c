/* The hook is built from this file too, so it cannot use GLib. */
#include "cudabisect/replay/hook_format.h"

#include <elf.h>
#include <string.h>

size_t cb_image_size(const void *image, size_t limit)
{
    Elf64_Ehdr elf;
    uint64_t size;
    if (limit >= sizeof elf && strncmp(image, ELFMAG, SELFMAG) == 0) {
        /* A cubin ends in its two tables. */
        memcpy(&elf, image, sizeof elf);
        uint64_t sections = elf.e_shoff + (uint64_t)elf.e_shnum * elf.e_shentsize;
        uint64_t segments = elf.e_phoff + (uint64_t)elf.e_phnum * elf.e_phentsize;
        size = sections > segments ? sections : segments;
    } else if (limit >= CB_FATBIN_HEADER_BYTES && strncmp(image, CB_FATBIN_MAGIC, 4) == 0) {
        memcpy(&size, (const char *)image + 8, sizeof size);
        size += CB_FATBIN_HEADER_BYTES;
    } else {
        size = strnlen(image, limit);
    }
    return size < limit ? size : limit;
}
