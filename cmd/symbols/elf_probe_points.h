/* SPDX-License-Identifier: MIT */
/* The helper's side of probe_points.h. Only a process without privileges may call this. */
#ifndef SYMBOLS_ELF_PROBE_POINTS_H
#define SYMBOLS_ELF_PROBE_POINTS_H

#include "symbols/elf_file.h"

/*
 * Appends the traits as a byte, then the members of each struct probe_point: a byte, two varints,
 * and two strings that each end in a NUL.
 */
void elf_file_put_probe_points(struct elf_file *elf, struct buf *out);

#endif
