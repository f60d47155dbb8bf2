/* SPDX-License-Identifier: MIT */
/* A DSO is an executable or a shared library. How one is identified, and what is asked of it. */
#ifndef SYMBOLS_DSO_H
#define SYMBOLS_DSO_H

#include <sys/stat.h>

#include "base/text.h"

/* As in the kernel's records. A longer one is cut. */
#define BUILD_ID_BYTES_MAX 20

struct build_id {
	u8 size; /* 0 if there is none */
	u8 bytes[BUILD_ID_BYTES_MAX];
};

/*
 * What a file must match to stand for a DSO: the build id; or without one the inode, and then
 * the time is the latest at which it may have been written; or else the size and time.
 */
struct dso_identity {
	struct build_id build_id;
	u64 size, mtime_ns;
	u64 inode, generation; /* each 0 if unknown */
};

#define VDSO_PATH "[vdso]"

/* A DSO as a process saw it. */
struct dso_file {
	struct text path; /* one that is neither absolute nor VDSO_PATH is only a name */
	struct dso_identity identity;
	s32 pid; /* of a process or thread in whose root the path is tried too; 0 for none */
};

/* What an address points to. */
enum address_kind {
	ADDRESS_FUNCTION, /* the start of a function: one frame */
	ADDRESS_INSTRUCTION, /* any code: a frame for each inlined function too */
	ADDRESS_RETURN, /* likewise, for the call that returns there */
	ADDRESS_VARIABLE,
};

/* A PT_LOAD: size bytes at an offset in the file have an address in the DSO. */
struct load_segment {
	u64 offset, size, address;
};

static inline struct text build_id_text(const struct build_id *id)
{
	return (struct text){ (const char *)id->bytes, min(id->size, sizeof(id->bytes)) };
}

/* Before Linux 5.10, perf padded a short one with zeroes. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	struct build_id padded = { 0 }, other = { 0 };

	memcpy(padded.bytes, a->bytes, build_id_text(a).len);
	memcpy(other.bytes, b->bytes, build_id_text(b).len);
	return a->size && b->size && !memcmp(padded.bytes, other.bytes, sizeof(other.bytes));
}

static inline struct dso_identity dso_identity_from_stat(const struct stat *status)
{
	return (struct dso_identity){ .size = (u64)status->st_size,
				      .mtime_ns = (u64)status->st_mtim.tv_sec * NSEC_PER_SEC +
						  (u64)status->st_mtim.tv_nsec };
}

#endif
