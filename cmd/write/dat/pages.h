/* SPDX-License-Identifier: MIT */
/*
 * Packs records into sub-buffers as the kernel does. A trace.dat keeps each CPU's
 * together, so they wait in a scratch file until all have been seen.
 */
#ifndef WRITE_DAT_PAGES_H
#define WRITE_DAT_PAGES_H

#include <stdio.h>

#include "base/error.h"
#include "trace/trace.h"

/* Where a record goes, and when. */
struct record_position {
	u16 buffer;
	s32 cpu;
	u64 time;
};

/* Zero it and set the first four members. */
struct pages {
	bool big_endian;
	u8 long_size;
	u32 page_size;
	struct error *err;

	int scratch;
	u64 count;
	struct map cpus; /* by buffer and CPU */
	u32 cpu_count;
};

int pages_open(struct pages *pages);
void pages_close(struct pages *pages);

/* The size of the largest record that fits a page. */
size_t pages_record_max(const struct pages *pages);
int pages_add(struct pages *pages, struct record_position place, struct text record);

/* count is -1 if it is unknown. */
int pages_add_loss(struct pages *pages, struct record_position place, s64 count);

/* After this, nothing more may be added. */
int pages_finish(struct pages *pages);
u64 pages_bytes(const struct pages *pages, u16 buffer, u32 cpu);
int pages_copy(const struct pages *pages, u16 buffer, u32 cpu, FILE *out);

/* The low size bytes of value, in the file's byte order. */
void pages_store(const struct pages *pages, void *to, u64 value, size_t size);
void pages_put(const struct pages *pages, struct buf *out, u64 value, size_t size);

#endif
