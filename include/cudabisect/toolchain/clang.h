/* Finds clang, which `explain` uses as a second CUDA compiler where it is installed. */
#ifndef CUDABISECT_TOOLCHAIN_CLANG_H
#define CUDABISECT_TOOLCHAIN_CLANG_H

/* For a sentence that has said that it is missing. */
#define CB_CLANG_ADVICE "install clang 22 or later (on Debian, `apt install clang-22`)"

/* The path of $CUDABISECT_CLANG, or else of the clang++ on PATH that has the highest version in its
 * name, or else of plain clang++; NULL if there is none. The caller frees it. */
char *cb_clang_find(void);

#endif
