/* SPDX-License-Identifier: MIT */
/* One input of a capture, and one pass over it: reader -> decoder -> in order, or late. */
#ifndef ORDER_MEMBER_H
#define ORDER_MEMBER_H

#include "order/late.h"
#include "read/reader.h"

/* How far a scan has got. It reads the inputs one after another, and this carries over. */
struct scan_position {
	s64 newest_ns; /* of the events that were in order */
	s64 direct_ns; /* of the last direct one; see member.c */
	s64 sequence; /* counts the events that had to wait */
};

#define SCAN_START ((struct scan_position){ S64_MIN, S64_MIN })

struct member {
	struct input input;
	struct source source;
	const struct reader *reader;
	s64 offset_ns;

	/* Only where there are several inputs. */
	s64 earliest_ns, latest_ns; /* of its events, before the offset; TIME_UNKNOWN for none */
	bool is_sorted; /* all its events count as late; see merge_limit_width() */

	/* From the scan. */
	struct scan_position start;
	s64 due_ns; /* a replay has nothing to queue before this time */
};

enum pass_mode {
	PASS_SCAN, /* gathers the summary and late events */
	PASS_REPLAY, /* leaves the late events out, for struct late_events to put in */
	PASS_LIVE, /* gathers the summary, and leaves ordering to the sink */
};

/* An event in a queue; its own data follows it. ts and tie are for late_put(). */
struct queued_event {
	size_t size;
	s64 ts;
	struct tie tie;
	struct event event;
};

/* Where a pass sends its events. */
struct pass_target {
	enum pass_mode mode;
	bool wants_raw;
	struct sink *out; /* may be NULL; a scan drops it at the first event out of place */
	struct sorter *sorter; /* in a scan */
	struct late_events *late; /* in a replay, either this, which feeds out, */
	struct buf *queue; /* or this, to be filled with struct queued_event */
};

struct member_pass;

/* It starts from member->start. */
struct member_pass *member_pass_open(struct member *member, struct pass_target target);

/* Returns 1 while there may be more, 0 at the end, or -errno; the error names the input. */
int member_pass_step(struct member_pass *pass);
void member_pass_close(struct member_pass *pass);

/* A whole pass. Updates target->out, and gives the position at its end unless end is NULL. */
int member_read(struct member *member, struct pass_target *target, struct scan_position *end);

#endif
