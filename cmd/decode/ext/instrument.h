/* SPDX-License-Identifier: MIT */
/* The probes of lib/protocol/ext_instrument.h, for the decoder and for the recorder's symbols. */
#ifndef DECODE_EXT_INSTRUMENT_H
#define DECODE_EXT_INSTRUMENT_H

#include "lib/protocol/ext_instrument.h"
#include "trace/trace.h"

/* What only the recorder can put into words: a function, a lock, or the frames of a stack. */
struct locations {
	const u64 *items;
	size_t count;
};

/* Whether the probe's location is that of a function, and not a stack or a lock. */
static inline bool probe_is_call(const struct event *probe)
{
	return probe->probe.kind >= TRACEMARK_PROBE_CALL &&
	       probe->probe.kind <= TRACEMARK_PROBE_WHOLE_CALL;
}

/* The typed event that a probe stands for, less its locations. False if it stands for none. */
bool probe_program_event(struct trace *trace, const struct event *probe, struct event *out,
			 struct locations *locations);

#endif
