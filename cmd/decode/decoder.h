/* SPDX-License-Identifier: MIT */
/*
 * The three ways to teach the decode stage something: a record, a marker dialect, an
 * extension record.
 */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include "base/error.h"
#include "base/registry.h"
#include "trace/trace.h"

struct decode;

/* Each decoder has one of these per pass. */
struct decoding {
	struct trace *trace;
	struct sink *next; /* for typed events; start them with event_decoded() */
	struct error *err;
	void *state; /* state_size zeroed bytes */
	struct decode *stage;
};

#define DECODER_FIELDS_MAX 10

#define ANY_SYSTEM NULL

/* A rule does not make a recording enable its event: record/ftrace/defaults.c lists those. */
struct record_rule {
	const char *system; /* "a|b" is either; an event in a generic one matches by name alone */
	const char *event; /* a shell pattern */
	/* Resolved once per type. "a|b" takes the first name that the kernel has. */
	const char *fields[DECODER_FIELDS_MAX];
	int (*decode)(struct decoding *decoding, const struct event *raw,
		      const struct field *fields, int variant);
	int variant; /* lets rules share a function */
};

/* A family of tracepoints: REGISTER(record_decoders, ...). */
struct record_decoder {
	const struct record_rule *rules; /* ended by an empty one */
	size_t state_size;
	void (*release)(void *state);
	bool goes_first; /* of those that have a rule for the same event */
	void (*note_loss)(void *state, const struct event *lost); /* optional */
};

#define MARKER_TAKEN 1

/* A dialect of trace_marker text: REGISTER(marker_dialects, ...). */
struct marker_dialect {
	int order; /* lower is asked first; text that nobody takes is a message */
	/* The text has no final newline. Returns MARKER_TAKEN, 0 for another dialect, or -errno. */
	int (*decode)(struct decoding *decoding, const struct event *raw, struct text text);
	size_t state_size;
	void (*release)(void *state);
	void (*forget_thread)(void *state,
			      s32 tid); /* the id may be another thread's from now on */
	void (*mark)(struct decoding *decoding, size_t limit_bytes); /* see decode_mark() */
};

/* Some kinds of EVENT_EXT: REGISTER(ext_decoders, ...). */
struct ext_decoder {
	u32 first_kind, last_kind;
	int (*decode)(struct decoding *decoding, const struct event *ext);
	size_t state_size;
	void (*release)(void *state);
};

REGISTRY_DECLARE(record_decoders, const struct record_decoder);
REGISTRY_DECLARE(marker_dialects, const struct marker_dialect);
REGISTRY_DECLARE(ext_decoders, const struct ext_decoder);

/* Calls each dialect's forget_thread(). */
void decode_forget_thread(struct decoding *decoding, s32 tid);

/* Offers text to the dialects. Returns 0 or -errno. */
int decode_marker(struct decoding *decoding, const struct event *raw, struct text text);

/*
 * Hands an extension record that came as marker text to its decoder. One that has none is
 * passed on.
 */
int decode_ext(struct decoding *decoding, const struct event *ext);

#endif
