/* SPDX-License-Identifier: MIT */
/*
 * A child process that reads symbols for the recorder. The program names the
 * files, and they name others, so they are opened and parsed with the rights of
 * the program's user, and a file that crashes or hangs libdw costs only names.
 */
#ifndef RECORD_SYMBOLS_HELPER_H
#define RECORD_SYMBOLS_HELPER_H

#include "base/cursor.h"
#include "record/feature.h"
#include "symbols/elf_file.h"

/* A file as the program saw it. */
struct object_file {
	u32 id;
	s32 tid; /* of a thread that has it loaded */
	u64 size, time_ns;
	struct text path;
};

/* Set session in a zeroed one; the child starts when it is first needed. */
struct symbol_reader {
	struct session *session;
	pid_t pid;
	int fd;
	bool broken;
	struct buf message;
};

/* Returns 0 or -errno: -ESTALE if another file has that name now, -EPIPE if the child failed. */
int symbol_reader_open(struct symbol_reader *reader, const struct object_file *file);

/* The result of image_describe(), valid until the next call; empty if nothing is known. */
struct cursor symbol_reader_describe(struct symbol_reader *reader, enum image_query query, u32 id,
				     u64 address);

void symbol_reader_release(struct symbol_reader *reader);

#endif
