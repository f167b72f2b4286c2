/* Puts files of the source tree into the program. The Makefile must name them as prerequisites. */
#ifndef CUDABISECT_BASE_EMBED_H
#define CUDABISECT_BASE_EMBED_H

/* Defines the string `name`, for this source alone, as the text of `files`: one CB_FILE() or more.
 */
#define CB_EMBED(name, files)                                                                      \
    extern const char name[]; /* NOLINT(bugprone-macro-parentheses) */                             \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection")
#define CB_FILE(path) ".incbin \"src/" path "\"\n"

#endif
