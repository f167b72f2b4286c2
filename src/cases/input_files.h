/* Collects the files that a case is made of, as its kind names them. */
#ifndef CUDABISECT_CASES_INPUT_FILES_H
#define CUDABISECT_CASES_INPUT_FILES_H

#include "cudabisect/cases/inputs.h"

/* A file keeps the role with which it is first added. Names are relative to `dir`, and one that is
 * no regular file is ignored. */
typedef struct CbFinder CbFinder;

/* Calls `find` with a finder that knows the paths in `options` and in the environment. Returns what
 * it added, as cb_inputs_find() does. */
GPtrArray *cb_finder_collect(const CbCase *c, const CbOptions *options, const char *out_dir,
                             void (*find)(CbFinder *finder, const CbCase *c));

/* Makes the paths that the compiler flags among `words` name known too. */
void cb_finder_read_flags(CbFinder *finder, const char *dir, char **words);

/* Adds one file, and returns it unless it is missing or listed already. */
const CbInputFile *cb_finder_add_file(CbFinder *finder, const char *dir, const char *name,
                                      CbInputRole role);

/* Adds a file and the headers that it includes. */
void cb_finder_add_source(CbFinder *finder, const char *dir, const char *name, CbInputRole role);

/* Adds a Python program, which pytest's "::TEST" may follow; the modules beside it that it imports;
 * and the CUDA sources that any of them names in a string. It is in python_files.c. */
void cb_finder_add_python(CbFinder *finder, const char *dir, const char *name);

/* What the case's sources and the known paths give the compiler; and what they give the linker. */
void cb_finder_add_compiled(CbFinder *finder, CbInputRole role);
void cb_finder_add_linked(CbFinder *finder, CbInputRole role);

/* Every source and build file of the case's project. */
void cb_finder_add_project(CbFinder *finder);

/* The files that `words` name, as CB_INPUT_UNWATCHED. Call it last. */
void cb_finder_add_arguments(CbFinder *finder, const char *dir, char **words);

/* Whether `name` is that of a source, a header or a build file. */
gboolean cb_finder_is_source(const CbFinder *finder, const char *name);

/* The words of a shell command, which may be NULL, without the semicolons that end them. */
char **cb_finder_split_command(const char *command);

#endif
