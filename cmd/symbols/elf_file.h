/* SPDX-License-Identifier: MIT */
/*
 * An ELF file and its separate debug file, through libdw: from an address to symbols and
 * source locations. Only a process without privileges may call these.
 */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "base/buf.h"
#include "symbols/dso.h"

struct elf_file;
struct Dwarf_Frame_s;
struct Dwfl_Module;

/* Takes the descriptor, and reads only the headers. Returns NULL if the file is not ELF. */
struct elf_file *elf_file_open(int fd, const char *path);
void elf_file_close(struct elf_file *elf);

/*
 * libelf maps a file, and cp truncates the one that it overwrites. After this call, what a file
 * has lost reads as zeros in the calling thread. It takes over the process's SIGBUS.
 */
void elf_files_survive_truncation(void);

struct build_id elf_file_build_id(struct elf_file *elf);
bool elf_file_has_dwarf(struct elf_file *elf);
size_t elf_file_symbol_count(struct elf_file *elf);
struct Dwfl_Module *elf_file_module(struct elf_file *elf);

/* Appends a symbol's name as frames have it: demangled, and without parameters. */
void elf_put_name(struct buf *out, const char *name);

/* Appends each struct load_segment. */
void elf_file_put_segments(struct elf_file *elf, struct buf *out);

/* What the file has from an address to the end of its segment; no text if nothing. */
struct text elf_file_bytes(struct elf_file *elf, u64 address);

/* Where the function starts that has unwind tables for an address; 0 if that is not known. */
u64 elf_file_function_start(struct elf_file *elf, u64 address);

/* libdw's call frame information for an address, to be freed; or NULL. */
struct Dwarf_Frame_s *elf_file_call_frame(struct elf_file *elf, u64 address);

/*
 * Appends frames, innermost first: a name and a file, each ended by a NUL and
 * empty if unknown, then a line as a varint. address is as in the ELF file.
 */
void elf_file_put_frames(struct elf_file *elf, enum address_kind kind, u64 address,
			 struct buf *out);

#endif
