/* SPDX-License-Identifier: MIT */
/*
 * From an address in a DSO to a trace's names and sites; each is looked up once. Where names
 * cannot be had, addresses stand in for them, and a warning in the trace says why.
 * For a run-time address, start from mappings.h.
 */
#ifndef SYMBOLS_SYMBOLIZER_H
#define SYMBOLS_SYMBOLIZER_H

#include "base/cursor.h"
#include "symbols/dso.h"
#include "trace/trace.h"

/* What a traced program or a capture can make us remember. The rest is unknown. */
#define DSO_FILES_MAX 65536
#define RESOLVED_ADDRESSES_MAX (1 << 20)

struct symbolizer;
struct dso;
struct elf_file;

struct symbolizer_options {
	/*
	 * Called in the helper process before it opens any file. Unless it returns 0, none is
	 * read. NULL keeps the caller's privileges.
	 */
	int (*drop_privileges)(void *context);
	void *context;

	/* Functions whose names start so are left out of a return address's frames. Or NULL. */
	const char *hidden_prefix;

	/* Only for unwinding: this process opens the files itself, and no names are looked up. */
	bool opens_here;

	/* The files are named by a capture, so none is opened until an address in it is needed. */
	bool after_recording;

	/*
	 * Forks the helper now, for a caller that is about to start a thread. A later fork could
	 * copy a lock that the other thread holds, and the helper would wait for it for ever.
	 */
	bool forks_early;
};

struct dso_address {
	struct dso *dso; /* NULL if unknown */
	u64 address; /* as the DSO's symbols have it, and as addr2line takes it */
};

struct resolved_address {
	/* The innermost function, else such as "libgame.so+0x1a40"; or the variable, else 0. */
	str_id name;
	u32 count; /* 1 for ADDRESS_FUNCTION, 0 for ADDRESS_VARIABLE */
	u32 sites[]; /* innermost first */
};

struct symbolizer *symbolizer_new(struct trace *trace, struct symbolizer_options options);
void symbolizer_free(struct symbolizer *symbolizer);

/*
 * The DSO that the file stands for: one for each build id, named after its first path, and
 * otherwise one for each path, size and time. The file is opened at once, so that it may be
 * deleted afterwards, unless after_recording is set. NULL if there are too many.
 */
struct dso *symbolizer_add_dso(struct symbolizer *symbolizer, const struct dso_file *file);

/* Its values are the DSOs that have not been closed. */
const struct map *symbolizer_files(const struct symbolizer *symbolizer);

/*
 * Closes a DSO that was added without a build id. Only dso_first_file() may be asked of it
 * afterwards; adding its file again gives another.
 */
void symbolizer_close_dso(struct symbolizer *symbolizer, struct dso *dso);

/* The first file that stood for it. This never changes, so any thread may read it. */
const struct dso_file *dso_first_file(const struct dso *dso);

/* NULL unless the symbolizer has opens_here, and could open it. */
struct elf_file *dso_elf_file(const struct dso *dso);

/*
 * The address of the byte at an offset in the DSO's file; in no DSO if that byte is never
 * loaded. If the file could not be read, the offset stands in for the address.
 */
struct dso_address dso_address_at_offset(struct dso *dso, u64 offset);

/* What unwind_place_put() gives for an address in a DSO, or nothing. It lasts until the next call. */
struct cursor dso_unwind_place(struct dso_address at);

/* Never NULL, and lasts as long as the symbolizer. */
const struct resolved_address *symbolizer_resolve(struct symbolizer *symbolizer,
						  enum address_kind kind, struct dso_address at);

/*
 * The same, but an address without a symbol is named after the start of its function, unless that
 * is 0. Answers are kept by address, so give one symbolizer only one of the two calls.
 */
const struct resolved_address *symbolizer_resolve_frame(struct symbolizer *symbolizer,
							enum address_kind kind,
							struct dso_address at, u64 function);

#endif
