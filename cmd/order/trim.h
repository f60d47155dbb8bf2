/* SPDX-License-Identifier: MIT */
/* Narrows an ordered stream to a stretch of time or to some processes. */
#ifndef ORDER_TRIM_H
#define ORDER_TRIM_H

#include "order/open_spans.h"

struct trim_options {
	s64 since_ns, until_ns; /* S64_MIN and S64_MAX for no bound */
	const s32 *pids;
	size_t pid_count; /* 0 for all */
};

/*
 * Takes a decoded stream, with or without its raw events, and keeps names and
 * the spans that cross the trim. Whatever is kept from a raw event that is not
 * loses EVENT_DECODED, so that a writer of raw events stores it.
 */
struct sink *trim_open(struct trace *trace, const struct trim_options *options, struct sink *next);

/* All that a trim holds, if its start is S64_MAX. */
struct open_spans *trim_open_spans(struct sink *trim);

/* Enters the trim if the stream has not reached it. Events may still follow. */
int trim_finish(struct sink *trim);

/* For a caller that chooses the edges itself: says which threads are asleep at one of them. */
int trim_send_sleepers(struct sink *trim, s64 ts);
void trim_close(struct sink *trim);

#endif
