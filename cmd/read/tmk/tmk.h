/* SPDX-License-Identifier: MIT */
/* What the parts of the .tmk reader share. */
#ifndef READ_TMK_TMK_H
#define READ_TMK_TMK_H

#include "format/tmk.h"
#include "read/reader.h"

/* No fuzzer gets past a checksum. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define CHECKSUMS_MATTER false
#else
#define CHECKSUMS_MATTER true
#endif

typedef VEC(u32) tmk_ids;

/* What the file's numbers stand for in the trace. Number n is at index n - 1. */
struct tmk_names {
	struct trace *trace;
	tmk_ids strings, sites, stacks, buffers;
	VEC(struct kernel *) kernels;
	VEC(const struct record_type *) types;
	u8 cost_columns[COST_COLUMNS_MAX]; /* the trace's index + 1; 0 if it has no such column */
};

/* Takes a number and gives its id, where 0 stays 0. An undefined one is damage. */
static inline u32 tmk_lookup(const tmk_ids *ids, u64 number, struct cursor *cursor)
{
	if (unlikely(number > ids->count)) {
		cursor->overrun = true;
		return 0;
	}
	return number ? ids->items[number - 1] : 0;
}

static inline u32 tmk_take_id(const tmk_ids *ids, struct cursor *cursor)
{
	return tmk_lookup(ids, cursor_varint(cursor), cursor);
}

/* Applies a chunk of definitions; false if it is malformed. */
bool tmk_define(struct tmk_names *names, struct text chunk);
void tmk_names_release(struct tmk_names *names);

/* Zero it and set names; release it after use. */
struct tmk_events {
	const struct tmk_names *names;
	bool skipped; /* there were events that this version does not know */

	/* Of the current chunk. */
	struct cursor columns[TMK_COLUMN_COUNT];
	u64 left; /* events */
	s64 now_ns;
	VEC(struct tmk_template) templates;
	struct arena arena; /* for those */
	bool malformed;
};

/* The chunk must last until none of its events is left. */
void tmk_events_load(struct tmk_events *events, struct text chunk);

/* Sends the next events, no more than most. A malformed one leaves none. */
int tmk_events_send(struct tmk_events *events, u64 most, struct sink *sink);
void tmk_events_release(struct tmk_events *events);

typedef VEC(struct tmk_segment) tmk_index;

/* Empty if the chunk is malformed, or is not for chunks with that checksum and so many outlines. */
tmk_index tmk_index_parse(struct text chunk, u32 headers_checksum, size_t outlines);

/* Whether the segment's outline will do. range may be NULL. */
bool tmk_index_skips(const tmk_index *index, size_t segment, const struct time_range *range);

#endif
