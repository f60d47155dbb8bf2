/* SPDX-License-Identifier: MIT */
/* The markers that libtracemark writes, for those who see them undecoded. See docs/markers.md. */
#ifndef DECODE_MARKER_TRACEMARK_H
#define DECODE_MARKER_TRACEMARK_H

#include "lib/protocol/marker_grammar.h"
#include "trace/trace.h"

/* An EVENT_EXT, and what it points to. */
struct marker_ext {
	struct event event;
	u64 words[EXT_WORDS_MAX];
	char text[MARKER_BYTES_MAX];
};

/* Removes "I|pid|tm:" from the front of a marker, leaving the verb. False for any other marker. */
bool marker_take_instant(struct text *text);

/* False, and quickly, if the marker is not an extension record. text has no final newline. */
bool marker_parse_ext(struct trace *trace, const struct event *raw, struct text text,
		      struct marker_ext *out);

#endif
