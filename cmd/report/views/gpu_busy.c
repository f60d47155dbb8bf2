// SPDX-License-Identifier: MIT
#include "report/views/gpu_busy.h"

#include <string.h>

/* A job that outlasts more than half this many others does not fill the oldest gaps between them. */
#define PERIODS_MAX 1024

static void forget_older_half(struct busy_time *busy)
{
	busy->recent.count -= PERIODS_MAX / 2;
	memmove(busy->recent.items, busy->recent.items + PERIODS_MAX / 2,
		busy->recent.count * sizeof(*busy->recent.items));
	busy->has_forgotten = true;
}

void busy_time_add(struct busy_time *busy, s64 start_ns, s64 end_ns)
{
	if (busy->has_forgotten)
		start_ns = max(start_ns, busy->recent.items[0].start_ns);
	if (start_ns >= end_ns)
		return;
	while (busy->recent.count && vec_last(&busy->recent).end_ns >= start_ns) {
		struct busy_period last = busy->recent.items[--busy->recent.count];

		busy->total_ns -= last.end_ns - last.start_ns;
		start_ns = min(start_ns, last.start_ns);
	}
	if (busy->recent.count == PERIODS_MAX)
		forget_older_half(busy);
	vec_push(&busy->recent, (struct busy_period){ start_ns, end_ns });
	busy->total_ns += end_ns - start_ns;
}

void busy_time_release(struct busy_time *busy)
{
	vec_release(&busy->recent);
}
