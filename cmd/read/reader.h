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

/* One input as its reader sees it. */
struct source {
	struct input *input;
	struct trace *trace;
	struct error *err; /* messages need not name the input: the caller does */
	void *state; /* the reader's own */
};

struct reader {
	const char *name; /* as "tracemark info" prints it */
	enum reader_match (*match)(struct text head);

	/* Optional; once. Reads the headers, and sets META_CLOCK if the format tells. */
	int (*open)(struct source *source);

	/*
	 * Sends every event, the same ones each time it is called. Any order is
	 * right, and time order is fast. Damage that leaves something to read is
	 * source_damaged() and success; damage that leaves nothing is an error.
	 */
	int (*read)(struct source *source, struct sink *sink);

	/* Optional; also called after a failed open(). */
	void (*close)(struct source *source);
};

REGISTRY_DECLARE(readers, const struct reader);

/* Marks the trace as truncated, with a warning that names the input and the cause. */
void source_damaged(struct source *source, const char *format, ...) printf_like(2, 3);

bool reader_recognises(struct text head);

/* The best match for the input, or NULL with an error that says what the input looks like. */
const struct reader *reader_find(const struct input *input, struct error *err);

#endif
