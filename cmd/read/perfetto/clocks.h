/* SPDX-License-Identifier: MIT */
/* Each packet may have a clock of its own. Snapshots read several at once, and so relate them. */
#ifndef READ_PERFETTO_CLOCKS_H
#define READ_PERFETTO_CLOCKS_H

#include "read/perfetto/wire.h"
#include "trace/trace.h"

enum builtin_clock {
	BUILTIN_REALTIME = 1,
	BUILTIN_MONOTONIC = 3,
	BUILTIN_MONOTONIC_RAW = 5,
	BUILTIN_BOOTTIME = 6,
};

/* The clocks that all sequences share. Zero it, add every snapshot, and then finish it. */
struct shared_clocks {
	u32 primary; /* to which all times are converted */
	struct map links; /* struct clock_link, by the ids that it leads from and to */
	struct map routes; /* by id, the link that leads towards the primary clock */
	size_t reading_count;
};

void shared_clocks_add(struct shared_clocks *clocks, const Pb__ClockSnapshot *snapshot);
void shared_clocks_finish(struct shared_clocks *clocks, struct trace *trace);
void shared_clocks_release(struct shared_clocks *clocks);

/* False if no snapshots relate that clock to the primary one. */
bool shared_clocks_convert(const struct shared_clocks *clocks, u32 id, u64 time, s64 *ts);

/* A sequence also has private clocks, which its latest snapshot defines. free() the values. */
void private_clocks_define(struct map *private, const struct shared_clocks *clocks,
			   const Pb__ClockSnapshot *snapshot);

/* Takes a clock of either kind, and advances one that is incremental. */
bool clocks_convert(const struct map *private, const struct shared_clocks *clocks, u32 id, u64 time,
		    s64 *ts);

#endif
