/* SPDX-License-Identifier: MIT */
/* One or more inputs as a single stream: decoded, in time order, and as often as needed. */
#ifndef ORDER_CAPTURE_H
#define ORDER_CAPTURE_H

#include "order/trim.h"
#include "read/io/input.h"
#include "trace/trace.h"

struct capture;

struct capture_options {
	const char *const *paths; /* these must outlive the capture */
	size_t count;
	const s64
		*offsets_ns; /* NULL, or for each input what to add; TIME_UNKNOWN to go by clocks */
	bool live; /* one pipe, for capture_follow() */
	void (*progress)(const struct input *input); /* gets NULL at the end of a pass */
	bool one_thread; /* the other CPUs have work of their own */
};

/* err must outlive the capture: every later failure is described there. */
int capture_open(const struct capture_options *options, struct capture **out, struct error *err);
void capture_close(struct capture *capture);
struct trace *capture_trace(struct capture *capture);

/* A hash of the first input's bytes, unpacked. */
int capture_digest(struct capture *capture, u64 *digest);

/* Reads everything once, to learn the summary, the names and what is out of order. */
int capture_scan(struct capture *capture);

/*
 * The same, but quicker where the input has an index. The summary then has the right times, losses
 * and frame marks, but its other counts only tell some from none.
 */
int capture_skim(struct capture *capture);

/*
 * After a scan: lets later replays leave out events beyond these times, where the input has an
 * index. Inside them, the model's spans and thread states stay the same, as do its warnings. What
 * lies outside is wrong, including the times and costs of a span that crosses an end.
 */
void capture_narrow(struct capture *capture, s64 since_ns, s64 until_ns);

/*
 * Narrows every later replay; options must outlive the capture. The summary stays that of
 * the whole.
 */
void capture_trim(struct capture *capture, const struct trim_options *options);

enum replay_flags {
	REPLAY_RAW = BIT(0), /* include EVENT_RECORD and EVENT_EXT */
	/*
	 * Let this pass be the scan too, if there has been none, so the summary
	 * are complete only afterwards. If it meets an event out of order, the sink
	 * gets no more and the result is REPLAY_AGAIN: start over with a fresh one.
	 */
	REPLAY_SINGLE_PASS = BIT(1),
};

#define REPLAY_AGAIN 1

/* Sends the whole stream to sink, after a scan if there has been none. */
int capture_replay(struct capture *capture, unsigned int flags, struct sink *sink);

/*
 * One pass over a live input, ordered within a short window (see order/reorder_window.h).
 * idle is called for each second in which nothing arrives.
 */
int capture_follow(struct capture *capture, struct sink *sink, int (*idle)(struct sink *sink));

#endif
