/* SPDX-License-Identifier: MIT */
/*
 * The extension records of lib/protocol/ext_instrument.h, for the decoder and for the
 * recorder's symbols.
 */
#ifndef DECODE_EXT_INSTRUMENT_H
#define DECODE_EXT_INSTRUMENT_H

#include "lib/protocol/ext_instrument.h"
#include "trace/trace.h"

/* What only the recorder can put into words: a function, a lock, or the frames of a stack. */
struct locations {
	const u64 *items;
	size_t count;
};

/* Whether the extension record's location is that of a function, and not a stack or a lock. */
static inline bool ext_is_call(const struct event *ext)
{
	u64 kind = ext->ext.kind;

	if (kind == TRACEMARK_EXT_LATE && ext->ext.count >= TRACEMARK_LATE_WORDS)
		kind = ext->ext.words[TRACEMARK_LATE_WORDS - 1];
	return kind >= TRACEMARK_EXT_CALL && kind <= TRACEMARK_EXT_WHOLE_CALL;
}

/*
 * The typed event that an extension record stands for, less its locations. False if it
 * stands for none.
 */
bool ext_instrument_event(struct trace *trace, const struct event *ext, struct event *out,
			  struct locations *locations);

/* Warns of a TRACEMARK_EXT_GPU_DROPPED, and gives its EVENT_LOST. False if it has no count. */
bool ext_dropped_zones(struct trace *trace, const struct event *ext, struct event *lost);

#endif
