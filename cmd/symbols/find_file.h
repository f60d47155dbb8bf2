/* SPDX-License-Identifier: MIT */
/* Finds the ELF file of a DSO. Only a process without privileges may call this. */
#ifndef SYMBOLS_FIND_FILE_H
#define SYMBOLS_FIND_FILE_H

#include "symbols/elf_file.h"

/* Returns 0 or -errno: -ESTALE if the file is not the one described. */
int dso_file_open(const struct dso_file *file, struct elf_file **out);

/* Where perf keeps its copy of a file, which it calls name: to be freed, or NULL. Anyone may ask. */
char *build_id_cache_path(const struct build_id *id, const char *name);

#endif
