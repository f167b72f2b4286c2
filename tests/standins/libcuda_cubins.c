/* Lets the stand-in driver load a real cubin, or a fatbin with one that is not compressed. */
#include "libcuda.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

/* The tests' kernel `step` is a long chain of additions, which only an optimiser makes so short. */
enum { OPTIMISED_BYTES = 512, FATBIN_SIZE_AT = 8 };

bool describe_cubin(const char *image, char *text, size_t size)
{
    bool is_fatbin = strncmp(image, "\x50\xED\x55\xBA", 4) == 0;
    if (is_fatbin)
        image = memmem(image, *(const size_t *)(image + FATBIN_SIZE_AT), ELFMAG, SELFMAG);
    if (!image || strncmp(image, ELFMAG, SELFMAG) != 0)
        return false;
    const Elf64_Ehdr *header = (const void *)image;
    const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
    const char *names = image + sections[header->e_shstrndx].sh_offset;
    *text = '\0';
    for (int i = 0; i < header->e_shnum; i++) {
        const char *name = names + sections[i].sh_name;
        int is_wrong = strcmp(name, ".text.step") == 0 && sections[i].sh_size <= OPTIMISED_BYTES;
        if (strstr(name, ".text.") == name)
            (void)snprintf(text + strlen(text), size - strlen(text), ".entry %s() { %s }\n",
                           name + strlen(".text."), is_wrong ? "wrong;" : "");
    }
    return !is_fatbin || strstr(text, ".entry step(");
}
