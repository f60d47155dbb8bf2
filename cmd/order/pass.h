/* SPDX-License-Identifier: MIT */
/* One reading of a capture's inputs. For order/ alone. */
#ifndef ORDER_PASS_H
#define ORDER_PASS_H

#include "order/capture.h"
#include "order/member.h"

struct capture {
	struct trace *trace;
	struct error *err;
	struct member *members;
	size_t count;
	bool one_thread;
	struct sorter *late;
	const struct trim_options *trim;
	struct time_range range; /* see capture_narrow() */
};

/* Reads every input into out, which may be NULL. Returns 0, REPLAY_AGAIN or -errno. */
int pass_run(struct capture *capture, enum pass_mode mode, bool wants_raw, struct sink *out);

/* Reads one input only for what it adds to the trace. */
int pass_scan_input(struct member *member);

#endif
