/* SPDX-License-Identifier: MIT */
/* One sub-buffer of the kernel's ring buffer, as trace_pipe_raw and trace.dat hold them. */
#ifndef FORMAT_SUBBUF_H
#define FORMAT_SUBBUF_H

#include "trace/ftrace/event_format.h"

/* The header is a u64 time and a long, "commit", which holds a length and two flags. */
#define SUBBUF_LENGTH_MASK (BIT(27) - 1)
#define SUBBUF_LOST_COUNTED BIT(30) /* the count, a long, follows the data */
#define SUBBUF_LOST BIT(31)

/* An entry starts with a u32 that holds a type and a time delta. */
#define ENTRY_TYPE_BITS 5
#define ENTRY_DELTA_BITS 27
#define ENTRY_WORD sizeof(u32)

enum entry_type {
	ENTRY_LONG_DATA = 0, /* the next word is the length, itself included */
	ENTRY_DATA_MAX = 28, /* from 1 up to this, the type is the length in words */
	ENTRY_PADDING = 29,
	ENTRY_TIME_EXTEND = 30,
	ENTRY_TIME_STAMP = 31,
};

/* A zeroed one is at its end. */
struct subbuf {
	const u8 *at, *end;
	u64 time; /* of the record last returned, in the clock's own unit */
	s64 lost; /* records dropped just before this sub-buffer; -1 for an unknown number */
	bool big_endian;
	bool damaged; /* it ended early, at a length that cannot be right */
};

/* bytes may stop short of a whole sub-buffer, and must last as long as the walk. */
void subbuf_open(struct subbuf *subbuf, const struct kernel *kernel, struct text bytes);

/* For subbuf_next(): takes entries of every type. */
bool subbuf_next_slowly(struct subbuf *subbuf, struct record *record);

static inline void entry_split(const u8 *at, bool big_endian, u32 *type, u32 *delta)
{
	u32 word = (u32)load_uint(at, ENTRY_WORD, big_endian);

	*type = big_endian ? word >> ENTRY_DELTA_BITS : word & (BIT(ENTRY_TYPE_BITS) - 1);
	*delta = big_endian ? word & (BIT(ENTRY_DELTA_BITS) - 1) : word >> ENTRY_TYPE_BITS;
}

/* Sets the data and size, which is at least a word, of the next record; false at the end. */
static inline bool subbuf_next(struct subbuf *subbuf, struct record *record)
{
	u32 type, delta;

	if (unlikely((size_t)(subbuf->end - subbuf->at) < (1 + ENTRY_DATA_MAX) * ENTRY_WORD))
		return subbuf_next_slowly(subbuf, record);
	entry_split(subbuf->at, subbuf->big_endian, &type, &delta);
	if (unlikely(type == ENTRY_LONG_DATA || type > ENTRY_DATA_MAX))
		return subbuf_next_slowly(subbuf, record);

	subbuf->time += delta;
	record->data = subbuf->at + ENTRY_WORD;
	record->size = type * ENTRY_WORD;
	subbuf->at = record->data + record->size;
	return true;
}

#endif
