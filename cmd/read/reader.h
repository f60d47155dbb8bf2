/* SPDX-License-Identifier: MIT */
/* An input format. Each is a file here that ends in REGISTER(readers, ...). */
#ifndef READ_READER_H
#define READ_READER_H

#include "base/registry.h"
#include "read/io/input.h"
#include "trace/trace.h"

enum reader_match {
	MATCH_NONE,
	MATCH_LIKELY, /* text that looks right */
	MATCH_CERTAIN, /* a magic number */
};

/* How many records or lines a step reads. A merge holds one step's events for each input. */
#define STEP_RECORDS 64

/* Both ends are inside. */
struct time_range {
	s64 since_ns, until_ns;
};

/* One input as its reader sees it. */
struct source {
	struct input *input;
	struct trace *trace;
	struct error *err; /* messages need not name the input: the caller does */
	void *state; /* the reader's own, from open() to close() */

	/* Or NULL. Outside it, a reader with an index may send only outlines; see docs/tmk.md. */
	const struct time_range *range;

	/* From reader_start() to reader_stop(). */
	struct sink *sink;
	void *pass; /* the reader's own: pass_size bytes, zeroed at first */
};

struct reader {
	const char *name; /* as "tracemark info" prints it */
	enum reader_match (*match)(struct text head);

	/*
	 * Optional: whether a pass may share the trace with another thread. Its steps must then
	 * call trace_will_change() where they change the trace other than through trace.h.
	 */
	bool (*can_run_ahead)(const struct source *source);

	/*
	 * Optional; once. Reads the headers, and sets META_CLOCK if the format tells.
	 * The input's head is gone afterwards.
	 */
	int (*open)(struct source *source);

	/* A pass is start(), steps, and stop(). Buffers belong to it, so an idle input is small. */
	size_t pass_size;
	void (*start)(struct source *source);

	/*
	 * Sends the next few events, if any, to source->sink. Returns 1 while there
	 * may be more, 0 at the end, or -errno. Every pass sends the same events, but see
	 * source->range. Any order is right, and time order is fast.
	 * Damage that leaves something to read
	 * is source_damaged() and success; damage that leaves nothing is an error.
	 */
	int (*step)(struct source *source);

	/* Releases what the pass holds, however far it got. */
	void (*stop)(struct source *source);

	/* Optional; also called after a failed open(). */
	void (*close)(struct source *source);
};

REGISTRY_DECLARE(readers, const struct reader);

void reader_start(const struct reader *reader, struct source *source, struct sink *sink);
void reader_stop(const struct reader *reader, struct source *source); /* if it was started */

/* Marks the trace as truncated, with a warning that names the input and the cause. */
void source_damaged(struct source *source, const char *format, ...) printf_like(2, 3);

bool reader_recognises(struct text head);

/* The best match for the input, or NULL with an error that says what the input looks like. */
const struct reader *reader_find(const struct input *input, struct error *err);

#endif
