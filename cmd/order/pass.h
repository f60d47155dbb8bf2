/* SPDX-License-Identifier: MIT */
/* One reading of a capture's inputs. For order/ alone. */
#ifndef ORDER_PASS_H
#define ORDER_PASS_H

#include "order/capture.h"
#include "order/sorter.h"
#include "read/reader.h"

struct member {
	struct input input;
	struct source source;
	const struct reader *reader;
	s64 offset_ns;
};

struct capture {
	struct trace *trace;
	struct error *err;
	struct member *members;
	size_t count;
	struct sorter *late;
	const struct trim_options *trim;
};

enum pass_mode {
	PASS_SCAN, /* gathers the summary and late events */
	PASS_REPLAY, /* merges the late events in */
	PASS_LIVE, /* gathers the summary, and leaves ordering to the sink */
};

/* Reads every input into out, which may be NULL. Returns 0, REPLAY_AGAIN or -errno. */
int pass_run(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out);

/* Reads one input only for what it adds to the trace. */
int pass_scan_input(struct capture *capture, struct member *member);

#endif
