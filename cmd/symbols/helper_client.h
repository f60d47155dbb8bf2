/* SPDX-License-Identifier: MIT */
/*
 * A child process that parses ELF files for the symbolizer. A traced program or a capture
 * names the files, and they name others, so they are opened with fewer privileges than
 * ours, and a file that crashes or hangs libdw costs only names.
 */
#ifndef SYMBOLS_HELPER_CLIENT_H
#define SYMBOLS_HELPER_CLIENT_H

#include <sys/types.h>

#include "base/buf.h"
#include "base/cursor.h"
#include "symbols/dso.h"

/* Set the first two in a zeroed one; the process starts at its first use, at the latest. */
struct symbol_helper {
	int (*drop_privileges)(void *context);
	void *context;
	pid_t pid;
	int fd;
	bool failed;
	struct buf reply;
};

/* Starts the process ahead of its first use. */
bool symbol_helper_start(struct symbol_helper *helper);

/*
 * These return 0 or -errno: -EPIPE from the time that the process fails. What they give is
 * as elf_file.h describes, not to be trusted, and valid until the next call.
 *
 * Opening gives -ESTALE if the file is not the one described, and -EEXIST if the DSO
 * already has a file with as many names.
 */
int symbol_helper_open(struct symbol_helper *helper, u32 dso, const struct dso_file *file,
		       struct cursor *segments);
int symbol_helper_look_up(struct symbol_helper *helper, u32 dso, enum address_kind kind,
			  u64 address, struct cursor *frames);
int symbol_helper_unwind_place(struct symbol_helper *helper, u32 dso, u64 address,
			       struct cursor *place);
void symbol_helper_close(struct symbol_helper *helper, u32 dso);

/* Appends what elf_file_put_probe_points() does. */
int symbol_helper_probe_points(struct symbol_helper *helper, u32 dso, struct buf *points);

void symbol_helper_release(struct symbol_helper *helper);

#endif
